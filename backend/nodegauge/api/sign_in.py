"""Browser sessions: by a link, by a pasted token, or through the site's provider."""

import re
import secrets
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from urllib.parse import parse_qs, quote, unquote

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import Connection

from nodegauge.api import oidc
from nodegauge.api.service import ApiConfig, Db, TheService
from nodegauge.model.access import SESSION_COOKIE, Token
from nodegauge.model.errors import Refused
from nodegauge.store import tokens

router = APIRouter(include_in_schema=False)

SESSION_LIFETIME = timedelta(days=7)
# Groups are read at sign-in, so this is how long someone keeps a role that was taken away.
PROVIDER_SESSION_LIFETIME = timedelta(hours=12)
_ATTEMPT_COOKIE = "nodegauge_sign_in"
# The address that was asked for. In a cookie it lasts through every way of signing in.
_NEXT_COOKIE = "nodegauge_next"
_NEXT_LIFETIME = timedelta(minutes=15)
_PAGE = jinja2.Template((files(__package__) / "sign_in.html").read_text("utf-8"), autoescape=True)


def _page(config: ApiConfig, status: int = 200, error: str = "", leaving: bool = False) -> Response:
    text = _PAGE.render(
        prefix=config.prefix, provider=config.provider, error=error, leaving=leaving
    )
    return HTMLResponse(text, status, {"Cache-Control": "no-store"})


def _redirect_with_cookie(
    request: Request, config: ApiConfig, target: str, name: str, value: str, lifetime: timedelta
) -> Response:
    response = RedirectResponse(target, 303, {"Cache-Control": "no-store"})
    return _with_cookie(response, request, config, name, value, lifetime)


def _with_cookie(
    response: Response,
    request: Request,
    config: ApiConfig,
    name: str,
    value: str,
    lifetime: timedelta,
) -> Response:
    response.set_cookie(
        name,
        value,
        max_age=int(lifetime.total_seconds()),
        path=config.prefix or "/",
        secure=(config.public_url or str(request.url)).startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response


def _enter(request: Request, config: ApiConfig, secret: str, lifetime: timedelta) -> Response:
    asked = unquote(request.cookies.get(_NEXT_COOKIE, ""))
    # To a browser, // and /\ begin the name of another host.
    is_ours = re.fullmatch(re.escape(config.prefix) + r"/(?![/\\]|sign-)[!-~]*", asked)
    target = asked if secret and is_ours else f"{config.prefix}/"
    response = _redirect_with_cookie(request, config, target, SESSION_COOKIE, secret, lifetime)
    if asked:
        response.delete_cookie(_NEXT_COOKIE, config.prefix or "/")
    return response


def _open_session(request: Request, config: ApiConfig, db: Connection, token: Token) -> Response:
    # A link's expiry is that of the link alone; a token's also ends its sessions.
    lifetime, parent = SESSION_LIFETIME, None if token.kind == "link" else token.id
    if parent and token.expires_at:
        lifetime = min(lifetime, token.expires_at - datetime.now(UTC))
    _, secret = tokens.create(
        db, token.name, token.role, token.machine, lifetime, "session", parent
    )
    return _enter(request, config, secret, lifetime)


@router.get("/sign-in")
def sign_in_by_link(
    request: Request, service: TheService, db: Db, code: str = "", next: str = ""
) -> Response:
    if not code:
        page, asked = _page(service.config), quote(next, safe="")
        return _with_cookie(page, request, service.config, _NEXT_COOKIE, asked, _NEXT_LIFETIME)
    token = tokens.find(db, code)
    if not token or token.kind != "link":
        return _page(service.config, 401, "This link has expired or was never valid.")
    return _open_session(request, service.config, db, token)


@router.post("/sign-in")
async def sign_in_by_token(request: Request, service: TheService) -> Response:
    secret = parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0]

    def check() -> Response:
        with service.engine.begin() as db:
            token = tokens.find(db, secret.strip())
            if not token or token.kind != "token":
                return _page(service.config, 401, "This token is unknown, expired or revoked.")
            return _open_session(request, service.config, db, token)

    return await run_in_threadpool(check)


def _attempt(config: ApiConfig, secret: str) -> oidc.Attempt:
    return oidc.Attempt(secret, f"{(config.public_url or '').rstrip('/')}/sign-in/provider/return")


@router.get("/sign-in/provider")
def go_to_provider(request: Request, service: TheService) -> Response:
    config, secret = service.config, secrets.token_urlsafe(48)
    if not config.provider:
        return _page(config, 404, "This site has no single sign-on.")
    try:
        target = oidc.authorization_url(config.provider, _attempt(config, secret))
    except Refused as refusal:
        return _page(config, 502, f"Single sign-on failed: {refusal}")
    lifetime = timedelta(minutes=15)
    return _redirect_with_cookie(request, config, target, _ATTEMPT_COOKIE, secret, lifetime)


@router.get("/sign-in/provider/return")
def return_from_provider(
    request: Request, service: TheService, code: str = "", state: str = ""
) -> Response:
    config = service.config
    attempt = _attempt(config, request.cookies.get(_ATTEMPT_COOKIE, ""))
    if not (config.provider and attempt.secret and code and state == attempt.state):
        return _page(config, 401, "This sign-in was declined, or was not started here. Try again.")
    try:
        name, role = oidc.identify(config.provider, attempt, code)
        with service.engine.begin() as db:
            _, secret = tokens.create(db, name, role, None, PROVIDER_SESSION_LIFETIME, "session")
    except Refused as refusal:
        return _page(config, 403, f"Single sign-on failed: {refusal}")
    response = _enter(request, config, secret, PROVIDER_SESSION_LIFETIME)
    response.delete_cookie(_ATTEMPT_COOKIE, config.prefix or "/")
    return response


@router.get("/sign-out")
def ask_to_sign_out(service: TheService) -> Response:
    return _page(service.config, leaving=True)


@router.post("/sign-out")
def sign_out(request: Request, service: TheService, db: Db) -> Response:
    token = tokens.find(db, request.cookies.get(SESSION_COOKIE, ""))
    if token and token.kind == "session":
        tokens.revoke(db, token.id)
    return _enter(request, service.config, "", timedelta(0))
