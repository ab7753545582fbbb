"""Statistics of a selection. Every median is that of `samples.throughout`, so all agree."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import accumulate
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query

from nodegauge.analysis.observations.sensors import REACH
from nodegauge.api.access import Reader
from nodegauge.api.filters import NodeName, Time
from nodegauge.api.series_filters import InPeriod, SeriesIds, SeriesTags, read_tags, series_of
from nodegauge.api.service import Db
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import Refused
from nodegauge.model.listing import Page
from nodegauge.model.selection import Period, Selection
from nodegauge.model.state import GAUGES
from nodegauge.model.statistics import (
    Comparison,
    Curve,
    Distribution,
    History,
    Links,
    Ranking,
    Reading,
    SensorHistory,
    Spread,
    Timeline,
    UptimeEffect,
)
from nodegauge.model.tags import spell_key
from nodegauge.model.times import read_moment
from nodegauge.statistics import (
    boots,
    comparison,
    curves,
    distribution,
    links,
    nodes,
    sensors,
    timeline,
    weighted,
)
from nodegauge.store.inventory import catalogue
from nodegauge.store.results import samples
from nodegauge.store.results.samples import EXACT_RESULTS

router = APIRouter(prefix="/statistics", tags=["statistics"])

# How many series a request may select: few where each gets a chart, more where it gets a point.
FEW_SERIES, SOME_SERIES, MANY_SERIES = 12, 40, 2000
MOST_RATIOS = 200
# Of one series. Looking up a result's context costs about five times as much as reading it.
RESULTS_WITH_CONTEXT, CONTEXT_COST = 12_000, 5
# What one request reads in all: for ratios, beyond which it leaves pairs out; for curves, beyond
# which it is refused; and for the fleet beside one node.
ROWS_FOR_RATIOS, ROWS_FOR_CURVES, ROWS_FOR_READINGS = 600_000, 3_000_000, 120_000
PAIR_RESULTS = 15_000
NODE_RUNS = 3000
# Enough results to tell which of two series is the faster.
GLIMPSE = 25
# A node is missed only if the others have been measured several times since.
ROUNDS = 3


def _by_series(sample: pl.DataFrame) -> dict[int, pl.DataFrame]:
    parts = sample.partition_by("series", as_dict=True)
    return {part["series"][0]: part for part in parts.values()}


def _ids(series: Sequence[Series]) -> list[int]:
    return [one.id for one in series]


def _throughout(db: Db, selection: Selection, most: int) -> list[tuple[Series, pl.DataFrame]]:
    series = series_of(db, selection, most)
    found = _by_series(samples.throughout(db, series, selection.period))
    return [(one, found[one.id]) for one in series if one.id in found]


def _in_depth(
    db: Db, selection: Selection, keys: Sequence[str]
) -> list[tuple[Series, pl.DataFrame]]:
    series = series_of(db, selection, FEW_SERIES)
    found = _by_series(samples.in_depth(db, series, selection.period, RESULTS_WITH_CONTEXT, keys))
    return [(one, found[one.id]) for one in series if one.id in found]


@router.get("/distributions")
def list_distributions(
    selection: InPeriod,
    db: Db,
    of: Annotated[
        Literal["results", "nodes"], Query(description="nodes: their latest")
    ] = "results",
) -> Page[Distribution]:
    """Quantiles, robust coefficient of variation, histogram and outliers of each series."""
    if of == "results":
        found = _throughout(db, selection, SOME_SERIES)
    else:
        series = series_of(db, selection, FEW_SERIES)
        found = [
            (s, nodes.levels(s, samples.of_every_node(db, s, selection.period))) for s in series
        ]
    return Page(items=[distribution.distribution(s, rows) for s, rows in found if rows.height])


@router.get("/spreads")
def list_spreads(selection: InPeriod, db: Db) -> Page[Spread]:
    """How much of each series' variance belongs to the node, part, boot, day and run."""
    found = _in_depth(db, selection, distribution.SPREAD_KEYS)
    return Page(items=[distribution.spread(*one) for one in found])


@router.get("/timelines")
def list_timelines(selection: InPeriod, db: Db) -> Page[Timeline]:
    """Quantiles of each series over time, and its median in each hour of the week."""
    return Page(items=[timeline.timeline(*one) for one in _throughout(db, selection, FEW_SERIES)])


@router.get("/rankings")
def list_rankings(selection: InPeriod, db: Db) -> Page[Ranking]:
    """Each node's latest result in each series, worst first."""
    series = series_of(db, selection, FEW_SERIES)
    found = [nodes.ranking(s, samples.of_every_node(db, s, selection.period)) for s in series]
    return Page(items=[ranking for ranking in found if ranking])


@router.get("/uptime-effects")
def list_uptime_effects(selection: InPeriod, db: Db) -> Page[UptimeEffect]:
    """Each series against uptime, the interval at which to reboot, and what reboots gave back."""
    found = _in_depth(db, selection, boots.BOOT_KEYS)
    return Page(items=[boots.uptime_effect(*one) for one in found])


@router.get("/links")
def list_links(selection: InPeriod, db: Db) -> Page[Links]:
    """The median of the latest pair results between each two switches."""
    series = series_of(db, selection, FEW_SERIES)
    found = _by_series(
        samples.latest(db, _ids(series), selection.period, PAIR_RESULTS, links.PAIR_KEYS)
    )
    matrices = [links.links(s, found[s.id]) for s in series if s.id in found]
    return Page(items=[matrix for matrix in matrices if matrix])


@router.get("/curves")
def list_curves(
    x: Annotated[str, Query(description="The tag or context key to sweep")],
    selection: InPeriod,
    db: Db,
    split: Annotated[str | None, Query(description="A key whose values get a curve each")] = None,
) -> Page[Curve]:
    """Series against one key. Where they apply: the half-bandwidth message size, the count that
    saturates, OpenMP and frequency fits, scaling efficiency, the best split, and work per watt."""
    x, split, period = spell_key(x)[0], spell_key(split)[0] if split else None, selection.period
    series = [s for s in series_of(db, selection, MANY_SERIES) if x in s.tags or x in s.context]
    of_benchmark = catalogue.find_series(db, replace(selection, metric=None), 5 * MANY_SERIES)
    powers = curves.power_of(series, of_benchmark)
    keys = sorted({k for s in series for k in (x, split) if k in s.context and k not in s.tags})
    rows = sum(
        CONTEXT_COST * min(one.results, RESULTS_WITH_CONTEXT) if keys else one.rows
        for one in samples.extents(db, series, period).values()
    )
    if rows > ROWS_FOR_CURVES:
        raise Refused("these are too many results for one chart; choose a machine, tag or period")
    watts = set(powers.values())
    drawn = [one for one in of_benchmark if one.id in watts]
    found = _by_series(samples.throughout(db, drawn if keys else [*series, *drawn], period))
    if keys:
        found |= _by_series(samples.in_depth(db, series, period, RESULTS_WITH_CONTEXT, keys))
    return Page(items=curves.curves(series, found, powers, x, split if split != x else None))


def _compare(db: Db, ours: Selection, theirs: Selection, one_per_metric: bool) -> Comparison:
    every = [catalogue.find_series(db, side, 5 * MANY_SERIES) for side in (ours, theirs)]
    shared = set.intersection(*({(s.benchmark, s.metric) for s in side} for side in every))
    every = [[one for one in side if (one.benchmark, one.metric) in shared] for side in every]
    here, there = (
        samples.extents(db, every[0], ours.period),
        samples.extents(db, every[1], theirs.period),
    )

    def levels_of(series: list[Series]) -> dict[int, float]:
        found = _by_series(samples.latest(db, _ids(series), Period(), GLIMPSE))
        return {key: weighted.median(sample) for key, sample in found.items()}

    pairs = comparison.pairs(
        [one for one in every[0] if one.id in here],
        [one for one in every[1] if one.id in there],
        {key for key, _ in ours.tags.items() ^ theirs.tags.items()},
        one_per_metric,
        levels_of,
    )
    read = accumulate((here[p.series.id].rows + there[p.against.id].rows for p in pairs), initial=0)
    shown = [
        p for p, rows in zip(pairs[:MOST_RATIOS], read, strict=False) if rows < ROWS_FOR_RATIOS
    ]
    sides = [(ours.period, [p.series for p in shown]), (theirs.period, [p.against for p in shown])]
    left, right = (_by_series(samples.throughout(db, series, when)) for when, series in sides)
    ratios = [
        comparison.ratio(pair, left[pair.series.id], right[pair.against.id])
        for pair in shown
        if pair.series.id in left and pair.against.id in right
    ]
    contexts = (
        samples.contexts(db, _ids(series[:5]), when.of(series[0]), 100) if series else []
        for when, series in sides
    )
    defined = [ratio for ratio in ratios if ratio]
    differences = comparison.differences(*contexts)
    return Comparison(len(pairs), defined, differences, len(ratios) - len(defined))


@router.get("/comparison")
def get_comparison(
    machine: str,
    caller: Reader,
    db: Db,
    tag: SeriesTags = [],  # noqa: B006 (FastAPI copies defaults)
    since: Time = None,
    until: Time = None,
    against: Annotated[str | None, Query(description="The baseline; by default the same")] = None,
    against_tag: SeriesTags = [],  # noqa: B006
    against_since: Time = None,
    against_until: Time = None,
    benchmark: str | None = None,
    series: SeriesIds = [],  # noqa: B006
    per: Annotated[Literal["series", "metric"], Query(description="One ratio for each")] = "series",
) -> Comparison:
    """The medians of a machine, configuration or period over those of another."""
    ours, theirs = (
        Selection(
            caller.scope(name),
            benchmark=benchmark and benchmark.lower(),
            tags=read_tags(tags),
            since=read_moment(start),
            until=read_moment(end),
            series=series,
        )
        for name, tags, start, end in (
            (machine, tag, since, until),
            (against or machine, against_tag, against_since, against_until),
        )
    )
    return _compare(db, ours, theirs, per == "metric")


@router.get("/histories")
def list_histories(node: NodeName, selection: InPeriod, db: Db) -> Page[History]:
    """A node's results in each series, with its reboots and the changes in its context."""
    series = series_of(db, selection, FEW_SERIES)
    found = [(s, samples.of_node(db, s, node, selection.period, NODE_RUNS)) for s in series]
    return Page(items=[nodes.history(s, rows) for s, rows in found if rows])


@router.get("/sensors")
def list_sensors(node: NodeName, selection: InPeriod, db: Db) -> Page[SensorHistory]:
    """A node's temperature, clock and power beside its results in one series, with the fleet's."""
    found: dict[str, SensorHistory] = {}
    for series in series_of(db, selection, 1):
        if not (own := samples.of_node(db, series, node, selection.period, NODE_RUNS)):
            continue
        reach = timedelta(seconds=REACH)
        span = own[0][0] - reach, own[-1][0] + reach
        if keys := sorted(GAUGES.keys() & set[str]().union(*(row[2] for row in own))):
            fleet = samples.at_intervals(db, series, span, keys)
            found = {one.name: one for one in sensors.of_contexts(series, own, fleet)}
        then = Period(*span)
        every = catalogue.find_series(db, Selection(series.machine), limit=5 * MANY_SERIES)
        for sensor in sensors.beside(series, every)[:FEW_SERIES]:
            if sensor.metric not in found and (
                read := samples.of_node(db, sensor, node, then, NODE_RUNS)
            ):
                fleet = samples.throughout(db, [sensor], then)
                found[sensor.metric] = sensors.of_series(sensor, read, fleet)
    return Page(items=list(found.values()))


@router.get("/readings")
def list_readings(
    machine: str, node: NodeName, caller: Reader, db: Db, since: Time = None, until: Time = None
) -> Page[Reading]:
    """A node's latest result in each of its series, beside the fleet's latest of that time."""
    machine, period = caller.scope(machine), Period(read_moment(since), read_moment(until))
    results = _by_series(samples.latest_of_node(db, machine, node, period, NODE_RUNS // 3))
    if not results:
        return Page(items=[])
    series = catalogue.find_series(db, Selection(machine, series=list(results)), MOST_RATIOS)
    own = {s.id: level for s in series if (level := nodes.levels(s, results[s.id])).height}
    found = []
    for one in [one for one in series if one.id in own]:
        share, then = (
            min(ROWS_FOR_READINGS // len(own), EXACT_RESULTS),
            own[one.id]["time"].to_list(),
        )
        each = (
            share // CONTEXT_COST if one.parts else min(max(ROUNDS * one.nodes, share // 10), share)
        )
        fleet = samples.latest(db, [one.id], period, each, one.parts, then)
        found.append(nodes.reading(one, own[one.id], fleet))
    return Page(items=found)
