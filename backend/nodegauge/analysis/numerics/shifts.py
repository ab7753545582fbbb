"""Steps and drifts in one sequence, told apart from noise and from slow wander."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints, clipped_sd, median, robust_sd
from nodegauge.analysis.numerics.segments import SPIKE_SDS, prefix_sums, segment, without_spikes

# A whole machine's 1% matters, and must be found even when it is measured somewhat short.
SMALLEST_SHIFT = 0.006
# Long levels understate a step that wander later wears away, so callers measure it again.
SMALLEST_CANDIDATE = 0.75 * SMALLEST_SHIFT
LEAST_SCATTER = SMALLEST_SHIFT / 20
# A shift well inside the scatter of single values is nothing that a user would feel.
SMALLEST_SHIFT_IN_SDS = 0.6
# Where the level wanders by itself, a shift must also stand out from the wandering.
AMID_WANDER_SDS = 2.0
# What an edge costs beyond 2 log n, in variances. A scatter taken from few values may be too
# small by chance, so the cost is doubled at FEW_VALUES.
EDGE_PENALTY = 6.0
FEW_VALUES = 10
# The search is repeated, so many times at most, while the long-run scatter is this much wider. It
# widens by no more than the last factor at once, since stairs that are left over overstate it.
WANDER_ROUNDS, WIDER, MOST_WIDER = 8, 1.2, 3.0
# A correlation counts while it is this many of its standard errors, up to this share of the lags.
CORRELATED_SDS, LAGS = 1.7, 1 / 4
# The squared error, in variances, that a ramp must save to be preferred to a step.
RAMP_PENALTY = 10.0
RAMP_GRID = 32
# So far out, a level counts at the end of the data before it has lasted.
UNMISTAKABLE_SDS = 7.0
# Stairs that one ramp does not fit are tried again with this share of them.
FEWER_STAIRS = 0.75


@dataclass(frozen=True, slots=True)
class Shift:
    """The old level holds over [low, start) and the new over [end, high); a step has start=end."""

    low: int
    start: int
    end: int
    high: int
    effect: float


def noise_of(values: Floats) -> float:
    """The scatter of single values, from successive differences, which steps hardly touch."""
    return clipped_sd(np.diff(values)) / math.sqrt(2)


def find_shifts(values: Floats, shortest: int, sd: float | None = None) -> list[Shift]:
    """The lasting shifts. A level must hold for `shortest` values. A known `sd` trusts them all."""
    count = len(values)
    bounds = np.array([0, count])
    values = values - median(values)
    if sd is None:
        sd = max(noise_of(values), LEAST_SCATTER)
        values = without_spikes(values, bounds, sd)
    penalty = (2 * math.log(count) + EDGE_PENALTY) * (1 + FEW_VALUES / count)
    shifts: list[Shift] = []
    scale = sd
    for _ in range(WANDER_ROUNDS):
        edges = _lasting(values, segment(values / scale, bounds, penalty), shortest, scale, penalty)
        shifts = _join_stairs(values, edges, scale, penalty)
        wider = _long_run_sd(values - _fitted(values, shifts)) if shifts else 0
        if wider < WIDER * scale:
            break
        scale = min(wider, MOST_WIDER * scale)
    smallest = max(
        SMALLEST_CANDIDATE, (SMALLEST_SHIFT_IN_SDS if scale == sd else AMID_WANDER_SDS) * sd
    )
    return [shift for shift in shifts if abs(shift.effect) >= smallest]


def _lasting(values: Floats, edges: Ints, shortest: int, sd: float, penalty: float) -> list[int]:
    """Drop edges, the weakest first, until every level lasts and its median really differs."""
    kept: list[int] = edges.tolist()
    levels = [median(values[a:b]) for a, b in pairwise(kept)]
    while len(kept) > 2:
        counts, steps = np.diff(kept), np.diff(levels) / sd
        gains = steps**2 / (1 / counts[1:] + 1 / counts[:-1])
        short = counts < shortest
        short[-1] &= abs(steps[-1]) < UNMISTAKABLE_SDS
        short[0] &= len(values) >= 2 * shortest
        weak = np.flatnonzero(short[1:] | short[:-1] | (gains < penalty / 2))
        if not len(weak):
            break
        at = int(weak[np.argmin(gains[weak])])
        del kept[at + 1], levels[at + 1]
        levels[at] = median(values[kept[at] : kept[at + 1]])
    return kept


def fit_ramp(values: Floats) -> tuple[int, int, float, float]:
    """The best (start, end, squared error) of level, slope, level; and a plain step's error."""
    count = len(values)
    centred = values - values.mean()
    sums, moments = prefix_sums(centred), prefix_sums(centred * np.arange(count))

    def gains(start: Ints, end: Ints) -> Floats:
        width, rest = np.maximum(end - start, 0), count - end
        inside = moments[end] - moments[start] - (start - 1) * (sums[end] - sums[start])
        product = inside / (width + 1) - sums[end]
        squares = width * (2 * width + 1) / (6 * (width + 1)) + rest
        spread = np.maximum(squares - (width / 2 + rest) ** 2 / count, 1e-9)
        return np.asarray(np.where(end >= start, product**2 / spread, -1.0))

    every = np.arange(1, count)
    steps = gains(every, every)
    start = end = int(np.argmax(steps)) + 1
    grid = every[:: max(count // RAMP_GRID, 1)]
    table = gains(grid[:, None], grid[None, :])
    if table.max() > steps.max():
        start, end = (int(grid[at]) for at in divmod(int(np.argmax(table)), len(grid)))
    start = int(np.argmax(gains(every, np.full(count - 1, end)))) + 1
    ends = gains(np.full(count - 1, start), every)
    total = float(centred @ centred)
    return start, int(np.argmax(ends)) + 1, total - float(ends.max()), total - float(steps.max())


def ramp_shape(count: int, start: int, end: int) -> Floats:
    return np.clip((np.arange(count) - start + 1) / (end - start + 1), 0, 1)


def _join_stairs(values: Floats, edges: list[int], sd: float, penalty: float) -> list[Shift]:
    """A drift is cut into stairs. Join those that one ramp describes about as well."""
    pieces = [values[a:b] for a, b in pairwise(edges)]
    levels = [median(piece) for piece in pieces]
    errors = [float(piece.var()) * len(piece) for piece in pieces]
    rises = np.diff(levels) > 0
    shifts = []
    first = 0
    while first < len(rises):
        last = first
        while last + 1 < len(rises) and rises[last + 1] == rises[first]:
            last += 1
        while True:
            low, high = edges[first], edges[last + 2]
            start, end, error, step_error = fit_ramp(values[low:high])
            allowance = (last - first) * sd**2 * penalty / 2
            if last == first or error <= sum(errors[first : last + 2]) + allowance:
                break
            last = first + int((last - first) * FEWER_STAIRS)
        if last == first and step_error - error < RAMP_PENALTY * sd**2:
            start = end = edges[first + 1] - low
            effect = levels[first + 1] - levels[first]
        else:
            shape = ramp_shape(high - low, start, end)
            shape -= shape.mean()
            effect = float(shape @ values[low:high] / (shape @ shape))
        shifts.append(Shift(low, low + start, low + end, high, effect))
        first = last + 1
    return shifts


def _fitted(values: Floats, shifts: list[Shift]) -> Floats:
    """The steps and the largest drift. Further drifts are left in the residuals, as wander."""
    fit = np.zeros(len(values))
    ramps = [shift for shift in shifts if shift.end - shift.start > 2]
    largest = max(ramps, key=lambda shift: abs(shift.effect), default=None)
    for shift in shifts:
        if shift is largest or shift not in ramps:
            fit += shift.effect * ramp_shape(len(values), shift.start, shift.end)
    return fit


def _long_run_sd(residuals: Floats) -> float:
    """The scatter that means of many values show, which correlation between neighbours widens."""
    count = len(residuals)
    reach = SPIKE_SDS * robust_sd(residuals)
    clipped = np.clip(residuals - median(residuals), -reach, reach)
    clipped -= clipped.mean()
    if not (total := float(clipped @ clipped)):
        return 0.0
    spectrum = np.abs(np.fft.rfft(clipped, 2 * count)) ** 2
    correlations = np.fft.irfft(spectrum)[1 : int(count * LAGS) + 1] / total
    lags = int(np.argmin(np.append(correlations > CORRELATED_SDS / math.sqrt(count), False)))
    return math.sqrt(total / count * (1 + 2 * float(correlations[:lags].sum())))
