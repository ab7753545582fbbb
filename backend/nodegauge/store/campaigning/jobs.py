"""The jobs of campaigns, from the plan to their results. Callers hold the machine's lock."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from nodegauge.model.campaign import (
    OPEN_JOB_STATES,
    Job,
    JobReport,
    JobState,
    Order,
    Outcome,
    Purpose,
)
from nodegauge.store import tokens
from nodegauge.store.database import among
from nodegauge.store.tables.campaigns import agents, campaigns, jobs
from nodegauge.store.tables.uploads import uploads

# A job that outwaits its token leaves its result to the agent.
TOKEN_LIFETIME = timedelta(hours=2)
# Another agent's reports are trusted over a silent one's job after this long.
LOST_AFTER = timedelta(minutes=30)
KEPT_FOR = timedelta(days=90)

_IS_OPEN = ~jobs.c.settled & jobs.c.state.in_(OPEN_JOB_STATES)


@dataclass(frozen=True, slots=True)
class Handout:
    """An open job as its agent needs to know it."""

    name: str
    campaign_id: int
    job: Job
    agent: str | None


@dataclass(frozen=True, slots=True)
class Ended:
    """A job whose outcomes have yet to count. They are final unless an upload is `pending`."""

    id: int
    order: Order
    started: bool
    ended_at: datetime
    outcomes: list[Outcome]
    pending: bool


@dataclass(frozen=True, slots=True)
class JobEntry:
    id: int
    name: str
    scheduler_id: str | None
    purpose: Purpose
    state: JobState
    nodes: list[str]
    take: int | None
    created_at: datetime
    ended_at: datetime | None
    detail: str | None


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


def handouts(connection: Connection, machine_id: int) -> list[Handout]:
    query = select(jobs).where(_IS_OPEN, _of_machine(machine_id)).order_by(jobs.c.id)
    rows = connection.execute(query)
    return [Handout(row.name, row.campaign_id, _job(row), row.agent) for row in rows]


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


def withdraw(connection: Connection, job: Job, reason: str, now: datetime) -> None:
    if job.state == "planned":
        connection.execute(delete(jobs).where(jobs.c.id == job.id))
    else:
        _change(connection, job.id, withdrawing=reason, seen_at=func.coalesce(jobs.c.seen_at, now))


def claim(connection: Connection, job_id: int, agent: str, machine: str, now: datetime) -> str:
    """Give a job to an agent, for good. Returns the job's token."""
    token, secret = tokens.create(
        connection, f"job {job_id}", "upload", machine, TOKEN_LIFETIME, "job"
    )
    _change(connection, job_id, state="claimed", agent=agent, token_id=token.id, seen_at=now)
    return secret


def _end(
    connection: Connection, row: Row[*tuple[Any, ...]], report: JobReport, now: datetime
) -> None:
    started = [name for name in report.nodes if name in row.nodes]
    if row.state == "running":
        started = row.nodes
    told = {outcome.node: outcome for outcome in report.outcomes}
    detail = report.detail or "the job ended without a result"
    outcomes = [told.get(name) or Outcome(name, error=detail) for name in started or row.nodes]
    state: JobState = "done" if all(outcome.upload for outcome in outcomes) else "failed"
    detail = next((outcome.error for outcome in outcomes if outcome.error), "")
    if row.withdrawing and not started:
        state, outcomes, detail = "withdrawn", [], row.withdrawing
    _change(
        connection,
        row.id,
        state=state,
        nodes=started or row.nodes,
        take=None if started else row.take,
        scheduler_id=report.scheduler_id or row.scheduler_id,
        ended_at=now,
        node_seconds=report.seconds * len(started),
        detail=detail or None,
        outcomes=[asdict(outcome) for outcome in outcomes],
        settled=not outcomes,
    )
    if row.token_id:
        tokens.revoke(connection, row.token_id)


def record(
    connection: Connection, machine_id: int, agent: str, reports: Sequence[JobReport], now: datetime
) -> None:
    """Any agent may have seen a job in the queue; only its own knows how it ended."""
    by_name = {report.name: report for report in reports}
    for row in connection.execute(select(jobs).where(_IS_OPEN, _of_machine(machine_id))).all():
        report = by_name.get(row.name)
        if report is None or row.state == "planned":
            continue
        if report.state == "ended":
            if row.agent == agent:
                _end(connection, row, report, now)
            continue
        values: dict[str, object] = {"seen_at": now, "scheduler_id": report.scheduler_id}
        if row.state != "running":
            values |= {"state": report.state, "detail": report.detail}
            if got := [name for name in report.nodes if name in row.nodes]:
                values |= {"nodes": got, "take": None}
        _change(connection, row.id, **values)


def end_lost(connection: Connection, machine_id: int, now: datetime) -> None:
    """End the jobs of a silent agent that a working agent has long not seen in the queue."""
    ours = agents.c.machine_id == machine_id
    latest = select(func.max(agents.c.nodes_at)).where(ours).scalar_subquery()
    heard = select(agents.c.seen_at).where(ours, agents.c.id == jobs.c.agent).scalar_subquery()
    lost = func.greatest(jobs.c.seen_at, heard) < latest - LOST_AFTER
    report = JobReport("", "ended", detail="its agent fell silent, and the job is not in the queue")
    for row in connection.execute(
        select(jobs).where(_IS_OPEN, _of_machine(machine_id), lost)
    ).all():
        _end(connection, row, report, now)


def _as_stored(outcome: Outcome, upload: Row[*tuple[Any, ...]] | None) -> Outcome:
    """The agent only knows that an upload was taken, not that it held measurements."""
    if outcome.upload is None or (upload and upload.status != "rejected" and upload.measurements):
        return outcome
    cause = upload.error if upload else "it has been deleted"
    return Outcome(outcome.node, error=outcome.error or f"the result is of no use: {cause}")


def ended(connection: Connection, campaign_id: int, machine: str) -> list[Ended]:
    unsettled = ~jobs.c.settled & jobs.c.ended_at.is_not(None)
    query = select(jobs).where(unsettled, jobs.c.campaign_id == campaign_id).order_by(jobs.c.id)
    rows = connection.execute(query).all()
    sent = {row.id: {o.get(k) for o in row.outcomes for k in ("upload", "across")} for row in rows}
    ids = set[Any]().union(*sent.values()) - {None}
    found = select(uploads.c.id, uploads.c.status, uploads.c.measurements, uploads.c.error).where(
        among(uploads.c.id, ids),
        uploads.c.machines.contains([machine]) | (func.cardinality(uploads.c.machines) == 0),
    )
    stored = {upload.id: upload for upload in connection.execute(found)} if ids else {}
    pending = {upload.id for upload in stored.values() if upload.status == "pending"}
    return [
        Ended(
            row.id,
            _order(row),
            row.take is None,
            row.ended_at,
            [_as_stored(Outcome(**each), stored.get(each["upload"])) for each in row.outcomes],
            not pending.isdisjoint(sent[row.id]),
        )
        for row in rows
    ]


def settle(connection: Connection, job: Ended) -> None:
    error = next((outcome.error for outcome in job.outcomes if outcome.error), None)
    state = "done" if all(outcome.upload for outcome in job.outcomes) else "failed"
    _change(connection, job.id, settled=True, outcomes=[], state=state, detail=error)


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
