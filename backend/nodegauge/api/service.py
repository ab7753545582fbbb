"""What routes are given: the configuration, the database, and a way to wake workers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, Request
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import Connection, Engine

from nodegauge.model.access import Token
from nodegauge.store.database import POOL_SIZE, conninfo, open_engine
from nodegauge.store.incoming.intake import set_up


@dataclass(frozen=True, slots=True)
class Provider:
    """An OpenID Connect provider, and the role that each of its groups has here."""

    issuer: str
    client_id: str
    client_secret: str
    roles: dict[str, str]
    groups_claim: str = "groups"
    scopes: str = "openid profile email"


@dataclass(frozen=True, slots=True)
class ApiConfig:
    database_url: str
    public_read: bool = False
    public_url: str | None = None
    recipes: Path | None = None
    rate_limit: int = 2000
    provider: Provider | None = None

    @property
    def prefix(self) -> str:
        """The path under which a reverse proxy shows us."""
        return urlsplit(self.public_url or "").path.rstrip("/")


@dataclass(slots=True)
class Service:
    config: ApiConfig
    send: Callable[[str], None]
    collector: Callable[[], bytes]  # builds the collector's zipapp
    engine: Engine = field(init=False)
    # For uploads alone, so that a burst of them cannot take the connections that readers need.
    intake: AsyncConnectionPool[AsyncConnection[Any]] = field(init=False)
    seats: asyncio.Semaphore = field(init=False)
    look_ups: dict[str, asyncio.Task[Token | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.engine = open_engine(self.config.database_url)
        self.seats = asyncio.Semaphore(POOL_SIZE)
        self.intake = AsyncConnectionPool(
            conninfo(self.config.database_url),
            configure=set_up,
            kwargs={"autocommit": True},
            min_size=1,
            max_size=POOL_SIZE,
            timeout=5,
            reconnect_timeout=3,
            open=False,
        )


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]


async def _seat(service: TheService) -> AsyncIterator[None]:
    # Waiting for a connection inside a thread could use up the threads that its holders need.
    async with service.seats:
        yield


def _transaction(
    service: TheService, _: Annotated[None, Depends(_seat, scope="function")]
) -> Iterator[Connection]:
    with service.engine.begin() as connection:
        yield connection


# One transaction per request, committed before the answer is sent.
Db = Annotated[Connection, Depends(_transaction, scope="function")]


async def _wake(service: TheService) -> AsyncIterator[Callable[[str], None]]:
    names: list[str] = []
    yield names.append
    for name in names:
        service.send(name)


# Wakes the named task once the request's transaction has been committed.
Wake = Annotated[Callable[[str], None], Depends(_wake)]
