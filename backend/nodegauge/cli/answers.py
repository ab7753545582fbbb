"""The server's answers as the records of `model`, so that their fields are checked."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nodegauge import __version__
from nodegauge.client import Client
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.sections import ANSWER
from nodegauge.model.upload import Upload

API = "/api/v1"

Record = TypeVar("Record")

_reader: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read(kind: type[Record], json: object) -> Record:
    try:
        record: Record = _reader(kind).validate_python(json, context=ANSWER)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise Refused(
            f"the server's answer is not as release {__version__} knows it, at {quoted(field)}; "
            "use the `nodegauge` of the server's own release"
        ) from None
    return record


def fetch(client: Client, kind: type[Record], route: str, /, **parameters: Any) -> Record:
    """The answer of a route under /api/v1."""
    return read(kind, client.get(API + route, **parameters))


def every(client: Client, kind: type[Record], route: str, /, **parameters: Any) -> list[Record]:
    """All pages of a listing under /api/v1."""
    return [read(kind, item) for item in client.items(API + route, **parameters)]


def first(client: Client, kind: type[Record], route: str, /, **parameters: Any) -> list[Record]:
    """The first page of a listing."""
    return [read(kind, item) for item in client.get(API + route, **parameters)["items"]]


def read_upload(client: Client, upload: int) -> Upload:
    """An upload, once the server has read it."""
    return read(Upload, client.wait(upload))
