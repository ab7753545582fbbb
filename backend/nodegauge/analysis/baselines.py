"""What each unit's results are held against: its peers, and its own healthy past."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.robust import (
    MEDIAN_ERROR,
    Floats,
    Ints,
    Mask,
    clipped_sd,
    median,
    owners,
)
from nodegauge.analysis.panel import Panel
from nodegauge.analysis.peers import SMALLEST_GAP, Peers, describe_peers

# A drop of 3% from a node's own level matters, and must be found even when measured short.
SMALLEST_DROP = 0.02
DROP_SDS = 4.2
# A slow node has recovered only when it is well inside the limit again.
RECOVERED_SHARE = 0.65
FEWEST_EARLIER = 2


@dataclass(frozen=True, slots=True)
class Baselines:
    """Per row: the unit's healthy level, how many results it rests on, and whether it is slow.

    A row without a healthy past has the level of its own stretch, and a `support` of 0.
    """

    peers: Peers | None
    wander: float
    level: Floats
    support: Ints
    slow: Mask
    usual_count: float

    def drop_limit(self, sd: float, support: int, count: int) -> float:
        return _drop_limit(sd, self.wander, support, count)

    def peer_limit(self, sd: float, count: Ints | int) -> Floats:
        return _peer_limit(self.peers, sd, self.usual_count, count)


def _drop_limit(sd: float, wander: float, support: int, count: int) -> float:
    variance = 2 * wander**2 + (1.1 * sd) ** 2 * (1 / support + 1 / count)
    return max(SMALLEST_DROP, DROP_SDS * math.sqrt(variance))


def _peer_limit(peers: Peers | None, sd: float, usual_count: float, count: Ints | int) -> Floats:
    if peers is None:
        return np.full(np.shape(count), np.inf)
    return peers.limit(sd**2 * np.maximum(1 / np.asarray(count) - 1 / usual_count, 0))


def find_baselines(panel: Panel, remembered: Mapping[int, float]) -> Baselines:
    """`remembered` has the healthy level, relative to peers, of units that were slow already."""
    usual_count = median(panel.counts.astype(np.float64))
    peers = describe_peers(panel.levels, MEDIAN_ERROR * panel.sd / math.sqrt(usual_count))
    centre = peers.centre if peers else median(panel.levels)
    wander = _wander(panel)
    edges, levels = panel.edges, panel.stretch_levels
    counts = np.diff(edges)
    limits = _peer_limit(peers, panel.sd, usual_count, counts)
    slow = levels < centre - limits
    base, support = levels.copy(), np.zeros(len(levels), np.int64)
    mostly_slow = panel.levels < centre - _peer_limit(peers, panel.sd, usual_count, panel.counts)
    firsts = np.searchsorted(edges, panel.bounds)
    for unit in sorted({*np.flatnonzero(np.diff(firsts) > 1).tolist(), *remembered}):
        healthy = [(centre + remembered[unit], int(usual_count))] if unit in remembered else []
        was_slow = unit in remembered or bool(mostly_slow[unit])
        last = firsts[unit + 1] - 1
        repaired = float(levels[last]) if peers and counts[last] >= 3 else -math.inf
        for at in range(firsts[unit], last + 1):
            level, count = float(levels[at]), int(counts[at])
            share = RECOVERED_SHARE if was_slow else 1
            if (total := sum(weight for _, weight in healthy)) >= FEWEST_EARLIER:
                base[at], support[at] = _weighted_median(healthy, total), total
                limit = _drop_limit(float(panel.unit_sd[unit]), wander, total, count)
                slow[at] = level < base[at] - share * limit
            elif level < min(repaired, centre) - SMALLEST_GAP:
                # It was behind from the start, and its repair shows what it is capable of.
                base[at], support[at], slow[at] = repaired, counts[last], True
            else:
                slow[at] = level < centre - (1 + share) / 2 * limits[at]
            was_slow = bool(slow[at])
            if not was_slow:
                healthy.append((level, count))
    stretch = owners(edges)
    return Baselines(peers, wander, base[stretch], support[stretch], slow[stretch], usual_count)


def _weighted_median(levels: list[tuple[float, int]], total: int) -> float:
    passed = 0
    for level, weight in sorted(levels):
        passed += weight
        if 2 * passed >= total:
            return level
    raise ValueError("the weights do not add up to the total")


def _wander(panel: Panel) -> float:
    """How far a healthy node's level moves by itself: the scatter over long lags beyond short."""
    lag = int(median(panel.counts.astype(np.float64))) // (3 if len(panel.counts) > 16 else 6)
    if not panel.dated or lag < 2:
        return 0.0
    same = panel.unit[lag:] == panel.unit[:-lag]
    far = clipped_sd((panel.own[lag:] - panel.own[:-lag])[same]) ** 2 / 2
    chance = 1.05 + 3 / math.sqrt(same.sum())
    return math.sqrt(max(far - chance * panel.sd**2, 0))
