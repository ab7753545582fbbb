"""What waits for each machine's judgment, and its few newest results for a first glance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, text

from nodegauge.model.times import EARLIEST
from nodegauge.store.results.counting import OF_THE_NODE
from nodegauge.store.tables.measurements import LATER

_OF_MACHINE = "series_id IN (SELECT id FROM series WHERE machine_id = :machine)"
_ADDS = "NOT removal AND since > :earliest"
_MEASURED = """LATERAL (SELECT * FROM measurements
    WHERE series_id = c.series_id AND time BETWEEN c.since AND c.until OFFSET 0) m"""


@dataclass(frozen=True, slots=True)
class Waiting:
    """`nodes` and `seconds` are those of the last judgment, and `rested` the time since."""

    nodes: int
    seconds: float
    rested: float
    unseen: int  # changes that nobody has glanced at, and the results that they span
    results: int
    pressing: bool  # whether a glance found something for the whole judgment to settle
    uploads: int  # still pending
    deferred: bool
    corrected: bool = False  # by something that no glance can take in, such as an exclusion


def waiting(connection: Connection, machine_id: int, most: int) -> Waiting:
    """Counts go up to `most`."""
    query = f"""WITH own AS (SELECT * FROM changes WHERE reader = 'findings' AND {_OF_MACHINE})
        SELECT coalesce((coverage ->> 'nodes_judged')::integer, 0), coalesce(seconds, 0),
          coalesce(extract(epoch FROM clock_timestamp() - judged_at)::float8, 'infinity'),
          (SELECT count(*) FROM own WHERE NOT glanced),
          (SELECT count(*) FROM (SELECT FROM own c, {_MEASURED} WHERE NOT glanced LIMIT :most) r),
          EXISTS (SELECT FROM own WHERE glanced),
          (SELECT count(*) FROM (SELECT FROM uploads WHERE status = 'pending'
             AND (machines = '{{}}' OR k.name = ANY(machines)) LIMIT :most) pending),
          EXISTS (SELECT FROM changes WHERE reader = '{LATER}' AND {_OF_MACHINE}),
          EXISTS (SELECT FROM own WHERE NOT ({_ADDS}))
        FROM machines k LEFT JOIN assessments ON machine_id = k.id WHERE k.id = :machine"""
    given = {"machine": machine_id, "most": most, "earliest": EARLIEST}
    row = connection.execute(text(query), given).first()
    return Waiting(*row) if row else Waiting(0, 0, 0, 0, 0, False, 0, False)


def take_unseen(connection: Connection, machine_id: int) -> list[int]:
    """Mark the changes that add results as glanced at, and give their ids."""
    query = f"""UPDATE changes SET glanced = true
        WHERE reader = 'findings' AND NOT glanced AND {_ADDS}
        AND {_OF_MACHINE} RETURNING id"""
    return list(connection.scalars(text(query), {"machine": machine_id, "earliest": EARLIEST}))


def new_results(connection: Connection, change_ids: Sequence[int]) -> Sequence[Row[Any]]:
    """Each `change`'s results: the `lowest` and `highest` core of a run, and the node's band.

    A run is `plain` if it is dated, alone on its node, and in the state of the one before.
    """
    query = f"""
        SELECT c.id AS change, m.series_id, n.name AS node, m.time, parts.*,
          s.expected[array_position(s.nodes, n.name)], s."limit"[array_position(s.nodes, n.name)],
          r.dated AND {OF_THE_NODE} AND NOT r.context ? 'failed'
            AND coalesce(r.context ->> 'new_memory_errors', '0') = '0'
            AND coalesce(r.context ->> 'new_link_errors', '0') = '0'
            AND r.state IS NOT DISTINCT FROM (
              SELECT state FROM runs WHERE node_id = m.node_id AND time < m.time
              ORDER BY time DESC LIMIT 1) AS plain
        FROM changes c CROSS JOIN {_MEASURED}
        CROSS JOIN LATERAL (SELECT name FROM nodes WHERE id = m.node_id OFFSET 0) n
        CROSS JOIN LATERAL (SELECT * FROM runs WHERE id = m.run_id OFFSET 0) r
        CROSS JOIN LATERAL (
          SELECT least(m.value, min(one)) AS lowest, greatest(m.value, max(one)) AS highest
          FROM core_values v, unnest(v.values) one
          WHERE v.series_id = m.series_id AND v.run_id = m.run_id) parts
        LEFT JOIN LATERAL (
          SELECT * FROM standings WHERE series_id = c.series_id AND dated OFFSET 0) s ON true
        WHERE c.id = ANY(:ids)"""
    return connection.execute(text(query), {"ids": list(change_ids)}).all()


def defer(connection: Connection, change_ids: Sequence[int]) -> None:
    query = "UPDATE changes SET reader = :later WHERE id = ANY(:ids)"
    connection.execute(text(query), {"later": LATER, "ids": list(change_ids)})
