"""Node: one node's history against the fleet, down to its raw uploads."""

from collections.abc import Mapping, Sequence

from dash import html

from nodegauge.model.catalogue import Node, Run, Series
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.hostlist import natural_order
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import History, Reading, Timeline
from nodegauge.model.units import for_people
from nodegauge.model.verdict import Verdict
from nodegauge_dash import blocks, controls, diagnoses, evidence, filters, judgements, runs, words
from nodegauge_dash.figures import timelines
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.pages.findings import exclude
from nodegauge_dash.visit import API, Visit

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
    ranked = sorted(readings, key=lambda one: (one.series.better == "neither", one.deviation))
    shown = ranked[:MOST_READINGS]
    names = [f"{one.series.benchmark} {one.series.metric}" for one in shown]
    tags = words.apart(words.telling_first([one.series.tags for one in shown], names), 120)
    rows = [
        [
            [blocks.link(name, _address(visit, s, node)), html.Small(text)],
            [for_people(one.value, s.unit), html.Small(one.part)],
            [for_people(one.fleet, s.unit), html.Small(counted(one.nodes, "node"))]
            if one.nodes > 1
            else "–",
            words.signed(one.deviation) if one.nodes > 1 else "–",
            words.day(one.time),
        ]
        for one, name, text in zip(shown, names, tags, strict=True)
        for s in [one.series]
    ]
    about = "The worst first; negative is worse. Fleet is the median of the nodes' latest by then."
    if any(one.part for one in shown):
        about += " Each node stands as its worst part."
    if len(ranked) > len(shown):
        about += f" {len(ranked) - len(shown)} better ones are not shown."
    headings = ["Series", "Node", "Fleet", "Difference", "Measured"]
    table = blocks.table(headings, rows, numbers=(1, 2, 3, 4))
    return blocks.card("Latest results", table, about=about, width=7)


def _findings(
    visit: Visit, machine: str, node: str, verdicts: Sequence[Verdict]
) -> list[MarkedFinding]:
    """Its own, and before them the one that its verdict cites though it names no node."""
    own = visit.items(MarkedFinding, "/findings", machine=machine, node=node, limit=20)
    if not verdicts or verdicts[0].verdict != "watch":
        return own
    every = visit.items(MarkedFinding, "/findings", machine=machine, open=True, limit=200)
    return [one for one in every if not one.nodes and one.summary == verdicts[0].reason] + own


def draw(visit: Visit) -> list[Block]:
    machines, which = filters.machines(visit), _which(visit)
    if not machines:
        return [filters.nothing_yet(visit)]
    machine, node = which or (visit.one("machine") or machines[0].name, visit.one("node") or "")
    readings = (
        visit.items(Reading, "/statistics/readings", machine=machine, node=node) if node else []
    )
    visit.pin(machine, machine=machine, node=node)
    picker = [
        filters.machine_menu(
            visit, machines, machine, drops=(*filters.OF_METRIC, "node", "before")
        ),
        controls.search(
            visit.here(machine=machine, before=None),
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

    findings = _findings(visit, machine, node, verdicts)
    series = _series(visit, readings, findings)
    every = sorted((one.series for one in readings), key=lambda s: (s.benchmark, s.metric))
    names = [f"{one.benchmark} {one.metric}" for one in every]
    options = [
        (f"{name} {tags}".strip(), _address(visit, one, node))
        for one, name, tags in zip(
            every, names, words.telling_first([one.tags for one in every], names), strict=True
        )
    ]
    options.sort(key=lambda option: natural_order(option[0]))
    period = filters.period(visit, series.last)
    if any(period.values()):
        readings = visit.items(
            Reading, "/statistics/readings", machine=machine, node=node, **period
        )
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
            about=f"Results {filters.period_text(period, [series])}"
            + (f", with {words.keys(series.tags)}." if series.tags else "."),
        )
    listed = (
        judgements.listed(visit, findings) if findings else blocks.note("None, now or earlier.")
    )
    return [
        controls.bar(
            *picker,
            controls.choice("Series", options, _address(visit, series, node), 280),
            filters.period_menu(visit),
            diagnoses.ticket_button(visit, machine, node),
        ),
        answer(visit, verdicts[0], series.origin, findings) if verdicts else None,
        history,
        diagnoses.against_class(
            node,
            [one for one in findings if one.nodes == [node] and not one.until],
            verdicts[0].differences if verdicts else [],
        ),
        latest_results(visit, node, readings) if readings else None,
        blocks.card("Findings", listed, width=5),
    ]


def details(visit: Visit) -> list[Block]:
    if not (which := _which(visit)):
        return []
    machine, node = which
    verdicts = visit.items(Verdict, "/verdicts", machine=machine, node=node)
    readings = visit.items(Reading, "/statistics/readings", machine=machine, node=node)
    series = readings and _series(visit, readings, _findings(visit, machine, node, verdicts))
    if not (listed := runs.card(visit, machine, node, series or None)):
        return []
    return [
        diagnoses.state(visit, machine, node, verdicts[0].differences if verdicts else []),
        listed,
    ]


def restore(visit: Visit, fields: Mapping[str, str]) -> str:
    visit.client.delete(f"{API}/exclusions/{int(fields['id'])}")
    return "The run counts again."


PAGE = DashboardPage(
    "/node",
    "Node",
    "How has this node been doing?",
    "Health",
    30,
    "node",
    draw,
    details,
    actions={"exclude": exclude, "restore": restore},
    live=True,
)
