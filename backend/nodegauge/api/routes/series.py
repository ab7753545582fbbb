"""What has been measured: series, metrics and nodes."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from nodegauge.api.access import Reader
from nodegauge.api.paging import Cursor, Limit, paged, read_cursor
from nodegauge.api.series_filters import Wanted
from nodegauge.api.service import Db
from nodegauge.model.catalogue import Metric, Node, Series
from nodegauge.model.listing import Page
from nodegauge.model.selection import Selection
from nodegauge.store.inventory import catalogue

router = APIRouter(tags=["series"])


def _skipped(cursor: str | None) -> int:
    kind: type[int] = Annotated[int, Field(ge=0, lt=2**31)]  # type: ignore[assignment]
    return read_cursor(cursor, kind) or 0


@router.get("/series")
def list_series(wanted: Wanted, db: Db, limit: Limit = 1000, cursor: Cursor = None) -> Page[Series]:
    """Those with the most results first. The counts follow an upload by some seconds."""
    skip = _skipped(cursor)
    found = catalogue.find_series(db, wanted, limit + 1, skip)
    return paged(found, limit, lambda _: skip + limit)


@router.get("/benchmarks")
def list_benchmarks(caller: Reader, db: Db, machine: str | None = None) -> Page[Metric]:
    """A line per machine, benchmark and metric, with the values that its tags take."""
    return Page(items=catalogue.find_metrics(db, Selection(machine=caller.scope(machine))))


@router.get("/nodes")
def list_nodes(
    machine: str, caller: Reader, db: Db, limit: Limit = 1000, cursor: Cursor = None
) -> Page[Node]:
    """The nodes that have a result of their own or that an agent reports, and where they stand."""
    skip = _skipped(cursor)
    found = catalogue.find_nodes(db, caller.scope(machine), limit + 1, skip)
    return paged(found, limit, lambda _: skip + limit)
