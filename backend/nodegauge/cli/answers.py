"""The server's answers as the records of `model`, so that their fields are checked."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from nodegauge.client import Client

API = "/api/v1"

Record = TypeVar("Record")

_reader: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read(kind: type[Record], json: object) -> Record:
    record: Record = _reader(kind).validate_python(json)
    return record


def fetch(client: Client, kind: type[Record], route: str, /, **parameters: Any) -> Record:
    """The answer of a route under /api/v1."""
    return read(kind, client.get(API + route, **parameters))


def every(client: Client, kind: type[Record], route: str, /, **parameters: Any) -> list[Record]:
    """All pages of a listing under /api/v1."""
    return [read(kind, item) for item in client.items(API + route, **parameters)]
