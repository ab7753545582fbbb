"""A finding's repair and thread, and the forms that mark one finding or many."""

from collections.abc import Mapping, Sequence

from dash import html

from nodegauge.model.errors import Refused
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.plurals import counted
from nodegauge.model.repair import REPAIR_STATES, UNDER_WAY, AuditEntry, RepairState
from nodegauge.model.times import read_duration, time_text
from nodegauge_dash import blocks, controls, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import API, Visit

MOST_ENTRIES = 200
# A suspect that is cleared leaves no trace, so its address also names its machine and node.
OF_SUSPECT = ("on", "of")
_MUTES = [("1 day", "1d"), ("7 days", "7d"), ("30 days", "30d"), ("1 year", "1y")]
_BUTTONS: dict[RepairState, str] = {
    "acknowledged": "Acknowledge",
    "in-repair": "Start repair",
    "awaiting-test": "Repair done",
    "open": "Reopen",
}
_NEXT: dict[RepairState, Sequence[RepairState]] = {
    "open": ("acknowledged", "in-repair"),
    "acknowledged": ("in-repair", "open"),
    "in-repair": ("awaiting-test", "open"),
    "awaiting-test": ("in-repair", "open"),
    "closed": (),
}


def _ticket(ticket: str) -> Block:
    text = words.shortened(ticket, 80)
    if ticket.lower().startswith(("https://", "http://")):
        return html.A(text, href=ticket, target="_blank", rel="noopener noreferrer")
    return text


def _steps(finding: MarkedFinding) -> Block:
    return html.Ol(
        [
            html.Li(text, className="now", **blocks.attributes(aria_current="step"))
            if state == finding.repair
            else html.Li(text)
            for state, text in REPAIR_STATES.items()
        ],
        className="steps",
    )


def _mute(is_muted: bool) -> list[Block]:
    if is_muted:
        return [controls.submit("Unmute", step="unmute")]
    return [
        controls.menu("Mute for", "for", _MUTES, "7d", 96),
        controls.submit("Mute", step="mute"),
    ]


def _form(visit: Visit, finding: MarkedFinding) -> Block:
    if not visit.operates:
        return blocks.note("Notes, mutes, repairs and exclusions need an operator's token.")
    if finding.withdrawn and finding.repair in ("open", "acknowledged"):
        return None
    steps = [
        controls.submit(_BUTTONS[state], primary=not place, step=state)
        if (finding.repair, state) != ("awaiting-test", "in-repair")
        else controls.submit("Back in repair", step=state)
        for place, state in enumerate(_NEXT[finding.repair])
    ]
    return controls.action(
        "mark",
        controls.lines("Note", "note", "What was seen or tried. It goes with any button below."),
        controls.field("Owner", "owner", finding.owner, "who sees to it", 170),
        controls.field("Ticket", "ticket", finding.ticket, "https://…", 280),
        # Enter in a field presses the first button, so that one changes the least.
        html.Div([controls.submit("Save"), *steps, *_mute(finding.muted)], className="buttons"),
        ids=finding.id,
    )


def for_many(visit: Visit) -> Block:
    """Shows once a finding is selected."""
    if not visit.operates:
        return None
    steps = [controls.submit(text, step=state) for state, text in _BUTTONS.items()]
    return html.Div(
        [
            html.Strong(" selected", className="picked"),
            controls.field("Note for these", "note", width=230),
            controls.field("Their owner", "owner", width=130),
            controls.field("Their ticket", "ticket", width=170),
            html.Div(
                [
                    controls.submit("Save"),
                    *steps,
                    *_mute(False),
                    *_mute(True),
                    controls.submit("Hostlist", action="hostlist"),
                ],
                className="buttons",
            ),
        ],
        className="for-many",
    )


def _entry(entry: AuditEntry) -> Block:
    head: list[Block] = [html.Strong(entry.actor), " ", blocks.muted(words.moment(entry.time))]
    if entry.action == "note":
        return html.Li([html.P(head), html.P(entry.detail, className="said")])
    detail = _ticket(entry.detail) if entry.action == "ticket" and entry.detail else entry.detail
    return html.Li(html.P([*head, " ", entry.action, *([": ", detail] if detail else [])]))


def cards(visit: Visit, finding: MarkedFinding) -> list[Block]:
    page = visit.page(AuditEntry, "/audit", finding=finding.id, limit=MOST_ENTRIES)
    thread = [_entry(entry) for entry in page.items]
    facts: list[Block] = []
    if finding.repair in UNDER_WAY:
        facts.append(f"Since {words.moment(finding.repair_since or visit.now)}. ")
    if finding.repair == "awaiting-test":
        facts.append(
            "A campaign on these nodes tests them by itself; any other result counts too. "
            "It closes once a test passes and the finding has ended. "
        )
    if finding.muted and finding.muted_until:
        facts.append(f"Muted until {words.moment(finding.muted_until)}. ")
    facts += [f"Owner: {finding.owner}. "] if finding.owner else []
    facts += ["Ticket: ", _ticket(finding.ticket)] if finding.ticket else []
    about = f"The latest {MOST_ENTRIES}, the newest first" if page.next else "The newest first"
    return [
        blocks.card(
            "Repair",
            _steps(finding),
            html.P(facts) if facts else None,
            _form(visit, finding),
            width=7,
        ),
        blocks.card(
            "Thread",
            html.Ol(thread, className="thread", tabIndex=0) if thread else blocks.note("Empty."),
            about=about,
            width=5,
        ),
    ]


def selected(fields: Mapping[str, str]) -> list[str]:
    if not fields.get("ids"):
        raise Refused("select a finding first")
    return fields["ids"].split(",")


def mark(visit: Visit, fields: Mapping[str, str]) -> str:
    """One request for the button and all that was typed, so that neither can be lost alone."""
    step, edited = fields.get("step"), fields.get("edited", "").split(",")
    marks: dict[str, object] = {}
    said = []
    if step == "mute":
        until = visit.now + read_duration(fields["for"])
        marks["muted_until"] = time_text(until)
        said.append(f"muted until {words.moment(until)}")
    elif step == "unmute":
        marks["muted_until"] = None
        said.append("no longer muted")
    elif state := next((one for one in _BUTTONS if one == step), None):
        # Acknowledging sets no repair back that somebody has begun.
        marks |= {"acknowledged": True} if state == "acknowledged" else {"repair": state}
        said.append(REPAIR_STATES[state])
    for name in ("note", "owner", "ticket"):
        text = fields.get(name, "").strip()
        # What somebody else has set meanwhile stays, unless it was typed over here.
        clears = name != "note" and not fields.get("many")
        if (text or clears) and (name in edited or name == "note"):
            marks[name] = text
            said.append(f"{name} {'saved' if text else 'removed'}")
    if not marks:
        raise Refused("there is nothing to save; type a note, an owner or a ticket")
    done = visit.client.patch(f"{API}/findings", marks | {"ids": selected(fields)})["items"]
    who = counted(len(done), "finding")
    if len(done) == 1 and len(done[0]["nodes"]) == 1:
        who = done[0]["nodes"][0]
    return f"{who}: {', '.join(said)}."
