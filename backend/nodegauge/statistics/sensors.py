"""A node's temperature, clock and power over time, beside the fleet's."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import polars as pl

from nodegauge.analysis.observations.sensors import in_contexts
from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import SensorHistory
from nodegauge.model.traits import SENSORS
from nodegauge.statistics.timeline import timeline

STRAGGLERS = 0.25

Results = Sequence[tuple[datetime, float, Mapping[str, str]]]


def beside(series: Series, every: Sequence[Series]) -> list[Series]:
    """A sensor series for each unit and metric; if it can be, one read while `series` ran."""
    sensors = [one for one in every if one.quantity == "sensor" and one.unit in SENSORS]
    chosen: list[Series] = []
    for unit in SENSORS:
        of_unit = [one for one in sensors if one.unit == unit and one.id != series.id]
        own = [one for one in of_unit if one.benchmark == series.benchmark]
        own = [one for one in own if one.tags == series.tags] or own or of_unit
        chosen += {one.metric: one for one in reversed(own)}.values()
    return chosen


def of_series(sensor: Series, own: Results, fleet: pl.DataFrame) -> SensorHistory:
    readings = pl.DataFrame({"time": [row[0] for row in own], "value": [row[1] for row in own]})
    return _history(sensor, sensor.metric, sensor.unit, readings, fleet)


def of_contexts(series: Series, own: Results, fleet: pl.DataFrame) -> Iterator[SensorHistory]:
    """Readings that came with the results. `fleet` has a column for each of their keys."""
    times = [row[0] for row in own]
    for (_, key, unit), values in in_contexts([row[2] for row in own]).items():
        texts = [{key: text or ""} for text in fleet[f"context.{key}"]]
        theirs = pl.Series(in_contexts(texts).get(("", key, unit), []), dtype=pl.Float64)
        readings = pl.DataFrame({"time": times, "value": values}).drop_nans()
        if readings.height:
            yield _history(
                series, key, unit, readings, fleet.with_columns(value=theirs).drop_nans()
            )


def _history(
    series: Series, name: str, unit: str, own: pl.DataFrame, fleet: pl.DataFrame
) -> SensorHistory:
    worst = pl.max("value") if unit == "degC" else pl.min("value")
    usual = []
    if fleet.height:
        line = timeline(series, fleet.group_by("node", "time").agg(worst, pl.max("weight")))
        half = timedelta(seconds=line.step // 2)
        # The few stragglers between two sweeps are not the fleet.
        fewest = STRAGGLERS * max(one.results for one in line.intervals)
        usual = [(i.time + half, i.quantiles.p50) for i in line.intervals if i.results >= fewest]
    return SensorHistory(name, unit, own.group_by("time").agg(worst).sort("time").rows(), usual)
