"""Findings, and the marks that people put on them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Text,
    bindparam,
    case,
    delete,
    func,
    insert,
    literal,
    or_,
    select,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY

from nodegauge.model.finding import Finding, MarkedFinding
from nodegauge.model.kinds import Kind
from nodegauge.model.repair import UNDER_WAY, Marks, RepairState
from nodegauge.store.database import among
from nodegauge.store.tables.campaigns import audit
from nodegauge.store.tables.findings import findings
from nodegauge.store.tables.measurements import machines

_FINDING = TypeAdapter(Finding)
_STANDS = ~findings.c.withdrawn
_MUTED = func.coalesce(findings.c.muted_until > func.now(), False)
_STATE = func.coalesce(
    findings.c.repair, case((findings.c.acknowledged, "acknowledged"), else_="open")
)

# Where a finding stands in a listing: whether it has ended, its importance negated, and its id.
Place = tuple[bool, float, int]


@dataclass(frozen=True, slots=True)
class StoredFinding:
    id: str
    finding: Finding
    marks: Marks
    withdrawn: bool = False

    @property
    def place(self) -> Place:
        return self.finding.until is not None, -self.finding.importance, int(self.id)


@dataclass(frozen=True, slots=True)
class FindingFilter:
    """`since` and `until` select the findings that held at some time between them."""

    machine: str | None = None
    kind: Kind | None = None
    nodes: list[str] | None = None
    open: bool | None = None
    muted: bool | None = None
    since: datetime | None = None
    until: datetime | None = None
    repair: Sequence[RepairState] = ()


def _stored(row: Row[Any]) -> StoredFinding:
    finding = _FINDING.validate_python(row.finding)
    marks = Marks(*(getattr(row, name) for name in Marks.__slots__))
    return StoredFinding(str(row.id), finding, marks, row.withdrawn)


def marked(stored: StoredFinding, with_names: bool = False) -> MarkedFinding:
    """Unless `with_names`, it names no application and no user."""
    marks, finding = stored.marks, stored.finding if with_names else stored.finding.anonymous()
    return MarkedFinding(
        id=stored.id,
        acknowledged=marks.acknowledged,
        muted=marks.muted_until is not None and marks.muted_until > datetime.now(UTC),
        muted_until=marks.muted_until,
        note=marks.note,
        repair=marks.state,
        repair_since=marks.repair_since,
        owner=marks.owner,
        ticket=marks.ticket,
        withdrawn=stored.withdrawn,
        **{field.name: getattr(finding, field.name) for field in fields(Finding)},
    )


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[StoredFinding]:
    query = select(findings).where(*conditions).order_by(findings.c.id)
    return [_stored(row) for row in connection.execute(query)]


def listing(
    connection: Connection,
    wanted: FindingFilter,
    after: Place | None = None,
    limit: int | None = None,
) -> list[StoredFinding]:
    """Those that still hold first, then by importance."""
    column = findings.c
    order = [column.until.is_not(None), -column.importance, column.id]
    query = select(findings).order_by(*order).limit(limit)
    if wanted.repair:  # a repair under way outlives its finding
        query = query.where(_STATE.in_(wanted.repair), _STANDS | column.repair.in_(UNDER_WAY))
    else:
        query = query.where(_STANDS)
    if wanted.machine:
        query = query.join(machines).where(machines.c.name == wanted.machine)
    if wanted.kind:
        query = query.where(column.kind == wanted.kind)
    if wanted.nodes is not None:
        query = query.where(column.nodes.overlap(literal(wanted.nodes, ARRAY(Text))))
    if wanted.open is not None:
        query = query.where(column.until.is_(None) if wanted.open else column.until.is_not(None))
    if wanted.muted is not None:
        query = query.where(_MUTED if wanted.muted else ~_MUTED)
    if wanted.since:
        query = query.where(or_(column.until.is_(None), column.until > wanted.since))
    if wanted.until:
        query = query.where(or_(column.since.is_(None), column.since < wanted.until))
    if after:
        query = query.where(tuple_(*order) > after)
    return [_stored(row) for row in connection.execute(query)]


def open_findings(connection: Connection, machine_id: int) -> list[StoredFinding]:
    return _where(
        connection, findings.c.machine_id == machine_id, _STANDS, findings.c.until.is_(None)
    )


def standing(connection: Connection, machine_id: int) -> list[MarkedFinding]:
    """All that are not withdrawn."""
    return list(map(marked, _where(connection, findings.c.machine_id == machine_id, _STANDS)))


def _with_ids(ids: Sequence[str]) -> ColumnElement[bool]:
    numbers = [int(one) for one in ids if one.isascii() and one.isdigit() and len(one) < 19]
    return among(findings.c.id, numbers)


def get_finding(connection: Connection, finding_id: str) -> StoredFinding | None:
    """A withdrawn one too."""
    return next(iter(_where(connection, _with_ids([finding_id]))), None)


def for_marking(connection: Connection, ids: Sequence[str]) -> dict[str, tuple[int, StoredFinding]]:
    """Locks those that stand or have been in repair, and gives each with its machine's id."""
    query = select(findings).where(_with_ids(ids), _STANDS | findings.c.repair.is_not(None))
    rows = connection.execute(query.order_by(findings.c.id).with_for_update())
    return {str(row.id): (row.machine_id, _stored(row)) for row in rows}


def repairs_to_follow(connection: Connection) -> list[tuple[int, StoredFinding]]:
    """Locks those that wait for a test, or hold again though closed; each with its machine's id."""
    is_back = (findings.c.repair == "closed") & _STANDS & findings.c.until.is_(None)
    query = select(findings).where((findings.c.repair == "awaiting-test") | is_back)
    rows = connection.execute(query.order_by(findings.c.id).with_for_update(skip_locked=True))
    return [(row.machine_id, _stored(row)) for row in rows]


def open_counts(connection: Connection) -> list[tuple[str, str, int]]:
    """The number of open findings that nobody muted, per machine and kind."""
    query = (
        select(machines.c.name, findings.c.kind, func.count())
        .join_from(findings, machines)
        .where(_STANDS, findings.c.until.is_(None), ~_MUTED)
        .group_by(machines.c.name, findings.c.kind)
    )
    return [(row[0], row[1], row[2]) for row in connection.execute(query)]


def mark(connection: Connection, finding_id: str, marks: Marks) -> None:
    connection.execute(
        update(findings).where(findings.c.id == int(finding_id)).values(asdict(marks))
    )


def every_finding(connection: Connection, machine_id: int) -> list[StoredFinding]:
    """The withdrawn ones too."""
    return _where(connection, findings.c.machine_id == machine_id)


def replace_all(
    connection: Connection,
    machine_id: int,
    old: Sequence[StoredFinding],
    new: Sequence[tuple[Finding, int | None]],
) -> bool:
    """Store each new finding, in place of the old one at its index if any. True if any changed."""
    added = [_columns(finding) | {"machine_id": machine_id} for finding, at in new if at is None]
    changed = [
        _columns(finding) | {"stored_id": int(old[at].id)}
        for finding, at in new
        if at is not None and (old[at].finding != finding or old[at].withdrawn)
    ]
    kept = {at for _, at in new}
    gone = [int(one.id) for at, one in enumerate(old) if at not in kept and not one.withdrawn]
    if added:
        connection.execute(insert(findings), added)
    if changed:
        connection.execute(update(findings).where(findings.c.id == bindparam("stored_id")), changed)
    if gone:
        these = findings.c.id == func.any(gone)
        spoken_of = select(audit.c.id).where(audit.c.finding == findings.c.id).exists()
        unmarked = ~findings.c.acknowledged & ~spoken_of & ~_MUTED
        # Suspects come and go all the time, so only a marked one is worth remembering.
        connection.execute(
            delete(findings).where(these, findings.c.kind == "suspect-node", unmarked)
        )
        connection.execute(update(findings).where(these).values(withdrawn=True))
    return bool(added or changed or gone)


def _columns(finding: Finding) -> dict[str, object]:
    repeated = {
        name: getattr(finding, name) for name in ("kind", "nodes", "since", "until", "importance")
    }
    return repeated | {"finding": _FINDING.dump_python(finding, mode="json"), "withdrawn": False}
