"""A fleet's results in one series, as a level per node plus what all nodes share at each time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from nodegauge.analysis.numerics.robust import (
    MAD_TO_SD,
    Floats,
    Ints,
    Mask,
    bounds_of,
    clipped_sd,
    group_levels,
    group_means,
    median,
    owners,
)
from nodegauge.analysis.numerics.segments import segment, without_spikes
from nodegauge.analysis.peers import FEWEST_PEERS
from nodegauge.analysis.results import Results

# The scatter from run to run that is assumed until there are repeats, and the least believed.
USUAL_NOISE = 0.007
LEAST_NOISE = 0.0005

# When each node's hardware was replaced, in seconds.
Replacements = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Panel:
    """Results sorted by unit, then time. A unit is one part of one node, between replacements.

    Results that are close in time share a `period`. `common` is the fleet's level in each period,
    and `own` is each result's log speed without it. Without dates, `time` only numbers the repeats.
    """

    rows: Results
    dated: bool
    time: Floats
    life: Ints  # the node, with a new number after each replacement
    bounds: Ints
    own: Floats
    period: Ints
    common: Floats
    votes: Mask  # a unit's first result in a period, unless it is a quick retest
    pace: float  # the usual time between a node's results
    sd: float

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
        # Of two results that disagree, the worse is the accident.
        first = self.bounds[:-1][self.counts == 2]
        apart = np.abs(self.own[first] - self.own[first + 1])
        levels[self.counts == 2] += np.where(apart > 6 * self.sd, apart / 2, 0)
        return levels

    @cached_property
    def follows(self) -> Mask:
        """Whether the row before belongs to the same unit."""
        follows = np.ones(len(self.own), dtype=bool)
        follows[self.bounds[:-1]] = False
        return follows

    @cached_property
    def unit_sd(self) -> Floats:
        """The fleet's scatter, or a unit's own where it has clearly more."""
        jumps = np.abs(np.diff(self.own, prepend=0))[self.follows]
        own = group_levels(jumps, self.unit[self.follows], len(self.counts))
        own = np.nan_to_num(own) * MAD_TO_SD / math.sqrt(2)
        return np.where((self.counts >= 8) & (own > 1.5 * self.sd), own, self.sd)

    @cached_property
    def edges(self) -> Ints:
        """The bounds of every unit's stretches of constant level."""
        if not self.dated or self.counts.max() < 4:
            return self.bounds
        sd = self.unit_sd[self.unit]
        scores = without_spikes(self.own - self.levels[self.unit], self.bounds, sd) / sd
        return segment(scores, self.bounds, 2 * math.log(self.counts.max()) + 8)

    @cached_property
    def stretch_levels(self) -> Floats:
        if len(self.edges) == len(self.bounds):
            return self.levels
        return group_levels(self.own, owners(self.edges), len(self.edges) - 1)

    def moment(self, row: int) -> float | None:
        return float(self.time[row]) if self.dated else None

    def medians(self, values: Floats, rows: Mask) -> tuple[Floats, Ints]:
        """Each unit's median over some rows (NaN without any), and their number."""
        units = len(self.counts)
        counts = np.bincount(self.unit[rows], minlength=units)
        return group_levels(values[rows], self.unit[rows], units), counts

    def corrected(self, own: Floats) -> "Panel":
        return replace(self, own=own)


def build_panel(rows: Results, speed: Floats, replaced: Replacements) -> Panel:
    """`rows` are of single nodes and in order of time."""
    life = lives(rows, replaced)
    order = np.argsort(life * len(rows.runs.names.parts) + rows.part, kind="stable")
    rows, speed, life = rows[order], speed[order], life[order]
    bounds = bounds_of(life, rows.part)
    unit = owners(bounds)
    dated = not math.isnan(rows.time[0])
    time = rows.time if dated else (np.arange(len(rows)) - bounds[unit]).astype(np.float64)
    follows = np.diff(unit, prepend=-1) == 0
    gaps = np.where(follows, np.diff(time, prepend=0), np.inf)
    pace = usual_gap(gaps[follows]) if dated else 0.0
    votes = gaps > pace / 8
    nodes = len(np.unique(rows.node))
    period = np.zeros(len(rows), np.int64)
    # Where only a few nodes were measured again, they were picked for being suspects.
    repeated = np.mean(np.bincount(unit[votes]) > 1) >= 0.5
    if dated and nodes >= FEWEST_PEERS and repeated:
        fewest = min(max(FEWEST_PEERS, 0.6 * nodes), max(12, 0.3 * nodes))
        period = periods(time, rows.node, votes, pace, math.ceil(fewest))
    votes &= ~follows | (np.diff(period, prepend=0) != 0)
    common = _common_level(speed[votes], unit[votes], period[votes], int(period.max()) + 1)
    own = speed - common[period]
    return Panel(rows, dated, time, life, bounds, own, period, common, votes, pace, _sd(own, unit))


def lives(rows: Results, replaced: Replacements) -> Ints:
    node, names = rows.node, rows.runs.names.nodes
    stride = max(map(len, replaced.values()), default=0) + 1
    life = node * stride
    for code in np.unique(node).tolist() if replaced else []:
        if times := replaced.get(names[code]):
            own = np.flatnonzero(node == code)
            life[own] += np.searchsorted(sorted(times), np.nan_to_num(rows[own].time), "right")
    return life


def usual_gap(gaps: Floats) -> float:
    """The gap in which a typical instant falls, so that bursts of repeats do not shorten it."""
    ordered = np.sort(gaps[gaps > 0])
    if not len(ordered):
        return 0.0
    # One long outage must not set the pace.
    ordered = np.minimum(ordered, ordered[int(0.9 * (len(ordered) - 1))])
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def periods(time: Floats, node: Ints, votes: Mask, pace: float, fewest: int) -> Ints:
    """Cut time into sweeps, or pieces of endless ones, each with at least `fewest` nodes."""
    order = np.flatnonzero(votes)
    order = order[np.argsort(time[order], kind="stable")]
    times, nodes = time[order], node[order]
    bursts = np.flatnonzero(np.diff(times, prepend=-np.inf) > pace / 4)
    began = times[bursts][owners(np.append(bursts, len(times)))]
    cells = bounds_of(began, np.floor((times - began) / max(pace / 2, 1e-6))).tolist()
    starts, seen, listed = [0], set[int](), nodes.tolist()
    for start, end in pairwise(cells):
        seen.update(listed[start:end])
        if len(seen) >= fewest:
            starts.append(end)
            seen = set()
    return np.searchsorted(times[starts[1:-1]], time, "right").astype(np.int64)


def _common_level(speed: Floats, unit: Ints, period: Ints, count: int) -> Floats:
    """Median polish. A unit with one result says nothing about time."""
    common = np.zeros(count)
    informed = np.bincount(unit)[unit] > 1
    speed, unit, period = speed[informed], unit[informed], period[informed]
    if count > 1 and len(speed):
        for _ in range(3):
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


def _sd(own: Floats, unit: Ints) -> float:
    jumps = np.diff(own)[unit[1:] == unit[:-1]]
    # Repeats on a few nodes only are retests of suspects, whose scatter is not the fleet's.
    if len(jumps) < 3 or np.mean(np.bincount(unit) > 1) < 0.5:
        return USUAL_NOISE
    variance = (len(jumps) * clipped_sd(jumps) ** 2 / 2 + USUAL_NOISE**2) / (len(jumps) + 1)
    return max(math.sqrt(variance), LEAST_NOISE)


def without_part_offsets(panel: Panel) -> Panel:
    """Socket 1 may be faster than socket 0 in every node; that is design and no fault."""
    labels, part = np.unique(panel.rows[panel.bounds[:-1]].part, return_inverse=True)
    if len(labels) < 2:
        return panel
    offsets = group_levels(panel.levels, part, len(labels)) - median(panel.levels)
    offsets[np.bincount(part) < FEWEST_PEERS] = 0
    return panel.corrected(panel.own - offsets[part][panel.unit])


def whole_nodes(panel: Panel) -> Panel:
    """The mean over each node's parts, in which a fault of the whole node stands out more."""
    life_of_unit = np.unique(panel.life[panel.bounds[:-1]], return_inverse=True)[1]
    level = group_means(panel.levels, life_of_unit, int(life_of_unit.max()) + 1)[life_of_unit]
    # Taken from each part's own level, so that it does not matter which parts a run measured.
    own = panel.own + (level - panel.levels)[panel.unit]
    order = np.lexsort((panel.time, panel.life))
    runs = bounds_of(panel.life[order], panel.time[order])
    own = group_means(own[order], owners(runs), len(runs) - 1)
    first = order[runs[:-1]]
    bounds = bounds_of(panel.life[first])
    return replace(
        panel,
        rows=panel.rows[first],
        time=panel.time[first],
        life=panel.life[first],
        bounds=bounds,
        own=own,
        period=panel.period[first],
        votes=panel.votes[first],
        sd=_sd(own, owners(bounds)),
    )
