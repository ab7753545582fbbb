"""Making an upload durable, once. Plain asynchronous SQL: a machine's nodes all come at once."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import IO, Any

from psycopg import AsyncConnection

from nodegauge.model.measurement import Hints
from nodegauge.model.times import read_time, time_text
from nodegauge.store.database import is_pooled

PART_BYTES = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Arrival:
    body: IO[bytes]
    size: int
    body_digest: bytes
    hints: Hints
    name: str | None
    only_machine: str | None
    bulk: bool = False


@dataclass(frozen=True, slots=True)
class Receipt:
    id: int
    status: str
    is_new: bool


def hints_text(hints: Hints) -> str:
    # Part of the digest: a change here would make stored files look new.
    fields = {
        "machine": hints.machine,
        "node": hints.node,
        "time": hints.time and time_text(hints.time),
        "format": hints.format,
        "keys": dict(hints.keys),
        "benchmark": hints.benchmark,
        "columns": dict(hints.columns),
    }
    return json.dumps({name: value for name, value in fields.items() if value}, sort_keys=True)


def digest_of(body_digest: bytes, hints: Hints) -> bytes:
    return hashlib.sha256(body_digest + hints_text(hints).encode()).digest()


def stored_hints(fields: dict[str, Any]) -> Hints:
    time = read_time(fields["time"]) if "time" in fields else None
    return replace(Hints(**fields), time=time)


async def set_up(connection: AsyncConnection[Any]) -> None:
    """Behind a pooler, a statement would be prepared in one session and used in another."""
    cursor = await connection.execute("SELECT pg_backend_pid()")
    if is_pooled(connection, (await cursor.fetchall())[0][0]):
        connection.prepare_threshold = None


# "Acknowledged" must mean "on disk", whatever the server's default.
_INSERT = """
    WITH upload AS (
        INSERT INTO uploads (digest, size, name, hints, only_machine, bulk, body_digest, machines)
        VALUES (%b, %s, %s, %s::jsonb, %s, %s, %b, array_remove(ARRAY[%s::text], NULL))
        ON CONFLICT (digest) DO NOTHING RETURNING id
    )
    INSERT INTO upload_parts SELECT id, 0, %b FROM upload
    RETURNING upload_id, set_config('synchronous_commit', 'on', true)"""


async def _insert(connection: AsyncConnection[Any], arrival: Arrival, digest: bytes) -> int | None:
    arrival.body.seek(0)
    machine = arrival.only_machine or arrival.hints.machine
    values = (digest, arrival.size, arrival.name, hints_text(arrival.hints), arrival.only_machine)
    first = arrival.body.read(PART_BYTES)
    rest = (arrival.bulk, arrival.body_digest, machine, first)
    cursor = await connection.execute(_INSERT, (*values, *rest))
    if (row := await cursor.fetchone()) is None:
        return None
    for number, part in enumerate(iter(lambda: arrival.body.read(PART_BYTES), b""), start=1):
        await connection.execute(
            "INSERT INTO upload_parts VALUES (%s, %s, %b)", (row[0], number, part)
        )
    return int(row[0])


async def accept(connection: AsyncConnection[Any], arrival: Arrival) -> Receipt:
    """Commit an upload on an autocommit connection, or find the one that it repeats."""
    digest = digest_of(arrival.body_digest, arrival.hints)
    while True:
        if arrival.size <= PART_BYTES:
            upload_id = await _insert(connection, arrival, digest)
        else:
            async with connection.transaction():
                upload_id = await _insert(connection, arrival, digest)
        if upload_id is not None:
            return Receipt(upload_id, "pending", is_new=True)
        cursor = await connection.execute(
            "SELECT id, status, only_machine, machines, EXISTS (SELECT FROM upload_parts "
            "WHERE upload_id = id) FROM uploads WHERE digest = %b",
            (digest,),
        )
        if (row := await cursor.fetchone()) is None:
            continue  # deleted just now
        upload_id, status, only_machine, machines, is_kept = row
        if arrival.only_machine:
            # Until it is read, a file that was sent without a machine may be anyone's.
            repeats = machines == [arrival.only_machine] or (status == "pending" and not machines)
        else:  # a narrower token's file may have been rejected for that reason alone
            repeats = only_machine is None or status != "rejected"
        # A file of jobs is not kept while their recording is off, so it can only be sent again.
        if repeats and (is_kept or status != "rejected"):
            return Receipt(upload_id, status, is_new=False)
        digest = hashlib.sha256(digest + (arrival.only_machine or "").encode()).digest()
