"""A metric against a tag or context key, with the figures that evaluations derive from that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats
from nodegauge.model.catalogue import Series
from nodegauge.model.hostlist import natural_order
from nodegauge.model.measurement import keys_text
from nodegauge.model.statistics import Curve, Fit, Point, Quantiles, Split
from nodegauge.model.tags import as_number
from nodegauge.statistics import derived, weighted

# In a sweep of one of these, others often move along: ranks with nodes, threads against ranks.
COUNT_KEYS = ("nodes", "ranks", "ranks_per_node", "threads", "threads_per_core")
# A context key can have a new value in every run. Beyond so many, numbers are put in classes of
# equal size, and of other values the commonest are kept.
MOST_NUMBERS, CLASSES, MOST_WORDS = 60, 30, 200


@dataclass(frozen=True, slots=True)
class _Cell:
    """The results of one series at one value of the swept key."""

    series: Series
    x: str
    tags: dict[str, str]  # all others
    values: Floats
    results: int
    quantiles: Quantiles
    per_watt: float | None
    span: tuple[float, float] | None
    left_out: int  # of its whole series


def _grouped(key: str, texts: pl.Series) -> tuple[pl.Series, dict[str, tuple[float, float]]]:
    """The point that each value belongs to, if any, and the spans of points that are classes."""
    counts = texts.drop_nulls().alias("text").value_counts().sort("count", "text", descending=True)
    if counts.height <= MOST_NUMBERS:
        return texts, {}
    numbers = pl.Series([as_number(key, text) for text in counts["text"]], dtype=pl.Float64)
    if 2 * numbers.null_count() > counts.height:
        kept = counts["text"].head(MOST_WORDS)
        return texts.replace_strict(kept, kept, default=None), {}
    count, number = pl.col("count"), pl.col("number")
    classes = (
        counts.with_columns(number=numbers)
        .drop_nulls()
        .sort("number", "text")
        .group_by(((count.cum_sum() - count) * CLASSES // count.sum()).alias("class"))
        .agg(
            "text",
            middle=pl.col("text").filter(2 * count.cum_sum() >= count.sum()).first(),
            low=number.min(),
            high=number.max(),
        )
    )
    spans = {at: (low, high) for at, low, high in classes["middle", "low", "high"].rows()}
    members = classes.explode("text")
    return texts.replace_strict(members["text"], members["middle"], default=None), spans


def _cells(
    series: Series, sample: pl.DataFrame, x: str, split: str | None, power: float | None
) -> list[_Cell]:
    groups: dict[tuple[str | None, ...], pl.DataFrame] = {(series.tags.get(x), None): sample}
    spans: dict[str, tuple[float, float]] = {}
    if {f"context.{key}" for key in (x, split) if key not in series.tags} & set(sample.columns):

        def column(key: str | None) -> pl.Series:
            if key in series.tags or f"context.{key}" not in sample.columns:
                return pl.repeat(
                    series.tags.get(key or ""), len(sample), dtype=pl.String, eager=True
                )
            return sample[f"context.{key}"]

        (across, spans), (by, _) = _grouped(x, column(x)), _grouped(split or "", column(split))
        # A result whose value is too rare to be kept must not join those that have none.
        across = across.set(by.is_null() & column(split).is_not_null(), None)
        groups = sample.with_columns(x=across, by=by).partition_by("x", "by", as_dict=True)
    others = {key: value for key, value in series.tags.items() if key != x}
    left_out = round(sum(rows["weight"].sum() for (at, _), rows in groups.items() if at is None))
    return [
        _Cell(
            series,
            at,
            others | ({split: by} if split and by else {}),
            values,
            round(weights.sum()),
            marks,
            marks.p50 / power if power and power > 0 else None,
            spans.get(at),
            left_out,
        )
        for (at, by), rows in groups.items()
        if at is not None
        for values, weights in [(rows["value"].to_numpy(), rows["weight"].to_numpy())]
        for marks in [weighted.quantiles(values, weights)]
    ]


def _without(tags: Mapping[str, str], keys: Sequence[str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if key not in keys}


def _followers(family: Sequence[_Cell], free: Sequence[str]) -> Sequence[str]:
    """The most keys that can be let vary along a curve while each point stays one series."""
    varying = [key for key in free if len({cell.tags.get(key) for cell in family}) > 1]
    for size in range(len(varying), 0, -1):
        for keys in combinations(varying, size):
            places = {(cell.x, keys_text(_without(cell.tags, keys))) for cell in family}
            if len(places) == len(family):
                return keys
    return ()


def _best_split(family: Sequence[_Cell], x: str) -> Split | None:
    rows = [
        [
            as_number(key, (cell.tags | {x: cell.x}).get(key, "")) or 0
            for key in ("ranks", "threads")
        ]
        + [cell.quantiles.p50]
        for cell in family
    ]
    ranks, threads, values = np.array(rows).T
    one_size = len({(cell.tags | {x: cell.x}).get("nodes") for cell in family}) == 1
    if not one_size or not np.ptp(ranks) or not np.ptp(threads):
        return None
    best = derived.best_split(ranks, threads, values, family[0].series.better)
    return Split(best.ranks, best.threads, best.gain_over_worst) if best else None


def _with_derived(curve: Curve, x: str, cells: Sequence[_Cell]) -> Curve:
    numbers = [point.number for point in curve.points if point.number is not None]
    if len(numbers) < len(curve.points):
        return curve
    medians = [point.quantiles.p50 for point in curve.points]
    line, form = None, "linear"
    if x == "message_size" and curve.unit == "B/s":
        return replace(curve, half_bandwidth_size=derived.half_bandwidth_size(numbers, medians))
    if x == "cpu_frequency":
        each = np.repeat(numbers, [len(cell.values) for cell in cells])
        line = derived.frequency_fit(each, np.concatenate([cell.values for cell in cells]))
    elif x == "threads" and "overhead" in curve.metric:
        line, form = derived.openmp_fit(numbers, medians), "sqrt"
    elif x in COUNT_KEYS:
        if curve.better == "higher":
            curve = replace(curve, saturation=derived.saturating_ranks(numbers, medians))
        kind: Literal["strong", "weak"] = (
            "weak" if curve.tags.get("scaling") == "weak" else "strong"
        )
        if "scaling" in curve.tags or (x == "nodes" and curve.metric.endswith(("time", "flops"))):
            scaled = derived.scaling_efficiency(numbers, medians, curve.better, kind)
            at: dict[float | None, derived.ScalingPoint] = {one.count: one for one in scaled}
            points = [
                replace(point, ideal=at[point.number].ideal, efficiency=at[point.number].efficiency)
                if point.number in at
                else point
                for point in curve.points
            ]
            return replace(curve, points=points)
    if line is None:
        return curve
    shape: Literal["linear", "sqrt"] = "sqrt" if form == "sqrt" else "linear"
    return replace(curve, fit=Fit(shape, line.slope, line.intercept, line.r_squared))


def _curve(cells: list[_Cell], x: str, followers: Sequence[str], split: Split | None) -> Curve:
    cells.sort(key=lambda cell: (as_number(x, cell.x) or 0, natural_order(cell.x)))
    points = [
        Point(
            cell.x,
            as_number(x, cell.x),
            {key: cell.tags[key] for key in followers if key in cell.tags},
            cell.results,
            cell.quantiles,
            cell.per_watt,
            span=cell.span,
        )
        for cell in cells
    ]
    one = cells[0].series
    tags = _without(cells[0].tags, followers)
    curve = Curve(
        one.machine, one.benchmark, one.metric, one.unit, one.better, one.origin, tags, points
    )
    left_out = sum({cell.series.id: cell.left_out for cell in cells}.values())
    exact = all(cell.results == len(cell.values) for cell in cells)
    return _with_derived(replace(curve, best_split=split, left_out=left_out, exact=exact), x, cells)


def power_of(series: Sequence[Series], candidates: Sequence[Series]) -> dict[int, int]:
    """For each rate, the id of the series that holds the power drawn while it was measured."""
    watts = {
        (one.machine, one.benchmark, one.metric, keys_text(one.tags)): one.id
        for one in candidates
        if one.unit == "W"
    }
    return {
        one.id: watts[key]
        for one in series
        for metric in ("power", f"{one.metric}_power")
        if one.unit.endswith("/s")
        and (key := (one.machine, one.benchmark, metric, keys_text(one.tags))) in watts
    }


def curves(
    series: Sequence[Series],
    samples: Mapping[int, pl.DataFrame],
    powers: Mapping[int, int],
    x: str,
    split: str | None = None,
) -> list[Curve]:
    """Every other tag keeps curves apart, so no point pools two series. The longest come first."""
    free = [key for key in COUNT_KEYS if x in COUNT_KEYS and key not in (x, split)]
    families: dict[tuple[str, ...], list[_Cell]] = defaultdict(list)
    for one in series:
        if one.id not in samples:
            continue
        power = samples.get(powers.get(one.id, -1))
        watts = None if power is None else weighted.median(power)
        for cell in _cells(one, samples[one.id], x, split, watts):
            fixed = keys_text(_without(cell.tags, COUNT_KEYS if x in COUNT_KEYS else ()))
            families[one.machine, one.benchmark, one.metric, one.unit, fixed].append(cell)
    found = []
    for family in families.values():
        followers = _followers(family, free)
        best = _best_split(family, x) if x in ("ranks", "threads") else None
        lines: dict[str, list[_Cell]] = defaultdict(list)
        for cell in family:
            lines[keys_text(_without(cell.tags, followers))].append(cell)
        found += [_curve(cells, x, followers, best) for cells in lines.values()]
    return sorted(
        found, key=lambda one: (-len(one.points), one.machine, natural_order(keys_text(one.tags)))
    )
