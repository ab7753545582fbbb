"""Campaigns and their progress."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, any_, case, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.campaign import ANY_SITE_SUITE, SITE_SUITE, Campaign, Progress
from nodegauge.store.campaigning import agents
from nodegauge.store.tables.campaigns import campaign_progress, campaigns
from nodegauge.store.tables.measurements import changes, machines, series
from nodegauge.store.tables.uploads import uploads

ProgressByTarget = Mapping[tuple[str, str], Progress]  # by node and memory mode


def lock(connection: Connection, machine_id: int) -> None:
    """Be the only one to change this machine's campaigns and jobs until the transaction ends."""
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("campaigns"), machine_id)))


def _query() -> Select[Any]:
    machine = machines.c.name.label("machine")
    return select(campaigns, machine).join(machines).order_by(campaigns.c.id)


def _records(connection: Connection, query: Select[Any]) -> list[Campaign]:
    offers = cache(lambda machine_id: {s.name: s for s in agents.suites(connection, machine_id)})
    found = []
    for row in connection.execute(query).all():
        name, known = row.settings["suite"], offers(row.machine_id)
        offered = known.get(name) or known.get(ANY_SITE_SUITE if SITE_SUITE in name else name)
        more = {"benchmarks": tuple(row.benchmarks), "offered": offered}
        found.append(Campaign(**{**row._mapping, **more}))
    return found


def listing(connection: Connection, machine_id: int | None = None) -> list[Campaign]:
    query = _query() if machine_id is None else _query().where(machines.c.id == machine_id)
    return _records(connection, query)


def get(connection: Connection, campaign_id: int) -> Campaign | None:
    if campaign_id >= 2**31:
        return None
    return next(iter(_records(connection, _query().where(campaigns.c.id == campaign_id))), None)


def create(
    connection: Connection, machine_id: int, name: str, settings: dict[str, Any], now: datetime
) -> int:
    row = {"machine_id": machine_id, "name": name, "settings": settings, "started_at": now}
    return int(connection.execute(insert(campaigns).returning(campaigns.c.id), row).scalar_one())


def save(connection: Connection, before: Campaign, after: Campaign) -> None:
    """Write what differs."""
    own = (name for name in Campaign.__slots__ if name in campaigns.c)
    values = {n: getattr(after, n) for n in own if getattr(after, n) != getattr(before, n)}
    if values:
        connection.execute(update(campaigns).where(campaigns.c.id == before.id).values(values))


def remove(connection: Connection, campaign_id: int) -> None:
    connection.execute(delete(campaigns).where(campaigns.c.id == campaign_id))


def progress(connection: Connection, campaign_id: int) -> dict[tuple[str, str], Progress]:
    """A node whose result has been deleted, refused or given to another machine is unmeasured."""
    table = campaign_progress.c
    machine = select(machines.c.name).join(campaigns).where(campaigns.c.id == campaign_id)
    is_kept = exists().where(
        uploads.c.id == table.upload,
        uploads.c.status != "rejected",
        (machine.scalar_subquery() == any_(uploads.c.machines))
        | (func.cardinality(uploads.c.machines) == 0),
    )
    measured_at = case((table.upload.is_(None) | is_kept, table.measured_at))
    columns = [measured_at if name == "measured_at" else table[name] for name in Progress.__slots__]
    query = select(table.node, table.memory_mode, *columns)
    rows = connection.execute(query.where(table.campaign_id == campaign_id))
    return {(row[0], row[1]): Progress(*row[2:]) for row in rows}


def save_progress(connection: Connection, campaign_id: int, changed: ProgressByTarget) -> None:
    if not changed:
        return
    statement = insert(campaign_progress)
    connection.execute(
        statement.on_conflict_do_update(
            constraint=campaign_progress.primary_key,
            set_={name: statement.excluded[name] for name in Progress.__slots__},
        ),
        [
            {"campaign_id": campaign_id, "node": node, "memory_mode": mode, **asdict(record)}
            for (node, mode), record in changed.items()
        ],
    )


def is_judged(connection: Connection, machine_id: int) -> bool:
    """Whether the machine's findings take in all of its stored results."""
    behind = exists().where(
        changes.c.reader == "findings",
        changes.c.series_id == series.c.id,
        series.c.machine_id == machine_id,
    )
    return not connection.scalar(select(behind))
