"""A class's occasions in one series, as a level per node plus what all share at each time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from nodegauge.analysis.numerics.levels import FEWEST_JUMPS, healthy_among
from nodegauge.analysis.numerics.robust import (
    MAD_TO_SD,
    Floats,
    Ints,
    Mask,
    bounds_of,
    clipped_sd,
    evenly,
    group_levels,
    group_means,
    owners,
    stable_order,
)
from nodegauge.analysis.numerics.segments import segment, without_spikes
from nodegauge.analysis.observations.classes import FEWEST_PEERS, beyond_suspects
from nodegauge.analysis.observations.occasions import best_rows, occasion_bounds
from nodegauge.analysis.observations.results import Replacements, Results, lives
from nodegauge.analysis.observations.series import JudgedSeries

# The scatter from run to run that is assumed until there are repeats, and the least believed.
USUAL_NOISE = 0.007
LEAST_NOISE = 0.0005
# A unit has a scatter of its own once it has so many occasions and so many times the class's.
OWN_NOISE_AFTER, OWN_NOISE_RATIO = 8, 1.5
# Of two occasions further apart than this, in scatters, the worse is the accident.
DISAGREE_SDS = 6.0
# A history is cut into stretches from this length on, at this cost per cut beyond 2 log n.
FEWEST_TO_CUT, CUT_PENALTY = 4, 8.0
# In paces: a node's result that follows sooner is a retest; a longer pause ends a sweep; and an
# endless sweep is cut into pieces of this length.
RETEST, PAUSE, PIECE = 1 / 8, 1 / 4, 1 / 2
# A period holds this share of the nodes; in a large class the second share, but at least so many.
PERIOD_SHARE, LARGE_PERIOD_SHARE, LARGE_PERIOD = 0.6, 0.3, 12
# One long outage must not set the pace, so gaps count only up to this quantile.
LONGEST_GAP = 0.9
POLISH_ROUNDS = 3
# A unit's best well-supported level is this quantile of its stretches, weighted by their length.
BEST_QUANTILE = 0.75
ROUNDING_SAMPLE = 1000


@dataclass(frozen=True)
class Panel:
    """Occasions sorted by unit, then time. A unit is one part of one node, between replacements.

    `rows` and `time` are those of each occasion's best result. Occasions that are close in time
    share a `period`. `common` is the class's level in each period, and `own` is each occasion's
    log speed without it. Without dates, `time` only numbers the repeats.
    """

    rows: Results
    time: Floats
    began: Floats  # NaN without dates, as is `ended`
    ended: Floats
    life: Ints
    bounds: Ints
    own: Floats
    period: Ints
    common: Floats
    votes: Mask  # a unit's first occasion in a period, unless it is a retest
    pace: float  # the usual time between a node's occasions
    sd: float
    rounding: float
    spacing: float
    sag: Floats  # per unit: the median of all its results, less that of their occasions' best

    @property
    def dated(self) -> bool:
        return self.rows.dated

    @cached_property
    def unit(self) -> Ints:
        return owners(self.bounds)

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def nodes(self) -> Ints:
        """The node of each unit."""
        return self.rows[self.bounds[:-1]].node

    @cached_property
    def fleet_size(self) -> int:
        return len(np.unique(self.nodes))

    @cached_property
    def levels(self) -> Floats:
        levels = group_levels(self.own, self.unit, len(self.counts))
        first = self.bounds[:-1][self.counts == 2]
        apart = np.abs(self.own[first] - self.own[first + 1])
        levels[self.counts == 2] += np.where(apart > DISAGREE_SDS * self.sd, apart / 2, 0)
        return levels

    @cached_property
    def follows(self) -> Mask:
        """Whether the row before belongs to the same unit."""
        follows = np.ones(len(self.own), dtype=bool)
        follows[self.bounds[:-1]] = False
        return follows

    @cached_property
    def unit_sd(self) -> Floats:
        """The class's scatter, or a unit's own where it has clearly more."""
        jumps = np.abs(np.diff(self.own, prepend=0))[self.follows]
        own = group_levels(jumps, self.unit[self.follows], len(self.counts))
        own = np.nan_to_num(own) * MAD_TO_SD / math.sqrt(2)
        clear = (self.counts >= OWN_NOISE_AFTER) & (own > OWN_NOISE_RATIO * self.sd)
        return np.where(clear, own, self.sd)

    @cached_property
    def edges(self) -> Ints:
        """The bounds of every unit's stretches of constant level."""
        if not self.dated or self.counts.max() < FEWEST_TO_CUT:
            return self.bounds
        sd = self.unit_sd[self.unit]
        scores = without_spikes(self.own - self.levels[self.unit], self.bounds, sd) / sd
        return segment(scores, self.bounds, 2 * math.log(self.counts.max()) + CUT_PENALTY)

    @cached_property
    def stretch_levels(self) -> Floats:
        if len(self.edges) == len(self.bounds):
            return self.levels
        return group_levels(self.own, owners(self.edges), len(self.edges) - 1)

    @cached_property
    def best_levels(self) -> Floats:
        """Each unit's best well-supported level. A fault of half its history does not move it."""
        order = np.lexsort((self.stretch_levels, self.unit[self.edges[:-1]]))
        passed = np.cumsum(np.diff(self.edges)[order])
        at = np.searchsorted(passed, self.bounds[:-1] + BEST_QUANTILE * self.counts)
        return self.stretch_levels[order][at]

    def span(self, start: int, end: int) -> tuple[float | None, ...]:
        """For a unit's rows [start, end): a signal's `since`, `until`, `before` and `through`."""
        if not self.dated:
            return None, None, None, None
        ends = end < len(self.own) and self.follows[end]
        until = float(self.time[end]) if ends else None
        before = float(self.ended[start - 1]) if self.follows[start] else None
        return float(self.began[start]), until, before, float(self.ended[end - 1])

    def medians(self, values: Floats, rows: Mask) -> tuple[Floats, Ints]:
        """Each unit's median over some rows (NaN without any), and their number."""
        units = len(self.counts)
        counts = np.bincount(self.unit[rows], minlength=units)
        return group_levels(values[rows], self.unit[rows], units), counts

    def corrected(self, own: Floats) -> "Panel":
        return replace(self, own=own)


def build_panel(
    series: JudgedSeries, rows: Results, speed: Floats, replaced: Replacements, spacing: float
) -> Panel:
    """`rows` are of single nodes and in order of time."""
    rounding = series.rounding(rows.value[evenly(np.arange(len(rows)), ROUNDING_SAMPLE)])
    life = lives(rows.node, rows.time, rows.runs.names, replaced)
    key, job = life * len(rows.runs.names.parts) + rows.part, rows.runs.job[rows.at]
    order = stable_order(key) if rows.dated else np.lexsort((job, key))
    moments = rows.time[order]
    occasions = occasion_bounds(bounds_of(key[order]), moments, job[order], spacing)
    began, ended = moments[occasions[:-1]], moments[occasions[1:] - 1]
    best = order[best_rows(speed[order], occasions)]
    below_best = speed[order] - speed[best][owners(occasions)]
    rows, speed, life, bounds = rows[best], speed[best], life[best], bounds_of(key[best])

    unit = owners(bounds)
    time = rows.time if rows.dated else (np.arange(len(rows)) - bounds[unit]).astype(np.float64)
    follows = np.diff(unit, prepend=-1) == 0
    gaps = np.where(follows, np.diff(time, prepend=0), np.inf)
    pace = usual_gap(gaps[follows]) if rows.dated else 0.0
    votes = gaps > RETEST * pace
    nodes = len(np.unique(rows.node[bounds[:-1]]))
    period = np.zeros(len(rows), np.int64)
    # Where only a few nodes were measured again, they were picked for being suspects.
    if rows.dated and nodes >= FEWEST_PEERS and _mostly_repeated(unit[votes]):
        fewest = max(FEWEST_PEERS, PERIOD_SHARE * nodes)
        fewest = min(fewest, max(LARGE_PERIOD, LARGE_PERIOD_SHARE * nodes))
        period = periods(time, rows.node, votes, pace, math.ceil(fewest))
    votes &= ~follows | (np.diff(period, prepend=0) != 0)
    common = _common_level(speed[votes], unit[votes], period[votes], int(period.max()) + 1)
    own = speed - common[period]
    sag = np.zeros(len(bounds) - 1)
    if below_best.any():
        of_results = group_levels(
            own[owners(occasions)] + below_best, unit[owners(occasions)], len(sag)
        )
        sag = of_results - group_levels(own, unit, len(sag))
    known = period, common, votes, pace, _sd(own, unit, rounding), rounding, spacing, sag
    return _without_part_offsets(Panel(rows, time, began, ended, life, bounds, own, *known))


def _mostly_repeated(unit: Ints) -> bool:
    repeated = np.bincount(unit) > 1
    return beyond_suspects(int(repeated.sum()), len(repeated))


def usual_gap(gaps: Floats) -> float:
    """The gap in which a typical instant falls, so that bursts of repeats do not shorten it."""
    ordered = np.sort(gaps[gaps > 0])
    if not len(ordered):
        return 0.0
    ordered = np.minimum(ordered, ordered[int(LONGEST_GAP * (len(ordered) - 1))])
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def periods(time: Floats, node: Ints, votes: Mask, pace: float, fewest: int) -> Ints:
    """Cut time into sweeps, or pieces of endless ones, each with at least `fewest` nodes."""
    order = np.flatnonzero(votes)
    order = order[np.argsort(time[order], kind="stable")]
    times, nodes = time[order], node[order]
    bursts = np.flatnonzero(np.diff(times, prepend=-np.inf) > PAUSE * pace)
    began = times[bursts][owners(np.append(bursts, len(times)))]
    cells = bounds_of(began, np.floor((times - began) / (PIECE * pace or 1))).tolist()
    starts, seen, listed = [0], set[int](), nodes.tolist()
    for start, end in pairwise(cells):
        seen.update(listed[start:end])
        if len(seen) >= fewest:
            starts.append(end)
            seen = set()
    return np.searchsorted(times[starts[1:-1]], time, "right").astype(np.int64)


def _common_level(speed: Floats, unit: Ints, period: Ints, count: int) -> Floats:
    """Median polish. A unit with one occasion says nothing about time."""
    common = np.zeros(count)
    informed = np.bincount(unit)[unit] > 1
    speed, unit, period = speed[informed], unit[informed], period[informed]
    if count > 1 and len(speed):
        for _ in range(POLISH_ROUNDS):
            levels = group_levels(speed - common[period], unit, int(unit.max()) + 1)
            common = filled(group_levels(speed - levels[unit], period, count))
    return common


def without_voters(panel: Panel, units: Mask) -> Panel:
    """The panel with a common level on which these units have no say."""
    speed, votes = panel.own + panel.common[panel.period], panel.votes & ~units[panel.unit]
    common = _common_level(speed[votes], panel.unit[votes], panel.period[votes], len(panel.common))
    return replace(panel, common=common, own=speed - common[panel.period])


def filled(curve: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(curve))
    return np.asarray(np.interp(np.arange(len(curve)), known, curve[known]))


def _sd(own: Floats, unit: Ints, rounding: float) -> float:
    """Noise is never less than that of the values' rounding."""
    jumps = np.diff(own)[unit[1:] == unit[:-1]]
    variance = USUAL_NOISE**2
    # Repeats on a few nodes only are retests of suspects, whose scatter is not the class's.
    if len(jumps) >= FEWEST_JUMPS and _mostly_repeated(unit):
        variance = (len(jumps) * clipped_sd(jumps) ** 2 / 2 + variance) / (len(jumps) + 1)
    return max(math.sqrt(variance), LEAST_NOISE, rounding / math.sqrt(12))


def _without_part_offsets(panel: Panel) -> Panel:
    """Socket 1 may be faster than socket 0 in every node; that is design and no fault."""
    labels, part = np.unique(panel.rows[panel.bounds[:-1]].part, return_inverse=True)
    if len(labels) < 2:
        return panel
    usual, offsets = healthy_among(panel.levels).centre, np.zeros(len(labels))
    for label in np.flatnonzero(np.bincount(part) >= FEWEST_PEERS):
        offsets[label] = healthy_among(panel.levels[part == label]).centre - usual
    return panel.corrected(panel.own - offsets[part][panel.unit])


def whole_nodes(panel: Panel) -> Panel:
    """The mean over each node's parts, in which a fault of the whole node stands out more."""
    life_of_unit = np.unique(panel.life[panel.bounds[:-1]], return_inverse=True)[1]
    level = group_means(panel.levels, life_of_unit, int(life_of_unit.max()) + 1)[life_of_unit]
    # Taken from each part's own level, so that it does not matter which parts a run measured.
    own = panel.own + (level - panel.levels)[panel.unit]
    moment = panel.ended if panel.dated else panel.time
    order = np.lexsort((moment, panel.life))
    runs = bounds_of(panel.life[order], moment[order])
    if panel.dated:
        lone = np.zeros_like(order)
        runs = occasion_bounds(bounds_of(panel.life[order]), moment[order], lone, panel.spacing)
    own = group_means(own[order], owners(runs), len(runs) - 1)
    last = order[runs[1:] - 1]
    bounds = bounds_of(panel.life[last])
    return replace(
        panel,
        rows=panel.rows[last],
        time=panel.time[last],
        began=np.minimum.reduceat(panel.began[order], runs[:-1]),
        ended=panel.ended[last],
        life=panel.life[last],
        bounds=bounds,
        own=own,
        period=panel.period[last],
        votes=panel.votes[last],
        sd=_sd(own, owners(bounds), panel.rounding),
        sag=np.zeros(len(bounds) - 1),
    )
