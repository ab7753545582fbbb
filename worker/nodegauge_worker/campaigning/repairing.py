"""Holding repairs that wait for their test against the results that have come since."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.campaigns import repairs
from nodegauge.campaigns.repairs import NodeTest, RepairedNode
from nodegauge.model.band import Band
from nodegauge.model.times import EARLIEST
from nodegauge.store.campaigning import audit, remedies
from nodegauge.store.judging import events, findings, standings, verdicts
from nodegauge.store.judging.findings import StoredFinding


def latest_test(
    db: Connection, machine_id: int, node: str, bands: list[Band], since: datetime
) -> NodeTest | None:
    """The node's latest results since then in the series of these bands."""
    readings = remedies.latest_readings(db, machine_id, node, since) if bands else []
    return repairs.against_bands(readings, bands)


def _nodes(
    db: Connection, machine_id: int, stored: StoredFinding
) -> Iterator[tuple[str, RepairedNode]]:
    finding = stored.finding
    decided = verdicts.stored(db, machine_id, finding.machine, finding.nodes)
    others = findings.listing(
        db, findings.FindingFilter(finding.machine, None, finding.nodes, True)
    )
    accused = repairs.accused(decided, (other.finding for other in others))
    replaced = {
        node: one.event.time
        for one in events.list_events(db, finding.machine)
        if one.event.kind == "replacement"
        for node in one.event.nodes
    }
    for node in finding.nodes:
        bands = repairs.bands_to_pass(finding, standings.bands(db, machine_id, node))
        test = latest_test(db, machine_id, node, bands, stored.marks.tested_until or EARLIEST)
        untested = repairs.has_untested_hardware(decided.get(node), replaced.get(node))
        yield node, RepairedNode(bool(bands), test, node in accused, untested)


def follow_repairs(db: Connection, now: datetime) -> None:
    for machine_id, stored in findings.repairs_to_follow(db):
        nodes = dict(_nodes(db, machine_id, stored))
        holds = not stored.withdrawn and stored.finding.until is None
        if change := repairs.follow(stored.finding, holds, stored.marks, nodes, now):
            findings.mark(db, stored.id, change[0])
            audit.of_finding(db, machine_id, stored, audit.PLANNER, *change[1])
