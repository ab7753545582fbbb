"""A series' results as arrays, and the runs that they were taken in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, bounds_of, owners
from nodegauge.model.busy import BUSY_WORDS
from nodegauge.model.catalogue import PART_KEYS
from nodegauge.model.hostlist import is_many
from nodegauge.model.state import ERROR_COUNTERS, READINGS

HOUR = 3600.0
DAY = 24 * HOUR

# Nodes that agree in these should be alike.
CLASS_KEYS = ("cpu", "gpu", "memory_size", "partition")
# These name a run, a part or a reading, and say nothing of how a node is built or set up.
PASSING_KEYS = (
    *("job", "uptime", "boot_id", "peer", "peer_switch", "busy", "failed", "campaign", "split"),
    *PART_KEYS,
    *READINGS,
)
PLACES = ("rack", "switch", "switch_path", "cabinet", "chassis")
# The context that every result is judged by. The rest is looked up only to name a cause.
STRUCTURAL_KEYS = (
    *("job", "uptime", "boot_id", "peer", "peer_switch", "busy", "failed", "rack", "switch"),
    "split",
    *PART_KEYS,
    *CLASS_KEYS,
    *ERROR_COUNTERS,
)
# A run's `setup` is a number that stands for its context without these.
NOT_SETUP = (*PASSING_KEYS, *PLACES)
_LONGEST_UPTIME = 1e10
_MIX = np.uint64(0x9E3779B97F4A7C15)

# The whole context of each of these runs.
Lookup = Callable[[Ints], list[Mapping[str, str]]]
# When each node's hardware was replaced, in seconds.
Replacements = Mapping[str, Sequence[float]]


@dataclass(frozen=True, slots=True)
class Names:
    """What the codes in `Runs` stand for. Each list is sorted, and code 0 is "absent"."""

    nodes: list[str]
    parts: list[str]
    switches: list[str]
    racks: list[str]
    failures: list[str]
    hardware: list[str]  # the values of all of CLASS_KEYS
    single: Mask  # per node: whether it names exactly one
    lookup: Lookup


@dataclass(frozen=True, slots=True)
class Runs:
    """Where and when results were taken. `time` is in seconds, and NaN when unknown."""

    id: Ints
    time: Floats
    node: Ints
    part: Ints
    peer: Ints
    switch: Ints
    peer_switch: Ints
    rack: Ints
    hardware: list[Ints]  # one for each of CLASS_KEYS
    setup: Ints
    job: Ints
    boot: Ints
    uptime: Floats
    busy: Mask
    split: Mask  # a campaign chose its nodes to tell suspects apart
    failed: Ints  # the kernels of the same run that failed
    errors: dict[str, Floats]  # those of ERROR_COUNTERS that any has; NaN where it is not told
    names: Names


@dataclass(frozen=True)
class Results:
    """Values, each with its position in `runs`, which the series of a machine share.

    A result of many cores is reduced to rows with the cores' `scatter`: one for the typical core,
    and one for each that stays behind it by `lag`. Both are 0 in all other rows.
    """

    runs: Runs
    at: Ints
    value: Floats
    scatter: Floats
    lag: Floats

    @classmethod
    def of(cls, runs: Runs, at: Ints, value: Floats) -> "Results":
        return cls(runs, at, value, *np.zeros((2, len(at))))

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Results":
        return Results(
            self.runs, self.at[rows], self.value[rows], self.scatter[rows], self.lag[rows]
        )

    @cached_property
    def time(self) -> Floats:
        return self.runs.time[self.at]

    @cached_property
    def node(self) -> Ints:
        return self.runs.node[self.at]

    @cached_property
    def part(self) -> Ints:
        return np.where((self.scatter > 0) & (self.lag == 0), 0, self.runs.part[self.at])

    @property
    def dated(self) -> bool:
        return bool(len(self) and not np.isnan(self.runs.time[self.at[0]]))

    def node_names(self, nodes: Ints) -> list[str]:
        return [self.runs.names.nodes[node] for node in np.unique(nodes).tolist()]

    def contexts(self, rows: Ints) -> list[Mapping[str, str]]:
        return self.runs.names.lookup(self.runs.id[self.at[rows]])


def in_order(rows: Results) -> Results:
    """Rows that are sorted by time, in one order for any order of arrival.

    A result that was sent twice counts once.
    """
    runs, moments = rows.runs, bounds_of(np.nan_to_num(rows.time))
    moment = owners(moments)
    place = (rows.node * len(runs.names.parts) + rows.part) * len(runs.names.nodes)
    place += runs.peer[rows.at]
    order, tied = np.arange(len(rows)), np.flatnonzero(np.diff(moments)[moment] > 1)
    order[tied] = tied[np.lexsort((place[tied], moment[tied]))]
    if len(rows) and len(bounds_of(moment, place[order])) <= len(rows):
        # Repeats of one moment are put in an order that has nothing to do with their size.
        shuffled = rows.value.view(np.uint64) * _MIX
        shuffled = (shuffled ^ (shuffled >> np.uint64(32))) * _MIX
        order = np.lexsort((runs.busy[rows.at], shuffled, place, moment))
        order = order[bounds_of(moment, place[order], shuffled[order])[:-1]]
    return rows[order]


def lives(node: Ints, time: Floats, names: Names, replaced: Replacements) -> Ints:
    """A number for each row's node, and a new one after each replacement of its hardware."""
    life = node * (max(map(len, replaced.values()), default=0) + 1)
    for code in np.unique(node).tolist() if replaced else []:
        if times := replaced.get(names.nodes[code]):
            own = np.flatnonzero(node == code)
            life[own] += np.searchsorted(sorted(times), np.nan_to_num(time[own]), "right")
    return life


def read_runs(frame: pl.DataFrame, lookup: Lookup) -> Runs:
    """From the columns id, time (microseconds), node, setup and STRUCTURAL_KEYS, with nulls."""
    parts = [pl.lit(key + " ") + pl.col(key) for key in PART_KEYS]
    frame = frame.with_columns(part=pl.concat_str(parts, separator=", ", ignore_nulls=True))
    nodes, (node, peer) = _encode(frame, ["node", "peer"])
    switches, (switch, peer_switch) = _encode(frame, ["switch", "peer_switch"])
    part_names, (part,) = _encode(frame, ["part"])
    racks, (rack,) = _encode(frame, ["rack"])
    failures, (failed,) = _encode(frame, ["failed"])
    kinds, hardware = _encode(frame, CLASS_KEYS)
    single = np.array([bool(name) and not is_many(name) for name in nodes])
    uptime = frame["uptime"].cast(pl.Float64, strict=False).to_numpy()
    busy = frame["busy"].str.to_lowercase().is_in(BUSY_WORDS).fill_null(False)
    return Runs(
        id=frame["id"].cast(pl.Int64).to_numpy(),
        time=frame["time"].cast(pl.Float64).to_numpy() / 1e6,
        node=node,
        part=part,
        peer=peer,
        switch=switch,
        peer_switch=peer_switch,
        rack=rack,
        hardware=hardware,
        setup=frame["setup"].to_numpy(),
        job=_marks(frame["job"]),
        boot=_marks(frame["boot_id"]),
        uptime=np.where((uptime >= 0) & (uptime < _LONGEST_UPTIME), uptime, np.nan),
        busy=busy.to_numpy(),
        split=(frame["split"] == "true").fill_null(False).to_numpy(),
        failed=failed,
        errors={
            key: frame[key].cast(pl.Float64, strict=False).to_numpy()
            for key in ERROR_COUNTERS
            if frame[key].count()
        },
        names=Names(nodes, part_names, switches, racks, failures, kinds, single, lookup),
    )


def _marks(texts: pl.Series) -> Ints:
    """For texts of which only sameness matters: a number for each, and 0 for an absent one."""
    return np.where(texts.is_null().to_numpy(), 0, texts.hash().reinterpret(signed=True).to_numpy())


def _encode(frame: pl.DataFrame, columns: Sequence[str]) -> tuple[list[str], list[Ints]]:
    """Codes in the order of the names, so that no conclusion depends on the order of arrival."""
    given = {name: frame[name].fill_null("") for name in columns if frame[name].count()}
    names = pl.concat([pl.Series([""]), *(text.unique() for text in given.values())])
    kind = pl.Enum(names.unique().sort())
    codes = {name: text.cast(kind).to_physical().cast(pl.Int64) for name, text in given.items()}
    absent = np.broadcast_to(np.int64(0), frame.height)
    arrays = [codes[name].to_numpy() if name in codes else absent for name in columns]
    return kind.categories.to_list(), arrays
