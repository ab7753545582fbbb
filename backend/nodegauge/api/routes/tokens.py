"""Tokens, sign-in links and browser sessions."""

import logging
from datetime import timedelta
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, Field

from nodegauge.api.access import Admin, Caller
from nodegauge.api.paging import Id
from nodegauge.api.service import Db
from nodegauge.model.access import LINK_LIFETIME, IssuedToken, Role, Token
from nodegauge.model.errors import Refused
from nodegauge.model.listing import Page
from nodegauge.model.times import read_duration
from nodegauge.store import tokens
from nodegauge.store.inventory import names

log = logging.getLogger(__name__)
router = APIRouter(tags=["access"])


class NewToken(BaseModel, extra="forbid"):
    name: str = Field(description="Who or what will use it; the audit log gives this name")
    role: Role = "read"
    machine: str | None = None
    expires: str | None = Field(None, description="Its lifetime, as 90d")
    kind: Literal["token", "link"] = Field(
        "token", description="A link's secret signs a browser in at /sign-in?code=, for an hour"
    )


def _visible(db: Db, caller: Caller) -> list[Token]:
    return [one for one in tokens.listing(db) if caller.machine in (None, one.machine)]


@router.get("/tokens")
def list_tokens(caller: Admin, db: Db) -> Page[Token]:
    """All tokens, and the links and sessions that are in force."""
    return Page(items=_visible(db, caller))


@router.post("/tokens", status_code=201)
def create_token(new: NewToken, caller: Admin, db: Db, response: Response) -> IssuedToken:
    """Only a hash of the secret is stored, so it cannot be shown again."""
    if not new.name.strip():
        raise Refused("give the token a name: who or what will use it")
    if new.kind == "link" and new.expires:
        raise Refused("a link works for an hour and its session for a week; give it no lifetime")
    lifetime: timedelta | None = read_duration(new.expires) if new.expires else None
    if machine := caller.scope(new.machine):
        machine = names.known_machines(db).get(machine.strip(), (None, machine))[1]
    lifetime = LINK_LIFETIME if new.kind == "link" else lifetime
    token, secret = tokens.create(db, new.name, new.role, machine, lifetime, new.kind)
    log.info("token made", extra={"token_id": token.id, "role": token.role, "by": caller.name})
    response.headers["Cache-Control"] = "no-store"
    return IssuedToken(token, secret)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(id: Id, caller: Admin, db: Db) -> None:
    """Revoke a link or a session, or a token with the sessions that were opened with it."""
    if all(one.id != id for one in _visible(db, caller)):
        raise HTTPException(404, "there is no such token or session")
    if id in caller.tokens:
        raise HTTPException(409, "that would lock you out; sign out, or revoke it with another")
    tokens.revoke(db, id)
    log.info("token revoked", extra={"token_id": id, "by": caller.name})
