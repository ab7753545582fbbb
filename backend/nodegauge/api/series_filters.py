"""The query parameters that select whole series, and a period of them."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query
from pydantic import Field
from sqlalchemy import Connection

from nodegauge.api.access import Reader
from nodegauge.api.filters import Time
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.selection import Selection
from nodegauge.model.tags import read_pairs, sort_keys
from nodegauge.model.times import read_moment
from nodegauge.store.inventory import catalogue

SeriesTags = Annotated[list[str], Query(description="KEY=VALUE; may be repeated")]
SeriesIds = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**31)]], Query(description="A series' id; may be repeated")
]


def series_of(db: Connection, selection: Selection, most: int) -> list[Series]:
    found = catalogue.find_series(db, selection, most + 1)
    if len(found) > most:
        raise Refused(
            f"this selects more than the limit of {most:,} series; "
            "narrow it with machine, benchmark, metric, tag or series"
        )
    return found


def read_tags(pairs: list[str]) -> dict[str, str]:
    tags, context = sort_keys(read_pairs(filter(None, pairs)))
    if context:
        raise Refused(f"{quoted(min(context))} is context, which selects no series; name a tag")
    return tags


async def _filter(
    caller: Reader,
    machine: str | None = None,
    benchmark: str | None = None,
    metric: str | None = None,
    tag: SeriesTags = [],  # noqa: B006 (FastAPI copies defaults)
    series: SeriesIds = [],  # noqa: B006
) -> Selection:
    return Selection(
        machine=caller.scope(machine),
        benchmark=benchmark and benchmark.lower(),
        metric=metric and metric.lower(),
        tags=read_tags(tag),
        series=series,
    )


# Requires the right to read, and is limited to the caller's machine.
Wanted = Annotated[Selection, Depends(_filter)]


async def _in_period(wanted: Wanted, since: Time = None, until: Time = None) -> Selection:
    return replace(wanted, since=read_moment(since), until=read_moment(until))


InPeriod = Annotated[Selection, Depends(_in_period)]
