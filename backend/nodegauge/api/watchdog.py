"""A database that is paused or cut off gives no error: whatever asks it just waits."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from typing import Any

import psycopg
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodegauge.api.problems import RETRY_AFTER, problem
from nodegauge.store.database import conninfo

# A request that is unanswered after so many seconds has the database asked whether it is there,
# which has the second figure to answer. Its answer holds for the third.
SLOW, PATIENCE, HOLDS = 2.0, 5.0, 1.0
_WATCHED = ("/api/", "/healthz", "/metrics")
_PAUSED = "the database does not answer; try again"


class Watchdog:
    """Answers 503 for the requests that wait for such a database, and for new ones meanwhile."""

    def __init__(self, app: ASGIApp, database_url: str) -> None:
        self._app, self._url = app, database_url
        self._is_away, self._asked_at = False, 0.0
        self._asking: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _select(self) -> None:
        # A refusal is an answer too, and requests get theirs.
        with contextlib.suppress(psycopg.OperationalError):
            target = conninfo(self._url)
            connecting = psycopg.AsyncConnection.connect(target, connect_timeout=int(2 * PATIENCE))
            async with await connecting as connection:
                await connection.execute("SELECT 1")

    async def _ask(self) -> None:
        # Not cancelled: cancelling a query would wait for the database too.
        done, _ = await asyncio.wait([self._start(self._select())], timeout=PATIENCE)
        self._is_away, self._asked_at = not done, time.monotonic()

    def _question(self) -> asyncio.Task[None]:
        is_old = time.monotonic() - self._asked_at > HOLDS
        if not self._asking or (self._asking.done() and is_old):
            self._asking = self._start(self._ask())
        return self._asking

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_WATCHED):
            await self._app(scope, receive, send)
            return
        if self._is_away:
            await asyncio.wait([self._question()], timeout=HOLDS / 2)
            if self._is_away:
                await problem(503, _PAUSED, RETRY_AFTER)(scope, receive, send)
                return
        answered = refused = False

        async def watch() -> None:
            nonlocal refused
            while not answered:
                await asyncio.shield(self._question())
                if self._is_away and not answered:
                    refused = True
                    headers = RETRY_AFTER | {"Connection": "close"}
                    await problem(503, _PAUSED, headers)(scope, receive, send)
                    return
                await asyncio.sleep(SLOW)

        async def send_unless_refused(message: Message) -> None:
            nonlocal answered
            answered = True
            if not refused:
                await send(message)

        timer = asyncio.get_running_loop().call_later(SLOW, lambda: self._start(watch()))
        try:
            await self._app(scope, receive, send_unless_refused)
        finally:
            answered = True
            timer.cancel()
