"""Network blame: the fewest cards and switches that account for the slow pairs."""

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.chance import Tail, best_stretch, log_odds
from nodegauge.analysis.numerics.robust import (
    Floats,
    Ints,
    Mask,
    bounds_of,
    group_levels,
    median,
    robust_sd,
)
from nodegauge.analysis.numerics.shifts import find_shifts
from nodegauge.analysis.panel import periods, usual_gap
from nodegauge.analysis.peers import SMALLEST_GAP, describe_peers
from nodegauge.analysis.probes import FEWEST_RESULTS, signals_of_shifts
from nodegauge.analysis.results import Results, Series
from nodegauge.analysis.signals import NEEDED_STRENGTH, Report, Signal

# A slow card or switch slows every path through it; this share leaves room for noise.
SLOW_SHARE = 0.8
# Latency differs by several per cent with the slot and the cable's length; bandwidth hardly does.
SMALLEST_LATENCY_GAP = 0.1


@dataclass(frozen=True, slots=True)
class _Culprit:
    """A node or a switch, and the rows, in order of time, that pass through it."""

    is_switch: bool
    code: int
    rows: Ints
    limit: float


@dataclass(frozen=True, slots=True)
class _Case:
    rows: Ints
    before: int | None
    after: int | None
    depth: float
    strength: float


def examine_pairs(series: Series, rows: Results, speed: Floats, report: Report) -> None:
    """`rows` have a node and a peer, and are in order of time."""
    if len(rows) >= 6:
        sweep = _Pairs(series, rows, speed)
        report.signals += sweep.changes + sweep.blame()
        sweep.note_standings(report)


def _healthy_level(speed: Floats) -> float:
    """The level of the good pairs, even when half of them pass through one slow switch."""
    if len(speed) < 8:
        return median(speed)
    upper, top = np.quantile(speed, [0.75, 0.92]).tolist()
    return median(speed[speed >= upper - max(4.5 * (top - upper), 0.02)])


class _Pairs:
    def __init__(self, series: Series, rows: Results, speed: Floats) -> None:
        runs, self._series = rows.runs, series
        self._smallest = SMALLEST_LATENCY_GAP if series.unit == "s" else SMALLEST_GAP
        self._rows, self._time = rows, rows.time
        self._dated = not math.isnan(self._time[0])
        self._ends = rows.node, runs.peer[rows.at]
        self._size = len(runs.names.nodes)
        self._switch_of = np.zeros(self._size, np.int64)
        for node, switch in zip(self._ends[::-1], (runs.peer_switch, runs.switch), strict=True):
            known = switch[rows.at] > 0
            self._switch_of[node[known]] = switch[rows.at][known]
        self._switches = self._switch_of[self._ends[0]], self._switch_of[self._ends[1]]
        self._crosses = self._switches[0] != self._switches[1]
        # A further hop costs time by design.
        self._drop = speed.copy()
        for kind in (self._crosses, ~self._crosses):
            self._drop[kind] -= _healthy_level(speed[kind])
        self.changes = self._without_common_level() if self._dated else []
        self._open = np.ones(len(rows), dtype=bool)
        self._blamed: dict[int, _Case] = {}
        self._cards: dict[int, Ints] = {}
        above = self._drop[self._drop > 0]
        self._sd = min(robust_sd(self._drop), 1.4826 * 1.3 * median(above))
        self._reach = max(2.5 * self._sd, SMALLEST_GAP / 2)
        self._bad = self._drop < -self._reach
        self._tail = Tail(self._drop)

    def _without_common_level(self) -> list[Signal]:
        node = self._ends[0]
        order = np.argsort(node, kind="stable")
        pace = usual_gap(np.diff(self._time[order])[np.diff(node[order]) == 0])
        fewest = max(4, len(np.unique(node)) * 3 // 4)
        period = periods(self._time, node, np.ones(len(node), dtype=bool), pace, fewest)
        bounds = bounds_of(period)
        if len(bounds) < 3:
            return []
        common = np.array([_healthy_level(part) for part in np.split(self._drop, bounds[1:-1])])
        self._drop -= np.repeat(common, np.diff(bounds))
        if len(common) < FEWEST_RESULTS:
            return []
        shifts = find_shifts(common, 3)
        return signals_of_shifts(self._series, self._rows[bounds[:-1]], common, shifts)

    def _levels(self, ends: tuple[Ints, Ints], size: int) -> tuple[Floats, Ints]:
        both, drops = np.concatenate(ends), np.concatenate([self._drop] * 2)
        return group_levels(drops, both, size), np.bincount(both, minlength=size)

    def _culprits(self, is_switch: bool) -> list[_Culprit]:
        ends = self._switches if is_switch else self._ends
        size = len(self._rows.runs.names.switches) if is_switch else self._size
        levels, counts = self._levels(ends, size)
        peers = describe_peers(levels[1:][counts[1:] > 0]) if np.sum(counts > 0) > 8 else None
        limit = max(min(float(peers.limit()) if peers else 0, 5 * self._sd), self._smallest)
        both = np.concatenate(ends)
        row = np.tile(np.arange(len(self._drop)), 2)[np.argsort(both, kind="stable")]
        starts = np.cumsum(counts) - counts
        deep = np.tile(self._drop < -0.8 * limit, 2)
        culprits = []
        for code in np.flatnonzero(np.bincount(both, weights=deep)[1:] >= 2) + 1:
            rows = np.unique(row[starts[code] : starts[code] + counts[code]])
            # A switch may be slow only in its uplinks, and a card only in one direction.
            some = self._crosses[rows] if is_switch else ends[0][rows] == code
            ways = [rows, rows[some], rows[~some]] if 0 < some.sum() < len(rows) else [rows]
            culprits += [_Culprit(is_switch, int(code), way, limit) for way in ways]
        return culprits

    def blame(self) -> list[Signal]:
        """Take the strongest case, set its pairs aside, and go on with the rest."""
        culprits = self._culprits(True) + self._culprits(False)
        usual = self._tail
        # Faults fatten the tail that they are held against, so first find them by a lean one.
        self._tail = Tail(np.zeros(0))
        self._choose(culprits)
        if self._open.mean() > 0.1:
            usual = Tail(self._drop[self._open])
        self._tail, self._open = usual, np.ones(len(self._drop), dtype=bool)
        signals = [self._signal(culprit, case) for culprit, case in self._choose(culprits)]
        cards = [signal for signal in signals if signal.kind == "slow-nic"]
        # With no switches named, many equally slow nodes are more likely a further hop.
        if not self._switch_of.any() and len(cards) > max(4, 0.15 * len(np.unique(self._ends))):
            return []
        return signals

    def _choose(self, culprits: list[_Culprit]) -> list[tuple[_Culprit, _Case]]:
        chosen: list[tuple[_Culprit, _Case]] = []
        self._blamed, self._cards = {}, {}
        queue = [(-math.inf, at) for at in range(len(culprits))]
        while queue:
            _, at = heapq.heappop(queue)
            if not (case := self._case(culprits[at], *self._unexplained(culprits[at]))):
                continue
            if queue and case.strength < -queue[0][0]:
                heapq.heappush(queue, (-case.strength, at))
                continue
            chosen.append((culprits[at], case))
            self._open[case.rows] = False
            if culprits[at].is_switch:
                self._blamed.setdefault(culprits[at].code, case)
            else:
                self._cards[culprits[at].code] = culprits[at].rows
            heapq.heappush(queue, (-case.strength, at))
        return chosen

    def _unexplained(self, culprit: _Culprit) -> tuple[Ints, Floats]:
        """The rows that are still to be explained, and how far each falls short."""
        rows = culprit.rows
        drop, wanted = self._drop[rows], self._open[rows]
        if not culprit.is_switch and (switch := self._blamed.get(self._switch_of[culprit.code])):
            # A card can be slow behind a slow switch, by what the switch does not account for.
            behind = np.isin(rows, switch.rows) & ~np.isin(rows, self._cards.get(culprit.code, []))
            drop, wanted = drop + switch.depth * behind, wanted | behind
        return rows[wanted], drop[wanted]

    def _case(self, culprit: _Culprit, rows: Ints, drop: Floats) -> _Case | None:
        bad = drop < -max(self._reach, culprit.limit / 2)
        if bad.sum() < 2:
            return None
        start, end = 0, len(rows)
        if self._dated:
            start, end = best_stretch(np.where(bad, 1.0, -1.5))
            # Results of one moment have no order, and one good pair ends nothing.
            time = self._time[rows]
            start = int(np.searchsorted(time, time[start], "left"))
            end = int(np.searchsorted(time, time[end - 1], "right"))
            end = len(rows) if len(rows) - end < 2 else end
        inside, drop = rows[start:end], drop[start:end]
        depth = -median(drop)
        slow = drop < -depth / 2
        if depth < culprit.limit or slow.mean() < SLOW_SHARE:
            return None
        if not self._points_at(culprit, inside, slow):
            return None
        odds = max(
            log_odds(drop < -share * depth, self._tail.chance(share * depth))
            for share in (0.5, 0.8)
        )
        odds -= math.log(2) + math.log(len(rows)) * ((start > 0) + (end < len(rows)))
        if odds < NEEDED_STRENGTH or (end < len(rows) and len(inside) < 4):
            return None
        before = int(rows[start - 1]) if start else None
        return _Case(inside, before, int(rows[end]) if end < len(rows) else None, depth, odds)

    def _points_at(self, culprit: _Culprit, rows: Ints, slow: Mask) -> bool:
        """Whether no smaller part, and no other end, would explain these pairs as well."""
        ends = np.concatenate([end[rows[slow]] for end in self._ends])
        if culprit.is_switch:
            members = ends[self._switch_of[ends] == culprit.code]
            seen = np.concatenate([end[culprit.rows] for end in self._ends])
            seen = np.unique(seen[self._switch_of[seen] == culprit.code])
            others = np.unique(self._switch_of[ends])
            spread = len(np.unique(members)) >= max(2, min(len(seen) / 2, 6))
            one_node = np.bincount(ends).max() > 0.7 * slow.sum()
            return spread and not one_node and len(others) != 2
        if len(np.unique(ends)) < 3:
            return False
        # Two slow cards are slow together. Nodes that are slow to all but each other just stand
        # apart, behind a switch that nobody named.
        friends = np.concatenate([end[rows[~slow]] for end in self._ends])
        for friend in np.unique(friends[friends != culprit.code]).tolist()[:5]:
            theirs = (self._ends[0] == friend) | (self._ends[1] == friend)
            if self._bad[theirs].mean() > 0.5:
                return False
        return True

    def _signal(self, culprit: _Culprit, case: _Case) -> Signal:
        names = self._rows.runs.names
        switch = culprit.code if culprit.is_switch else self._switch_of[culprit.code]
        signal = Signal(
            "slow-switch" if culprit.is_switch else "slow-nic",
            [] if culprit.is_switch else [names.nodes[culprit.code]],
            -case.depth,
            strength=case.strength,
            switch=names.switches[switch] or None,
        )
        if not self._dated:
            return signal
        since, until, before, through = (
            None if row is None else float(self._time[row])
            for row in (case.rows[0], case.after, case.before, case.rows[-1])
        )
        return replace(signal, since=since, until=until, before=before, through=through)

    def note_standings(self, report: Report) -> None:
        """Each node's median over its last few pairs."""
        both, row = np.concatenate(self._ends), np.tile(np.arange(len(self._drop)), 2)
        order = np.lexsort((row, both))
        both, row = both[order], row[order]
        ends = np.cumsum(np.bincount(both))
        recent = (ends[both] - np.arange(len(both)) <= 8) | (not self._dated)
        levels = group_levels(self._drop[row[recent]], both[recent], len(ends))
        # With one partner only, a slow pair cannot be laid at either end's door.
        partners = (
            np.unique(both * self._size + ((self._ends[0] + self._ends[1])[row] - both))
            // self._size
        )
        nodes = np.flatnonzero(np.bincount(partners) >= 2)
        standings = report.standings
        standings.nodes.extend(self._rows.node_names(nodes))
        standings.deviation.extend(levels[nodes].tolist())
        standings.tolerance.extend([max(5 * self._sd, 2 * SMALLEST_GAP)] * len(nodes))
        standings.expected.extend([None] * len(nodes))
        standings.limit.extend([None] * len(nodes))
        times = self._time[row[ends[nodes] - 1]].tolist()
        standings.time.extend(times if self._dated else [None] * len(nodes))
        report.judged |= len(nodes) > 0
