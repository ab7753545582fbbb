"""Why was my job slow?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from nodegauge.analysis.explain import Hindsight, explain, neighbours, resources, speed
from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.explain.nodes import Measured, Past
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.topology import Topology
from nodegauge.api.access import Caller, Reader
from nodegauge.api.asked_job import Asked, completed
from nodegauge.api.filters import Time
from nodegauge.api.routes.findings import Nodes
from nodegauge.api.service import Db
from nodegauge.model import hostlist
from nodegauge.model.errors import Refused
from nodegauge.model.explanation import Explanation
from nodegauge.model.finding import Finding
from nodegauge.model.times import read_moment
from nodegauge.store.campaigning import campaigns
from nodegauge.store.inventory import places
from nodegauge.store.judging import events, examinations, findings, verdicts
from nodegauge.store.judging.findings import marked
from nodegauge.store.results import hindsight
from nodegauge.store.workload import job_search

router = APIRouter(tags=["findings"])

MOST_SERIES, MOST_PROBES, MOST_REPORTED = 40, 8, 5
USUAL_RESULTS = 500


def _past(
    db: Db,
    machine_id: int,
    job: AskedJob,
    every: Mapping[int, JudgedSeries],
    held: Sequence[Finding],
) -> Past:
    own = hindsight.latest_results(db, machine_id, job.nodes, job.until).partition_by("series")
    own = [rows for rows in own if (one := every.get(rows["series"][0])) and one.judged]
    measured = [
        Measured(every[key], rows, hindsight.fleet_results(db, key, job.until))
        for rows in sorted(own, key=lambda rows: (-rows.height, rows["series"][0]))[:MOST_SERIES]
        for key in [rows["series"][0]]
    ]
    later = [one for one in held if job.is_followed_by(one)]
    named = {node for one in later if one.nodes for node in job.nodes_in(one)}
    shown = {(e.benchmark, e.metric) for one in later for e in one.evidence}
    showing = [key for key, series in every.items() if series.key[:2] in shown]
    return Past(
        measured,
        verdicts.stored(db, machine_id, job.machine, job.nodes),
        later,
        hindsight.next_tests(db, machine_id, sorted(named), showing, job.until),
        {one.summary for one in held if one.kind == "change" and not one.nodes},
    )


def _probes(db: Db, job: AskedJob, every: Mapping[int, JudgedSeries]) -> list[resources.Probed]:
    reach, found = resources.PROBE_REACH, []
    shared = [key for key, series in every.items() if series.is_shared and series.judged]
    counts = hindsight.results_between(db, shared, job.since - reach, job.until + reach)
    for resource in ("network", "storage"):
        own = [key for key in counts if every[key].resource == resource]
        own.sort(key=lambda key: (every[key].quantity != "speed", -counts[key], key))
        for key in own[:MOST_PROBES]:
            near = hindsight.results_near(db, key, job.since, job.until, reach)
            usual = hindsight.earlier_values(db, key, job.until + reach, None, USUAL_RESULTS)
            found.append(resources.Probed(every[key], counts[key], near, usual))
    return found


def _reported(db: Db, asked: Asked, every: Mapping[int, JudgedSeries]) -> list[speed.Reported]:
    """A test of one node says nothing of the job that it ran in."""
    results = [
        (key, size, value)
        for key, size, value in hindsight.job_results(db, [run.id for run in asked.runs])
        if key in every and every[key].judged and every[key].quantity == "speed"
        if size > 1 or every[key].resource == "application"
    ]
    results.sort(key=lambda one: (*speed.telling_first(every[one[0]], one[2]), -one[1]))
    return [
        speed.Reported(every[key], value, earlier)
        for key, size, value in results[:MOST_REPORTED]
        for earlier in [
            hindsight.earlier_values(db, key, asked.runs[0].time, size, speed.MOST_EARLIER)
        ]
    ]


def _beside(db: Db, machine_id: int, job: AskedJob, caller: Caller) -> neighbours.Bystanders:
    during = job_search.JobFilter(None, job.since, job.until)
    found = [
        other if caller.sees_names else other.anonymous()
        for nodes in (None, job.topology.under(*job.places), job.nodes)
        for other in job_search.largest(
            db,
            machine_id,
            job.machine,
            replace(during, nodes=nodes),
            2 * neighbours.MOST_NEIGHBOURS,
        )
    ]
    return neighbours.Bystanders(found, job_search.count(db, machine_id, during))


@router.get("/explanation")
def explain_job(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    job: Annotated[str | None, Query(description="A job's id, or its line of sacct")] = None,
    node: Nodes = None,
    since: Time = None,
    until: Time = None,
) -> Explanation:
    """How slow a job was; its nodes, switches and file system; who ran beside it; what to do.

    Give `job`, or `node` and `since`. `machine` is needed only where these do not tell it.
    """
    start, end = read_moment(since), read_moment(until)
    given = hostlist.nodes_in(node) if node else [], start, end
    asked = completed(db, Asked(caller.scope(machine) or None, job, *given), datetime.now(UTC))
    assert asked.machine and asked.since
    if (end := asked.until or asked.since) < asked.since:
        raise Refused("until is before since")

    machine_id = events.machine_id(db, asked.machine, suggest=not caller.machine)
    names, record = sorted(asked.nodes, key=hostlist.natural_order), asked.record
    topology = Topology.told(places.named(db, machine_id), places.reported(db, machine_id))
    if not topology.paths.keys() >= set(names):
        topology = topology.with_spans(places.spans(db, machine_id))
    subject = AskedJob(
        *(asked.machine, asked.id, names, asked.since, end, topology),
        record.anonymous() if record and not caller.sees_names else record,
        tuple({switch for run in asked.runs for switch in run.switches}),
    )
    held = findings.listing(db, findings.FindingFilter(machine=asked.machine, since=asked.since))
    every = {row.id: JudgedSeries.of(row) for row in examinations.series_of(db, machine_id)}
    known = Hindsight(
        [marked(one, caller.sees_names) for one in held if subject.is_touched_by(one.finding)],
        list(every.values()),
        _reported(db, asked, every),
        job_search.earlier_seconds(db, machine_id, record, speed.MOST_EARLIER) if record else [],
        _past(db, machine_id, subject, every, [one.finding for one in held]),
        _probes(db, subject, every),
        _beside(db, machine_id, subject, caller),
        campaigns.is_judged(db, machine_id),
    )
    return explain(subject, known)
