"""Measurements, and the runs that made them."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from nodegauge.api.access import Reader
from nodegauge.api.filters import Selected, Time
from nodegauge.api.paging import Cursor, Limit, paged, read_cursor
from nodegauge.api.service import Db
from nodegauge.model.catalogue import Run
from nodegauge.model.listing import Page
from nodegauge.model.measurement import Measurement
from nodegauge.model.selection import Selection
from nodegauge.model.times import read_moment
from nodegauge.store.results import measurements
from nodegauge.store.results.measurements import ListingKey

router = APIRouter(tags=["measurements"])


@router.get("/measurements")
def list_measurements(
    selection: Selected, db: Db, limit: Limit = 1000, cursor: Cursor = None
) -> Page[Measurement]:
    """Series by series, and oldest first within each. `since` is included and `until` is not."""
    rows = measurements.page(db, selection, read_cursor(cursor, ListingKey), limit + 1)
    page = paged(rows, limit, lambda row: row[0])
    return Page(items=[measurement for _, measurement in page.items], next=page.next)


@router.get("/runs")
def list_runs(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    node: str | None = None,
    job: str | None = None,
    since: Time = None,
    until: Time = None,
    results: Annotated[int, Query(ge=0, le=20, description="How many of each to give")] = 0,
    series: Annotated[
        int | None, Query(ge=0, lt=2**31, description="The id of the series to give first")
    ] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[Run]:
    """Newest first. A run is the measurements of an upload that share node, time and context."""
    selection = Selection(
        machine=caller.scope(machine),
        node=node,
        context={"job": job} if job else {},
        since=read_moment(since),
        until=read_moment(until),
    )
    before = read_cursor(cursor, tuple[datetime, int])
    found = measurements.newest_runs(db, selection, before, limit + 1, results, series)
    return paged(found, limit, lambda run: (run.time, run.id))
