"""Findings, and the marks that people put on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Text,
    bindparam,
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

from nodegauge.model.finding import Finding
from nodegauge.model.kinds import Kind
from nodegauge.store.tables.findings import findings
from nodegauge.store.tables.measurements import machines

_FINDING = TypeAdapter(Finding)
_STANDS = ~findings.c.withdrawn
_MUTED = func.coalesce(findings.c.muted_until > func.now(), False)

# Where a finding stands in a listing: whether it has ended, its importance negated, and its id.
Place = tuple[bool, float, int]


@dataclass(frozen=True, slots=True)
class StoredFinding:
    id: str
    finding: Finding
    acknowledged: bool
    muted_until: datetime | None
    note: str | None
    withdrawn: bool = False

    @property
    def place(self) -> Place:
        return self.finding.until is not None, -self.finding.importance, int(self.id)


@dataclass(frozen=True, slots=True)
class Wanted:
    """`since` and `until` select the findings that held at some time between them."""

    machine: str | None = None
    kind: Kind | None = None
    nodes: list[str] | None = None
    open: bool | None = None
    muted: bool | None = None
    since: datetime | None = None
    until: datetime | None = None


def _stored(row: Row[Any]) -> StoredFinding:
    finding = _FINDING.validate_python(row.finding)
    marks = row.acknowledged, row.muted_until, row.note
    return StoredFinding(str(row.id), finding, *marks, row.withdrawn)


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[StoredFinding]:
    query = select(findings).where(*conditions).order_by(findings.c.id)
    return [_stored(row) for row in connection.execute(query)]


def listing(
    connection: Connection, wanted: Wanted, after: Place | None = None, limit: int | None = None
) -> list[StoredFinding]:
    """Those that still hold first, then by importance."""
    column = findings.c
    order = [column.until.is_not(None), -column.importance, column.id]
    query = select(findings).where(_STANDS).order_by(*order).limit(limit)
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


def get_finding(connection: Connection, finding_id: str) -> StoredFinding | None:
    if not (finding_id.isascii() and finding_id.isdigit() and len(finding_id) < 19):
        return None
    return next(iter(_where(connection, findings.c.id == int(finding_id), _STANDS)), None)


def open_counts(connection: Connection) -> list[tuple[str, str, int]]:
    """The number of open findings that nobody muted, per machine and kind."""
    query = (
        select(machines.c.name, findings.c.kind, func.count())
        .join_from(findings, machines)
        .where(_STANDS, findings.c.until.is_(None), ~_MUTED)
        .group_by(machines.c.name, findings.c.kind)
    )
    return [(row[0], row[1], row[2]) for row in connection.execute(query)]


def mark(connection: Connection, finding_id: str, marks: Mapping[str, object]) -> None:
    """Set any of acknowledged, muted_until and note."""
    if marks:
        connection.execute(update(findings).where(findings.c.id == int(finding_id)).values(**marks))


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
        unmarked = ~findings.c.acknowledged & findings.c.note.is_(None) & ~_MUTED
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
