"""Bounded samples of a series' results, so that a page's cost does not grow with history.

A sample is a frame of `series`, `time`, `node`, `value` and `weight` (how many results the row
stands for), and a column per context key that was asked for. Excluded runs are left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection, Row, text

from nodegauge.model import limits
from nodegauge.model.catalogue import PART_KEYS, Series
from nodegauge.store import cores

# A request reads up to this many results in full. Beyond it, day samples stand in.
EXACT_RESULTS = 30_000
# Enough results of one node to tell its boots from its runs.
RESULTS_PER_NODE = 24
# Enough to draw the fleet's median of something that only the runs' contexts hold.
MOMENTS, NODES_AT_A_MOMENT, MOST_PARTS = 60, 30, 8

# Rows cross from PostgreSQL as one string of these, several times quicker than one by one.
RECORD = np.dtype([("time", ">i8"), ("value", ">f8"), ("node_id", ">i4"), ("weight", ">f4")])
_POSTGRES_EPOCH_US = 946_684_800 * 10**6

INCLUDED = "NOT EXISTS (SELECT FROM exclusions x WHERE x.node_id = m.node_id AND x.time = m.time)"
_DURING = "m.time >= :since AND m.time < :until"


def packed(row: str) -> str:
    """SQL for one RECORD of weight 1."""
    return (
        f"timestamptz_send({row}.time) || float8send({row}.value) "
        f"|| (int4send({row}.node_id) || float4send(1))"
    )


@dataclass(frozen=True, slots=True)
class Period:
    """`since` is included and `until` is not."""

    since: datetime | None = None
    until: datetime | None = None

    def bounds(self) -> dict[str, datetime | str]:
        return {"since": self.since or "-infinity", "until": self.until or "infinity"}

    def meets(self, series: Series) -> bool:
        return (not self.since or series.last >= self.since) and (
            not self.until or series.first < self.until
        )


def _frame(
    connection: Connection, rows: Sequence[Row[*tuple[Any, ...]]], keys: Sequence[str] = ()
) -> pl.DataFrame:
    """From rows of a series id, its records, and an array per context key."""
    rows = [row for row in rows if row[1]]
    records = np.frombuffer(b"".join(row[1] for row in rows), RECORD)
    sizes = [len(row[1]) // RECORD.itemsize for row in rows]
    ids, node = np.unique(records["node_id"].astype(np.int32), return_inverse=True)
    # A hostlist can be as long as a book; its start is enough to show.
    names = connection.scalar(
        text(
            "SELECT array_agg(nullif(left(name, :longest), '') ORDER BY place) "
            "FROM unnest(CAST(:ids AS integer[])) WITH ORDINALITY AS wanted(id, place) "
            "LEFT JOIN nodes USING (id)"
        ),
        {"ids": f"{{{','.join(map(str, ids.tolist()))}}}", "longest": limits.NAME_CHARACTERS + 1},
    )
    times = records["time"].astype(np.int64) + _POSTGRES_EPOCH_US
    return pl.DataFrame(
        {
            "series": np.repeat(np.array([row[0] for row in rows], np.int64), sizes),
            "time": pl.Series(times).cast(pl.Datetime("us", "UTC")),
            "node": pl.Series(names or [], dtype=pl.String).gather(node),
            "value": records["value"].astype(np.float64),
            "weight": records["weight"].astype(np.float64),
        }
        | {
            f"context.{key}": pl.Series([v for row in rows for v in row[2 + n]], dtype=pl.String)
            for n, key in enumerate(keys)
        }
    )


def _results(connection: Connection, ids: Sequence[int]) -> str:
    """What to select these series' results from. It has `core`, as `each_measurement` has."""
    source = cores.source(connection, ids)
    return f"(SELECT *, NULL::int2 AS core FROM {source})" if source == "measurements" else source


def _context(keys: Sequence[str], row: str = "m") -> tuple[str, dict[str, str]]:
    own = {"core": f"{row}.core::text, "}
    columns = "".join(
        f", array_agg(coalesce({own.get(key, '')}r.context ->> :key{n}))"
        for n, key in enumerate(keys)
    )
    return columns, {f"key{n}": key for n, key in enumerate(keys)}


def latest(
    connection: Connection,
    ids: Sequence[int],
    period: Period,
    each: int,
    keys: Sequence[str] = (),
    up_to: Sequence[datetime] = (),
) -> pl.DataFrame:
    """The latest `each` results of every series, or those up to the day after a time for each."""
    columns, names = _context(keys, "found")
    run = ", LATERAL (SELECT context FROM whole_runs WHERE id = found.run_id OFFSET 0) r" * bool(
        keys
    )
    query = f"""
        SELECT wanted.id, sample.*
        FROM unnest(CAST(:ids AS integer[]), CAST(:up_to AS timestamptz[])) AS wanted(id, up_to),
        LATERAL (
          SELECT string_agg({packed("found")}, ''){columns} FROM (
            SELECT m.time, m.value, m.node_id{", m.run_id, m.core" if keys else ""}
            FROM {_results(connection, ids)} m
            WHERE m.series_id = wanted.id AND {_DURING} AND {INCLUDED}
              AND m.time < coalesce(wanted.up_to + interval '1 day', 'infinity')
            ORDER BY m.time DESC LIMIT :each
          ) found{run}
        ) sample"""
    given = {"ids": list(ids), "each": each, "up_to": list(up_to), **period.bounds(), **names}
    return _frame(connection, connection.execute(text(query), given).all(), keys)


def of_every_node(connection: Connection, series: Series, period: Period) -> pl.DataFrame:
    """Results that include all of each node's latest, however many parts it has and however old."""
    scan = max(EXACT_RESULTS, 3 * series.nodes)
    if series.results <= scan or not set(PART_KEYS) & set(series.context):
        found = latest(connection, [series.id], period, scan)
        if found.height < scan or found["node"].n_unique() >= series.nodes:
            return found
    of_runs = "runs r, LATERAL (SELECT * FROM {} WHERE run_id = r.id OFFSET 0) m"
    query = f"""
        WITH lately AS (
          SELECT node_id, max(time) AS time FROM (
            SELECT node_id, time FROM measurements m
            WHERE series_id = :id AND {_DURING} AND {INCLUDED} ORDER BY time DESC LIMIT :scan
          ) m GROUP BY node_id
        ), earlier AS (
          SELECT node_id, (
            SELECT r.time FROM {of_runs.format("measurements")}
            WHERE r.node_id = missed.node_id AND m.series_id = :id AND {INCLUDED}
              AND r.time >= :since AND r.time <= (SELECT min(time) FROM lately)
            ORDER BY r.time DESC LIMIT 1)
          FROM (
            SELECT unnest(node_ids) FROM series_summaries WHERE series_id = :id
            EXCEPT SELECT node_id FROM lately) missed (node_id)
        )
        SELECT CAST(:id AS integer), string_agg(record, '')
        FROM (TABLE lately UNION ALL TABLE earlier) last, LATERAL (
          SELECT {packed("m")} AS record
          FROM {of_runs.format(cores.source(connection, [series.id]))}
          WHERE r.node_id = last.node_id AND r.time = last.time AND m.series_id = :id OFFSET 0
        ) own"""
    given = {"id": series.id, "scan": scan, **period.bounds()}
    return _frame(connection, connection.execute(text(query), given).all())


def throughout(connection: Connection, ids: Sequence[int], period: Period) -> pl.DataFrame:
    """The whole period: every result of the small series, and day samples of the large ones."""
    days = (
        "series_id = ANY(:ids) AND day < :until "
        "AND day >= date_trunc('day', CAST(:since AS timestamptz))"
    )
    given = {"ids": list(ids), **period.bounds()}
    counts = connection.execute(
        text(f"SELECT series_id, sum(results) FROM day_samples WHERE {days} GROUP BY 1 ORDER BY 2"),
        given,
    ).all()
    totals = np.cumsum([count for _, count in counts])
    large = [row[0] for row, total in zip(counts, totals, strict=True) if total > EXACT_RESULTS]
    # Twice the limit leaves room for results that the summaries have yet to count.
    exact = latest(connection, [one for one in ids if one not in large], period, 2 * EXACT_RESULTS)
    if not large:
        return exact
    query = f"SELECT series_id, string_agg(sample, '') FROM day_samples WHERE {days} GROUP BY 1"
    sampled = _frame(connection, connection.execute(text(query), given | {"ids": large}).all())
    if period.since:
        sampled = sampled.filter(pl.col("time") >= period.since)
    if period.until:
        sampled = sampled.filter(pl.col("time") < period.until)
    return pl.concat([exact, sampled])


def in_depth(
    connection: Connection, series: Series, period: Period, most: int, keys: Sequence[str]
) -> pl.DataFrame:
    """About `most` results: of few nodes if need be, so that each has a history."""
    scan = min(series.results, series.nodes * RESULTS_PER_NODE, 50 * most)
    if scan <= 2 * most:
        return latest(connection, [series.id], period, most, keys)
    columns, names = _context(keys)
    # The scan touches the index alone; context is fetched only for the chosen nodes.
    query = f"""
        SELECT CAST(:id AS integer), string_agg({packed("m")}, ''){columns} FROM (
          SELECT m.time, m.value, m.node_id, m.run_id, m.core
          FROM {_results(connection, [series.id])} m
          WHERE m.series_id = :id AND {_DURING} ORDER BY m.time DESC LIMIT :scan
        ) m, LATERAL (SELECT context FROM whole_runs WHERE id = m.run_id OFFSET 0) r
        WHERE hashint4(m.node_id) % :one_in = 0 AND {INCLUDED}"""
    given = {"id": series.id, "scan": scan, "one_in": scan // most, **period.bounds(), **names}
    frame = _frame(connection, connection.execute(text(query), given).all(), keys)
    # A short period may hold too little to pick from.
    return (
        frame if frame.height > most // 20 else latest(connection, [series.id], period, most, keys)
    )


def at_intervals(
    connection: Connection, series: Series, span: tuple[datetime, datetime], keys: Sequence[str]
) -> pl.DataFrame:
    """The latest results of some nodes, at moments from the start of `span` to its end."""
    columns, names = _context(keys)
    query = f"""
        SELECT CAST(:id AS integer), string_agg({packed("m")}, ''){columns} FROM (
          SELECT DISTINCT time, value, node_id, run_id
          FROM unnest(CAST(:moments AS timestamptz[])) AS moment, LATERAL (
            SELECT *, dense_rank() OVER (ORDER BY hashint4(node_id)) AS nth_node,
              row_number() OVER (PARTITION BY node_id ORDER BY time DESC) AS nth_part,
              max(time) OVER (PARTITION BY node_id) AS last
            FROM (
              SELECT time, value, node_id, run_id FROM measurements
              WHERE series_id = :id AND time <= moment ORDER BY time DESC LIMIT :scan
            ) latest
          ) found WHERE nth_node <= :nodes AND nth_part <= {MOST_PARTS} AND time = last
        ) m, LATERAL (SELECT context FROM whole_runs WHERE id = m.run_id OFFSET 0) r
        WHERE m.time >= :start AND {INCLUDED}"""
    moments = [span[0] + (span[1] - span[0]) * at / MOMENTS for at in range(MOMENTS + 1)]
    scan = NODES_AT_A_MOMENT * (MOST_PARTS if set(PART_KEYS) & set(series.context) else 1)
    given = {"id": series.id, "moments": moments, "scan": scan, "nodes": NODES_AT_A_MOMENT}
    rows = connection.execute(text(query), given | names | {"start": span[0]}).all()
    return _frame(connection, rows, keys)


def contexts(
    connection: Connection, ids: Sequence[int], period: Period, each: int
) -> list[dict[str, str]]:
    """The context of the latest results of every series."""
    query = f"""
        SELECT (SELECT context FROM whole_runs WHERE id = found.run_id)
        FROM unnest(CAST(:ids AS integer[])) AS wanted(id), LATERAL (
          SELECT m.run_id FROM measurements m WHERE m.series_id = wanted.id AND {_DURING}
          ORDER BY m.time DESC LIMIT :each
        ) found"""
    given = {"ids": list(ids), "each": each, **period.bounds()}
    return list(connection.scalars(text(query), given))


_NODE_RUNS = """
    SELECT r.id, r.time, r.context FROM whole_runs r
    WHERE r.node_id = (
      SELECT nodes.id FROM nodes JOIN machines ON machines.id = machine_id
      WHERE machines.name = :machine AND nodes.name = :node
    ) AND r.time >= :since AND r.time < :until
    ORDER BY r.time DESC LIMIT :runs"""
_OF_RUN = "LATERAL (SELECT * FROM each_measurement WHERE run_id = r.id OFFSET 0) m"


def of_node(
    connection: Connection, series: Series, node: str, period: Period, runs: int
) -> list[tuple[datetime, float, dict[str, str]]]:
    """Time, value and context of a node's results in its latest `runs` runs, oldest first."""
    query = f"""
        SELECT m.time, m.value, r.context, m.core FROM ({_NODE_RUNS}) r, {_OF_RUN}
        WHERE m.series_id = :id AND {INCLUDED}
        ORDER BY m.time DESC, m.run_id DESC, m.position DESC LIMIT {EXACT_RESULTS}"""
    given = {"machine": series.machine, "node": node, "id": series.id, "runs": runs}
    rows = connection.execute(text(query), given | period.bounds()).all()
    return [
        (time, value, cores.with_core(context, core)) for time, value, context, core in rows[::-1]
    ]


def latest_of_node(
    connection: Connection, machine: str, node: str, runs: int
) -> dict[int, tuple[datetime, float]]:
    """By series, the time and the median value of a node's latest results."""
    query = f"""
        SELECT DISTINCT ON (m.series_id)
          m.series_id, m.time, percentile_cont(0.5) WITHIN GROUP (ORDER BY m.value)
        FROM ({_NODE_RUNS}) r, {_OF_RUN} WHERE {INCLUDED}
        GROUP BY m.series_id, m.time ORDER BY m.series_id, m.time DESC"""
    given = {"machine": machine, "node": node, "runs": runs, **Period().bounds()}
    return {row[0]: (row[1], row[2]) for row in connection.execute(text(query), given)}
