"""What the detectors read: a series, and its results as arrays."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask
from nodegauge.model.catalogue import PART_KEYS
from nodegauge.model.hostlist import is_many
from nodegauge.model.measurement import keys_text
from nodegauge.model.tags import size_in_bytes
from nodegauge.model.units import Better

HOUR = 3600.0
DAY = 24 * HOUR

# The context that every result is judged by. The rest is looked up only to name a cause.
STRUCTURAL_KEYS = (*PART_KEYS, "cpu", "busy", "peer", "switch", "peer_switch", "boot_id", "uptime")

# The whole context of each of these runs.
Lookup = Callable[[Ints], list[Mapping[str, str]]]

_STORAGE = re.compile(r"(?<![a-z])(io|ior|fio|dd|mdtest|hdf5|fs|lustre|gpfs|disk|storage)(?![a-z])")
_NETWORK = re.compile(
    r"canary|congestion|ping|gpcnet|collective|allreduce|alltoall|probe"
    r"|(?<![a-z])(osu|imb|mpi|net|network|ring|rma|pairs?|(uni|bi)directional)(?![a-z])"
)
# No processor cache is larger, so a smaller working set never reaches memory.
_LARGEST_CACHE = 32 * 2**20


@dataclass(frozen=True, slots=True)
class Series:
    benchmark: str
    metric: str
    unit: str
    better: Better
    tags: dict[str, str]
    origin: str | None = None

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.benchmark, self.metric, self.unit, keys_text(self.tags)

    @property
    def judged(self) -> bool:
        """Power and temperature have no bad side, and a count of conflicts is not a speed."""
        return self.better != "neither" and self.metric != "conflict_share"

    @property
    def is_jitter(self) -> bool:
        return self.unit == "1" and bool(re.search("spread|noise", self.benchmark + self.metric))

    @property
    def is_tail(self) -> bool:
        return bool(re.search(r"p9\d|worst|max", self.metric))

    @property
    def on_storage(self) -> bool:
        named = _STORAGE.search(f"{self.benchmark} {self.metric}".lower())
        return bool(named) or bool({"file_system", "io_mode"} & self.tags.keys())

    @property
    def on_network(self) -> bool:
        if self.on_storage or self.tags.get("placement") == "intra-node":
            return False
        named = _NETWORK.search(self.benchmark.lower())
        return bool(named) or "network" in self.tags or "placement" in self.tags

    @property
    def in_memory(self) -> bool:
        named = re.search("mem|stream|triad|mlc", f"{self.benchmark} {self.metric}".lower())
        tagged = bool({"memory", "memory_mode", "working_set", "stores"} & self.tags.keys())
        shared = self.on_network or self.on_storage
        return (bool(named) or (tagged and self.unit == "B/s")) and not (
            self.in_processor or shared
        )

    @property
    def in_cache_mode(self) -> bool:
        return self.tags.get("memory_mode") in ("cache", "hybrid")

    @property
    def in_processor(self) -> bool:
        """Whether the processor and its own caches set the result, and memory does not."""
        size = size_in_bytes(self.tags.get("working_set", ""), "working_set")
        small = size is not None and size <= _LARGEST_CACHE
        cached = small or self.tags.get("level") in ("L1", "L2", "L3")
        return cached or self.unit in ("flop/s", "Hz") or self.metric == "peak_share"

    def speed(self, values: Floats) -> Floats:
        """Values on a scale where more is better and differences are relative; else not finite.

        Jitter is a share of the run time already: from 0.1% to 0.3% costs 0.2%, not threefold.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log1p(values) if self.is_jitter else np.log(values)
        return -logs if self.better == "lower" else logs

    def value(self, speeds: Floats) -> Floats:
        logs = np.clip(-speeds if self.better == "lower" else speeds, -700, 700)
        return np.expm1(logs) if self.is_jitter else np.exp(logs)


@dataclass(frozen=True, slots=True)
class Names:
    """What the codes in `Results` stand for. Each list is sorted, and code 0 is "absent"."""

    nodes: list[str]
    parts: list[str]
    cpus: list[str]
    switches: list[str]
    single: Mask  # per node: whether it names exactly one
    lookup: Lookup


@dataclass(frozen=True, slots=True)
class Runs:
    """Where and when results were taken. `time` is in seconds, and NaN when unknown."""

    id: Ints
    time: Floats
    node: Ints
    part: Ints
    cpu: Ints
    peer: Ints
    switch: Ints
    peer_switch: Ints
    boot: Ints
    uptime: Floats
    busy: Mask
    names: Names


@dataclass(frozen=True, slots=True)
class Results:
    """Values, each with its position in `runs`, which the series of a machine share."""

    runs: Runs
    at: Ints
    value: Floats

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Results":
        return replace(self, at=self.at[rows], value=self.value[rows])

    @property
    def time(self) -> Floats:
        return self.runs.time[self.at]

    @property
    def node(self) -> Ints:
        return self.runs.node[self.at]

    @property
    def part(self) -> Ints:
        return self.runs.part[self.at]

    def node_names(self, nodes: Ints) -> list[str]:
        return [self.runs.names.nodes[node] for node in np.unique(nodes).tolist()]

    def contexts(self, rows: Ints) -> list[Mapping[str, str]]:
        return self.runs.names.lookup(self.runs.id[self.at[rows]])


def read_runs(frame: pl.DataFrame, lookup: Lookup) -> Runs:
    """From the columns id, time (microseconds), node and STRUCTURAL_KEYS, all with nulls."""
    parts = [pl.lit(key + " ") + pl.col(key) for key in PART_KEYS]
    frame = frame.with_columns(part=pl.concat_str(parts, separator=", ", ignore_nulls=True))
    nodes, (node, peer) = _encode(frame, ["node", "peer"])
    switches, (switch, peer_switch) = _encode(frame, ["switch", "peer_switch"])
    part_names, (part,) = _encode(frame, ["part"])
    cpus, (cpu,) = _encode(frame, ["cpu"])
    _, (boot,) = _encode(frame, ["boot_id"])
    single = np.array([bool(name) and not is_many(name) for name in nodes])
    uptime = frame["uptime"].cast(pl.Float64, strict=False).to_numpy()
    busy = frame["busy"].str.to_lowercase().is_in(["true", "yes", "1"]).fill_null(False)
    return Runs(
        id=frame["id"].cast(pl.Int64).to_numpy(),
        time=frame["time"].cast(pl.Float64).to_numpy() / 1e6,
        node=node,
        part=part,
        cpu=cpu,
        peer=peer,
        switch=switch,
        peer_switch=peer_switch,
        boot=boot,
        uptime=np.where((uptime >= 0) & (uptime < 1e10), uptime, np.nan),
        busy=busy.to_numpy(),
        names=Names(nodes, part_names, cpus, switches, single, lookup),
    )


def _encode(frame: pl.DataFrame, columns: Sequence[str]) -> tuple[list[str], list[Ints]]:
    """Codes in the order of the names, so that no conclusion depends on the order of arrival."""
    texts = [frame[column].cast(pl.String).fill_null("") for column in columns]
    names = pl.concat([pl.Series([""]), *(text.unique() for text in texts)]).unique().sort()
    kind = pl.Enum(names)
    return names.to_list(), [t.cast(kind).to_physical().cast(pl.Int64).to_numpy() for t in texts]
