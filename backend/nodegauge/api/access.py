"""Who is calling, and what they may do."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, overload

import psycopg
from fastapi import Depends, HTTPException, Request, Security
from fastapi.security import HTTPBearer
from psycopg_pool import PoolTimeout

from nodegauge.api.service import Db, Service, TheService
from nodegauge.model.access import ROLES, SESSION_COOKIE, Role, Token
from nodegauge.model.errors import quoted
from nodegauge.store import tokens
from nodegauge.store.inventory import names

_ROLES_WITH_RIGHT: dict[str, tuple[Role, ...]] = {
    "read": ("read", "agent", "operator", "admin"),
    "upload": ("upload", "agent", "operator", "admin"),
    "agent": ("agent", "admin"),
    "operate": ("operator", "admin"),
    "admin": ("admin",),
    "any": tuple(ROLES),
}


@dataclass(frozen=True, slots=True)
class Caller:
    name: str | None  # None for the public, where reading is open
    role: Role
    machine: str | None = None
    former_names: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)  # every machine's former names
    tokens: Sequence[int] = ()  # the ids of those that it rests on: its own, a session's parent

    @property
    def sees_names(self) -> bool:
        """Of batch jobs and their users."""
        return self.role not in ("read", "upload")

    @overload
    def scope(self, machine: str) -> str: ...
    @overload
    def scope(self, machine: None) -> str | None: ...
    def scope(self, machine: str | None) -> str | None:
        """The present name of the machine asked for, or of the only one that the token allows."""
        if self.machine and machine and machine not in (self.machine, *self.former_names):
            raise HTTPException(403, f"this token is limited to the machine {quoted(self.machine)}")
        return self.machine or (machine and self.renamed.get(machine, machine))


def secret_of(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return secret.strip()
    return request.cookies.get(SESSION_COOKIE)


def admit(secret: str | None, token: Token | None, right: str, public_read: bool) -> Caller:
    """The caller behind a request's secret, if they have this right."""
    token = token if token and token.kind != "link" else None
    if token and token.role in _ROLES_WITH_RIGHT[right]:
        ids = [token.id, *filter(None, [token.parent_id])]
        return Caller(token.name, token.role, token.machine, token.former_names, tokens=ids)
    # A wrong token is an error even where none is needed, but a browser's old session is not.
    is_wrong = secret and not token and not secret.startswith(tokens.SESSION_PREFIX)
    if public_read and right in ("read", "any") and not is_wrong:
        return Caller(None, "read")
    if token:
        roles = " or ".join(_ROLES_WITH_RIGHT[right])
        raise HTTPException(403, f"this needs a token with the role {roles}, not {token.role}")
    problem = "the token is unknown, expired or revoked" if secret else "this needs a token"
    raise HTTPException(
        401,
        f"{problem}; send `Authorization: Bearer TOKEN` with one from `nodegauge token create`",
        headers={"WWW-Authenticate": "Bearer"},
    )


async def _look_up(service: Service, secret: str) -> Token | None:
    try:
        async with service.intake.connection() as connection:
            return await tokens.find_async(connection, secret)
    except PoolTimeout:
        raise
    except psycopg.OperationalError:
        # After a restart of the database every pooled connection is dead, not just this one.
        await service.intake.check()
        async with service.intake.connection() as connection:
            return await tokens.find_async(connection, secret)
    finally:
        del service.look_ups[secret]


async def admit_uploader(request: Request, service: Service) -> Caller:
    """`Uploader` without a thread. Requests that come together with one token share a look-up."""
    token = None
    if secret := secret_of(request):
        if secret not in service.look_ups:
            service.look_ups[secret] = asyncio.create_task(_look_up(service, secret))
        token = await asyncio.shield(service.look_ups[secret])
    return admit(secret, token, "upload", public_read=False)


_documented = Security(HTTPBearer(auto_error=False, scheme_name="token"))


def _having(right: str) -> Callable[..., Caller]:
    def caller(request: Request, service: TheService, db: Db, _: object = _documented) -> Caller:
        secret = secret_of(request)
        token = tokens.find(db, secret) if secret else None
        admitted = admit(secret, token, right, service.config.public_read)
        return replace(admitted, renamed=names.renamed(db))

    return caller


Anyone = Annotated[Caller, Depends(_having("any"))]
Reader = Annotated[Caller, Depends(_having("read"))]
Uploader = Annotated[Caller, Depends(_having("upload"))]
Agent = Annotated[Caller, Depends(_having("agent"))]
Operator = Annotated[Caller, Depends(_having("operate"))]
Admin = Annotated[Caller, Depends(_having("admin"))]


async def _site_admin(caller: Admin) -> Caller:
    if caller.machine:
        raise HTTPException(403, "this needs an admin token that is not limited to one machine")
    return caller


SiteAdmin = Annotated[Caller, Depends(_site_admin)]
