"""The ratio of two machines, configurations or periods, with a confidence interval."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from nodegauge.analysis.numerics.robust import Floats, codes, group_medians, median
from nodegauge.model.units import Better

# With fewer nodes than this the runs are the units, and the answer holds for these nodes alone.
FEWEST_NODES = 4


@dataclass(frozen=True, slots=True)
class Sample:
    """One side's values. Runs of one node or one day are alike, so labels widen the interval."""

    values: ArrayLike
    nodes: ArrayLike | None = None
    days: ArrayLike | None = None
    median: float | None = None  # of all results, where the values are only some of them


@dataclass(frozen=True, slots=True)
class Quotient:
    """`ratio` is other's median over baseline's; `effect` is the change in speed.

    `low` and `high` are None when neither side has repeats. A side with one value, such as a
    published figure, counts as exact.
    """

    baseline: float
    other: float
    ratio: float
    low: float | None
    high: float | None
    effect: float
    verdict: Literal["better", "worse", "different", "unclear"]
    paired: bool


@dataclass(frozen=True, slots=True)
class _Side:
    units: Floats
    nodes: NDArray[Any] | None
    days: Floats


def compare(
    baseline: Sample,
    other: Sample,
    better: Better,
    *,
    same_machine: bool = False,
    confidence: float = 0.95,
) -> Quotient | None:
    """Compare medians. On one machine each node is compared with itself, for a sharper interval.

    None if a median is not positive.
    """
    levels = [
        median(np.asarray(side.values, np.float64)) if side.median is None else side.median
        for side in (baseline, other)
    ]
    first, second = _side(baseline), _side(other)
    if min(levels) <= 0 or not len(first.units) or not len(second.units):
        return None
    shift = median(second.units) - median(first.units)
    spreads = [first.units, second.units]
    paired = False
    if same_machine and first.nodes is not None and second.nodes is not None:
        _, left, right = np.intersect1d(first.nodes, second.nodes, return_indices=True)
        paired = len(left) >= max(FEWEST_NODES, min(len(first.units), len(second.units)) / 2)
        if paired:
            spreads = [second.units[right] - first.units[left]]
            shift = median(spreads[0])

    plain = math.log(levels[1]) - math.log(levels[0])
    low = high = None
    errors = [(_variance_of_median(s), len(s) - 1) for s in (*spreads, first.days, second.days)]
    if errors := [(variance, freedom) for variance, freedom in errors if freedom > 0]:
        total = sum(variance for variance, _ in errors)
        # Welch and Satterthwaite's degrees of freedom.
        freedom = 1 / sum((v / total) ** 2 / f for v, f in errors) if total else 1
        reach = float(special.stdtrit(freedom, (1 + confidence) / 2)) * math.sqrt(total)
        # The typical node and the typical result disagree where some nodes ran far more often.
        low, high = _exp(min(shift, plain) - reach), _exp(max(shift, plain) + reach)
    effect = _exp(-plain if better == "lower" else plain) - 1
    verdict: Literal["better", "worse", "different", "unclear"] = "unclear"
    if low is not None and high is not None and not low <= 1 <= high:
        verdict = "different" if better == "neither" else "better" if effect > 0 else "worse"
    return Quotient(levels[0], levels[1], _exp(plain), low, high, effect, verdict, paired)


def _exp(power: float) -> float:
    return math.exp(min(power, 700))


def _side(sample: Sample) -> _Side:
    values = np.asarray(sample.values, dtype=np.float64)
    usable = np.isfinite(values) & (values > 0)
    logs = np.log(values[usable])
    day = codes(np.asarray(sample.days)[usable]) if sample.days is not None else None
    if sample.nodes is not None:
        names, node = np.unique(np.asarray(sample.nodes)[usable], return_inverse=True)
        if len(names) >= FEWEST_NODES:
            levels = group_medians(logs, node, len(names))
            days = np.zeros(0)
            if day is not None and len(logs) >= 2 * len(names) and day.max() >= 2:
                days = group_medians(logs - levels[node], day, int(day.max()) + 1)
            return _Side(levels, names, days)
    if day is not None and len(day) and day.max() >= FEWEST_NODES:
        logs = group_medians(logs, day, int(day.max()) + 1)
    return _Side(logs, None, np.zeros(0))


def _variance_of_median(values: Floats) -> float:
    """From the order statistics around the median (Price and Bonett), whatever the shape."""
    count = len(values)
    if count < 2:
        return 0.0
    rank = max(round((count + 1) / 2 - math.sqrt(count)), 1)
    z = -float(special.ndtri(special.bdtr(rank - 1, count, 0.5)))
    ordered = np.sort(values)
    return (float(ordered[count - rank] - ordered[rank - 1]) / (2 * z)) ** 2
