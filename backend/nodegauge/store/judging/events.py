"""What people know and the measurements do not: work on a machine, and runs that were bad."""

import difflib
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Select, delete, func, literal, select
from sqlalchemy.dialects.postgresql import array, insert

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.finding import Event, Exclusion
from nodegauge.model.times import LATEST, time_text
from nodegauge.store.inventory import names
from nodegauge.store.tables.findings import events, exclusions
from nodegauge.store.tables.measurements import (
    CHANGE_READERS,
    changes,
    machines,
    measurements,
    nodes,
    runs,
    series,
)


@dataclass(frozen=True, slots=True)
class StoredEvent:
    id: int
    machine: str
    event: Event


def machine_id(connection: Connection, machine: str, suggest: bool = False) -> int:
    """`suggest` puts a similar name in the refusal: only for callers who may see all machines."""
    known = names.known_machines(connection)
    if machine not in known:
        near = difflib.get_close_matches(machine, known, 1) if suggest else []
        fix = f"did you mean {quoted(near[0])}?" if near else "`nodegauge machine list` shows them"
        raise Refused(f"there is no machine {quoted(machine)}; {fix}")
    return known[machine][0]


def _announce(
    connection: Connection, series_ids: Select[int], time: datetime, *readers: str
) -> None:
    touched = series_ids.subquery()
    rows = select(touched, literal(time), literal(time), literal(True), func.unnest(array(readers)))
    columns = ["series_id", "since", "until", "removal", "reader"]
    connection.execute(insert(changes).from_select(columns, rows))


def _announce_event(connection: Connection, machine: int, event: Event) -> None:
    own = select(series.c.id).where(series.c.machine_id == machine)
    if event.kind == "replacement":
        _announce(connection, own, event.time, "findings")
    else:
        conclude_again(connection, machine)


def conclude_again(connection: Connection, machine: int) -> None:
    """For what changes no examination: the least that wakes the judge for this machine."""
    own = select(series.c.id).where(series.c.machine_id == machine)
    _announce(connection, own.limit(1), LATEST, "findings")


def list_events(connection: Connection, machine: str | None) -> list[StoredEvent]:
    query = select(events, machines.c.name).join(machines).order_by(events.c.time, events.c.id)
    if machine:
        query = query.where(machines.c.name == machine)
    return [
        StoredEvent(row.id, row.name, Event(row.time, row.kind, row.nodes, row.note))
        for row in connection.execute(query)
    ]


def add_event(connection: Connection, machine: str, event: Event) -> StoredEvent:
    if event.kind == "replacement" and not event.nodes:
        raise Refused("a replacement needs the nodes whose hardware was replaced")
    owner = machine_id(connection, machine)
    statement = insert(events).values(
        machine_id=owner, time=event.time, kind=event.kind, nodes=event.nodes, note=event.note
    )
    event_id = connection.execute(statement.returning(events.c.id)).scalar_one()
    _announce_event(connection, owner, event)
    return StoredEvent(event_id, machine, event)


def remove_event(connection: Connection, event_id: int, machine: str | None) -> bool:
    statement = delete(events).where(events.c.id == event_id).returning(events)
    if machine:
        statement = statement.where(events.c.machine_id == machine_id(connection, machine))
    if row := connection.execute(statement).first():
        _announce_event(connection, row.machine_id, Event(row.time, row.kind, row.nodes, row.note))
    return row is not None


def _series_of_run(node_id: int, time: datetime) -> Select[int]:
    run = select(runs.c.id).where(runs.c.node_id == node_id, runs.c.time == time)
    return select(measurements.c.series_id).where(measurements.c.run_id.in_(run)).distinct()


def list_exclusions(connection: Connection, machine: str | None) -> list[Exclusion]:
    node = func.nullif(nodes.c.name, "")
    query = (
        select(exclusions.c.id, machines.c.name, node, exclusions.c.time, exclusions.c.reason)
        .select_from(exclusions.join(nodes).join(machines))
        .order_by(exclusions.c.id)
    )
    if machine:
        query = query.where(machines.c.name == machine)
    return [Exclusion(*row) for row in connection.execute(query)]


def exclude(
    connection: Connection, machine: str, node: str | None, time: datetime, reason: str
) -> Exclusion:
    """Leave a run out of findings and statistics. Excluding it again only changes the reason."""
    query = select(nodes.c.id).where(
        nodes.c.machine_id == machine_id(connection, machine),
        nodes.c.digest == names.digest(node or ""),
        select(runs.c.id).where(runs.c.node_id == nodes.c.id, runs.c.time == time).exists(),
    )
    if (node_id := connection.scalar(query)) is None:
        raise Refused(
            f"there is no run {f'of {quoted(node)}' if node else 'without a node'} at "
            f"{time_text(time)}; give node and time exactly as GET /api/v1/runs lists them"
        )
    statement = insert(exclusions).values(node_id=node_id, time=time, reason=reason)
    again = statement.on_conflict_do_update(
        index_elements=["node_id", "time"], set_={"reason": reason}
    )
    exclusion_id = connection.execute(again.returning(exclusions.c.id)).scalar_one()
    _announce(connection, _series_of_run(node_id, time), time, *CHANGE_READERS)
    return Exclusion(exclusion_id, machine, node or None, time, reason)


def restore(connection: Connection, exclusion_id: int, machine: str | None) -> bool:
    statement = delete(exclusions).where(exclusions.c.id == exclusion_id).returning(exclusions)
    if machine:
        own = select(nodes.c.id).where(nodes.c.machine_id == machine_id(connection, machine))
        statement = statement.where(exclusions.c.node_id.in_(own))
    if row := connection.execute(statement).first():
        _announce(connection, _series_of_run(row.node_id, row.time), row.time, *CHANGE_READERS)
    return row is not None
