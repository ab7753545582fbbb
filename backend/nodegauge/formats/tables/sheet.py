"""A table as every container hands it over: a header, and rows of text cells."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from nodegauge.formats.over_limit import OverLimit
from nodegauge.formats.tables.numbers import Mark
from nodegauge.model import limits

_CELLS_PER_BATCH = 400_000
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Cells:
    """Some rows of a table: a text column for each of the header's, and each row's line."""

    lines: pl.Series
    columns: Sequence[pl.Series]
    faults: Sequence[tuple[int, str]] = ()  # lines that the container could not split

    @classmethod
    def of(
        cls,
        rows: Iterable[tuple[int, Sequence[str | None]]],
        width: int,
        faults: Sequence[tuple[int, str]] = (),
    ) -> "Cells":
        """From rows with their lines. Short ones are filled up; long ones are faults."""
        advice = f"it has more cells than the header's {width}; quote a cell that holds a separator"
        lines, fitting, faults = [], [], list(faults)
        for line, row in rows:
            if any(cell and cell.strip() for cell in row[width:]):
                faults.append((line, advice))
            elif any(row):
                lines.append(line)
                fitting.append([*row[:width], *[None] * (width - len(row))])
        columns = zip(*fitting, strict=True) if fitting else [()] * width
        texts = [pl.Series(column, dtype=pl.String) for column in columns]
        return cls(pl.Series(lines, dtype=pl.Int64), texts, faults)


@dataclass(frozen=True, slots=True)
class Sheet:
    """`batches` may be called again, to look for a row that settles an ambiguous cell."""

    header: Sequence[str | None]
    header_line: int
    batches: Callable[[], Iterator[Cells]]
    likely_mark: Mark | None = "."  # None: semicolons, which go with either
    escaped: bool = False  # an apostrophe guards cells that start like a formula
    is_melted: bool = False  # a line of the file may give several rows


def rows_per_batch(width: int) -> int:
    return _CELLS_PER_BATCH // width


def check_cell_count(rows: int, width: int) -> None:
    """A container can leave empty cells out. Written in full, each would take a byte."""
    if rows * width > limits.UNPACKED_BYTES:
        raise OverLimit(f"the table is over the limit of {limits.UNPACKED_BYTES:,} cells")


def cell_text(cell: object, is_value: bool = False) -> str | None:
    """A typed cell as text. A number that is the value must not look like grouped thousands."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{cell:.17e}" if is_value else repr(cell).removesuffix(".0")
    # A lone surrogate, which JSON can spell, is no text for polars. A NUL gets the row refused.
    return None if cell is None else _SURROGATE.sub("\x00", str(cell))
