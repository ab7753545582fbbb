"""Findings, the marks on them, and how machines and nodes stand."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from nodegauge.analysis.assessment import assess
from nodegauge.api.access import Caller, Operator, Reader
from nodegauge.api.filters import Time
from nodegauge.api.paging import Cursor, Limit, Page, cursor_text, read_cursor
from nodegauge.api.service import Db, Wake
from nodegauge.model import hostlist
from nodegauge.model.finding import Assessment, Finding, MarkedFinding, Standing
from nodegauge.model.kinds import Kind
from nodegauge.model.tags import checked_text
from nodegauge.model.times import read_moment, read_time
from nodegauge.store import events, findings, standings, verdicts
from nodegauge.store.findings import StoredFinding, Wanted

router = APIRouter(tags=["findings"])

LONGEST_NOTE = 10_000
Nodes = Annotated[str | None, Query(description="A name or a hostlist")]


class Marks(BaseModel, extra="forbid"):
    """Fields that are left out stay as they are; null clears one."""

    acknowledged: bool = False
    muted_until: str | None = Field(None, description="ISO 8601")
    note: str | None = None


def marked(stored: StoredFinding, caller: Caller | None = None) -> MarkedFinding:
    """Without a `caller` who may see them, it names no application and no user."""
    finding = stored.finding if caller and caller.sees_names else stored.finding.anonymous()
    return MarkedFinding(
        id=stored.id,
        acknowledged=stored.acknowledged,
        muted=stored.muted_until is not None and stored.muted_until > datetime.now(UTC),
        muted_until=stored.muted_until,
        note=stored.note,
        **{field.name: getattr(finding, field.name) for field in fields(Finding)},
    )


def _own(db: Db, caller: Caller, id: str) -> StoredFinding:
    stored = findings.get_finding(db, id)
    if not stored or caller.machine not in (None, stored.finding.machine):
        raise HTTPException(404, "there is no such finding; new results may have withdrawn it")
    return stored


@router.get("/findings")
def list_findings(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    kind: Literal[Kind, ""] = "",
    node: Nodes = None,
    is_open: Annotated[bool | None, Query(alias="open")] = None,
    muted: bool | None = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[MarkedFinding]:
    """Those that still hold come first, then by importance.

    `since` and `until` select the findings that held at some time between them.
    """
    wanted = Wanted(
        machine=caller.scope(machine),
        kind=kind or None,
        nodes=hostlist.nodes_in(node) if node else None,
        open=is_open,
        muted=muted,
        since=read_moment(since),
        until=read_moment(until),
    )
    found = findings.listing(db, wanted, read_cursor(cursor, tuple[bool, float, int]), limit + 1)
    more = cursor_text(found[limit - 1].place) if len(found) > limit else None
    return Page(items=[marked(stored, caller) for stored in found[:limit]], next=more)


@router.get("/findings/{id}")
def get_finding(id: str, caller: Reader, db: Db) -> MarkedFinding:
    return marked(_own(db, caller, id), caller)


@router.patch("/findings/{id}")
def mark_finding(id: str, marks: Marks, caller: Operator, db: Db, wake: Wake) -> MarkedFinding:
    """Acknowledge a finding, mute it until a time, or put a note on it."""
    finding = _own(db, caller, id).finding
    values = {
        "acknowledged": marks.acknowledged,
        "muted_until": read_time(marks.muted_until) if marks.muted_until else None,
        "note": checked_text(marks.note or "", "the note", LONGEST_NOTE) or None,
    }
    findings.mark(db, id, {name: values[name] for name in marks.model_fields_set})
    if finding.kind == "change":  # once accepted, it no longer has its nodes watched
        events.conclude_again(db, events.machine_id(db, finding.machine))
        wake("judge")
    wake("plan")
    return marked(_own(db, caller, id), caller)


@router.get("/assessments")
def list_assessments(caller: Reader, db: Db, machine: str | None = None) -> Page[Assessment]:
    """Whether each machine is well, needs attention, or has too little data to tell."""
    now, found = datetime.now(UTC), []
    for machine_id, name, coverage, is_behind in standings.coverages(db, caller.scope(machine)):
        assessment = None
        if coverage:
            holding = [marked(one) for one in findings.open_findings(db, machine_id)]
            counts, policy = (
                verdicts.counts(db, machine_id, now),
                verdicts.policy_of(db, machine_id),
            )
            assessment = assess(name, holding, counts, coverage, policy, now)
        if not assessment or (is_behind and assessment.state == "too-little-data"):
            assessment = Assessment(name, "pending", f"{name} is still being judged.", 0, 0, 0)
        found.append(assessment)
    return Page(items=found)


@router.get("/standings")
def list_standings(machine: str, caller: Reader, db: Db, node: Nodes = None) -> Page[Standing]:
    """Each judged node against its peers now, in the series in which it does worst."""
    found = standings.worst_standings(db, caller.scope(machine))
    names = set(hostlist.nodes_in(node)) if node else None
    return Page(items=[one for one in found if names is None or one.node in names])
