"""A unit's runs of bad occasions, and the odds against each being so many disturbances."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.numerics.levels import healthy_among
from nodegauge.analysis.numerics.robust import (
    Floats,
    bounds_of,
    evenly,
    median,
    owners,
    stretches,
)
from nodegauge.analysis.numerics.segments import without_spikes
from nodegauge.analysis.numerics.sequential import Tail, bridged, log_odds
from nodegauge.analysis.numerics.shifts import RAMP_PENALTY, fit_ramp
from nodegauge.analysis.observations.context import causes_of_fault
from nodegauge.analysis.observations.occasions import outlasts_disturbance
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.references import (
    FEWEST_EARLIER,
    NEEDED_STRENGTH,
    References,
)
from nodegauge.analysis.signals import Signal
from nodegauge.model.finding import Cause

# An occasion is bad if it is so many scatters below its unit's healthy level.
BAD_SDS = 3.0
# A run of bad occasions up to this long that ends by itself shows how disturbances cluster. One
# up to the second length still shows that its days were bad days.
PASSING, BRIEF = 3, 8
# A node is prone to disturbances from so many on. Its share of them, and the share that recur, are
# taken as if there had been so many further calm occasions.
PRONE_FROM, CALM_OF_NODE, CALM_AFTER_ONE = 3, 10, 20
# After a fault of so many occasions, one good one does not end it, as one bad one does not make it.
ESTABLISHED = 6
# A fault that has ended needs this depth, and three occasions unless it was as deep as the second.
SMALLEST_ENDED, GROSS = 0.025, 0.25
# A node is noisy and not slow unless this share of the occasions shows a third of the depth.
STEADY_SHARE, STEADY_DEPTH = 0.75, 1 / 3
# The odds are taken for occasions beyond each of these shares of the depth, and the best count.
DEPTH_SHARES = 0.35, 0.55, 0.8
# Occasions within so many scatters, or this share of the depth, are less likely to be accidents.
AGREEING_SDS, AGREEING_SHARE, AGREEMENT = 4.0, 0.1, 1.0
# Each occasion within this share of a depth of so many scatters costs so much, up to twice.
SOUND_SHARE, DEEP_SDS, SOUND_OCCASION = 0.2, 6.0, 5.0
# A run that has ended could have begun at any occasion, and had about so many lengths.
LENGTHS = 6
# A fault that grew is given at the level of its last so many occasions.
LATEST = 5
PEERS_FOR_CAUSES = 24
# The least loss of a unit whose results fall off within each occasion.
SMALLEST_SAG = 0.05


@dataclass(frozen=True, slots=True)
class Episode:
    """Rows [start, end) of one unit, and the signal that they make."""

    start: int
    end: int
    signal: Signal


class Episodes:
    """The judgment of one panel."""

    def __init__(self, panel: Panel, references: References, *, by_part: bool) -> None:
        self.panel, self.references, self._by_part = panel, references, by_part
        drop = panel.own - references.level
        sd = np.hypot(panel.unit_sd, references.wander / math.sqrt(2))[panel.unit]
        bad = drop < -np.maximum(references.floor, BAD_SDS * sd)
        streaks = bounds_of(panel.unit, bad)
        streak = owners(streaks)
        began, length = streaks[streak], np.diff(streaks)[streak]
        has_past = began - panel.bounds[panel.unit] >= FEWEST_EARLIER
        self._slow = references.slow | (bad & (length >= 2) & has_past & panel.dated)
        over = streaks[streak + 1] < panel.bounds[panel.unit + 1]
        self._passing = bad & (length <= PASSING) & (over | (length == 1)) & ~references.slow
        self._again = self._passing & (np.arange(len(streak)) > began)
        self._totals = int(self._passing.sum()), int(self._again.sum())
        self._brief = self._passing | (bad & over & (length <= BRIEF))
        self._per_period = np.bincount(panel.period, weights=self._brief)
        self._period_sizes = np.bincount(panel.period)
        informed = panel.counts[panel.unit] > FEWEST_EARLIER
        self._tail = Tail(drop[informed & (~self._slow | self._passing)])

    def find(self) -> list[Episode]:
        found = []
        bounds = self.panel.bounds
        for unit in np.unique(self.panel.unit[self._slow]).tolist():
            low, high = int(bounds[unit]), int(bounds[unit + 1])
            for start, end in stretches(bridged(self._slow[low:high], 1)):
                only_one = low + end == high - 1 and end - start >= ESTABLISHED
                if episode := self._judge(unit, low + start, low + end + only_one):
                    found.append(episode)
        return found + list(self._sagging({int(self.panel.unit[one.start]) for one in found}))

    def _sagging(self, accused: set[int]) -> Iterator[Episode]:
        """A part that throttles starts each occasion well. Its typical result is what is behind.

        Even its best must be behind on every occasion, so that no one disturbance can do this.
        """
        panel = self.panel
        if not self.references.peers or not panel.sag.any():
            return
        typical, best = panel.levels + panel.sag, np.maximum.reduceat(panel.own, panel.bounds[:-1])
        healthy = healthy_among(typical)
        depth = healthy.centre - typical
        limit = max(float(healthy.reach(NEEDED_STRENGTH)), SMALLEST_SAG, self.references.common_lag)
        always = self.references.peers.centre - best > STEADY_DEPTH * depth
        sagging = (depth > limit) & always & (panel.counts > PASSING) & (panel.sag < -panel.sd)
        for unit in sorted(set(np.flatnonzero(sagging).tolist()) - accused):
            low, high = panel.bounds[unit : unit + 2].tolist()
            strength = healthy.strength(float(typical[unit]))
            yield Episode(low, high, self.signal(low, high, -float(depth[unit]), 0, 0, strength))

    def _judge(self, unit: int, start: int, end: int) -> Episode | None:
        panel, known = self.panel, self.references
        low, high = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
        sd = float(panel.unit_sd[unit])
        level, reference = median(panel.own[start:end]), float(known.level[start])
        support = int(known.support[start]) or (0 if known.slow[start] else start - low)
        if support and reference - level > known.drop_limit(sd, support, end - start):
            strength = math.inf
        elif known.peers and known.peers.centre - level > known.peer_limit(sd, end - start):
            support, reference = 0, known.peers.centre
            strength = known.peers.strength(level)
            if self._by_part:
                strength -= math.log(len(panel.counts) / panel.fleet_size) / 2
        else:
            return None
        depth = reference - level
        shortfall = reference - panel.own[low:high]
        # An edge was placed among filtered values; the raw ones may move it a little.
        clear, unclear = (
            max(depth / 2, min(BAD_SDS * sd, depth)),
            min(depth / 2, depth - BAD_SDS * sd),
        )
        while start > low and shortfall[start - 1 - low] > clear and support > FEWEST_EARLIER:
            start, support = start - 1, support - 1
        while shortfall[start - low] < unclear:
            start += 1
        while end < high and shortfall[end - 1 - low] < unclear:
            end -= 1
        shortfall = shortfall[start - low : end - low]
        if not outlasts_disturbance(panel.began[start], panel.ended[end - 1], panel.spacing):
            return None
        if end - start < (2 if end == high or depth > GROSS else PASSING):
            return None
        if end < high and depth < SMALLEST_ENDED:
            return None
        if np.mean(shortfall > STEADY_DEPTH * depth) < STEADY_SHARE:
            return None
        strength = min(strength, self._odds(unit, start, end, shortfall))
        if strength < NEEDED_STRENGTH:
            return None
        began, level = self._course(low, start, end, sd)
        signal = self.signal(began, end, level - reference, reference, support, strength)
        return Episode(began, end, replace(signal, doubt=panel.time[start] - panel.time[began]))

    def _odds(self, unit: int, start: int, end: int, shortfall: Floats) -> float:
        panel = self.panel
        low, high = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
        passing, period = self._passing[start:end], panel.period[start:end]
        # Disturbances cluster: on a bad day, on a node that is prone to them, and after another.
        node = slice(*np.searchsorted(panel.life, [panel.life[start], panel.life[start] + 1]))
        its_own = np.bincount(panel.period[node], self._brief[node], len(self._per_period))
        others = (self._per_period - its_own)[period]
        floor = np.where(others >= 2, others / self._period_sizes[period], 0)
        if (own := int(self._passing[low:high].sum() - passing.sum())) >= PRONE_FROM:
            floor = np.maximum(floor, own / (high - low - len(passing) + CALM_OF_NODE))
        again = self._totals[1] - int(self._again[start:end].sum())
        floor[1:] = np.maximum(
            floor[1:], again / (self._totals[0] - passing.sum() + CALM_AFTER_ONE)
        )
        depth = median(shortfall)
        odds = max(
            log_odds(shortfall > share * depth, np.maximum(self._tail.chance(share * depth), floor))
            for share in DEPTH_SHARES
        )
        if np.ptp(shortfall) < max(AGREEING_SDS * panel.sd, AGREEING_SHARE * depth):
            odds += AGREEMENT
        if depth > DEEP_SDS * panel.unit_sd[unit]:
            odds -= SOUND_OCCASION * min(int(np.sum(shortfall < SOUND_SHARE * depth)), 2)
        places = 1 if (start, end) == (low, high) else 2 if end == high else LENGTHS * (high - low)
        return odds - math.log(places)

    def _course(self, low: int, start: int, end: int, sd: float) -> tuple[int, float]:
        """Where a fault really began, and its level at its end. A drift is seen long after it."""
        panel = self.panel
        level, latest = median(panel.own[start:end]), median(panel.own[start:end][-LATEST:])
        if not panel.dated or end - start <= LATEST:
            return start, level
        ended = [
            stop for _, stop in stretches(self.references.slow[low:start]) if low + stop < start
        ]
        first = low + max(ended, default=0)
        values = without_spikes(panel.own[first:end], np.array([0, end - first]), sd)
        if start > first:
            begins, ends, error, step_error = fit_ramp(values)
            # Two steps are no drift: the ramp must also beat a cut at the start and one inside.
            sound, slow = values[: start - first], values[start - first :]
            stairs = float(np.var(sound)) * len(sound) + fit_ramp(slow)[-1]
            if ends - begins > LATEST and min(step_error, stairs) - error > RAMP_PENALTY * sd**2:
                return min(first + begins, start), latest
        return start, latest if abs(latest - level) > BAD_SDS * sd else level

    def signal(
        self, start: int, end: int, effect: float, reference: float, support: int, strength: float
    ) -> Signal:
        """Against the unit's own past if that has `support`, and else against its class."""
        panel, peers = self.panel, self.references.peers
        unit, names = int(panel.unit[start]), panel.rows.runs.names
        since, until, before, through = panel.span(start, end)
        centre = peers.centre if peers else median(panel.levels)
        return Signal(
            "slow-node",
            [names.nodes[panel.nodes[unit]]],
            effect,
            since,
            until,
            before,
            through,
            strength=strength,
            occasions=end - start,
            causes=self._causes(int(panel.bounds[unit]), start, end) if strength else [],
            part=names.parts[panel.rows.part[start]] if self._by_part else "",
            of_parts=int(np.sum(panel.nodes == panel.nodes[unit])),
            against="past" if support else "peers",
            peers=panel.fleet_size - 1,
            reference=reference - centre if support else None,
        )

    def _causes(self, low: int, start: int, end: int) -> list[Cause]:
        panel = self.panel
        others = np.flatnonzero(panel.nodes != panel.nodes[panel.unit[start]])
        others = evenly(others, PEERS_FOR_CAUSES)
        # Each peer as it was shortly afterwards, when a general update would have reached it too.
        moment = panel.time[min(start + 1, end - 1)]
        peers = [
            min(first + int(np.searchsorted(panel.time[first:stop], moment)), stop - 1)
            for first, stop in zip(panel.bounds[others], panel.bounds[others + 1], strict=True)
        ]
        before, during = range(max(start - 2, low), start), range(start, min(start + 2, end))
        contexts = panel.rows.contexts(np.array([*before, *during, *peers]))
        cut = len(before) + len(during)
        return causes_of_fault(contexts[: len(before)], contexts[len(before) : cut], contexts[cut:])
