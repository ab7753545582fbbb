"""A published evaluation, repeated on a machine."""

from nodegauge.model.paper import Paper, Repetition
from nodegauge_dash import controls, exhibits, filters
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

FIRST_PAPER = "theta"


def draw(visit: Visit) -> list[Block]:
    machines = [one for one in filters.machines(visit) if not one.is_published]
    machine = next((one for one in machines if visit.one("machine") in (None, one.name)), None)
    if machine is None:
        return [filters.nothing_yet(visit)]
    papers = visit.items(Paper, "/papers")
    name = next((one.name for one in papers if one.name == visit.one("paper")), FIRST_PAPER)
    asked = {"against": visit.one("against")}
    asked |= filters.period(visit, machine.last_result or visit.now)
    repetition = visit.fetch(Repetition, f"/papers/{name}", machine=machine.name, **asked)
    others = [(filters.marked(m.name, m.origin), m.name) for m in machines if m is not machine]
    bar = controls.bar(
        filters.machine_menu(visit, machines, machine.name, drops=["against"]),
        controls.parameter(visit, "Paper", "paper", [(p.subject, p.name) for p in papers], name),
        controls.parameter(visit, "Beside", "against", [("The paper alone", ""), *others]),
        filters.period_menu(visit),
        filters.report_button(visit, machine.name, paper=name, **asked),
    )
    cards = [exhibits.exhibit_card(visit, repetition, one) for one in repetition.exhibits]
    return [bar, exhibits.summary(repetition), *cards]


PAGE = DashboardPage(
    "/papers",
    "Papers",
    "How does it do in a published evaluation?",
    "Analysis",
    85,
    "report",
    draw,
)
