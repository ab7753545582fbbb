"""Agents, and the nodes that they report."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.campaign import REPLACED_AFTER, Agent, NodeGroup, OfferedSuite, SchedulerNode
from nodegauge.model.hostlist import short_name
from nodegauge.store.tables.campaigns import agents


def record(
    connection: Connection,
    machine_id: int,
    agent: Agent,
    groups: Sequence[NodeGroup],
    suites: Sequence[OfferedSuite],
) -> None:
    values: dict[str, Any] = asdict(agent) | {"planned": False}
    values["suites"] = {suite.name: asdict(suite) for suite in suites}
    if not agent.problem:
        values |= {"nodes": [asdict(group) for group in groups], "nodes_at": agent.seen_at}
    connection.execute(
        insert(agents)
        .values(machine_id=machine_id, **values)
        .on_conflict_do_update(constraint=agents.primary_key, set_=values)
    )


def listing(connection: Connection, machine_id: int) -> list[Agent]:
    """The machine's present agents, the one that reported last first."""
    ours = agents.c.machine_id == machine_id
    latest = select(func.max(agents.c.seen_at)).where(ours).scalar_subquery()
    query = (
        select(*(agents.c[name] for name in Agent.__slots__))
        .where(ours, agents.c.seen_at >= latest - REPLACED_AFTER)
        .order_by(agents.c.seen_at.desc())
    )
    return [Agent(*row) for row in connection.execute(query)]


def suites(connection: Connection, machine_id: int) -> list[OfferedSuite]:
    """Those of the present agents, each as it was reported last."""
    present = [agent.id for agent in listing(connection, machine_id)]
    query = select(agents.c.suites).filter_by(machine_id=machine_id).where(agents.c.id.in_(present))
    reports = connection.scalars(query.order_by(agents.c.seen_at))
    found = {name: one for report in reports for name, one in report.items()}
    return [OfferedSuite(**one) for one in found.values()]


def nodes(connection: Connection, machine_id: int) -> list[SchedulerNode]:
    """The nodes that any of the present agents reported; each as it was seen last."""
    ours = agents.c.machine_id == machine_id
    latest = select(func.max(agents.c.nodes_at)).where(ours).scalar_subquery()
    whose = agents.c.nodes_at >= latest - REPLACED_AFTER
    found = {}
    query = select(agents.c.nodes).where(ours, whose).order_by(agents.c.nodes_at)
    for report in connection.scalars(query):
        for group in report:
            lists = (tuple(group[key]) for key in ("partitions", "features", "active_features"))
            traits: list[Any] = [group["state"], group["reason"], *lists, group["switch"]]
            traits += [group["occupied"], tuple(group.get("switch_path", ()))]
            names = map(short_name, group["names"])
            found.update({name: SchedulerNode(name, *traits) for name in names})
    return [found[name] for name in sorted(found)]


def scheduler_names(connection: Connection, machine_id: int, agent: str) -> dict[str, str]:
    """What an agent's scheduler calls each of its nodes, which may be with a domain."""
    ours = (agents.c.machine_id == machine_id) & (agents.c.id == agent)
    groups = connection.scalar(select(agents.c.nodes).where(ours)) or []
    return {short_name(name): name for group in groups for name in group["names"]}


def waiting_machines(connection: Connection) -> set[int]:
    """The machines with a report that has not been planned from."""
    return set(connection.scalars(select(agents.c.machine_id).where(~agents.c.planned)))


def mark_planned(connection: Connection, machine_id: int) -> None:
    waiting = (agents.c.machine_id == machine_id) & ~agents.c.planned
    connection.execute(update(agents).where(waiting).values(planned=True))


def is_planned(connection: Connection, machine_id: int, agent: str) -> bool:
    ours = (agents.c.machine_id == machine_id) & (agents.c.id == agent)
    return bool(connection.scalar(select(agents.c.planned).where(ours)))
