"""Drains and reboots, and the test results that decide when a drain is over."""

from datetime import datetime

from sqlalchemy import Connection, insert, select, text, update

from nodegauge.model.band import RetestResult
from nodegauge.model.campaign import Remedy, RemedyKind
from nodegauge.store.inventory import names
from nodegauge.store.results.counting import included
from nodegauge.store.tables.campaigns import campaigns, remedies
from nodegauge.store.tables.measurements import each_measurement, nodes, runs, series

_COLUMNS = [remedies.c[name] for name in Remedy.__slots__]


def listing(connection: Connection, machine_id: int, reboots_since: datetime) -> list[Remedy]:
    """Oldest first. Of the closed ones, only recent reboots still matter."""
    recent = (remedies.c.kind == "reboot") & (remedies.c.changed_at >= reboots_since)
    query = (
        select(*_COLUMNS)
        .join(campaigns)
        .where(campaigns.c.machine_id == machine_id, (remedies.c.state != "closed") | recent)
    )
    return [Remedy(*row) for row in connection.execute(query.order_by(remedies.c.id))]


def active_campaigns(connection: Connection) -> set[int]:
    """The campaigns that have a remedy left to follow."""
    query = select(remedies.c.campaign_id).where(remedies.c.state != "closed")
    return set(connection.scalars(query.distinct()))


def add(
    connection: Connection,
    campaign_id: int,
    node: str,
    finding: str,
    kind: RemedyKind,
    now: datetime,
) -> Remedy:
    """A remedy that has not begun, for `save` to begin."""
    row = {"campaign_id": campaign_id, "node": node, "finding": finding, "kind": kind}
    statement = insert(remedies).values(state="withheld", reason="", changed_at=now, **row)
    return Remedy(*connection.execute(statement.returning(*_COLUMNS)).one())


def save(connection: Connection, remedy: Remedy) -> None:
    values = {name: getattr(remedy, name) for name in ("state", "note", "reason", "changed_at")}
    connection.execute(update(remedies).where(remedies.c.id == remedy.id).values(values))


def latest_readings(
    connection: Connection, machine_id: int, node: str, since: datetime
) -> list[RetestResult]:
    """A node's latest value in each series, of the runs since then."""
    columns = [*(series.c[name] for name in RetestResult.__slots__[:4]), each_measurement.c.value]
    query = (
        select(*[*columns, runs.c.time])
        .join_from(nodes, runs, runs.c.node_id == nodes.c.id)
        .join(each_measurement, each_measurement.c.run_id == runs.c.id)
        .join(series, series.c.id == each_measurement.c.series_id)
        .where(nodes.c.machine_id == machine_id, nodes.c.digest == names.digest(node))
        .where(runs.c.time > since, runs.c.dated, text(included("runs")))
        .order_by(runs.c.time, runs.c.id)
    )
    # A series has several values in one run where each core or device was measured.
    latest: dict[tuple[object, ...], list[RetestResult]] = {}
    for reading in (RetestResult(*row) for row in connection.execute(query)):
        key = (reading.benchmark, reading.metric, reading.unit, *sorted(reading.tags.items()))
        latest[key] = [
            *(each for each in latest.get(key, []) if each.time == reading.time),
            reading,
        ]
    return [reading for readings in latest.values() for reading in readings]
