"""Axes in units that people use, which say which way is better."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from nodegauge.model.acceptance import ClauseOutcome
from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import Curve
from nodegauge.model.units import for_people, scale_for
from nodegauge_dash import words
from nodegauge_dash.figures.chart import label

# Values that span more than this ratio get a logarithmic axis.
LOG_SPAN = 25

TIME_AXIS = {"type": "date", "title": {"text": "time (UTC)"}, "showgrid": False}
# As a layout's `meta`: a zoom becomes the page's period, so that it is drawn from finer data.
ZOOM_SETS_PERIOD = {"period": True}


def when(time: datetime) -> str:
    """A time for Plotly, which knows no zones."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def short(number: float) -> float:
    """Enough digits to draw, in half the bytes."""
    return float(f"{number:.6g}")


def log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if len(decades) <= 4 else (1,)
    return [step * 10.0**decade for decade in decades[:: len(decades) // 9 + 1] for step in steps]


@dataclass(frozen=True)
class Scale:
    """Called with a value in base units, it gives the value on its `axis`."""

    divisor: float
    unit: str
    axis: dict[str, Any]

    def __call__(self, value: float) -> float:
        return short(value / self.divisor)

    def each(self, values: Iterable[float]) -> list[float]:
        return [self(value) for value in values]

    def text(self, value: float) -> str:
        return for_people(value, self.unit)


def scale(
    of: Series | Curve | ClauseOutcome, values: Sequence[float], log: bool | None = None
) -> Scale:
    """`log` None picks the kind of axis that fits the values."""
    ordered = sorted(values)
    low, high = ordered[0], ordered[-1]
    divisor, unit = scale_for(ordered[len(ordered) // 2], of.unit)
    is_log = 1e-200 < low <= high < 1e200 and (high / low > LOG_SPAN if log is None else log)
    name = f"{of.metric} ({unit})" if unit and not is_log else of.metric
    axis: dict[str, Any] = {"title": {"text": label(f"{name} · {words.direction(of.better)}")}}
    if is_log:
        ticks = log_ticks(low, high)
        axis |= {
            "type": "log",
            "tickvals": [tick / divisor for tick in ticks],
            "ticktext": [label(for_people(tick, of.unit)) for tick in ticks],
        }
    elif low == high and low:
        axis["range"] = sorted([0, 1.5 * low / divisor])
    return Scale(divisor, of.unit, axis)


def names_axis(names: Sequence[str], most: int = 24, **more: Any) -> dict[str, Any]:
    """Names at the positions 0, 1, ...; Plotly would read names such as "12" as numbers."""
    shown = range(0, len(names), math.ceil(len(names) / most) or 1)
    return {
        "tickvals": list(shown),
        "ticktext": [label(name) for name in words.apart([names[place] for place in shown], 24)],
        "ticks": "",
        "showgrid": False,
        "fixedrange": True,
        **more,
    }


def colour_bar(title: str, **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": label(title), "side": "right", "font": {"size": 11}},
        "thickness": 9,
        "outlinewidth": 0,
        "tickfont": {"size": 11},
        "xpad": 4,
        "ypad": 0,
        **more,
    }
