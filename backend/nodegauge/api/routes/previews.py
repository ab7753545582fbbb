"""How a file would be read."""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request

from nodegauge import formats
from nodegauge.api import body
from nodegauge.api.access import Uploader
from nodegauge.api.filters import Tags, Time
from nodegauge.api.problems import RETRY_AFTER
from nodegauge.api.service import TheService
from nodegauge.model import limits
from nodegauge.model.columns import read_choices
from nodegauge.model.jobs_table import jobs_in
from nodegauge.model.measurement import Hints
from nodegauge.model.measurements_table import from_table
from nodegauge.model.tags import read_pairs
from nodegauge.model.times import read_time
from nodegauge.model.upload import Preview

router = APIRouter(tags=["uploads"])

# A preview is read in the API's own process, so it must be small, and one runs at a time.
PREVIEW_BYTES = 8 * limits.MIB
_SHOWN = 100
_MOST_WAITING = 8
_RECEIVE_SECONDS = 60
_reader = ThreadPoolExecutor(1, "preview")
_waiting: set[int] = set()


class _Small(io.BytesIO):
    def write(self, data: object, /) -> int:
        assert isinstance(data, bytes)
        if self.tell() + len(data) > PREVIEW_BYTES:
            raise HTTPException(
                413,
                f"a preview takes at most {PREVIEW_BYTES // limits.MIB} MiB; upload the file "
                "without one, or try it with nodegauge parse",
            )
        return super().write(data)


@router.post(
    "/previews",
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/octet-stream": {"schema": {"type": "string", "format": "binary"}}
            },
        }
    },
)
async def preview_upload(
    request: Request,
    caller: Uploader,
    service: TheService,
    machine: str | None = None,
    node: str | None = None,
    time: Time = None,
    format: str | None = None,
    tag: Tags = [],  # noqa: B006 (FastAPI copies defaults)
    benchmark: str | None = None,
    column: Annotated[list[str], Query(description="NAME=USE; may be repeated")] = [],  # noqa: B006
) -> Preview:
    """Read a file as an upload would be, and store nothing. Shows its first 100 measurements."""
    when = read_time(time) if time else None
    keys, columns = read_pairs(filter(None, tag)), read_choices(filter(None, column))
    hints = Hints(caller.scope(machine), node, when, format, keys, benchmark, columns)

    def read(data: bytes) -> Preview:
        recipes = formats.load_recipes(service.config.recipes)
        parsed = formats.parse(data, hints, recipes, unpacked_bytes=PREVIEW_BYTES)
        first = parsed.head(_SHOWN)
        return Preview(
            format=parsed.format,
            count=parsed.count,
            measurements=list(from_table(first)),
            warnings=parsed.warnings,
            columns=list(parsed.columns),
            job_count=parsed.job_count,
            jobs=list(jobs_in(parsed.jobs.head(_SHOWN))),
        )

    if len(_waiting) >= _MOST_WAITING:
        raise HTTPException(429, "other previews are being read; try again soon", RETRY_AFTER)
    _waiting.add(id(request))
    try:
        file = _Small()
        async with asyncio.timeout(_RECEIVE_SECONDS):
            await body.receive(request, file)
        return await asyncio.get_running_loop().run_in_executor(_reader, read, file.getvalue())
    except TimeoutError:
        raise HTTPException(408, f"the body took over {_RECEIVE_SECONDS} s to arrive") from None
    finally:
        _waiting.discard(id(request))
