"""A repeated paper as one HTML file."""

from nodegauge.client import Client
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.paper import Paper, Repetition
from nodegauge_dash import exhibits, words
from nodegauge_dash.report.paper import write_paper
from nodegauge_dash.visit import Visit


def fetch_repetition(
    client: Client,
    paper: str,
    machine: str,
    against: str | None,
    since: str | None,
    until: str | None,
) -> Repetition:
    visit = Visit(client)
    if paper not in (names := [one.name for one in visit.items(Paper, "/papers")]):
        raise Refused(f"there is no paper {quoted(paper)}; choose from {words.listing(names, 10)}")
    asked = {"machine": machine, "against": against or None, "since": since, "until": until}
    return visit.fetch(Repetition, f"/papers/{paper}", **asked)


def write_repetition(repetition: Repetition) -> str:
    with Client("") as unused:  # all is at hand, so there may be no server
        visit = Visit(unused)
        cards = [exhibits.exhibit_card(visit, repetition, one) for one in repetition.exhibits]
    sections = [
        ("Summary", [exhibits.summary(repetition), exhibits.contents(repetition)]),
        ("Figures and tables, by the paper's numbers", cards),
    ]
    title = f"{repetition.machine} in the evaluation of {repetition.paper.subject}"
    period = words.period(repetition.period.since, repetition.period.until)
    return write_paper("repetition.html", title, sections, repetition=repetition, period=period)
