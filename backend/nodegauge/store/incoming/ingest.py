"""Writing and removing an upload's measurements."""

import io
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import Connection, Engine, and_, delete, func, insert, or_, select, true
from sqlalchemy.dialects.postgresql import array

from nodegauge.model import limits
from nodegauge.model.measurement import SERIES_COLUMNS
from nodegauge.model.measurements_table import context_value
from nodegauge.model.traits import CHOICES
from nodegauge.store.database import driver
from nodegauge.store.incoming import states
from nodegauge.store.inventory import names, traits
from nodegauge.store.results import cores
from nodegauge.store.tables.measurements import (
    CHANGE_READERS,
    RUNS_PER_UPLOAD,
    changes,
    core_values,
    measurements,
    runs,
)

_SLICE_ROWS = 50_000
_POSTGRES_EPOCH_US = 946_684_800 * 10**6
_WIRE_TYPES = {
    "time": ">i8",
    "value": ">f8",
    "run_id": ">i8",
    "series_id": ">i4",
    "node_id": ">i4",
    "position": ">i4",
    "spread": ">f4",
    "repetitions": ">i4",
}
_NULLABLE = ("spread", "repetitions")


class _Piece(NamedTuple):
    runs: pl.DataFrame
    measurements: pl.DataFrame
    declared: list[dict[str, object]]
    core_values: pl.DataFrame = pl.DataFrame()


def _groups(table: pl.DataFrame, *columns: str) -> tuple[pl.Series, pl.DataFrame]:
    """Each row's group, numbered from 0 in order of appearance, and each group's first row."""
    first = table.with_row_index().select(pl.first("index").over(columns)).to_series()
    return first.rank("dense") - 1, table[first.unique().sort()]


def _resolve(connection: Connection, table: pl.DataFrame) -> _Piece:
    """Its `measurements` have `run`, which points into its `runs`."""
    ids = names.machine_ids(connection, table["machine"].unique())
    table = table.with_columns(
        machine_id=pl.col("machine").replace_strict(ids, return_dtype=pl.Int32)
    )
    run, run_rows = _groups(table, "upload_id", "machine_id", "node", "time", "dated", "context")
    node, distinct_nodes = _groups(run_rows, "machine_id", "node")
    job = context_value("job")
    run_rows = run_rows.select(
        "upload_id",
        "time",
        "dated",
        "context",
        id=pl.col("upload_id") * RUNS_PER_UPLOAD + pl.col("position"),
        node_id=names.node_ids(connection, distinct_nodes).gather(node),
        job=pl.when(job.str.len_chars() <= limits.NAME_CHARACTERS).then(job),
    )
    origin = context_value("origin")
    origins = run_rows.select(pl.when(origin.is_in(["simulated", "published"])).then(origin))
    group, distinct_series = _groups(
        table.with_columns(origin=origins.to_series().gather(run)),
        "machine_id",
        *SERIES_COLUMNS,
        *CHOICES,
        "origin",
    )
    series_ids = names.series_ids(connection, distinct_series)
    declared = []
    if traits.declared_in(distinct_series.with_columns(series_ids)):
        of_uploads = table.select("upload_id", *SERIES_COLUMNS, *CHOICES, series_ids.gather(group))
        declared = traits.declared_in(of_uploads.unique(maintain_order=True))
    rows = table.select(
        "time",
        "value",
        "position",
        *_NULLABLE,
        run=run,
        node_id=run_rows["node_id"].gather(run),
        series_id=series_ids.gather(group),
    )
    return _Piece(run_rows, rows, declared)


def copy_text(connection: Connection, table: str, rows: pl.DataFrame) -> None:
    statement = f"COPY {table} ({', '.join(rows.columns)}) FROM STDIN (FORMAT csv)"
    with driver(connection).cursor().copy(statement) as copy:
        for piece in rows.iter_slices(_SLICE_ROWS):
            text = io.BytesIO()
            piece.write_csv(text, include_header=False)
            copy.write(text.getbuffer())


def copy_measurements(connection: Connection, rows: pl.DataFrame) -> None:
    """Binary COPY. Rows with the same null columns have one width, so numpy can lay them out."""
    rows = rows.with_columns(pl.col("time").dt.epoch("us") - _POSTGRES_EPOCH_US)
    for nulls, alike in rows.group_by(pl.col(_NULLABLE).is_null().name.suffix("_is_null")):
        absent = {name for name, is_null in zip(_NULLABLE, nulls, strict=True) if is_null}
        columns = [name for name in _WIRE_TYPES if name not in absent]
        layout = [("fields", ">i2")]
        for name in columns:
            layout += [(f"{name}_size", ">i4"), (name, _WIRE_TYPES[name])]
        statement = f"COPY measurements ({', '.join(columns)}) FROM STDIN (FORMAT binary)"
        with driver(connection).cursor().copy(statement) as copy:
            copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
            for piece in alike.iter_slices(_SLICE_ROWS):
                wire = np.empty(piece.height, layout)
                wire["fields"] = len(columns)
                for name in columns:
                    wire[f"{name}_size"] = wire.dtype[name].itemsize
                    wire[name] = piece[name].to_numpy()
                copy.write(wire.tobytes())
            copy.write(b"\xff\xff")


def _announce(connection: Connection, rows: pl.DataFrame, received_at: datetime) -> None:
    spans = rows.group_by("series_id").agg(since=pl.min("time"), until=pl.max("time"))
    readers = pl.DataFrame({"reader": CHANGE_READERS, "received_at": received_at})
    copy_text(connection, "changes", spans.join(readers, how="cross"))


def _ready(engine: Engine, pieces: Iterable[pl.DataFrame]) -> Iterator[_Piece]:
    """Each piece's new runs and its measurements, as their tables take them."""
    # A run may go on in a later piece. Among an upload's runs, 64 bits of hash tell them apart.
    earlier = pl.DataFrame(schema={"key": pl.UInt64, "earlier_id": pl.Int64})
    key = pl.struct("upload_id", "node_id", "time", "dated", "context").hash()
    for piece in pieces:
        with engine.begin() as aside:
            run_rows, rows, declared, _ = _resolve(aside, piece)
        run_rows = run_rows.with_columns(key=key).join(
            earlier, on="key", how="left", maintain_order="left"
        )
        new_runs = run_rows.filter(pl.col("earlier_id").is_null())
        run_ids = run_rows["earlier_id"].fill_null(run_rows["id"]).gather(rows["run"])
        # A series is read as a whole, so its rows should lie together.
        rows = rows.with_columns(run_id=run_ids).sort("series_id", "time", "run_id")
        absorbed, packed = cores.pack(new_runs, rows)
        if len(absorbed):
            new_runs = new_runs.filter(~pl.col("id").is_in(absorbed.implode()))
            rows = rows.filter(~pl.col("run_id").is_in(absorbed.implode()))
        # A run that stands for many takes no further measurements.
        open_runs = new_runs.filter(~pl.col("id").is_in(packed["run_id"].implode()))
        earlier = earlier.vstack(open_runs.select("key", earlier_id="id"))
        with engine.begin() as aside:
            new_runs = states.set_apart(aside, new_runs.drop("key", "earlier_id"))
        yield _Piece(new_runs, rows, declared, packed)


def write(connection: Connection, pieces: Iterable[pl.DataFrame], received_at: datetime) -> None:
    """Store tables that have, beyond the model's columns, `upload_id`, `position` and `dated`.

    `received_at` is when the first of them arrived. The caller holds `names.hold`. New names are
    committed at once, on a second connection: a long import must not hold up others that need them.
    """
    ready = _ready(connection.engine, pieces)
    declared = []
    # The next piece is made ready while the database takes in this one.
    with ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(next, ready, None)
        while (piece := coming.result()) is not None:
            coming = ahead.submit(next, ready, None)
            copy_text(connection, "runs", piece.runs)
            copy_measurements(connection, piece.measurements)
            if piece.core_values.height:
                copy_text(connection, "core_values", piece.core_values)
            _announce(connection, piece.measurements, received_at)
            declared += piece.declared
    traits.declare(connection, declared)


def remove(connection: Connection, upload_ids: Sequence[int]) -> None:
    """Delete the runs and measurements of these uploads, and tell the readers of `changes`."""
    ranges = [(one * RUNS_PER_UPLOAD, (one + 1) * RUNS_PER_UPLOAD) for one in upload_ids]
    of_runs, of_measurements, of_cores = (
        or_(*(and_(column >= low, column < high) for low, high in ranges))
        for column in (runs.c.id, measurements.c.run_id, core_values.c.run_id)
    )
    gone = (
        delete(measurements)
        .where(of_measurements)
        .returning(measurements.c.series_id, measurements.c.time)
        .cte()
    )
    spans = (
        select(gone.c.series_id, func.min(gone.c.time), func.max(gone.c.time))
        .group_by(gone.c.series_id)
        .subquery()
    )
    readers = func.unnest(array(CHANGE_READERS))
    connection.execute(
        insert(changes).from_select(
            ["series_id", "since", "until", "removal", "reader"], select(spans, true(), readers)
        )
    )
    connection.execute(delete(runs).where(of_runs))
    connection.execute(delete(core_values).where(of_cores))
    traits.withdraw(connection, upload_ids)
