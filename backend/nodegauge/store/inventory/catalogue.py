"""What there is: series, metrics and nodes."""

import json
from typing import Any

from sqlalchemy import Connection, select, text

from nodegauge.model.catalogue import Metric, Node, Series
from nodegauge.model.selection import Selection
from nodegauge.store.campaigning import agents
from nodegauge.store.tables.measurements import machines, nodes

MOST_TAG_VALUES = 100

# A series that is too new for a summary is counted on the spot, as far as that is quick.
_SERIES = """
SELECT s.id, machines.name AS machine, s.benchmark, s.metric, s.unit, s.better, s.tags, s.origin,
       summary.*, s.resource, s.quantity
FROM series s JOIN machines ON machines.id = s.machine_id
LEFT JOIN series_summaries known ON known.series_id = s.id, LATERAL (
  SELECT known.results, known.nodes, known.first, known.last, known.context
  WHERE known.series_id IS NOT NULL
  UNION ALL
  SELECT count(*), count(DISTINCT nodes.id), min(time), max(time),
         ARRAY(SELECT jsonb_object_keys(context) FROM whole_runs WHERE id = max(m.run_id))
  FROM (
    SELECT time, node_id, run_id FROM each_measurement
    WHERE series_id = s.id AND known.series_id IS NULL ORDER BY time DESC LIMIT 2000
  ) m LEFT JOIN LATERAL (
    SELECT id FROM nodes WHERE id = m.node_id AND members IS NULL AND name <> '' OFFSET 0
  ) nodes ON true
  HAVING known.series_id IS NULL AND count(*) > 0
) summary
WHERE {conditions}
"""


def _selected(selection: Selection) -> tuple[str, dict[str, Any]]:
    tests: list[tuple[str, str, Any]] = [
        ("machine", "machines.name = :machine", selection.machine),
        ("benchmark", "s.benchmark = :benchmark", selection.benchmark),
        ("metric", "s.metric = :metric", selection.metric),
        ("tags", "s.tags @> CAST(:tags AS jsonb)", selection.tags and json.dumps(selection.tags)),
        ("ids", "s.id = ANY(:ids)", list(selection.series)),
    ]
    conditions = " AND ".join(["true", *(test for _, test, value in tests if value)])
    return _SERIES.format(conditions=conditions), {name: value for name, _, value in tests if value}


def find_series(
    connection: Connection,
    selection: Selection,
    limit: int | None = None,
    skip: int = 0,
) -> list[Series]:
    """The matching series, those with the most results first."""
    query, given = _selected(selection)
    rows = connection.execute(
        text(f"{query} ORDER BY results DESC, id LIMIT :limit OFFSET :skip"),
        given | {"limit": limit, "skip": skip},
    )
    return [Series(*row) for row in rows]


def find_metrics(connection: Connection, selection: Selection) -> list[Metric]:
    """A line per machine, benchmark, metric and unit, those with the most results first."""
    query, given = _selected(selection)
    rows = connection.execute(
        text(f"""
            SELECT machine, benchmark, metric, unit, min(better), min(origin), count(*),
                   CAST(sum(results) AS bigint), max(nodes), max(last),
                   jsonb_agg(tags), jsonb_agg(DISTINCT context),
                   array_agg(DISTINCT resource), min(quantity)
            FROM ({query}) found GROUP BY 1, 2, 3, 4 ORDER BY 8 DESC, 1, 2, 3, 4"""),
        given,
    )
    metrics = []
    for *head, tag_sets, key_lists, resources, quantity in rows:
        values: dict[str, set[str]] = {}
        for tags in tag_sets:
            for key, value in tags.items():
                values.setdefault(key, set()).add(value)
        tags = {key: sorted(values[key])[:MOST_TAG_VALUES] for key in sorted(values)}
        context = sorted({key for keys in key_lists for key in keys})
        fields: list[Any] = [*head, tags, context, resources, quantity]
        metrics.append(Metric(*fields))
    return metrics


def find_nodes(connection: Connection, machine: str, limit: int, skip: int = 0) -> list[Node]:
    """Those with a result, then those that only an agent has seen."""
    rows = connection.execute(
        text("""
            SELECT n.name, known.rack, known.switch, known.last_result
            FROM nodes n LEFT JOIN node_summaries known ON known.node_id = n.id
            WHERE n.machine_id = (SELECT id FROM machines WHERE name = :machine)
              AND n.members IS NULL AND n.name <> ''
            ORDER BY n.id LIMIT :limit OFFSET :skip"""),
        {"machine": machine, "limit": limit, "skip": skip},
    )
    found = [Node(*row) for row in rows]
    machine_id = connection.scalar(select(machines.c.id).where(machines.c.name == machine))
    if len(found) == limit or not machine_id or not (seen := agents.nodes(connection, machine_id)):
        return found
    own = (nodes.c.machine_id == machine_id, nodes.c.members.is_(None), nodes.c.name != "")
    measured = set(connection.scalars(select(nodes.c.name).where(*own)))
    rest = [
        Node(one.name, None, one.switch or None, None) for one in seen if one.name not in measured
    ]
    return (found + rest[max(0, skip - len(measured)) :])[:limit]
