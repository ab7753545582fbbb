"""What each occasion is held against: its class's healthy level, and its unit's healthy past."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.numerics.levels import Healthy, healthy_among, most_noise
from nodegauge.analysis.numerics.robust import (
    MEDIAN_ERROR,
    Floats,
    Ints,
    Mask,
    bounds_of,
    clipped_sd,
    median,
    owners,
)
from nodegauge.analysis.observations.classes import FEWEST_PEERS, is_crowd
from nodegauge.analysis.observations.panel import BEST_QUANTILE, Panel
from nodegauge.model.verdict import LEAST_LOSS

# The log odds that an accusation must reach on a machine with one series: 1 in 6,600. That is
# half of the budget of one false finding per 3,000 nodes; the other half is for a wrong model.
NEEDED_STRENGTH = 8.8
# Silicon varies, so a node that was always less than this behind needs this much more.
SMALL_GAP, SMALL_GAP_STRENGTH = 0.05, 5.0
# A node without enough peers is judged once it has this many occasions.
FEWEST_ALONE = 4
# A fall from a unit's own level must be so many of its standard errors.
DROP_SDS = 4.2
# The error of a short stretch's median, over that of a mean.
SHORT_MEDIAN_ERROR = 1.1
# A slow unit has recovered only when it is within this share of the limit again.
RECOVERED_SHARE = 0.65
# A unit has a healthy past from so many occasions on.
FEWEST_EARLIER = 2
# A past above the class's level was luck unless it has so many occasions, and this share of those
# that came after it.
WELL_SUPPORTED, SUPPORT_SHARE = 5, 1 / 8
# A unit that was this far behind from the start, for good reason, shows by its repair what it can.
REPAIR, FEWEST_REPAIRED = 0.05, 3
# Faults only slow a node. If so many units, and this share, have risen above their first level by
# so many standard errors, levels move by themselves, and as large falls are no evidence.
FEWEST_RISES, RISING_SHARE, RISE_SDS = 3, 0.03, 3.0
# Only the larger rises are seen, so their spread overstates that of all moves.
RISE_BIAS = 1.2
# A rise from the worst such share of first levels is taken for a repair.
REPAIRABLE = 0.2
# If most nodes have some part that is behind, that explains so many times as much in any part.
COMMON_LAG = 3.0
# A drop under this, of which a crowd of nodes has at least this share, is the weather of the room.
SMALL_DROP, ALIKE_DROP = 0.06, 0.4
# Slow wander shows over this share of a history: in a class of more than so many units, else.
WANDER_LAG, MANY_UNITS, SHORT_WANDER_LAG = 1 / 3, 16, 1 / 6
# The far scatter may exceed the near by chance: by this factor, plus so many standard errors.
WANDER_SLACK, WANDER_SDS = 1.05, 3.0


@dataclass(frozen=True, slots=True)
class References:
    """Per row: the unit's healthy level, how many occasions it rests on, and whether it is slow.

    A row without a healthy past has the level of its own stretch, and a `support` of 0. `wander`
    is the spread of the moves that a healthy level makes by itself, as with a new boot.
    """

    peers: Healthy | None
    wander: float
    floor: float
    common_lag: float  # what a shortfall that most nodes have in some part explains
    usual_count: float
    level: Floats
    support: Ints
    slow: Mask

    def drop_limit(self, sd: float, support: int, count: int) -> float:
        variance = self.wander**2 + (SHORT_MEDIAN_ERROR * sd) ** 2 * (1 / support + 1 / count)
        return max(self.floor, DROP_SDS * math.sqrt(variance))

    def peer_limit(self, sd: float, count: Ints | int) -> Floats:
        """How far the level of so many occasions may be below the class's."""
        if self.peers is None:
            return np.full(np.shape(count), np.inf)
        extra = sd**2 * np.maximum(1 / np.asarray(count) - 1 / self.usual_count, 0)
        extra += self.wander**2 / 2
        return np.maximum(
            gap_limit(self.peers, NEEDED_STRENGTH, extra), max(self.floor, self.common_lag)
        )


def gap_limit(peers: Healthy, strength: float, extra_variance: Floats | float = 0.0) -> Floats:
    small = np.minimum(peers.reach(strength + SMALL_GAP_STRENGTH, extra_variance), SMALL_GAP)
    return np.maximum(peers.reach(strength, extra_variance), small)


def find_references(panel: Panel, remembered: Mapping[int, float]) -> References:
    """`remembered` has the healthy level, relative to the class, of units that were slow before."""
    usual_count = median(panel.counts.astype(np.float64))
    peers = None
    if len(panel.counts) >= FEWEST_PEERS or np.sum(panel.counts >= FEWEST_ALONE) == 2:
        error = MEDIAN_ERROR / math.sqrt(usual_count)
        jumps = np.diff(panel.own)[panel.follows[1:]]
        peers = healthy_among(panel.best_levels, error * panel.sd, error * most_noise(jumps))
    centre = peers.centre if peers else median(panel.levels)
    levels, counts = panel.stretch_levels, np.diff(panel.edges)
    base, support = levels.copy(), np.zeros(len(levels), np.int64)
    slow = np.zeros(len(levels), dtype=bool)
    floors = LEAST_LOSS + panel.rounding, _common_lag(panel, centre)
    found = References(peers, 0, *floors, usual_count, base, support, slow)
    found = replace(found, wander=max(_slow_wander(panel), _rises(panel)))
    limits = found.peer_limit(panel.sd, counts)
    slow |= levels < centre - limits
    mostly_slow = panel.levels < centre - found.peer_limit(panel.sd, panel.counts)
    ordinary = centre + peers.sd if peers else -math.inf
    firsts = np.searchsorted(panel.edges, panel.bounds)
    for unit in sorted({*np.flatnonzero(np.diff(firsts) > 1).tolist(), *remembered}):
        healthy = (
            [(centre + remembered[unit], int(panel.counts.max()))] if unit in remembered else []
        )
        was_slow = unit in remembered or bool(mostly_slow[unit])
        last = firsts[unit + 1] - 1
        repaired = float(levels[last]) if peers and counts[last] >= FEWEST_REPAIRED else -math.inf
        for at in range(firsts[unit], last + 1):
            level, count = float(levels[at]), int(counts[at])
            share = RECOVERED_SHARE if was_slow else 1
            past, total = _healthy_past(healthy)
            lucky = past > ordinary and total < max(WELL_SUPPORTED, SUPPORT_SHARE * count)
            if total >= FEWEST_EARLIER and (not lucky or level < past - 2 * REPAIR):
                base[at], support[at] = past, total
                limit = found.drop_limit(float(panel.unit_sd[unit]), total, count)
                slow[at] = level < past - share * limit or (slow[at] and level < past - found.floor)
            elif not healthy and level < min(repaired, centre) - max(REPAIR, found.floor):
                base[at], support[at], slow[at] = repaired, counts[last], True
            else:
                slow[at] = level < centre - (1 + share) / 2 * limits[at]
            was_slow = bool(slow[at])
            if not was_slow:
                healthy.append((level, count))
    for at in np.flatnonzero(slow & (support > 0)).tolist():
        if is_weather(panel, panel.time[panel.edges[at + 1] - 1], base[at] - levels[at]):
            base[at], slow[at] = levels[at], False
    stretch = owners(panel.edges)
    return replace(found, level=base[stretch], support=support[stretch], slow=slow[stretch])


def is_weather(panel: Panel, time: float, drop: float) -> bool:
    """Whether a drop is small, and a crowd of nodes is then about as far below its best level."""
    if drop >= SMALL_DROP or not panel.dated:
        return False
    so_far = np.bincount(panel.unit, panel.time <= time).astype(np.int64)
    rows = panel.bounds[:-1] + np.maximum(so_far - 1, 0)
    now = panel.stretch_levels[np.searchsorted(panel.edges, rows, "right") - 1]
    alike = (panel.best_levels - now > ALIKE_DROP * drop) & (panel.best_levels - now < SMALL_DROP)
    return is_crowd(len(np.unique(panel.nodes[alike])), panel.fleet_size)


def _common_lag(panel: Panel, centre: float) -> float:
    if panel.fleet_size in (*range(FEWEST_PEERS), len(panel.counts)):
        return 0.0
    worst = np.minimum.reduceat(panel.levels, bounds_of(panel.nodes)[:-1])
    return COMMON_LAG * (centre - median(worst))


def _healthy_past(stretches: list[tuple[float, int]]) -> tuple[float, int]:
    """The best well-supported level of these stretches, and their occasions."""
    total, passed = sum(count for _, count in stretches), 0
    for level, count in sorted(stretches):
        passed += count
        if passed >= BEST_QUANTILE * total:
            return level, total
    return -math.inf, 0


def _rises(panel: Panel) -> float:
    edges, levels = panel.edges, panel.stretch_levels
    unit, counts = panel.unit[edges[:-1]], np.diff(edges)
    first = np.searchsorted(edges, panel.bounds[unit])
    rise = levels - levels[first]
    error = MEDIAN_ERROR * panel.unit_sd[unit] * np.sqrt(1 / counts + 1 / counts[first])
    risen = (rise > RISE_SDS * error) & (rise < 2 * REPAIR)
    # A unit that began among the worst may have been repaired.
    risen &= levels[first] >= np.quantile(levels[np.unique(first)], REPAIRABLE, method="lower")
    if risen.sum() < max(FEWEST_RISES, RISING_SHARE * len(panel.counts)):
        return 0.0
    return clipped_sd(rise[risen]) / RISE_BIAS


def _slow_wander(panel: Panel) -> float:
    """The scatter of differences over long lags, beyond that over short ones."""
    share = WANDER_LAG if len(panel.counts) > MANY_UNITS else SHORT_WANDER_LAG
    lag = int(share * median(panel.counts.astype(np.float64)))
    if not panel.dated or lag < 2:
        return 0.0
    same = panel.unit[lag:] == panel.unit[:-lag]
    far = clipped_sd((panel.own[lag:] - panel.own[:-lag])[same]) ** 2
    chance = WANDER_SLACK + WANDER_SDS / math.sqrt(same.sum())
    return math.sqrt(max(far - 2 * chance * panel.sd**2, 0))
