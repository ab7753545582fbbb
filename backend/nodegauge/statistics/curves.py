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
from nodegauge.model.statistics import Curve, Fit, Point, Split
from nodegauge.model.tags import as_number
from nodegauge.statistics import derived, weighted

# In a sweep of one of these, others often move along: ranks with nodes, threads against ranks.
COUNT_KEYS = ("nodes", "ranks", "ranks_per_node", "threads", "threads_per_core")
# A context key can have a new value in every run; of those, the commonest are kept.
MOST_POINTS = 200


@dataclass(frozen=True, slots=True)
class _Cell:
    """The results of one series at one value of the swept key."""

    series: Series
    x: str
    tags: dict[str, str]  # all others
    values: Floats
    per_watt: float | None


def _cells(
    series: Series, sample: pl.DataFrame, x: str, split: str | None, power: Floats | None
) -> list[_Cell]:
    def column(key: str | None) -> pl.Expr:
        if key in series.tags or f"context.{key}" not in sample.columns:
            return pl.lit(series.tags.get(key or ""), pl.String)
        return pl.col(f"context.{key}")

    groups: Sequence[tuple[str | None, str | None, Sequence[float] | Floats]]
    if f"context.{x}" in sample.columns or f"context.{split}" in sample.columns:
        grouped = (
            sample.with_columns(x=column(x), by=column(split)).group_by("x", "by").agg("value")
        )
        groups = grouped.sort(pl.col("value").list.len(), "x", "by").tail(MOST_POINTS).rows()
    else:
        groups = [(series.tags.get(x), None, sample["value"].to_numpy())]
    others = {key: value for key, value in series.tags.items() if key != x}
    return [
        _Cell(
            series,
            at,
            others | ({split: by} if split and by else {}),
            np.asarray(values),
            derived.work_per_watt(values, power) if power is not None else None,
        )
        for at, by, values in groups
        if at is not None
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
        + [float(np.median(cell.values))]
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
            len(cell.values),
            weighted.quantiles(cell.values),
            cell.per_watt,
        )
        for cell in cells
    ]
    one = cells[0].series
    tags = _without(cells[0].tags, followers)
    curve = Curve(
        one.machine, one.benchmark, one.metric, one.unit, one.better, one.origin, tags, points
    )
    return _with_derived(replace(curve, best_split=split), x, cells)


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
        watts = None if power is None else power["value"].to_numpy()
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
