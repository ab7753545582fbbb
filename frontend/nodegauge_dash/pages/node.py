"""Node: one node's history against the fleet, down to its raw uploads."""

from collections.abc import Mapping, Sequence

from dash import html

from nodegauge.model.catalogue import PART_KEYS, Node, Run, Series
from nodegauge.model.finding import Exclusion, MarkedFinding
from nodegauge.model.state import LASTING_KEYS
from nodegauge.model.statistics import History, Reading, Timeline
from nodegauge.model.times import time_text
from nodegauge.model.units import for_people
from nodegauge.model.verdict import Verdict
from nodegauge_dash import blocks, controls, diagnoses, evidence, filters, judgements, words
from nodegauge_dash.figures import timelines
from nodegauge_dash.figures.curves import key_text
from nodegauge_dash.page import Block, Page
from nodegauge_dash.pages.findings import exclude
from nodegauge_dash.visit import API, Visit

RUNS_PER_PAGE = 10
MOST_READINGS = 12


def _which(visit: Visit) -> tuple[str, str] | None:
    """The machine and node asked for; else the node that most needs a look."""
    machine, node = visit.one("machine"), visit.one("node")
    if node:
        if machine:
            return machine, node
        return next(
            ((run.machine, node) for run in visit.items(Run, "/runs", node=node, limit=1)), None
        )
    for finding in visit.items(MarkedFinding, "/findings", machine=machine, open=True, limit=20):
        if finding.kind in judgements.OF_NODES and finding.nodes:
            return finding.machine, finding.nodes[0]
    for name in [machine] if machine else [one.name for one in filters.machines(visit)[:1]]:
        for first in visit.items(Node, "/nodes", machine=name, limit=1):
            return name, first.name
    return None


def _series(visit: Visit, readings: Sequence[Reading], findings: Sequence[MarkedFinding]) -> Series:
    def merit(series: Series) -> tuple[bool, ...]:
        return (
            filters.asked_for(visit, series) and series.tags == filters.wanted_tags(visit),
            filters.asked_for(visit, series),
            *(one.evidence[0].is_of(series) for one in findings[:3] if one.evidence),
        )

    def asked(series: Series) -> tuple[bool, ...]:
        return merit(series) if visit.one("metric") else merit(series)[1:]

    return max((reading.series for reading in readings), key=asked)


def _address(visit: Visit, series: Series, node: str) -> str:
    tags = [f"{key}={value}" for key, value in sorted(series.tags.items())]
    names = {"benchmark": series.benchmark, "metric": series.metric}
    return visit.here(machine=series.machine, node=node, tag=tags, **names)


def answer(
    visit: Visit, verdict: Verdict, origin: str | None, findings: Sequence[MarkedFinding]
) -> Block:
    node, holding = verdict.node, [one for one in findings if not one.until]
    sentence = {
        "good": f"{node} is good.",
        "watch": f"Watch {node}.",
        "drain": f"Drain {node}.",
        "unknown": f"It is unknown how {node} is.",
    }[verdict.verdict]
    told = [one for one in holding if one.summary == verdict.reason]
    own = [one for one in holding if one.kind in judgements.OF_NODES and verdict.verdict == "drain"]
    detail: list[Block] = []
    if finding := next(iter(told + own), None):
        why = blocks.link("Open the finding", visit.to("/findings", id=finding.id))
        detail = [finding.advice, " Its finding is muted. " if finding.muted else " ", why]
    tone = judgements.VERDICT_TONES[verdict.verdict]
    marks = diagnoses.badge(verdict.diagnosis), blocks.origin_badge(origin)
    return blocks.answer(f"{sentence} {verdict.reason}", detail, tone, *marks)


def latest_results(visit: Visit, node: str, readings: Sequence[Reading]) -> Block:
    shown = sorted(readings, key=lambda one: (one.series.better == "neither", one.deviation))
    rows = [
        [
            [
                blocks.link(f"{s.benchmark} {s.metric}", _address(visit, s, node)),
                html.Small(words.shortened(words.keys(s.tags), 120)),
            ],
            for_people(one.value, s.unit),
            for_people(one.fleet, s.unit) if s.nodes > 1 else "–",
            words.signed(one.deviation) if s.nodes > 1 else "–",
        ]
        for one in shown[:MOST_READINGS]
        for s in [one.series]
    ]
    about = "The worst first; a negative difference is worse"
    if len(shown) > MOST_READINGS:
        about += f". {len(shown) - MOST_READINGS} better ones are not shown"
    table = blocks.table(["Series", "Node", "Fleet", "Difference"], rows, numbers=(1, 2, 3))
    return blocks.card("Latest results", table, about=about, width=7)


def draw(visit: Visit) -> list[Block]:
    machines, which = filters.machines(visit), _which(visit)
    if not machines:
        return [filters.nothing_yet(visit)]
    machine, node = which or (visit.one("machine") or machines[0].name, visit.one("node") or "")
    readings = (
        visit.items(Reading, "/statistics/readings", machine=machine, node=node) if node else []
    )
    picker = [
        filters.machine_menu(
            visit, machines, machine, drops=(*filters.OF_METRIC, "node", "cursor")
        ),
        controls.search(
            visit.here(machine=machine, cursor=None),
            controls.field("Node", "node", node, "its whole name", 140),
            controls.submit("Show"),
        ),
    ]
    verdicts = visit.items(Verdict, "/verdicts", machine=machine, node=node) if node else []
    if not readings:
        title = f"{node} has no results on {machine}" if node else f"{machine} names no single node"
        advice = ["Pick one on the ", blocks.link("map", visit.to("/", machine=machine)), "."]
        said = answer(visit, verdicts[0], None, []) if verdicts else None
        return [controls.bar(*picker), said, blocks.empty(title, advice)]

    findings = visit.items(MarkedFinding, "/findings", machine=machine, node=node, limit=20)
    shared = []  # a switch's finding, or the whole machine's, names no node
    if verdicts and verdicts[0].verdict == "watch":
        every = visit.items(MarkedFinding, "/findings", machine=machine, open=True, limit=200)
        shared = [one for one in every if not one.nodes and one.summary == verdicts[0].reason]
    series = _series(visit, readings, findings)
    options = sorted(
        (f"{s.benchmark} {s.metric} {words.keys(s.tags)}".strip(), _address(visit, s, node))
        for s in (reading.series for reading in readings)
    )
    period = filters.period(visit, series.last)
    wanted = {"series": series.id, **period}
    fleet = visit.items(Timeline, "/statistics/timelines", **wanted)
    own = visit.items(History, "/statistics/histories", node=node, **wanted)
    history = filters.nothing_matches(visit)
    if fleet and own:
        spells = judgements.spells([one for one in findings if one.shows_in(series)])
        drawn = timelines.against_fleet(fleet[0], {node: own[0]}, spells)
        history = blocks.chart(
            visit,
            "history",
            f"{node} against the fleet: {series.benchmark} {series.metric}",
            evidence.with_sensors(visit, drawn, {node: own[0]}, **period),
            about=words.keys(series.tags),
        )
    listed = (
        judgements.listed(visit, shared + findings)
        if shared + findings
        else blocks.note("None, now or earlier.")
    )
    return [
        controls.bar(
            *picker,
            controls.choice("Series", options, _address(visit, series, node), 280),
            filters.period_menu(visit),
            diagnoses.ticket_button(visit, machine, node),
        ),
        answer(visit, verdicts[0], series.origin, findings + shared) if verdicts else None,
        history,
        diagnoses.against_class(
            node,
            [one for one in findings if one.nodes == [node] and not one.until],
            verdicts[0].differences if verdicts else [],
        ),
        latest_results(visit, node, readings),
        blocks.card("Findings", listed, width=5),
    ]


def _run_row(visit: Visit, run: Run, node: str, exclusion: Exclusion | None) -> list[Block]:
    keys = ("job", "uptime", *PART_KEYS, "peer", "busy")
    passing = [f"{key} {key_text(key, run.context[key])}" for key in keys if key in run.context]
    told = (*keys, *LASTING_KEYS, "origin")
    lasting = words.keys({k: v for k, v in run.context.items() if k not in told})
    change = None
    if visit.operates and exclusion:
        change = controls.action("restore", controls.submit("Restore"), id=exclusion.id)
    elif visit.operates and run.node == node:
        named = {"machine": run.machine, "node": node, "time": time_text(run.time)}
        change = controls.action("exclude", controls.submit("Exclude"), **named)
    return [
        [
            html.Span(words.moment(run.time), className="whole"),
            html.Small((exclusion.reason or "excluded") if exclusion else None),
        ],
        [
            " · ".join(
                passing
                + ([] if run.node == node else [f"with {words.shortened(run.node or '', 60)}"])
            ),
            html.Small(words.shortened(lasting, 300)),
        ],
        html.A(
            f"upload {run.upload}",
            href=visit.to(f"{API}/uploads/{run.upload}/content"),
            className="whole",
        ),
        change,
    ]


def details(visit: Visit) -> list[Block]:
    if not (which := _which(visit)):
        return []
    machine, node = which
    wanted = {"machine": machine, "node": node, "cursor": visit.one("cursor")}
    page = visit.client.get(f"{API}/runs", limit=RUNS_PER_PAGE, **wanted)
    if not page["items"]:
        return []
    excluded = {(e.node, e.time): e for e in visit.every(Exclusion, "/exclusions", machine=machine)}
    rows = [
        _run_row(visit, run, node, excluded.get((run.node, run.time)))
        for run in visit.read(Run, page["items"])
    ]
    steps = {"Newest": None} if visit.one("cursor") else {}
    steps |= {"Older": page["next"]} if page["next"] else {}
    more = [
        blocks.link(text, visit.here(machine=machine, node=node, cursor=cursor), scroll=False)
        for text, cursor in steps.items()
    ]
    table = blocks.table(["Time", "Context", "Raw file", "In the analysis"], rows)
    verdicts = visit.items(Verdict, "/verdicts", machine=machine, node=node)
    return [
        diagnoses.state(visit, machine, node, verdicts[0].differences if verdicts else []),
        blocks.card("Runs", table, about="The newest first", tools=more),
    ]


def restore(visit: Visit, fields: Mapping[str, str]) -> str:
    visit.client.delete(f"{API}/exclusions/{int(fields['id'])}")
    return "The run counts again."


PAGE = Page(
    "/node",
    "Node",
    "How has this node been doing?",
    "Health",
    30,
    "node",
    draw,
    details,
    actions={"exclude": exclude, "restore": restore},
)
