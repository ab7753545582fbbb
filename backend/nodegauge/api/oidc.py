"""OpenID Connect's authorization-code flow, with PKCE."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any

import httpx
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from nodegauge.api.service import Provider
from nodegauge.model.access import Role
from nodegauge.model.errors import Refused, quoted

_SIGNATURES = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384"]
_ROLES_BY_RANK: tuple[Role, ...] = ("admin", "operator", "agent", "read", "upload")
_CLOCK_SLACK_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Attempt:
    """One sign-in. All that it shows the provider derives from a secret in the browser's cookie."""

    secret: str
    return_url: str

    @staticmethod
    def _hashed(text: str) -> str:
        return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")

    @property
    def state(self) -> str:
        return self._hashed(f"state {self.secret}")

    @property
    def nonce(self) -> str:
        return self._hashed(f"nonce {self.secret}")

    @property
    def challenge(self) -> str:
        return self._hashed(self.secret)


def _fetch(method: str, url: str, **request: Any) -> Any:
    try:
        return httpx.request(method, url, timeout=10, **request).raise_for_status().json()
    except httpx.HTTPStatusError as error:
        raise Refused(f"the provider answered {error.response.status_code} at {url}") from None
    except (httpx.HTTPError, ValueError) as error:
        raise Refused(f"the provider cannot be used at {url}: {error}") from None


def discover(issuer: str) -> Any:
    return _fetch("GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration")


def authorization_url(provider: Provider, attempt: Attempt) -> str:
    query = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": attempt.return_url,
        "scope": provider.scopes,
        "state": attempt.state,
        "nonce": attempt.nonce,
        "code_challenge": attempt.challenge,
        "code_challenge_method": "S256",
    }
    return str(
        httpx.URL(discover(provider.issuer)["authorization_endpoint"]).copy_merge_params(query)
    )


def _claims(provider: Provider, attempt: Attempt, code: str) -> dict[str, Any]:
    endpoints = discover(provider.issuer)
    grant = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": attempt.return_url,
        "code_verifier": attempt.secret,
    }
    client = (provider.client_id, provider.client_secret)
    issued = _fetch("POST", endpoints["token_endpoint"], data=grant, auth=client)
    try:
        keys = KeySet.import_key_set(_fetch("GET", endpoints["jwks_uri"]))
        claims = jwt.decode(issued.get("id_token", ""), keys, _SIGNATURES).claims
        jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SLACK_SECONDS,
            iss={"essential": True, "values": [provider.issuer.rstrip("/") + e for e in ("", "/")]},
            aud={"essential": True, "value": provider.client_id},
            nonce={"essential": True, "value": attempt.nonce},
            sub={"essential": True},
            exp={"essential": True},
        ).validate(claims)
    except JoseError as error:
        raise Refused(f"the provider's ID token is not valid: {error}") from None
    if provider.groups_claim not in claims and "userinfo_endpoint" in endpoints:
        bearer = {"Authorization": f"Bearer {issued['access_token']}"}
        more = _fetch("GET", endpoints["userinfo_endpoint"], headers=bearer)
        if more.get("sub") == claims["sub"]:
            return dict(more) | claims
    return claims


def identify(provider: Provider, attempt: Attempt, code: str) -> tuple[str, Role]:
    """The name of the person who came back with this code, and the best role of their groups."""
    claims = _claims(provider, attempt, code)
    name = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    groups = claims.get(provider.groups_claim) or []
    groups = [groups] if isinstance(groups, str) else groups
    granted = {provider.roles.get(str(group)) for group in [*groups, "*"]}
    for role in _ROLES_BY_RANK:
        if role in granted:
            return name, role
    raise Refused(f"{quoted(name)} is in no group that has a role here; ask an administrator")
