"""What every request passes first: limits, the check against cross-site requests, safe headers."""

import asyncio
import random
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from fastapi import HTTPException, Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodegauge.api.problems import problem
from nodegauge.api.service import ApiConfig
from nodegauge.model import limits

UPLOADS = "/api/v1/uploads"
# More uploads at once would only wait for the database, holding memory and delaying readers.
UPLOADS_AT_ONCE = 256
# An upload that has waited so many seconds for its sender gives up its place among those; but
# each keeps up to a megabyte, so only as many again may. One that stays silent is then ended.
STALLED_SECONDS, SILENT_SECONDS = 1.0, 60.0
# A sender may use this many seconds' worth of its rate at once: a whole machine shares one token.
_BURST_SECONDS = 15
_SENDERS_KEPT = 10_000


class RateLimit:
    """A token bucket per sender."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._full_at: dict[object, float] = {}

    def allows(self, sender: object, now: float) -> bool:
        full_at = max(self._full_at.get(sender, now), now) + 1 / self._rate
        if full_at - now > _BURST_SECONDS:
            return False
        if len(self._full_at) >= _SENDERS_KEPT:
            self._full_at.clear()
        self._full_at[sender] = full_at
        return True


def _body_limit(path: str) -> int:
    return limits.BODY_BYTES if path == UPLOADS else limits.OTHER_BODY_BYTES


def _too_large(limit: int) -> str:
    return f"the body is over the limit of {limit // limits.MIB} MiB; compress or split the file"


def _later() -> dict[str, str]:
    # Those turned away together should not come back together.
    return {"Retry-After": str(random.randint(1, 10))}


class Gate:
    def __init__(self, app: ASGIApp, config: ApiConfig, script_hashes: Sequence[str]) -> None:
        self._app = app
        self._config = config
        self._rate = RateLimit(config.rate_limit)
        self._uploading = 0
        self._waited: dict[object, float] = {}  # by when each upload will count as stalled
        hashes = [one if one.startswith("'") else f"'{one}'" for one in script_hashes]
        scripts = " ".join(["'self'", *hashes])
        policy = (
            f"default-src 'self'; script-src {scripts}; style-src 'self' 'unsafe-inline'; "
            "img-src 'self' data: blob:; font-src 'self' data:; object-src 'none'; "
            "base-uri 'self'; frame-ancestors 'self'"
        )
        self._headers = [
            (b"content-security-policy", policy.encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"same-origin"),
        ]

    def _is_cross_site(self, headers: Headers) -> bool:
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        ours = (headers.get("host"), urlsplit(self._config.public_url or "//-").netloc)
        return "origin" in headers and headers["origin"].partition("://")[2] not in ours

    def _stalled(self) -> int:
        if self._uploading < UPLOADS_AT_ONCE:
            return 0
        now = time.monotonic()
        return min(sum(now >= then for then in self._waited.values()), UPLOADS_AT_ONCE)

    def _refusal(self, scope: Scope, is_upload: bool) -> Response | None:
        headers = Headers(scope=scope)
        if is_upload and self._uploading >= UPLOADS_AT_ONCE + self._stalled():
            return problem(429, f"over the limit of {UPLOADS_AT_ONCE} uploads at once", _later())
        sender = hash(headers.get("authorization") or (scope.get("client") or [None])[0])
        if not self._rate.allows(sender, time.monotonic()):
            limit = self._config.rate_limit
            return problem(429, f"over the limit of {limit} requests a second", _later())
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return problem(422, "the address holds a NUL character; remove it")
        if scope["method"] in ("GET", "HEAD", "OPTIONS"):
            return None
        if "authorization" not in headers and self._is_cross_site(headers):
            return problem(403, "another site's page cannot act with your session; send a token")
        limit = _body_limit(scope["path"])
        if float(headers.get("content-length", 0)) > limit:
            return problem(413, _too_large(limit))
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received, is_whole, waited = 0, False, 0.0

        async def receive_in_time() -> Message:
            nonlocal waited
            started = time.monotonic()
            self._waited[receive] = started + STALLED_SECONDS - waited
            try:
                async with asyncio.timeout(SILENT_SECONDS):
                    return await receive()
            except TimeoutError:
                raise HTTPException(408, f"nothing arrived for {SILENT_SECONDS:.0f} s") from None
            finally:
                del self._waited[receive]
                waited += time.monotonic() - started

        async def receive_within_limit() -> Message:
            nonlocal received, is_whole
            message = await (receive_in_time() if is_upload and not is_whole else receive())
            is_whole = not message.get("more_body")
            received += len(message.get("body", b""))
            if received > (limit := _body_limit(scope["path"])):
                raise HTTPException(413, _too_large(limit))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *self._headers]
            await send(message)

        is_upload = scope["path"] == UPLOADS and scope["method"] == "POST"
        if refusal := self._refusal(scope, is_upload):
            await refusal(scope, receive, send_with_headers)
            return
        self._uploading += is_upload
        try:
            await self._app(scope, receive_within_limit, send_with_headers)
        finally:
            self._uploading -= is_upload
