"""Listing and renaming machines."""

from sqlalchemy import Connection, delete, func, insert, select, true, update

from nodegauge.model.catalogue import Machine
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.tags import checked_text
from nodegauge.store.inventory import names
from nodegauge.store.tables.measurements import former_names, machines, measurements, nodes, series
from nodegauge.store.tables.tokens import tokens
from nodegauge.store.tables.uploads import uploads


def listing(connection: Connection, only: str | None = None) -> list[Machine]:
    """The machines that have results, by name."""
    latest = (
        select(func.max(measurements.c.time).label("time"))
        .where(measurements.c.series_id == series.c.id)
        .lateral()
    )
    node_count = select(func.count()).where(
        nodes.c.machine_id == machines.c.id, nodes.c.members.is_(None), nodes.c.name != ""
    )
    query = (
        select(
            machines.c.name,
            node_count.scalar_subquery(),
            func.count(),
            func.array_remove(func.array_agg(series.c.origin.distinct()), None),
            func.max(latest.c.time),
        )
        .join_from(machines, series)
        .join(latest, true())
        .group_by(machines.c.id)
        .order_by(machines.c.name)
    )
    if only:
        query = query.where(machines.c.name == only)
    return [Machine(*row) for row in connection.execute(query)]


def rename(connection: Connection, old: str, new: str) -> None:
    """Give a machine a new name. Results that arrive under the old one still reach it."""
    new = checked_text(new, "the machine")
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("rename"))))
    known = names.known_machines(connection)
    if old not in known:
        raise Refused(f"there is no machine {quoted(old)}")
    machine_id, old = known[old]
    if not new or known.get(new, known[old]) != known[old]:
        raise Refused(f"the name {quoted(new)} is empty or another machine's; choose another")
    if new == old:
        return
    connection.execute(delete(former_names).where(former_names.c.name == new))
    connection.execute(insert(former_names).values(name=old, machine_id=machine_id))
    connection.execute(update(machines).where(machines.c.id == machine_id).values(name=new))
    connection.execute(update(tokens).where(tokens.c.machine == old).values(machine=new))
    # A worker that holds an upload looks the name up itself when it has stored it.
    idle = (
        select(uploads.c.id)
        .where(uploads.c.machines.contains([old]))
        .with_for_update(key_share=True, skip_locked=True)
    )
    connection.execute(
        update(uploads)
        .where(uploads.c.id.in_(idle))
        .values(machines=func.array_replace(uploads.c.machines, old, new))
    )
