"""Slow and suspect nodes: worse than their peers or their own past, more than once or just now."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.baselines import FEWEST_EARLIER, SMALLEST_DROP, Baselines
from nodegauge.analysis.causes import causes_of_fault
from nodegauge.analysis.chance import Tail, bridged, log_odds
from nodegauge.analysis.numerics.robust import (
    Floats,
    Mask,
    bounds_of,
    evenly,
    median,
    owners,
    stretches,
)
from nodegauge.analysis.panel import Panel
from nodegauge.analysis.signals import NEEDED_STRENGTH, Signal
from nodegauge.model.finding import Cause

# One result must be this far below a node's level to be worth a second test.
SUSPECT_DROP = 0.025
SUSPECT_SDS = 5.0
# A run of bad results up to this long that ends by itself shows how disturbances cluster.
PASSING = 3
# One up to this long still shows that its days were bad days.
BRIEF = 8
# A deep fault takes no day off: each fully healthy result within it costs this much in log odds.
DAY_OFF = 5.0
# Two results that agree are less likely to be two accidents, by about this much in log odds.
AGREEMENT = 1.0
# Two results that later ones contradict were a passing disturbance, unless they were this bad.
GROSS_DROP = 0.25


@dataclass(frozen=True, slots=True)
class Episode:
    """Rows [start, end) of one unit, and the signal that they make."""

    start: int
    end: int
    signal: Signal


class SlowNodes:
    """The judgment of one panel."""

    def __init__(self, panel: Panel, baselines: Baselines, *, by_part: bool) -> None:
        self._panel, self._base, self._by_part = panel, baselines, by_part
        self._drop = panel.own - baselines.level
        sd = np.hypot(panel.unit_sd, baselines.wander)[panel.unit]
        self._bad = self._drop < -np.maximum(SMALLEST_DROP, 3 * sd)
        streaks = bounds_of(panel.unit, self._bad)
        streak = owners(streaks)
        self._streak_start, length = streaks[streak], np.diff(streaks)[streak]
        earlier = self._streak_start - panel.bounds[panel.unit]
        repeated = self._bad & (length >= 2) & (earlier >= FEWEST_EARLIER) & panel.dated
        self._slow = baselines.slow | repeated
        over = streaks[streak + 1] < panel.bounds[panel.unit + 1]
        self._passing = self._bad & (length <= PASSING) & (over | (length == 1))
        self._passing &= ~baselines.slow
        self._again = self._passing & (np.arange(len(streak)) > self._streak_start)
        self._totals = int(self._passing.sum()), int(self._again.sum())
        self._brief = self._passing | (self._bad & over & (length <= BRIEF))
        self._per_period = np.bincount(panel.period, weights=self._brief)
        self._period_sizes = np.bincount(panel.period)
        informed = panel.counts[panel.unit] >= 3
        self._tail = Tail(self._drop[informed & (~self._slow | self._passing)])

    def episodes(self) -> list[Episode]:
        found = []
        bounds = self._panel.bounds
        for unit in np.unique(self._panel.unit[self._slow]).tolist():
            low, high = int(bounds[unit]), int(bounds[unit + 1])
            for start, end in stretches(bridged(self._slow[low:high], 1)):
                # One good result does not end a fault, as one bad result does not make it.
                only_one = low + end == high - 1 and end - start >= 6
                if episode := self._judge(unit, low + start, low + end + only_one):
                    found.append(episode)
        return found

    def _judge(self, unit: int, start: int, end: int) -> Episode | None:
        panel, base = self._panel, self._base
        low, high = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
        sd = float(panel.unit_sd[unit])
        level, reference = median(panel.own[start:end]), float(base.level[start])
        support = int(base.support[start]) or (0 if base.slow[start] else start - low)
        if support and reference - level > base.drop_limit(sd, support, end - start):
            strength = math.inf
        elif base.peers and base.peers.centre - level > base.peer_limit(sd, end - start):
            support, reference = 0, base.peers.centre
            strength = base.peers.strength(level)
            if self._by_part:
                strength -= math.log(len(panel.counts) / panel.fleet_size) / 2
        else:
            return None
        depth = reference - level
        shortfall = reference - panel.own[low:high]
        # An edge was placed among filtered values; the raw ones may move it a little.
        clear = max(depth / 2, min(3 * sd, depth))
        while start > low and shortfall[start - 1 - low] > clear and support > FEWEST_EARLIER:
            start, support = start - 1, support - 1
        while shortfall[start - low] < min(depth / 2, depth - 3 * sd):
            start += 1
        while end < high and shortfall[end - 1 - low] < min(depth / 2, depth - 3 * sd):
            end -= 1
        shortfall = shortfall[start - low : end - low]
        if len(shortfall) < (2 if end == high or depth > GROSS_DROP else 3):
            return None
        if end < high and depth < SUSPECT_DROP:
            return None
        # A node that is often as good as any is noisy, not slow.
        if np.mean(shortfall > depth / 3) < 0.75:
            return None
        strength = min(strength, self._confirmation(unit, start, end, shortfall))
        if strength < NEEDED_STRENGTH:
            return None
        return Episode(start, end, self._signal(start, end, reference, bool(support), strength))

    def _confirmation(self, unit: int, start: int, end: int, shortfall: Floats) -> float:
        """The log odds against so many bad results in a row being so many disturbed runs."""
        panel = self._panel
        low, high = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
        passing, period = self._passing[start:end], panel.period[start:end]
        # Disturbances cluster: on a bad day, on a node that is prone to them, and after another.
        node = slice(*np.searchsorted(panel.life, [panel.life[start], panel.life[start] + 1]))
        its_own = np.bincount(panel.period[node], self._brief[node], len(self._per_period))
        others = (self._per_period - its_own)[period]
        floor = np.where(others >= 2, others / self._period_sizes[period], 0)
        if (own := int(self._passing[low:high].sum() - passing.sum())) >= 3:
            floor = np.maximum(floor, own / (high - low - len(passing) + 10))
        again = self._totals[1] - int(self._again[start:end].sum())
        floor[1:] = np.maximum(floor[1:], again / (self._totals[0] - passing.sum() + 20))
        depth = median(shortfall)
        odds = max(
            log_odds(shortfall > share * depth, np.maximum(self._tail.chance(share * depth), floor))
            for share in (0.35, 0.55, 0.8)
        )
        odds += AGREEMENT * bool(np.ptp(shortfall) < max(4 * panel.sd, depth / 10))
        if depth > 6 * panel.unit_sd[unit]:
            odds -= DAY_OFF * min(int(np.sum(shortfall < depth / 5)), 2)
        # A stretch that could have lain anywhere had more chances to arise than the latest one.
        places = 1 if (start, end) == (low, high) else 2 if end == high else 6 * (high - low)
        return odds - math.log(places)

    def _signal(
        self, start: int, end: int, reference: float, own_past: bool, strength: float
    ) -> Signal:
        panel, peers = self._panel, self._base.peers
        unit = int(panel.unit[start])
        low, high = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
        names = panel.rows.runs.names
        centre = peers.centre if peers else median(panel.levels)
        return Signal(
            "slow-node",
            [names.nodes[panel.nodes[unit]]],
            median(panel.own[start:end]) - reference,
            panel.moment(start),
            panel.moment(end) if end < high else None,
            before=panel.moment(start - 1) if start > low else None,
            through=panel.moment(end - 1),
            strength=strength,
            causes=self._causes(low, start, end) if strength else [],
            part=names.parts[panel.rows[start:end].part[0]] if self._by_part else "",
            of_parts=int(np.sum(panel.nodes == panel.nodes[unit])),
            against="past" if own_past else "peers",
            peers=panel.fleet_size - 1,
            reference=reference - centre if own_past else None,
        )

    def _causes(self, low: int, start: int, end: int) -> list[Cause]:
        panel = self._panel
        others = evenly(np.flatnonzero(panel.nodes != panel.nodes[panel.unit[start]]), 24)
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

    def bands(self) -> tuple[Floats, Floats, Mask]:
        """Per unit: the level to expect, the least that is normal, and whether by its past."""
        panel, base = self._panel, self._base
        last = panel.bounds[1:] - 1
        from_past = (base.support[last] > 0) | ((panel.counts > FEWEST_EARLIER) & ~base.slow[last])
        from_past &= panel.dated
        sd = np.hypot(panel.unit_sd * np.sqrt(1 + 1.5 / panel.counts), base.wander)
        centre = base.peers.centre if base.peers else np.nan
        expected = np.where(from_past, base.level[last], centre)
        by_past = np.maximum(SUSPECT_DROP, SUSPECT_SDS * sd)
        lowest = expected - np.where(from_past, by_past, base.peer_limit(panel.sd, 1))
        return expected, lowest, from_past

    def suspects(self) -> list[Signal]:
        panel = self._panel
        expected, lowest, from_past = self.bands()
        last = panel.bounds[1:] - 1
        latest = panel.own[last] if panel.dated else panel.levels
        # Many results that are all a little low have had their second test.
        open_case = from_past | (panel.counts <= 4)
        signals = []
        for unit in np.flatnonzero((latest < lowest) & open_case).tolist():
            low, end = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
            start = end - 1
            while start > low and panel.own[start - 1] < (expected[unit] + latest[unit]) / 2:
                start -= 1
            signal = self._signal(start, end, float(expected[unit]), bool(from_past[unit]), 0)
            signals.append(replace(signal, kind="suspect-node", reference=None))
        return signals
