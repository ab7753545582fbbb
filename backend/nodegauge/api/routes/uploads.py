"""Sending files, and seeing what became of them."""

import asyncio
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from tempfile import SpooledTemporaryFile
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel
from sqlalchemy import Connection
from starlette.datastructures import QueryParams

from nodegauge import formats
from nodegauge.api import body
from nodegauge.api.access import Admin, Anyone, Caller, Reader, admit_uploader
from nodegauge.api.paging import Cursor, Id, Limit, paged, read_cursor
from nodegauge.api.problems import RETRY_AFTER
from nodegauge.api.service import Db, Service, TheService, Wake
from nodegauge.model import hostlist, limits
from nodegauge.model.columns import read_choices
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.listing import Page
from nodegauge.model.measurement import Hints
from nodegauge.model.tags import checked_text, read_pairs, sort_keys, written_key
from nodegauge.model.times import read_time
from nodegauge.model.upload import Reprocessed, Status, Upload, UploadReceipt
from nodegauge.store.incoming import backlog, intake, uploads
from nodegauge.store.judging import examinations

log = logging.getLogger(__name__)
router = APIRouter(tags=["uploads"])

# Ample for the largest body on a slow link; a sender that stalls must give up its place.
_RECEIVE_SECONDS = 600
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Reprocessing(BaseModel, extra="forbid"):
    uploads: list[int] = []
    status: Literal["done", "rejected"] | None = None
    format: str | None = None
    machine: str | None = None


def _parameter(name: str, description: str) -> dict[str, object]:
    text: dict[str, object] = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    schema = {"type": "array", "items": {"type": "string"}} if name in ("tag", "column") else text
    return {"name": name, "in": "query", "description": description, "schema": schema}


# Described here and read by `_hints`: FastAPI's reading of them is a fifth of an upload's cost.
_PARAMETERS = [
    _parameter("machine", "The machine's name"),
    _parameter("node", "A name or a hostlist"),
    _parameter("time", "ISO 8601, as 2026-03-01T04:00:00Z; UTC by default"),
    _parameter("format", "By default it is told from the content"),
    _parameter("tag", "KEY=VALUE, a tag or a context key; may be repeated"),
    _parameter("benchmark", "The benchmark, where a table names none"),
    _parameter("column", "NAME=USE: what a table's column holds, as triad=GB/s; may be repeated"),
    _parameter("name", "The file's name, for display"),
    _parameter("bulk", "true for an old file: results without a time then stay undated"),
]


@lru_cache(maxsize=256)
def _hints(query_string: bytes) -> tuple[Hints, str | None, bool]:
    """The hints, the file's name and `bulk`. The nodes of one job all send the same."""
    query = QueryParams(query_string)
    tags, context = sort_keys(read_pairs(filter(None, query.getlist("tag"))))
    hints = Hints(
        machine=checked_text(query.get("machine", ""), "the machine") or None,
        node=hostlist.compress(hostlist.expand(query.get("node", ""))) or None,
        time=read_time(query["time"]) if query.get("time") else None,
        format=checked_text(query.get("format", ""), "the format") or None,
        keys=tags | {written_key(key): value for key, value in context.items()},
        benchmark=checked_text(query.get("benchmark", ""), "the benchmark") or None,
        columns=read_choices(filter(None, query.getlist("column"))),
    )
    if (bulk := query.get("bulk", "").lower() or "false") not in ("true", "false"):
        raise Refused(f"bulk is true or false, not {quoted(bulk)}")
    return hints, query.get("name", "")[-limits.NAME_CHARACTERS :] or None, bulk == "true"


@router.post(
    "/uploads",
    status_code=202,
    response_model=UploadReceipt,
    responses={200: {"model": UploadReceipt, "description": "These bytes were sent before"}},
    openapi_extra={
        "parameters": _PARAMETERS,
        "requestBody": {"required": True, "content": _BYTES},
        "security": [{"token": []}],
    },
)
async def upload(request: Request) -> Response:
    """Store a file. The parameters fill what it lacks. The answer comes once it is on disk."""
    service: Service = request.app.state.service
    caller = await admit_uploader(request, service)
    hints, name, bulk = _hints(request.scope["query_string"])
    caller.scope(hints.machine)
    with SpooledTemporaryFile(backlog.LARGE_BYTES) as file:
        try:
            async with asyncio.timeout(_RECEIVE_SECONDS):
                size, digest = await body.receive(request, file)
        except TimeoutError:
            raise HTTPException(408, f"the body took over {_RECEIVE_SECONDS} s to arrive") from None
        except OSError as error:
            raise HTTPException(503, f"no room to receive: {error.strerror}", RETRY_AFTER) from None
        arrival = intake.Arrival(file, size, digest, hints, name, caller.machine, bulk)
        async with service.intake.connection() as connection:
            receipt = await intake.accept(connection, arrival)
    if receipt.is_new:
        service.send("normalize-large" if size > backlog.LARGE_BYTES else "normalize")
        log.info("upload accepted", extra={"upload": receipt.id, "size": size, "by": caller.name})
    return JSONResponse(
        {"id": receipt.id, "status": receipt.status}, 202 if receipt.is_new else 200
    )


@router.get("/uploads")
def list_uploads(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    status: Status | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[Upload]:
    """Newest first."""
    before = read_cursor(cursor, int)
    found = uploads.newest(db, caller.machine, caller.scope(machine), status, before, limit + 1)
    return paged(found, limit, lambda one: one.id)


def _found(db: Connection, caller: Caller, upload_id: int) -> Upload:
    if found := uploads.get(db, upload_id, caller.machine):
        return found
    raise HTTPException(404, f"there is no upload {upload_id}")


@router.get("/uploads/{id}")
def get_upload(id: Id, caller: Anyone, db: Db) -> Upload:
    return _found(db, caller, id)


@router.get("/uploads/{id}/content", response_class=Response, responses={200: {"content": _BYTES}})
def get_upload_content(id: Id, caller: Reader, db: Db, service: TheService) -> Response:
    """The file as it was sent."""
    found = _found(db, caller, id)
    if caller.machine and found.status != "done":
        raise HTTPException(403, "until it is read, a file may hold any machine's results")
    if (first := uploads.part(db, id, 0)) is None:
        raise HTTPException(410, "the file is past its retention; its measurements remain")
    names_users = found.jobs if found.status == "done" else formats.may_list_jobs(first)
    if names_users and not caller.sees_names:
        raise HTTPException(403, "this file may name users and their jobs; it takes an operator")

    def parts() -> Iterator[bytes]:
        yield first
        for number in count(1):
            with service.engine.connect() as connection:
                part = uploads.part(connection, id, number)
            if part is None:
                return
            yield part

    name = quote(re.split(r"[/\\]", found.name or "")[-1] or f"upload-{id}", safe="")
    headers = {
        "Content-Disposition": f"attachment; filename=\"upload-{id}\"; filename*=UTF-8''{name}",
        "Content-Length": str(found.size),
    }
    return StreamingResponse(parts(), headers=headers, media_type="application/octet-stream")


@router.put("/uploads/{id}/labels", status_code=202, openapi_extra={"parameters": _PARAMETERS[:-2]})
def relabel_upload(
    id: Id, request: Request, caller: Admin, db: Db, service: TheService, wake: Wake
) -> UploadReceipt:
    """Read a stored file again, with these parameters in place of those that it was sent with."""
    _found(db, caller, id)
    hints, _, _ = _hints(request.scope["query_string"])
    caller.scope(hints.machine)
    formats.check_hints(hints, formats.load_recipes(service.config.recipes))
    uploads.relabel(db, id, hints, caller.machine)
    log.info("upload relabelled", extra={"upload": id, "by": caller.name})
    wake("normalize")
    wake("normalize-large")
    return UploadReceipt(id=id, status="pending")


@router.delete("/uploads/{id}", status_code=204)
def delete_upload(id: Id, caller: Admin, db: Db, wake: Wake) -> None:
    """Delete a file and all that derives from it."""
    _found(db, caller, id)
    uploads.remove(db, id)
    log.info("upload deleted", extra={"upload": id, "by": caller.name})
    wake("judge")
    wake("summarize")


@router.post("/reprocessings", status_code=202)
def reprocess(which: Reprocessing, caller: Admin, db: Db, wake: Wake) -> Reprocessed:
    """Read stored files again with today's parsers: all, or those that match."""
    machine = caller.scope(which.machine)
    wake("normalize")
    wake("normalize-large")
    examinations.try_failed_again(db, machine)
    wake("judge")
    return Reprocessed(
        uploads=uploads.read_again(db, which.uploads, which.status, which.format, machine)
    )
