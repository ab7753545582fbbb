"""The results that are searched for clues to a fault: a few of its nodes', and of sound peers'."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from nodegauge.analysis.faults import Sighting, overlap
from nodegauge.analysis.numerics.robust import Ints, bounds_of, evenly, stable_order
from nodegauge.analysis.observations.clues import Clues, Specimen, read_clues
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Signal, Surroundings

MOST_NODES, MOST_PEERS, MOST_TWINS = 12, 20, 4
# Each search takes milliseconds, so it is made for only so many signals of a window.
MOST_SEARCHED = 200
# So many results of each, during the fault and before it.
OWN_RESULTS, PEERS_RESULTS, EARLIER_RESULTS = 6, 4, 3
# The peers' results may be as much later as a sweep is long.
PEERS_REACH = DAY / 2
# These are no fault of a node's hardware, and its state says nothing of them.
OF_NO_NODE = ("contention", "page-conflicts", "slow-switch", "slow-in-jobs")

_Pick = tuple[Ints, bool, bool, bool]  # rows, and whether they are own, earlier and of a twin


def most_telling(signals: Sequence[Signal]) -> list[int]:
    """The `id` of those that are worth a search for clues: open and confirmed ones first."""
    ordered = sorted(
        signals, key=lambda s: (s.until is not None, s.kind == "suspect-node", s.effect, s.nodes)
    )
    return [id(one) for one in ordered[:MOST_SEARCHED]]


def with_clues(
    series: JudgedSeries,
    signals: Sequence[Signal],
    rows: Results,
    node_class: Ints,
    setting: Surroundings,
) -> list[Signal]:
    """`rows` are in order of time."""
    wanted = [s.effect < 0 and bool(s.nodes) and s.kind not in OF_NO_NODE for s in signals]
    if not any(wanted):
        return list(signals)
    chosen = set(most_telling([s for s, of in zip(signals, wanted, strict=True) if of]))
    wanted = [id(one) in chosen for one in signals]
    losses = [one for one in signals if one.effect < 0 and not (one.everywhere or one.is_split)]
    idle, single = ~rows.runs.busy[rows.at], rows.runs.names.single[rows.node]

    @cache
    def sampler(with_busy: bool) -> _Sampler | None:
        chosen = single & (idle | with_busy)
        return _Sampler(rows[chosen], node_class[chosen], losses) if chosen.any() else None

    def clues(one: Signal) -> Clues:
        its = sampler(one.kind == "busy-node")
        return read_clues(series, its.samples(one), setting.sensors) if its else Clues()

    return [replace(s, clues=clues(s)) if of else s for s, of in zip(signals, wanted, strict=True)]


class _Sampler:
    def __init__(self, rows: Results, node_class: Ints, losses: Sequence[Signal]) -> None:
        order = stable_order(rows.node)
        # One row stands for all the parts of a result.
        moments = bounds_of(rows.node[order], np.nan_to_num(rows.time[order]))[:-1]
        order = order[moments] if rows.dated else order
        self._rows, self._time = rows[order], np.nan_to_num(rows.time[order])
        self._bounds, self._losses = bounds_of(self._rows.node), losses
        last = self._bounds[1:] - 1
        self._names = [rows.runs.names.nodes[code] for code in self._rows.node[last].tolist()]
        self._index = {name: at for at, name in enumerate(self._names)}
        self._setup = rows.runs.setup[self._rows.at]
        self._class = node_class[order][last]

    def _last(self, nodes: Ints, since: float, until: float, count: int) -> Ints:
        """Each node's last so many rows within these times."""
        found = [np.zeros(0, np.int64)]
        for low, high in zip(self._bounds[nodes], self._bounds[nodes + 1], strict=True):
            time = self._time[low:high]
            first, end = time.searchsorted(since), time.searchsorted(until, "right")
            found.append(low + np.arange(max(first, end - count), end))
        return np.concatenate(found)

    def _of(self, names: Sequence[str]) -> Ints:
        return np.array([self._index[name] for name in names if name in self._index], np.int64)

    def _picks(self, signal: Signal) -> Iterator[_Pick]:
        if not len(nodes := self._of(signal.nodes)):
            return
        own, since = evenly(nodes, MOST_NODES), signal.since or 0
        through = math.inf if signal.through is None else signal.through
        if signal.kind == "change":
            # What follows a change soon enough, before any other.
            after = self._time[self._bounds[own[0]] : self._bounds[own[0] + 1]]
            soon = after[after >= through][: PEERS_RESULTS + 1]
            since, through = through, float(soon[-1]) if len(soon) else through
        yield (during := self._last(own, since, through, OWN_RESULTS)), True, False, False
        if signal.before is not None:
            yield self._last(own, 0, signal.before, EARLIER_RESULTS), True, True, False
        sound = self._class == self._class[own[0]]
        for other in self._losses:
            if other.kind != "suspect-node" and overlap(signal, other):
                sound[self._of(other.nodes)] = False
        sound[nodes] = False
        if signal.everywhere or not sound.any() or not len(during):
            return
        peers = evenly(np.flatnonzero(sound), MOST_PEERS)
        yield self._last(peers, 0, through + PEERS_REACH, PEERS_RESULTS), False, False, False
        if signal.before is not None:
            yield self._last(peers, 0, signal.before, 1), False, True, False
        setup = self._setup
        alike = (setup == setup[during[-1]]) & (self._time <= through + PEERS_REACH)
        twins = sound & np.maximum.reduceat(alike, self._bounds[:-1])
        twins[peers] = False
        chosen = evenly(np.flatnonzero(twins), MOST_TWINS)
        yield self._last(chosen, 0, through + PEERS_REACH, 1), False, False, True

    def samples(self, signal: Signal) -> list[Specimen]:
        picked = [(row, *roles) for rows, *roles in self._picks(signal) for row in rows.tolist()]
        picked.sort(key=lambda one: (self._time[one[0]], not one[2]))
        at = np.array([one[0] for one in picked], np.int64)
        names, rows = self._rows.runs.names.nodes, self._rows
        return [
            Specimen(names[rows.node[row]], float(rows.time[row]), context, *roles)
            for (row, *roles), context in zip(picked, rows.contexts(at), strict=True)
        ]


def _test(series: JudgedSeries) -> tuple[str, str, str]:
    return series.benchmark, series.metric, series.unit


def with_latest_clues(
    one: Sighting, every: Sequence[JudgedSeries], standings: pl.DataFrame, setting: Surroundings
) -> Sighting:
    """For what was concluded from standings alone: by each node's latest result in the test."""
    series, (node,) = one.series, one.signal.nodes
    same = [at for at, other in enumerate(every) if _test(other) == _test(series)]
    rows = standings.filter(pl.col("series").is_in(same)).drop_nulls("run")
    own = rows.filter(node=node)
    now = own.filter(series=every.index(series))
    if not now.height:
        return one
    peers = rows.filter(pl.col("node") != node, node_class=now["node_class"][0] or "")
    home = peers["series"].mode().min() if one.signal.causes else now["series"][0]
    peers = peers.filter(pl.col("series").eq_missing(home))
    peers = peers[evenly(np.arange(peers.height), MOST_PEERS)]
    past = own.filter(pl.col("series").eq_missing(home), pl.col("series") != now["series"][0])
    samples = [
        Specimen(name, math.nan if time is None else time, context, is_own, earlier)
        for side, is_own, earlier in ((past, True, True), (peers, False, False), (now, True, False))
        for name, time, context in zip(
            side["node"], side["measured"], setting.contexts(side["run"].to_numpy()), strict=True
        )
    ]
    clues = read_clues(series, samples, setting.sensors)
    return replace(one, signal=replace(one.signal, clues=clues))
