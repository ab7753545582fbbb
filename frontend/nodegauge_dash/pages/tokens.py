"""Tokens: who has access, and giving and taking it."""

from collections.abc import Mapping

from dash import html

from nodegauge.model.access import ROLES, IssuedToken, Token
from nodegauge_dash import blocks, controls, words
from nodegauge_dash.page import Block, DashboardPage, Reply
from nodegauge_dash.visit import API, Visit

_KINDS = {"token": "token", "link": "sign-in link", "session": "browser session"}


def _form(visit: Visit) -> Block:
    roles = [(role, role) for role in ROLES]
    only = visit.caller.machine
    return blocks.card(
        "Give access",
        controls.action(
            "make",
            controls.field("Name", "name", None, "who or what uses it"),
            controls.menu("Role", "role", roles, "read", 110),
            controls.field("Only the machine", "machine", only, "all"),
            controls.field("Lasts", "expires", None, "for ever, or 90d", 130),
            controls.submit("Make a token", primary=True, kind="token"),
            controls.submit("Make a sign-in link", kind="link"),
        ),
        html.Div([blocks.note([html.Strong(role), f" {may}."]) for role, may in ROLES.items()]),
        about="A link works for an hour, and keeps a browser signed in for a week.",
    )


def _row(visit: Visit, token: Token) -> list[Block]:
    return [
        [token.name, html.Small(f"{_KINDS[token.kind]} {token.id}")],
        token.role,
        token.machine or "all",
        html.Span(words.moment(token.created_at), className="whole"),
        html.Span(words.ago(token.expires_at, visit.now), className="whole"),
        blocks.badge("yours", "info")
        if token.id in visit.caller.tokens
        else controls.action("revoke", controls.submit("Revoke"), id=token.id, name=token.name),
    ]


def draw(visit: Visit) -> list[Block]:
    if not visit.is_admin:
        sign_in = html.A("Sign in", href=visit.to_sign_in(), className="button")
        return [blocks.empty("This page is for admins", "Ask one for a token or a link.", sign_in)]
    every = visit.items(Token, "/tokens")[::-1]
    live = [
        t for t in every if not t.revoked_at and not (t.expires_at and t.expires_at < visit.now)
    ]
    about = f"Not shown: {len(every) - len(live):,} revoked or expired" if every != live else None
    headings = ["Name", "Role", "Machine", "Made", "Ends", "Change"]
    table = blocks.table(headings, [_row(visit, token) for token in live])
    return [_form(visit), blocks.card("In force", table, about=about), blocks.refresh_every(60)]


def make(visit: Visit, fields: Mapping[str, str]) -> Reply:
    given = {key: fields.get(key, "").strip() for key in ("role", "machine", "expires", "kind")}
    asked = {key: value for key, value in given.items() if value} | {"name": fields.get("name", "")}
    [made] = visit.read(IssuedToken, [visit.client.post(f"{API}/tokens", asked)])
    token, secret = made.token, made.secret
    if token.kind == "link":
        secret = visit.origin + visit.to("/sign-in", code=secret)
    return Reply(
        f"The {_KINDS[token.kind]} of {token.name}",
        [
            blocks.copyable(secret, f"the {token.kind}"),
            blocks.note("Copy it now. Only its hash is stored, so it cannot be shown again."),
        ],
    )


def revoke(visit: Visit, fields: Mapping[str, str]) -> str | Reply:
    if not fields.get("sure"):
        warning = "Whatever uses it is refused from then on. That cannot be undone."
        title = f"Revoke the access of {fields['name']}?"
        return controls.confirmation("revoke", title, warning, id=fields["id"])
    visit.client.delete(f"{API}/tokens/{controls.number(fields)}")
    return "Revoked."


PAGE = DashboardPage(
    "/tokens",
    "Tokens",
    "Who has access?",
    "Operations",
    130,
    "key",
    draw,
    actions={"make": make, "revoke": revoke},
)
