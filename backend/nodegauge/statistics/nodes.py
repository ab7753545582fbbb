"""Nodes beside one another, and one node over time."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import robust_sd
from nodegauge.model.catalogue import PART_KEYS, Series
from nodegauge.model.state import READINGS
from nodegauge.model.statistics import ContextChange, History, Level, PartResult, Ranking, Reading
from nodegauge.model.tags import as_number
from nodegauge.statistics import weighted

# Context that differs from run to run, or from node to node, without anything having changed.
PASSING_KEYS = frozenset(
    {"job", "boot_id", "uptime", "peer", "peer_switch", "busy", "campaign", "source", "origin"}
) | {*PART_KEYS, *READINGS}
MOST_CHANGES = 50
# A node's parts are tested within this time. One that was not has been taken out.
ONE_TEST = timedelta(hours=1)
_LONGEST_UPTIME = 20 * 365 * 86400


def levels(series: Series, sample: pl.DataFrame) -> pl.DataFrame:
    """A row per node: its latest result, or the latest of its worst socket, device or core."""
    keys = [key for key in PART_KEYS if f"context.{key}" in sample.columns]
    named = [pl.lit(f"{key} ") + pl.col(f"context.{key}") for key in keys]
    part = pl.concat_str(*named, pl.lit(None, pl.String), separator=", ", ignore_nulls=True)
    time, lower = pl.col("time"), series.better == "lower"
    # Results of one time are repeats, unless they are of parts that the sample does not name.
    value = (pl.max if lower else pl.min) if series.parts and not keys else pl.median
    return (
        sample.with_columns(part=part.replace("", None))
        .filter(weighted.ONE_NODE)
        .filter(time == time.max().over("node", "part"), time > time.max().over("node") - ONE_TEST)
        .group_by("node", "part")
        .agg(pl.first("time"), value("value"), weight=1.0)
        .sort("value", "part", "node", descending=[lower, False, False])
        .unique("node", keep="first", maintain_order=True)
    )


def ranking(series: Series, sample: pl.DataFrame) -> Ranking | None:
    latest = levels(series, sample)
    if latest.is_empty():
        return None
    values, centre = latest["value"].to_numpy(), weighted.median(latest)
    latest = latest.with_columns(deviation=weighted.deviation(values, centre, series.better))
    rows = latest.sort("deviation", "node").select("node", "time", "value", "deviation", "part")
    robust_cv = robust_sd(values) / abs(centre) if centre and len(values) >= 3 else None
    ranked = [Level(*row) for row in rows.iter_rows()]
    return Ranking(series, sample["time"].sort()[0], centre, robust_cv, ranked)


def reading(series: Series, own: pl.DataFrame, fleet: pl.DataFrame) -> Reading:
    """From a node's row of `levels`, and the results of all nodes up to about then."""
    node, part, time, value, _ = own.row(0)
    then = pl.concat([own, levels(series, fleet.filter(pl.col("node") != node))])
    centre = weighted.median(then)
    deviation = float(weighted.deviation(np.array([value]), centre, series.better)[0])
    return Reading(series, time, value, centre, deviation, part, then.height)


def _uptime(context: Mapping[str, str]) -> float | None:
    uptime = as_number("uptime", context.get("uptime", ""))
    return uptime if uptime is not None and 0 <= uptime < _LONGEST_UPTIME else None


def _rebooted(before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    if "boot_id" in before and "boot_id" in after:
        return before["boot_id"] != after["boot_id"]
    then, now = _uptime(before), _uptime(after)
    return then is not None and now is not None and now < then


def history(series: Series, rows: Sequence[tuple[datetime, float, dict[str, str]]]) -> History:
    """From a node's results with their context, oldest first."""
    results, reboots = [], []
    changes: dict[str, list[ContextChange]] = {}
    known: dict[str, str] = {}
    previous: datetime | None = None
    for time, value, context in rows:
        part = ", ".join(f"{key} {context[key]}" for key in PART_KEYS if key in context)
        results.append(PartResult(time, part or None, value))
        if time == previous:
            continue
        if previous and _rebooted(known, context):
            reboots.append(max(previous, time - timedelta(seconds=_uptime(context) or 0)))
        for key in context.keys() & known.keys() - PASSING_KEYS:
            if context[key] != known[key]:
                change = ContextChange(time, key, known[key], context[key])
                changes.setdefault(key, []).append(change)
        known |= context
        previous = time
    # A key that changes in most runs, such as a measured frequency, marks no event.
    often = max(3, len({result.time for result in results}) // 4)
    rare = [change for of_key in changes.values() if len(of_key) <= often for change in of_key]
    rare.sort(key=lambda change: (change.time, change.key))
    return History(series, results, reboots, rare[-MOST_CHANGES:])
