"""What an export needs to know before its first row."""

from sqlalchemy import Connection, func, select

from nodegauge.model.selection import Selection
from nodegauge.store.database import among
from nodegauge.store.results.measurements import during, run_conditions, series_ids
from nodegauge.store.tables.measurements import measurements, series
from nodegauge.store.tables.measurements import whole_runs as runs


def used_keys(connection: Connection, selection: Selection) -> tuple[list[str], list[str]]:
    """The tags and the context keys of the selected measurements, each sorted."""
    wanted = among(measurements.c.series_id, series_ids(connection, selection))
    chosen = select(measurements.c.series_id, measurements.c.run_id).where(
        wanted, *during(measurements.c.time, selection)
    )
    if conditions := run_conditions(connection, selection):
        chosen = chosen.where(measurements.c.run_id.in_(select(runs.c.id).where(*conditions)))
    rows = chosen.subquery()
    tags = select(func.jsonb_object_keys(series.c.tags)).where(
        series.c.id.in_(select(rows.c.series_id))
    )
    context = select(func.jsonb_object_keys(runs.c.context)).where(
        runs.c.id.in_(select(rows.c.run_id))
    )
    return sorted(connection.scalars(tags.distinct())), sorted(
        connection.scalars(context.distinct())
    )
