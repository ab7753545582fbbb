"""Logbook: maintenance and replaced hardware, and all that people and campaigns have done."""

from collections.abc import Mapping
from datetime import timedelta

from dash import html

from nodegauge.model import hostlist
from nodegauge.model.catalogue import Machine, Node
from nodegauge.model.errors import Refused
from nodegauge.model.finding import RecordedEvent
from nodegauge.model.plurals import counted
from nodegauge.model.times import read_moment, time_text
from nodegauge_dash import audit_log, blocks, controls, filters, words
from nodegauge_dash.page import Block, DashboardPage, Reply
from nodegauge_dash.visit import API, Visit

MOST_EVENTS = 50
ENTRIES_PER_PAGE = 50
# Further ahead than this, a replacement's time is local or mistyped. It would void the results
# of its nodes until then.
CLOCK_SLACK = timedelta(minutes=10)
_KINDS = [("Maintenance", "maintenance"), ("Replacement", "replacement")]


def _form(visit: Visit, machines: list[Machine]) -> Block:
    names = [(one.name, one.name) for one in machines]
    asked = next((one.name for one in machines if one.name == visit.one("machine")), names[0][1])
    return blocks.card(
        "Record work",
        controls.action(
            "record",
            controls.menu("Work on", "machine", names, asked, 170),
            controls.menu("Kind", "kind", _KINDS, visit.one("kind") or "maintenance", 130),
            controls.field("Nodes", "node", visit.one("node"), "all, or nid[001-064]"),
            controls.field("When (UTC)", "time", None, "now, 2h ago, 2026-03-01 04:00", 210),
            controls.field("What was done", "note", None, "BIOS 2.3", 260),
            controls.submit("Record", primary=True),
        ),
        about="Findings that begin with it offer it as their cause. A replacement also ends the "
        "findings of its nodes, which are unknown until they are tested.",
    )


def _events(visit: Visit, machine: str | None) -> Block:
    events = visit.items(RecordedEvent, "/events", machine=machine)[::-1]
    rows = [
        [
            html.Span(words.moment(one.time), className="whole"),
            one.machine,
            one.kind,
            blocks.node_link(visit, one.machine, one.node) if one.node else "all",
            one.note,
            *[controls.action("delete", controls.submit("Delete"), id=one.id)] * visit.is_admin,
        ]
        for one in events[:MOST_EVENTS]
    ]
    headings = ["When", "Machine", "Kind", "Nodes", "What", *["Change"] * visit.is_admin]
    about = f"The latest {MOST_EVENTS} of {len(events):,}" if events[MOST_EVENTS:] else None
    table = blocks.table(headings, rows) if rows else blocks.note("None is recorded.")
    return blocks.card("Maintenance and replacements", table, about=about)


def draw(visit: Visit) -> list[Block]:
    machines, machine = filters.machines(visit), visit.one("machine")
    if not machines:
        return [filters.nothing_yet(visit), audit_log.card(visit, machine, ENTRIES_PER_PAGE)]
    return [
        controls.bar(filters.machine_menu(visit, machines, machine, every=True, drops=["cursor"])),
        _form(visit, machines) if visit.operates else None,
        _events(visit, machine),
        audit_log.card(visit, machine, ENTRIES_PER_PAGE),
        blocks.refresh_every(60),
    ]


def record(visit: Visit, fields: Mapping[str, str]) -> str:
    event = {name: fields.get(name, "").strip() for name in ("machine", "kind", "node", "note")}
    time = read_moment(fields.get("time"), visit.now) or visit.now
    if event["kind"] == "replacement" and time > visit.now + CLOCK_SLACK:
        raise Refused(f"that is in the future; it is {words.moment(visit.now)} now")
    nodes = hostlist.nodes_in(event["node"])
    known = {one.name for one in visit.every(Node, "/nodes", machine=event["machine"])}
    if unknown := [node for node in nodes if node not in known]:
        listed = words.shortened(hostlist.compress(unknown), 80)
        raise Refused(f"the machine {event['machine']} has no node {listed}")
    visit.client.post(f"{API}/events", event | {"time": time_text(time)})
    where = counted(len(nodes), "node") if nodes else "all nodes"
    return f"Recorded the {event['kind']} of {where} of {event['machine']}, {words.moment(time)}."


def delete(visit: Visit, fields: Mapping[str, str]) -> str | Reply:
    if not fields.get("sure"):
        warning = "Its machine is judged again as if the work had not been done."
        return controls.confirmation("delete", "Delete this event?", warning, id=fields["id"])
    visit.client.delete(f"{API}/events/{controls.number(fields)}")
    return "The event is deleted."


PAGE = DashboardPage(
    "/logbook",
    "Logbook",
    "Who did what, and when?",
    "Operations",
    110,
    "report",
    draw,
    actions={"record": record, "delete": delete},
)
