"""Single sign-on: Authlib carries out OpenID Connect's authorization-code flow, with PKCE."""

import hashlib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client

from nodegauge.api.service import Provider
from nodegauge.model.access import Role
from nodegauge.model.errors import Refused, quoted

_SIGNATURES = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384"]
_ROLES_BY_RANK: tuple[Role, ...] = ("admin", "operator", "agent", "read", "upload")


@dataclass(frozen=True, slots=True)
class Attempt:
    """One sign-in. All that it shows the provider derives from a secret in the browser's cookie."""

    secret: str
    return_url: str

    @property
    def state(self) -> str:
        return hashlib.sha256(f"state {self.secret}".encode()).hexdigest()

    @property
    def nonce(self) -> str:
        return hashlib.sha256(f"nonce {self.secret}".encode()).hexdigest()


class _RelyingParty(OAuth2Mixin, OpenIDMixin, BaseApp):  # type: ignore[misc]
    client_cls = OAuth2Client


@contextmanager
def _talking_to(issuer: str, client_id: str = "") -> Iterator[_RelyingParty]:
    party = _RelyingParty(
        framework=None,
        client_id=client_id,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        # httpx alone would trust certifi's authorities, and not the site's own.
        client_kwargs={
            "verify": ssl.create_default_context(),
            "timeout": 10,
            "code_challenge_method": "S256",
        },
    )
    try:
        # A provider may also offer "none", or signatures made with the client's own secret.
        party.load_server_metadata()["id_token_signing_alg_values_supported"] = _SIGNATURES
        yield party
    except httpx.HTTPStatusError as error:
        status, url = error.response.status_code, error.request.url
        raise Refused(f"the provider answered {status} at {url}") from None
    except (httpx.HTTPError, AuthlibBaseError, ValueError, TypeError, RuntimeError) as error:
        raise Refused(f"the provider at {issuer} cannot be used: {error}") from None


def discover(issuer: str) -> Any:
    with _talking_to(issuer) as party:
        return party.server_metadata


def authorization_url(provider: Provider, attempt: Attempt) -> str:
    with _talking_to(provider.issuer, provider.client_id) as party:
        started = party.create_authorization_url(
            attempt.return_url,
            scope=provider.scopes,
            state=attempt.state,
            nonce=attempt.nonce,
            code_verifier=attempt.secret,
        )
    return str(started["url"])


def _claims(provider: Provider, attempt: Attempt, code: str) -> dict[str, Any]:
    # RFC 6749, 2.3.1: both are form-encoded inside Basic authentication. Authlib leaves that out.
    client = (quote(provider.client_id, safe=""), quote(provider.client_secret, safe=""))
    expected = {
        "iss": {"essential": True, "values": [provider.issuer.rstrip("/") + e for e in ("", "/")]},
        "aud": {"essential": True, "value": provider.client_id},
    }
    with _talking_to(provider.issuer, provider.client_id) as party:
        issued = party.fetch_access_token(
            attempt.return_url, code=code, code_verifier=attempt.secret, auth=client
        )
        claims = dict(party.parse_id_token(issued, attempt.nonce, expected) or {})
        if claims and provider.groups_claim not in claims:
            more = (
                party.userinfo(token=issued) if "userinfo_endpoint" in party.server_metadata else {}
            )
            if more.get("sub") == claims["sub"]:
                claims = dict(more) | claims
    if not claims:
        raise Refused("the provider sent no ID token; its scopes must include openid")
    return claims


def identify(provider: Provider, attempt: Attempt, code: str) -> tuple[str, Role]:
    """The name of the person who came back with this code, and the best role of their groups."""
    claims = _claims(provider, attempt, code)
    name = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    listed = claims.get(provider.groups_claim) or []
    groups = [str(group) for group in (listed if isinstance(listed, list) else [listed])]
    # Keycloak writes a group as its path. Only the root is optional: /guests/admins is not admins.
    groups += [group.removeprefix("/") for group in groups]
    granted = {provider.roles.get(group) for group in [*groups, "*"]}
    for role in _ROLES_BY_RANK:
        if role in granted:
            return name, role
    raise Refused(f"{quoted(name)} is in no group that has a role here; ask an administrator")
