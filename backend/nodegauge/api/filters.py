"""The query parameters that select measurements."""

from typing import Annotated

from fastapi import Depends, Query
from pydantic import AfterValidator

from nodegauge.api.access import Reader
from nodegauge.model.hostlist import short_name
from nodegauge.model.selection import Selection
from nodegauge.model.tags import read_pairs, sort_keys
from nodegauge.model.times import read_moment

Tags = Annotated[list[str], Query(description="KEY=VALUE, a tag or a context key; may be repeated")]
Time = Annotated[
    str | None,
    Query(description="ISO 8601, as 2026-03-01T04:00:00Z, UTC by default; or so long ago, as 7d"),
]
# One node, by the name under which it is stored.
NodeName = Annotated[str, AfterValidator(short_name)]


async def _selection(
    caller: Reader,
    machine: str | None = None,
    node: Annotated[str | None, Query(description="A name or a hostlist")] = None,
    benchmark: str | None = None,
    metric: str | None = None,
    tag: Tags = [],  # noqa: B006 (FastAPI copies defaults)
    since: Time = None,
    until: Time = None,
    upload: Annotated[int | None, Query(ge=0, lt=2**40)] = None,
) -> Selection:
    tags, context = sort_keys(read_pairs(filter(None, tag)))
    return Selection(
        machine=caller.scope(machine),
        node=node,
        benchmark=benchmark and benchmark.lower(),
        metric=metric and metric.lower(),
        tags=tags,
        context=context,
        since=read_moment(since),
        until=read_moment(until),
        upload=upload,
    )


# Requires the right to read, and is limited to the caller's machine.
Selected = Annotated[Selection, Depends(_selection)]
