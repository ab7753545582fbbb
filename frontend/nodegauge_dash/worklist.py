"""Many findings as a list to work through: searched, sorted, grouped, and acted on together."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dash import dcc, html

from nodegauge.model import hostlist
from nodegauge.model.catalogue import Node
from nodegauge.model.diagnosis import DIAGNOSES
from nodegauge.model.errors import Refused
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.plurals import counted
from nodegauge.model.repair import REPAIR_STATES
from nodegauge.model.times import EARLIEST
from nodegauge_dash import blocks, controls, judgements, repairs, words
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

# Under a finding's evidence, and on a page of their own.
FEW_ROWS, MANY_ROWS = 25, 250

Places = Mapping[tuple[str, str], Node]  # by machine and node

_ORDERS: dict[str, tuple[str, Callable[[MarkedFinding], Any]]] = {
    "": ("Importance", lambda one: (one.until is not None, -one.importance)),
    "loss": ("Largest loss", lambda one: one.effect),
    "newest": ("Newest", lambda one: -(one.since or EARLIEST).timestamp()),
    "oldest": ("Oldest", lambda one: one.since or EARLIEST),
    "node": ("Node", lambda one: min(map(hostlist.natural_order, one.nodes), default=[])),
}
_GROUPS = ("diagnosis", "rack", "switch", "repair", "owner")


def _place(finding: MarkedFinding, key: str, places: Places) -> list[str]:
    found = {getattr(places.get((finding.machine, node)), key, None) for node in finding.nodes}
    return sorted(filter(None, found | {getattr(finding, key)}), key=hostlist.natural_order)


def _matches(finding: MarkedFinding, word: str, places: Places, is_name: bool) -> bool:
    if "[" in word:
        with suppress(Refused):
            return not set(hostlist.expand(word)).isdisjoint(finding.nodes)
    names = [*finding.nodes, *_place(finding, "rack", places), *_place(finding, "switch", places)]
    if is_name:  # r1 does not mean r10 too
        return word in names
    texts = [
        *names,
        finding.machine,
        finding.summary,
        judgements.kind_name(finding),
        finding.diagnosis and f"{finding.diagnosis} {DIAGNOSES[finding.diagnosis]}",
        REPAIR_STATES[finding.repair],
        finding.owner,
        finding.ticket,
        finding.note,
    ]
    return any(word.lower() in text.lower() for text in texts if text)


def _group(finding: MarkedFinding, by: str, places: Places) -> str:
    """Empty for one that has no such thing."""
    if by == "diagnosis":
        return DIAGNOSES[finding.diagnosis].capitalize() if finding.diagnosis else ""
    if by == "repair":
        return REPAIR_STATES[finding.repair].capitalize()
    if by == "owner":
        return finding.owner or ""
    found = _place(finding, by, places)
    return f"{finding.machine}: {words.listing(found)}" if found else ""


def arranged(visit: Visit, findings: Sequence[MarkedFinding]) -> dict[str, list[MarkedFinding]]:
    """Those that hold every word of the search, in order, under the titles of their groups."""
    search, by = (visit.one("search") or "").split(), visit.one("group")
    machines = {one.machine for one in findings} if search or by in ("rack", "switch") else ()
    places = {
        (machine, node.name): node
        for machine in machines
        for node in visit.every(Node, "/nodes", machine=machine)
    }
    names = {name for one in places.values() for name in (one.name, one.rack, one.switch)}
    found = [f for f in findings if all(_matches(f, w, places, w in names) for w in search)]
    found.sort(key=_ORDERS.get(visit.one("sort") or "", _ORDERS[""])[1])
    if by not in _GROUPS:
        return {"": found} if found else {}
    groups: dict[str, list[MarkedFinding]] = {}
    for finding in found:
        groups.setdefault(_group(finding, by, places), []).append(finding)
    titles = sorted(groups, key=lambda title: (not title, -len(groups[title])))
    return {title or f"No {by}": groups[title] for title in titles}


def hostlists(findings: Sequence[MarkedFinding]) -> dict[str, str]:
    """By machine, since two machines' nodes make no list for one scheduler."""
    nodes: dict[str, set[str]] = {}
    for finding in filter(lambda one: one.nodes, findings):
        nodes.setdefault(finding.machine, set()).update(finding.nodes)
    return {machine: hostlist.compress(names) for machine, names in sorted(nodes.items())}


def _heading(visit: Visit, title: str, members: list[MarkedFinding], shown: list[str]) -> Block:
    lists = hostlists(members)
    copies = [
        blocks.copy_button(
            text,
            f"the nodes of {title}" + f" on {machine}" * (len(lists) > 1),
            "Copy nodes" + f" of {machine}" * (len(lists) > 1),
        )
        for machine, text in lists.items()
    ]
    count = counted(len(members), "finding") + f", {len(shown):,} here" * (
        len(shown) < len(members)
    )
    box = controls.pick_all(f"Select {title}", "ids", shown) if visit.operates else None
    return html.Div([box, html.H3(title), blocks.muted(count), *copies], className="work-head")


def _row(visit: Visit, finding: MarkedFinding, several: bool, chosen: bool) -> Block:
    subject = words.shortened(judgements.subject(finding), 60)
    facts = [
        finding.machine * several,
        finding.diagnosis and DIAGNOSES[finding.diagnosis],
        judgements.period(finding),
        finding.owner,
        finding.ticket,
        finding.note,
    ]
    cells = [
        html.Strong(subject),
        html.Span([judgements.kind_badge(finding), *judgements.states(finding)], className="row"),
        blocks.muted(words.shortened(" · ".join(filter(None, facts)), 200)),
        html.Span(words.signed(finding.effect) if finding.effect else "", className="effect"),
    ]
    address = visit.here(
        id=finding.id, view=None, evidence=None, **dict.fromkeys(repairs.OF_SUSPECT)
    )
    return html.Div(
        [
            controls.pick(f"Select {subject}", "ids", finding.id) if visit.operates else None,
            dcc.Link(cells, href=address, title=finding.summary),
        ],
        className="work chosen" if chosen else "work",
    )


def _controls(visit: Visit) -> Block:
    orders = [(title, name) for name, (title, _) in _ORDERS.items()]
    groups = [("Nothing", ""), *((name.capitalize(), name) for name in _GROUPS)]
    hint = "hostlist, rack, owner, any word"
    return controls.bar(
        controls.search(
            visit.here(skip=None),
            controls.field("Search", "search", visit.one("search"), hint, 230),
            controls.submit("Find"),
        ),
        controls.parameter(visit, "Sort by", "sort", orders, drops=["skip"], width=130),
        controls.parameter(visit, "Group by", "group", groups, drops=["skip"], width=130),
    )


def card(
    visit: Visit,
    title: str,
    groups: Mapping[str, list[MarkedFinding]],
    chosen: MarkedFinding | None,
    remark: str | None,
) -> Block:
    everything = [one for members in groups.values() for one in members]
    is_list, asked = visit.one("view") == "list", visit.one("skip") or ""
    size = MANY_ROWS if is_list else FEW_ROWS
    skip = (
        int(asked) if asked.isdecimal() and asked[9:] == "" and int(asked) < len(everything) else 0
    )
    page = {one.id for one in everything[skip : skip + size]}
    several = len({one.machine for one in everything}) > 1
    rows: list[Block] = []
    for name, members in groups.items():
        if shown := [one for one in members if one.id in page]:
            rows.append(_heading(visit, name or "All", members, [one.id for one in shown]))
            rows += [_row(visit, one, several, one.id == (chosen and chosen.id)) for one in shown]
    steps = {"Previous": max(0, skip - size)} if skip else {}
    steps |= {"Next": skip + size} if skip + size < len(everything) else {}
    tools = [blocks.link(text, visit.here(skip=to or None), False) for text, to in steps.items()]
    if steps and not is_list:
        tools.insert(0, blocks.link("Longer list", visit.here(view="list", skip=None)))
    about = f"{skip + 1:,} to {skip + len(page):,} of {len(everything):,}" if steps else None
    listed = html.Div(rows, className="worklist")
    return blocks.card(
        title,
        _controls(visit),
        controls.action("mark", listed, repairs.for_many(visit), many="yes")
        if rows
        else blocks.note("None matches." if visit.one("search") else "None."),
        blocks.note(remark) if remark else None,
        about=about,
        tools=tools,
    )
