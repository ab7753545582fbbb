"""The jobs of campaigns, from the plan to their results. Callers hold the machine's lock."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from nodegauge.model.campaign import (
    OPEN_JOB_STATES,
    Job,
    JobUpload,
    Order,
    Outcome,
    Purpose,
    StoredJob,
)
from nodegauge.model.campaign_answer import JobEntry
from nodegauge.store import tokens
from nodegauge.store.database import among
from nodegauge.store.tables.campaigns import agents, campaigns, jobs
from nodegauge.store.tables.uploads import uploads

_IS_OPEN = ~jobs.c.settled & jobs.c.state.in_(OPEN_JOB_STATES)


def _order(row: Row[*tuple[Any, ...]]) -> Order:
    return Order(tuple(row.nodes), row.take, row.purpose, row.partition, row.memory_mode)


def _job(row: Row[*tuple[Any, ...]]) -> Job:
    return Job(row.id, _order(row), row.state, row.created_at, row.withdrawing is not None)


def _of_machine(machine_id: int) -> ColumnElement[bool]:
    ids = select(campaigns.c.id).where(campaigns.c.machine_id == machine_id)
    return jobs.c.campaign_id.in_(ids)


def _change(connection: Connection, job_id: int, **values: object) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))


def open_jobs(connection: Connection, campaign_id: int) -> list[Job]:
    query = select(jobs).where(_IS_OPEN, jobs.c.campaign_id == campaign_id).order_by(jobs.c.id)
    return [_job(row) for row in connection.execute(query)]


def unsettled_campaigns(connection: Connection) -> set[int]:
    return set(connection.scalars(select(jobs.c.campaign_id).where(~jobs.c.settled).distinct()))


def _stored(row: Row[*tuple[Any, ...]]) -> StoredJob:
    made: dict[str, Any] = {
        "order": _order(row),
        "outcomes": tuple(Outcome(**one) for one in row.outcomes),
    }
    return StoredJob(**{n: made[n] if n in made else row._mapping[n] for n in StoredJob.__slots__})


def of_machine(connection: Connection, machine_id: int) -> list[StoredJob]:
    """The open ones."""
    query = select(jobs).where(_IS_OPEN, _of_machine(machine_id)).order_by(jobs.c.id)
    return [_stored(row) for row in connection.execute(query)]


def with_report_times(
    connection: Connection, machine_id: int
) -> list[tuple[StoredJob, datetime | None, datetime | None]]:
    """Each open job, when its agent last reported, and when any agent last saw the queue."""
    ours = agents.c.machine_id == machine_id
    latest = select(func.max(agents.c.nodes_at)).where(ours).scalar_subquery()
    heard = select(agents.c.seen_at).where(ours, agents.c.id == jobs.c.agent).scalar_subquery()
    query = select(jobs, heard.label("heard"), latest.label("latest"))
    rows = connection.execute(query.where(_IS_OPEN, _of_machine(machine_id)))
    return [(_stored(row), row.heard, row.latest) for row in rows]


def add(connection: Connection, campaign_id: int, orders: Sequence[Order], now: datetime) -> None:
    # The name is how a job is found again in the queue, so no other server may ever use it.
    rows = [
        asdict(order)
        | {"nodes": list(order.nodes), "name": f"nodegauge-{secrets.token_hex(6)}"}
        | {"campaign_id": campaign_id, "state": "planned", "created_at": now}
        for order in orders
    ]
    if rows:
        connection.execute(insert(jobs), rows)


def save(connection: Connection, job: StoredJob) -> None:
    values = asdict(job)
    for fixed in ("id", "name", "campaign_id", "created_at", "order"):
        del values[fixed]
    _change(connection, job.id, **values, nodes=list(job.order.nodes), take=job.order.take)


def end(connection: Connection, job: StoredJob) -> None:
    """Save a job that has ended, and revoke its token."""
    save(connection, job)
    if job.token_id:
        tokens.revoke(connection, job.token_id)


def remove(connection: Connection, job_id: int) -> None:
    connection.execute(delete(jobs).where(jobs.c.id == job_id))


def mark_withdrawing(connection: Connection, job_id: int, reason: str, now: datetime) -> None:
    _change(connection, job_id, withdrawing=reason, seen_at=func.coalesce(jobs.c.seen_at, now))


def ended(connection: Connection, campaign_id: int) -> list[StoredJob]:
    """Those whose outcomes have yet to count."""
    unsettled = ~jobs.c.settled & jobs.c.ended_at.is_not(None)
    query = select(jobs).where(unsettled, jobs.c.campaign_id == campaign_id).order_by(jobs.c.id)
    return [_stored(row) for row in connection.execute(query)]


def uploads_of(connection: Connection, machine: str, ids: Collection[int]) -> dict[int, JobUpload]:
    """Without those that are deleted, or that hold only another machine's results."""
    found = select(uploads.c.id, uploads.c.status, uploads.c.measurements, uploads.c.error).where(
        among(uploads.c.id, ids),
        uploads.c.machines.contains([machine]) | (func.cardinality(uploads.c.machines) == 0),
    )
    return {row[0]: JobUpload(*row[1:]) for row in connection.execute(found)} if ids else {}


def spent_hours(connection: Connection, campaign_id: int, since: datetime) -> float:
    query = select(func.sum(jobs.c.node_seconds)).where(
        jobs.c.campaign_id == campaign_id, jobs.c.ended_at >= since
    )
    return float(connection.scalar(query) or 0) / 3600


def tested(
    connection: Connection, campaign_id: int, purpose: Purpose, since: datetime
) -> dict[str, int]:
    """How many jobs of this purpose have come to an end on each node since then."""
    node = func.unnest(jobs.c.nodes).label("node")
    query = select(node, func.count()).where(
        jobs.c.campaign_id == campaign_id,
        jobs.c.purpose == purpose,
        jobs.c.created_at >= since,
        jobs.c.state.in_(("done", "failed")),
    )
    return {name: count for name, count in connection.execute(query.group_by("node"))}  # noqa: C416


def page(
    connection: Connection, campaign_id: int, before: int | None, limit: int
) -> list[JobEntry]:
    query = select(*(jobs.c[name] for name in JobEntry.__slots__)).where(
        jobs.c.campaign_id == campaign_id, jobs.c.id < (before or 2**63 - 1)
    )
    rows = connection.execute(query.order_by(jobs.c.id.desc()).limit(limit))
    return [JobEntry(*row) for row in rows]


def forget_old(connection: Connection, campaign_id: int, before: datetime) -> None:
    old = jobs.c.settled & (jobs.c.created_at < before) & (jobs.c.ended_at < before)
    connection.execute(delete(jobs).where(jobs.c.campaign_id == campaign_id, old))
