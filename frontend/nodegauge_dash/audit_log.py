"""The audit log as a card."""

from dash import html

from nodegauge.model.repair import AuditEntry
from nodegauge_dash import blocks, controls, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import API, Visit


def card(visit: Visit, machine: str | None, size: int) -> Block:
    page = visit.client.get(f"{API}/audit", machine=machine, limit=size, cursor=visit.one("cursor"))
    rows = [
        [
            html.Span(words.moment(entry.time), className="whole"),
            entry.actor,
            entry.action,
            [
                blocks.link(f"finding {entry.finding}", visit.to("/findings", id=entry.finding))
                if entry.finding
                else entry.campaign,
                html.Small(entry.machine),
            ],
            blocks.node_link(visit, entry.machine, entry.node) if entry.node else "",
            words.shortened(entry.detail or "", 300),
        ]
        for entry in visit.read(AuditEntry, page["items"])
    ]
    table = blocks.table(["When", "By", "Action", "Of", "Nodes", "Detail"], rows)
    more = controls.pages(visit, page["next"])
    return blocks.card("Audit log", table, about="The newest first", tools=more) if rows else None
