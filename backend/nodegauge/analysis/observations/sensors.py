"""Sensors: temperature, power and clock, as evidence for results of about the same time."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import evenly
from nodegauge.analysis.observations.results import DAY, HOUR, Results
from nodegauge.analysis.observations.series import Series
from nodegauge.model.finding import SensorReading
from nodegauge.model.traits import SENSORS

# A reading this near a result is evidence for it. The others' may be as far off as a sweep is long.
OWN_REACH, PEERS_REACH = HOUR, DAY / 2
MOST_ROWS = 100
_CACHED_DAYS = 16

READINGS = pl.Schema({"node": pl.String(), "time": pl.Float64(), "value": pl.Float64()})
# A series' readings from one time up to another, as READINGS.
Source = tuple[Series, Callable[[float, float], pl.DataFrame]]


def is_sensor(series: Series) -> bool:
    return series.quantity == "sensor" and series.unit in SENSORS


class Sensors:
    """A machine's sensor series, read a day at a time and only where a fault asks for them."""

    def __init__(self, sources: Sequence[Source] = ()) -> None:
        self._sources = sorted(sources, key=lambda source: source[0].key)
        self._day = lru_cache(_CACHED_DAYS)(self._read_day)

    def _read_day(self, day: int) -> list[pl.DataFrame]:
        return [read(day * DAY, (day + 1) * DAY) for _, read in self._sources]

    def at(self, rows: Results, nodes: Collection[str], time: float) -> list[SensorReading]:
        """Of these nodes and of the others in `rows`, which are in order of time."""
        around = rows[slice(*np.searchsorted(rows.time, [time - PEERS_REACH, time + PEERS_REACH]))]
        reach = OWN_REACH if len(nodes) == 1 else PEERS_REACH
        found = []

        def add(benchmark: str, metric: str, unit: str, frame: pl.DataFrame) -> None:
            is_own, away = pl.col("node").is_in(list(nodes)), (pl.col("time") - time).abs()
            everyone = around.node_names(around.node)
            own, others = frame.select(
                own=pl.col("value").filter(is_own, away <= reach).median(),
                others=pl.col("value")
                .filter(~is_own, pl.col("node").is_in(everyone), away <= PEERS_REACH)
                .median(),
            ).row(0)
            if own is not None:
                found.append(SensorReading(benchmark, metric, unit, own, others))

        days = sorted({int((time + side * PEERS_REACH) // DAY) for side in (-1, 1)})
        for (series, _), *frames in zip(self._sources, *map(self._day, days), strict=True):
            add(series.benchmark, series.metric, series.unit, pl.concat(frames))
        for unit, (key, frame) in _columns(around, nodes).items():
            add("", key, unit, frame)
        return found


def _columns(rows: Results, nodes: Collection[str]) -> dict[str, tuple[str, pl.DataFrame]]:
    """The readings that stand in the results' own context, by unit."""
    names = rows.runs.names.nodes
    codes = np.unique(rows.node)
    is_own = np.isin(rows.node, codes[[names[code] in nodes for code in codes.tolist()]])
    own = evenly(np.flatnonzero(is_own), MOST_ROWS)
    keys = set[str]().union(*rows.contexts(own)) & set(SENSORS.values())
    if not keys:
        return {}
    chosen = np.concatenate([own, evenly(np.flatnonzero(~is_own), MOST_ROWS)])
    contexts = rows.contexts(chosen)
    frame = pl.DataFrame({"node": [names[n] for n in rows.node[chosen]], "time": rows.time[chosen]})
    found = {}
    for unit, key in SENSORS.items():
        if key in keys:
            texts = pl.Series([context.get(key) for context in contexts], dtype=pl.String)
            values = texts.cast(pl.Float64, strict=False)
            # A column does not say whether its clock is in GHz or MHz.
            known = unit if unit != "Hz" else "1"
            found[known] = key, frame.with_columns(value=values).filter(values.is_finite())
    return found
