"""Campaigns: how far each has come, what holds it up, and what it has done."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from dash import html

from nodegauge.model import hostlist
from nodegauge.model.errors import Refused
from nodegauge.model.times import time_text
from nodegauge_dash import blocks, controls, filters, words
from nodegauge_dash.blocks import Tone
from nodegauge_dash.page import Block, Page
from nodegauge_dash.replays import replay_card
from nodegauge_dash.visit import API, Visit

_TONES: dict[str, Tone] = {
    "failing": "bad",
    "unknown": "warn",
    "drained": "warn",
    "down": "warn",
    "reserved": "plain",
    "running": "info",
    "queued": "info",
    "waiting": "plain",
}
_STATE_TONES: dict[str, Tone] = {"active": "good", "paused": "warn"}
_SUITES = ("quick", "node", "canary", "network", "io", "full")
_MOST_ROWS = 15
_MOST_REPLAYS = 3
# The names of more nodes than this, all merely waiting their turn, tell nobody anything.
_MOST_NAMED = 200


@dataclass(frozen=True)
class Remedies:
    drain: bool
    dry_run: bool


@dataclass(frozen=True)
class Campaign:
    id: int
    name: str
    machine: str
    suite: str
    every: str | None
    cron: str | None
    time_zone: str
    max_jobs: int
    max_node_hours: float | None
    remedies: Remedies
    state: str
    since: datetime
    until: datetime | None
    coverage: dict[str, int]
    jobs: int
    node_hours: float
    agent_seen_at: datetime | None
    troubles: list[str]


@dataclass(frozen=True)
class Standing:
    node: str
    status: str
    reason: str | None


@dataclass(frozen=True)
class AuditEntry:
    time: datetime
    machine: str
    campaign: str
    actor: str
    action: str
    node: str | None
    detail: str | None


def _answer(campaigns: list[Campaign]) -> Block:
    if troubled := [campaign for campaign in campaigns if campaign.troubles]:
        names = words.listing([campaign.name for campaign in troubled])
        verb = "needs" if len(troubled) == 1 else "need"
        return blocks.answer(f"{names} {verb} attention.", troubled[0].troubles[0], "bad")
    if waiting := [campaign for campaign in campaigns if not campaign.agent_seen_at]:
        return blocks.answer(
            f"No agent has reported for {waiting[0].machine} yet.",
            "Start nodegauge-collect agent on one of its login nodes.",
            "warn",
        )
    behind = [one for one in campaigns if one.coverage["measured"] < one.coverage["total"]]
    if not behind:
        return blocks.answer("Every node has been measured in the current round.", None, "good")
    least = min(behind, key=lambda one: one.coverage["measured"] / one.coverage["total"])
    measured, total = least.coverage["measured"], least.coverage["total"]
    rest = [f"{least.coverage[key]:,} {key}" for key in _TONES if least.coverage[key]]
    return blocks.answer(
        f"{least.name} has measured {measured:,} of {words.count(total, 'node')} this round.",
        f"The rest: {words.listing(rest, len(rest))}.",
    )


def _terms(campaign: Campaign) -> str:
    when = f"every {campaign.every}" if campaign.every else "once"
    if campaign.cron:
        when = f"at {campaign.cron} ({campaign.time_zone})"
    drains = "Never drains a node"
    if campaign.remedies.drain:
        drains = "Logs what it would drain" if campaign.remedies.dry_run else "Drains slow nodes"
    return f"Runs {campaign.suite} on {campaign.machine} {when}. {drains}."


def _buttons(campaign: Campaign) -> list[Block]:
    buttons = [controls.action("run", controls.submit("Run now"), id=campaign.id)]
    if campaign.state != "finished":
        verb = "resume" if campaign.state == "paused" else "pause"
        buttons.append(controls.action(verb, controls.submit(verb.title()), id=campaign.id))
    return buttons


def _unmeasured(visit: Visit, campaign: Campaign) -> list[Block]:
    if campaign.coverage["measured"] == campaign.coverage["total"]:
        return []
    crowds = [key for key in ("queued", "waiting") if campaign.coverage[key] > _MOST_NAMED]
    named = [status for status in _TONES if status not in crowds]
    groups: dict[tuple[str, str], list[str]] = {}
    for node in visit.every(Standing, f"/campaigns/{campaign.id}/nodes", status=named):
        groups.setdefault((node.status, node.reason or ""), []).append(node.node)
    ordered = sorted(groups.items(), key=lambda group: list(_TONES).index(group[0][0]))
    rows = [
        [
            blocks.badge(status, _TONES[status]),
            f"{len(nodes):,}",
            blocks.node_link(visit, campaign.machine, hostlist.compress(nodes)),
            reason,
        ]
        for (status, reason), nodes in ordered[:_MOST_ROWS]
    ]
    rows += [[blocks.badge(s, _TONES[s]), f"{campaign.coverage[s]:,}", "", ""] for s in crowds]
    more = f"nodegauge campaign show {campaign.id} lists all {len(groups):,} groups."
    return [
        blocks.table(["Not measured", "Count", "Nodes", "Reason"], rows, numbers=[1]),
        blocks.note(more) if len(groups) > _MOST_ROWS else None,
    ]


def _report_link(visit: Visit, campaign: Campaign) -> Block:
    address = visit.to("/report.html", machine=campaign.machine, since=time_text(campaign.since))
    return blocks.note(html.A("Download the report", href=address))


def _card(visit: Visit, campaign: Campaign, is_admin: bool) -> Block:
    measured, total = campaign.coverage["measured"], campaign.coverage["total"]
    hours = f"of {campaign.max_node_hours:,g}" if campaign.max_node_hours else "no limit"
    began = f"this one began {words.ago(campaign.since, visit.now)}"
    return blocks.card(
        [
            campaign.name,
            " ",
            blocks.badge(campaign.state, _STATE_TONES.get(campaign.state, "plain")),
        ],
        blocks.meter(measured / total if total else 0),
        blocks.stats(
            ("Measured", f"{measured:,}", f"of {words.count(total, 'node')}"),
            ("Jobs in the queue", f"{campaign.jobs:,}", f"at most {campaign.max_jobs:,}"),
            ("Node-hours", f"{campaign.node_hours:,.1f}", hours),
            (
                "Next round",
                words.ago(campaign.until, visit.now) if campaign.until else "none",
                began,
            ),
            ("Agent", words.ago(campaign.agent_seen_at, visit.now), "its last report"),
        ),
        *(blocks.note([blocks.badge("trouble", "bad"), " ", text]) for text in campaign.troubles),
        *_unmeasured(visit, campaign),
        _report_link(visit, campaign) if campaign.state == "finished" else None,
        about=_terms(campaign),
        tools=_buttons(campaign) if is_admin else None,
    )


def _log(visit: Visit, machine: str | None) -> Block:
    rows = [
        [
            words.moment(entry.time),
            entry.campaign,
            entry.action,
            blocks.node_link(visit, entry.machine, entry.node) if entry.node else "",
            entry.actor,
            entry.detail or "",
        ]
        for entry in visit.items(AuditEntry, "/audit", machine=machine, limit=_MOST_ROWS)
    ]
    table = blocks.table(["When", "Campaign", "Action", "Node", "By", "Detail"], rows)
    return blocks.card("Audit log", table, about="The latest first.") if rows else None


def _form(machine: str | None) -> Block:
    return blocks.card(
        "New campaign",
        controls.action(
            "create",
            controls.field("Name", "name", hint="weekly"),
            controls.field("Machine", "machine", machine),
            controls.menu("Suite", "suite", [(suite, suite) for suite in _SUITES], "quick"),
            controls.field("Every", "every", "7d", hint="empty for once", width=110),
            controls.field("Most jobs", "max_jobs", "20", width=90),
            controls.submit("Start", primary=True),
        ),
        about="For alerts, drains, sweeps and quiet periods, use nodegauge campaign apply FILE.",
    )


def draw(visit: Visit) -> list[Block]:
    machine, everything = visit.one("machine"), visit.items(Campaign, "/campaigns")
    campaigns = [campaign for campaign in everything if machine in (None, campaign.machine)]
    campaigns.sort(key=lambda one: (one.state == "finished", not one.troubles, -one.id))
    is_admin = visit.client.get(f"{API}/caller")["role"] == "admin"
    measured = [one for one in filters.machines(visit) if one.nodes]
    names = {campaign.machine for campaign in everything} | {one.name for one in measured}
    machines = sorted(names | set(filter(None, [machine])))
    replayed = [one for one in measured if machine in (None, one.name)]
    replayed.sort(key=lambda one: (all(c.machine != one.name for c in campaigns), -one.nodes))
    options = [("All machines", ""), *((name, name) for name in machines)]
    advice = (
        "A campaign has every node measured on a schedule, with only a few jobs in the queue. "
        "An administrator starts one here, and nodegauge-collect agent carries it out."
    )
    return [
        controls.bar(controls.parameter(visit, "Machine", "machine", options))
        if machines
        else None,
        _answer(campaigns) if campaigns else blocks.empty("No campaign yet", advice),
        *(_card(visit, campaign, is_admin) for campaign in campaigns),
        *(replay_card(visit, one) for one in replayed[:_MOST_REPLAYS]),
        _log(visit, machine),
        _form(machine) if is_admin else None,
        blocks.refresh_every(10),
    ]


def _address(fields: Mapping[str, str]) -> str:
    if not (fields.get("id", "").isascii() and fields.get("id", "").isdigit()):
        raise Refused("the form names no campaign; reload the page")
    return f"{API}/campaigns/{fields['id']}"


def _pause(visit: Visit, fields: Mapping[str, str]) -> str:
    return f"Paused {visit.client.patch(_address(fields), {'paused': True})['name']}."


def _resume(visit: Visit, fields: Mapping[str, str]) -> str:
    return f"Resumed {visit.client.patch(_address(fields), {'paused': False})['name']}."


def _run(visit: Visit, fields: Mapping[str, str]) -> str:
    return f"A new round of {visit.client.post(_address(fields) + '/rounds')['name']} has started."


def _create(visit: Visit, fields: Mapping[str, str]) -> str:
    keys = ("name", "machine", "suite", "every", "max_jobs")
    given = {key: value for key in keys if (value := fields.get(key, "").strip())}
    campaign = visit.client.post(f"{API}/campaigns", {**given, "once": "every" not in given})
    return f"Started {campaign['name']}."


PAGE = Page(
    "/campaigns",
    "Campaigns",
    "Is every node being measured?",
    "Data",
    90,
    "campaigns",
    draw,
    actions={"pause": _pause, "resume": _resume, "run": _run, "create": _create},
)
