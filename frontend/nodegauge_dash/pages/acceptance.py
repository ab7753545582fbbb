"""Acceptance: does the machine meet its terms?"""

import shlex
from dataclasses import dataclass

from dash import html

from nodegauge.client import ApiError
from nodegauge.model.acceptance import Acceptance
from nodegauge.model.campaign_answer import CampaignAnswer
from nodegauge.model.terms import StoredTerms
from nodegauge_dash import acceptance, blocks, controls, filters
from nodegauge_dash.figures.marks import against_limits
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

_REFRESH_SECONDS = 30


@dataclass(frozen=True, slots=True)
class _Subject:
    """Stored terms, or a campaign that ends in terms."""

    kind: str
    id: int
    machine: str
    name: str
    is_final: bool = True

    @property
    def route(self) -> str:
        return f"/{'terms' if self.kind == 'terms' else 'campaigns'}/{self.id}/acceptance"

    def address(self, visit: Visit, path: str = "/acceptance") -> str:
        return visit.to(path, **{self.kind: self.id})


def _subjects(visit: Visit) -> list[_Subject]:
    """The newest campaign first."""
    campaigns = [
        _Subject("campaign", one.id, one.machine, one.name, one.state == "finished")
        for one in visit.items(CampaignAnswer, "/campaigns")
        if one.terms
    ]
    stored = visit.items(StoredTerms, "/terms")
    return campaigns[::-1] + [_Subject("terms", one.id, one.machine, one.name) for one in stored]


def _no_terms(visit: Visit) -> Block:
    machines = filters.machines(visit)
    machine = visit.one("machine") or (machines[0].name if machines else "MACHINE")
    commands = (
        f"nodegauge accept --draft --machine {shlex.quote(machine)} > contract.yaml\n"
        "nodegauge terms apply contract.yaml"
    )
    advice = (
        "Terms say what each node must reach. Measure or upload some results, draft terms from "
        "them, put in the contract's figures, and store them:"
    )
    return blocks.empty("No terms yet", advice, blocks.copyable(commands, "the commands"))


def _clause(visit: Visit, found: Acceptance) -> Block:
    """The one that the address names, or else the first that fails."""
    numbered = dict(enumerate(found.clauses, start=1))
    asked = (number for number in numbered if str(number) == visit.one("clause"))
    number = next(asked, None) or next((n for n, one in numbered.items() if not one.passed), 1)
    clause = numbered[number]
    title = f"Clause {number}: {acceptance.title(clause)}"
    rest = acceptance.particulars(clause, lambda node: blocks.node_link(visit, found.machine, node))
    if not clause.marks or clause.whole:
        return blocks.card(title, *rest, about=acceptance.about(clause))
    drawn = against_limits(clause, visit.to_nodes(found.machine))
    return blocks.chart(visit, "clause", title, drawn, *rest, about=acceptance.about(clause))


def draw(visit: Visit) -> list[Block]:
    every = _subjects(visit)
    asked = [one for one in every if visit.one(one.kind) == str(one.id)]
    if not asked and (visit.one("terms") or visit.one("campaign")):
        others = blocks.link("See what there is", visit.to(visit.path))
        return [blocks.empty("There are no such terms", others)]
    fitting = asked or [one for one in every if visit.one("machine") in (None, one.machine)]
    if not fitting:
        return [_no_terms(visit)]
    chosen = fitting[0]
    options = [
        (f"{one.machine}: {one.name}" + " (campaign)" * (one.kind != "terms"), one.address(visit))
        for one in every
    ]
    menu = controls.choice("Terms", options, chosen.address(visit), 300)
    refresh = None if chosen.is_final else blocks.refresh_every(_REFRESH_SECONDS)
    try:
        found = visit.fetch(Acceptance, chosen.route)
    except ApiError as error:
        if error.status != 422:
            raise
        title = "These terms do not fit the results" + " so far" * (not chosen.is_final)
        advice = "Measure what they name, or correct them and apply them again."
        refusal = blocks.copyable(str(error), "the reason")
        return [controls.bar(menu), blocks.empty(title, advice, refusal), refresh]

    def named(node: str) -> Block:
        return blocks.node_link(visit, found.machine, node)

    def to_clause(number: int, text: str) -> Block:
        return blocks.link(text, visit.here(clause=number), scroll=False)

    address = chosen.address(visit, "/acceptance.html")
    report = html.A([blocks.icon("report"), "Report"], href=address, className="button")
    going_on = None if chosen.is_final else blocks.badge("the campaign goes on", "info")
    return [
        controls.bar(menu, report),
        acceptance.answer(found, going_on),
        blocks.card("Clauses", acceptance.clause_table(found, to_clause)),
        _clause(visit, found),
        acceptance.failing(found, named),
        acceptance.unmeasured(found, named),
        acceptance.doubtful(found, named),
        refresh,
    ]


PAGE = DashboardPage(
    "/acceptance", "Acceptance", "Does the machine meet its terms?", "Operations", 107, "good", draw
)
