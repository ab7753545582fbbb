"""The dashboard as a WSGI application. It holds no token: it acts with its viewer's."""

import base64
import gzip
import hashlib
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import dash
import flask
from dash import _dash_renderer
from markupsafe import escape

from nodegauge.client import Client
from nodegauge.model.access import SESSION_COOKIE
from nodegauge_dash import callbacks, downloads, shell
from nodegauge_dash.visit import Visit

# Chromium then compiles all of a script beside its download, and not piecemeal on the main thread.
_COMPILE_AT_ONCE = b"//# allFunctionsCalledOnLoad\n"


class Dashboard(flask.Flask):
    csp_hashes: list[str]  # of the inline scripts, for the content security policy


def _viewer_token() -> str | None:
    scheme, _, token = flask.request.headers.get("Authorization", "").partition(" ")
    token = token if scheme.lower() == "bearer" else flask.request.cookies.get(SESSION_COOKIE, "")
    return token.strip() if token.isascii() and token.isprintable() and token.strip() else None


def _refuse_other_sites() -> flask.Response | None:
    # The API sees the session as a bearer token, so its own check of the origin cannot apply.
    # Browsers that send no Sec-Fetch-Site still cannot send JSON across sites without our consent.
    request = flask.request
    site = request.headers.get("Sec-Fetch-Site", "same-origin")
    if request.method == "POST" and (site != "same-origin" or not request.is_json):
        return flask.Response("Only the dashboard's own pages may post here.\n", 403)
    return None


@cache
def _packed(bundle: bytes) -> bytes:
    return gzip.compress(bundle, 6)


def _finish(response: flask.Response) -> flask.Response:
    if not flask.request.path.startswith(("/_dash-component-suites/", "/assets/")):
        response.headers["Cache-Control"] = "no-store"
    elif response.status_code == 200 and flask.request.path.endswith(".js"):
        response.direct_passthrough = False
        # Megabytes of script that never change: packing them per request is slower than not at all.
        response.vary.add("Accept-Encoding")
        if flask.request.accept_encodings["gzip"]:
            hint = _COMPILE_AT_ONCE * flask.request.path.endswith(shell.PLOTLY)
            response.set_data(_packed(hint + response.get_data()))
            response.headers["Content-Encoding"] = "gzip"
    return response


def create_app(api_url: str, prefix: str = "") -> Dashboard:
    """`prefix` is the path that a reverse proxy takes off before a request arrives here."""
    prefix = prefix.rstrip("/")

    def visit_to(href: str) -> Visit:
        address = urlsplit(href or "")
        path = "/" + address.path.removeprefix(prefix).strip("/")
        client = Client(api_url, _viewer_token())
        flask.g.setdefault("clients", []).append(client)
        origin = f"{address.scheme}://{address.netloc}" if address.netloc else ""
        return Visit(client, path, address.query, prefix, origin)

    def close_clients(_error: BaseException | None) -> None:
        for client in flask.g.pop("clients", []):
            client.close()

    _dash_renderer._set_react_version("19.2.4")  # type: ignore[no-untyped-call]  # Mantine needs 19
    server = Dashboard(__name__, static_folder=None)
    server.config["SEND_FILE_MAX_AGE_DEFAULT"] = 86400  # our own assets carry their date in the URL
    server.before_request(_refuse_other_sites)
    server.after_request(_finish)
    server.teardown_request(close_clients)
    downloads.register(server, prefix, visit_to)
    app = dash.Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        assets_folder=str(Path(__file__).with_name("assets")),
        assets_path_ignore=["vendor"],
        assets_ignore=r"^start\.js$",
        title="nodegauge",
        update_title=None,
        index_string=shell.INDEX.replace("PREFIX", escape(prefix)),
        routes_pathname_prefix="/",
        requests_pathname_prefix=f"{prefix}/",
        suppress_callback_exceptions=True,
        add_log_handler=False,
        shared_storage=None,
        enable_mcp=False,
    )
    app.layout = shell.layout(prefix)
    callbacks.register(app, visit_to)
    start = base64.b64encode(hashlib.sha256(shell.START.encode()).digest()).decode()
    server.csp_hashes = [*app.csp_hashes(), f"sha256-{start}"]
    return server
