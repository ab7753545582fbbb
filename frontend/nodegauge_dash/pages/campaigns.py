"""Campaigns: how far each has come, what holds it up, and what it has done."""

import shlex
from collections.abc import Mapping

from dash import dcc, html

from nodegauge.client import ApiError
from nodegauge.model import hostlist
from nodegauge.model.access import IssuedToken
from nodegauge.model.campaign_answer import CampaignAnswer, RoundStanding, Status
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted
from nodegauge.model.times import time_text
from nodegauge_dash import audit_log, blocks, campaign_form, controls, filters, words
from nodegauge_dash.blocks import Tone
from nodegauge_dash.page import Block, DashboardPage, Reply
from nodegauge_dash.replays import replay_card
from nodegauge_dash.visit import API, Visit

_TONES: dict[Status, Tone] = {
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
_MOST_ROWS = 15
_MOST_REPLAYS = 3
# The names of more nodes than this, all merely waiting their turn, tell nobody anything.
_MOST_NAMED = 200


def _answer(campaigns: list[CampaignAnswer]) -> Block:
    if troubled := [campaign for campaign in campaigns if campaign.troubles]:
        names = words.listing([campaign.name for campaign in troubled])
        verb = "needs" if len(troubled) == 1 else "need"
        return blocks.answer(f"{names} {verb} attention.", troubled[0].troubles[0], "bad")
    if waiting := [campaign for campaign in campaigns if not campaign.agent_seen_at]:
        return blocks.answer(
            f"No agent has reported for {waiting[0].machine} yet.",
            "Nothing is measured until one runs on a login node. An admin can set it up here.",
            "warn",
        )
    if paused := [campaign.name for campaign in campaigns if campaign.state == "paused"]:
        verb = "is" if len(paused) == 1 else "are"
        return blocks.answer(
            f"{words.listing(paused)} {verb} paused.", "No job is submitted.", "warn"
        )
    behind = [one for one in campaigns if one.coverage.measured < one.coverage.total]
    if not behind:
        return blocks.answer("Every node has been measured in the current round.", None, "good")
    least = min(behind, key=lambda one: one.coverage.measured / one.coverage.total)
    measured, total = least.coverage.measured, least.coverage.total
    rest = [f"{least.coverage.count(key):,} {key}" for key in _TONES if least.coverage.count(key)]
    return blocks.answer(
        f"{least.name} has measured {measured:,} of {counted(total, 'node')} this round.",
        f"The rest: {words.listing(rest, len(rest))}.",
    )


def _terms(campaign: CampaignAnswer) -> str:
    when = f"every {campaign.every}" if campaign.every else "once"
    if campaign.cron:
        when = f"at {campaign.cron} ({campaign.time_zone})"
    told = counted(campaign.destinations, "address", "addresses")
    alerts = f"Alerts go to {told}" if campaign.destinations else "Sends no alerts"
    return f"Runs {campaign.suite} on {campaign.machine} {when}. {campaign.remedies.text} {alerts}."


def _buttons(visit: Visit, campaign: CampaignAnswer) -> Block:
    is_paused = campaign.state == "paused"
    buttons = [
        controls.submit("Resume and run now", resume="yes")
        if is_paused
        else controls.submit("Run now")
    ]
    if campaign.state != "finished":
        verb = "resume" if is_paused else "pause"
        buttons.append(controls.submit(verb.title(), action=verb))
    if visit.is_admin:
        buttons.append(dcc.Link("Edit", href=visit.here(edit=campaign.id), className="button"))
        buttons.append(controls.submit("Delete", action="delete"))
    return controls.action("run", *buttons, id=campaign.id)


def _agent_form(campaign: CampaignAnswer) -> Block:
    schedulers = [("Slurm", "slurm"), ("PBS", "pbs"), ("None: one host", "local")]
    is_first = not campaign.agent_seen_at
    return controls.action(
        "agent",
        controls.menu("Scheduler", "scheduler", schedulers, "slurm", 140),
        controls.submit("Set up the agent" if is_first else "Set up another agent", is_first),
        id=campaign.id,
    )


def _unmeasured(visit: Visit, campaign: CampaignAnswer) -> list[Block]:
    if campaign.coverage.measured == campaign.coverage.total:
        return []
    in_line: tuple[Status, ...] = ("queued", "waiting")
    crowds = [key for key in in_line if campaign.coverage.count(key) > _MOST_NAMED]
    named = [status for status in _TONES if status not in crowds]
    groups: dict[tuple[Status, str], list[str]] = {}
    for node in visit.every(RoundStanding, f"/campaigns/{campaign.id}/nodes", status=named):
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
    rows += [
        [blocks.badge(s, _TONES[s]), f"{campaign.coverage.count(s):,}", "", ""] for s in crowds
    ]
    more = f"nodegauge campaign show {campaign.id} lists all {len(groups):,} groups."
    return [
        blocks.table(["Not measured", "Count", "Nodes", "Reason"], rows, numbers=[1]),
        blocks.note(more) if len(groups) > _MOST_ROWS else None,
    ]


def _report_link(visit: Visit, campaign: CampaignAnswer) -> Block:
    address = visit.to("/report.html", machine=campaign.machine, since=time_text(campaign.since))
    return blocks.note(html.A("Download the report", href=address))


def _state(campaign: CampaignAnswer) -> Block:
    if campaign.state == "active" and not campaign.agent_seen_at:
        return blocks.badge("waits for an agent", "warn")
    if campaign.state == "active" and campaign.troubles:
        return blocks.badge("in trouble", "bad")
    return blocks.badge(campaign.state, _STATE_TONES.get(campaign.state, "plain"))


def _card(visit: Visit, campaign: CampaignAnswer) -> Block:
    measured, total = campaign.coverage.measured, campaign.coverage.total
    hours = f"of {campaign.max_node_hours:,g}" if campaign.max_node_hours else "no limit"
    began = f"this one began {words.ago(campaign.since, visit.now)}"
    return blocks.card(
        [
            campaign.name,
            " ",
            _state(campaign),
        ],
        blocks.meter(measured / total if total else 0),
        blocks.stats(
            ("Measured", f"{measured:,}", f"of {counted(total, 'node')}"),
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
        _agent_form(campaign) if visit.is_admin else None,
        _report_link(visit, campaign) if campaign.state == "finished" else None,
        about=_terms(campaign),
        tools=_buttons(visit, campaign) if visit.operates else None,
    )


def _definition(visit: Visit, route: str) -> campaign_form.Definition:
    """As plain JSON, since it is sent back with every setting that the form does not show."""
    return dict(visit.client.get(f"{route}/definition"))


def _editor(visit: Visit, which: str) -> Block:
    if which == "new":
        machine = visit.one("machine") or visit.caller.machine
        return campaign_form.card(visit, {"machine": machine, "every": "7d", "max_jobs": 20}, None)
    definition = _definition(visit, route_of({"id": which}))
    return campaign_form.card(visit, definition, int(which))


def _webhook_secret(visit: Visit, which: str) -> Block:
    if which == "new" or not (secret := _named(visit, {"id": which}).webhook_secret):
        return None
    copy = blocks.copy_button(secret, "the secret that signs the webhook")
    return blocks.row(blocks.muted("The secret that signs what its webhook gets:"), copy)


def draw(visit: Visit) -> list[Block]:
    if (which := visit.one("edit")) and visit.is_admin:
        return [_editor(visit, which), _webhook_secret(visit, which)]
    machine, everything = visit.one("machine"), visit.items(CampaignAnswer, "/campaigns")
    campaigns = [campaign for campaign in everything if machine in (None, campaign.machine)]
    campaigns.sort(key=lambda one: (one.state == "finished", not one.troubles, -one.id))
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
    new = dcc.Link("New campaign", href=visit.here(edit="new"), className="button")
    return [
        controls.bar(
            controls.parameter(visit, "Machine", "machine", options),
            new if visit.is_admin and campaigns else None,
        )
        if machines
        else None,
        _answer(campaigns) if campaigns else blocks.empty("No campaign yet", advice),
        _editor(visit, "new") if visit.is_admin and not campaigns else None,
        *(_card(visit, campaign) for campaign in campaigns),
        *(replay_card(visit, one) for one in replayed[:_MOST_REPLAYS]),
        audit_log.card(visit, machine, _MOST_ROWS),
        blocks.refresh_every(10),
    ]


def route_of(fields: Mapping[str, str]) -> str:
    return f"{API}/campaigns/{controls.number(fields)}"


def _campaign(visit: Visit, answer: object) -> CampaignAnswer:
    return visit.read(CampaignAnswer, [answer])[0]


def _named(visit: Visit, fields: Mapping[str, str]) -> CampaignAnswer:
    return _campaign(visit, visit.client.get(route_of(fields)))


def _prospect(campaign: CampaignAnswer) -> str:
    """What can truly be said of its jobs."""
    if campaign.state == "paused":
        return "It is paused."
    if not campaign.agent_seen_at:
        return f"Nothing runs until an agent reports for {campaign.machine}."
    if campaign.troubles:
        return f"But: {campaign.troubles[0]}"
    if campaign.state == "quiet":
        return "Its jobs wait for the end of a quiet period."
    due = campaign.coverage.total - campaign.coverage.measured
    return f"Still to measure in this round: {counted(due, 'node')}."


def _pause(visit: Visit, fields: Mapping[str, str]) -> str:
    campaign = _campaign(visit, visit.client.patch(route_of(fields), {"paused": True}))
    return f"Paused {campaign.name}."


def _resume(visit: Visit, fields: Mapping[str, str]) -> str:
    campaign = _campaign(visit, visit.client.patch(route_of(fields), {"paused": False}))
    return f"Resumed {campaign.name}. {_prospect(campaign)}"


def _run(visit: Visit, fields: Mapping[str, str]) -> str:
    is_paused = _named(visit, fields).state == "paused"
    if is_paused and not fields.get("resume"):
        raise Refused("somebody has paused it meanwhile; resume it if it is to run")
    campaign = _campaign(visit, visit.client.post(route_of(fields) + "/rounds"))
    return f"{campaign.name} {'is resumed, and ' * is_paused}has a new round. {_prospect(campaign)}"


def _save(visit: Visit, fields: Mapping[str, str]) -> Reply:
    route = route_of(fields) if fields.get("id") else None
    asked = campaign_form.filled(_definition(visit, route) if route else {}, fields)
    if not route and asked.get("machine"):
        for other in visit.items(CampaignAnswer, "/campaigns", machine=asked["machine"]):
            if other.name == asked.get("name"):
                raise Refused(f"there is a campaign {other.name} already; edit it, or rename this")
    try:
        sent = (
            visit.client.put(route, asked)
            if route
            else visit.client.post(f"{API}/campaigns", asked)
        )
    except ApiError as error:
        raise ApiError(campaign_form.in_its_words(str(error)), error.status) from None
    campaign = _campaign(visit, sent)
    shown = campaign.machine if visit.one("machine") else None
    said = f"{'Saved' if route else 'Made'} {campaign.name}. {_prospect(campaign)}"
    return Reply(said, address=visit.to(visit.path, machine=shown))


def _delete(visit: Visit, fields: Mapping[str, str]) -> str | Reply:
    name = _named(visit, fields).name
    if not fields.get("sure"):
        warning = "Its queued jobs are withdrawn. Its results and its audit log stay."
        return controls.confirmation("delete", f"Delete {name}?", warning, id=fields["id"])
    visit.client.delete(route_of(fields))
    return f"Deleted {name}."


def _set_up_agent(visit: Visit, fields: Mapping[str, str]) -> Reply:
    machine = _named(visit, fields).machine
    asked = {"name": "agent", "role": "agent", "machine": machine}
    [made] = visit.read(IssuedToken, [visit.client.post(f"{API}/tokens", asked)])
    server, program = visit.origin + visit.prefix, "nodegauge-collect.pyz"
    flags = [f"--server={server}", f"--machine={machine}", f"--scheduler={fields['scheduler']}"]
    script = [
        shlex.join(["curl", "-fsS", "-o", program, f"{server}{API}/collector"]),
        f"export NODEGAUGE_TOKEN={made.secret}",
        shlex.join(["python3", program, "agent", *flags]),
    ]
    return Reply(
        f"The agent of {machine}",
        [
            html.P("Paste this on a login node, in a folder that the compute nodes can read."),
            blocks.copyable("\n".join(script), "the agent's commands"),
            blocks.note("Its token cannot be shown again. The page Tokens can revoke it."),
        ],
    )


PAGE = DashboardPage(
    "/campaigns",
    "Campaigns",
    "Is every node being measured?",
    "Operations",
    105,
    "campaigns",
    draw,
    actions={
        "pause": _pause,
        "resume": _resume,
        "run": _run,
        "save": _save,
        "delete": _delete,
        "agent": _set_up_agent,
    },
)
