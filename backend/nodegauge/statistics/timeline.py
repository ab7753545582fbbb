"""A series over time, and over the hours of the week."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import Hour, Interval, Quantiles, Timeline
from nodegauge.statistics import weighted

_HOUR, _DAY = 3600, 86400
STEPS = (1, 10, 60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR, _DAY, 2 * _DAY, 7 * _DAY)
MOST_INTERVALS, MOST_FINE_INTERVALS = 400, 1250


def step_for(seconds: int, most: int, sampled: bool = False) -> int:
    # A day's sample is stratified over the whole day, so only whole days have true weights.
    steps = [step for step in STEPS if step >= _DAY or not sampled or seconds < 7 * _DAY]
    fitting = [step for step in steps if seconds / step < most]
    return fitting[0] if fitting else (seconds // most // (7 * _DAY) + 1) * 7 * _DAY


def timeline(series: Series, sample: pl.DataFrame, most: int = MOST_INTERVALS) -> Timeline:
    """Every interval keeps its two extremes with their nodes, so no outlier is averaged away."""
    sample = sample.sort("value")
    values, weights = sample["value"].to_numpy(), sample["weight"].to_numpy()
    seconds = sample["time"].dt.epoch("s").to_numpy()
    step = step_for(int(np.ptp(seconds)), most, sampled=bool(weights.max() > 1))

    starts, lowest, group = np.unique(seconds // step, return_index=True, return_inverse=True)
    highest = len(group) - 1 - np.unique(group[::-1], return_index=True)[1]
    intervals = [
        Interval(
            datetime.fromtimestamp(start * step, UTC), round(count), Quantiles(*row), low, high
        )
        for start, count, row, low, high in zip(
            starts.tolist(),
            np.bincount(group, weights).tolist(),
            weighted.group_quantiles(values, weights, group, weighted.SHARES).tolist(),
            sample["node"].gather(lowest),
            sample["node"].gather(highest),
            strict=True,
        )
    ]

    # 1 January 1970 was a Thursday.
    hours, group = np.unique((seconds // _HOUR + 3 * 24) % (7 * 24), return_inverse=True)
    medians = weighted.group_quantiles(values, weights, group, np.array([0.5]))[:, 0]
    week = [
        Hour(hour // 24, hour % 24, round(count), median)
        for hour, count, median in zip(
            hours.tolist(), np.bincount(group, weights).tolist(), medians.tolist(), strict=True
        )
    ]
    overall = weighted.quantiles(values, weights)
    return Timeline(series, round(weights.sum()), overall, step, intervals, week)
