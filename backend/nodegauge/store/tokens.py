"""Making, finding and revoking tokens."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from psycopg import AsyncConnection
from sqlalchemy import Connection, delete, func, insert, or_, select, update

from nodegauge.model.access import Role, Token, TokenKind
from nodegauge.model.errors import Refused
from nodegauge.model.tags import checked_text
from nodegauge.store.tables.tokens import tokens

SESSION_PREFIX = "ngs_"
_PREFIXES = {"token": "ng_", "job": "ngj_", "session": SESSION_PREFIX, "link": "ngl_"}


_COLUMNS = [tokens.c[name] for name in Token.__slots__ if name in tokens.c]
_FIND = f"""
    SELECT {", ".join(column.name for column in _COLUMNS)}, ARRAY(
        SELECT former.name FROM former_names former JOIN machines ON machines.id = machine_id
        WHERE machines.name = tokens.machine
    ) FROM tokens
    WHERE digest = %s AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())"""


def _digest(secret: str) -> bytes:
    # A secret is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def create(
    connection: Connection,
    name: str,
    role: Role,
    machine: str | None = None,
    lifetime: timedelta | None = None,
    kind: TokenKind = "token",
    parent_id: int | None = None,
) -> tuple[Token, str]:
    """A new token and its secret, which cannot be read again."""
    secret = _PREFIXES[kind] + secrets.token_urlsafe(32)
    if machine is not None and not (machine := checked_text(machine, "the machine")):
        raise Refused("the machine's name is empty; leave it out for a token of all machines")
    row = connection.execute(
        insert(tokens)
        .values(
            digest=_digest(secret),
            kind=kind,
            name=checked_text(name, "the token's name"),
            role=role,
            machine=machine,
            parent_id=parent_id,
            expires_at=None if lifetime is None else func.now() + lifetime,
        )
        .returning(*_COLUMNS)
    ).one()
    return Token(*row), secret


def find(connection: Connection, secret: str) -> Token | None:
    """The token with this secret, if it is still valid."""
    row = connection.exec_driver_sql(_FIND, (_digest(secret),)).first()
    return Token(*row) if row else None


async def find_async(connection: AsyncConnection[Any], secret: str) -> Token | None:
    row = await (await connection.execute(_FIND, (_digest(secret),))).fetchone()
    return Token(*row) if row else None


def listing(connection: Connection) -> list[Token]:
    """Every token, and the links and sessions that are in force."""
    in_force = tokens.c.revoked_at.is_(None) & (tokens.c.expires_at > func.now())
    listed = (tokens.c.kind == "token") | (tokens.c.kind.in_(("link", "session")) & in_force)
    query = select(*_COLUMNS).where(listed).order_by(tokens.c.id)
    return [Token(*row) for row in connection.execute(query)]


def revoke(connection: Connection, token_id: int) -> bool:
    """Revoke a token and the browser sessions opened with it. False if there is no such token."""
    return bool(
        connection.execute(
            update(tokens)
            .where(or_(tokens.c.id == token_id, tokens.c.parent_id == token_id))
            .values(revoked_at=func.coalesce(tokens.c.revoked_at, func.now()))
        ).rowcount
    )


def forget_expired(connection: Connection) -> None:
    connection.execute(
        delete(tokens).where(tokens.c.kind != "token", tokens.c.expires_at < func.now())
    )
