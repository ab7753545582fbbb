"""Nodes beside one another, and one node over time."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import median, robust_sd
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
_LONGEST_UPTIME = 20 * 365 * 86400


def levels(sample: pl.DataFrame) -> pl.DataFrame:
    """A row per node: the median of its results at its latest time, as of its two sockets."""
    return (
        sample.filter(weighted.ONE_NODE)
        .filter(pl.col("time") == pl.col("time").max().over("node"))
        .group_by("node", maintain_order=True)
        .agg(pl.first("time"), pl.median("value"), weight=1.0)
    )


def ranking(series: Series, sample: pl.DataFrame) -> Ranking | None:
    latest = levels(sample).drop("weight")
    if latest.is_empty():
        return None
    values = latest["value"].to_numpy()
    centre = median(values)
    latest = latest.with_columns(deviation=weighted.deviation(values, centre, series.better))
    ranked = [Level(*row) for row in latest.sort("deviation", "node").iter_rows()]
    robust_cv = robust_sd(values) / abs(centre) if centre and len(values) >= 3 else None
    return Ranking(series, sample["time"].sort()[0], centre, robust_cv, ranked)


def reading(series: Series, time: datetime, value: float, fleet: pl.DataFrame) -> Reading:
    centre = median(fleet["value"].to_numpy())
    deviation = float(weighted.deviation(np.array([value]), centre, series.better)[0])
    return Reading(series, time, value, centre, deviation)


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
