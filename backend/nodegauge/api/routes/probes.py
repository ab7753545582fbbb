"""Statistics that show spells of contention: when they were, and at which switches."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from nodegauge.analysis.observations.topology import Topology
from nodegauge.api.series_filters import InPeriod, series_of
from nodegauge.api.service import Db
from nodegauge.model.listing import Page
from nodegauge.model.statistics import SwitchTimeline, Timeline
from nodegauge.statistics import switches, timeline, weighted
from nodegauge.store.inventory import places
from nodegauge.store.judging import events
from nodegauge.store.results import samples

router = APIRouter(prefix="/statistics", tags=["statistics"])

MOST_SERIES = 4
# Up to so many results are read in full, where other statistics would take day samples.
FINE_RESULTS = 250_000
PLACED_RESULTS = 10_000


@router.get("/fine-timelines")
def list_fine_timelines(selection: InPeriod, db: Db) -> Page[Timeline]:
    """As `timelines`, but in intervals short enough to show a spell of hours."""
    series, period, found = series_of(db, selection, MOST_SERIES), selection.period, []
    extents = samples.extents(db, series, period)
    for one in (one for one in series if one.id in extents):
        rows = sample = samples.throughout(db, [one], period)
        if extents[one.id].sampled and extents[one.id].results <= FINE_RESULTS:
            rows = samples.latest(db, [one.id], period.of(one), 2 * FINE_RESULTS)
        if sample.height:
            fine = timeline.timeline(one, rows, timeline.MOST_FINE_INTERVALS)
            # The period's quantiles are the same on every page.
            overall = weighted.quantiles(sample["value"].to_numpy(), sample["weight"].to_numpy())
            found.append(replace(fine, quantiles=overall))
    return Page(items=found)


@router.get("/switch-timelines")
def list_switch_timelines(
    selection: InPeriod,
    db: Db,
    height: Annotated[int, Query(ge=0, description="0: leaf switches; 1: the groups above")] = 0,
) -> Page[SwitchTimeline]:
    """The median of the results that went through each switch or group, over time."""
    found = []
    for one in series_of(db, selection, MOST_SERIES):
        machine_id = events.machine_id(db, one.machine)
        topology = Topology.told(places.named(db, machine_id), places.reported(db, machine_id))
        sample = places.results(db, one.id, selection.period, PLACED_RESULTS)
        found.append(switches.by_switch(one, sample, topology, height))
    return Page(items=[one for one in found if one])
