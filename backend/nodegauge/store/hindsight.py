"""What had been measured at the time of a job."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from sqlalchemy import Connection

from nodegauge.store.database import driver

# A node's results older than this say little about it.
_LOOK_BACK = timedelta(days=60)
_MOST_RUNS = 20_000
_FLEET_RESULTS = 1000
_COUNTS = """r.context ->> 'busy' IS DISTINCT FROM 'true' AND NOT r.context ? 'peer'
    AND NOT EXISTS (SELECT FROM exclusions x WHERE x.node_id = r.node_id AND x.time = r.time)"""
_LATEST_RUNS = f"""FROM nodes n, LATERAL (
        SELECT * FROM runs r WHERE r.node_id = n.id AND r.time BETWEEN %s AND %s AND {_COUNTS}
        ORDER BY r.time DESC LIMIT %s) r"""


def job_runs(
    connection: Connection, machine: str | None, job: str
) -> list[tuple[str, list[str], datetime]]:
    """The machine, nodes and time of each run that a job uploaded, oldest first."""
    query = """SELECT DISTINCT k.name, coalesce(n.members, array_remove(ARRAY[n.name], '')), r.time
        FROM runs r JOIN nodes n ON n.id = r.node_id JOIN machines k ON k.id = n.machine_id
        WHERE r.job = %s AND k.name = coalesce(%s, k.name) ORDER BY r.time"""
    return driver(connection).execute(query, (job, machine)).fetchall()


def machines_with(connection: Connection, nodes: Sequence[str]) -> list[str]:
    query = """SELECT DISTINCT k.name FROM nodes n JOIN machines k ON k.id = n.machine_id
        WHERE n.name = ANY(%s) ORDER BY k.name"""
    return [row[0] for row in driver(connection).execute(query, (list(nodes),))]


def switches(
    connection: Connection, machine_id: int, nodes: Sequence[str], until: datetime
) -> set[str]:
    query = """SELECT DISTINCT r.switch FROM nodes n, LATERAL (
            SELECT r.context ->> 'switch' AS switch FROM runs r
            WHERE r.node_id = n.id AND r.time BETWEEN %s AND %s AND r.context ? 'switch'
            ORDER BY r.time DESC LIMIT 1) r
        WHERE n.machine_id = %s AND n.name = ANY(%s)"""
    parameters = until - _LOOK_BACK, until, machine_id, list(nodes)
    return {row[0] for row in driver(connection).execute(query, parameters)}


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
        JOIN runs r ON r.id = m.run_id WHERE {_COUNTS} GROUP BY r.node_id, 2"""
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
