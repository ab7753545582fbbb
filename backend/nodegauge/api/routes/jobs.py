"""The jobs of batch systems: listing them, an agent's report of them, and their settings."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from nodegauge.api.access import Admin, Agent, Reader
from nodegauge.api.filters import Time
from nodegauge.api.paging import Cursor, Limit, paged, read_cursor
from nodegauge.api.routes.findings import Nodes
from nodegauge.api.service import Db, Wake
from nodegauge.model import hostlist, limits
from nodegauge.model.batch_job import NODES_OF_JOBS, BatchJob, JobSettings
from nodegauge.model.errors import Refused
from nodegauge.model.jobs_table import jobs_table
from nodegauge.model.listing import Page
from nodegauge.model.sections import Name
from nodegauge.model.tags import checked_text
from nodegauge.model.times import LATEST, read_duration, read_moment, read_zone
from nodegauge.store.inventory import names
from nodegauge.store.workload import batch_jobs, job_search, job_settings

router = APIRouter(tags=["jobs"])

Word = Annotated[str, StringConstraints(max_length=limits.NAME_CHARACTERS, pattern=r"^[^\x00]*$")]
Seconds = Annotated[int, Field(ge=0, lt=LATEST.timestamp(), description="Since 1970")]


class SeenJob(BaseModel):
    id: Annotated[Word, StringConstraints(min_length=1)]
    start: Seconds
    end: Seconds | None = None
    nodes: str
    state: Word | None = None
    partition: Word | None = None
    name: Word | None = None
    user: Word | None = None
    alias: Word | None = None


class SeenJobs(BaseModel):
    machine: Name
    jobs: list[SeenJob]
    whole: bool = Field(False, description="Every job that runs is among them")


class Recorded(BaseModel):
    recording: bool


class NewSettings(BaseModel, extra="forbid"):
    """Fields that are left out stay as they are; null clears one."""

    recording: bool = True
    keep: str | None = Field(None, description="How long after its end a job is kept, as 90d")
    time_zone: str | None = Field(None, description="Of files that name none, as Europe/Berlin")


@router.get("/jobs")
def list_jobs(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    node: Nodes = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[BatchJob]:
    """The jobs that ran on any of these nodes at some time in the period, the latest first.

    `name` and `user` are null for the role read.
    """
    start, end = read_moment(since), read_moment(until)
    if start and end and end < start:
        raise Refused("until is before since")
    wanted = job_search.JobFilter(hostlist.nodes_in(node) if node else None, start, end)
    after = read_cursor(cursor, tuple[datetime, str, str])
    found = job_search.listing(db, caller.scope(machine) or None, wanted, after, limit + 1)
    shown = found if caller.sees_names else [job.anonymous() for job in found]
    return paged(shown, limit, lambda job: (job.start, job.id, job.machine))


def _batch_job(seen: SeenJob) -> BatchJob:
    start = datetime.fromtimestamp(seen.start, UTC)
    end = None if seen.end is None else datetime.fromtimestamp(max(seen.end, seen.start), UTC)
    nodes = checked_text(seen.nodes, "the hostlist", limits.HOSTLIST_CHARACTERS)
    words = seen.state, seen.partition, seen.name, seen.user, seen.alias
    return BatchJob(None, seen.id, start, end, nodes, hostlist.count(nodes), *words)


@router.post("/agents/jobs")
def report_jobs(seen: SeenJobs, caller: Agent, db: Db, wake: Wake) -> Recorded:
    """The jobs that run, and those that ended lately. Any may be reported more than once."""
    machine = caller.scope(seen.machine)
    machine_id = names.machine_ids(db, [machine])[machine]
    settings, now = job_settings.of_machine(db, machine_id), datetime.now(UTC)
    if not settings.recording:
        return Recorded(recording=False)
    jobs, listed = [], 0
    for job in map(_batch_job, seen.jobs):
        if (listed := listed + job.size) > NODES_OF_JOBS:
            raise Refused(f"these jobs are over the limit of {NODES_OF_JOBS:,} nodes in all")
        if not (settings.keep and job.end and now - job.end > timedelta(seconds=settings.keep)):
            jobs.append(job)
    if batch_jobs.report(db, machine_id, jobs_table(jobs), now, whole=seen.whole):
        wake("judge")
    return Recorded(recording=True)


@router.get("/job-settings")
def get_job_settings(machine: str, caller: Reader, db: Db) -> JobSettings:
    known = names.known_machines(db).get(caller.scope(machine))
    return job_settings.of_machine(db, known[0]) if known else JobSettings()


@router.patch("/job-settings")
def change_job_settings(
    machine: str, new: NewSettings, caller: Admin, db: Db, wake: Wake
) -> JobSettings:
    """They may be set before the machine's first upload. Jobs older than `keep` are deleted."""
    if not (machine := checked_text(caller.scope(machine), "the machine")):
        raise Refused("name the machine")
    machine_id = names.machine_ids(db, [machine])[machine]
    settings, given = job_settings.of_machine(db, machine_id), new.model_fields_set
    if "recording" in given:
        settings = replace(settings, recording=new.recording)
    if "keep" in given:
        settings = replace(
            settings, keep=read_duration(new.keep).total_seconds() if new.keep else None
        )
    if "time_zone" in given:
        settings = replace(
            settings, time_zone=read_zone(new.time_zone).key if new.time_zone else None
        )
    job_settings.save(db, machine_id, settings)
    wake("expire")
    return settings
