"""Each node's level after each of its results, and its class's reference at that moment.

Nothing here depends on a later result, so one pass over a history gives what a server would have
seen at every moment of it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodegauge.analysis.numerics.levels import Healthy, healthy_among, most_noise
from nodegauge.analysis.numerics.robust import (
    Floats,
    Ints,
    bounds_of,
    clipped_sd,
    median,
    over_ranges,
    owners,
    stable_order,
)
from nodegauge.analysis.observations.classes import FEWEST_PEERS, beyond_suspects
from nodegauge.analysis.observations.cores import TOTAL_LOSS
from nodegauge.analysis.observations.occasions import earlier_occasion
from nodegauge.analysis.observations.results import DAY, Replacements, Results, Runs, lives
from nodegauge.analysis.observations.series import JudgedSeries

# A reference is renewed after as many results as this share of the nodes.
RENEWAL = 1 / 8
# A node whose latest result is this much older than the typical node's has no say in it.
OUTDATED = 30 * DAY
# The scatter from occasion to occasion is that of the last so many.
JUMPS = 200


@dataclass(frozen=True, slots=True)
class Reference:
    healthy: Healthy
    noise: float
    rounding: float
    nodes: int


@dataclass(frozen=True)
class Track:
    """A row per node and moment, sorted by node, then time.

    `level` is the best of the occasion that ends with the row, in the node's worst part.
    `earlier` is the last row of the occasion before, or -1.
    """

    series: JudgedSeries
    runs: Runs
    at: Ints
    node: Ints
    bounds: Ints
    time: Floats
    level: Floats
    earlier: Ints
    node_class: Ints
    groups: dict[str, Ints]  # its rack, switch and setup; 0 if unknown
    partners: tuple[Ints, Ints] | None  # of pairs: the lowest and highest node of each moment

    @cached_property
    def by_time(self) -> Ints:
        return np.argsort(self.time, kind="stable")

    @cached_property
    def _times(self) -> Floats:
        return self.time[self.by_time]

    @cached_property
    def _keys(self) -> Ints:
        rank = np.empty_like(self.by_time)
        rank[self.by_time] = np.arange(len(rank))
        return owners(self.bounds) * len(rank) + rank

    @cached_property
    def _renewals(self) -> Ints:
        """After how many rows, in order of time, each reference is taken."""
        seen = np.cumsum(np.isin(self.by_time, self.bounds[:-1], kind="table"))
        counts, steps = [1], np.maximum((RENEWAL * seen).astype(np.int64), 1)
        while (count := counts[-1] + int(steps[counts[-1] - 1])) <= len(seen):
            counts.append(count)
        return np.array(counts)

    @cached_property
    def _references(self) -> dict[tuple[int, int], Reference | None]:
        return {}

    def known_by(self, time: Floats | float) -> Ints:
        """How many rows there are up to each time."""
        return np.asarray(np.searchsorted(self._times, time, "right"))

    def latest(self, count: int) -> Ints:
        """Each node's latest among the first so many rows in time, or -1."""
        wanted = np.arange(len(self.bounds) - 1) * len(self.time) + count
        rows = np.searchsorted(self._keys, wanted) - 1
        return np.where(rows >= self.bounds[:-1], rows, -1)

    def current(self, latest: Ints, node_class: int) -> Ints:
        """The positions in `latest` of a class's nodes that were measured lately."""
        members = np.flatnonzero((latest >= 0) & (self.node_class[latest] == node_class))
        times = self.time[latest[members]]
        return members[times >= median(times) - OUTDATED]

    def references(self, rows: Ints) -> tuple[list[Reference | None], Ints]:
        """The distinct references of these rows' moments, and which one each row has."""
        renewal = np.searchsorted(self._renewals, self.known_by(self.time[rows]), "right") - 1
        classes = int(self.node_class.max()) + 1
        keys, which = np.unique(renewal * classes + self.node_class[rows], return_inverse=True)
        wanted = [divmod(key, classes) for key in keys.tolist()]
        for key in wanted:
            if key not in self._references:
                self._references[key] = self._reference(int(self._renewals[key[0]]), key[1])
        return [self._references[key] for key in wanted], which

    def _reference(self, count: int, node_class: int) -> Reference | None:
        latest = self.latest(count)
        levels = self.level[latest[self.current(latest, node_class)]]
        if len(levels) < FEWEST_PEERS:
            return None
        recent = self.by_time[max(count - JUMPS, 0) : count]
        recent = recent[self.earlier[recent] >= 0]
        # Where a few nodes are tested again and again, they are the suspects.
        enough = beyond_suspects(len(set(self.node[recent].tolist())), min(len(levels), JUMPS))
        jumps = self.level[recent] - self.level[self.earlier[recent]]
        noise = clipped_sd(jumps) / math.sqrt(2)
        rounding = self.series.rounding(self.series.value(levels[:JUMPS]))
        healthy = healthy_among(levels, noise * enough, most_noise(jumps))
        return Reference(healthy, noise, rounding, len(levels))


def _best_of_occasion(unit: Ints, time: Floats, job: Ints, speed: Floats, spacing: float) -> Floats:
    earlier = earlier_occasion(bounds_of(unit), time, job, spacing)
    return over_ranges(np.maximum, speed, earlier + 1, np.arange(len(unit)) + 1)


def _lasting_lags(rows: Results, cores: Ints, moment: Ints, count: int) -> Floats:
    """For each moment, how far behind a core is that was so at the node's moment before too."""
    order = np.lexsort((moment, rows.part[cores], rows.node[cores]))
    cores, moment = cores[order], moment[order]
    same = (np.diff(moment) == 1) & (np.diff(rows.part[cores]) == 0)
    same &= np.diff(rows.node[cores]) == 0
    lags = np.zeros(count)
    np.minimum.at(
        lags, moment[1:][same], np.maximum(rows.lag[cores][1:], rows.lag[cores][:-1])[same]
    )
    return lags


def _latest_known(codes: Ints, bounds: Ints) -> Ints:
    here = np.arange(len(codes))
    known = np.maximum.accumulate(np.where(codes != 0, here, bounds[owners(bounds)]))
    return codes[known]


def build_track(
    series: JudgedSeries, rows: Results, node_class: Ints, replaced: Replacements, spacing: float
) -> Track:
    """`rows` are usable, dated and in order of time: all of single nodes, or all of pairs."""
    runs, node, partner = rows.runs, rows.node, rows.runs.peer[rows.at]
    source, paired = np.arange(len(rows)), bool(partner[0])
    switch, rack, setup = (x[rows.at] for x in (runs.switch, runs.rack, runs.setup))
    if paired:
        # A pair tells of both of its ends, and of the second one nothing but its switch is known.
        source = source.repeat(2)
        node, partner = (np.column_stack(x).ravel() for x in ((node, partner), (partner, node)))
        switch = np.column_stack([switch, runs.peer_switch[rows.at]]).ravel()
        rack = np.column_stack([rack, 0 * rack]).ravel()
        setup = node_class = np.zeros_like(source)
    life = lives(node, rows.time[source], runs.names, replaced)
    order = stable_order(life)
    rows, life = rows[source[order]], life[order]
    moments = bounds_of(life, rows.time)
    moment, last = owners(moments), moments[1:] - 1
    speed, job = series.speed(rows.value), runs.job[rows.at]
    cores = np.flatnonzero((rows.lag < 0) & (rows.lag > -TOTAL_LOSS))
    speed += _lasting_lags(rows, cores, moment[cores], len(last))[moment]

    bounds = bounds_of(life)
    earlier = earlier_occasion(bounds, rows.time, job, spacing)[last]
    typical = rows.lag == 0
    if rows.part[typical].any() and not paired:
        by_part = np.lexsort((rows.part, life))
        unit = owners(bounds_of(life[by_part], rows.part[by_part]))
        speed[by_part] = _best_of_occasion(
            unit, rows.time[by_part], job[by_part], speed[by_part], spacing
        )
        level = over_ranges(np.minimum, np.where(typical, speed, np.inf), earlier + 1, last + 1)
    else:
        level = over_ranges(np.maximum, np.where(typical, speed, -np.inf), earlier + 1, last + 1)
    partners = None
    if paired:
        low, high = (f.reduceat(partner[order], moments[:-1]) for f in (np.minimum, np.maximum))
        partners = low, high
    groups = {"rack": rack, "switch": switch, "setup": setup}
    return Track(
        series,
        runs,
        rows.at[last],
        node[order[last]],
        bounds_of(life[last]),
        rows.time[last],
        level,
        np.where((earlier >= 0) & (life[earlier] == life[last]), moment[earlier], -1),
        node_class[order[last]],
        {name: _latest_known(codes[order], bounds)[last] for name, codes in groups.items()},
        partners,
    )
