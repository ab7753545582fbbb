"""The outbox of alerts, and the secrets that sign webhooks."""

import base64
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.campaign import (
    GIVE_UP_AFTER,
    TRIAL,
    Alert,
    Backlog,
    Destination,
    NewAlert,
    OpenAlert,
)
from nodegauge.store.database import among
from nodegauge.store.tables.campaigns import alerts, webhooks
from nodegauge.store.tables.measurements import machines


def still_open(connection: Connection, machine_id: int) -> list[OpenAlert]:
    rows = connection.execute(
        select(alerts).where(alerts.c.machine_id == machine_id, alerts.c.open)
    )
    return [OpenAlert(row.id, (row.channel, row.address), row.key, row.subject) for row in rows]


def with_keys(
    connection: Connection, machine_id: int, keys: Sequence[str]
) -> set[tuple[Destination, str]]:
    """Which destination has had an alert with which of these keys."""
    query = select(alerts.c.channel, alerts.c.address, alerts.c.key).where(
        alerts.c.machine_id == machine_id, among(alerts.c.key, keys)
    )
    rows = connection.execute(query) if keys else ()
    return {((row.channel, row.address), row.key) for row in rows}


def close(connection: Connection, ids: Sequence[int]) -> None:
    if ids:
        connection.execute(update(alerts).where(among(alerts.c.id, ids)).values(open=False))


def add(connection: Connection, machine_id: int, new: Sequence[NewAlert], now: datetime) -> None:
    rows = [
        {"machine_id": machine_id, "created_at": now, "key": one.key}
        | {"channel": one.destination[0], "address": one.destination[1]}
        | {"subject": one.subject, "text": one.text, "ends": one.ends, "open": one.open}
        for one in new
    ]
    if rows:
        connection.execute(insert(alerts), rows)


def having(connection: Connection, machine_id: int, key: str) -> set[Destination]:
    """The destinations that have an alert with this key."""
    query = select(alerts.c.channel, alerts.c.address).filter_by(machine_id=machine_id, key=key)
    return {(row.channel, row.address) for row in connection.execute(query)}


def failing(connection: Connection, now: datetime) -> set[Destination]:
    """The destinations whose latest try failed, and that are still being tried."""
    query = select(alerts.c.channel, alerts.c.address).where(
        alerts.c.sent_at.is_(None),
        alerts.c.error.is_not(None),
        alerts.c.created_at >= now - GIVE_UP_AFTER,
    )
    return {(row.channel, row.address) for row in connection.execute(query.distinct())}


def drop_failed(connection: Connection, destination: Destination) -> None:
    connection.execute(
        delete(alerts)
        .filter_by(channel=destination[0], address=destination[1])
        .where(alerts.c.sent_at.is_(None), alerts.c.error.is_not(None))
    )


def backlogs(connection: Connection, since: datetime) -> list[Backlog]:
    """The destinations that have unsent alerts made since then."""
    where = (alerts.c.channel, alerts.c.address)
    recent = select(*where, func.max(alerts.c.sent_at)).where(alerts.c.sent_at >= since)
    sent = {(row[0], row[1]): row[2] for row in connection.execute(recent.group_by(*where))}
    trial = func.bool_or(alerts.c.key.startswith(TRIAL) & (alerts.c.tries == 0))
    waiting = select(*where, func.max(alerts.c.tries), func.max(alerts.c.tried_at), trial).where(
        alerts.c.sent_at.is_(None), alerts.c.created_at >= since
    )
    return [
        Backlog((row[0], row[1]), row[2], row[3], sent.get((row[0], row[1])), row[4])
        for row in connection.execute(waiting.group_by(*where))
    ]


def _query() -> Select[*tuple[Any, ...]]:
    columns = [machines.c.name if n == "machine" else alerts.c[n] for n in Alert.__slots__]
    return select(*columns).join_from(alerts, machines)


def take(
    connection: Connection, destination: Destination, since: datetime, most: int
) -> list[Alert]:
    """The unsent alerts of a destination, unless another worker is sending to it."""
    channel, address = destination
    lock = func.pg_try_advisory_xact_lock(func.hashtext("alerts"), func.hashtext(address))
    if not connection.scalar(select(lock)):
        return []
    query = _query().where(
        alerts.c.channel == channel,
        alerts.c.address == address,
        alerts.c.sent_at.is_(None),
        alerts.c.created_at >= since,
    )
    return [Alert(*row) for row in connection.execute(query.order_by(alerts.c.id).limit(most))]


def record_try(
    connection: Connection, tried: Sequence[Alert], error: str | None, now: datetime
) -> None:
    connection.execute(
        update(alerts)
        .where(among(alerts.c.id, (alert.id for alert in tried)))
        .values(sent_at=None if error else now, tried_at=now, tries=alerts.c.tries + 1, error=error)
    )


def page(
    connection: Connection, machine: str | None, before: int | None, limit: int
) -> list[Alert]:
    """The newest first."""
    query = _query().where(alerts.c.id < (before or 2**63 - 1))
    if machine:
        query = query.where(machines.c.name == machine)
    rows = connection.execute(query.order_by(alerts.c.id.desc()).limit(limit))
    return [Alert(*row) for row in rows]


def webhook_secret(connection: Connection, address: str) -> str:
    """The secret that signs what goes to this address. It is made on first use."""
    query = select(webhooks.c.secret).where(webhooks.c.address == address)
    if not connection.scalar(query):
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        row = {"address": address, "secret": secret}
        connection.execute(insert(webhooks).values(row).on_conflict_do_nothing())
    return str(connection.scalar(query))
