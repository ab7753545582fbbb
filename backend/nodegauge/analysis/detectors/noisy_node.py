"""Noisy nodes, whose spread is the fault."""

import math

import numpy as np

from nodegauge.analysis.class_view import ClassView
from nodegauge.analysis.faults import Fault, Scene, by_node, overlap
from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, median, owners
from nodegauge.analysis.numerics.sequential import best_stretch, log_odds
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief

FEWEST_OCCASIONS = 6
# Healthy nodes differ in scatter too, by up to about twice; and 1.5% is felt by nobody.
SMALLEST_RATIO = 2.7
SMALLEST_SPREAD = 0.015
# An occasion strays if it is so many scatters, and this much, from its unit's level.
STRAY_SDS, SMALLEST_STRAY = 2.5, 0.012
# A noisy unit strays at least this often.
RAREST = 0.08
# Units that stray this much more often than the class's upper quartile do not count as the class.
STRAY_SHARE, UPPER_QUARTILE = 0.15, 0.75
# The class's share of strays is taken as if it had one more in so many further occasions, and a
# sound unit may have this many times that share.
CALM_OCCASIONS, SOUND_RATIO = 50, 1.5
# Only units with so many strays, and so many standard errors more than expected, are looked at.
FEWEST_STRAYS, STRAYS_SDS = 4, 4.0
# A period in which so many units stray was bad for all.
BAD_PERIOD = 3
# In the search for where the noise began and ended, a calm occasion weighs this against a stray.
CALM_WEIGHT = 0.1
# A calm in which fewer strays than this were due is to be expected of a noisy unit too.
DUE_STRAYS = 5.0
# Two accidents are not a habit, so the widest so many occasions do not count in full.
ACCIDENTS = 2


def find(view: ClassView) -> list[Signal]:
    """Units whose results stray far more often than the fleet's, apart from `explained` rows."""
    panel, explained = view.panel, view.explained
    if view.has_conflicts or np.sum(panel.counts >= FEWEST_OCCASIONS) < FEWEST_PEERS:
        return []
    levels, counts = panel.medians(panel.own, ~explained)
    stretch = owners(panel.edges)
    lasted = np.diff(panel.edges)[stretch] > FEWEST_OCCASIONS
    off = panel.own - np.where(lasted, panel.stretch_levels[stretch], levels[panel.unit])
    off = np.nan_to_num(off)
    reach = max(STRAY_SDS * panel.sd, SMALLEST_STRAY + panel.rounding)
    # It must also be far from a neighbour: a lasting step is no run of strays.
    jumped = (np.abs(np.diff(panel.own, prepend=0)) > reach) & panel.follows
    strays = (np.abs(off) > reach) & (jumped | np.roll(jumped, -1)) & ~explained
    per_unit = np.bincount(panel.unit, weights=strays)
    shares = per_unit / np.maximum(counts - 1, 1)
    ordinary = shares <= np.quantile(shares, UPPER_QUARTILE) + STRAY_SHARE
    chance = (per_unit[ordinary].sum() + 1) / (counts[ordinary].sum() + CALM_OCCASIONS)
    in_period = np.bincount(panel.period, weights=strays & ordinary[panel.unit])
    local = np.where(in_period >= BAD_PERIOD, (in_period - 1) / np.bincount(panel.period), 0)
    signals, due = [], chance * counts
    often = per_unit >= np.maximum(FEWEST_STRAYS, due + STRAYS_SDS * np.sqrt(due))
    for unit in np.flatnonzero(often & (counts >= FEWEST_OCCASIONS)).tolist():
        rows = np.arange(panel.bounds[unit], panel.bounds[unit + 1])
        rows = rows[~explained[rows]]
        chances = np.maximum(SOUND_RATIO * chance, local[panel.period[rows]])
        if signal := _judge(panel, rows, strays[rows], off[rows], chances):
            signals.append(signal)
    return signals


def _judge(panel: Panel, rows: Ints, strays: Mask, off: Floats, chances: Floats) -> Signal | None:
    scores = np.where(strays, 1.0, -CALM_WEIGHT)
    start, end = best_stretch(scores) if panel.dated else (0, len(rows))
    calm = DUE_STRAYS / max(float(strays[start:end].mean()), RAREST)
    start, end = (0 if start < calm else start), (len(rows) if len(rows) - end < calm else end)
    strength = log_odds(strays[start:end], chances[start:end])
    strength -= math.log(len(rows)) * ((start > 0) + (end < len(rows)) / 2)
    sizes = np.sort(np.abs(off[start:end] - median(off[start:end])))
    spread = float(np.sqrt(np.mean(np.minimum(sizes, sizes[-ACCIDENTS - 1 :][0]) ** 2)))
    if (
        end - start < FEWEST_OCCASIONS
        or strength < NEEDED_STRENGTH
        or strays[start:end].mean() < RAREST
    ):
        return None
    if spread < max(SMALLEST_SPREAD, SMALLEST_RATIO * panel.sd):
        return None
    unit = int(panel.unit[rows[0]])
    since, _, _, through = panel.span(rows[start], rows[end - 1] + 1)
    return Signal(
        "noisy-node",
        panel.rows.node_names(panel.nodes[unit : unit + 1]),
        -spread,
        since,
        float(panel.time[rows[end]]) if end < len(rows) else None,
        through=through,
        strength=strength,
        peers=panel.fleet_size - 1,
    )


def gather(scene: Scene) -> list[Fault]:
    slow = by_node(fault for fault in scene.faults if fault.kind == "slow-node")
    return [
        fault
        for fault in scene.confirmed("noisy-node")
        if not any(
            overlap(fault, one) and (fault.until or not one.until) for one in slow[fault.nodes[0]]
        )
    ]


def words(brief: Brief) -> tuple[str, str]:
    summary = (
        f"{brief.who} {brief.verb} far less steady than its peers in {brief.where}{brief.when}, "
        f"by about {brief.size}."
    )
    search = "look for stray daemons, interrupt storms, correctable memory errors and throttling"
    if brief.fault.until is not None:
        return summary, brief.remedy(search)
    return summary, f"Keep tightly coupled jobs off it, and {search}."
