"""What the jobs and the clock add to a machine's findings of contention."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nodegauge.analysis.detectors.contention import subject
from nodegauge.analysis.faults import Fault, span
from nodegauge.analysis.findings import Conclusion
from nodegauge.analysis.neighbours.applications import Culprit, find_culprits
from nodegauge.analysis.neighbours.ranking import RankedJobs, rank
from nodegauge.analysis.neighbours.record import Record, read_record
from nodegauge.analysis.neighbours.recurrence import find_patterns
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.topology import Topology
from nodegauge.model.finding import Cause, Finding
from nodegauge.model.jobs_table import jobs_in
from nodegauge.model.plurals import counted
from nodegauge.model.suspect import Suspect

# Bounds on the cost: the time before the latest spell, each probe's results, and the latest jobs.
HORIZON, MOST_RESULTS, MOST_JOBS = 400 * DAY, 200_000, 100_000
MOST_SUSPECTS = 8


@dataclass(frozen=True, slots=True)
class Sources:
    """A series' first so many results from a time on, and the latest so many jobs of a period."""

    results: Callable[[JudgedSeries, float, int], Results]
    jobs: Callable[[float, float, int], pl.DataFrame]
    topology: Callable[[], Topology]


@dataclass(frozen=True, slots=True)
class Attribution:
    """`said` is added to the summary, which everybody may read: it names no application."""

    suspects: list[Suspect] = field(default_factory=list)
    jobs_during: int = 0
    cause: Cause | None = None
    recurs: str | None = None
    said: str = ""


def spells_of(conclusion: Conclusion) -> list[Fault]:
    spells = (fault for fault in conclusion.faults if fault.kind == "contention")
    return sorted(spells, key=lambda fault: (span(fault), fault.sightings[0].series.key))


def attribute(spells: Sequence[Fault], sources: Sources) -> list[Attribution]:
    """One for each spell. The network and each file system have their own culprits."""
    groups, found = defaultdict(list), [Attribution()] * len(spells)
    for at, fault in enumerate(spells):
        groups[subject(fault.sightings[0])].append(at)
    for (is_storage, _), every in groups.items():
        since = max(span(spells[every[-1]])[0] - HORIZON, 0)
        leads = {s.key: s for at in every for s in [spells[at].sightings[0].series]}
        probes = [sources.results(leads[key], since, MOST_RESULTS) for key in sorted(leads)]
        if not (probes := [rows for rows in probes if len(rows)]):
            continue
        first, last = min(p.time[0] for p in probes), max(p.time[-1] for p in probes)
        own = [at for at in every if first <= span(spells[at])[0] <= last]
        jobs = sources.jobs(float(first), float(last), MOST_JOBS)
        topology = sources.topology() if jobs.height and not is_storage else Topology()
        record = read_record(probes, [span(spells[at]) for at in own], jobs, topology)
        for at, one in zip(own, _attributed(record, not is_storage) if own else [], strict=True):
            found[at] = one
    return found


def _attributed(record: Record, is_network: bool) -> list[Attribution]:
    count = len(record.spells)
    rankings = [rank(record, spell, is_network) for spell in range(count)]
    culprits = find_culprits(record.recorded(), [ranking.jobs for ranking in rankings])
    blamed = {spell: culprit for culprit in culprits for spell in culprit.spells}
    found = [_of_jobs(record, one, blamed.get(spell)) for spell, one in enumerate(rankings)]
    for pattern in find_patterns(record.time, record.spells[:, 0]):
        said = f" {len(pattern.spells)} of the {count:,} spells began {pattern.when}, as this did."
        for spell in pattern.spells:
            found[spell] = replace(found[spell], recurs=pattern.when, said=found[spell].said + said)
    return found


def _of_jobs(record: Record, ranking: RankedJobs, culprit: Culprit | None) -> Attribution:
    named = np.isin(ranking.jobs, culprit.jobs if culprit else [])
    shown = np.argsort(~named, kind="stable")[:MOST_SUSPECTS]
    suspects = [
        Suspect(job, round(ranking.fit[at].item(), 2), ranking.shares.get(row), bool(named[at]))
        for at, row, job in zip(
            shown,
            ranking.jobs[shown].tolist(),
            jobs_in(record.jobs[ranking.jobs[shown]]),
            strict=True,
        )
    ]
    if not culprit or not named.any():
        return Attribution(suspects, len(ranking.jobs))
    job = suspects[0].job
    said = f" The job {job.id}, on {counted(job.size, 'node')}, accounts for it"
    if len(culprit.jobs) == 1:
        return Attribution(suspects, len(ranking.jobs), Cause("job", None, job.id), said=f"{said}.")
    spells = f"{len(culprit.spells):,} of {counted(len(record.spells), 'spell')}"
    said += f": its application ran in {spells}"
    cause = Cause("job_name", None, job.name)
    return Attribution(suspects, len(ranking.jobs), cause, said=f"{said}, too often to be chance.")


def with_attributions(conclusion: Conclusion, attributions: Sequence[Attribution]) -> Conclusion:
    """`attributions` are those of `spells_of`."""
    of_fault = dict(zip(map(id, spells_of(conclusion)), attributions, strict=True))
    findings = [
        _told(finding, of_fault[id(fault)]) if id(fault) in of_fault else finding
        for finding, fault in zip(conclusion.findings, conclusion.faults, strict=True)
    ]
    return replace(conclusion, findings=findings)


def _told(finding: Finding, one: Attribution) -> Finding:
    advice = finding.advice
    if one.cause:
        advice = "Talk to that job's user about its traffic, or place it apart from other jobs."
    elif one.recurs:
        advice = "Look for what runs by the clock at that time: a backup, a purge, a cron job."
    elif one.suspects:
        rest = advice.partition(". ")[2]
        advice = (
            f"Of the {counted(one.jobs_during, 'job')} that ran, the job {one.suspects[0].job.id} "
            f"fits it best, but that may be chance. {rest}"
        )
    return replace(
        finding,
        summary=finding.summary + one.said,
        advice=advice,
        causes=[*filter(None, [one.cause]), *finding.causes],
        suspects=[replace(s, job=replace(s.job, machine=finding.machine)) for s in one.suspects],
        jobs_during=one.jobs_during,
        recurs=one.recurs,
    )
