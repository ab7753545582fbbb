"""A machine's evaluation as one HTML file that needs neither server nor network."""

from nodegauge.client import Client
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.selection import Period
from nodegauge.model.times import read_moment
from nodegauge_dash import filters, words
from nodegauge_dash.report.paper import write_paper
from nodegauge_dash.report.sections import sections
from nodegauge_dash.visit import Visit


def write_report(
    client: Client,
    machine: str,
    against: str | None = None,
    since: str | None = None,
    until: str | None = None,
    compare: str | None = None,
) -> str:
    """The file's text. It covers the results and findings from `since` and before `until`.

    `compare` is the query of a comparison on the page Compare, to be shown as it is there.
    """
    period = Period(read_moment(since), read_moment(until))
    machines = {one.name: one for one in filters.machines(Visit(client))}
    for name in filter(None, [machine or '""', against]):
        if name not in machines:
            known = words.listing(sorted(machines), 10) or "none yet"
            raise Refused(
                f"there are no results of the machine {quoted(name)}; there are of {known}"
            )
    return write_paper(
        "report.html",
        f"Evaluation of {machine}",
        sections(client, machines[machine], against, period, compare),
        machine=machines[machine],
        against=machines.get(against or ""),
        period=words.period(period.since, period.until),
    )
