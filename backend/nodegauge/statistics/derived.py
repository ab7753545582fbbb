"""The figures that machine evaluations derive from a sweep.

Each takes raw results, repeats included, and gives None when there are too few to tell.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from nodegauge.analysis.numerics.robust import Floats, group_medians
from nodegauge.model.units import Better

# A link counts as saturated at this share of the best bandwidth seen.
SATURATED = 0.9


@dataclass(frozen=True, slots=True)
class Line:
    """A least-squares line."""

    slope: float
    intercept: float
    r_squared: float


@dataclass(frozen=True, slots=True)
class ScalingPoint:
    """The median at one count of nodes, ranks or threads, beside what perfect scaling gives."""

    count: float
    value: float
    ideal: float
    efficiency: float


@dataclass(frozen=True, slots=True)
class BestSplit:
    """The best ranks x threads, and how many times better it is than the worst."""

    ranks: int
    threads: int
    value: float
    gain_over_worst: float


def _curve(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """The positive x values in order, each with the median of its positive y values."""
    xs, ys = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    usable = np.isfinite(xs) & np.isfinite(ys) & (xs > 0) & (ys > 0)
    points, group = np.unique(xs[usable], return_inverse=True)
    return points, group_medians(ys[usable], group, len(points))


def _line(x: Floats, y: Floats) -> Line | None:
    usable = np.isfinite(x) & np.isfinite(y)
    x, y = x[usable], y[usable]
    if len(x) < 3 or x.min() == x.max():
        return None
    dx, dy = x - x.mean(), y - y.mean()
    slope = float(dx @ dy / (dx @ dx))
    explained = min(float(slope * (dx @ dy) / (dy @ dy)), 1.0) if dy.any() else 1.0
    return Line(slope, float(y.mean() - slope * x.mean()), explained)


def half_bandwidth_size(sizes: ArrayLike, bandwidths: ArrayLike) -> float | None:
    """The message size, in bytes, at which bandwidth first reaches half of its peak."""
    x, y = _curve(sizes, bandwidths)
    if len(x) < 3:
        return None
    half = y.max() / 2
    at = int(np.argmax(y >= half))
    if at == 0:
        return None  # the sweep starts above it
    # Time is linear in size (a start-up cost plus a rate), so 1/bandwidth is linear in 1/size.
    return 1 / float(np.interp(1 / half, 1 / y[[at, at - 1]], 1 / x[[at, at - 1]]))


def saturating_ranks(ranks: ArrayLike, bandwidths: ArrayLike) -> int | None:
    """The fewest ranks (or threads) that reach 90% of the best bandwidth."""
    x, y = _curve(ranks, bandwidths)
    return int(x[np.argmax(y >= SATURATED * y.max())]) if len(x) >= 2 else None


def openmp_fit(threads: ArrayLike, overheads: ArrayLike) -> Line | None:
    """Overhead as slope * sqrt(threads) + intercept."""
    x, y = _curve(threads, overheads)
    return _line(np.sqrt(x), y)


def frequency_fit(frequencies: ArrayLike, bandwidths: ArrayLike) -> Line | None:
    """I/O bandwidth as slope * CPU frequency + intercept, through every result."""
    return _line(np.asarray(frequencies, np.float64), np.asarray(bandwidths, np.float64))


def scaling_efficiency(
    counts: ArrayLike, values: ArrayLike, better: Better, scaling: Literal["strong", "weak"]
) -> list[ScalingPoint]:
    """Efficiency against the smallest count. A rate is taken as that of the whole job."""
    x, y = _curve(counts, values)
    if len(x) < 2:
        return []
    if better == "lower":
        ideal = y[0] * x[0] / x if scaling == "strong" else np.full(len(x), y[0])
        efficiency = ideal / y
    else:
        ideal = y[0] * x / x[0]
        efficiency = y / ideal
    return [ScalingPoint(*row) for row in np.column_stack([x, y, ideal, efficiency]).tolist()]


def best_split(
    ranks: ArrayLike, threads: ArrayLike, values: ArrayLike, better: Better
) -> BestSplit | None:
    """The ranks x threads with the best median."""
    table = np.column_stack([ranks, threads, values]).astype(np.float64)
    table = table[(np.isfinite(table) & (table > 0)).all(axis=1)]
    splits, group = np.unique(table[:, :2], axis=0, return_inverse=True)
    if len(splits) < 2:
        return None
    medians = group_medians(table[:, 2], group.ravel(), len(splits))
    best = int(np.argmin(medians) if better == "lower" else np.argmax(medians))
    gain = float(medians.max() / medians.min())
    return BestSplit(int(splits[best, 0]), int(splits[best, 1]), float(medians[best]), gain)
