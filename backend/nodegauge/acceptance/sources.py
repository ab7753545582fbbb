"""Where results come from: the server's store, or the table of some files."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Protocol

import polars as pl

from nodegauge.analysis.analyze import analyze
from nodegauge.model import hostlist
from nodegauge.model.catalogue import Series
from nodegauge.model.measurement import SERIES_COLUMNS, Measurement, keys_text
from nodegauge.model.measurements_table import from_table
from nodegauge.model.times import EARLIEST
from nodegauge.model.traits import CHOICES
from nodegauge.model.verdict import Verdict

Tags = dict[str, str]


class TrialSource(Protocol):
    def now(self, machine: str) -> datetime | None:
        """What an age such as `7d` counts back from."""

    def machine(self, name: str) -> str | None:
        """Its present name, if it has results."""

    def nodes(self, machine: str) -> list[str]:
        """All that it is known to have."""

    def series(self, machine: str) -> Sequence[Series]: ...

    def results(
        self, series: Series, since: datetime | None, until: datetime | None
    ) -> Iterator[Measurement]:
        """Those within the period, and those without a time."""

    def excluded(self, machine: str) -> set[tuple[str | None, datetime | None]]:
        """The node and the time of each run that an administrator left out."""

    def verdicts(self, machine: str) -> Sequence[Verdict]: ...


class TrialTable:
    def __init__(self, table: pl.DataFrame) -> None:
        parts = table.partition_by("machine", as_dict=True)
        self._tables = {str(name): rows for (name,), rows in parts.items()}
        self.series = cache(self._series)

    def now(self, machine: str) -> datetime | None:
        newest = self._tables[machine]["time"].max()
        return newest if isinstance(newest, datetime) else None

    def machine(self, name: str) -> str | None:
        return name if name in self._tables else None

    def nodes(self, machine: str) -> list[str]:
        written = self._tables[machine]["node"].drop_nulls().unique()
        return list({node for one in written for node in members(one)})

    def _series(self, machine: str) -> Sequence[Series]:
        time = pl.col("time").fill_null(EARLIEST)
        groups = self._tables[machine].group_by("machine", *SERIES_COLUMNS)
        found = groups.agg(
            pl.last(*CHOICES),
            results=pl.len(),
            nodes=pl.col("node").n_unique(),
            first=time.min(),
            last=time.max(),
        )
        return [
            Series(id=number, origin=None, context=[], **row | {"tags": json.loads(row["tags"])})
            for number, row in enumerate(found.sort(SERIES_COLUMNS).iter_rows(named=True))
        ]

    def results(
        self, series: Series, since: datetime | None, until: datetime | None
    ) -> Iterator[Measurement]:
        names = {"benchmark": series.benchmark, "metric": series.metric, "unit": series.unit}
        rows = self._tables[series.machine].filter(**names, tags=keys_text(series.tags))
        time = pl.col("time")
        rows = rows.filter((time >= since).fill_null(True)) if since else rows
        return from_table(rows.filter((time < until).fill_null(True)) if until else rows)

    def excluded(self, machine: str) -> set[tuple[str | None, datetime | None]]:
        return set()

    def verdicts(self, machine: str) -> Sequence[Verdict]:
        return analyze(self._tables[machine], clock=datetime.now(UTC))[0].verdicts


def members(node: str) -> list[str]:
    return hostlist.expand(node) if hostlist.is_many(node) else [node]
