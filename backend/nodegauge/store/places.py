"""Which switches a machine's nodes are under, as their results and the agents tell it."""

from sqlalchemy import Connection

from nodegauge.store import agents
from nodegauge.store.database import driver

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
