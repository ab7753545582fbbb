"""Signs of life, and the size of what waits."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, delete, func, or_, select
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.progress import WorkerProgress
from nodegauge.store.inventory import names
from nodegauge.store.tables.measurements import LATER, changes, machines, series
from nodegauge.store.tables.uploads import heartbeats, uploads

HEARTBEAT_EVERY = timedelta(seconds=10)
SILENT_AFTER = 6 * HEARTBEAT_EVERY


@dataclass(frozen=True, slots=True)
class Health:
    pending: int
    oldest_pending: timedelta
    rejected: int
    series_behind: int  # with changes that findings or summaries have yet to take in
    database_bytes: int


def beat(connection: Connection) -> None:
    connection.execute(
        insert(heartbeats)
        .values(name="worker", seen_at=func.now())
        .on_conflict_do_update(index_elements=["name"], set_={"seen_at": func.now()})
    )


def silence(connection: Connection) -> timedelta | None:
    """How long ago a worker last answered beat; None if none ever has."""
    age: timedelta | None = connection.scalar(select(func.now() - func.max(heartbeats.c.seen_at)))
    return age


def workers_answer(connection: Connection) -> bool:
    age = silence(connection)
    return age is not None and age < SILENT_AFTER


def read(connection: Connection) -> Health:
    pending = uploads.c.status == "pending"
    query = select(
        func.count().filter(pending),
        func.now() - func.coalesce(func.min(uploads.c.received_at).filter(pending), func.now()),
        func.count().filter(uploads.c.status == "rejected"),
        select(func.count(changes.c.series_id.distinct()))
        .where(changes.c.reader != LATER)
        .scalar_subquery(),
        func.pg_database_size(func.current_database()),
    ).where(uploads.c.status != "done")
    figures: list[Any] = list(connection.execute(query).one())
    return Health(*figures)


def progress(connection: Connection, machine: str | None) -> WorkerProgress:
    unread = select(func.min(uploads.c.received_at)).where(uploads.c.status == "pending")
    changed = select(func.min(changes.c.received_at)).join_from(
        changes, series, series.c.id == changes.c.series_id
    )
    if machine:
        known = names.known_machines(connection)
        found = known.get(machine, (None, machine))
        spellings = [machine, *(name for name, one in known.items() if one == found)]
        unnamed = func.cardinality(uploads.c.machines) == 0
        unread = unread.where(or_(unnamed, uploads.c.machines.overlap(spellings)))
        changed = changed.where(series.c.machine_id == found[0])
    # One statement: an upload leaves the pending ones as its changes appear.
    oldest = (
        func.least(
            func.now(),
            unread.scalar_subquery(),
            changed.where(changes.c.reader == reader).scalar_subquery(),
        )
        for reader in ("findings", "summaries")
    )
    now, judged, summarized = connection.execute(select(func.now(), *oldest)).one()
    revised = changed.with_only_columns(series.c.machine_id).where(
        changes.c.reader == "findings", changes.c.removal
    )
    revising = list(connection.scalars(select(machines.c.name).where(machines.c.id.in_(revised))))
    return WorkerProgress(now, judged, summarized, workers_answer(connection), revising)


def forget_heartbeat(connection: Connection) -> None:
    """For a start of the whole service: the workers that answered then are gone."""
    connection.execute(delete(heartbeats))
