"""A job from its claim to its settling: what reports, its loss and its uploads make of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from nodegauge.model.campaign import Job, JobReport, JobState, JobUpload, Outcome, StoredJob
from nodegauge.model.hostlist import short_name

# A job that outwaits its token leaves its result to the agent.
TOKEN_LIFETIME = timedelta(hours=2)
# Another agent's reports are trusted over a silent one's job after this long.
LOST_AFTER = timedelta(minutes=30)
KEPT_FOR = timedelta(days=90)


def in_our_names(job: JobReport) -> JobReport:
    outcomes = tuple(replace(one, node=short_name(one.node)) for one in job.outcomes)
    return replace(job, nodes=tuple(map(short_name, job.nodes)), outcomes=outcomes)


def claimed(job: StoredJob, agent: str, token_id: int, now: datetime) -> StoredJob:
    """It is that agent's for good."""
    return replace(job, state="claimed", agent=agent, token_id=token_id, seen_at=now)


def can_withdraw(job: Job) -> bool:
    return job.state != "running" and not job.withdrawing


def can_drop(job: Job) -> bool:
    """No agent has it, so none needs to be asked to withdraw it."""
    return job.state == "planned"


def _result(outcomes: Sequence[Outcome]) -> tuple[JobState, str | None]:
    state: JobState = "done" if all(outcome.upload for outcome in outcomes) else "failed"
    return state, next((outcome.error for outcome in outcomes if outcome.error), None)


def _got(job: StoredJob, report: JobReport) -> tuple[str, ...]:
    return tuple(name for name in report.nodes if name in job.order.nodes)


def _ended(job: StoredJob, report: JobReport, now: datetime) -> StoredJob:
    started = job.order.nodes if job.state == "running" else _got(job, report)
    order = replace(job.order, nodes=started, take=None) if started else job.order
    told = {outcome.node: outcome for outcome in report.outcomes}
    cause = report.detail or "the job ended without a result"
    outcomes = tuple(told.get(name) or Outcome(name, error=cause) for name in order.nodes)
    state, detail = _result(outcomes)
    if job.withdrawing and not started:
        state, outcomes, detail = "withdrawn", (), job.withdrawing
    return replace(
        job,
        state=state,
        order=order,
        scheduler_id=report.scheduler_id or job.scheduler_id,
        ended_at=now,
        node_seconds=report.seconds * len(started),
        detail=detail,
        outcomes=outcomes,
        settled=not outcomes,
    )


def reported(job: StoredJob, report: JobReport, agent: str, now: datetime) -> StoredJob | None:
    """Any agent may have seen a job in the queue; only its own knows how it ended."""
    if job.state == "planned":
        return None
    if report.state == "ended":
        return _ended(job, report, now) if job.agent == agent else None
    job = replace(job, seen_at=now, scheduler_id=report.scheduler_id)
    if job.state == "running":
        return job
    got = _got(job, report)
    order = replace(job.order, nodes=got, take=None) if got else job.order
    return replace(job, state=report.state, detail=report.detail, order=order)


def lost(
    job: StoredJob, agent_seen_at: datetime | None, queue_seen_at: datetime | None, now: datetime
) -> StoredJob | None:
    """Ends the job of a silent agent that a working agent has long not seen in the queue."""
    last = max(filter(None, (job.seen_at, agent_seen_at)), default=None)
    if not last or not queue_seen_at or last >= queue_seen_at - LOST_AFTER:
        return None
    cause = "its agent fell silent, and the job is not in the queue"
    return _ended(job, JobReport(job.name, "ended", detail=cause), now)


def uploads_named(jobs: Iterable[StoredJob]) -> set[int]:
    named = (each for job in jobs for one in job.outcomes for each in (one.upload, one.across))
    return {upload for upload in named if upload is not None}


def is_awaited(job: StoredJob, uploads: Mapping[int, JobUpload]) -> bool:
    """Its outcomes are final only once its uploads have been read."""
    return any(uploads[one].status == "pending" for one in uploads_named([job]) if one in uploads)


def _as_stored(outcome: Outcome, uploads: Mapping[int, JobUpload]) -> Outcome:
    if outcome.upload is None:
        return outcome
    upload = uploads.get(outcome.upload)
    if upload and upload.status != "rejected" and upload.measurements:
        return outcome
    cause = upload.error if upload else "it has been deleted"
    return Outcome(outcome.node, error=outcome.error or f"the result is of no use: {cause}")


def final_outcomes(job: StoredJob, uploads: Mapping[int, JobUpload]) -> list[Outcome]:
    """The agent only knows that an upload was taken, not that it held measurements."""
    return [_as_stored(outcome, uploads) for outcome in job.outcomes]


def settled(job: StoredJob, outcomes: Sequence[Outcome]) -> StoredJob:
    state, detail = _result(outcomes)
    return replace(job, state=state, detail=detail, outcomes=(), settled=True)


def kept_since(round_since: datetime, now: datetime) -> datetime:
    """The jobs of the current round stay however old, since they count against its node-hours."""
    return min(round_since, now - KEPT_FOR)
