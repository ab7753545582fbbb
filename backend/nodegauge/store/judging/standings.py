"""How machines and their nodes stand now, as the last judgment left it."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.band import Band
from nodegauge.model.finding import Coverage, Standing
from nodegauge.store.tables.findings import assessments, standings
from nodegauge.store.tables.measurements import changes, machines, series

_COVERAGE = TypeAdapter(Coverage)
_STANDINGS = TypeAdapter(list[Standing])


def bands(connection: Connection, machine_id: int, node: str) -> list[Band]:
    at = func.array_position(standings.c.nodes, node)
    names = series.c.benchmark, series.c.metric, series.c.unit, series.c.tags, series.c.better
    query = (
        select(series.c.id, *names, standings.c.expected[at], standings.c.limit[at])
        .join_from(series, standings)
        .where(series.c.machine_id == machine_id)
        .order_by(series.c.id, standings.c.dated)
    )
    rows = connection.execute(query)
    return list({row[0]: Band(*row[1:]) for row in rows if row[-1] is not None}.values())


def save(
    connection: Connection,
    machine_id: int,
    name: str,
    method: int,
    series_count: int,
    coverage: Coverage,
    worst: Sequence[Standing],
) -> None:
    values = {
        "name": name,
        "method": method,
        "series": series_count,
        "judged_at": func.clock_timestamp(),
        "coverage": _COVERAGE.dump_python(coverage, mode="json"),
        "standings": _STANDINGS.dump_json(list(worst)).decode(),
    }
    statement = insert(assessments).values(machine_id=machine_id, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["machine_id"], set_=values))


def note_cost(connection: Connection, machine_id: int, seconds: float) -> None:
    own = update(assessments).where(assessments.c.machine_id == machine_id)
    connection.execute(own.values(seconds=seconds, judged_at=func.clock_timestamp()))


def worst_standings(connection: Connection, machine: str) -> list[Standing]:
    query = select(assessments.c.standings).join(machines).where(machines.c.name == machine)
    return _STANDINGS.validate_json(connection.scalar(query) or "[]")


def coverages(
    connection: Connection, machine: str | None
) -> list[tuple[int, str, Coverage | None, bool]]:
    """The machines that have results, by name: id, name, coverage, and whether it is behind."""
    own = series.c.machine_id == machines.c.id
    behind = (
        select(changes.c.id)
        .join(series, series.c.id == changes.c.series_id)
        .where(changes.c.reader == "findings", own)
    )
    query = (
        select(machines.c.id, machines.c.name, assessments.c.coverage, behind.exists())
        .outerjoin(assessments)
        .where(select(series.c.id).where(own).exists())
        .order_by(machines.c.name)
    )
    if machine:
        query = query.where(machines.c.name == machine)
    return [
        (machine_id, name, stored and _COVERAGE.validate_python(stored), is_behind)
        for machine_id, name, stored, is_behind in connection.execute(query)
    ]
