"""Keeping the summaries current. The work is that of the days that new results fall on."""

from datetime import timedelta

from sqlalchemy import Connection, text

from nodegauge.store.inventory import names
from nodegauge.store.results import cores
from nodegauge.store.results.counting import INCLUDED
from nodegauge.store.results.samples import EXACT_RESULTS, RECORD, packed

SERIES_PER_BATCH = 200
# While a whole machine uploads, its day would be sorted again for every few results.
LARGE_SERIES_REST = timedelta(seconds=10)
# A day of more results than this makes it rest as much longer.
LARGE_DAY = 250_000

# A day of up to this many results is its own sample.
WHOLE_DAY = 128
# Of a larger one, this many results at either end are kept as they are, so no outlier is lost,
EXTREMES = 12
# and one from each of this many strata, which narrow towards the ends to resolve the tails.
STRATA = 96

_DUE = """
SELECT waiting.series_id
FROM (SELECT DISTINCT series_id FROM changes WHERE reader = 'summaries') waiting
LEFT JOIN series_summaries known USING (series_id)
LEFT JOIN LATERAL (
  SELECT results FROM day_samples WHERE series_id = waiting.series_id ORDER BY day DESC LIMIT 1
) last_day ON true
WHERE known.series_id IS NULL OR known.results <= :large
  OR known.summarized_at <= now() - :rest * greatest(last_day.results / :large_day, 1)
ORDER BY known.summarized_at NULLS FIRST LIMIT :batch
"""

_TAKE = """
WITH taken AS (
  DELETE FROM changes WHERE reader = 'summaries' AND series_id = ANY(:due) RETURNING *
)
SELECT series_id, bool_or(removal) AS removal,
       range_agg(tstzrange(since, until, '[]'))::text AS spans,
       range_agg(tstzrange(date_trunc('day', since),
                           date_trunc('day', until) + interval '1 day'))::text AS days
FROM taken WHERE series_id IN (SELECT id FROM series) GROUP BY series_id
"""

_RANGES = """
unnest(CAST(:ids AS integer[]), CAST(:ranges AS text[])) AS touched(series_id, ranges),
unnest(CAST(touched.ranges AS tstzmultirange)) AS span
"""

_FORGET_DAYS = f"""
DELETE FROM day_samples old USING {_RANGES}
WHERE old.series_id = touched.series_id AND old.day >= lower(span) AND old.day < upper(span)
"""

# A stratum's pick moves from day to day, so that many days together give a smooth histogram.
_SAMPLE_DAYS = f"""
INSERT INTO day_samples (series_id, day, results, sample)
SELECT touched.series_id, day, n, CASE WHEN n <= {WHOLE_DAY} THEN ordered ELSE (
  SELECT string_agg(
    substring(ordered FROM (low + (hashint4(low # hashtext(day::text)) & 2147483647) % (high - low))
                           * {RECORD.itemsize} + 1 FOR {RECORD.itemsize - 4})
    || float4send(high - low), '')
  FROM (
    SELECT edge AS low, lead(edge) OVER (ORDER BY edge) AS high FROM (
      SELECT generate_series(0, {EXTREMES})
      UNION SELECT n - generate_series(0, {EXTREMES})
      UNION SELECT round(n * sin(pi() * generate_series(0, {STRATA}) / {2 * STRATA}) ^ 2)::integer
    ) AS edges(edge)
  ) strata WHERE high IS NOT NULL
) END
FROM {_RANGES}, LATERAL (
  SELECT date_trunc('day', m.time) AS day, count(*)::integer AS n,
         string_agg({packed("m")}, '' ORDER BY m.value) AS ordered
  FROM {{source}} m
  WHERE m.series_id = touched.series_id AND m.time >= lower(span) AND m.time < upper(span)
    AND {INCLUDED}
  GROUP BY 1
) days
"""

# After a removal there is no telling which nodes remain, so the span is all of time.
_SUMMARIZE_SERIES = """
INSERT INTO series_summaries AS known
SELECT touched.series_id,
       (SELECT coalesce(sum(results), 0) FROM day_samples WHERE series_id = touched.series_id),
       cardinality(seen.ids),
       (SELECT min(time) FROM measurements WHERE series_id = touched.series_id),
       latest.time, now(),
       ARRAY(SELECT jsonb_object_keys(context) FROM whole_runs WHERE id = latest.run_id),
       seen.ids
FROM unnest(CAST(:ids AS integer[]), CAST(:ranges AS text[])) AS touched(series_id, ranges),
LATERAL (
  SELECT time, run_id FROM measurements WHERE series_id = touched.series_id
  ORDER BY time DESC LIMIT 1
) latest,
LATERAL (
  SELECT ARRAY(
    SELECT unnest(node_ids) FROM series_summaries WHERE series_id = touched.series_id
    UNION
    SELECT found.node_id FROM unnest(CAST(touched.ranges AS tstzmultirange)) AS span, LATERAL (
      SELECT DISTINCT node_id FROM measurements
      WHERE series_id = touched.series_id AND time BETWEEN lower(span) AND upper(span)
    ) found
    WHERE (SELECT members IS NULL AND name <> '' FROM nodes WHERE id = found.node_id)
  ) AS ids OFFSET 0
) seen
ON CONFLICT (series_id) DO UPDATE SET
  (results, nodes, first, last, summarized_at, context, node_ids) =
  (excluded.results, excluded.nodes, excluded.first, excluded.last, excluded.summarized_at,
   excluded.context, excluded.node_ids)
"""


def _place(key: str) -> str:
    # Not every benchmark records where a node stands, so look a few runs back.
    return f"""(
      SELECT context->>'{key}' FROM (
        SELECT context FROM runs WHERE node_id = n.id ORDER BY time DESC LIMIT 16
      ) recent WHERE context ? '{key}' LIMIT 1)"""


_SUMMARIZE_NODES = f"""
INSERT INTO node_summaries AS known
SELECT n.id, (SELECT max(time) FROM runs WHERE node_id = n.id), {_place("rack")}, {_place("switch")}
FROM nodes n WHERE n.members IS NULL AND n.name <> '' AND n.id IN (
  SELECT found.node_id FROM {_RANGES}, LATERAL (
    SELECT DISTINCT node_id FROM measurements
    WHERE series_id = touched.series_id AND time BETWEEN lower(span) AND upper(span)
  ) found
  UNION SELECT unnest(node_ids) FROM series_summaries WHERE series_id = ANY(:shrunk)
)
ON CONFLICT (node_id) DO UPDATE SET last_result = excluded.last_result,
  rack = coalesce(excluded.rack, known.rack), switch = coalesce(excluded.switch, known.switch)
"""

_ALL_TIME = "{[-infinity,infinity]}"


def catch_up(connection: Connection, rest: timedelta = LARGE_SERIES_REST) -> int:
    """Summarize a batch of the changed series, and say how many. One worker does so at a time."""
    if not connection.scalar(text("SELECT pg_try_advisory_xact_lock(hashtext('summaries'))")):
        return 0
    settings = {"large": EXACT_RESULTS, "rest": rest, "batch": SERIES_PER_BATCH}
    settings["large_day"] = LARGE_DAY
    due = list(connection.scalars(text(_DUE), settings))
    if not due:
        return 0
    names.hold(connection)
    taken = connection.execute(text(_TAKE), {"due": due}).all()
    ids = [row.series_id for row in taken]
    shrunk = [row.series_id for row in taken if row.removal]
    days = {"ids": ids, "ranges": [row.days for row in taken]}
    connection.execute(text(_FORGET_DAYS), days)
    of_cores = cores.packed_series(connection, ids)
    for source, is_packed in (("measurements", False), ("each_measurement", True)):
        own = [row for row in taken if (row.series_id in of_cores) == is_packed]
        days = {"ids": [row.series_id for row in own], "ranges": [row.days for row in own]}
        connection.execute(text(_SAMPLE_DAYS.format(source=source)), days)
    spans = {"ids": ids, "ranges": [row.spans for row in taken], "shrunk": shrunk}
    connection.execute(text(_SUMMARIZE_NODES), spans)
    connection.execute(text("DELETE FROM series_summaries WHERE series_id = ANY(:shrunk)"), spans)
    ranges = [_ALL_TIME if row.removal else row.spans for row in taken]
    connection.execute(text(_SUMMARIZE_SERIES), {"ids": ids, "ranges": ranges})
    return len(due)
