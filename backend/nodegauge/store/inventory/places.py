"""Which switches a machine's nodes are under, as their results and the agents tell it."""

from typing import Any

import polars as pl
from sqlalchemy import Connection

from nodegauge.model.selection import Period
from nodegauge.model.times import EARLIEST, LATEST
from nodegauge.store.campaigning import agents
from nodegauge.store.database import driver
from nodegauge.store.results.counting import INCLUDED

_MOST_SPANS = 2000
_LATEST = """LATERAL (SELECT context FROM runs WHERE node_id = n.id AND context ? 'switch'
    ORDER BY dated DESC, time DESC LIMIT 1) r"""


def named(connection: Connection, machine_id: int) -> list[tuple[str, str, str | None]]:
    """Each node with the `switch` and `switch_path` of its latest result that names one."""
    query = f"""SELECT n.name, context ->> 'switch', context ->> 'switch_path'
        FROM nodes n, {_LATEST}
        WHERE n.machine_id = %s AND n.members IS NULL AND n.name <> ''"""
    return driver(connection).execute(query.encode(), (machine_id,)).fetchall()


def reported(connection: Connection, machine_id: int) -> dict[str, tuple[str, ...]]:
    return {
        node.name: node.switch_path or (node.switch or "",)
        for node in agents.nodes(connection, machine_id)
        if node.switch or node.switch_path
    }


def spans(connection: Connection, machine_id: int) -> list[tuple[str, str | None, str | None]]:
    """The newest hostlists of results, with their `switch` and `peer_switch`."""
    query = f"""SELECT n.name, context ->> 'switch', context ->> 'peer_switch'
        FROM (SELECT id, name FROM nodes WHERE machine_id = %(machine)s AND members IS NOT NULL
            ORDER BY id DESC LIMIT %(most)s) n, {_LATEST}"""
    given = {"machine": machine_id, "most": _MOST_SPANS}
    return driver(connection).execute(query.encode(), given).fetchall()


def results(connection: Connection, series_id: int, period: Period, count: int) -> pl.DataFrame:
    """A series' latest, with their whole hostlist and the other ends that they name."""
    query = f"""SELECT m.time, m.value, (SELECT name FROM nodes WHERE id = m.node_id),
            context ->> 'peer', context ->> 'switch', context ->> 'peer_switch'
        FROM (SELECT * FROM measurements m WHERE series_id = %s AND time >= %s AND time < %s
            AND {INCLUDED} ORDER BY time DESC LIMIT %s) m,
        LATERAL (SELECT context FROM runs WHERE id = m.run_id LIMIT 1) r"""
    given = series_id, period.since or EARLIEST, period.until or LATEST, count
    schema: dict[str, Any] = {"time": pl.Datetime("us", "UTC"), "value": float}
    schema |= dict.fromkeys(["node", "peer", "switch", "peer_switch"], str)
    rows = driver(connection).execute(query.encode(), given).fetchall()
    return pl.DataFrame(rows, schema=schema, orient="row")
