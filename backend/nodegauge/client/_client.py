"""Requests to the REST API. Answers are its JSON as it stands, so new fields need no new client."""

import gzip
import random
import ssl
import time as clock
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import IO, Any, Self
from urllib.parse import urlsplit

import httpx

_TRY_LATER = (429, 502, 503, 504)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class ApiError(Exception):
    """The server refused, with its HTTP `status`, or could not be reached (`status` is None)."""

    def __init__(
        self, message: str, status: int | None = None, problem: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.problem = status, problem or {}


@cache
def _trust() -> ssl.SSLContext:
    # The system's store, where a site keeps its own CA; loading it is slow, so it is shared.
    return ssl.create_default_context()


def _query(parameters: Mapping[str, Any]) -> dict[str, Any]:
    query = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in parameters.items()
        if value is not None
    }
    for name in ("tag", "column"):
        if isinstance(pairs := parameters.get(name), Mapping):
            query[name] = [f"{key}={value}" for key, value in pairs.items()]
    return query


def _checked(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    response.read()
    if response.headers.get("content-type") == "application/problem+json":
        raise ApiError(response.json()["detail"], response.status_code, response.json())
    raise ApiError(
        f"{response.url.copy_with(query=None)} answered {response.status_code} "
        f"{response.reason_phrase}; is that the address of nodegauge?",
        response.status_code,
    )


class Client:
    """A connection to a nodegauge server. Paths are whole, as in `/api/v1/machines`.

    Keyword arguments are query parameters: None is left out, and `tag` and `column` may be
    mappings.
    """

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 120) -> None:
        if token and not (token.isascii() and token.isprintable()):
            raise ApiError("the token holds characters that no token has; copy it again", 401)
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {token.strip()}"} if token else None,
                timeout=httpx.Timeout(timeout, connect=10),
                verify=_trust(),
                trust_env=urlsplit(url).hostname not in _LOOPBACK,  # no proxy leads back here
            )
        except (httpx.InvalidURL, ValueError) as error:
            raise ApiError(f"{url} is not a server's address: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _unreachable(self, error: httpx.HTTPError) -> ApiError:
        return ApiError(f"cannot reach {self._http.base_url}: {error}; is the server running?")

    def _call(self, method: str, path: str, body: Any, parameters: Mapping[str, Any]) -> Any:
        content = {"content": body} if isinstance(body, bytes) else {"json": body}
        try:
            response = self._http.request(method, path, params=_query(parameters), **content)
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        if "json" in _checked(response).headers.get("content-type", ""):
            return response.json() if response.content else None
        return response.content or None

    def get(self, path: str, /, **parameters: Any) -> Any:
        """The answer's JSON, or its bytes if it is a file."""
        return self._call("GET", path, None, parameters)

    def post(self, path: str, /, json: Any = None, **parameters: Any) -> Any:
        """Send JSON, or bytes as they are."""
        return self._call("POST", path, json, parameters)

    def put(self, path: str, /, json: Any = None, **parameters: Any) -> Any:
        return self._call("PUT", path, json, parameters)

    def patch(self, path: str, /, json: Any = None, **parameters: Any) -> Any:
        return self._call("PATCH", path, json, parameters)

    def delete(self, path: str, /, **parameters: Any) -> Any:
        return self._call("DELETE", path, None, parameters)

    def download(self, path: str, file: IO[bytes], /, **parameters: Any) -> None:
        """Write an answer of any size to a file."""
        try:
            with self._http.stream("GET", path, params=_query(parameters)) as response:
                file.writelines(_checked(response).iter_bytes())
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None

    def items(self, path: str, /, **parameters: Any) -> Iterator[dict[str, Any]]:
        """Every item of a listing, page after page."""
        while True:
            page = self.get(path, **parameters)
            yield from page["items"]
            if page["next"] is None:
                return
            parameters["cursor"] = page["next"]

    def measurements(self, **parameters: Any) -> Iterator[dict[str, Any]]:
        return self.items("/api/v1/measurements", **{"limit": 10_000} | parameters)

    def findings(self, **parameters: Any) -> Iterator[dict[str, Any]]:
        return self.items("/api/v1/findings", **parameters)

    def upload(self, content: bytes, /, *, tries: int = 5, **parameters: Any) -> dict[str, Any]:
        """Send a file and give its `id` and `status`. Sending it twice stores it once."""
        request = self._http.build_request(
            "POST",
            "/api/v1/uploads",
            params=_query(parameters),
            content=gzip.compress(content, compresslevel=1),
            headers={"Content-Encoding": "gzip"},
        )
        attempt = 0
        while True:
            attempt += 1
            pause = 2**attempt * random.uniform(0.1, 0.2)
            try:
                response = self._http.send(request)
            except httpx.HTTPError as error:
                if attempt >= tries:
                    raise self._unreachable(error) from None
            else:
                if response.status_code not in _TRY_LATER or attempt >= tries:
                    return dict(_checked(response).json())
                if (asked := response.headers.get("retry-after", "")).isdigit():
                    pause += int(asked)
            clock.sleep(min(pause, 60))

    def wait(self, upload_id: int, /, *, timeout: float = 600) -> dict[str, Any]:
        """The upload once it is `done` or `rejected`."""
        end, pause = clock.monotonic() + timeout, 0.05
        while (upload := self.get(f"/api/v1/uploads/{upload_id}"))["status"] == "pending":
            if clock.monotonic() > end:
                raise ApiError(f"upload {upload_id} is stored but still waits for a worker")
            clock.sleep(pause := min(pause * 1.3, 1))
        return dict(upload)
