"""Published evaluations, repeated on a machine's results."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from sqlalchemy import Connection

from nodegauge.api.access import Reader
from nodegauge.api.filters import Time
from nodegauge.api.service import Db
from nodegauge.model import limits
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import quoted
from nodegauge.model.listing import Page
from nodegauge.model.measurement import Measurement
from nodegauge.model.paper import Paper, Repetition
from nodegauge.model.selection import Period, Selection
from nodegauge.model.times import read_moment
from nodegauge.papers import outline
from nodegauge.papers.repeating import repeat
from nodegauge.papers.results import CONTEXT_KEYS, LATEST_RESULTS, boot_time
from nodegauge.store.inventory import catalogue, machines
from nodegauge.store.results import measurements, samples

router = APIRouter(prefix="/papers", tags=["papers"])

# Of one benchmark, about so many results are read, and of each series at least a few.
RESULTS_PER_BENCHMARK, FEWEST_RESULTS = 10_000, 20
RUNS_FOR_UPTIME = 200


@dataclass(frozen=True, slots=True)
class _Stored:
    db: Connection
    period: Period
    series: dict[str, list[Series]]

    def results(self, machine: str, benchmark: str, metrics: frozenset[str]) -> list[Measurement]:
        wanted = {
            one.id: one
            for one in self.series[machine]
            if one.metric in metrics and fnmatchcase(one.benchmark, benchmark)
        }
        large = sum(one.results > FEWEST_RESULTS for one in wanted.values())
        each = min(max(RESULTS_PER_BENCHMARK // max(large, 1), FEWEST_RESULTS), LATEST_RESULTS)
        sample = samples.latest(self.db, list(wanted), self.period, each, CONTEXT_KEYS)
        found = []
        for key, time, node, value, _, *texts in sample.iter_rows():
            one = wanted[key]
            keys = zip((*CONTEXT_KEYS, "origin"), (*texts, one.origin), strict=True)
            context = {name: text for name, text in keys if text}
            whole = node if node and len(node) <= limits.NAME_CHARACTERS else None
            what = (one.benchmark, one.metric, value, one.unit, one.better, one.tags, context)
            found.append(Measurement(machine, whole, time, *what, resource=one.resource))
        return found

    def booted(self, machine: str, nodes: str, time: datetime) -> datetime | None:
        selection = Selection(machine, nodes, until=time + timedelta(microseconds=1))
        runs = measurements.newest_runs(self.db, selection, None, RUNS_FOR_UPTIME)
        return boot_time((run.time, run.context.get("uptime")) for run in runs)


@router.get("")
def list_papers(_: Reader) -> Page[Paper]:
    return Page(items=[outline.paper(name) for name in outline.names()])


@router.get("/{name}")
def get_repetition(
    name: str,
    machine: str,
    caller: Reader,
    db: Db,
    since: Time = None,
    until: Time = None,
    against: Annotated[str | None, Query(description="A second machine to draw")] = None,
) -> Repetition:
    """Each measured figure and table of a paper: ours beside the published values, or its lack."""
    if name not in outline.names():
        raise HTTPException(404, outline.unknown(name))
    names = [caller.scope(one) for one in filter(None, [machine or '""', against])]
    known = {one.name for one in machines.listing(db, caller.machine)}
    for one in names:
        if one not in known:
            raise HTTPException(404, f"there are no results of the machine {quoted(one)}")
    series = {one: catalogue.find_series(db, Selection(one)) for one in names}
    period = Period(read_moment(since), read_moment(until))
    return repeat(name, _Stored(db, period, series), *names)
