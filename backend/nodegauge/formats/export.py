"""Measurements as the table that `parse` reads back: Parquet, or CSV safe for spreadsheets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nodegauge.formats.tables.header import FORMULA_START, TAG_PREFIX, is_taken
from nodegauge.model.measurement import Measurement
from nodegauge.model.tags import written_key
from nodegauge.model.traits import CHOICES

_FIELDS = pl.Schema(
    {
        **dict.fromkeys(("machine", "node"), pl.String()),
        "time": pl.Datetime("us", "UTC"),
        **dict.fromkeys(("benchmark", "metric"), pl.String()),
        "value": pl.Float64(),
        "unit": pl.String(),
    }
)
_OF_THE_VALUE = pl.Schema(
    {"spread": pl.Float64(), "repetitions": pl.Int32(), **dict.fromkeys(CHOICES, pl.String())}
)


@dataclass(frozen=True, slots=True)
class ExportColumns:
    """The keys that have a column. They must be known before the first row is written."""

    tags: Sequence[str]
    context: Sequence[str]

    def frame(self, rows: Sequence[Measurement]) -> pl.DataFrame:
        def field(name: str, title: str, kind: pl.DataType) -> pl.Series:
            return pl.Series(title, [getattr(row, name) for row in rows], dtype=kind)

        tags = [
            pl.Series(
                TAG_PREFIX + key if is_taken(key) else key,
                [row.tags.get(key) for row in rows],
                dtype=pl.String,
            )
            for key in self.tags
        ]
        context = [
            pl.Series(written_key(key), [row.context.get(key) for row in rows], dtype=pl.String)
            for key in self.context
        ]
        return pl.DataFrame(
            [field(name, name, kind) for name, kind in _FIELDS.items()]
            + tags
            + context
            + [field(name, f"value.{name}", kind) for name, kind in _OF_THE_VALUE.items()]
        )


def csv_pieces(layout: ExportColumns, pages: Iterable[Sequence[Measurement]]) -> Iterator[bytes]:
    """UTF-8 with a BOM, without which Excel reads another code page."""
    yield layout.frame([]).write_csv(include_bom=True).encode()
    harmless = pl.col(pl.String).str.replace(f"^({FORMULA_START})", "'$1")
    for rows in pages:
        frame = layout.frame(rows).with_columns(harmless)
        yield frame.write_csv(include_header=False, datetime_format="%FT%T%.fZ").encode()


def write_parquet(
    layout: ExportColumns, pages: Iterable[Sequence[Measurement]], folder: Path
) -> Path:
    """One Parquet file in this empty folder, written without holding more than a page."""
    parts = [folder / "0.arrow"]
    layout.frame([]).write_ipc(parts[0])
    for rows in pages:
        parts.append(folder / f"{len(parts)}.arrow")
        layout.frame(rows).write_ipc(parts[-1], compression="lz4")
    path = folder / "measurements.parquet"
    pl.scan_ipc(parts).sink_parquet(path, row_group_size=100_000)
    return path
