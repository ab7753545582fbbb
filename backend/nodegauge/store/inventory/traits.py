"""A series' traits: a correction, else the latest upload that declares one, else the guess."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace

import polars as pl
from sqlalchemy import Connection, bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.measurement import SERIES_COLUMNS, keys_text
from nodegauge.model.times import EARLIEST, LATEST
from nodegauge.model.traits import CHOICES, Correction, Traits, guessed
from nodegauge.model.units import direction
from nodegauge.store.database import among
from nodegauge.store.tables.measurements import (
    RUNS_PER_UPLOAD,
    changes,
    corrections,
    declarations,
    machines,
    measurements,
    series,
)

_EVERY_METRIC = ""
_FIRST_UNITS = frozenset({"s", "B", "flop", "1", "W", "J", "Hz", "degC"})


def declared_in(rows: pl.DataFrame) -> list[dict[str, object]]:
    """Of rows with `upload_id`, `series_id`, a series and its traits: what is not the guess."""
    found = []
    for row in rows.iter_rows(named=True):
        guess = guessed(*(row[name] for name in SERIES_COLUMNS))
        own = {name: None if row[name] == getattr(guess, name) else row[name] for name in CHOICES}
        if any(own.values()):
            found.append({"upload_id": row["upload_id"], "series_id": row["series_id"], **own})
    return found


def declare(connection: Connection, declared: Sequence[dict[str, object]]) -> None:
    """Store what `declared_in` gave. Within an upload the last word counts."""
    latest = {(row["upload_id"], row["series_id"]): row for row in declared}
    if latest:
        connection.execute(insert(declarations), list(latest.values()))
        _settle(connection, {series_id for _, series_id in latest})


def withdraw(connection: Connection, upload_ids: Sequence[int]) -> None:
    gone = delete(declarations).where(among(declarations.c.upload_id, upload_ids))
    _settle(connection, set(connection.scalars(gone.returning(declarations.c.series_id))))


def apply_corrections(connection: Connection, series_ids: Collection[int]) -> None:
    """For series that are new: a correction also holds for tags that come after it."""
    corrected = select(series.c.id).join(
        corrections,
        (corrections.c.machine_id == series.c.machine_id)
        & (corrections.c.benchmark == series.c.benchmark),
    )
    _settle(connection, set(connection.scalars(corrected.where(among(series.c.id, series_ids)))))


def _settle(connection: Connection, series_ids: Collection[object]) -> None:
    """Give these series the traits that they should have, and have changed ones judged anew."""
    if not series_ids:
        return
    said = []
    for name in CHOICES:
        corrected = select(corrections.c[name]).where(
            corrections.c.machine_id == series.c.machine_id,
            corrections.c.benchmark == series.c.benchmark,
            corrections.c.metric.in_([series.c.metric, _EVERY_METRIC]),
            corrections.c[name].is_not(None),
        )
        declared = select(declarations.c[name]).where(
            declarations.c.series_id == series.c.id, declarations.c[name].is_not(None)
        )
        first = corrected.order_by(corrections.c.metric.desc()).limit(1).scalar_subquery()
        second = declared.order_by(declarations.c.upload_id.desc()).limit(1).scalar_subquery()
        said.append(func.coalesce(first, second).label(f"said_{name}"))
    query = select(series, *said).where(among(series.c.id, series_ids)).order_by(series.c.id)
    changed = []
    for row in connection.execute(query):
        guess = guessed(row.benchmark, row.metric, row.unit, keys_text(row.tags))
        given = {name: word for name in CHOICES if (word := getattr(row, f"said_{name}"))}
        if (traits := replace(guess, **given)) != Traits(row.better, row.resource, row.quantity):
            changed.append({"series": row.id, **asdict(traits)})
    if changed:
        connection.execute(update(series).where(series.c.id == bindparam("series")), changed)
        everything = {"since": EARLIEST, "until": LATEST, "reader": "findings"}
        connection.execute(
            insert(changes), [{"series_id": one["series"], **everything} for one in changed]
        )


def adopt(connection: Connection) -> None:
    """Give traits to the series of a database that had only `better`.

    Where that is not the guess, the upload that began the series declared it, unless the unit is
    one whose direction the first release could not read, such as days/ns.
    """
    began = select(func.min(measurements.c.run_id)).where(measurements.c.series_id == series.c.id)
    rows = connection.execute(select(series).where(series.c.resource == "")).all()
    for row in rows:
        guess = guessed(row.benchmark, row.metric, row.unit, keys_text(row.tags))
        was_misread = direction(row.unit) and not _FIRST_UNITS.issuperset(row.unit.split("/"))
        if row.better != guess.better and not was_misread:
            run = connection.scalar(began.where(series.c.id == row.id)) or 0
            own = {"upload_id": run // RUNS_PER_UPLOAD, "series_id": row.id, "better": row.better}
            connection.execute(insert(declarations).values(own))
    _settle(connection, [row.id for row in rows])


def list_corrections(connection: Connection, machine: str | None) -> list[Correction]:
    column = corrections.c
    names = machines.c.name, column.benchmark, func.nullif(column.metric, _EVERY_METRIC)
    query = select(*names, *(column[name] for name in CHOICES)).join(machines).order_by(*names)
    if machine:
        query = query.where(machines.c.name == machine)
    return [Correction(*row) for row in connection.execute(query)]


def correct(connection: Connection, machine_id: int, correction: Correction) -> None:
    """Replace the earlier correction of these series. One that says nothing only removes it."""
    key = {"machine_id": machine_id, "benchmark": correction.benchmark}
    query = select(series.c.id).filter_by(**key)
    if correction.metric:
        query = query.filter_by(metric=correction.metric)
    series_ids = list(connection.scalars(query))
    key["metric"] = correction.metric or _EVERY_METRIC
    removed = connection.execute(delete(corrections).filter_by(**key)).rowcount
    if not series_ids and not removed:
        what = " ".join(filter(None, [correction.benchmark, correction.metric]))
        raise Refused(
            f"{quoted(correction.machine)} has no series {quoted(what)}; "
            "`nodegauge series list` shows those that it has"
        )
    said = {name: getattr(correction, name) for name in CHOICES}
    if any(said.values()):
        connection.execute(insert(corrections).values(key | said))
    _settle(connection, series_ids)
