"""Findings, and how machines and nodes stand."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query

from nodegauge.analysis.assessment import assess
from nodegauge.api.access import Reader
from nodegauge.api.filters import Time
from nodegauge.api.paging import Cursor, Limit, cursor_text, read_cursor
from nodegauge.api.service import Db
from nodegauge.model import hostlist
from nodegauge.model.finding import Assessment, MarkedFinding, Standing
from nodegauge.model.kinds import Kind
from nodegauge.model.listing import Page
from nodegauge.model.repair import RepairState
from nodegauge.model.times import read_moment
from nodegauge.store.judging import findings, standings, verdicts
from nodegauge.store.judging.findings import FindingFilter, marked

router = APIRouter(tags=["findings"])

Nodes = Annotated[str | None, Query(description="A name or a hostlist")]


@router.get("/findings")
def list_findings(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    kind: Literal[Kind, ""] = "",
    node: Nodes = None,
    is_open: Annotated[bool | None, Query(alias="open")] = None,
    muted: bool | None = None,
    repair: Annotated[list[RepairState] | None, Query(description="May be repeated")] = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[MarkedFinding]:
    """Those that still hold come first, then by importance.

    `since` and `until` select the findings that held at some time between them.
    """
    wanted = FindingFilter(
        machine=caller.scope(machine),
        kind=kind or None,
        nodes=hostlist.nodes_in(node) if node else None,
        open=is_open,
        muted=muted,
        repair=repair or (),
        since=read_moment(since),
        until=read_moment(until),
    )
    found = findings.listing(db, wanted, read_cursor(cursor, tuple[bool, float, int]), limit + 1)
    more = cursor_text(found[limit - 1].place) if len(found) > limit else None
    return Page(items=[marked(stored, caller.sees_names) for stored in found[:limit]], next=more)


@router.get("/findings/{id}")
def get_finding(
    id: str,
    caller: Reader,
    db: Db,
    withdrawn: Annotated[bool, Query(description="Also if results no longer bear it out")] = False,
) -> MarkedFinding:
    stored = findings.get_finding(db, id)
    is_own = stored and caller.machine in (None, stored.finding.machine)
    if not stored or not is_own or (stored.withdrawn and not withdrawn):
        raise HTTPException(404, "there is no such finding; new results may have withdrawn it")
    return marked(stored, caller.sees_names)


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
