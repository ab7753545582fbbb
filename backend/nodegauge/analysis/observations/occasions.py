"""Occasions: a node's results within one job or about an hour, which share their disturbances.

They are counted back from the latest result. Rows are sorted by unit, then time.
"""

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, bounds_of, owners

# A test that is due every hour comes a little early as often as late.
EARLY = 0.9
# In spacings. A job's id that stays for longer is a label, and no job.
LONGEST_JOB = 12
# In spacings. Disturbances last up to an hour and a half, so evidence must span more.
LINGERING = 1.6
_MILLISECOND_BITS = 43


def by_unit_and_time(unit: Ints, time: Floats) -> Ints:
    """One sortable number for both, to search in."""
    return np.asarray((unit << _MILLISECOND_BITS) + np.rint(time * 1000).astype(np.int64))


def earlier_occasion(bounds: Ints, time: Floats, job: Ints, spacing: float) -> Ints:
    """For the occasion that ends with each row, the row before it, even if of another unit."""
    unit = owners(bounds)
    keys = by_unit_and_time(unit, time)

    def before(spacings: float) -> Ints:
        found = np.searchsorted(keys, keys - round(spacings * spacing * 1000), "right") - 1
        return np.maximum(found, bounds[unit] - 1)

    earlier = before(EARLY)
    jobs = bounds_of(unit, job)
    if job.any() and len(jobs) <= len(job):
        before_job = np.maximum(jobs[owners(jobs)] - 1, before(LONGEST_JOB))
        earlier = np.where(job != 0, np.minimum(earlier, before_job), earlier)
    return earlier


def occasion_bounds(bounds: Ints, time: Floats, job: Ints, spacing: float) -> Ints:
    """Results without a time are an occasion each, unless neighbours name the same job."""
    if np.isnan(time[0]):
        return bounds_of(owners(bounds), job, np.cumsum(job == 0))
    earlier = earlier_occasion(bounds, time, job, spacing)
    # No occasion reaches back over a pause, so only unbroken streams need a walk.
    is_last: Mask = np.append(earlier[1:] == np.arange(len(time) - 1), True)
    found = earlier[is_last]
    while len(found := found[(found >= 0) & ~is_last[found]]):
        is_last[found] = True
        found = earlier[found]
    return np.concatenate([[0], np.flatnonzero(is_last) + 1])


def best_rows(speed: Floats, occasions: Ints) -> Ints:
    """The first best row of each occasion: disturbances only slow a node."""
    best = np.maximum.reduceat(speed, occasions[:-1])
    ties = np.flatnonzero(speed == best[owners(occasions)])
    return ties[np.searchsorted(ties, occasions[:-1])]


def outlasts_disturbance(first: float, last: float, spacing: float) -> bool:
    """Results without a time are given the benefit of the doubt."""
    return not last - first < LINGERING * spacing
