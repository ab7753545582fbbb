"""Dropping the series and nodes that no result uses any more. It never waits for a lock."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, func, insert, select

from nodegauge.store.database import among
from nodegauge.store.inventory import names
from nodegauge.store.tables.findings import exclusions
from nodegauge.store.tables.measurements import measurements, nodes, prunings, runs, series


def ask(connection: Connection, machines: Iterable[str]) -> None:
    known = names.known_machines(connection)
    if rows := [{"machine_id": known[name][0]} for name in machines if name in known]:
        connection.execute(insert(prunings), rows)


def prune(connection: Connection) -> bool:
    """True if it did all that was asked. While uploads are being stored, it does nothing."""
    if not connection.scalar(select(func.count()).select_from(prunings)):
        return False
    if not names.try_to_hold_alone(connection):
        return False
    asked = set(connection.scalars(delete(prunings).returning(prunings.c.machine_id)))
    # An exclusion must still hold if its upload is sent again.
    kept = {series: [], nodes: [nodes.c.id.not_in(select(exclusions.c.node_id))]}
    left = set[int]()
    for table, user in ((series, measurements.c.series_id), (nodes, runs.c.node_id)):
        # A subquery with a limit stays an index probe per row; NOT EXISTS may become a full scan.
        first_use = select(user).where(user == table.c.id).order_by(user).limit(1).scalar_subquery()
        unused = among(table.c.machine_id, asked), first_use.is_(None), *kept[table]
        free = select(table.c.id).where(*unused).with_for_update(skip_locked=True)
        connection.execute(delete(table).where(among(table.c.id, connection.scalars(free))))
        left.update(connection.scalars(select(table.c.machine_id).where(*unused)))
    if left:  # a judge has them
        connection.execute(insert(prunings), [{"machine_id": one} for one in left])
    return not left
