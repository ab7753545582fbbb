"""Pending uploads as a queue that any number of workers share. Row locks do the sharing."""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import accumulate

from sqlalchemy import Connection, bindparam, delete, func, literal, select, text, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.measurement import Hints
from nodegauge.store.database import among, driver
from nodegauge.store.incoming.intake import stored_hints
from nodegauge.store.tables.measurements import machines, nodes, runs
from nodegauge.store.tables.uploads import upload_parts, upload_tries, uploads

# Larger uploads have a lane of their own, so that an import never holds up collectors.
LARGE_BYTES = 2**20
_BATCH_UPLOADS = 200
_BATCH_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class PendingUpload:
    id: int
    received_at: datetime
    size: int
    hints: Hints
    only_machine: str | None
    machines: list[str]
    format: str | None
    stored: int  # measurements from an earlier reading
    tries: int
    bulk: bool
    jobs: int  # from an earlier reading
    name: str | None
    body_digest: bytes | None


@dataclass(frozen=True, slots=True)
class Counted:
    """An upload whose measurements are stored."""

    id: int
    body_digest: bytes | None
    size: int
    name: str | None
    bulk: bool
    hints: Hints
    machines: list[str]


@dataclass(frozen=True, slots=True)
class UploadOutcome:
    id: int
    status: str
    machines: list[str]
    format: str | None = None
    measurements: int = 0
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    jobs: int = 0
    repeats: int | None = None


def claim(connection: Connection, large: bool) -> list[PendingUpload]:
    """Lock the next uploads until the transaction ends, or its process does.

    One that was tried before comes alone and after the others: it may be what ended that try.
    """
    in_lane = uploads.c.size > LARGE_BYTES if large else uploads.c.size <= LARGE_BYTES
    pending = (
        select(uploads, func.coalesce(upload_tries.c.count, 0).label("tries"))
        .outerjoin(upload_tries)
        .where(uploads.c.status == "pending")
        .where(in_lane)
        .with_for_update(key_share=True, skip_locked=True, of=uploads)
    )
    # Each machine's oldest come first, so that one's backlog holds up no other.
    turn = func.row_number().over(partition_by=uploads.c.machines, order_by=uploads.c.id)
    turns = select(uploads.c.id, turn.label("turn")).where(uploads.c.status == "pending", in_lane)
    queue = turns.correlate(None).subquery()
    fresh = pending.join(queue, queue.c.id == uploads.c.id).where(upload_tries.c.count.is_(None))
    fresh = fresh.order_by(queue.c.turn, func.random() if large else uploads.c.id)
    rows = (
        connection.execute(fresh.limit(1 if large else _BATCH_UPLOADS)).all()
        or connection.execute(pending.order_by(upload_tries.c.count, uploads.c.id).limit(1)).all()
    )
    return [
        PendingUpload(
            row.id,
            row.received_at,
            row.size,
            stored_hints(row.hints),
            row.only_machine,
            row.machines,
            row.format,
            row.measurements,
            row.tries,
            row.bulk,
            row.jobs,
            row.name,
            row.body_digest,
        )
        for row, total in zip(rows, accumulate(row.size for row in rows), strict=True)
        if total - row.size < _BATCH_BYTES
    ]


def hold_bytes(connection: Connection, digests: Sequence[bytes]) -> None:
    """Until the transaction ends, nobody else stores or deletes an upload of these bytes."""
    keys = sorted(int.from_bytes(digest[:8], signed=True) for digest in digests)
    lock = "SELECT pg_advisory_xact_lock(key) FROM unnest(CAST(:keys AS bigint[])) key"
    connection.execute(text(lock), {"keys": keys})


def counted_like(connection: Connection, claims: Sequence[PendingUpload]) -> list[Counted]:
    """Those with the bytes of one of these, or an old file's name."""
    digests = sorted({one.body_digest for one in claims if one.body_digest and not one.stored})
    hold_bytes(connection, digests)
    names = {one.name for one in claims if one.bulk and one.name}
    alike = among(uploads.c.body_digest, digests) | (uploads.c.bulk & among(uploads.c.name, names))
    query = select(*(uploads.c[name] for name in Counted.__slots__)).order_by(uploads.c.id)
    rows = connection.execute(query.where(alike, uploads.c.measurements > 0))
    return [replace(Counted(*row), hints=stored_hints(row.hints)) for row in rows]


def count_try(connection: Connection, ids: Sequence[int], step: int = 1) -> None:
    connection.execute(
        insert(upload_tries)
        .from_select(
            ["upload_id", "count"],
            select(uploads.c.id, literal(max(step, 0))).where(uploads.c.id.in_(ids)),
        )
        .on_conflict_do_update(
            index_elements=["upload_id"], set_={"count": upload_tries.c.count + step}
        )
    )


def contents(connection: Connection, ids: Sequence[int]) -> dict[int, bytes]:
    """The bytes of those uploads that still have them."""
    # A BytesIO grows in place and hands its buffer over; joining parts would need twice the memory.
    files: dict[int, io.BytesIO] = defaultdict(io.BytesIO)
    query = (
        f"SELECT upload_id, content FROM {upload_parts} WHERE upload_id = ANY(%s) ORDER BY number"
    )
    with driver(connection).cursor(binary=True) as cursor:
        for upload_id, content in cursor.stream(query, (list(ids),)):
            files[upload_id].write(content)
    return {upload_id: file.getvalue() for upload_id, file in files.items()}


def settle(connection: Connection, outcomes: Sequence[UploadOutcome]) -> None:
    names = [name for name in UploadOutcome.__slots__ if name != "id"]
    connection.execute(
        update(uploads).where(uploads.c.id == bindparam("upload")),
        [{"upload": one.id} | {name: getattr(one, name) for name in names} for one in outcomes],
    )


def drop_contents(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(delete(upload_parts).where(upload_parts.c.upload_id.in_(ids)))


def forget_tries(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(delete(upload_tries).where(upload_tries.c.upload_id.in_(ids)))


def has_dated_history(connection: Connection, machine: str, upload_id: int) -> bool:
    """Whether an earlier upload gave this machine a result with a time."""
    earlier = select(runs.c.id).where(
        runs.c.node_id == nodes.c.id, runs.c.dated, runs.c.upload_id < upload_id
    )
    first = earlier.order_by(runs.c.time).limit(1).scalar_subquery()
    query = select(nodes.c.id).join(machines).where(machines.c.name == machine, first.is_not(None))
    return connection.scalar(query.limit(1)) is not None
