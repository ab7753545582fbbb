"""Finding batch jobs: by id, by nodes and time, by kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl
from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    Text,
    any_,
    func,
    literal,
    select,
    text,
    tuple_,
    union_all,
)
from sqlalchemy.dialects.postgresql import ARRAY

from nodegauge.model.batch_job import BatchJob
from nodegauge.model.jobs_table import JOBS_SCHEMA
from nodegauge.store.tables.batch_jobs import IS_LONG, batch_jobs
from nodegauge.store.tables.measurements import machines

_JOB = batch_jobs.c
_SHORT = timedelta(days=1)
# The index costs by the node, and going through jobs one by one costs by the day. From so many
# nodes on the second is quicker, in a period of up to this length for each node and in all.
_MANY_NODES, _SCANNED_PER_NODE, _MOST_SCANNED = 16, timedelta(hours=12), timedelta(days=90)
_MOST_RUNS = 1000
_Query = Select[*tuple[Any, ...]]

# Where a job stands in a listing: its start, id and machine.
Place = tuple[datetime, str, str]


@dataclass(frozen=True, slots=True)
class JobFilter:
    """The jobs that ran on any of these nodes at some time from `since` to `until`."""

    nodes: Sequence[str] | None = None
    since: datetime | None = None
    until: datetime | None = None


def _jobs(machine_id: int, machine: str) -> _Query:
    own = (_JOB[name] for name in BatchJob.__slots__[1:])
    return select(literal(machine).label("machine"), *own).where(_JOB.machine_id == machine_id)


def _on_nodes(nodes: Sequence[str], wanted: JobFilter) -> ColumnElement[bool]:
    """`&&` has an index, but compares each name with each. `= ANY` looks each up in a hash."""
    names = literal(list(nodes), ARRAY(Text))
    until = wanted.until or datetime.now(UTC)
    longest = min(len(nodes) * _SCANNED_PER_NODE, _MOST_SCANNED)
    if len(nodes) < _MANY_NODES or not wanted.since or until - wanted.since > longest:
        overlaps: ColumnElement[bool] = _JOB.members.overlap(names)
        return overlaps
    member = func.unnest(_JOB.members).column_valued()
    return select(member).where(member == any_(names)).offset(0).correlate(batch_jobs).exists()


def _parts(query: _Query, wanted: JobFilter) -> list[_Query]:
    """Queries that find the wanted jobs between them, each through an index. The later first."""
    if wanted.until:
        query = query.where(_JOB.start <= wanted.until)
    parts = [query]
    if wanted.since:
        query, edge = query.where(_JOB.until >= wanted.since), wanted.since - _SHORT
        parts = [query.where(_JOB.start >= edge), query.where(_JOB.start < edge, text(IS_LONG))]
    # Conditions are tried in their order, and this one is the dearest.
    nodes = wanted.nodes
    return parts if nodes is None else [part.where(_on_nodes(nodes, wanted)) for part in parts]


def _latest(query: _Query, wanted: JobFilter, limit: int) -> CompoundSelect[*tuple[Any, ...]]:
    recent, *long = _parts(query, wanted)
    # Sorted by an expression, the long ones are not sought by walking through all earlier jobs.
    start = _JOB.start + timedelta()
    return union_all(
        recent.order_by(_JOB.start.desc(), _JOB.id.desc()).limit(limit),
        *(part.order_by(start.desc(), _JOB.id.desc()).limit(limit) for part in long),
    )


def _machines(connection: Connection, only: str | None) -> list[tuple[int, str]]:
    query = select(machines.c.id, machines.c.name)
    return [(id_, name) for id_, name in connection.execute(query) if only in (None, name)]


def listing(
    connection: Connection, machine: str | None, wanted: JobFilter, after: Place | None, limit: int
) -> list[BatchJob]:
    """The latest start first."""
    found: list[BatchJob] = []
    for machine_id, name in _machines(connection, machine):
        query = _jobs(machine_id, name)
        if after:
            place = tuple_(_JOB.start, _JOB.id)
            query = query.where(place <= after[:2] if name < after[2] else place < after[:2])
        found += [BatchJob(*row) for row in connection.execute(_latest(query, wanted, limit))]
    # Ids of one moment stay in the database's order, which the cursor is compared in.
    if machine is None:
        ids = func.unnest(literal(list({job.id for job in found}), ARRAY(Text))).column_valued()
        rank = {id_: at for at, id_ in enumerate(connection.scalars(select(ids).order_by(ids)))}
        found.sort(key=lambda job: (rank[job.id], job.machine or ""), reverse=True)
    return sorted(found, key=lambda job: job.start, reverse=True)[:limit]


def count(connection: Connection, machine_id: int, wanted: JobFilter) -> int:
    query = select(func.count()).where(_JOB.machine_id == machine_id)
    return sum(connection.scalar(part) or 0 for part in _parts(query, wanted))


def largest(
    connection: Connection, machine_id: int, machine: str, wanted: JobFilter, limit: int
) -> list[BatchJob]:
    parts = _parts(_jobs(machine_id, machine), wanted)
    query = union_all(*(part.order_by(_JOB.size.desc(), _JOB.id).limit(limit) for part in parts))
    return [BatchJob(*row) for row in connection.execute(query)]


def with_id(connection: Connection, machine: str | None, job: str) -> list[BatchJob]:
    """Its runs, on any machine unless one is named, the latest first."""
    own = (_JOB[name] for name in BatchJob.__slots__[1:])
    query = select(machines.c.name, *own).join_from(batch_jobs, machines)
    query = query.where((_JOB.id == job) | (_JOB.alias == job))
    query = query.where(machines.c.name == machine) if machine else query
    found = [BatchJob(*row) for row in connection.execute(query.limit(_MOST_RUNS))]
    return sorted(found, key=lambda one: one.start, reverse=True)


def a_part_of(connection: Connection, machine: str | None, job: str) -> str | None:
    """The id of the first task of an array, or of the first part of a heterogeneous job."""
    parts = [f"{job}{tail}" for tail in ("_0", "_1", "+0")]
    query = select(_JOB.id).join_from(batch_jobs, machines).where(_JOB.id.in_(parts))
    query = query.where(machines.c.name == machine) if machine else query
    return min(connection.scalars(query.limit(_MOST_RUNS)), default=None)


def earlier_seconds(
    connection: Connection, machine_id: int, job: BatchJob, limit: int
) -> list[float]:
    """How long the latest completed jobs of the same name, user and size took before this one."""
    kind = select(_JOB.kind).filter_by(machine_id=machine_id, start=job.start, id=job.id)
    query = select(_JOB.start, _JOB.until).where(
        _JOB.kind == kind.scalar_subquery().correlate(None),
        _JOB.machine_id == machine_id,
        _JOB.start < job.start,
        _JOB.name.is_not(None),
        _JOB.end.is_not(None),
        func.coalesce(_JOB.state, "COMPLETED") == "COMPLETED",
    )
    rows = connection.execute(query.order_by(_JOB.start.desc()).limit(limit))
    return [(end - start).total_seconds() for start, end in rows]


def table(connection: Connection, machine_id: int, wanted: JobFilter, limit: int) -> pl.DataFrame:
    """The latest so many, with `JOBS_SCHEMA`."""
    rows = connection.execute(_latest(_jobs(machine_id, ""), wanted, limit)).all()
    frame = pl.DataFrame([tuple(row) for row in rows], JOBS_SCHEMA, orient="row")
    return frame.sort("start", "id").tail(limit)


def machines_with(connection: Connection, nodes: Sequence[str]) -> list[str]:
    on_them = _JOB.members.overlap(literal(list(nodes), ARRAY(Text)))
    return [
        name
        for machine_id, name in _machines(connection, None)
        if connection.scalar(
            select(_JOB.id).filter_by(machine_id=machine_id).where(on_them).limit(1)
        )
    ]
