"""Statistics of series. Each route reads a bounded sample, however long the history is."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query

from nodegauge.analysis.observations.sensors import REACH
from nodegauge.api.access import Reader
from nodegauge.api.filters import NodeName, Time
from nodegauge.api.paging import Page
from nodegauge.api.series_filters import During, SeriesTags, Wanted, read_period, read_tags
from nodegauge.api.service import Db
from nodegauge.model.catalogue import Series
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
from nodegauge.statistics import (
    boots,
    comparison,
    curves,
    distribution,
    links,
    nodes,
    sensors,
    timeline,
)
from nodegauge.store import catalogue, samples
from nodegauge.store.measurements import Selection
from nodegauge.store.samples import EXACT_RESULTS, Period

router = APIRouter(prefix="/statistics", tags=["statistics"])

# How many series a request may select: few where each gets a chart, more where it gets a point.
FEW_SERIES, SOME_SERIES, MANY_SERIES = 12, 40, 2000
MOST_RATIOS = 200
# Looking up a result's context costs about five times as much as reading it.
RESULTS_WITH_CONTEXT = 6000
PAIR_RESULTS = 15_000
NODE_RUNS = 3000


def _by_series(sample: pl.DataFrame) -> dict[int, pl.DataFrame]:
    parts = sample.partition_by("series", as_dict=True)
    return {part["series"][0]: part for part in parts.values()}


def _ids(series: Sequence[Series]) -> list[int]:
    return [one.id for one in series]


def _share(budget: int, among: int) -> int:
    return max(budget // max(among, 1), 20)


@router.get("/distributions")
def list_distributions(
    wanted: Wanted,
    period: During,
    db: Db,
    of: Annotated[
        Literal["results", "nodes"], Query(description="nodes: their latest")
    ] = "results",
) -> Page[Distribution]:
    """Quantiles, robust coefficient of variation, histogram and outliers of each series."""
    series = wanted.find(db, SOME_SERIES if of == "results" else FEW_SERIES)
    if of == "results":
        found = _by_series(samples.throughout(db, _ids(series), period))
    else:
        every = {s.id: nodes.levels(samples.of_every_node(db, s, period)) for s in series}
        found = {key: sample for key, sample in every.items() if sample.height}
    return Page(items=[distribution.distribution(s, found[s.id]) for s in series if s.id in found])


@router.get("/spreads")
def list_spreads(wanted: Wanted, period: During, db: Db) -> Page[Spread]:
    """How much of each series' recent spread belongs to the node, the boot, the day and the run."""
    series = wanted.find(db, FEW_SERIES)
    each = _share(RESULTS_WITH_CONTEXT, len(series))
    found = [(s, samples.in_depth(db, s, period, each, distribution.SPREAD_KEYS)) for s in series]
    return Page(items=[distribution.spread(s, sample) for s, sample in found if sample.height])


@router.get("/timelines")
def list_timelines(wanted: Wanted, period: During, db: Db) -> Page[Timeline]:
    """Quantiles of each series over time, and its median in each hour of the week."""
    series = wanted.find(db, FEW_SERIES)
    found = _by_series(samples.throughout(db, _ids(series), period))
    return Page(items=[timeline.timeline(s, found[s.id]) for s in series if s.id in found])


@router.get("/rankings")
def list_rankings(wanted: Wanted, period: During, db: Db) -> Page[Ranking]:
    """Each node's latest result in each series, worst first."""
    found = [
        nodes.ranking(s, samples.of_every_node(db, s, period)) for s in wanted.find(db, FEW_SERIES)
    ]
    return Page(items=[ranking for ranking in found if ranking])


@router.get("/uptime-effects")
def list_uptime_effects(wanted: Wanted, period: During, db: Db) -> Page[UptimeEffect]:
    """Each series against uptime, the interval at which to reboot, and what reboots gave back."""
    series = wanted.find(db, FEW_SERIES)
    each = _share(RESULTS_WITH_CONTEXT, len(series))
    found = [(s, samples.in_depth(db, s, period, each, boots.BOOT_KEYS)) for s in series]
    return Page(items=[boots.uptime_effect(s, sample) for s, sample in found if sample.height])


@router.get("/links")
def list_links(wanted: Wanted, period: During, db: Db) -> Page[Links]:
    """The median of the latest pair results between each two switches."""
    series = wanted.find(db, FEW_SERIES)
    each = _share(PAIR_RESULTS, len(series))
    found = _by_series(samples.latest(db, _ids(series), period, each, links.PAIR_KEYS))
    matrices = [links.links(s, found[s.id]) for s in series if s.id in found]
    return Page(items=[matrix for matrix in matrices if matrix])


@router.get("/curves")
def list_curves(
    x: Annotated[str, Query(description="The tag or context key to sweep")],
    wanted: Wanted,
    period: During,
    db: Db,
    split: Annotated[str | None, Query(description="A key whose values get a curve each")] = None,
) -> Page[Curve]:
    """Series against one key. Where they apply: the half-bandwidth message size, the count that
    saturates, OpenMP and frequency fits, scaling efficiency, the best split, and work per watt."""
    x, split = spell_key(x)[0], spell_key(split)[0] if split else None
    series = [s for s in wanted.find(db, MANY_SERIES) if x in s.tags or x in s.context]
    of_benchmark = replace(wanted.selection, metric=None)
    powers = curves.power_of(series, catalogue.find_series(db, of_benchmark, limit=5 * MANY_SERIES))
    keys = sorted({k for s in series for k in (x, split) if k in s.context and k not in s.tags})
    ids = list({*_ids(series), *powers.values()})
    each = _share(RESULTS_WITH_CONTEXT if keys else EXACT_RESULTS, len(ids))
    found = _by_series(samples.latest(db, ids, period, each, keys))
    return Page(items=curves.curves(series, found, powers, x, split if split != x else None))


@router.get("/comparison")
def get_comparison(
    machine: str,
    caller: Reader,
    period: During,
    db: Db,
    tag: SeriesTags = [],  # noqa: B006 (FastAPI copies defaults)
    against: Annotated[str | None, Query(description="The baseline; by default the same")] = None,
    against_tag: SeriesTags = [],  # noqa: B006
    against_since: Time = None,
    against_until: Time = None,
    benchmark: str | None = None,
    per: Annotated[Literal["series", "metric"], Query(description="One ratio for each")] = "series",
) -> Comparison:
    """A machine, configuration or period over another, from the latest results of either."""
    sides = [
        Selection(
            caller.scope(name), benchmark=benchmark and benchmark.lower(), tags=read_tags(tags)
        )
        for name, tags in ((machine, tag), (against or machine, against_tag))
    ]
    periods = (period, read_period(against_since, against_until))
    ours, theirs = (
        [one for one in catalogue.find_series(db, side, limit=5 * MANY_SERIES) if when.meets(one)]
        for side, when in zip(sides, periods, strict=True)
    )
    pairs = comparison.pairs(ours, theirs, {*sides[0].tags, *sides[1].tags}, per == "metric")
    shown = pairs[:MOST_RATIOS]
    ids = ([pair.series.id for pair in shown], [pair.against.id for pair in shown])
    # Most series are small, and leave their share of the budget to the large ones.
    large = sum(max(pair.series.results, pair.against.results) > 100 for pair in shown)
    each = _share(EXACT_RESULTS // 2, large)
    left, right = (
        _by_series(samples.latest(db, sorted(set(side)), when, each))
        for side, when in zip(ids, periods, strict=True)
    )
    ratios = [
        comparison.ratio(pair, left[pair.series.id], right[pair.against.id])
        for pair in shown
        if pair.series.id in left and pair.against.id in right
    ]
    contexts = (
        samples.contexts(db, side[:5], when, 100) for side, when in zip(ids, periods, strict=True)
    )
    return Comparison(len(pairs), [r for r in ratios if r], comparison.differences(*contexts))


@router.get("/histories")
def list_histories(node: NodeName, wanted: Wanted, period: During, db: Db) -> Page[History]:
    """A node's results in each series, with its reboots and the changes in its context."""
    series = wanted.find(db, FEW_SERIES)
    found = [(s, samples.of_node(db, s, node, period, NODE_RUNS)) for s in series]
    return Page(items=[nodes.history(s, rows) for s, rows in found if rows])


@router.get("/sensors")
def list_sensors(node: NodeName, wanted: Wanted, period: During, db: Db) -> Page[SensorHistory]:
    """A node's temperature, clock and power beside its results in one series, with the fleet's."""
    found: dict[str, SensorHistory] = {}
    for series in wanted.find(db, 1):
        if not (own := samples.of_node(db, series, node, period, NODE_RUNS)):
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
                fleet = samples.throughout(db, [sensor.id], then)
                found[sensor.metric] = sensors.of_series(sensor, read, fleet)
    return Page(items=list(found.values()))


@router.get("/readings")
def list_readings(machine: str, node: NodeName, caller: Reader, db: Db) -> Page[Reading]:
    """A node's latest result in each of its series, beside the fleet's median at that time."""
    machine = caller.scope(machine)
    own = samples.latest_of_node(db, machine, node, NODE_RUNS // 10)
    if not own:
        return Page(items=[])
    series = catalogue.find_series(db, Selection(machine), list(own), MOST_RATIOS)
    each = _share(EXACT_RESULTS // 2, len(series))
    ends = [own[one.id][0] for one in series]
    fleet = _by_series(samples.latest(db, _ids(series), Period(), each, up_to=ends))
    return Page(items=[nodes.reading(s, *own[s.id], fleet[s.id]) for s in series if s.id in fleet])
