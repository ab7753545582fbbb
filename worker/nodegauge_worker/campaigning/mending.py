"""A machine's findings, and the drains, reboots and resumes that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.campaigns.overview import Overview
from nodegauge.campaigns.remedies import (
    REBOOT_PAUSE,
    Change,
    MachineState,
    OpenFinding,
    awaiting_test,
    begin,
    follow_up,
    while_paused,
)
from nodegauge.model.campaign import Agent, Campaign, Remedy, SchedulerNode
from nodegauge.store.campaigning import audit, remedies
from nodegauge.store.judging import findings, standings, verdicts
from nodegauge_worker.campaigning.repairing import latest_test


def _passed_at(db: Connection, machine_id: int, remedy: Remedy) -> datetime | None:
    """When the node was last tested since its drain, if that test was within its band."""
    bands = standings.bands(db, machine_id, remedy.node)
    test = latest_test(db, machine_id, remedy.node, bands, remedy.changed_at)
    return test.time if test and test.passed else None


def read_machine(
    db: Connection,
    machine_id: int,
    name: str,
    nodes: Sequence[SchedulerNode],
    present: Sequence[Agent],
    now: datetime,
) -> MachineState:
    found = [
        OpenFinding(one.id, one.finding, (one.marks.muted_until or now) > now)
        for one in findings.open_findings(db, machine_id)
    ]
    begun = remedies.listing(db, machine_id, now - REBOOT_PAUSE)
    passed_at = {
        remedy.node: time
        for remedy in awaiting_test(begun, found)
        if (time := _passed_at(db, machine_id, remedy))
    }
    permitted = frozenset(permit for agent in present for permit in agent.permits)
    decided = verdicts.pressing(db, machine_id, name), verdicts.policy_of(db, machine_id)
    awaiting = (
        findings.listing(db, findings.FindingFilter(name, repair=["awaiting-test"])) if name else []
    )
    return MachineState(
        {node.name: node for node in nodes},
        found,
        begun,
        permitted,
        passed_at,
        *decided,
        [one.finding for one in awaiting],
    )


def _apply(
    db: Connection,
    campaign: Campaign,
    machine: MachineState,
    changes: Iterable[Change],
    now: datetime,
) -> MachineState:
    by_id = {remedy.id: remedy for remedy in machine.remedies}
    for change in changes:
        remedy = change.remedy or remedies.add(
            db, campaign.id, change.node, change.finding, change.kind, now
        )
        by_id[remedy.id] = change.applied_to(remedy, now)
        remedies.save(db, by_id[remedy.id])
        audit.note(db, campaign, audit.PLANNER, change.action, change.node, change.note)
    return replace(machine, remedies=list(by_id.values()))


def mend(db: Connection, view: Overview, machine: MachineState, now: datetime) -> MachineState:
    """A finished campaign still resumes what it drained."""
    campaign, settings = view.campaign, view.spec.remedies
    changes = follow_up(campaign.id, settings, machine, now)
    if campaign.paused:
        changes = while_paused(changes)
    machine = _apply(db, campaign, machine, changes, now)
    if not view.is_active:
        return machine
    chosen = {standing.node for standing in view.standings}
    return _apply(db, campaign, machine, begin(campaign.id, settings, chosen, machine, now), now)
