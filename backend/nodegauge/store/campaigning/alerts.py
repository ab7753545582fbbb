"""The outbox of alerts, and the secrets that sign webhooks."""

import base64
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.campaign import GIVE_UP_AFTER, TRIAL, Alert, Destination, Notice
from nodegauge.store.database import among
from nodegauge.store.tables.campaigns import alerts, webhooks
from nodegauge.store.tables.measurements import machines


@dataclass(frozen=True, slots=True)
class Backlog:
    """What waits for one destination."""

    destination: Destination
    tries: int
    tried_at: datetime | None
    sent_at: datetime | None  # its last message
    has_trial: bool  # somebody is waiting to see whether it arrives


def reconcile(
    connection: Connection,
    machine_id: int,
    notices: Mapping[Destination, Sequence[Notice]],
    now: datetime,
) -> bool:
    """Add an alert for each notice that is new or over. True if any was added."""
    shared = {"machine_id": machine_id, "created_at": now}
    holding = {(*where, notice.key) for where, some in notices.items() for notice in some}
    told, over, rows = set(), [], []
    for row in connection.execute(
        select(alerts).where(alerts.c.machine_id == machine_id, alerts.c.open)
    ):
        where = {"channel": row.channel, "address": row.address, "key": row.key}
        if (row.channel, row.address, row.key) in holding:
            told.add((row.channel, row.address, row.key))
            continue
        over.append(row.id)
        if (row.channel, row.address) in notices:  # else nobody is to be told there any more
            what = {"subject": row.subject, "text": "", "ends": True, "open": False}
            rows.append(shared | where | what)
    if once := [notice.key for some in notices.values() for notice in some if not notice.lasts]:
        earlier = select(alerts.c.channel, alerts.c.address, alerts.c.key).where(
            alerts.c.machine_id == machine_id, among(alerts.c.key, once)
        )
        told.update(connection.execute(earlier).tuples())
    for (channel, address), some in notices.items():
        for notice in some:
            if notice.news and (channel, address, notice.key) not in told:
                told.add((channel, address, notice.key))
                where = {"channel": channel, "address": address, "key": notice.key}
                what = {"subject": notice.subject, "text": notice.text, "ends": False}
                rows.append(shared | where | what | {"open": notice.lasts})
    if over:
        connection.execute(update(alerts).where(among(alerts.c.id, over)).values(open=False))
    if rows:
        connection.execute(insert(alerts), rows)
    return bool(rows)


def add(
    connection: Connection,
    machine_id: int,
    notice: Notice,
    destinations: Sequence[Destination],
    now: datetime,
) -> None:
    """Alerts that have no end to tell of."""
    what = {"key": notice.key, "subject": notice.subject, "text": notice.text}
    statement = insert(alerts).values(
        machine_id=machine_id, created_at=now, ends=False, open=False, **what
    )
    connection.execute(statement, [{"channel": one, "address": to} for one, to in destinations])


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
