"""Holding repairs that wait for their test against the results that have come since."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.campaigns import repairs
from nodegauge.campaigns.repairs import NodeTest, RepairedNode
from nodegauge.model.kinds import KINDS
from nodegauge.model.times import EARLIEST
from nodegauge.model.units import for_people
from nodegauge.store.campaigning import audit, remedies
from nodegauge.store.judging import events, findings, standings, verdicts
from nodegauge.store.judging.findings import StoredFinding
from nodegauge.store.judging.standings import Band


def latest_test(
    db: Connection, machine_id: int, node: str, bands: list[Band], since: datetime
) -> NodeTest | None:
    """The node's latest results since then in the series of these bands."""
    tests = []
    for reading in remedies.latest_readings(db, machine_id, node, since) if bands else ():
        names = reading.benchmark, reading.metric, reading.unit, reading.tags
        for band in bands:
            if names == (band.benchmark, band.metric, band.unit, band.tags):
                sign = 1 if band.better == "higher" else -1
                text = (
                    f"{for_people(reading.value, band.unit)} in {band.benchmark} {band.metric}, "
                    f"where {for_people(band.limit, band.unit)} passes"
                )
                tests.append(
                    NodeTest(reading.time, sign * reading.value >= sign * band.limit, text)
                )
    return max(tests, key=lambda test: (not test.passed, test.time), default=None)


def _nodes(
    db: Connection, machine_id: int, stored: StoredFinding
) -> Iterator[tuple[str, RepairedNode]]:
    finding = stored.finding
    shown_in = {(one.benchmark, one.metric) for one in finding.evidence}
    decided = verdicts.stored(db, machine_id, finding.machine, finding.nodes)
    accused = {name for name, one in decided.items() if one.verdict == "drain"}
    for other in findings.listing(
        db, findings.FindingFilter(finding.machine, None, finding.nodes, True)
    ):
        accused.update(other.finding.nodes if KINDS[other.finding.kind].of_one_node else ())
    replaced = {
        node: one.event.time
        for one in events.list_events(db, finding.machine)
        if one.event.kind == "replacement"
        for node in one.event.nodes
    }
    for node in finding.nodes:
        bands = standings.bands(db, machine_id, node)
        bands = [one for one in bands if (one.benchmark, one.metric) in shown_in]
        test = latest_test(db, machine_id, node, bands, stored.marks.tested_until or EARLIEST)
        measured = decided[node].measured_at if node in decided else None
        untested = (measured or EARLIEST) < replaced.get(node, EARLIEST)
        yield node, RepairedNode(bool(bands), test, node in accused, untested)


def follow_repairs(db: Connection, now: datetime) -> None:
    for machine_id, stored in findings.repairs_to_follow(db):
        nodes = dict(_nodes(db, machine_id, stored))
        holds = not stored.withdrawn and stored.finding.until is None
        if change := repairs.follow(stored.finding, holds, stored.marks, nodes, now):
            findings.mark(db, stored.id, change[0])
            audit.of_finding(db, machine_id, stored, audit.PLANNER, *change[1])
