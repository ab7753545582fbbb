"""Findings: what is wrong, the evidence, and what people said about it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from urllib.parse import quote

from dash import html

from nodegauge.model import hostlist
from nodegauge.model.catalogue import Series
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.kinds import KINDS
from nodegauge.model.statistics import History
from nodegauge.model.times import read_duration, time_text
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, diagnoses, evidence, filters, judgements, words
from nodegauge_dash.page import Block, Page
from nodegauge_dash.visit import API, Visit

PAGE_SIZE = 25
MOST_RUNS = 30
_STATES: dict[str, dict[str, bool]] = {
    "open": {"open": True, "muted": False},
    "muted": {"muted": True},
    "ended": {"open": False},
    "all": {},
}
_MUTES = [("1 day", "1d"), ("7 days", "7d"), ("30 days", "30d"), ("1 year", "1y")]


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
    return blocks.card(
        "Cause and advice",
        html.Div(
            [html.H3("Where and when"), html.P(f"{finding.machine}, {judgements.period(finding)}")]
        ),
        diagnoses.why(finding),
        html.Div([html.H3("What differs"), *causes]) if causes else None,
        html.Div([html.H3("What to do"), html.P(finding.advice)]),
        html.Div([html.H3("Note"), html.P(finding.note)]) if finding.note else None,
        blocks.row(*nodes) if 0 < len(finding.nodes) <= 6 else None,
        blocks.copyable(hostlist.compress(finding.nodes), "the nodes")
        if len(finding.nodes) > 1
        else None,
        blocks.row(diagnoses.ticket_button(visit, finding.machine, finding.nodes[0]))
        if len(finding.nodes) == 1
        else None,
        _response(visit, finding, series),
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
        controls.menu("A run that should not count", "time", runs, runs[0][1], 230),
        controls.submit("Exclude"),
        machine=finding.machine,
        node=node,
    )


def _response(visit: Visit, finding: MarkedFinding, series: Series | None) -> Block:
    if not visit.operates:
        return blocks.note("Acknowledging, muting, notes and exclusions need an operator's token.")
    mute = [controls.menu("Mute for", "for", _MUTES, "7d", 100), controls.submit("Mute")]
    if finding.muted and finding.muted_until:
        mute = [controls.submit(f"Unmute (muted until {words.day(finding.muted_until)})")]
    seen = "Withdraw acknowledgement" if finding.acknowledged else "Acknowledge"
    return html.Div(
        [
            controls.action(
                "acknowledge",
                controls.submit(seen, primary=not finding.acknowledged),
                id=finding.id,
                acknowledged="" if finding.acknowledged else "yes",
            ),
            controls.action("mute", *mute, id=finding.id),
            controls.action(
                "annotate",
                controls.field("Note", "note", finding.note, "ticket, what was tried", 230),
                controls.submit("Save note"),
                id=finding.id,
            ),
            _exclusion(visit, finding, series),
        ],
        className="forms",
    )


def draw(visit: Visit) -> list[Block]:
    machines, machine = filters.machines(visit), visit.one("machine")
    if not machines:
        return [filters.nothing_yet(visit)]
    state = visit.one("state") or "open"
    wanted = {"machine": machine, "kind": visit.one("kind"), **_STATES.get(state, {})}
    page = visit.client.get(
        f"{API}/findings", limit=PAGE_SIZE, cursor=visit.one("cursor"), **wanted
    )
    findings = visit.read(MarkedFinding, page["items"])
    void = ("id", "cursor", "evidence")
    kinds = [("All kinds", ""), *((its.label, kind) for kind, its in KINDS.items())]
    states = [(name.capitalize(), name) for name in _STATES]
    bar = controls.bar(
        filters.machine_menu(visit, machines, machine, every=True, drops=void),
        controls.parameter(visit, "Kind", "kind", kinds, drops=void),
        controls.parameter(visit, "State", "state", states, state, drops=void, width=110),
    )
    if asked := visit.one("id"):
        chosen = visit.fetch(MarkedFinding, _route(asked))
    elif findings:
        chosen = findings[0]
    else:
        health = blocks.link("which machines have enough data to be judged", visit.to("/"))
        everything = blocks.link(
            "Show ended and muted ones too", visit.here(state="all", kind=None)
        )
        advice = [everything, ", or see ", health, "."]
        return [bar, blocks.empty(f"No {state.replace('all', 'such')} findings", advice)]
    proof, series = _evidence(visit, chosen)
    more = [
        blocks.link("First", visit.here(cursor=None, id=None)) if visit.one("cursor") else None,
        blocks.link("Next", visit.here(cursor=page["next"], id=None)) if page["next"] else None,
    ]
    return [
        bar,
        blocks.answer(
            chosen.summary, None, judgements.tone(chosen), blocks.origin_badge(chosen.origin)
        ),
        proof,
        _facts(visit, chosen, series),
        diagnoses.against_class(judgements.subject(chosen), [chosen]),
        blocks.card(
            f"{state.capitalize()} findings",
            judgements.listed(visit, findings, chosen) if findings else blocks.note("None."),
            about="The most important first",
            tools=more,
        ),
    ]


def acknowledge(visit: Visit, fields: Mapping[str, str]) -> str:
    seen = bool(fields.get("acknowledged"))
    visit.client.patch(API + _route(fields["id"]), {"acknowledged": seen})
    return "Acknowledged." if seen else "No longer acknowledged."


def mute(visit: Visit, fields: Mapping[str, str]) -> str:
    until = visit.now + read_duration(fields["for"]) if fields.get("for") else None
    visit.client.patch(API + _route(fields["id"]), {"muted_until": until and time_text(until)})
    return f"Muted until {words.moment(until)}." if until else "No longer muted."


def annotate(visit: Visit, fields: Mapping[str, str]) -> str:
    note = fields["note"].strip() or None
    visit.client.patch(API + _route(fields["id"]), {"note": note})
    return "The note is saved." if note else "The note is removed."


def exclude(visit: Visit, fields: Mapping[str, str]) -> str:
    run = {name: fields[name] for name in ("machine", "node", "time")}
    visit.client.post(f"{API}/exclusions", run | {"reason": "excluded in the dashboard"})
    return "The run no longer counts. The node's page can restore it."


PAGE = Page(
    "/findings",
    "Findings",
    "What is wrong, since when, and why?",
    "Health",
    20,
    "findings",
    draw,
    actions={"acknowledge": acknowledge, "mute": mute, "annotate": annotate, "exclude": exclude},
)
