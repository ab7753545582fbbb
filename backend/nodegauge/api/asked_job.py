"""Which job is meant by an id, a pasted line of sacct, or nodes and times."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from fastapi import HTTPException
from sqlalchemy import Connection

from nodegauge.formats.jobs.entries import JOB_ID
from nodegauge.formats.jobs.pasted import Pasted, read_pasted
from nodegauge.model import hostlist
from nodegauge.model.batch_job import LONGEST_SILENCE, SACCT_LINE, BatchJob
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.times import read_zone
from nodegauge.store.campaigning import agents
from nodegauge.store.inventory import names
from nodegauge.store.results import hindsight
from nodegauge.store.results.hindsight import JobRun
from nodegauge.store.workload import job_search, job_settings

# Schedulers use ids again. Runs this much older than an id's last belong to another job.
LONGEST_JOB = timedelta(days=14)
# A result, or a line that was pasted in another zone, may be dated this far outside its job.
CLOCK_SLACK = timedelta(days=1)
MOST_WORDS = 20  # of a pasted line, that are looked up as nodes


@dataclass(frozen=True, slots=True)
class Asked:
    """What was given, and then what is on record of it."""

    machine: str | None
    id: str | None
    nodes: list[str]
    since: datetime | None
    until: datetime | None
    record: BatchJob | None = None
    runs: list[JobRun] = field(default_factory=list)


def completed(db: Connection, asked: Asked, now: datetime) -> Asked:
    """With its machine, nodes and times. What was given outranks what is on record."""
    text = (asked.id or "").strip()
    pasted = read_pasted(text)
    # 81273.0 is a step, but 81273.server is an id, and so is whatever a result gives as its job.
    if text and (
        hindsight.job_runs(db, asked.machine, [text]) or job_search.with_id(db, asked.machine, text)
    ):
        pasted = Pasted(text, [], [])
    elif step := JOB_ID.fullmatch(pasted.id or ""):
        pasted = replace(pasted, id=step[1])
    asked = replace(asked, id=pasted.id)
    if pasted.clocks and pasted.words:
        asked = _from_line(db, asked, pasted, now)
    if asked.id:
        asked = _from_records(db, asked, asked.id, now)
    if not (asked.since and (asked.nodes or asked.runs)):
        raise Refused(
            f"give a job's id, or node (a hostlist) and since, or what `{SACCT_LINE}` prints"
        )
    return replace(asked, machine=asked.machine or _machine_of(db, asked.nodes))


def _machines_with(db: Connection, nodes: list[str]) -> list[str]:
    if found := hindsight.machines_with(db, nodes) or job_search.machines_with(db, nodes):
        return found
    known = set(names.known_machines(db).values())
    return sorted(
        name
        for machine_id, name in known
        if not {node.name for node in agents.nodes(db, machine_id)}.isdisjoint(nodes)
    )


def _machine_of(db: Connection, nodes: list[str]) -> str:
    found = _machines_with(db, nodes)
    if not found:
        raise Refused("none of these nodes is known; check their names, or name the machine")
    if len(found) > 1:
        raise Refused(f"{' and '.join(map(quoted, found))} have such nodes; name the machine")
    return found[0]


def _from_line(db: Connection, asked: Asked, pasted: Pasted, now: datetime) -> Asked:
    """Its nodes are the word that names known ones, or else the only one that looks like a list."""
    lists = [word for word in pasted.words if hostlist.is_many(word)]
    known = (
        word
        for word in dict.fromkeys([*lists[:MOST_WORDS], *pasted.words[::-1][:MOST_WORDS]])
        for found in [_machines_with(db, hostlist.nodes_in(word))]
        if found and asked.machine in (None, *found)
    )
    if not (nodes := asked.nodes or hostlist.nodes_in(next(known, None) or "".join(lists[:1]))):
        return asked
    machine = asked.machine or _machine_by_id(db, asked.id, nodes) or _machine_of(db, nodes)
    stored = names.known_machines(db).get(machine)
    zone = job_settings.of_machine(db, stored[0]).time_zone if stored else None
    since, until = pasted.span(read_zone(zone) if zone else UTC) or (None, None)
    if since and pasted.is_running:
        until = max(since, min(now, since + LONGEST_SILENCE))
    line = replace(asked, machine=machine, nodes=nodes)
    # The record of the same run knows its times in UTC, whatever zone the line was printed in.
    if since and asked.id and (record := _record(db, replace(line, since=since), asked.id)):
        return replace(line, record=record)
    return replace(line, since=asked.since or since, until=asked.until or until)


def _machine_by_id(db: Connection, job: str | None, nodes: list[str]) -> str | None:
    records = job_search.with_id(db, None, job) if job else []
    return next((one.machine for one in records if hostlist.nodes_in(one.nodes) == nodes), None)


def _record(db: Connection, asked: Asked, job: str) -> BatchJob | None:
    """Its latest run, or the one that began nearest to the time given."""
    records = job_search.with_id(db, asked.machine, job)
    _only_one({one.machine or "" for one in records})
    if not (since := asked.since):
        return next(iter(records), None)
    near = [r for r in records if r.start - CLOCK_SLACK <= since <= (r.end or since) + CLOCK_SLACK]
    return min(near, key=lambda one: abs(one.start - since), default=None)


def _only_one(machines: set[str]) -> None:
    if len(machines) > 1:
        listed = " and ".join(map(quoted, sorted(machines)))
        raise Refused(f"that job id is known on {listed}; name the machine")


def _from_records(db: Connection, asked: Asked, job: str, now: datetime) -> Asked:
    is_placed = bool(asked.nodes and asked.since)
    if is_placed:
        asked = replace(asked, machine=asked.machine or _machine_of(db, asked.nodes))
    record = asked.record or _record(db, asked, job)
    ids = {job, *(filter(None, [record.id, record.alias]) if record else ())}
    runs = hindsight.job_runs(db, asked.machine, sorted(ids))
    _only_one({run.machine for run in runs} | ({record.machine or ""} if record else set()))
    if record:
        machine, nodes, since = record.machine, hostlist.nodes_in(record.nodes), record.start
        until = record.end or max(since, min(now, since + LONGEST_SILENCE))
    elif asked.since and is_placed:
        machine, nodes, since, until = asked.machine, [], asked.since, asked.until or asked.since
    elif runs:
        runs = [run for run in runs if runs[-1].time - run.time <= LONGEST_JOB]
        machine, nodes = runs[0].machine, list({node for run in runs for node in run.nodes})
        since, until = runs[0].time, runs[-1].time
    else:
        raise _not_found(db, asked.machine, job)
    runs = [run for run in runs if since - CLOCK_SLACK <= run.time <= until + CLOCK_SLACK]
    given = asked.nodes or nodes, asked.since or since, asked.until or until
    return Asked(machine, record.id if record else job, *given, record, runs)


def _not_found(db: Connection, machine: str | None, job: str) -> HTTPException:
    if part := job_search.a_part_of(db, machine, job):
        return HTTPException(404, f"the job {quoted(job)} has several parts; name one, as {part}")
    return HTTPException(
        404,
        f"the job {quoted(job)} is not on record, and no result names it; check the id, or paste "
        f"the line that `{SACCT_LINE}` prints",
    )
