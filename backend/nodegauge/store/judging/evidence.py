"""A series' results in bulk, for judging. Excluded runs are left out."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray
from psycopg import sql
from pydantic_core import from_json
from sqlalchemy import Connection

from nodegauge.store.database import driver
from nodegauge.store.incoming.ingest import copy_text
from nodegauge.store.results import cores
from nodegauge.store.results.counting import INCLUDED

NO_CORE = -1
_RUNS_PER_QUERY = 50_000
# Right after an import the planner knows nothing of the tables, and may join them row by row.
# OFFSET 0 and LIMIT 1 keep a subquery what it says: one probe of an index for each row.
_UNDATED = """(EXISTS (SELECT FROM runs WHERE NOT dated ORDER BY id OFFSET 0) AND EXISTS (
    SELECT FROM runs r WHERE r.id = m.run_id AND NOT r.dated OFFSET 0))"""
_WANTED = """unnest({}::int8[]) AS w (id),
    LATERAL (SELECT * FROM whole_runs WHERE id = w.id LIMIT 1) r"""


def _packed(
    connection: Connection, rows: str, *parameters: object, more: Sequence[str] = ()
) -> pl.DataFrame:
    """`run`, `value`, and `scatter`, `lag` and `core` if they are among `more`.

    The first two of those are otherwise 0. `core` is NO_CORE unless the run stands for many.

    Rows come as one string of bytes, which is ten times quicker than a tuple for each.
    """
    sent = " || ".join(f"float8send({name})" for name in ("value", *more))
    query = f"SELECT string_agg(int8send(run_id) || {sent}, '') FROM ({rows}) m"
    found = driver(connection).execute(query.encode(), parameters, binary=True).fetchone()
    layout = [("run", ">i8"), *((name, ">f8") for name in ("value", *more))]
    packed = np.frombuffer((found and found[0]) or b"", layout)
    columns = {name: packed[name].astype(kind[1:]) for name, kind in layout}
    absent = {"scatter": 0.0, "lag": 0.0, "core": NO_CORE}
    frame = pl.DataFrame(columns).with_columns(
        pl.lit(value).alias(name) for name, value in absent.items() if name not in more
    )
    return frame.cast({"core": pl.Int16})


def _of_series(connection: Connection, series_id: int, rest: str, *given: object) -> pl.DataFrame:
    source = cores.source(connection, [series_id])
    more = ["core"] * (source != "measurements")
    rows = f"""SELECT run_id, value{f", coalesce(core, {NO_CORE}) AS core" * bool(more)}
        FROM {source} m WHERE series_id = %s AND {INCLUDED} AND {rest}"""
    return _packed(connection, rows, series_id, *given, more=more)


def dated(
    connection: Connection, series_id: int, since: datetime, until: datetime, count: int
) -> pl.DataFrame:
    """The first so many results within these times, with all that tie with the last."""
    rest = f"time BETWEEN %s AND %s AND NOT {_UNDATED} ORDER BY time FETCH FIRST %s ROWS WITH TIES"
    return _of_series(connection, series_id, rest, since, until, count)


def undated(connection: Connection, series_id: int) -> pl.DataFrame:
    return _of_series(connection, series_id, _UNDATED)


def is_reduced(connection: Connection, series_id: int) -> bool:
    query = b"SELECT FROM reduced_results WHERE series_id = %s ORDER BY time LIMIT 1"
    return driver(connection).execute(query, (series_id,)).rowcount > 0


def reduced(connection: Connection, series_id: int, since: datetime, count: int) -> pl.DataFrame:
    """As `dated`."""
    rows = f"""SELECT run_id, value, scatter, lag, coalesce(core, {NO_CORE}) AS core
        FROM reduced_results WHERE series_id = %s AND time >= %s
        ORDER BY time FETCH FIRST %s ROWS WITH TIES"""
    return _packed(connection, rows, series_id, since, count, more=("scatter", "lag", "core"))


def drop_reduced(connection: Connection, series_id: int, since: datetime, until: datetime) -> None:
    query = b"DELETE FROM reduced_results WHERE series_id = %s AND time BETWEEN %s AND %s"
    driver(connection).execute(query, (series_id, since, until))


def add_reduced(connection: Connection, series_id: int, rows: pl.DataFrame) -> None:
    copy_text(connection, "reduced_results", rows.with_columns(series_id=series_id))


def has_many_at_once(
    connection: Connection, series_id: int, since: datetime, until: datetime, most: int
) -> bool:
    """Whether some node has more than `most` results at one moment within these times."""
    if cores.source(connection, [series_id]) != "measurements":
        return True
    query = b"""SELECT FROM measurements WHERE series_id = %s AND time BETWEEN %s AND %s
        GROUP BY time, node_id HAVING count(*) > %s LIMIT 1"""
    return driver(connection).execute(query, (series_id, since, until, most)).rowcount > 0


def readings(
    connection: Connection,
    series_id: int,
    nodes: Sequence[str],
    times: Sequence[float | None],
    reach: float,
) -> list[tuple[int, float, float]]:
    """A sensor's values within `reach` seconds of each node's time, or undated if that is None.

    Each comes after the position of its node and time, and how far off it is.
    """
    query = f"""SELECT w.n - 1, coalesce(abs(extract(epoch FROM m.time)::float8 - w.time), 0), value
        FROM unnest(%(nodes)s::text[], %(times)s::float8[]) WITH ORDINALITY AS w (name, time, n),
        LATERAL (SELECT id FROM nodes WHERE name = w.name
            AND machine_id = (SELECT machine_id FROM series WHERE id = %(series)s) LIMIT 1) node,
        LATERAL (SELECT id FROM runs WHERE node_id = node.id AND dated = (w.time IS NOT NULL)
            AND time >= coalesce(to_timestamp(w.time - %(reach)s), '-infinity')
            AND time <= coalesce(to_timestamp(w.time + %(reach)s), 'infinity') OFFSET 0) r,
        LATERAL (SELECT * FROM {cores.source(connection, [series_id])}
            WHERE run_id = r.id OFFSET 0) m
        WHERE m.series_id = %(series)s AND {INCLUDED}"""
    given = {"series": series_id, "nodes": list(nodes), "times": list(times), "reach": reach}
    return driver(connection).execute(query.encode(), given).fetchall()


def has_undated(connection: Connection, series_id: int, since: datetime, until: datetime) -> bool:
    query = f"""SELECT FROM measurements m
        WHERE series_id = %s AND time BETWEEN %s AND %s AND {_UNDATED} LIMIT 1"""
    return driver(connection).execute(query.encode(), (series_id, since, until)).rowcount > 0


def _array(ids: NDArray[np.int64]) -> str:
    return "{" + ",".join(map(str, ids.tolist())) + "}"


def runs(
    connection: Connection,
    ids: NDArray[np.int64],
    keys: Sequence[str],
    not_setup: Sequence[str] | None,
) -> pl.DataFrame:
    """`id`, `time` (microseconds; null if undated), `node` and these context keys of each run.

    `setup` stands for its context without the keys `not_setup`, or is 0 if those are None.
    A key that no run has gets no column, since even an absent text takes 16 bytes.
    """
    numbers = dict.fromkeys(["id", "setup", "time"], pl.Int64())
    schema = pl.Schema({**numbers, **dict.fromkeys(["node", *keys], pl.String())})
    setup = sql.SQL("jsonb_hash_extended(r.context - {}::text[], 1)").format(list(not_setup or ()))
    columns = [
        sql.SQL("r.id"),
        sql.SQL("0") if not_setup is None else setup,
        sql.SQL("CASE WHEN dated THEN (extract(epoch FROM time) * 1000000)::int8 END"),
        sql.SQL("(SELECT name FROM nodes WHERE id = r.node_id)"),
        *(sql.SQL("r.context ->> {}").format(key) for key in keys),
    ]
    # A JSON array per column, since the driver's cost is per row.
    arrays = sql.SQL(", ").join(sql.SQL("json_agg({})::text").format(one) for one in columns)
    query = sql.SQL("SELECT {} FROM " + _WANTED.format("%s")).format(arrays)
    parts = [schema.to_frame().drop(keys)]
    for first in range(0, len(ids), _RUNS_PER_QUERY):
        wanted = _array(ids[first : first + _RUNS_PER_QUERY])
        for row in driver(connection).execute(query, (wanted,)):
            values = [from_json(array or "[]") for array in row]
            part = pl.DataFrame(values, schema=schema, orient="col")
            parts.append(part.drop(key for key in keys if not part[key].count()))
    return pl.concat(parts, how="diagonal")


def contexts(connection: Connection, ids: NDArray[np.int64]) -> dict[int, Mapping[str, str]]:
    query = f"SELECT r.id, r.context FROM {_WANTED.format('%s')}".encode()
    return {row[0]: row[1] for row in driver(connection).execute(query, (_array(ids),))}
