"""The suspects of a machine's spells, sought anew only when their probes or jobs have changed."""

import hashlib
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

import polars as pl
from pydantic import TypeAdapter
from sqlalchemy import Connection

from nodegauge.analysis.faults import span
from nodegauge.analysis.findings import METHOD, Conclusion
from nodegauge.analysis.neighbours.attribution import (
    Attribution,
    Sources,
    attribute,
    spells_of,
    with_attributions,
)
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Surroundings
from nodegauge.store.judging import attributions
from nodegauge.store.workload import batch_jobs, job_search
from nodegauge_worker.histories import Histories

_FOUND = TypeAdapter(list[Attribution])


def attributed(
    db: Connection,
    machine_id: int,
    conclusion: Conclusion,
    every: Mapping[int, JudgedSeries],
    changed: Collection[int],
    setting: Surroundings,
) -> Conclusion:
    jobs_changed, spells = batch_jobs.take_change(db, machine_id), spells_of(conclusion)
    ids, histories = {series.key: key for key, series in every.items()}, Histories(db)
    leads = [ids[fault.sightings[0].series.key] for fault in spells]
    basis = METHOD, leads, [span(fault) for fault in spells], spells and setting.topology().digest
    grounds = hashlib.sha256(repr(basis).encode()).hexdigest()
    is_current = not jobs_changed and not any(key in changed for key in leads)
    if is_current and (kept := attributions.resting_on(db, machine_id, grounds)):
        return with_attributions(conclusion, _FOUND.validate_json(kept))

    def results(series: JudgedSeries, since: float, count: int) -> Results:
        return histories.reader(ids[series.key])(since, count)

    def jobs(since: float, until: float, count: int) -> pl.DataFrame:
        period = (datetime.fromtimestamp(time, UTC) for time in (since, until))
        return job_search.table(db, machine_id, job_search.JobFilter(None, *period), count)

    found = attribute(spells, Sources(results, jobs, setting.topology))
    attributions.save(db, machine_id, grounds, _FOUND.dump_json(found).decode())
    return with_attributions(conclusion, found)
