"""What had been measured at the time of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from sqlalchemy import Connection

from nodegauge.store.database import driver
from nodegauge.store.results.counting import INCLUDED, OF_THE_NODE

# A node's results older than this say little about it.
_LOOK_BACK = timedelta(days=60)
_MOST_RUNS = 20_000
_FLEET_RESULTS = 1000
_NEAR = 300
_SIZE = "coalesce(cardinality(n.members), 1)"
_LATEST_RUNS = f"""FROM nodes n, LATERAL (
        SELECT * FROM runs r WHERE r.node_id = n.id AND r.time BETWEEN %s AND %s AND {OF_THE_NODE}
        ORDER BY r.time DESC LIMIT %s) r"""


@dataclass(frozen=True, slots=True)
class JobRun:
    machine: str
    nodes: list[str]
    time: datetime
    id: int
    switches: list[str]


def job_runs(connection: Connection, machine: str | None, ids: Sequence[str]) -> list[JobRun]:
    """The runs that a job uploaded under any of its ids, oldest first."""
    query = """SELECT k.name, coalesce(n.members, array_remove(ARRAY[n.name], '')), r.time, r.id,
            array_remove(ARRAY[r.context ->> 'switch', r.context ->> 'peer_switch'], NULL)
        FROM runs r JOIN nodes n ON n.id = r.node_id JOIN machines k ON k.id = n.machine_id
        WHERE r.job = ANY(%s) AND k.name = coalesce(%s, k.name) ORDER BY r.time"""
    return [JobRun(*row) for row in driver(connection).execute(query, (list(ids), machine))]


def job_results(connection: Connection, runs: Sequence[int]) -> list[tuple[int, int, float]]:
    """In each series and for each number of nodes, the median of what these runs measured."""
    query = f"""SELECT m.series_id, {_SIZE}, percentile_cont(0.5) WITHIN GROUP (ORDER BY m.value)
        FROM measurements m JOIN nodes n ON n.id = m.node_id
        WHERE m.run_id = ANY(%s) GROUP BY 1, 2"""
    return driver(connection).execute(query.encode(), (list(runs[:_MOST_RUNS]),)).fetchall()


def earlier_values(
    connection: Connection, series_id: int, before: datetime, size: int | None, count: int
) -> list[float]:
    """A series' latest so many before a time; with a `size`, only those of so many nodes."""
    query = f"""SELECT m.value FROM (
            SELECT value, node_id, time FROM measurements m
            WHERE series_id = %(series)s AND time < %(before)s AND {INCLUDED}
            ORDER BY time DESC LIMIT %(scanned)s) m
        WHERE %(size)s::int IS NULL OR (SELECT {_SIZE} FROM nodes n WHERE id = node_id) = %(size)s
        ORDER BY m.time DESC LIMIT %(count)s"""
    given = {"series": series_id, "before": before, "size": size, "count": count}
    given["scanned"] = count if size is None else _MOST_RUNS
    return [row[0] for row in driver(connection).execute(query.encode(), given)]


def results_near(
    connection: Connection, series_id: int, since: datetime, until: datetime, reach: timedelta
) -> pl.DataFrame:
    """`time`, `value`, `node`, `switch` and `peer_switch`: of a period, and on either side."""
    part = f"""(SELECT time, value, node_id, run_id FROM measurements m
        WHERE series_id = %(series)s AND {{}} AND {INCLUDED} ORDER BY time {{}} LIMIT %(most)s)"""
    parts = [
        part.format("time BETWEEN %(since)s AND %(until)s", ""),
        part.format("time < %(since)s AND time >= %(since)s - %(reach)s", "DESC"),
        part.format("time > %(until)s AND time <= %(until)s + %(reach)s", ""),
    ]
    query = f"""SELECT m.time, m.value, (SELECT name FROM nodes WHERE id = m.node_id),
            r.context ->> 'switch', r.context ->> 'peer_switch'
        FROM ({" UNION ALL ".join(parts)}) m,
        LATERAL (SELECT context FROM runs WHERE id = m.run_id LIMIT 1) r"""
    given = {"series": series_id, "since": since, "until": until, "reach": reach, "most": _NEAR}
    rows = driver(connection).execute(query.encode(), given).fetchall()
    schema: dict[str, Any] = {"time": pl.Datetime("us", "UTC"), "value": float}
    texts = dict.fromkeys(["node", "switch", "peer_switch"], str)
    return pl.DataFrame(rows, schema=schema | texts, orient="row")


def next_tests(
    connection: Connection,
    machine_id: int,
    nodes: Sequence[str],
    series_ids: Sequence[int],
    after: datetime,
) -> dict[str, datetime]:
    """Each node's first result in any of these series after a time."""
    query = """SELECT n.name, r.time FROM nodes n, LATERAL (
            SELECT time FROM runs WHERE node_id = n.id AND time > %s AND EXISTS (
                SELECT FROM measurements WHERE run_id = runs.id AND series_id = ANY(%s) OFFSET 0)
            ORDER BY time LIMIT 1) r
        WHERE n.machine_id = %s AND n.name = ANY(%s)"""
    given = after, list(series_ids), machine_id, list(nodes)
    return dict(driver(connection).execute(query, given).fetchall())


def machines_with(connection: Connection, nodes: Sequence[str]) -> list[str]:
    query = """SELECT DISTINCT k.name FROM nodes n JOIN machines k ON k.id = n.machine_id
        WHERE n.name = ANY(%(nodes)s) OR n.members && %(nodes)s::text[] ORDER BY k.name"""
    return [row[0] for row in driver(connection).execute(query, {"nodes": list(nodes)})]


def latest_results(
    connection: Connection, machine_id: int, nodes: Sequence[str], until: datetime
) -> pl.DataFrame:
    """`series`, `node`, `time`, `value` and `cpu` of each node's last run in each series."""
    query = f"""SELECT m.series_id, n.name, r.time, m.value, coalesce(r.context ->> 'cpu', '')
        {_LATEST_RUNS} JOIN each_measurement m ON m.run_id = r.id
        WHERE n.machine_id = %s AND n.name = ANY(%s)"""
    per_node = min(max(_MOST_RUNS // max(len(nodes), 1), 3), 100)
    parameters = until - _LOOK_BACK, until, per_node, machine_id, list(nodes)
    rows = driver(connection).execute(query.encode(), parameters).fetchall()
    schema: dict[str, Any] = {
        "series": int,
        "node": str,
        "time": pl.Datetime("us", "UTC"),
        "value": float,
        "cpu": str,
    }
    frame = pl.DataFrame(rows, schema=schema, orient="row")
    return frame.filter(pl.col("time") == pl.max("time").over("series", "node"))


def fleet_results(connection: Connection, series_id: int, until: datetime) -> pl.DataFrame:
    """`value` and `cpu`: each node's median among the series' last results up to a time."""
    query = f"""SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY m.value),
            coalesce(r.context ->> 'cpu', '')
        FROM (SELECT run_id, value FROM measurements WHERE series_id = %s AND time <= %s
              ORDER BY time DESC LIMIT %s) m
        JOIN runs r ON r.id = m.run_id WHERE {OF_THE_NODE} GROUP BY r.node_id, 2"""
    rows = driver(connection).execute(query.encode(), (series_id, until, _FLEET_RESULTS)).fetchall()
    return pl.DataFrame(rows, schema={"value": float, "cpu": str}, orient="row")


def results_between(
    connection: Connection, series_ids: Sequence[int], since: datetime, until: datetime
) -> dict[int, int]:
    """Only of series with enough history that a spell of contention would have been noticed."""
    query = """SELECT series_id, count(*) FROM measurements m
        WHERE series_id IN (SELECT series_id FROM standings WHERE series_id = ANY(%s) AND dated
                            AND (nodes <> '{}' OR latest::json ->> 'probed' IS NOT NULL))
        AND time BETWEEN %s AND %s GROUP BY series_id"""
    return dict(driver(connection).execute(query, (list(series_ids), since, until)).fetchall())
