"""A page to attach to a vendor's ticket: one node, its evidence and its state."""

from dataclasses import replace

from dash import html

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.statistics import Reading
from nodegauge.model.verdict import Verdict
from nodegauge_dash import blocks, diagnoses, evidence, judgements, words
from nodegauge_dash.page import Block
from nodegauge_dash.pages import node as node_page
from nodegauge_dash.report.paper import write_paper
from nodegauge_dash.visit import Visit

MOST_FINDINGS, MOST_CHARTS = 4, 2


def _finding(visit: Visit, finding: MarkedFinding, node: str) -> list[Block]:
    charts = []
    for one in finding.evidence[:MOST_CHARTS]:
        series = evidence.series_of(visit, finding, one)
        if series and (drawn := evidence.chart(visit, replace(finding, nodes=[node]), series)):
            title = f"{one.benchmark} {one.metric}: {words.signed(one.effect)}"
            charts.append(blocks.chart(visit, "", title, drawn, about=words.keys(one.tags)))
    return [
        html.P(finding.summary),
        blocks.card(None, diagnoses.why(finding), html.H3("What to do"), html.P(finding.advice)),
        diagnoses.against_class(judgements.subject(finding), [finding]),
        *charts,
    ]


def write_ticket(visit: Visit, machine: str, node: str) -> str:
    """People's notes stay out of it: it is meant to leave the centre."""
    of_node = {"machine": machine, "node": node}
    if not (machine and node and (verdicts := visit.items(Verdict, "/verdicts", **of_node))):
        raise Refused(f"the machine {quoted(machine)} has no node {quoted(node)}")
    readings = visit.items(Reading, "/statistics/readings", **of_node)
    findings = visit.items(MarkedFinding, "/findings", limit=MOST_FINDINGS, **of_node)
    sections = [
        ("Verdict", node_page.answer(visit, replace(verdicts[0], diagnosis=None), None, [])),
        *(
            (f"{judgements.kind_name(one).capitalize()}, {when}", _finding(visit, one, node))
            for one in findings
            for when in [judgements.period(one)]
        ),
        ("The node", diagnoses.state(visit, machine, node, verdicts[0].differences)),
        ("Its results", readings and node_page.latest_results(visit, node, readings)),
    ]
    origin = next((one.series.origin for one in readings if one.series.origin), None)
    return write_paper("ticket.html", f"{node} of {machine}", sections, origin=origin)
