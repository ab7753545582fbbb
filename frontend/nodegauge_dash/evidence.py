"""The chart that proves a finding."""

from collections.abc import Mapping

from nodegauge.model import hostlist
from nodegauge.model.catalogue import Series
from nodegauge.model.finding import Evidence, MarkedFinding
from nodegauge.model.measurement import Measurement
from nodegauge.model.statistics import (
    History,
    Links,
    PartResult,
    Ranking,
    SensorHistory,
    Timeline,
    UptimeEffect,
)
from nodegauge_dash import judgements
from nodegauge_dash.figures import network, nodes, sensors, timelines
from nodegauge_dash.figures.chart import Chart
from nodegauge_dash.visit import Visit

MOST_NODE_LINES = 4


def series_of(visit: Visit, finding: MarkedFinding, evidence: Evidence) -> Series | None:
    names = {"benchmark": evidence.benchmark, "metric": evidence.metric, "tag": evidence.tags}
    found = visit.items(Series, "/series", machine=finding.machine, **names)
    return next((one for one in found if evidence.is_of(one)), None)


def with_sensors(
    visit: Visit, drawn: Chart, histories: Mapping[str, History], **period: object
) -> Chart:
    """A chart of these nodes against the fleet, with their sensors if they have any."""
    series = next(iter(histories.values())).series
    read = {
        node: visit.items(
            SensorHistory, "/statistics/sensors", series=series.id, node=node, **period
        )
        for node in histories
    }
    return sensors.beneath(drawn, read, series.resource == "gpu")


def _runs_with(visit: Visit, finding: MarkedFinding, series: Series) -> dict[str, History]:
    """The results of many nodes that hold any of the finding's."""
    listed = hostlist.compress(finding.nodes)
    names = {"benchmark": series.benchmark, "metric": series.metric, "tag": series.tags}
    runs = visit.items(Measurement, "/measurements", machine=series.machine, node=listed, **names)
    results = [
        PartResult(run.time, None, run.value)
        for run in runs
        if run.time and run.tags == series.tags
    ]
    return {f"runs with {listed}": History(series, results, [], [])} if results else {}


def _over_time(visit: Visit, finding: MarkedFinding, series: Series) -> Chart | None:
    link, spells = visit.to_nodes(finding.machine), judgements.spells([finding])
    period = {}
    if finding.kind == "contention" and finding.since and finding.until:
        # A spell of hours would be a hairline in a year.
        margin = max(5 * (finding.until - finding.since), (series.last - series.first) / 20)
        period = {
            "since": max(finding.since - margin, series.first),
            "until": finding.until + margin,
        }
    found = visit.items(Timeline, "/statistics/timelines", series=series.id, **period)
    if not found or (finding.nodes and len(found[0].intervals) < 2):
        return None
    if finding.kind == "contention":
        return timelines.probe(found[0], None, spells, link)
    histories = {
        node: history
        for node in finding.nodes[:MOST_NODE_LINES]
        for history in visit.items(History, "/statistics/histories", series=series.id, node=node)
    }
    if finding.kind == "slow-in-jobs":
        histories = _runs_with(visit, finding, series)
        return timelines.against_fleet(found[0], histories, spells) if histories else None
    if not histories:
        return timelines.fleet(found[0], spells, link)
    # A node that was measured only in a short stretch has no history, however many its results.
    longest = max(one.results[-1].time - one.results[0].time for one in histories.values())
    if finding.kind != "change" and longest <= (series.last - series.first) / 10:
        return None
    return with_sensors(visit, timelines.against_fleet(found[0], histories, spells), histories)


def chart(visit: Visit, finding: MarkedFinding, series: Series) -> Chart | None:
    """History where there is one; else the nodes ranked, with the finding's marked."""
    link = visit.to_nodes(finding.machine)
    if finding.kind == "slow-switch" or (finding.kind == "slow-nic" and series.nodes <= 64):
        for links in visit.items(Links, "/statistics/links", series=series.id, until=finding.until):
            if finding.kind == "slow-switch" or links.between == "node":
                return network.matrix(links)
    if finding.kind == "page-conflicts":
        for effect in visit.items(UptimeEffect, "/statistics/uptime-effects", series=series.id):
            if effect.classes:
                return nodes.against_uptime(effect, link)
    if finding.kind not in ("split", "page-conflicts") and (
        drawn := _over_time(visit, finding, series)
    ):
        return drawn
    rankings = visit.items(Ranking, "/statistics/rankings", series=series.id, until=finding.until)
    if not rankings:
        return None
    return nodes.ranked(
        rankings, ["other nodes"], link, set(finding.nodes), judgements.subject(finding)
    )
