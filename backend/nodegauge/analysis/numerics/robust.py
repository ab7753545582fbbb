"""Estimates of centre and spread that a few wild values cannot move, also per group."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

MAD_TO_SD = 1.4826
# The standard error of a median over that of a mean, for normal data.
MEDIAN_ERROR = 1.2533
CLIPPED_AT_SDS = 4.0
# Where most values are equal, this quantile of the deviations stands in for their scale.
TIED_QUANTILE = 0.9


def median(values: Floats) -> float:
    """The median, or 0 of nothing. On short arrays a sort is several times quicker than numpy's."""
    count = len(values)
    if count > 5000:
        return float(np.median(values))
    ordered = np.sort(values)
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else 0.0


def robust_sd(values: Floats) -> float:
    """The standard deviation that the median absolute deviation implies."""
    return MAD_TO_SD * median(np.abs(values - median(values)))


def clipped_sd(deviations: Floats) -> float:
    """The root mean square of deviations without those beyond a few robust ones.

    It uses the data better than the MAD does, and survives values rounded to a few levels.
    """
    sizes = np.abs(deviations)
    if not len(sizes):
        return 0.0
    scale = MAD_TO_SD * median(sizes) or float(np.quantile(sizes, TIED_QUANTILE))
    return float(np.sqrt(np.mean(sizes[sizes <= CLIPPED_AT_SDS * scale] ** 2)))


def codes(labels: ArrayLike) -> Ints:
    """Labels as the numbers 0, 1, ... in their sorted order."""
    array: NDArray[Any] = np.asarray(labels)
    if array.dtype == object:
        array = array.astype(str)
    return np.unique(array, return_inverse=True)[1].astype(np.int64)


def group_medians(values: Floats, groups: Ints, size: int) -> Floats:
    """The median of each of `size` groups; NaN for an empty one."""
    order = np.argsort(values)
    ordered = values[order[stable_order(groups[order])]]
    counts = np.bincount(groups, minlength=size)
    filled = counts > 0
    starts, counts = (np.cumsum(counts) - counts)[filled], counts[filled]
    medians = np.full(size, np.nan)
    medians[filled] = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return medians


def group_levels(logs: Floats, groups: Ints, size: int) -> Floats:
    """`group_medians` of logarithms, to eight decimals and several times quicker.

    Group and value are packed into one integer, so a plain sort does it.
    """
    packed = (groups << 40) + ((np.clip(logs, -2047, 2047) + 2048) * 2**28 + 0.5).astype(np.int64)
    packed.sort()
    counts = np.bincount(groups, minlength=size)
    filled = counts > 0
    starts, counts = (np.cumsum(counts) - counts)[filled], counts[filled]
    low, high = (packed[starts + at] & (2**40 - 1) for at in ((counts - 1) // 2, counts // 2))
    levels = np.full(size, np.nan)
    levels[filled] = (low + high) / 2**29 - 2048
    return levels


def group_means(values: Floats, groups: Ints, size: int) -> Floats:
    """The mean of each of `size` groups; 0 for an empty one."""
    sums = np.bincount(groups, weights=values, minlength=size)
    return np.asarray(sums / np.maximum(np.bincount(groups, minlength=size), 1), dtype=np.float64)


def stretches(mask: Mask) -> list[tuple[int, int]]:
    """The start and end (exclusive) of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def owners(bounds: Ints) -> Ints:
    """For groups that lie between successive bounds, the group of each position."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def bounds_of(*keys: NDArray[Any]) -> Ints:
    """Where sorted keys change, with both ends."""
    changed = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.concatenate([[0], np.flatnonzero(changed) + 1, [len(keys[0])]]).astype(np.int64)


def over_ranges(combine: np.ufunc, values: NDArray[Any], starts: Ints, ends: Ints) -> NDArray[Any]:
    """`np.maximum` or the like over each range [start, end), none of them empty."""
    edges = np.column_stack([starts, ends]).ravel()
    combined: NDArray[Any] = combine.reduceat(np.append(values, values[:1]), edges)[::2]
    return combined


def evenly(items: Ints, most: int) -> Ints:
    """At most so many of the items, evenly spaced."""
    return items[:: -(-len(items) // most) or 1]


def stable_order(codes: Ints) -> Ints:
    """Of codes from 0 up. numpy sorts small integers in one pass, if their type says so."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")
