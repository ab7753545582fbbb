"""The server's settings, which come from NODEGAUGE_* environment variables."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from nodegauge.model.access import ROLES
from nodegauge.model.errors import Refused
from nodegauge.model.times import read_duration

PREFIX = "NODEGAUGE_"


def _group_roles(text: str | dict[str, str]) -> dict[str, str]:
    if isinstance(text, dict):
        return text
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    roles = {group.strip(): role.strip() for group, _, role in pairs}
    if "" in roles or not set(roles.values()) <= set(ROLES):
        raise ValueError("write it like hpc-admins=admin,hpc-users=read")
    return roles


def _duration(text: str | None) -> timedelta | None:
    return read_duration(text) if text else None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    database_url: str | None = None
    broker_url: Annotated[str | None, Field(pattern="^(rediss?|valkeys?|pgmq)://")] = None
    public_read: bool = False
    public_url: Annotated[str | None, Field(pattern=r"^https?://[^/?#\s]+(/[\w./~-]*)?$")] = None
    recipes: Path | None = None
    keep_uploads: Annotated[timedelta | None, BeforeValidator(_duration)] = None
    rate_limit: Annotated[int, Field(ge=1)] = 2000
    smtp_url: str | None = None
    mail_from: str | None = None
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str = ""
    oidc_roles: Annotated[dict[str, str], NoDecode, BeforeValidator(_group_roles)] = {}
    oidc_groups_claim: str = "groups"
    oidc_scopes: str = "openid profile email"

    @model_validator(mode="after")
    def _sign_on_is_whole(self) -> Self:
        for needed in ("oidc_client_id", "oidc_roles", "public_url") if self.oidc_issuer else ():
            if not getattr(self, needed):
                raise ValueError(f"single sign-on also needs {PREFIX}{needed.upper()}")
        return self

    def need_database(self) -> str:
        if not self.database_url:
            raise Refused(
                f"set {PREFIX}DATABASE_URL, as postgresql://USER:PASSWORD@HOST/NAME; "
                "or use `nodegauge up`, which brings its own"
            )
        return self.database_url

    def need_broker(self) -> str:
        if not self.broker_url:
            raise Refused(
                f"set {PREFIX}BROKER_URL, as redis://:PASSWORD@HOST:6379/0; "
                "or use `nodegauge up`, which needs none"
            )
        return self.broker_url


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"{PREFIX}{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        raise Refused(name + first["msg"].removeprefix("Value error, ")) from None
