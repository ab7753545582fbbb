"""Selecting measurements and runs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    Row,
    Select,
    Text,
    any_,
    cast,
    func,
    literal,
    null,
    or_,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import ARRAY

from nodegauge.model import hostlist, limits
from nodegauge.model.catalogue import Run, RunResult
from nodegauge.model.measurement import Measurement
from nodegauge.model.selection import Selection
from nodegauge.store.database import among
from nodegauge.store.results import cores
from nodegauge.store.tables.measurements import (
    RUNS_PER_UPLOAD,
    each_measurement,
    machines,
    measurements,
    nodes,
    series,
)
from nodegauge.store.tables.measurements import whole_runs as runs


class ListingKey(NamedTuple):
    """Where a measurement stands in the order of a listing."""

    series_id: int
    time: datetime
    run_id: int
    position: int


def series_ids(connection: Connection, selection: Selection) -> list[int]:
    query = select(series.c.id).join(machines).order_by(series.c.id)
    for column, wanted in (
        (machines.c.name, selection.machine),
        (series.c.benchmark, selection.benchmark),
        (series.c.metric, selection.metric),
    ):
        if wanted:
            query = query.where(column == wanted)
    if selection.series:
        query = query.where(among(series.c.id, selection.series))
    if selection.tags:
        query = query.where(series.c.tags.contains(dict(selection.tags)))
    return list(connection.scalars(query))


def node_ids(connection: Connection, machine: str | None, wanted: str) -> list[int]:
    """The rows of `nodes` that are, or hold, one of a hostlist's names."""
    names = literal(hostlist.nodes_in(wanted), ARRAY(Text))
    query = select(nodes.c.id).where(
        or_(nodes.c.name == any_(names), nodes.c.members.overlap(names))
    )
    if machine:
        query = query.join(machines).where(machines.c.name == machine)
    return list(connection.scalars(query))


def run_conditions(connection: Connection, selection: Selection) -> list[ColumnElement[bool]]:
    conditions = []
    if selection.node:
        found = node_ids(connection, selection.machine, selection.node)
        conditions.append(among(runs.c.node_id, found))
    # A run may stand for many cores, so `core` is a condition on its measurements.
    if context := {key: value for key, value in selection.context.items() if key != "core"}:
        conditions.append(runs.c.context.contains(context))
    if "core" in selection.context:
        conditions.append(runs.c.context.has_key("core"))
    if 0 < len(job := selection.context.get("job", "")) <= limits.NAME_CHARACTERS:
        conditions.append(runs.c.job == job)
    if selection.upload is not None:
        low = selection.upload * RUNS_PER_UPLOAD
        conditions += [runs.c.id >= low, runs.c.id < low + RUNS_PER_UPLOAD]
    return conditions


def during(time: ColumnElement[datetime], selection: Selection) -> list[ColumnElement[bool]]:
    since, until = selection.since, selection.until
    return ([time >= since] if since else []) + ([time < until] if until else [])


def page(
    connection: Connection, selection: Selection, after: ListingKey | None, limit: int
) -> list[tuple[ListingKey, Measurement]]:
    """The next measurements, series by series and oldest first within each."""
    wanted = [one for one in series_ids(connection, selection) if not after or one >= after[0]]
    is_packed = cores.source(connection, wanted) != "measurements"
    source = each_measurement if is_packed else measurements
    core = each_measurement.c.core if is_packed else cast(null(), Integer).label("core")
    order: list[ColumnElement[Any]] = [source.c[name] for name in ListingKey._fields]
    chosen = select(*(source.c[name] for name in measurements.c.keys()), core)  # noqa: SIM118
    chosen = chosen.where(*during(source.c.time, selection))
    if "core" in selection.context:
        of_run = select(runs.c.context["core"].astext).where(runs.c.id == source.c.run_id)
        named = func.coalesce(cast(core, Text), of_run.scalar_subquery())
        chosen = chosen.where(named == selection.context["core"])
    if after:
        chosen = chosen.where(tuple_(*order[:2]) >= after[:2], tuple_(*order) > after)
    in_series = among(source.c.series_id, wanted)
    if conditions := run_conditions(connection, selection):
        matching = select(runs.c.id).where(*conditions, *during(runs.c.time, selection))
        chosen = chosen.where(in_series, source.c.run_id.in_(matching))
    else:
        # One short index scan per series; asked for all at once, PostgreSQL sorts every row.
        each = func.unnest(literal(wanted, ARRAY(Integer))).table_valued("id", with_ordinality="n")
        each = each.render_derived()
        rows = chosen.where(order[0] == each.c.id).order_by(*order).limit(limit).lateral()
        chosen = select(rows).select_from(each).join(rows, true())
        order = [each.c.n, *(rows.c[name] for name in ListingKey._fields[1:])]
    return _described(connection, connection.execute(chosen.order_by(*order).limit(limit)).all())


def _by_id(
    connection: Connection, query: Select[*tuple[Any, ...]], ids: set[int]
) -> dict[int, Any]:
    wanted = among(query.selected_columns[0], ids)
    return {row[0]: row[1:] for row in connection.execute(query.where(wanted))}


def _described(
    connection: Connection, rows: Sequence[Row[*tuple[Any, ...]]]
) -> list[tuple[ListingKey, Measurement]]:
    """Rows of `measurements`, filled in. Each series and run is fetched and decoded only once."""
    names = series.c["benchmark", "metric", "unit", "better", "tags", "resource", "quantity"]
    of_series = _by_id(
        connection,
        select(series.c.id, machines.c.name, *names).join(machines),
        {row.series_id for row in rows},
    )
    node = select(func.nullif(nodes.c.name, "")).where(nodes.c.id == runs.c.node_id)
    of_runs = _by_id(
        connection,
        select(runs.c.id, node.scalar_subquery(), runs.c.context),
        {row.run_id for row in rows},
    )
    described = []
    for time, value, run_id, series_id, _, position, spread, repetitions, core in rows:
        if run_id not in of_runs or series_id not in of_series:
            continue  # its upload was deleted or read again just now
        machine, benchmark, metric, unit, better, tags, *traits = of_series[series_id]
        name, context = of_runs[run_id]
        context = context if core is None else cores.with_core(context, core)
        what: tuple[Any, ...] = (
            benchmark,
            metric,
            value,
            unit,
            better,
            tags,
            context,
            spread,
            repetitions,
            *traits,
        )
        described.append(
            (ListingKey(series_id, time, run_id, position), Measurement(machine, name, time, *what))
        )
    return described


def newest_runs(
    connection: Connection,
    selection: Selection,
    before: tuple[datetime, int] | None,
    limit: int,
    results: int = 0,
    first: int | None = None,
) -> list[Run]:
    """With so many `results` each, those of the series `first` before the rest."""
    query = (
        select(
            runs.c.id,
            runs.c.upload_id,
            machines.c.name,
            func.nullif(nodes.c.name, ""),
            runs.c.time,
            runs.c.context,
        )
        .join_from(runs, nodes, nodes.c.id == runs.c.node_id)
        .join(machines)
        .where(*run_conditions(connection, selection), *during(runs.c.time, selection))
        .order_by(runs.c.time.desc(), runs.c.id.desc())
        .limit(limit)
    )
    if selection.machine:
        query = query.where(machines.c.name == selection.machine)
    if before:
        query = query.where(tuple_(runs.c.time, runs.c.id) < before)
    stored = [Run(*row) for row in connection.execute(query)]
    packed = cores.of_runs(connection, [run.id for run in stored])
    every = (
        (run, run_id, core)
        for run in stored
        for run_id, core in reversed(packed.get(run.id, [(run.id, None)]))
        if not before or (run.time, run_id) < before
    )
    found = list(islice(every, limit))
    of_runs = _results(connection, {one[0].id for one in found}, results, first) if results else {}
    return [
        replace(
            run,
            id=run_id,
            context=cores.with_core(run.context, core),
            measurements=total,
            results=shown,
        )
        for run, run_id, core in found
        for total, shown in [of_runs.get((run.id, core), (None, []))]
    ]


def _results(
    connection: Connection, run_ids: set[int], most: int, first: int | None
) -> dict[tuple[int, int | None], tuple[int, list[RunResult]]]:
    """By stored run and core: how many results it has, and the first few."""
    each = each_measurement.c
    run, order = (each.run_id, each.core), (each.series_id.is_distinct_from(first), each.position)
    rows = (
        select(
            *run,
            each.series_id,
            each.value,
            func.row_number().over(partition_by=run, order_by=order).label("place"),
            func.count().over(partition_by=run).label("total"),
        )
        .where(each.run_id == any_(literal(list(run_ids), ARRAY(BigInteger))))
        .subquery()
    )
    names = series.c["benchmark", "metric", "tags"]
    query = (
        select(*rows.c["run_id", "core", "total"], *names, rows.c.value, series.c.unit)
        .join_from(rows, series, series.c.id == rows.c.series_id)
        .where(rows.c.place <= most)
        .order_by(rows.c.place)
    )
    found: dict[tuple[int, int | None], tuple[int, list[RunResult]]] = {}
    for run_id, core, total, *result in connection.execute(query):
        found.setdefault((run_id, core), (total, []))[1].append(RunResult(*result))
    return found
