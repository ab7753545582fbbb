"""Every error is answered as application/problem+json (RFC 9457)."""

import errno
import logging
from collections.abc import Mapping
from dataclasses import asdict
from http import HTTPStatus

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nodegauge.model.columns import ColumnsWanted
from nodegauge.model.errors import Refused
from nodegauge.store.database import first_line

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = {"Retry-After": "5"}


class Problem(BaseModel):
    title: str
    status: int
    detail: str


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **more: object
) -> Response:
    printable = detail.encode(errors="backslashreplace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)
    return JSONResponse(body.model_dump() | more, status, headers, MEDIA_TYPE)


def _field_errors(error: RequestValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, one['loc'][1:] or one['loc']))}: "
        + one["msg"].removeprefix("Value error, ")
        for one in error.errors()[:10]
    )


_BAD_VALUES = (exc.DataError, psycopg.DataError, UnicodeEncodeError)
_UNAVAILABLE = (exc.OperationalError, exc.TimeoutError, psycopg.OperationalError)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, _field_errors(error))
    if isinstance(error, ColumnsWanted):
        return problem(422, str(error), columns=[asdict(one) for one in error.columns])
    if isinstance(error, Refused):
        return problem(422, str(error))
    if isinstance(error, ClientDisconnect):
        return problem(400, "the connection ended before the body did; nothing was stored")
    if isinstance(error, _BAD_VALUES):
        return problem(422, f"a value cannot be stored: {first_line(error)}")
    if isinstance(error, _UNAVAILABLE) or getattr(error, "errno", 0) == errno.ENOSPC:
        log.warning("cannot store", extra={"path": request.url.path, "cause": first_line(error)})
        return problem(503, "the database is away, busy or full; try again", RETRY_AFTER)
    return problem(500, "a fault in nodegauge; the server's log has the details")


def answer_errors(app: FastAPI) -> None:
    kinds = (HTTPException, RequestValidationError, Refused, ClientDisconnect, Exception)
    for kind in (*kinds, *_BAD_VALUES, *_UNAVAILABLE):
        app.add_exception_handler(kind, _answer)
