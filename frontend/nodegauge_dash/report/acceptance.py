"""The report of an acceptance, to be signed."""

from dash import dcc, html

from nodegauge.model.acceptance import Acceptance, ClauseOutcome
from nodegauge_dash import acceptance, blocks, words
from nodegauge_dash.figures.marks import against_limits
from nodegauge_dash.page import Block
from nodegauge_dash.report.paper import write_paper

_FIGURE_HEIGHT = 210


def _clause(number: int, clause: ClauseOutcome) -> Block:
    figure = None
    if clause.marks and not clause.whole:
        drawn = against_limits(clause, None, _FIGURE_HEIGHT)
        figure = dcc.Graph(figure=drawn.figure(), style={"height": drawn.height})
    heading = [f"Clause {number}: {acceptance.title(clause)} ", acceptance.mark_of(clause.passed)]
    summary, *rest = acceptance.particulars(clause, str)
    lead = [html.H2(heading), blocks.note(acceptance.about(clause)), summary, figure]
    return html.Div([html.Div(lead, className="lead"), *rest], className="clause")


def acceptance_report(found: Acceptance, is_final: bool = True) -> str:
    """It needs no server. One that is not final, since its campaign goes on, cannot be signed."""
    outcome = [
        acceptance.answer(found),
        acceptance.clause_table(found, lambda _, text: text),
    ]
    nodes = [
        part(found, str)
        for part in (acceptance.failing, acceptance.unmeasured, acceptance.doubtful)
    ]
    sections = [
        ("Outcome", outcome),
        ("Nodes", list(filter(None, nodes))),
        ("Clause by clause", [_clause(*one) for one in enumerate(found.clauses, start=1)]),
    ]
    return write_paper(
        "acceptance.html",
        f"Acceptance of {found.machine}",
        sections,
        found=found,
        is_final=is_final,
        since=found.since and words.moment(found.since),
        until=found.until and words.moment(found.until),
    )
