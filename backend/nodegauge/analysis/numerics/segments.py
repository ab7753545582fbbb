"""Cut many sequences at once into stretches of constant level.

The sequences lie end to end in one array, between successive `bounds`.
"""

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints, owners

SPIKE_SDS = 3.0
# Cheap edges go first, so that each later merge sees levels that are already well estimated.
MERGE_STAGES = 1 / 8, 1 / 3, 2 / 3


def running_median(values: Floats, bounds: Ints) -> Floats:
    """The median of five, mirrored at each sequence's ends. It drops up to two wild values."""
    group = owners(bounds)
    first, last, here = bounds[group], bounds[group + 1] - 1, np.arange(len(values))
    a, b = (values[np.minimum(first + np.abs(here - k - first), last)] for k in (1, 2))
    c, d = (values[np.maximum(last - np.abs(last - here - k), first)] for k in (1, 2))
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.clip(values, np.minimum(low, high), np.maximum(low, high))


def without_spikes(values: Floats, bounds: Ints, sd: Floats | float) -> Floats:
    """Hampel's filter: a value far from its neighbours' median is replaced by it."""
    smooth = running_median(values, bounds)
    return np.where(np.abs(values - smooth) > SPIKE_SDS * sd, smooth, values)


def best_splits(sums: Ints | Floats, edges: Ints) -> tuple[Ints, Floats]:
    """Where to cut each stretch in two, and the squared error saved; `sums` are prefix sums."""
    group = owners(edges)
    start, counts = edges[group], np.diff(edges)
    left, size = np.arange(len(group)) - start, counts[group]
    excess = sums[:-1] - sums[start] - left * (np.diff(sums[edges]) / counts)[group]
    gains = excess**2 * size / np.maximum(left * (size - left), 1)
    best = np.maximum.reduceat(gains, edges[:-1])
    ties = np.flatnonzero(gains == best[group])
    return ties[np.searchsorted(ties, edges[:-1])], best


def prefix_sums(values: Floats) -> Floats:
    return np.concatenate([[0.0], np.cumsum(values)])


def segment(scores: Floats, bounds: Ints, penalty: float) -> Ints:
    """Edges, `bounds` among them, each of which saves more than `penalty` in squared error.

    `scores` have unit noise. Merging from the bottom up keeps short stretches that splitting from
    the top would miss; each edge is then placed afresh between its neighbours.
    """
    sums = prefix_sums(scores)
    fixed = np.zeros(len(sums), dtype=bool)
    fixed[bounds] = True
    edges = np.arange(len(sums))
    for share in MERGE_STAGES:
        edges = _merge(sums, edges, fixed, share * penalty)
    for parity in (0, 1):
        edges = edges[fixed[edges] | (np.arange(len(edges)) % 2 == parity)]
        cuts, gains = best_splits(sums, edges)
        edges = np.union1d(edges, cuts[gains > MERGE_STAGES[-1] * penalty])
    return _merge(sums, edges, fixed, penalty)


def _merge(sums: Floats, edges: Ints, fixed: np.ndarray, limit: float) -> Ints:
    while len(edges) > 2:
        counts = edges[1:] - edges[:-1]
        totals = sums[edges]
        means = (totals[1:] - totals[:-1]) / counts
        gains = np.full(len(edges), np.inf)
        gains[1:-1] = (means[1:] - means[:-1]) ** 2 / (1 / counts[1:] + 1 / counts[:-1])
        # Equal gains would let only one edge go per round.
        gains += (edges * 40503 & 1023) * 2e-5
        gains[fixed[edges]] = np.inf
        inner = gains[1:-1]
        weakest = (inner < limit) & (inner <= gains[:-2]) & (inner < gains[2:])
        if not weakest.any():
            break
        edges = edges[np.concatenate([[True], ~weakest, [True]])]
    return edges
