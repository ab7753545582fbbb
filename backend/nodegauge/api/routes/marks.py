"""What people say about findings: acknowledgements, mutes, notes, and the steps of a repair."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from nodegauge.api.access import Caller, Operator
from nodegauge.api.service import Db, Wake
from nodegauge.campaigns import repairs
from nodegauge.model import limits
from nodegauge.model.errors import quoted
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.listing import Page
from nodegauge.model.repair import Marks, RepairState
from nodegauge.model.tags import checked_text
from nodegauge.model.times import read_time
from nodegauge.store.campaigning import audit
from nodegauge.store.judging import events, findings, verdicts
from nodegauge.store.judging.findings import StoredFinding

router = APIRouter(tags=["findings"])

LONGEST_NOTE = 10_000
MOST_AT_ONCE = 2_000


class NewMarks(BaseModel, extra="forbid"):
    """Fields that are left out stay as they are; null clears one."""

    acknowledged: bool = False
    muted_until: str | None = Field(None, description="ISO 8601")
    note: str | None = Field(None, description="Added to the finding's thread in the audit log")
    repair: RepairState = Field("open", description="Only a passed test leads to `closed`")
    owner: str | None = Field(None, description="Who sees to the repair")
    ticket: str | None = Field(None, description="A ticket's web address or number")


class MarksOfMany(NewMarks):
    ids: list[str | Annotated[int, Field(strict=True)]] = Field(
        min_length=1, max_length=MOST_AT_ONCE
    )


def _changed(db: Db, machine_id: int, stored: StoredFinding, new: NewMarks) -> Marks:
    marks, given, finding = stored.marks, new.model_fields_set, stored.finding
    if "acknowledged" in given:
        marks = replace(marks, acknowledged=new.acknowledged)
    if "repair" in given:
        decided = verdicts.stored(db, machine_id, finding.machine, finding.nodes).values()
        measured = max(filter(None, (one.measured_at for one in decided)), default=None)
        marks = repairs.moved(marks, new.repair, measured, datetime.now(UTC))
    if "muted_until" in given:
        marks = replace(marks, muted_until=read_time(new.muted_until) if new.muted_until else None)
    if "note" in given:
        marks = replace(marks, note=checked_text(new.note or "", "the note", LONGEST_NOTE) or None)
    if "owner" in given:
        marks = replace(marks, owner=checked_text(new.owner or "", "the owner") or None)
    if "ticket" in given:
        ticket = checked_text(new.ticket or "", "the ticket", limits.VALUE_CHARACTERS)
        marks = replace(marks, ticket=ticket or None)
    return marks


def _mark(db: Db, caller: Caller, wake: Wake, ids: list[str], new: NewMarks) -> list[MarkedFinding]:
    found, marked, judge_again = findings.for_marking(db, ids), {}, set()
    for finding_id in ids:
        if finding_id not in found or caller.machine not in (
            None,
            found[finding_id][1].finding.machine,
        ):
            raise HTTPException(
                404,
                f"there is no such finding as {quoted(finding_id)}, so nothing is changed; "
                "new results may have withdrawn it",
            )
    for machine_id, stored in found.values():
        marks = _changed(db, machine_id, stored, new)
        findings.mark(db, stored.id, marks)
        told = list(repairs.entries(stored.marks, marks))
        told += [("note", marks.note)] if "note" in new.model_fields_set and marks.note else []
        for entry in told:
            audit.of_finding(db, machine_id, stored, str(caller.name), *entry)
        if stored.finding.kind == "change":  # once accepted, it no longer has its nodes watched
            judge_again.add(machine_id)
        marked[stored.id] = findings.marked(replace(stored, marks=marks), caller.sees_names)
    for machine_id in judge_again:
        events.conclude_again(db, machine_id)
        wake("judge")
    wake("plan")
    return [marked[finding_id] for finding_id in ids]


@router.patch("/findings/{id}")
def mark_finding(id: str, marks: NewMarks, caller: Operator, db: Db, wake: Wake) -> MarkedFinding:
    """Acknowledge a finding, mute it until a time, add a note, or take its repair a step on."""
    return _mark(db, caller, wake, [id], marks)[0]


@router.patch("/findings")
def mark_findings(marks: MarksOfMany, caller: Operator, db: Db, wake: Wake) -> Page[MarkedFinding]:
    """The same for many findings: all of them, or none."""
    return Page(items=_mark(db, caller, wake, list(dict.fromkeys(map(str, marks.ids))), marks))
