"""Looking at uploads, reading them again, and deleting them."""

import json
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, delete, exists, func, select, update

from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Hints
from nodegauge.model.upload import Status, Upload
from nodegauge.store.database import among
from nodegauge.store.incoming import backlog, ingest, intake
from nodegauge.store.inventory import pruning
from nodegauge.store.tables.uploads import upload_parts, uploads
from nodegauge.store.workload import batch_jobs


def _visible(only_machine: str | None) -> Select[*tuple[Any, ...]]:
    query = select(*(uploads.c[name.replace("labels", "hints")] for name in Upload.__slots__))
    return query.where(uploads.c.machines == [only_machine]) if only_machine else query


def get(connection: Connection, upload_id: int, only_machine: str | None = None) -> Upload | None:
    row = connection.execute(_visible(only_machine).where(uploads.c.id == upload_id)).first()
    return Upload(*row) if row else None


def newest(
    connection: Connection,
    only_machine: str | None,
    machine: str | None,
    status: Status | None,
    before: int | None,
    limit: int,
) -> list[Upload]:
    query = _visible(only_machine).order_by(uploads.c.id.desc()).limit(limit)
    if machine:
        query = query.where(uploads.c.machines.contains([machine]))
    if status:
        query = query.where(uploads.c.status == status)
    if before is not None:
        query = query.where(uploads.c.id < before)
    return [Upload(*row) for row in connection.execute(query)]


def part(connection: Connection, upload_id: int, number: int) -> bytes | None:
    content: bytes | None = connection.scalar(
        select(upload_parts.c.content).where(
            upload_parts.c.upload_id == upload_id, upload_parts.c.number == number
        )
    )
    return content


def read_again(
    connection: Connection,
    ids: list[int],
    status: Status | None = None,
    file_format: str | None = None,
    machine: str | None = None,
) -> int:
    """Make the matching uploads pending again, if their bytes are still kept."""
    query = update(uploads).where(exists().where(upload_parts.c.upload_id == uploads.c.id))
    if ids:
        query = query.where(among(uploads.c.id, ids))
    if status:
        query = query.where(uploads.c.status == status)
    if file_format:
        query = query.where(uploads.c.format == file_format)
    if machine:
        query = query.where(uploads.c.machines.contains([machine]))
    return connection.execute(query.values(status="pending")).rowcount


def remove(connection: Connection, upload_id: int) -> None:
    """Delete an upload, its measurements and jobs, and the series and nodes that only it had."""
    known = uploads.c.machines, uploads.c.jobs, uploads.c.body_digest
    gone = delete(uploads).filter_by(id=upload_id).returning(*known)
    named, jobs, body = connection.execute(gone).first() or ([], 0, None)
    backlog.hold_bytes(connection, [body] if body else [])
    # One at a time: two could change the traits of the same series in opposite orders.
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("removal"))))
    ingest.remove(connection, [upload_id])
    if jobs:
        batch_jobs.remove_uploads(connection, [upload_id])
    _drop_repeats(connection, uploads.c.repeats == upload_id)
    pruning.ask(connection, named)
    pruning.prune(connection)


def _drop_repeats(connection: Connection, which: ColumnElement[bool]) -> None:
    """A repeat must not outlive its reason, or its bytes could never be stored."""
    idle = select(uploads.c.id).where(which).with_for_update(skip_locked=True)
    connection.execute(delete(uploads).where(uploads.c.id.in_(idle)))


def relabel(connection: Connection, upload_id: int, hints: Hints, only_machine: str | None) -> None:
    """Have an upload read again under other labels. Until then its measurements stay."""
    this = uploads.c.id == upload_id
    body = connection.scalar(select(uploads.c.body_digest).where(this).with_for_update())
    if body is None or part(connection, upload_id, 0) is None:
        raise Refused("the file is past its retention, so it cannot be read again")
    labels, digest = json.loads(intake.hints_text(hints)), intake.digest_of(body, hints)
    twins = (uploads.c.body_digest == body) & ~this
    same_runs = (
        uploads.c.hints[name].astext.is_not_distinct_from(labels.get(name))
        for name in ("machine", "node", "time")
    )
    is_idle = (uploads.c.status != "pending") & (uploads.c.measurements + uploads.c.jobs == 0)
    counted = twins & ((uploads.c.digest == digest) | and_(*same_runs))
    if twin := connection.scalar(select(uploads.c.id).where(counted, ~is_idle).limit(1)):
        raise Refused(f"upload {twin} has this file with such labels already; delete one of them")
    _drop_repeats(
        connection, (uploads.c.repeats == upload_id) | (twins & (uploads.c.digest == digest))
    )
    values = {"hints": labels, "digest": digest, "only_machine": only_machine, "status": "pending"}
    connection.execute(update(uploads).where(this).values(values))


def drop_old_contents(connection: Connection, age: timedelta, limit: int) -> int:
    """Forget the bytes of uploads that were read long ago. Their measurements stay."""
    old = (
        select(uploads.c.id)
        .where(uploads.c.status == "done", uploads.c.received_at < func.now() - age)
        .where(exists().where(upload_parts.c.upload_id == uploads.c.id).correlate(uploads))
        .limit(limit)
        .with_for_update(key_share=True, skip_locked=True)
    )
    return connection.execute(
        delete(upload_parts).where(upload_parts.c.upload_id.in_(old))
    ).rowcount
