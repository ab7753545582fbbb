"""All that was read of one upload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from nodegauge.model.columns import Column
from nodegauge.model.jobs_table import JOBS_SCHEMA
from nodegauge.model.measurements_table import TABLE_SCHEMA


@dataclass(frozen=True, slots=True)
class ParsedPart:
    # Large tables wait compressed (Arrow with LZ4), at a fifth of the memory.
    table: pl.DataFrame | bytes
    empty: dict[str, int]  # cells, by column

    def rows(self) -> pl.DataFrame:
        return pl.read_ipc(self.table) if isinstance(self.table, bytes) else self.table


@dataclass(frozen=True)
class Parsed:
    """A file's measurements and batch jobs. Of several formats in it, `format` gave the most."""

    format: str
    count: int
    warnings: list[str]
    _parts: list[ParsedPart]
    is_archive: bool = False  # of several files
    jobs: pl.DataFrame = field(default_factory=JOBS_SCHEMA.to_frame)
    columns: Sequence[Column] = ()  # of its tables

    @property
    def job_count(self) -> int:
        return self.jobs.height

    def batches(self) -> Iterator[pl.DataFrame]:
        """The table piece by piece, for callers that must stay small."""
        return (part.rows() for part in self._parts)

    @cached_property
    def table(self) -> pl.DataFrame:
        """All measurements, with `TABLE_SCHEMA`."""
        return pl.concat(self.batches()) if self.count else TABLE_SCHEMA.to_frame()

    def lacks(self, column: str, everywhere: bool = False) -> bool:
        """Whether a measurement, or every one, has nothing in this column."""
        empty = sum(part.empty[column] for part in self._parts)
        return 0 < empty == self.count if everywhere else empty > 0

    def head(self, rows: int) -> pl.DataFrame:
        found = TABLE_SCHEMA.to_frame()
        for batch in self.batches():
            if (found := found.vstack(batch.head(rows - found.height))).height == rows:
                break
        return found
