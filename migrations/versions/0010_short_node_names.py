"""`cn01.example.org` is `cn01`, in all that is stored."""

import hashlib
import json
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from alembic import op

from nodegauge.model import hostlist

revision = "0010"
down_revision = "0009"

# Tables that name nodes as text: one to a row, or an array of them.
_NAMED_IN = ("campaign_progress", "remedies", "audit")
_LISTED_IN = ("events", "findings", "jobs")


def _run(statement: str, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)


def _short(name: str) -> str:
    if hostlist.is_many(name):
        return hostlist.compress(hostlist.nodes_in(name))
    return hostlist.short_name(name)


def _merge_nodes() -> set[object]:
    """Gives the machines that had a name to shorten."""
    _run("CREATE TEMPORARY TABLE merged (old integer PRIMARY KEY, new integer) ON COMMIT DROP")
    machines = set()
    for old, machine, name in _run(
        "SELECT id, machine_id, name FROM nodes WHERE name ~ '[.]'"
    ).all():
        if (short := _short(str(name))) == name:
            continue
        machines.add(machine)
        _run(
            """WITH kept AS (
                INSERT INTO nodes (machine_id, name, digest, members)
                VALUES (:machine, :name, :digest, :members)
                ON CONFLICT (machine_id, digest) DO UPDATE SET name = excluded.name RETURNING id)
            INSERT INTO merged SELECT :old, id FROM kept""",
            machine=machine,
            name=short,
            digest=UUID(bytes=hashlib.sha256(short.encode()).digest()[:16]),
            members=hostlist.expand(short) if hostlist.is_many(short) else None,
            old=old,
        )
    if machines:
        for table in ("runs", "measurements"):
            _run(f"UPDATE {table} SET node_id = new FROM merged WHERE node_id = old")
        _run(
            """DELETE FROM exclusions WHERE id IN (
                SELECT id FROM (
                    SELECT id, row_number() OVER (
                        PARTITION BY coalesce(new, node_id), time ORDER BY id) AS place
                    FROM exclusions LEFT JOIN merged ON node_id = old
                ) numbered WHERE place > 1)"""
        )
        _run("UPDATE exclusions SET node_id = new FROM merged WHERE node_id = old")
        _run("DELETE FROM nodes USING merged WHERE id = old")
    return machines


def _shorten_peers() -> set[object]:
    peers = _run("SELECT DISTINCT context->>'peer' FROM runs WHERE context->>'peer' ~ '[.]'")
    short = {peer: hostlist.short_name(str(peer)) for peer in peers.scalars()}
    if not (changed := {peer: name for peer, name in short.items() if name != peer}):
        return set()
    machines = _run(
        """WITH changed AS (
            UPDATE runs SET context = jsonb_set(context, '{peer}', names.value)
            FROM jsonb_each(CAST(:names AS jsonb)) names WHERE context->>'peer' = names.key
            RETURNING node_id)
        SELECT DISTINCT machine_id FROM nodes WHERE id IN (SELECT node_id FROM changed)""",
        names=json.dumps(changed),
    )
    return set(machines.scalars())


def _shorten_texts() -> None:
    for table in _NAMED_IN:
        for name in _run(f"SELECT DISTINCT node FROM {table} WHERE node ~ '[.]'").scalars().all():
            if (short := hostlist.short_name(str(name))) == name:
                continue
            if table == "campaign_progress":  # the node is measured again where both have a row
                _run(f"DELETE FROM {table} WHERE node = :short", short=short)
            _run(f"UPDATE {table} SET node = :short WHERE node = :name", short=short, name=name)
    for table in _LISTED_IN:
        query = f"SELECT id, nodes FROM {table} WHERE array_to_string(nodes, ',') ~ '[.]'"
        for row in _run(query).all():
            names = list(dict.fromkeys(map(hostlist.short_name, row.nodes)))
            _run(f"UPDATE {table} SET nodes = :names WHERE id = :id", names=names, id=row.id)
    # By its nodes a finding is known again, and keeps its id and notes.
    _run(
        """UPDATE findings SET finding = jsonb_set(finding, '{nodes}', to_jsonb(nodes))
        WHERE finding->>'nodes' ~ '[.]'"""
    )


def upgrade() -> None:
    machines = _merge_nodes() | _shorten_peers()
    _shorten_texts()
    _run(
        """INSERT INTO changes (series_id, since, until, removal, reader)
        SELECT s.id, span.since, span.until, true, reader
        FROM series s, unnest(ARRAY['findings', 'summaries']) reader, LATERAL (
            SELECT min(time) AS since, max(time) AS until FROM measurements WHERE series_id = s.id
        ) span
        WHERE s.machine_id = ANY(CAST(:machines AS integer[])) AND span.since IS NOT NULL""",
        machines=list(machines),
    )
