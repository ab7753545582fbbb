"""Sensors: temperature, power and clock, as evidence for results of about the same time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.analysis.observations.results import HOUR, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.model.state import GAUGES
from nodegauge.model.traits import SENSORS

# A reading this near a result is evidence for it.
REACH = HOUR
# A column does not name its unit. No clock is below the first figure in MHz, or the second in Hz.
LEAST_MEGAHERTZ, LEAST_HERTZ = 20, 2e7

# The readings of a series within REACH of each node and time (NaN for an undated result, which
# goes with undated readings): which of them each belongs to, how far off it is, and its value.
Near = Callable[[Sequence[str], Floats], tuple[Ints, Floats, Floats]]
# A sensor's benchmark, metric and unit.
Name = tuple[str, str, str]


def is_sensor(series: JudgedSeries) -> bool:
    return series.quantity == "sensor" and series.unit in SENSORS


@dataclass(frozen=True, slots=True)
class Sensors:
    """A machine's sensor series, read only where a fault asks for them."""

    sources: Sequence[tuple[JudgedSeries, Near]] = field(default_factory=list)

    def beside(
        self, series: JudgedSeries, nodes: Sequence[str], times: Floats
    ) -> dict[Name, Floats]:
        """Each sensor's figure for these results, or NaN. Of many parts the worst counts."""
        found: dict[Name, Floats] = {}
        for unit in SENSORS:
            sources = [one for one in self.sources if one[0].unit == unit]
            # What was read while this very benchmark ran says more than what another one saw.
            own = [one for one in sources if one[0].benchmark == series.benchmark]
            own = [one for one in own if one[0].tags == series.tags] or own
            worst = np.fmax if unit == "degC" else np.fmin
            for sensor, near in sorted(own or sources, key=lambda one: one[0].key):
                which, away, value = near(nodes, times)
                nearest = np.full(len(nodes), np.inf)
                np.minimum.at(nearest, which, away)
                name, counts = (sensor.benchmark, sensor.metric, unit), away == nearest[which]
                figures = found.setdefault(name, np.full(len(nodes), np.nan))
                worst.at(figures, which[counts], value[counts])
        return found


def near_in(rows: Results) -> Near:
    """For a sensor's series that is held in memory."""
    codes = {name: code for code, name in enumerate(rows.runs.names.nodes)}
    time = np.nan_to_num(rows.time, nan=-np.inf)
    order = np.lexsort((time, rows.node))
    node, time, value = rows.node[order], time[order], rows.value[order]

    def near(nodes: Sequence[str], times: Floats) -> tuple[Ints, Floats, Floats]:
        times, found = np.nan_to_num(times, nan=-np.inf), []
        wanted = np.array([codes[name] for name in nodes])
        lows, highs = (np.searchsorted(node, wanted, side) for side in ("left", "right"))
        for low, high, moment in zip(lows.tolist(), highs.tolist(), times.tolist(), strict=True):
            own = time[low:high]
            first, last = (
                own.searchsorted(moment - REACH),
                own.searchsorted(moment + REACH, "right"),
            )
            found.append(np.arange(low + first, low + last))
        which, at = np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found)
        with np.errstate(invalid="ignore"):
            return which, np.nan_to_num(np.abs(time[at] - times[which])), value[at]

    return near


def number(text: str | None) -> float:
    try:
        value = float(text or "nan")
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan


def in_contexts(contexts: Sequence[Mapping[str, str]]) -> dict[Name, Floats]:
    """The readings that the collector, or a table's columns, put beside the results."""
    found = {}
    for key in sorted(GAUGES.keys() & set[str]().union(*contexts)):
        values = np.array([number(context.get(key)) for context in contexts])
        if GAUGES[key] == "Hz":
            sizes = [values < LEAST_MEGAHERTZ, values < LEAST_HERTZ / 1e3, values < LEAST_HERTZ]
            values = values * np.select(sizes, [1e9, 1e6, 1e3], 1)
        found["", key, GAUGES[key]] = values
    return found
