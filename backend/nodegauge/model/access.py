"""Roles, and the tokens and sessions that carry one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

Role = Literal["read", "upload", "agent", "operator", "admin"]
ROLES: dict[Role, str] = {
    "read": "reads everything but alerts and users' names",
    "upload": "sends results, from compute nodes",
    "agent": "reads, uploads and carries out campaigns",
    "operator": "reads, uploads, follows repairs and steers campaigns",
    "admin": "does everything, and alone defines campaigns, makes tokens and deletes",
}
# A link can only be exchanged for a session. Job tokens are many and short-lived, so not listed.
TokenKind = Literal["token", "job", "session", "link"]
LINK_LIFETIME = timedelta(hours=1)
SESSION_COOKIE = "nodegauge_session"


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    kind: TokenKind
    name: str
    role: Role
    machine: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    parent_id: int | None = None  # the token that a session was opened with
    former_names: Sequence[str] = ()  # of its machine; filled only when it is found by its secret


@dataclass(frozen=True, slots=True)
class IssuedToken:
    token: Token
    secret: str


@dataclass(frozen=True, slots=True)
class Identity:
    """Who the server takes a caller for. `tokens` are the ids of its token, and of its session."""

    name: str | None
    role: Role
    machine: str | None
    tokens: list[int]
