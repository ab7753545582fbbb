"""Noisy nodes, whose spread is the fault."""

import math

import numpy as np

from nodegauge.analysis.chance import best_stretch, log_odds
from nodegauge.analysis.numerics.robust import Floats, Mask, median
from nodegauge.analysis.panel import Panel
from nodegauge.analysis.peers import FEWEST_PEERS
from nodegauge.analysis.signals import NEEDED_STRENGTH, Signal

FEWEST_RESULTS = 6
# Healthy nodes differ in scatter too, by up to about twice; and 1.5% is felt by nobody.
SMALLEST_RATIO = 2.7
SMALLEST_SPREAD = 0.015


def find_noisy_nodes(panel: Panel, explained: Mask) -> list[Signal]:
    """Units whose results stray far more often than the fleet's, apart from `explained` rows."""
    if np.sum(panel.counts >= FEWEST_RESULTS) < FEWEST_PEERS:
        return []
    levels, counts = panel.medians(panel.own, ~explained)
    off = np.nan_to_num(panel.own - levels[panel.unit])
    reach = max(2.5 * panel.sd, SMALLEST_SPREAD * 0.8)
    # A result strays if it is far from the node's level and from the result before: a step is not.
    jumps = np.abs(np.diff(panel.own, prepend=0))
    strays = (np.abs(off) > reach) & (jumps > reach) & panel.follows & ~explained
    per_unit = np.bincount(panel.unit, weights=strays)
    shares = per_unit / np.maximum(counts - 1, 1)
    ordinary = shares <= np.quantile(shares, 0.75) + 0.15
    chance = (per_unit[ordinary].sum() + 1) / (counts[ordinary].sum() + 50)
    # Where a whole period is bad for many nodes, no single one is to blame.
    in_period = np.bincount(panel.period, weights=strays & ordinary[panel.unit])
    local = np.where(in_period >= 3, (in_period - 1) / np.bincount(panel.period), 0)
    signals = []
    often = per_unit >= np.maximum(4, chance * counts + 4 * np.sqrt(chance * counts))
    for unit in np.flatnonzero(often & (counts >= FEWEST_RESULTS)).tolist():
        rows = np.arange(panel.bounds[unit], panel.bounds[unit + 1])
        rows = rows[~explained[rows]]
        chances = np.maximum(1.5 * chance, local[panel.period[rows]])
        if signal := _judge(panel, rows, strays[rows], off[rows], chances):
            signals.append(signal)
    return signals


def _judge(
    panel: Panel, rows: np.ndarray, strays: Mask, off: Floats, chances: Floats
) -> Signal | None:
    start, end = best_stretch(np.where(strays, 1.0, -0.2)) if panel.dated else (0, len(rows))
    # A calm of a few results at either end is to be expected of a noisy node too.
    calm = 5 / max(float(strays[start:end].mean()), 0.1)
    start, end = (0 if start < calm else start), (len(rows) if len(rows) - end < calm else end)
    strength = log_odds(strays[start:end], chances[start:end])
    strength -= math.log(len(rows)) * ((start > 0) + (end < len(rows)) / 2)
    # Without its two widest results: two accidents are not a habit.
    sizes = np.sort(np.abs(off[start:end] - median(off[start:end])))
    spread = float(np.sqrt(np.mean(np.minimum(sizes, sizes[-3:][0]) ** 2)))
    if (
        end - start < FEWEST_RESULTS
        or strength < NEEDED_STRENGTH
        or strays[start:end].mean() < 0.15
    ):
        return None
    if spread < max(SMALLEST_SPREAD, SMALLEST_RATIO * panel.sd):
        return None
    unit = int(panel.unit[rows[0]])
    return Signal(
        "noisy-node",
        panel.rows.node_names(panel.nodes[unit : unit + 1]),
        -spread,
        panel.moment(rows[start]),
        panel.moment(rows[end]) if end < len(rows) else None,
        through=panel.moment(rows[end - 1]),
        strength=strength,
        peers=panel.fleet_size - 1,
    )
