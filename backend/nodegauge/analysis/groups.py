"""Which nodes took a step together, and whether they are a group or just several faults."""

import math

import numpy as np

from nodegauge.analysis.causes import (
    PLACES,
    Context,
    candidate_keys,
    column,
    separating,
)
from nodegauge.analysis.numerics.robust import (
    MEDIAN_ERROR,
    Floats,
    Ints,
    Mask,
    evenly,
    median,
    robust_sd,
)
from nodegauge.analysis.numerics.shifts import (
    SMALLEST_SHIFT,
    Shift,
)
from nodegauge.analysis.panel import Panel
from nodegauge.analysis.peers import is_group, two_groups
from nodegauge.analysis.results import DAY

# An update is taken to reach all of its nodes within this time.
ROLLOUT = 10 * DAY
# The results on either side of a change from which a node's step is taken.
REACH = 20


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
    if len(units) < 8:
        return None
    sample, _ = _context_flips(panel, evenly(units, 60), shift.start, shift.end)
    keys = [key for key in candidate_keys(sample) if not all(key in one for one in sample)]
    flips, _ = _context_flips(panel, units, shift.start, shift.end) if keys else ([], [])
    sides = [np.array([key in one for one in flips]) for key in keys]
    if (lower := two_groups(steps, max(2, len(steps) // 10))) is not None:
        sides += [lower, ~lower]
    for moved in sides:
        still = abs(median(steps[~moved])) + 2 * robust_sd(steps[~moved]) / math.sqrt(len(steps))
        if 0.1 <= moved.mean() <= 0.9 and still < 0.3 * abs(median(steps[moved])):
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
    if len(panel.common) < 3:
        return None
    edges, levels = panel.edges, panel.stretch_levels
    at = np.flatnonzero(panel.follows[edges[:-1]])
    rows, sizes = edges[at], levels[at] - levels[at - 1]
    first_level = levels[np.searchsorted(edges, panel.bounds[panel.unit[rows]])]
    repair = (sign > 0) & (np.abs(levels[at] - first_level) < 0.4 * np.abs(sizes))
    width = max(ROLLOUT, 2 * panel.pace) if panel.pace > DAY / 4 else 40 * panel.pace
    keep = (sizes * sign > SMALLEST_SHIFT) & ~repair
    for time in tried:
        keep &= np.abs(panel.time[rows] - time - width / 2) > 0.6 * width
    order = np.argsort(panel.time[rows[keep]], kind="stable")
    times, sizes = panel.time[rows[keep]][order], sizes[keep][order]
    if len(times) < 3:
        return None
    ends = np.searchsorted(times, times + width, "right")
    best = int(np.argmax(ends - np.arange(len(times))))
    times, sizes = times[best : ends[best]], sizes[best : ends[best]]
    size = float(np.sort(sizes)[len(sizes) // 2])
    times = times[np.abs(sizes - size) < 0.5 * abs(size)]
    if len(times) < 3:
        return None
    stray = len(times) // 6
    return float(times[stray]), float(times[-1 - stray]), size


def find_group(panel: Panel, first: float, last: float, size: float) -> Mask | None:
    """The units that took this step, if they are a group and not just several faults."""
    start, end = (int(panel.period[panel.time <= time].max()) for time in (first, last))
    steps, errors = unit_steps(panel, panel.own, 0, start, end, len(panel.common))
    seen = np.flatnonzero(~np.isnan(steps))
    share = steps[seen] / size
    moved = (share > 0.5) & (np.abs(steps[seen]) > 2 * errors[seen])
    # Where nodes wander, as many move the other way.
    if moved.sum() < max(3, 4 * np.sum(share < -0.5)) or moved.all():
        return None
    if robust_sd(steps[seen][moved]) > max(0.3 * abs(size), 2 * median(errors[seen])):
        return None
    nodes = len(np.unique(panel.nodes[seen[moved]]))
    if not is_group(nodes, panel.fleet_size, explained=True, placed=True):
        return None

    flips, new = _context_flips(panel, seen, start, end)
    found = separating(flips, moved) or separating(new, moved)
    if found:
        moved = found[0][1]
    placed = any(_fills_places(column(new, key)[1], moved) for key in PLACES)
    nodes = len(np.unique(panel.nodes[seen[moved]]))
    if not is_group(nodes, panel.fleet_size, explained=bool(found), placed=placed):
        return None
    return np.isin(np.arange(len(steps)), seen[moved])


def _fills_places(place: Ints, moved: Mask) -> bool:
    full = np.bincount(place, weights=moved) >= 0.7 * np.bincount(place)
    return bool(place.max() > 0 and np.sum(full[place] & moved) >= 0.7 * moved.sum())
