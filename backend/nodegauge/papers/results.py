"""The results that a paper is repeated on, and the keys that follow from them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Protocol

import polars as pl

from nodegauge.model import hostlist
from nodegauge.model.busy import is_busy
from nodegauge.model.measurement import SERIES_COLUMNS, Measurement, keys_text
from nodegauge.model.measurements_table import context_value, from_table
from nodegauge.model.selection import Period
from nodegauge.model.tags import as_number

# The context that figures read. A source may leave out the rest.
CONTEXT_KEYS = ("busy", "cpu", "cpu_frequency", "device", "mpi", "software")
# Of each series, so many of the latest results count. It spans a sweep of the clock on many nodes.
LATEST_RESULTS = 500


class ResultSource(Protocol):
    @property
    def period(self) -> Period:
        """That of the results."""

    def results(
        self, machine: str, benchmark: str, metrics: frozenset[str]
    ) -> Sequence[Measurement]:
        """The latest results of each series. `benchmark` may end in `*`."""

    def booted(self, machine: str, nodes: str, time: datetime) -> datetime | None:
        """When one of these nodes last booted, by what it had said up to `time`."""


def boot_time(runs: Iterable[tuple[datetime, str | None]]) -> datetime | None:
    """From times and uptimes, newest first."""
    for time, uptime in runs:
        seconds = as_number("uptime", uptime or "")
        if seconds is not None and 0 <= seconds < time.timestamp():
            return time - timedelta(seconds=seconds)
    return None


class ResultTable:
    """Results in memory, as files give them."""

    def __init__(self, table: pl.DataFrame, period: Period | None = None) -> None:
        self.period = period or Period()
        self._table = table.sort("time", maintain_order=True)

    def results(
        self, machine: str, benchmark: str, metrics: frozenset[str]
    ) -> Sequence[Measurement]:
        table = self._table.filter(pl.col("metric").is_in(metrics), machine=machine)
        if self.period.since:
            table = table.filter(pl.col("time") >= self.period.since)
        if self.period.until:
            table = table.filter(pl.col("time") < self.period.until)
        names = [name for name in table["benchmark"].unique() if fnmatchcase(name, benchmark)]
        series = table.filter(pl.col("benchmark").is_in(names)).group_by(
            SERIES_COLUMNS, maintain_order=True
        )
        return list(from_table(series.tail(LATEST_RESULTS)))

    def booted(self, machine: str, nodes: str, time: datetime) -> datetime | None:
        theirs = pl.col("node").is_in([nodes, *hostlist.expand(nodes)])
        table = self._table.filter(theirs, pl.col("time") <= time, machine=machine).reverse()
        uptimes = table.select(context_value("uptime")).to_series()
        return boot_time(zip(table["time"], uptimes, strict=True))


def _programming_mode(result: Measurement) -> str:
    """Maia's modes. No output shows a symmetric run, so that one is always a tag."""
    if result.benchmark == "offload" or "gpus_per_node" in result.tags:
        return "offload"
    on_device = result.resource == "gpu" or "accelerator" in result.tags
    return "native-device" if on_device else "native-host"


@dataclass(frozen=True, slots=True)
class SelectableResult:
    """A result with all that a figure can select it by: its tags, and what follows for it."""

    result: Measurement
    keys: dict[str, str]

    @classmethod
    def of(cls, result: Measurement) -> "SelectableResult":
        context = result.context
        nodes = result.tags.get("nodes") or (result.node and str(hostlist.count(result.node)))
        keys = {
            "benchmark": result.benchmark,
            "nodes": nodes,
            "placement": "inter-node" if (as_number("nodes", nodes or "") or 0) > 1 else None,
            "programming_mode": _programming_mode(result),
            "software": context.get("software") or context.get("mpi"),
            **{key: context.get(key) for key in ("cpu_frequency", "device")},
            **result.tags,
        }
        return cls(result, {key: value for key, value in keys.items() if value})

    def get(self, key: str) -> str | None:
        """A key's value; `ranks*threads` is a product, in which a count that is not named is 1."""
        if "*" not in key:
            return self.keys.get(key)
        keys = {"ranks": "1", "threads": "1"} | self.keys
        factors = [as_number(name, keys.get(name, "")) or 0 for name in key.split("*")]
        return f"{product:.0f}" if (product := math.prod(factors)) else None

    def having(self, **keys: str) -> "SelectableResult":
        return SelectableResult(self.result, keys | self.keys)

    @property
    def series(self) -> tuple[str, ...]:
        result = self.result
        return result.benchmark, result.metric, result.unit, keys_text(result.tags)

    @property
    def moment(self) -> float:
        return self.result.time.timestamp() if self.result.time else 0.0

    @property
    def cpus(self) -> float:
        """How much of the machine it used."""
        ranks, threads = (as_number(key, self.keys.get(key, "")) for key in ("ranks", "threads"))
        return (ranks or 1) * (threads or 1)

    @property
    def is_busy(self) -> bool:
        return is_busy(self.result.context)


def usable(rows: Sequence[SelectableResult]) -> list[SelectableResult]:
    """Results beside other work count only where there are no others."""
    return [row for row in rows if not row.is_busy] or list(rows)


def with_hardware(rows: Sequence[SelectableResult]) -> list[SelectableResult]:
    """Adds the key `hardware`: the machine, and the processor where it has several kinds."""
    kinds: dict[str | None, set[str]] = {}
    for row in rows:
        if cpu := row.result.context.get("cpu"):
            kinds.setdefault(row.result.machine, set()).add(cpu)

    def name(result: Measurement) -> str:
        cpu = result.context.get("cpu") if len(kinds.get(result.machine, ())) > 1 else None
        return ", ".join(filter(None, [result.machine, cpu]))

    return [SelectableResult(row.result, row.keys | {"hardware": name(row.result)}) for row in rows]
