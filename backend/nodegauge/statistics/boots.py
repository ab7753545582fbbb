"""A series against uptime, and across reboots."""

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import median
from nodegauge.analysis.numerics.uptime import loss_against_uptime
from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import Aged, Reboot, UptimeClass, UptimeEffect
from nodegauge.statistics import weighted
from nodegauge.statistics.distribution import apart

BOOT_KEYS = ("boot_id", "uptime")
MOST_RESULTS = 1200
MOST_REBOOTS = 400


def _thinned(frame: pl.DataFrame, column: str, most: int) -> pl.DataFrame:
    """An even share of the rows, and all that stand alone in `column`."""
    if frame.height <= most:
        return frame
    even = np.linspace(0, frame.height - 1, most * 3 // 4).astype(np.int64)
    return frame[np.union1d(even, apart(frame[column].to_numpy(), most // 4))]


def _reboots(sample: pl.DataFrame) -> pl.DataFrame:
    runs = (
        sample.filter(weighted.ONE_NODE)
        .group_by("node", "time")
        .agg(after=pl.median("value"), boot=pl.first("context.boot_id"), uptime=pl.first("uptime"))
        .sort("node", "time")
    )
    new_boot = pl.coalesce(pl.col("boot") != pl.col("boot").shift(), pl.col("uptime").diff() < 0)
    return (
        runs.with_columns(before=pl.col("after").shift())
        .filter(new_boot & (pl.col("node") == pl.col("node").shift()), pl.col("before") > 0)
        .select("node", "time", "before", "after")
    )


def uptime_effect(series: Series, sample: pl.DataFrame) -> UptimeEffect:
    uptime = pl.col("context.uptime").cast(pl.Float64, strict=False)
    sample = sample.with_columns(uptime=pl.when(uptime.is_between(0, 1e10)).then(uptime))
    aged = sample.drop_nulls("uptime").select("node", "uptime", "value")
    fit = loss_against_uptime(aged["uptime"].to_numpy(), aged["value"].to_numpy(), series.better)

    def value_at(fresh: float, loss: float) -> float:
        return fresh / max(1 - loss, 1e-9) if series.better == "lower" else fresh * (1 - loss)

    classes = [
        UptimeClass(
            point.uptime, value_at(fit.fresh, point.loss), value_at(fit.fresh, point.fitted)
        )
        for point in (fit.points if fit else [])
        if fit
    ]
    reboots = _reboots(sample)
    ratios = (reboots["after"] / reboots["before"]).to_numpy()
    gain = float(weighted.deviation(np.array([median(ratios)]), 1, series.better)[0])
    return UptimeEffect(
        series,
        fresh=fit.fresh if fit else None,
        loss=fit.points[-1].fitted if fit and fit.clear else None,
        reboot_interval=fit.reboot_interval if fit else None,
        reboot_gain=gain if len(ratios) else None,
        classes=classes,
        results=[Aged(*row) for row in _thinned(aged, "value", MOST_RESULTS).iter_rows()],
        reboots=[Reboot(*row) for row in _thinned(reboots, "after", MOST_REBOOTS).iter_rows()],
    )
