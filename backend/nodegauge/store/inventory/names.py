"""Ids for the machines, nodes and series that a table names; missing ones are added.

Rows are added in sorted order, so that two workers cannot deadlock.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

import polars as pl
from sqlalchemy import Connection, Table, func, select, union_all, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model import hostlist
from nodegauge.model.measurement import SERIES_COLUMNS
from nodegauge.model.traits import CHOICES
from nodegauge.store.database import among
from nodegauge.store.inventory import traits
from nodegauge.store.tables.measurements import former_names, machines, nodes, series

_Key = tuple[int, UUID]  # machine id and digest


def digest(*parts: str) -> UUID:
    return UUID(bytes=hashlib.sha256("\0".join(parts).encode()).digest()[:16])


def hold(connection: Connection) -> None:
    """Keep unused names from being pruned until the transaction ends."""
    connection.execute(select(func.pg_advisory_xact_lock_shared(func.hashtext("names"))))


def try_to_hold_alone(connection: Connection) -> bool:
    """Waiting for this behind a long import would make every collector wait too."""
    return bool(connection.scalar(select(func.pg_try_advisory_xact_lock(func.hashtext("names")))))


def known_machines(connection: Connection) -> dict[str, tuple[int, str]]:
    """The id and present name of each machine, under its present and former names."""
    present = select(machines.c.name.label("called"), machines.c.id, machines.c.name)
    former = select(former_names.c.name, machines.c.id, machines.c.name).join(machines)
    return {row[0]: (row[1], row[2]) for row in connection.execute(union_all(former, present))}


def renamed(connection: Connection) -> dict[str, str]:
    """The present name for each former one."""
    query = select(former_names.c.name, machines.c.name).join(machines)
    return {row[0]: row[1] for row in connection.execute(query)}


def machine_ids(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """The id of each named machine, which is added if it is new."""
    wanted = set(names)
    known = known_machines(connection)
    if new := sorted(wanted - known.keys()):
        connection.execute(
            insert(machines).on_conflict_do_nothing(), [{"name": name} for name in new]
        )
        known = known_machines(connection)
    return {name: known[name][0] for name in wanted}


def _stored(connection: Connection, table: Table, keys: Sequence[_Key]) -> dict[_Key, int]:
    query = select(table.c.machine_id, table.c.digest, table.c.id).where(
        among(table.c.machine_id, {key[0] for key in keys}),
        among(table.c.digest, {key[1] for key in keys}),
    )
    return {(row[0], row[1]): row[2] for row in connection.execute(query)}


def _add(connection: Connection, table: Table, new: dict[_Key, dict[str, Any]]) -> dict[_Key, int]:
    if not new:
        return {}
    rows = [{"machine_id": key[0], "digest": key[1]} | new[key] for key in sorted(new)]
    connection.execute(insert(table).on_conflict_do_nothing(), rows)
    return _stored(connection, table, list(new))


def node_ids(connection: Connection, distinct: pl.DataFrame) -> pl.Series:
    """An id for each row of `machine_id` and `node`."""
    names = distinct["node"].fill_null("").to_list()
    keys = list(zip(distinct["machine_id"], map(digest, names), strict=True))
    ids = _stored(connection, nodes, keys)
    new = {
        key: {"name": name, "members": hostlist.expand(name) if hostlist.is_many(name) else None}
        for key, name in zip(keys, names, strict=True)
        if key not in ids
    }
    ids |= _add(connection, nodes, new)
    return pl.Series("node_id", [ids[key] for key in keys], pl.Int32)


def series_ids(connection: Connection, distinct: pl.DataFrame) -> pl.Series:
    """An id for each row of `machine_id`, the series columns, the traits and `origin`."""
    rows = distinct.select("machine_id", *SERIES_COLUMNS).iter_rows()
    keys = [(row[0], digest(*row[1:])) for row in rows]
    ids = _stored(connection, series, keys)
    columns = distinct.select(*SERIES_COLUMNS, *CHOICES, "origin")
    new = {
        key: row | {"tags": json.loads(row["tags"])}
        for key, row in zip(keys, columns.iter_rows(named=True), strict=True)
        if key not in ids
    }
    if added := _add(connection, series, new):
        traits.apply_corrections(connection, added.values())
        ids |= added
    found = pl.Series("series_id", [ids[key] for key in keys], pl.Int32)
    for origin in distinct["origin"].drop_nulls().unique().sort():
        marked = found.filter(distinct["origin"] == origin).to_list()
        connection.execute(
            update(series)
            .where(among(series.c.id, marked), series.c.origin.is_(None))
            .values(origin=origin)
        )
    return found
