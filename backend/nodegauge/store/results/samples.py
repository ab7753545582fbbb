"""Bounded samples of a series' results, so that a page's cost does not grow with history.

A sample is a frame of `series`, `time`, `node`, `value` and `weight` (how many results the row
stands for), and a column per context key that was asked for. Excluded runs are left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection, Row, text

from nodegauge.model import limits
from nodegauge.model.catalogue import PART_KEYS, Series
from nodegauge.model.selection import Period
from nodegauge.model.times import EARLIEST, LATEST
from nodegauge.store.results import cores
from nodegauge.store.results.counting import INCLUDED

# Up to this many results of a series in a period are read in full. Beyond, day samples stand in.
EXACT_RESULTS = 30_000
# A sample in depth keeps at least so many nodes, and is picked from at most so many results.
FEWEST_NODES, MOST_SCANNED = 100, 600_000
# Enough to draw the fleet's median of something that only the runs' contexts hold.
MOMENTS, NODES_AT_A_MOMENT, MOST_PARTS = 60, 30, 8

# Rows cross from PostgreSQL as one string of these, several times quicker than one by one.
RECORD = np.dtype([("time", ">i8"), ("value", ">f8"), ("node_id", ">i4"), ("weight", ">f4")])
_POSTGRES_EPOCH_US = 946_684_800 * 10**6

_DURING = "m.time >= :since AND m.time < :until"
_DAYS = "day < :until AND day >= date_trunc('day', CAST(:since AS timestamptz))"


def packed(row: str) -> str:
    """SQL for one RECORD of weight 1."""
    return (
        f"timestamptz_send({row}.time) || float8send({row}.value) "
        f"|| (int4send({row}.node_id) || float4send(1))"
    )


@dataclass(frozen=True, slots=True)
class Extent:
    """About how many `results` a series has in a period, and how many `rows` stand for them."""

    results: int
    rows: int
    sampled: bool


def _bounds(period: Period) -> dict[str, datetime | str]:
    return {"since": period.since or "-infinity", "until": period.until or "infinity"}


def _by_period(series: Sequence[Series], period: Period) -> dict[Period, list[int]]:
    groups: dict[Period, list[int]] = {period: []}
    for one in {one.id: one for one in series}.values():
        groups.setdefault(period.of(one), []).append(one.id)
    return groups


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
    given = {"ids": list(ids), "each": each, "up_to": list(up_to), **_bounds(period), **names}
    return _frame(connection, connection.execute(text(query), given).all(), keys)


def of_every_node(connection: Connection, series: Series, period: Period) -> pl.DataFrame:
    """Results that include all of each node's latest, however many parts it has and however old.

    Only those of a small series name their parts.
    """
    scan = max(EXACT_RESULTS, 3 * series.nodes)
    if series.results <= scan or not series.parts:
        found = latest(connection, [series.id], period, scan, series.parts)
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
    given = {"id": series.id, "scan": scan, **_bounds(period)}
    return _frame(connection, connection.execute(text(query), given).all())


def extents(connection: Connection, series: Sequence[Series], period: Period) -> dict[int, Extent]:
    """Of the series that have a result in the period. Each depends on its own series alone."""
    source = _results(connection, [one.id for one in series])
    any_result = f"SELECT FROM {source} m WHERE m.series_id = wanted.id AND {_DURING}"
    query = f"""
        SELECT wanted.id, results, bytes / {RECORD.itemsize}, CASE
          WHEN results <= :exact THEN false WHEN of_whole_days > :exact THEN true
          ELSE EXISTS ({any_result} OFFSET :exact) END
        FROM unnest(CAST(:ids AS integer[])) AS wanted(id), LATERAL (
          SELECT coalesce(sum(results), 0) AS results, sum(octet_length(sample)) AS bytes,
            sum(results) FILTER (WHERE day >= :since AND day + interval '1 day' <= :until)
              AS of_whole_days
          FROM day_samples WHERE series_id = wanted.id AND {_DAYS}
        ) days, LATERAL ({any_result} AND {INCLUDED} ORDER BY m.time DESC LIMIT 1) present"""
    return {
        key: Extent(results, rows if sampled else min(results, EXACT_RESULTS), sampled)
        for when, ids in _by_period(series, period).items()
        for given in [{"ids": ids, "exact": EXACT_RESULTS, **_bounds(when)}]
        for key, results, rows, sampled in connection.execute(text(query), given)
    }


def throughout(connection: Connection, series: Sequence[Series], period: Period) -> pl.DataFrame:
    """The whole period: every result of the small series, and day samples of the large ones."""
    found = extents(connection, series, period)
    query = f"""
        SELECT series_id, string_agg(sample, '') FROM day_samples
        WHERE series_id = ANY(:ids) AND {_DAYS} GROUP BY 1"""
    frames = []
    for when, ids in _by_period([one for one in series if one.id in found], period).items():
        # Twice the limit leaves room for results that the summaries have yet to count.
        small = [one for one in ids if not found[one].sampled]
        frames.append(latest(connection, small, when, 2 * EXACT_RESULTS))
        if large := [one for one in ids if found[one].sampled]:
            rows = connection.execute(text(query), {"ids": large, **_bounds(when)}).all()
            inside = pl.col("time").is_between(when.since or EARLIEST, when.until or LATEST, "left")
            frames.append(_frame(connection, rows).filter(inside))
    return pl.concat(frames)


def in_depth(
    connection: Connection, series: Sequence[Series], period: Period, most: int, keys: Sequence[str]
) -> pl.DataFrame:
    """The whole period with its context: every result, or about `most` of a larger series."""
    found = extents(connection, series, period)
    large = [one for one in series if one.id in found and found[one.id].results > most]
    frames = [_picked(connection, s, period.of(s), found[s.id].results, most, keys) for s in large]
    # A period far shorter than the days that it touches may hold too little to pick from.
    frames = [frame for frame in frames if frame.height > most // 4]
    picked = {frame["series"][0] for frame in frames}
    rest = [one for one in series if one.id in found and one.id not in picked]
    for when, ids in _by_period(rest, period).items():
        frames.append(latest(connection, ids, when, max(2 * most, EXACT_RESULTS), keys))
    return pl.concat(frames)


def _picked(
    connection: Connection,
    series: Series,
    period: Period,
    results: int,
    most: int,
    keys: Sequence[str],
) -> pl.DataFrame:
    """Fewer nodes before fewer runs, so that each node keeps a history."""
    days = math.ceil(results / MOST_SCANNED)
    nodes = max(min(round(results / days / most), series.nodes // FEWEST_NODES), 1)
    runs = math.ceil(results / days / nodes / most - 0.5) or 1
    columns, names = _context(keys)
    # The scan touches the index alone; context is fetched only for what is picked.
    query = f"""
        SELECT CAST(:id AS integer), string_agg({packed("m")}, ''){columns} FROM (
          SELECT day, row_number() OVER (ORDER BY day DESC) - 1 AS nth FROM day_samples
          WHERE series_id = :id AND {_DAYS}
        ) days, LATERAL (
          SELECT m.time, m.value, m.node_id, m.run_id, m.core
          FROM {_results(connection, [series.id])} m
          WHERE m.series_id = :id AND m.time >= day AND m.time < day + interval '1 day'
            AND {_DURING} AND hashint4(m.node_id) % :nodes = 0 AND hashint8(m.run_id) % :runs = 0
            AND {INCLUDED} OFFSET 0
        ) m, LATERAL (SELECT context FROM whole_runs WHERE id = m.run_id OFFSET 0) r
        WHERE nth % :days = 0"""
    given = {"id": series.id, "days": days, "nodes": nodes, "runs": runs, **_bounds(period)}
    frame = _frame(connection, connection.execute(text(query), given | names).all(), keys)
    return frame.with_columns(weight=pl.lit(float(days * nodes * runs)))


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
    scan = NODES_AT_A_MOMENT * (MOST_PARTS if series.parts else 1)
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
    given = {"ids": list(ids), "each": each, **_bounds(period)}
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
    rows = connection.execute(text(query), given | _bounds(period)).all()
    return [
        (time, value, cores.with_core(context, core)) for time, value, context, core in rows[::-1]
    ]


def latest_of_node(
    connection: Connection, machine: str, node: str, period: Period, runs: int
) -> pl.DataFrame:
    """A node's results in its latest `runs` runs, with the parts that they are of."""
    columns, names = _context(PART_KEYS)
    query = f"""
        SELECT m.series_id, string_agg({packed("m")}, ''){columns}
        FROM ({_NODE_RUNS}) r, {_OF_RUN} WHERE {INCLUDED} GROUP BY m.series_id"""
    given = {"machine": machine, "node": node, "runs": runs, **_bounds(period), **names}
    return _frame(connection, connection.execute(text(query), given).all(), PART_KEYS)
