"""Contention: a shared network or file system is slow for a while, and then is not."""

import math

import numpy as np
from scipy import ndimage

from nodegauge.analysis.faults import Fault, Scene, Sighting, joined, overlapping
from nodegauge.analysis.numerics.robust import (
    MAD_TO_SD,
    Floats,
    Mask,
    bounds_of,
    group_levels,
    median,
    owners,
    robust_sd,
    stretches,
)
from nodegauge.analysis.numerics.sequential import bridged, log_odds
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief, lasting, moment
from nodegauge.model.hostlist import compress

FEWEST_RESULTS = 10
# A slowdown that is over within this time was other people's work; a longer one was a change.
LONGEST_SPELL = 10 * DAY
# A file system that is probed daily may be busy for longer, but not for more results than this.
MOST_SPELL_RESULTS = 20
# One that still holds counts as a change after this time, or so many times the earlier spells'.
LONGEST_OPEN_SPELL, LONGER = 2 * DAY, 1.5
SMALLEST_SPELL = 0.05
# In log odds. A spell accuses nobody, so it takes less than a slow node does.
SPELL_STRENGTH = 6.0
# The results that a new level must hold for.
SHORTEST_LEVEL = 5
# The running median reaches over a spell's length to either side: so many results at least, but
# in a short series only this share of it, down to the last figure.
FEWEST_ASIDE, SHARE_ASIDE, LEAST_ASIDE = 7, 1 / 3, 4
# Spells must not widen the scatter, so it is at most this many times what the upper side implies.
SKEW = 1.3
# A result is bad if it is so many scatters, and this much, below the running median.
BAD_SDS, SMALLEST_DIP = 3.0, 0.04
# The share of lone dips is taken as if there had been so many further calm results.
CALM_RESULTS = 50
# The odds are also taken for the results beyond this share of a spell's depth.
DEEP_SHARE = 0.6
# A spell is held against so many results on either side, and bridges so many good ones.
BESIDE, BRIDGE = 12, 2
# A result belongs to a spell's core if it reaches this share of the depth of its worst quarter.
CORE_SHARE, WORST_QUARTER = 1 / 3, 0.25
# Where different nodes run a probe, each has a level of its own from so many results on.
OWN_LEVEL = 5
# A spell is no node's if none has more than this share of its results.
ONE_NODE = 0.6
# An application's is nobody's if at least so many nodes ran once each (this share of its results),
# one by one: at least this share of the usual time apart.
FEWEST_NODES, ONCE_EACH, ONE_BY_ONE = 4, 0.7, 0.3


def longest_spell(series: JudgedSeries, time: Floats) -> float:
    if series.resource in ("processor", "gpu"):
        return 0
    if not series.is_shared:
        return LONGEST_SPELL
    usual = MOST_SPELL_RESULTS * float(time[-1] - time[0]) / len(time)
    return min(max(LONGEST_SPELL, usual), 2 * LONGEST_SPELL)


def find_spells(series: JudgedSeries, time: Floats, speed: Floats) -> tuple[list[Signal], Mask]:
    """The spells of contention, and the results that are neither in one nor a lone dip."""
    count, longest_ended = len(speed), longest_spell(series, time)
    if not longest_ended:
        return [], np.ones(count, dtype=bool)
    in_spell = longest_ended * count / (time[-1] - time[0])
    reach = int(min(max(in_spell, FEWEST_ASIDE), max(SHARE_ASIDE * count, LEAST_ASIDE)))
    level = ndimage.median_filter(speed, size=2 * reach + 1, mode="mirror")
    drop = speed - level
    # A running median often is the value itself.
    above = drop[drop > 0]
    sd = min(robust_sd(drop[drop != 0]), MAD_TO_SD * SKEW * median(above))
    limit = max(BAD_SDS * sd, SMALLEST_DIP + series.rounding(series.value(speed)))
    bad = drop < -limit
    lone = bad & ~np.append(bad[1:], False) & ~np.append(False, bad[:-1])
    chance = (lone.sum() + 1) / (np.sum(~bad) + lone.sum() + CALM_RESULTS)
    spells: list[Signal] = []
    # Right beside a step the running median lags, and results at the lower level look like dips.
    width = 2 * SHORTEST_LEVEL
    local = np.pad(ndimage.median_filter(speed, width + 1, mode="mirror"), SHORTEST_LEVEL, "edge")
    calm = ~bad | (speed > np.minimum(local[:-width], local[width:]) - limit)
    calm[-SHORTEST_LEVEL:] &= ~bad[-SHORTEST_LEVEL:]
    longest = LONGEST_OPEN_SPELL
    for first, last in stretches(bridged(bad, BRIDGE) | (drop < -limit / 2)):
        if (inside := np.flatnonzero(bad[first:last])).size < 2:
            continue
        start, end = _core(drop, first + int(inside[0]), first + int(inside[-1]) + 1)
        depth = -median(drop[start:end][bad[start:end]])
        deep = drop < -DEEP_SHARE * depth
        deep_chance = (np.sum(deep & lone) + 1 / 2) / (count + CALM_RESULTS)
        odds = max(log_odds(bad[start:end], chance), log_odds(deep[start:end], deep_chance))
        if odds - math.log(count) < SPELL_STRENGTH or depth < SMALLEST_SPELL:
            continue
        lasted = time[end - 1] - time[start]
        # Beside a step the running median lags, so compare with the results on either side too.
        sides = [speed[max(start - BESIDE, 0) : start], speed[end : end + BESIDE]]
        inner = median(speed[start:end][bad[start:end]])
        if start < 2 or any(len(s) and median(s) - inner < limit / 2 for s in sides):
            continue
        if lasted > (longest_ended if end < count else longest) and end - start >= SHORTEST_LEVEL:
            calm[start:end] = True
            continue
        longest = max(longest, min(LONGER * lasted, LONGEST_SPELL))
        calm[start:end] = False
        until = float(time[end]) if end < count else None
        spells.append(
            Signal(
                "contention",
                [],
                -depth,
                float(time[start]),
                until,
                before=float(time[start - 1]),
                through=float(time[end - 1]),
            )
        )
    return spells, calm


def _core(drop: Floats, start: int, end: int) -> tuple[int, int]:
    """Without a chance result at either end that only a gap joins to the spell."""
    edge = CORE_SHARE * float(np.quantile(drop[start:end], WORST_QUARTER))
    step = BRIDGE + 1
    while end - start > step and drop[start + 1 : start + step].min() > edge:
        start += step
    while end - start > step and drop[end - step : end - 1].min() > edge:
        end -= step
    return start, end


def spells_among_nodes(
    series: JudgedSeries, rows: Results, speed: Floats
) -> tuple[list[Signal], Mask]:
    """When different nodes probe a shared resource, a bad stretch is not the fault of any."""
    spells: list[Signal] = []
    calm = np.ones(len(rows), dtype=bool)
    if not rows.dated or len(moments := bounds_of(rows.time)) <= FEWEST_RESULTS:
        return spells, calm
    node, time = rows.node, rows.time
    levels = group_levels(speed, node, int(node.max()) + 1)
    levels[np.bincount(node) < OWN_LEVEL] = np.median(speed)
    shared = group_levels(speed - levels[node], owners(moments), len(moments) - 1)
    for spell in find_spells(series, time[moments[:-1]], shared)[0]:
        inside = slice(*np.searchsorted(time, [spell.since or 0, spell.until or math.inf]))
        visits = np.unique(node[inside], return_counts=True)[1]
        is_shared = bool(visits.max() <= ONE_NODE * visits.sum())
        if not series.is_shared:
            # Nothing says that this benchmark leaves the node, so it takes more to clear them.
            apart = np.median(np.diff(time[inside])) > ONE_BY_ONE * np.ptp(time) / len(time)
            once_each = len(visits) >= max(FEWEST_NODES, ONCE_EACH * visits.sum())
            is_shared = bool(apart and once_each and spell.until)
        if is_shared:
            spells.append(spell)
            calm[inside] = False
    return spells, calm


def subject(one: Sighting) -> tuple[bool, str | None]:
    """A spell of one probe is a spell of the network, but each file system has its own."""
    return one.series.resource == "storage", one.series.tags.get("file_system")


def gather(scene: Scene) -> list[Fault]:
    groups = overlapping(scene.of("contention"), subject)
    return [joined("contention", group, []) for group in groups]


def words(brief: Brief) -> tuple[str, str]:
    fault, series = brief.fault, brief.fault.sightings[0].series
    what = "The network" if series.resource == "network" else "The network or file system"
    if series.resource == "storage":
        what = f"The file system {series.tags.get('file_system', '')}".rstrip()
    since = fault.since or 0
    when = f"has been congested since {moment(since)}"
    if fault.until:
        when = f"was congested for {lasting(fault.until - since)} from {moment(since)}"
    advice = "The nodes that ran the probe are not at fault."
    if fault.lead.members:
        advice = (
            f"But {compress(fault.lead.members)} took part in each of its runs and in none since, "
            "and may be at fault instead."
        )
    return (
        f"{what} {when}: {brief.size} slower in {brief.where}.",
        f"Look for the jobs that ran at that time. {advice}",
    )
