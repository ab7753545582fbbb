"""The fewest cards and switches that account for the slow pairs."""

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.numerics.levels import healthy_among
from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, group_levels, median
from nodegauge.analysis.numerics.sequential import Tail, best_stretch, log_odds
from nodegauge.analysis.observations.pairs import LIMIT_SDS, Pairs
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.signals import Signal

# A slow card or switch slows every path through it; this share leaves room for noise.
SLOW_SHARE = 0.8
# A pair is bad if it is so many scatters, and this much, below the healthy ones.
BAD_SDS, SMALLEST_DROP = 2.5, 0.025
# The spread among cards or switches is used where there are more than so many.
FEW_ENDS = 8
# In the search for where a fault began and ended, a good pair weighs this against a bad one.
GOOD_WEIGHT = 1.5
# The odds are taken for pairs beyond each of these shares of the depth, and the best count.
DEPTH_SHARES = 0.5, 0.8
# A fault that has ended needs so many pairs.
FEWEST_ENDED = 4
# The unexplained pairs tell how often one is disturbed, if they are more than this share.
ENOUGH_LEFT = 0.1
# With no switches named, more slow cards than this, and this share, are a further hop.
MOST_CARDS, MOST_CARDS_SHARE = 4, 0.15
# A switch needs slow pairs of half of its nodes, or so many; no one node may be in this share.
ENOUGH_MEMBERS, ONE_NODE = 6, 0.7
# So many of a slow card's good partners are checked for being slow to all others too.
FRIENDS = 5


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


class PairBlame:
    def __init__(self, pairs: Pairs, spacing: float) -> None:
        self._rows, self._time, self._dated = pairs.rows, pairs.rows.time, pairs.rows.dated
        self._ends, self._switch_of, self._drop = pairs.ends, pairs.switch_of, pairs.drop
        self._sd, self._smallest, self._spacing = pairs.sd, pairs.smallest, spacing
        self._switches = self._switch_of[self._ends[0]], self._switch_of[self._ends[1]]
        self._crosses = self._switches[0] != self._switches[1]
        self._open = np.ones(len(self._drop), dtype=bool)
        self._blamed: dict[int, _Case] = {}
        self._cards: dict[int, Ints] = {}
        self._reach = max(BAD_SDS * self._sd, SMALLEST_DROP)
        self._bad = self._drop < -self._reach
        self._tail = Tail(self._drop)

    def _levels(self, ends: tuple[Ints, Ints], size: int) -> tuple[Floats, Ints]:
        both, drops = np.concatenate(ends), np.concatenate([self._drop] * 2)
        return group_levels(drops, both, size), np.bincount(both, minlength=size)

    def _culprits(self, is_switch: bool) -> list[_Culprit]:
        ends = self._switches if is_switch else self._ends
        size = len(self._rows.runs.names.switches) if is_switch else len(self._switch_of)
        levels, counts = self._levels(ends, size)
        seen, limit = levels[1:][counts[1:] > 0], self._smallest
        if len(seen) > FEW_ENDS:
            reach = float(healthy_among(seen).reach(NEEDED_STRENGTH))
            limit = max(min(reach, LIMIT_SDS * self._sd), limit)
        both = np.concatenate(ends)
        row = np.tile(np.arange(len(self._drop)), 2)[np.argsort(both, kind="stable")]
        starts = np.cumsum(counts) - counts
        deep = np.tile(self._drop < -SLOW_SHARE * limit, 2)
        culprits = []
        for code in np.flatnonzero(np.bincount(both, weights=deep)[1:] >= 2) + 1:
            rows = np.unique(row[starts[code] : starts[code] + counts[code]])
            # A switch may be slow only in its uplinks, and a card only in one direction.
            some = self._crosses[rows] if is_switch else ends[0][rows] == code
            ways = [rows, rows[some], rows[~some]] if 0 < some.sum() < len(rows) else [rows]
            culprits += [_Culprit(is_switch, int(code), way, limit) for way in ways]
        return culprits

    def signals(self) -> list[Signal]:
        """Take the strongest case, set its pairs aside, and go on with the rest."""
        culprits = self._culprits(True) + self._culprits(False)
        usual = self._tail
        # Faults fatten the tail that they are held against, so first find them by a lean one.
        self._tail = Tail(np.zeros(0))
        self._choose(culprits)
        if self._open.mean() > ENOUGH_LEFT:
            usual = Tail(self._drop[self._open])
        self._tail, self._open = usual, np.ones(len(self._drop), dtype=bool)
        signals = [self._signal(culprit, case) for culprit, case in self._choose(culprits)]
        cards = [signal for signal in signals if signal.kind == "slow-nic"]
        most = max(MOST_CARDS, MOST_CARDS_SHARE * len(np.unique(self._ends)))
        if not self._switch_of.any() and len(cards) > most:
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
            start, end = best_stretch(np.where(bad, 1.0, -GOOD_WEIGHT))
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
            for share in DEPTH_SHARES
        )
        odds -= math.log(2) + math.log(len(rows)) * ((start > 0) + (end < len(rows)))
        if odds < NEEDED_STRENGTH or (end < len(rows) and len(inside) < FEWEST_ENDED):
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
            spread = len(np.unique(members)) >= max(2, min(len(seen) / 2, ENOUGH_MEMBERS))
            one_node = np.bincount(ends).max() > ONE_NODE * slow.sum()
            return spread and not one_node and len(others) != 2
        if len(np.unique(ends)) <= 2:
            return False
        # Two slow cards are slow together. Nodes that are slow to all but each other just stand
        # apart, behind a switch that nobody named.
        friends = np.concatenate([end[rows[~slow]] for end in self._ends])
        for friend in np.unique(friends[friends != culprit.code]).tolist()[:FRIENDS]:
            theirs = (self._ends[0] == friend) | (self._ends[1] == friend)
            if 2 * self._bad[theirs].mean() > 1:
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
        occasions = len(np.unique(self._time[case.rows] // self._spacing))
        return replace(
            signal, since=since, until=until, before=before, through=through, occasions=occasions
        )
