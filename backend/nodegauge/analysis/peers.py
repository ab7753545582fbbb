"""How far below its peers a node may be, and whether the peers are really two populations."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from nodegauge.analysis.numerics.robust import Floats, Mask, median, robust_sd
from nodegauge.analysis.signals import NEEDED_STRENGTH

FEWEST_PEERS = 3
# Healthy nodes differ by a lasting 1 to 2%. A small fleet cannot show that by itself, so the
# figure counts as this many further nodes.
USUAL_SPREAD = 0.015
USUAL_SPREAD_WEIGHT = 10
# Silicon varies: a node that was always less than 5% behind is not worth a repair.
SMALLEST_GAP = -math.log(0.95)


@dataclass(frozen=True, slots=True)
class Peers:
    """The healthy levels of a fleet: centre, the spread to expect of one more, and its freedom."""

    centre: float
    sd: float
    freedom: int

    def limit(self, extra_variance: Floats | float = 0.0) -> Floats:
        """How far below the centre a level with this much extra noise is still normal."""
        reach = -special.stdtrit(self.freedom, math.exp(-NEEDED_STRENGTH))
        return np.asarray(np.maximum(reach * np.sqrt(self.sd**2 + extra_variance), SMALLEST_GAP))

    def strength(self, level: float) -> float:
        chance = float(special.stdtr(self.freedom, (level - self.centre) / self.sd))
        return -math.log(max(chance, 1e-40))


def describe_peers(levels: Floats, noise: float = 0.0) -> Peers | None:
    """Rosner's test: each low level is held against those above it, so several cannot hide.

    `noise` is the error of one level.
    """
    if len(levels) < FEWEST_PEERS:
        return None
    centre = median(levels)
    ordered = np.sort(levels) - centre
    if len(ordered) > 2 * FEWEST_PEERS:
        ordered = ordered[ordered <= 4 * max(robust_sd(ordered), USUAL_SPREAD)]
    dropped = np.arange(len(ordered) // 3 + 1)
    kept = len(ordered) - dropped
    means = np.cumsum(ordered[::-1])[::-1][dropped] / kept
    squares = np.maximum(np.cumsum(ordered[::-1] ** 2)[::-1][dropped] - kept * means**2, 0)
    freedom = kept - 1 + USUAL_SPREAD_WEIGHT
    pooled = (squares + USUAL_SPREAD_WEIGHT * (USUAL_SPREAD**2 + noise**2)) / freedom
    sds = np.sqrt(np.maximum(pooled, squares / (kept - 1)) * (1 + 1 / kept))
    distances = (means[1:] - ordered[dropped[:-1]]) / sds[1:]
    # Leaving out a level is no accusation, so it takes less than one.
    outlying = [
        at + 1
        for at in np.flatnonzero(distances > 3.2)[::-1][:200].tolist()
        if special.stdtr(freedom[at + 1], -distances[at]) < 5e-4
    ]
    out = outlying[0] if outlying else 0
    return Peers(centre + float(means[out]), float(sds[out]), int(freedom[out]))


def two_groups(levels: Floats, fewest: int) -> Mask | None:
    """The lower of two tight groups with a clear gap between them, each of at least `fewest`."""
    count = len(levels)
    if count < 2 * fewest:
        return None
    ordered = np.sort(levels)
    # A few faulty nodes beyond either group must not become a group themselves.
    trimmed = np.clip(ordered, ordered[fewest // 2], ordered[-1 - fewest // 2])
    sizes = np.arange(fewest, count - fewest + 1)
    sums = np.cumsum(trimmed - trimmed.mean())[sizes - 1]
    cut = int(sizes[np.argmax(sums**2 / (sizes * (count - sizes)))])
    low, high = ordered[:cut], ordered[cut:]
    gap = median(high) - median(low)
    spreads = robust_sd(low), robust_sd(high)
    larger, smaller = spreads if cut > count / 2 else spreads[::-1]
    # Halves of one normal population lie 2.4 of their own spreads apart; small ones by chance more.
    needed = 3.3 + 14 / math.sqrt(count)
    spread = math.sqrt((cut * spreads[0] ** 2 + (count - cut) * spreads[1] ** 2) / count)
    if gap <= needed * spread or smaller > max(2 * larger, gap / 8):
        return None
    middle = (median(high) + median(low)) / 2
    thin = np.sum(np.abs(levels - middle) < gap / 8)
    dense = min(np.sum(np.abs(levels - median(side)) < gap / 8) for side in (low, high))
    return levels < middle if thin <= 0.75 * dense else None


def is_group(count: int, fleet: int, *, explained: bool, placed: bool = False) -> bool:
    """Whether so many nodes are a population, rather than so many faults.

    It takes fewer when context sets them apart (`explained`), or a rack or switch (`placed`).
    """
    if placed and count >= 6:
        return True
    if explained:
        return (count >= 12 and count >= 0.03 * fleet) or (count >= 3 and count >= 0.15 * fleet)
    return (count >= 8 and count >= 0.1 * fleet) or (count >= 5 and count >= fleet / 6)
