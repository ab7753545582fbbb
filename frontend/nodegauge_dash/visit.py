"""One viewer looking at one address: all that a page may know."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlencode

from pydantic import TypeAdapter

from nodegauge.client import Client
from nodegauge.model.access import Identity
from nodegauge.model.listing import Page
from nodegauge.model.sections import ANSWER
from nodegauge_dash.figures.chart import Chart

API = "/api/v1"

Record = TypeVar("Record")
Parameter = str | int | Sequence[str] | Sequence[int] | None


_reader: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass
class Visit:
    """`client` carries the viewer's own token, so a page can do only what its viewer may."""

    client: Client
    path: str = "/"
    search: str = ""
    prefix: str = ""
    origin: str = ""  # scheme and host, as the browser sees them
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    charts: dict[str, Chart] = field(default_factory=dict)  # those drawn so far, for downloads
    pinned: str | None = None
    subject: str | None = None  # the machine of the page's answer, if the address names none

    def __post_init__(self) -> None:
        self.query = parse_qs(self.search.lstrip("?"))

    @cached_property
    def caller(self) -> Identity:
        """Its role is for hiding what would be refused anyway; the API does the refusing."""
        return self.fetch(Identity, "/caller")

    @property
    def is_admin(self) -> bool:
        return self.caller.role == "admin"

    @property
    def operates(self) -> bool:
        return self.caller.role in ("operator", "admin")

    def one(self, name: str) -> str | None:
        """The value of a parameter of the address."""
        return (self.query.get(name) or [""])[0].strip() or None

    def many(self, name: str) -> list[str]:
        return self.query.get(name, [])

    def to(self, path: str, /, **parameters: Parameter) -> str:
        """The address of a page or an API route."""
        given = {name: value for name, value in parameters.items() if value not in (None, "")}
        search = urlencode(given, doseq=True, safe=":")
        return self.prefix + path + (f"?{search}" if search else "")

    def here(self, /, **changes: Parameter) -> str:
        """This address with some parameters changed; None removes one."""
        return self.to(self.path, **{**self.query, **changes})

    def pin(self, machine: str, /, **chosen: Parameter) -> None:
        """For a page that chose what to show: when it is drawn again, it stays with that."""
        self.subject, self.pinned = machine, self.here(**chosen)

    def to_sign_in(self) -> str:
        return self.to("/sign-in", next=self.here())

    def to_nodes(self, machine: str) -> str:
        """The address of a machine's node, but for the node's name at its end."""
        return self.to("/node", machine=machine) + "&node="

    def fetch(self, kind: type[Record], route: str, /, **parameters: Any) -> Record:
        """The answer of a route under /api/v1, as a record."""
        record: Record = _reader(kind).validate_python(
            self.client.get(API + route, **parameters), context=ANSWER
        )
        return record

    def items(self, kind: type[Record], route: str, /, **parameters: Any) -> list[Record]:
        """The first page of a listing under /api/v1, as records."""
        return self.page(kind, route, **parameters).items

    def page(self, kind: type[Record], route: str, /, **parameters: Any) -> Page[Record]:
        """The same, with the cursor of the next page."""
        answer = self.client.get(API + route, **parameters)
        return Page(items=self.read(kind, answer["items"]), next=answer["next"])

    def every(self, kind: type[Record], route: str, /, **parameters: Any) -> list[Record]:
        """All pages of a listing."""
        return self.read(kind, self.client.items(API + route, limit=10_000, **parameters))

    @staticmethod
    def read(kind: type[Record], items: Iterable[object]) -> list[Record]:
        return [_reader(kind).validate_python(item, context=ANSWER) for item in items]
