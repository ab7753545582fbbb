"""Why was my job slow?"""

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from nodegauge.analysis import explain
from nodegauge.analysis.explain import Job, Measured
from nodegauge.analysis.observations.series import Series
from nodegauge.api.access import Reader
from nodegauge.api.filters import Time
from nodegauge.api.routes.findings import Nodes, marked
from nodegauge.api.service import Db
from nodegauge.model import hostlist
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.explanation import Explanation
from nodegauge.model.times import read_time
from nodegauge.store import events, examinations, findings, hindsight

router = APIRouter(tags=["findings"])

# Schedulers use ids again. Runs this much older than an id's last belong to another job.
LONGEST_JOB = timedelta(days=14)
MOST_SERIES = 40


def _find_job(db: Db, machine: str | None, job: str) -> tuple[str, list[str], datetime, datetime]:
    runs = hindsight.job_runs(db, machine or None, job)
    if not runs:
        raise HTTPException(
            404,
            f"no result names the job {quoted(job)}; give its nodes and times instead, which "
            "`sacct -X -o NodeList%200,Start,End -j JOB` prints",
        )
    if len(names := sorted({run[0] for run in runs})) > 1:
        raise Refused(
            f"that job id is known on {' and '.join(map(quoted, names))}; name the machine"
        )
    runs = [run for run in runs if runs[-1][2] - run[2] <= LONGEST_JOB]
    return names[0], list({node for run in runs for node in run[1]}), runs[0][2], runs[-1][2]


def _find_machine(db: Db, nodes: list[str]) -> str:
    names = hindsight.machines_with(db, nodes)
    if not names:
        raise Refused("none of these nodes has a result; check their names, or name the machine")
    if len(names) > 1:
        raise Refused(f"{' and '.join(map(quoted, names))} have such nodes; name the machine")
    return names[0]


@router.get("/explanation")
def explain_job(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    job: Annotated[str | None, Query(description="The id of a job that uploaded results")] = None,
    node: Nodes = None,
    since: Time = None,
    until: Time = None,
) -> Explanation:
    """The findings that touched a job, its slowest node, and the network and file system then.

    Give `job`, or `node` and `since`. `machine` is needed only where these do not tell it.
    """
    machine = caller.scope(machine)
    names = hostlist.nodes_in(node) if node else []
    start, end = (read_time(text) if text else None for text in (since, until))
    if job and not (names and start):
        machine, used, first, last = _find_job(db, machine, job)
        names, start, end = names or used, start or first, end or last
    elif not (names and start):
        raise Refused("give a job, or node (a hostlist) and since")
    machine = machine or _find_machine(db, names)
    end = end or start
    if end < start:
        raise Refused("until is before since")

    machine_id = events.machine_id(db, machine, suggest=not caller.machine)
    names.sort(key=hostlist.natural_order)
    subject = Job(
        machine, job or None, names, hindsight.switches(db, machine_id, names, end), start, end
    )
    held = findings.listing(db, findings.Wanted(machine=machine, since=start))
    touching = [stored for stored in held if explain.touches(stored.finding, subject)]
    every = {row.id: Series.of(row) for row in examinations.series_of(db, machine_id)}
    own = hindsight.latest_results(db, machine_id, names, end).partition_by("series")
    own = [rows for rows in own if (one := every.get(rows["series"][0])) and one.judged]
    measured = [
        Measured(
            every[rows["series"][0]], rows, hindsight.fleet_results(db, rows["series"][0], end)
        )
        for rows in sorted(own, key=lambda rows: (-rows.height, rows["series"][0]))[:MOST_SERIES]
    ]
    shared = [key for key, series in every.items() if series.is_shared]
    around = start - explain.PROBE_REACH, end + explain.PROBE_REACH
    counts = hindsight.results_between(db, shared, *around)
    probes = [(every[key], counts.get(key, 0)) for key in shared]
    return explain.explain(subject, list(map(marked, touching)), measured, probes)
