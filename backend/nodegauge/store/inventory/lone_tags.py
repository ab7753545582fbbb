"""Tags that have another value in every run, and so give every result a series of its own."""

from sqlalchemy import Connection, text

# A tag is lone once so many runs each have a value of it that no other run has.
LONE_RUNS = 30

_LONE = """
WITH pairs AS (
  SELECT s.id, tag.key, tag.value FROM series s, jsonb_each_text(s.tags) tag
  WHERE s.machine_id = :machine
), varied AS (
  SELECT key FROM pairs GROUP BY key HAVING count(DISTINCT value) >= :runs
), seen AS (
  SELECT id, key, value, first, last FROM pairs JOIN varied USING (key), LATERAL (
    SELECT min(ARRAY[node_id, extract(epoch FROM time)]) AS first,
           max(ARRAY[node_id, extract(epoch FROM time)]) AS last
    FROM (SELECT node_id, time FROM measurements WHERE series_id = pairs.id
          ORDER BY time LIMIT 1000) m) span
), once AS (
  SELECT key, min(first) AS run, array_agg(id) AS ids FROM seen GROUP BY key, value
  HAVING min(first) = max(last)
)
SELECT key, array_agg(id) FROM once, unnest(ids) id
GROUP BY key HAVING count(DISTINCT run) >= :runs ORDER BY key"""


def find(connection: Connection, machine_id: int) -> dict[str, list[int]]:
    """Each such tag, with the series in which its value is one run's alone."""
    rows = connection.execute(text(_LONE), {"machine": machine_id, "runs": LONE_RUNS})
    return {row[0]: row[1] for row in rows}
