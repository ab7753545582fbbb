"""Findings: what is wrong, the evidence, and what people said about it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from urllib.parse import quote

from dash import html

from nodegauge.client import ApiError
from nodegauge.model import hostlist
from nodegauge.model.catalogue import Series
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.kinds import KINDS
from nodegauge.model.plurals import counted
from nodegauge.model.repair import UNDER_WAY
from nodegauge.model.statistics import History
from nodegauge.model.times import time_text
from nodegauge.model.units import for_people
from nodegauge.model.verdict import Verdict
from nodegauge_dash import (
    blocks,
    controls,
    diagnoses,
    evidence,
    filters,
    judgements,
    repairs,
    words,
    worklist,
)
from nodegauge_dash.page import Block, DashboardPage, Reply
from nodegauge_dash.visit import API, Visit

MOST_FINDINGS = 2_000
MOST_RUNS = 30
# A state's title, and the listings that it joins. A repair under way is work, whatever its finding.
_STATES: dict[str, tuple[str, list[dict[str, object]]]] = {
    "open": ("Open", [{"open": True, "muted": False}, {"repair": UNDER_WAY, "muted": False}]),
    "new": ("Not taken up", [{"open": True, "muted": False, "repair": "open"}]),
    "repair": ("In repair", [{"repair": UNDER_WAY}]),
    "muted": ("Muted", [{"muted": True}]),
    "ended": ("Ended", [{"open": False}]),
    "all": ("All", [{}, {"repair": UNDER_WAY}]),
}


def _route(finding_id: str) -> str:
    # Dots too, or an id of ".." would lead to another route.
    return "/findings/" + quote(finding_id, safe="").replace(".", "%2E")


def _evidence(visit: Visit, finding: MarkedFinding) -> tuple[Block, Series | None]:
    if not finding.evidence:
        return None, None
    names = [f"{e.benchmark} {e.metric} {words.keys(e.tags)}".strip() for e in finding.evidence]
    place = names.index(asked) if (asked := visit.one("evidence")) in names else 0
    series = evidence.series_of(visit, finding, finding.evidence[place])
    drawn = evidence.chart(visit, finding, series) if series else None
    if drawn is None:
        return blocks.card("Evidence", blocks.note("Its results are gone."), width=8), None
    drawn = replace(drawn, height=max(drawn.height, 420))
    others = [
        blocks.link(
            f"{words.shortened(name, 60)} ({words.signed(one.effect)})",
            visit.here(id=finding.id, evidence=name),
        )
        for name, one in list(zip(names, finding.evidence, strict=True))[:8]
        if name != names[place]
    ]
    also = blocks.row(blocks.muted("Also shows in:"), *others) if others else None
    about = f"{words.shortened(names[place], 200)}: {words.signed(finding.evidence[place].effect)}"
    return blocks.chart(visit, "evidence", "Evidence", drawn, also, about=about, width=8), series


def _facts(visit: Visit, finding: MarkedFinding, series: Series | None) -> Block:
    nodes = [blocks.node_link(visit, finding.machine, node) for node in finding.nodes[:6]]
    causes = [html.P(judgements.cause_text(cause)) for cause in finding.causes[:8]]
    form = _exclusion(visit, finding, series) if visit.operates else None
    return blocks.card(
        "Cause and advice",
        html.Div(
            [html.H3("Where and when"), html.P(f"{finding.machine}, {judgements.period(finding)}")]
        ),
        diagnoses.why(finding),
        html.Div([html.H3("What differs"), *causes]) if causes else None,
        html.Div([html.H3("What to do"), html.P(finding.advice)]),
        blocks.row(*nodes) if 0 < len(finding.nodes) <= 6 else None,
        blocks.copyable(hostlist.compress(finding.nodes), "the nodes")
        if len(finding.nodes) > 1
        else None,
        blocks.row(diagnoses.ticket_button(visit, finding.machine, finding.nodes[0]))
        if len(finding.nodes) == 1
        else None,
        html.Div(form, className="forms") if form is not None else None,
        tools=[judgements.kind_badge(finding), *judgements.states(finding)],
        width=4 if finding.evidence else 12,
    )


def _exclusion(visit: Visit, finding: MarkedFinding, series: Series | None) -> Block:
    if series is None or len(finding.nodes) != 1:
        return None
    node = finding.nodes[0]
    sign = -1 if series.better == "lower" else 1
    worst: dict[datetime, float] = {}
    for history in visit.items(History, "/statistics/histories", series=series.id, node=node):
        for result in sorted(history.results, key=lambda one: -sign * one.value):
            worst[result.time] = result.value
    runs = [
        (f"{words.moment(time)} · {for_people(worst[time], series.unit)}", time_text(time))
        for time in sorted(worst, reverse=True)[:MOST_RUNS]
    ]
    if not runs:
        return None
    return controls.action(
        "exclude",
        controls.menu("A run that should not count", "time", runs, runs[0][1], 265),
        controls.submit("Exclude"),
        machine=finding.machine,
        node=node,
    )


def _verdict(visit: Visit, machine: str, node: str) -> Block:
    for verdict in visit.items(Verdict, "/verdicts", machine=machine, node=node):
        word = blocks.badge(verdict.verdict, judgements.VERDICT_TONES[verdict.verdict])
        return [blocks.node_link(visit, machine, node), " is now ", word, f" {verdict.reason}"]
    return None


def _asked_for(visit: Visit, finding_id: str) -> MarkedFinding | None:
    try:
        return visit.fetch(MarkedFinding, _route(finding_id), withdrawn=True)
    except ApiError as error:
        if error.status != 404:
            raise
        return None


def _gone(visit: Visit) -> Block:
    machine, node = map(visit.one, repairs.OF_SUSPECT)
    if machine and node:
        said = "This suspect is cleared: its results no longer bear it out."
        return blocks.answer(said, _verdict(visit, machine, node), "plain")
    advice = "A suspect is dropped once its results no longer bear it out."
    return blocks.empty("There is no such finding", advice)


def _shown(visit: Visit, finding: MarkedFinding) -> list[Block]:
    single = finding.nodes[0] if len(finding.nodes) == 1 else None
    named = (finding.machine, single) if single and finding.kind == "suspect-node" else (None, None)
    visit.pin(finding.machine, id=finding.id, **dict(zip(repairs.OF_SUSPECT, named, strict=True)))
    is_over = finding.withdrawn or finding.until
    now = _verdict(visit, finding.machine, single) if single and is_over else None
    tone, origin = judgements.tone(finding), blocks.origin_badge(finding.origin)
    if finding.withdrawn:
        said = "This finding is withdrawn: its results no longer bear it out."
        was = blocks.note(f"It said: {finding.summary}")
        return [blocks.answer(said, now, tone, origin), was, *repairs.cards(visit, finding)]
    proof, series = _evidence(visit, finding)
    return [
        blocks.answer(finding.summary, now, tone, origin),
        proof,
        _facts(visit, finding, series),
        *repairs.cards(visit, finding),
        diagnoses.against_class(judgements.subject(finding), [finding]),
    ]


def _listed(visit: Visit, state: str) -> tuple[list[MarkedFinding], str | None]:
    found: dict[str, MarkedFinding] = {}
    remark = None
    for listing in _STATES[state][1]:
        wanted = {"machine": visit.one("machine"), "kind": visit.one("kind"), **listing}
        page = visit.page(MarkedFinding, "/findings", limit=MOST_FINDINGS, **wanted)
        found |= {one.id: one for one in page.items}
        if page.next:
            remark = f"Only the {MOST_FINDINGS:,} most important are searched and listed."
    return list(found.values()), remark


def draw(visit: Visit) -> list[Block]:
    machines, machine = filters.machines(visit), visit.one("machine")
    if not machines:
        return [filters.nothing_yet(visit)]
    state = next((name for name in _STATES if name == visit.one("state")), "open")
    findings, remark = _listed(visit, state)
    void = ("id", "skip", "evidence", *repairs.OF_SUSPECT)
    kinds = [("All kinds", ""), *((its.label, kind) for kind, its in KINDS.items())]
    states = [(title, name) for name, (title, _) in _STATES.items()]
    views = [("Evidence", "evidence"), (f"List of {len(findings):,}", "list")]
    bar = controls.bar(
        filters.machine_menu(visit, machines, machine, every=True, drops=void),
        controls.parameter(visit, "Kind", "kind", kinds, drops=void),
        controls.parameter(visit, "State", "state", states, state, drops=void, width=130),
        controls.switch(visit, "view", views, drops=["skip"]),
    )
    asked = None if visit.one("view") == "list" else visit.one("id")
    if not findings and not asked:
        health = blocks.link("which machines have enough data to be judged", visit.to("/"))
        everything = blocks.link(
            "Show ended and muted ones too", visit.here(state="all", kind=None)
        )
        advice = [everything, ", or see ", health, "."]
        which = state if state in ("open", "muted", "ended") else "such"
        return [bar, blocks.empty(f"No {which} findings", advice)]
    groups, chosen, top = worklist.arranged(visit, findings), None, []
    if asked:
        chosen = _asked_for(visit, asked)
        top = _shown(visit, chosen) if chosen else [_gone(visit)]
    elif groups and visit.one("view") != "list":
        chosen = next(iter(groups.values()))[0]
        top = _shown(visit, chosen)
    title = f"Findings: {_STATES[state][0].lower()}"
    return [bar, *top, worklist.card(visit, title, groups, chosen, remark)]


def show_hostlist(visit: Visit, fields: Mapping[str, str]) -> Reply:
    ids, state = set(repairs.selected(fields)), visit.one("state") or ""
    chosen = [f for f in _listed(visit, state if state in _STATES else "open")[0] if f.id in ids]
    shown = [
        [html.H3(machine), blocks.copyable(nodes, f"the selected nodes of {machine}")]
        for machine, nodes in worklist.hostlists(chosen).items()
    ]
    left = len(ids) - sum(bool(one.nodes) for one in chosen)
    rest = f"Left out: {counted(left, 'finding')} without nodes, or no longer listed."
    content = [*(block for pair in shown for block in pair), blocks.note(rest) if left else None]
    return Reply(f"The nodes of {counted(len(ids), 'finding')}", content, changed=False)


def exclude(visit: Visit, fields: Mapping[str, str]) -> str:
    run = {name: fields[name] for name in ("machine", "node", "time")}
    visit.client.post(f"{API}/exclusions", run | {"reason": "excluded in the dashboard"})
    return "The run no longer counts. The node's page can restore it."


PAGE = DashboardPage(
    "/findings",
    "Findings",
    "What is wrong, since when, and why?",
    "Health",
    20,
    "findings",
    draw,
    actions={"mark": repairs.mark, "hostlist": show_hostlist, "exclude": exclude},
    live=True,
)
