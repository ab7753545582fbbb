"""Overview: is anything wrong?"""

from collections import Counter
from collections.abc import Sequence

from dash import dcc, html

from nodegauge.model.catalogue import Machine, Node
from nodegauge.model.finding import Assessment, MarkedFinding, Standing
from nodegauge.model.plurals import counted
from nodegauge.model.verdict import Verdict
from nodegauge_dash import blocks, controls, filters, judgements, words
from nodegauge_dash.blocks import Tone
from nodegauge_dash.figures import node_map
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

MOST_TILES = 24
# The machines that most need a look; further ones would push the map off the screen.
TILES_ON_TOP = 4
MOST_FINDINGS = 20

_STATES: dict[str, tuple[str, Tone]] = {
    "attention": ("Needs attention", "bad"),
    "pending": ("Being judged", "info"),
    "healthy": ("Healthy", "good"),
    "too-little-data": ("Too little data", "plain"),
}


def _state(assessment: Assessment | None) -> tuple[str, Tone]:
    return _STATES[assessment.state if assessment else "pending"]


def _tile(visit: Visit, machine: Machine, assessment: Assessment | None, chosen: bool) -> Block:
    state, tone = _state(assessment)
    counts = assessment.verdicts if assessment else {}
    total = sum(counts.values())
    if assessment and assessment.state == "attention" and assessment.open_findings:
        state = counted(assessment.open_findings, "open finding")
    if assessment and assessment.muted_findings:
        state += f", {assessment.muted_findings:,} muted"
    return dcc.Link(
        [
            html.Strong(machine.name),
            html.Span(
                [blocks.icon(tone), state, blocks.origin_badge(machine.origin)],
                className=f"state tone-{tone}",
            ),
            blocks.meter(counts["good"] / total) if total else None,
            html.Span(judgements.tally(counts) or ("" if machine.nodes else "no single nodes")),
            html.Span(f"last result {words.ago(machine.last_result, visit.now)}"),
        ],
        href=visit.here(machine=machine.name),
        scrollToTop=False,
        className="tile chosen" if chosen else "tile",
    )


def _answer(
    visit: Visit, assessments: Sequence[Assessment], findings: Sequence[MarkedFinding]
) -> Block:
    troubled = [one for one in assessments if one.state == "attention"]
    counts = sum((Counter(one.verdicts) for one in assessments), Counter[str]())
    nodes = f"Nodes: {judgements.tally(counts)}. " if counts else ""
    first = next((one for one in findings if one.machine in {t.machine for t in troubled}), None)
    if first:
        verb = "needs" if len(troubled) == 1 else "need"
        who = first.machine if len(troubled) == 1 else counted(len(troubled), "machine")
        where = f"On {first.machine}: " if len(troubled) > 1 else ""
        evidence = blocks.link("See the evidence", visit.to("/findings", id=first.id))
        return blocks.answer(
            f"{who} {verb} attention. {first.summary}",
            [where + first.advice, " ", nodes, evidence],
            "bad",
            blocks.origin_badge(first.origin),
        )
    if troubled or len(assessments) == 1:
        shown = (troubled or assessments)[0]
        return blocks.answer(shown.summary, None, _state(shown)[1])
    states = Counter(one.state for one in assessments)
    if states["pending"]:
        return blocks.answer("New results are being judged.", "This page follows by itself.")
    if not states["healthy"]:
        advice = "A judgement needs recent results of a few nodes, or a few runs of one."
        return blocks.answer(
            "There is too little data to judge any machine.", nodes + advice, "plain"
        )
    unjudged = states["too-little-data"]
    rest = f"There is too little data to judge {unjudged} more." if unjudged else ""
    muted = sum(one.muted_findings for one in assessments)
    but = f", apart from {counted(muted, 'muted finding')}" if muted else ""
    return blocks.answer(
        f"Nothing is wrong with {counted(states['healthy'], 'machine')}{but}.",
        nodes + rest,
        "good",
    )


def map_card(visit: Visit, machine: Machine, findings: Sequence[MarkedFinding]) -> Block:
    title = f"Nodes of {filters.marked(machine.name, machine.origin)}"
    verdicts = visit.every(Verdict, "/verdicts", machine=machine.name)
    if not verdicts:
        elsewhere = blocks.link("Explore its results", visit.to("/explore", machine=machine.name))
        return blocks.card(
            title, blocks.note(["Its results name no single node. ", elsewhere]), width=7
        )
    nodes = {one.name: one for one in visit.every(Node, "/nodes", machine=machine.name)}
    standings = {one.node: one for one in visit.every(Standing, "/standings", machine=machine.name)}
    losses = {
        node: finding.effect
        for finding in sorted(findings, key=lambda finding: -finding.effect)
        if not finding.until
        for node in finding.nodes
    }
    keys = [key for key in ("rack", "switch") if any(getattr(one, key) for one in nodes.values())]
    by = next((key for key in keys if key == visit.one("by")), keys[0] if keys else None)

    def mapped(verdict: Verdict) -> node_map.MappedNode:
        name, standing = verdict.node, standings.get(verdict.node)
        deviation, remark = standing.deviation if standing else 0, verdict.reason
        if verdict.verdict != "good":
            deviation = min(deviation, losses.get(name, 0))
        elif standing:
            remark = node_map.remark(deviation, standing.benchmark, standing.metric)
        group = (getattr(nodes.get(name), by, None) or f"no {by}") if by else ""
        known = None if verdict.verdict == "unknown" else deviation
        return node_map.MappedNode(name, group, known, remark, verdict.verdict)

    drawn, shared = node_map.node_map(list(map(mapped, verdicts)), visit.to_nodes(machine.name))
    about = "Good nodes are grey; the others show their loss."
    if shared > 1:
        about = f"Each cell shows the worst of {shared} neighbours."
    grouping = controls.switch(visit, "by", [(key, key) for key in keys]) if len(keys) > 1 else None
    return blocks.chart(
        visit,
        "nodes",
        title,
        drawn,
        about=about,
        hint="Click one for its history.",
        tools=[grouping],
        width=7,
    )


def _findings(visit: Visit, findings: Sequence[MarkedFinding], machine: str | None) -> Block:
    everything = blocks.link("All findings", visit.to("/findings", machine=machine))
    listed = judgements.listed(visit, findings[:MOST_FINDINGS], by_diagnosis=True)
    return blocks.card(
        "Open findings",
        listed if findings else blocks.note("None. Muted and ended ones are among all findings."),
        about=f"Of {machine or 'all machines'}, by diagnosis, the most important first",
        tools=everything,
        width=5,
    )


def draw(visit: Visit) -> list[Block]:
    machines, asked = filters.machines(visit), visit.one("machine")
    if not machines or (asked and all(machine.name != asked for machine in machines)):
        return [filters.nothing_yet(visit), blocks.refresh_every(5)]
    published = [machine for machine in machines if machine.is_published and machine.name != asked]
    judged = [machine for machine in machines if machine not in published] or machines
    assessments = {one.machine: one for one in visit.items(Assessment, "/assessments")}
    wanted = {"open": True, "muted": False}
    findings = visit.items(MarkedFinding, "/findings", machine=asked, limit=MOST_FINDINGS, **wanted)
    name = asked or (findings[0].machine if findings else judged[0].name)
    chosen = next(machine for machine in machines if machine.name == name)

    order = list(_STATES.values())
    judged.sort(key=lambda machine: order.index(_state(assessments.get(machine.name))))
    if chosen in judged[TILES_ON_TOP:]:
        judged.sort(key=lambda machine: machine is not chosen)
    tiles = [
        _tile(visit, machine, assessments.get(machine.name), machine is chosen)
        for machine in judged[:MOST_TILES]
    ]
    in_view = [
        assessments[m.name] for m in ([chosen] if asked else judged) if m.name in assessments
    ]
    on_map = visit.items(
        MarkedFinding, "/findings", machine=name, limit=node_map.MOST_MARKS, **wanted
    )
    references = [
        blocks.link(machine.name, visit.to("/compare", machine=name, against=machine.name))
        for machine in published[:MOST_TILES]
        if machine is not chosen
    ]
    is_changing = any(one.state == "pending" for one in in_view)
    return [
        controls.bar(
            filters.machine_menu(visit, machines, asked, every=True),
            filters.report_button(visit, name),
        ),
        _answer(visit, in_view, findings),
        html.Div(tiles[:TILES_ON_TOP], className="tiles"),
        map_card(visit, chosen, on_map),
        _findings(visit, findings, asked),
        html.Div(tiles[TILES_ON_TOP:], className="tiles") if tiles[TILES_ON_TOP:] else None,
        blocks.row(blocks.muted("Compare with published figures:"), *references)
        if references
        else None,
        blocks.refresh_every(5 if is_changing else 60),
    ]


PAGE = DashboardPage("/", "Overview", "Is anything wrong?", "Health", 10, "gauge", draw, live=True)
