"""The audit log: who or what did which thing to a campaign, a finding or a node."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, Text, cast, func, insert, select

from nodegauge.model import hostlist
from nodegauge.model.campaign import Campaign
from nodegauge.model.repair import AuditEntry
from nodegauge.store.judging.findings import StoredFinding
from nodegauge.store.tables.campaigns import audit
from nodegauge.store.tables.measurements import machines

PLANNER = "planner"


def note(
    connection: Connection,
    campaign: Campaign,
    actor: str,
    action: str,
    node: str | None = None,
    detail: str | None = None,
) -> None:
    what = {"campaign": campaign.name, "node": node, "detail": detail}
    _add(connection, campaign.machine_id, actor, action, **what)


def _add(connection: Connection, machine_id: int, actor: str, action: str, **more: object) -> None:
    row = {"machine_id": machine_id, "actor": actor, "action": action, "campaign": ""} | more
    connection.execute(insert(audit).values(time=func.clock_timestamp(), **row))


def of_finding(
    connection: Connection,
    machine_id: int,
    stored: StoredFinding,
    actor: str,
    action: str,
    detail: str | None,
) -> None:
    node = hostlist.compress(stored.finding.nodes) or None
    _add(connection, machine_id, actor, action, node=node, detail=detail, finding=int(stored.id))


def of_machine(
    connection: Connection, machine_id: int, actor: str, action: str, node: str | None, detail: str
) -> None:
    _add(connection, machine_id, actor, action, node=node or None, detail=detail or None)


def _query() -> Select[*tuple[Any, ...]]:
    others = {"machine": machines.c.name, "finding": cast(audit.c.finding, Text)}
    columns = [others[name] if name in others else audit.c[name] for name in AuditEntry.__slots__]
    return select(*columns).join_from(audit, machines)


def with_actions(
    connection: Connection, machine_id: int, actions: Sequence[str]
) -> list[AuditEntry]:
    query = _query().where(audit.c.machine_id == machine_id, audit.c.action.in_(actions))
    return [AuditEntry(*row) for row in connection.execute(query)]


def page(
    connection: Connection,
    machine: str | None,
    node: str | None,
    finding: int | None,
    before: int | None,
    limit: int,
) -> list[AuditEntry]:
    """The newest first."""
    query = _query().where(audit.c.id < (before or 2**63 - 1))
    if machine:
        query = query.where(machines.c.name == machine)
    if node:
        query = query.where(audit.c.node == node)
    if finding is not None:
        query = query.where(audit.c.finding == finding)
    rows = connection.execute(query.order_by(audit.c.id.desc()).limit(limit))
    return [AuditEntry(*row) for row in rows]
