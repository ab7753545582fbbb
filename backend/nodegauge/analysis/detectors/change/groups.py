"""Which nodes took a step together, and whether they are a group or just several faults."""

import math

import numpy as np

from nodegauge.analysis.numerics.levels import two_groups
from nodegauge.analysis.numerics.robust import (
    MEDIAN_ERROR,
    Floats,
    Ints,
    Mask,
    evenly,
    median,
    robust_sd,
)
from nodegauge.analysis.numerics.shifts import SMALLEST_SHIFT, Shift
from nodegauge.analysis.observations.classes import FEWEST_PEERS, is_crowd
from nodegauge.analysis.observations.context import Context, candidate_keys, column, separating
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.results import DAY, PLACES

# An update is taken to reach all of its nodes within this time. Where results come more often
# than every FREQUENT, it is so many paces instead.
ROLLOUT, FREQUENT, ROLLOUT_PACES = 10 * DAY, DAY / 4, 40
# The occasions on either side of a change from which a node's step is taken.
REACH = 20
# Among fewer units than this, a change is taken to be everybody's. The keys that may tell the
# moved from the rest are sought in a sample of so many.
FEW_UNITS, SAMPLE = 8, 60
# A change is of some units only if either side has this share of them, and the unmoved side took
# less than this share of the step.
SMALLEST_SIDE, STILL = 0.1, 0.3
# A rise that leaves a unit within this share of it from its first level is a repair.
REPAIR = 0.4
# Steps within this share of a roll-out's length from one that was tried are not tried again.
TRIED = 0.6
# This share of a crowd's steps at either end may be chance, and does not date it.
STRAYS = 1 / 6
# Where nodes wander, as many move the other way; where they fail, as many at other times. A group
# needs so many times as many.
ONE_SIDED = 4
# A group's steps spread by at most this share of their size, unless noise explains it.
UNEQUAL = 0.3
# Nodes fill their places if this share of them stands in places of which this share moved.
FILLED = 0.7


def _results_before(panel: Panel, period: int) -> Ints:
    return np.bincount(panel.unit[panel.period < period], minlength=len(panel.counts))


def unit_steps(
    panel: Panel, speed: Floats, low: int, start: int, end: int, high: int, results: int = REACH
) -> tuple[Floats, Floats]:
    """Each unit's step from before `start` to after `end` (NaN if unseen), and its error."""
    period = panel.period
    here = np.arange(len(period)) - panel.bounds[panel.unit]
    earlier, through = (_results_before(panel, edge)[panel.unit] for edge in (start, end))
    old, olds = panel.medians(
        speed, (period >= low) & (period < start) & (here >= earlier - results)
    )
    new, news = panel.medians(speed, (period >= end) & (period < high) & (here < through + results))
    spread = np.sqrt(1 / np.maximum(olds, 1) + 1 / np.maximum(news, 1))
    return new - old, MEDIAN_ERROR * panel.unit_sd * spread


def only_some(panel: Panel, shift: Shift, units: Ints, steps: Floats) -> Mask | None:
    """Those of the units that moved, if a good part of them did not."""
    if len(units) < FEW_UNITS:
        return None
    sample, _ = _context_flips(panel, evenly(units, SAMPLE), shift.start, shift.end)
    keys = [key for key in candidate_keys(sample) if not all(key in one for one in sample)]
    flips, _ = _context_flips(panel, units, shift.start, shift.end) if keys else ([], [])
    sides = [np.array([key in one for one in flips]) for key in keys]
    if (lower := two_groups(steps, max(2, int(SMALLEST_SIDE * len(steps))))) is not None:
        sides += [lower, ~lower]
    for moved in sides:
        still = abs(median(steps[~moved])) + 2 * robust_sd(steps[~moved]) / math.sqrt(len(steps))
        both_sides = SMALLEST_SIDE <= moved.mean() <= 1 - SMALLEST_SIDE
        if both_sides and still < STILL * abs(median(steps[moved])):
            return moved
    return None


def _context_flips(
    panel: Panel, units: Ints, start: int, end: int
) -> tuple[list[Context], list[Context]]:
    """For each unit: the keys that changed from before `start` to after `end`, and its context."""
    earlier, through = (_results_before(panel, edge)[units] for edge in (start, end + 1))
    old = panel.rows.contexts(panel.bounds[units] + np.maximum(earlier - 2, 0))
    new = panel.rows.contexts(
        panel.bounds[units] + np.minimum(through + 1, panel.counts[units] - 1)
    )
    keys = candidate_keys([*old, *new])
    pairs = zip(old, new, strict=True)
    return [{key: "changed" for key in keys if a.get(key) != b.get(key)} for a, b in pairs], new


def find_crowd(panel: Panel, sign: int, tried: list[float]) -> tuple[float, float, float] | None:
    """The first and last time, and the size, of the most steps that nodes took together."""
    if len(panel.common) <= 2:
        return None
    edges, levels = panel.edges, panel.stretch_levels
    at = np.flatnonzero(panel.follows[edges[:-1]])
    rows, sizes = edges[at], levels[at] - levels[at - 1]
    first_level = levels[np.searchsorted(edges, panel.bounds[panel.unit[rows]])]
    repair = (sign > 0) & (np.abs(levels[at] - first_level) < REPAIR * np.abs(sizes))
    width = max(ROLLOUT, 2 * panel.pace) if panel.pace > FREQUENT else ROLLOUT_PACES * panel.pace
    keep = (sizes * sign > SMALLEST_SHIFT + panel.rounding) & ~repair
    for time in tried:
        keep &= np.abs(panel.time[rows] - time - width / 2) > TRIED * width
    order = np.argsort(panel.time[rows[keep]], kind="stable")
    times, sizes = panel.time[rows[keep]][order], sizes[keep][order]
    if len(times) < FEWEST_PEERS:
        return None
    ends = np.searchsorted(times, times + width, "right")
    best = int(np.argmax(ends - np.arange(len(times))))
    inside = slice(best, ends[best])
    size = float(np.sort(sizes[inside])[len(sizes[inside]) // 2])
    alike = np.abs(sizes - size) < abs(size) / 2
    times, elsewhere = times[inside][alike[inside]], alike.sum() - alike[inside].sum()
    usual = elsewhere * width / max(float(np.ptp(panel.time)) - width, width)
    if len(times) < max(FEWEST_PEERS, ONE_SIDED * usual):
        return None
    stray = int(STRAYS * len(times))
    return float(times[stray]), float(times[-1 - stray]), size


def find_group(panel: Panel, first: float, last: float, size: float) -> Mask | None:
    """The units that took this step, if they are a group and not just several faults."""
    start, end = (int(panel.period[panel.time <= time].max()) for time in (first, last))
    steps, errors = unit_steps(panel, panel.own, 0, start, end, len(panel.common))
    seen = np.flatnonzero(~np.isnan(steps))
    share = steps[seen] / size
    moved = (2 * share > 1) & (np.abs(steps[seen]) > 2 * errors[seen])
    if moved.sum() < max(FEWEST_PEERS, ONE_SIDED * np.sum(2 * share < -1)) or moved.all():
        return None
    if robust_sd(steps[seen][moved]) > max(UNEQUAL * abs(size), 2 * median(errors[seen])):
        return None
    nodes = len(np.unique(panel.nodes[seen[moved]]))
    if not is_crowd(nodes, panel.fleet_size, explained=True, placed=True):
        return None

    flips, new = _context_flips(panel, seen, start, end)
    found = separating(flips, moved) or separating(new, moved)
    if found:
        moved = found[0][1]
    placed = any(_fills_places(column(new, key)[1], moved) for key in PLACES)
    nodes = len(np.unique(panel.nodes[seen[moved]]))
    if not is_crowd(nodes, panel.fleet_size, explained=bool(found), placed=placed):
        return None
    return np.isin(np.arange(len(steps)), seen[moved])


def _fills_places(place: Ints, moved: Mask) -> bool:
    full = np.bincount(place, weights=moved) >= FILLED * np.bincount(place)
    return bool(place.max() > 0 and np.sum(full[place] & moved) >= FILLED * moved.sum())
