"""The fewest nodes and switches that account for the slow runs of changing teams.

A run is slow if it is below a cut. A candidate's case is the stretch of its runs in which most are
slow. Its strength is the log odds against the chance that other runs of that time had, less the
price of having picked the candidate, the cut and the stretch. Congestion comes in spells, and jobs
inherit their nodes, so a slow run right after another proves next to nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, bounds_of, median, owners
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.observations.teams import Teams

# The lowest cut is so many scatters below the sound runs, and each next one so many times deeper.
LEAST_SDS, CUT_STEP = 1.0, 1.6
# A culprit slows at least this share of its runs. While searching it is taken to slow that share.
SLOW_SHARE, EXPECTED_SHARE = 0.65, 0.9
# A case needs so many slow runs, and as many others of the same time to hold them against.
FEWEST_RUNS = 4
# The chance that a spell goes on for one more run.
PERSISTS = 0.8
# So many other runs on either side tell whether a run fell into a spell.
BESIDE = 2
# However calm the record, this share of runs may be slow by chance.
LEAST_CHANCE = 0.005
# A fault's beginning or end costs the choice of its place, and these log odds: most faults stay.
EDGE = 2.0
# Candidates whose log odds are within this of the best one's cannot be told from it: 1 in 20.
RIVALS_WITHIN = 3.0
# At each cut, so many of the most promising candidates are examined.
EXAMINED = 3
MOST_CASES = 24


@dataclass(frozen=True, slots=True)
class SlowStretch:
    """`runs` are its stretch, `before` and `after` its own runs on either side of that.

    `rivals` are all candidates that would do about as well, itself first.
    """

    candidate: int
    cut: float
    runs: Ints
    before: int | None
    after: int | None
    depth: float
    share: float
    strength: float
    rivals: list[int]


class JobBlame:
    def __init__(self, teams: Teams, smallest: float, dated: bool) -> None:
        self._teams, self._smallest, self._dated = teams, smallest, dated
        self._starts = np.searchsorted(teams.candidate, np.arange(len(teams.names) + 1))
        deepest, cut = (
            -np.sort(teams.drop)[FEWEST_RUNS - 1],
            max(smallest / 2, LEAST_SDS * teams.sd),
        )
        self._cuts: list[float] = []
        while cut < deepest and smallest <= deepest:
            self._cuts.append(cut)
            cut *= CUT_STEP

    def cases(self) -> list[SlowStretch]:
        """A node between two faulty ones may be chosen first, so each choice is made again."""
        chosen: list[SlowStretch] = []
        while len(chosen) < MOST_CASES and (case := self._strongest(self._left_by(chosen))):
            chosen.append(case)
        for needed in (0, NEEDED_STRENGTH):
            for old in list(chosen):
                others = [case for case in chosen if case is not old]
                new = self._refined(old, self._left_by(others))
                chosen = [*others, new] if new and new.strength >= needed else others
        return sorted(chosen, key=lambda case: -case.strength)

    def _left_by(self, cases: list[SlowStretch]) -> Mask:
        left = ~self._teams.is_split
        for case in cases:
            left[case.runs] = False
        return left

    def _strongest(self, left: Mask) -> SlowStretch | None:
        found = []
        for cut in self._cuts:
            slow = self._teams.drop < -cut
            follows = _follows(slow, left)
            chance = np.where(follows, PERSISTS, _onset_chance(slow[left], follows[left]))
            scores = self._scores(_log_odds(slow, chance, EXPECTED_SHARE), left)
            promising = np.argsort(-scores, kind="stable")[:EXAMINED]
            worth = promising[scores[promising] > 0].tolist()
            found += [case for one in worth if (case := self._case(one, cut, left))]
        best = max(found, key=lambda case: case.strength, default=None)
        return self._refined(best, left) if best and best.strength > 0 else None

    def _refined(self, case: SlowStretch, left: Mask) -> SlowStretch | None:
        """The best of the candidates that share its slow runs. Here every run counts in full."""
        teams, cut = self._teams, max(case.depth / 2, self._cuts[0])
        slow = teams.drop < -cut
        if not len(own := case.runs[left[case.runs]]):
            return None
        outside = left.copy()
        outside[own] = False
        share = max((slow[own].sum() + 1 / 2) / (len(own) + 1), EXPECTED_SHARE)
        scores = self._scores(_log_odds(slow, _chances(slow, outside), share), left)
        shared = np.isin(teams.member_of, own[slow[own]])
        counts = np.bincount(teams.candidate[shared], minlength=len(scores))
        scores[2 * counts < slow[own].sum()] = -np.inf
        order = np.argsort(-scores.round(3), kind="stable")
        rivals = order[scores[order] > scores[order[0]] - RIVALS_WITHIN].tolist()
        tried = (self._case(rivals[0], one, left, rivals) for one in (cut, case.cut) if rivals)
        return max(filter(None, tried), key=lambda one: one.strength, default=None)

    def _scores(self, odds: Floats, left: Mask) -> Floats:
        """For each candidate, the sum of the odds over its best stretch."""
        teams = self._teams
        kept, scores = left[teams.member_of], np.full(len(teams.names), -np.inf)
        if len(candidate := teams.candidate[kept]):
            bounds = bounds_of(candidate)
            gains = self._gains(odds[teams.member_of[kept]], bounds)[0]
            scores[candidate[bounds[:-1]]] = np.maximum.reduceat(gains, bounds[:-1])
        return scores

    def _gains(self, odds: Floats, bounds: Ints) -> tuple[Floats, Floats]:
        """Within each group: the best sum that ends at each place, and the cost to start there."""
        owner, sums = owners(bounds), np.cumsum(odds)
        edge = (np.log(np.diff(bounds)) + EDGE)[owner]
        if not self._dated:
            edge += np.abs(odds).sum()
        to_start, to_end = edge.copy(), edge.copy()
        to_start[bounds[:-1]] = to_end[bounds[1:] - 1] = 0
        costs = sums - odds + to_start
        # Each group is set so far below the last that no minimum reaches across.
        apart = owner * (np.ptp(costs) + 1)
        return sums - to_end - np.minimum.accumulate(costs - apart) - apart, costs

    def _case(
        self, candidate: int, cut: float, left: Mask, rivals: list[int] | None = None
    ) -> SlowStretch | None:
        teams = self._teams
        own = teams.member_of[self._starts[candidate] : self._starts[candidate + 1]]
        own, slow, outside = own[left[own]], teams.drop < -cut, left.copy()
        outside[own] = False
        if slow[own].sum() < FEWEST_RUNS or not outside.any():
            return None
        chance = _chances(slow, outside)
        odds = _log_odds(slow[own], chance[own], EXPECTED_SHARE)
        gains, costs = self._gains(odds, np.array([0, len(own)]))
        end = int(np.argmax(gains)) + 1
        start = int(np.argmin(costs[:end]))
        runs = own[start:end]
        depth, share = -median(teams.drop[runs]), float(slow[runs].mean())
        if (
            depth < self._smallest
            or share < SLOW_SHARE
            or min(slow[runs].sum(), outside[runs[0] : runs[-1]].sum()) < FEWEST_RUNS
        ):
            return None
        chance = np.where(_follows(slow, left), np.maximum(chance, PERSISTS), chance)
        expected = (slow[runs].sum() + 1 / 2) / (len(runs) + 1)
        edges = (start > 0) + (end < len(own))
        price = math.log(len(teams.names) * len(self._cuts)) + edges * math.log(len(own))
        strength = float(_log_odds(slow[runs], chance[runs], expected).sum()) - price
        before, after = (int(own[at]) if 0 <= at < len(own) else None for at in (start - 1, end))
        return SlowStretch(
            candidate, cut, runs, before, after, depth, share, strength, rivals or []
        )


def _log_odds(slow: Mask, chance: Floats, share: float) -> Floats:
    """A sound run counts against a culprit in full, whatever went on around it."""
    return np.where(slow, np.maximum(np.log(share / chance), 0), math.log1p(-share))


def _follows(slow: Mask, among: Mask) -> Mask:
    """Whether the one before it, of these runs, was slow."""
    follows = np.zeros(len(slow), dtype=bool)
    follows[np.flatnonzero(among)[1:]] = slow[among][:-1]
    return follows


def _onset_chance(slow: Mask, follows: Mask) -> float:
    return max(float(np.sum(slow & ~follows) + 1) / float(np.sum(~follows) + 2), LEAST_CHANCE)


def _chances(slow: Mask, outside: Mask) -> Floats:
    """How likely each run was to be slow anyway, going by the runs `outside`."""
    others, earlier = slow[outside], np.cumsum(outside)
    sums = np.concatenate([[0], np.cumsum(others)])
    # A run is no witness for itself.
    low = np.maximum(earlier - outside - BESIDE, 0)
    high = np.minimum(earlier + BESIDE, len(others))
    near = sums[high] - sums[low] - (slow & outside)
    local = np.where(near > 1, near / (2 * BESIDE), 0)
    return np.maximum(local, _onset_chance(others, _follows(slow, outside)[outside]))
