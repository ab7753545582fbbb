"""What centres use today: three rules for nodes, and two change-point detectors for series."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Mask, robust_sd

RULES: dict[str, Callable[[Floats], Mask]] = {
    "5% rule": lambda speeds: speeds < 0.95 * np.median(speeds),
    "3 sigma": lambda speeds: speeds < speeds.mean() - 3 * speeds.std(ddof=1),
    "3.5 MAD": lambda speeds: speeds < np.median(speeds) - 3.5 * robust_sd(speeds),
}


def flagged(rule: str, table: pl.DataFrame, last: int | None = 3) -> set[str]:
    """The nodes that a rule flags in any series, by the median of their last runs on idle nodes."""
    speed = pl.when(pl.col("better") == "lower").then(1 / pl.col("value")).otherwise("value")
    idle = ~pl.col("context").str.contains('"busy"', literal=True)
    # Each device and core has a figure of its own; sockets are averaged, as they differ by design.
    part = pl.col("context").str.extract('"(?:device|core)":"([^"]*)"')
    runs = (
        table.filter(idle, pl.col("better") != "neither", pl.col("node").is_not_null())
        .group_by("benchmark", "metric", "node", "time", part=part)
        .agg(speed=speed.mean())
        .sort("time")
    )
    figures = runs.group_by("benchmark", "metric", "node", "part").agg(
        pl.col("speed").tail(last or runs.height).median()
    )
    return {
        node
        for series in figures.partition_by("benchmark", "metric")
        for node in series["node"].filter(RULES[rule](series["speed"].to_numpy()))
    }


def pelt(values: Floats) -> list[int]:
    """Least squares on logarithms with the modified BIC penalty, the default of R's changepoint."""
    import ruptures

    logs = np.log(values)
    scores = (logs - logs.mean()) / (robust_sd(np.diff(logs)) / math.sqrt(2))
    search = ruptures.KernelCPD("linear", min_size=5).fit(scores)
    return [int(at) for at in search.predict(pen=3 * math.log(len(values)))[:-1]]


def otava(values: Floats) -> list[int]:
    """With its defaults."""
    from otava.analysis import compute_change_points

    return [int(point.index) for point in compute_change_points(values.tolist())[0]]


DETECTORS = {"PELT": pelt, "Otava": otava}


def daily(table: pl.DataFrame) -> pl.DataFrame:
    """The first series as these detectors take it: one median a day."""
    first = table.filter(benchmark=table["benchmark"].min())
    first = first.filter(metric=first["metric"].min())
    return first.group_by(pl.col("time").dt.truncate("1d")).agg(pl.median("value")).sort("time")
