"""Ratios with their intervals."""

from collections.abc import Sequence
from typing import Any

from nodegauge.model.statistics import Ratio
from nodegauge.model.units import for_people
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import (
    MAIN,
    PLAIN,
    WORSE,
    Chart,
    Trace,
    hover,
    label,
    width_beside,
)
from nodegauge_dash.figures.distributions import row_labels

MOST_ROWS = 16
# A difference under this is of no consequence, however certain it is.
NOTABLE = 0.01
_COLOURS = {"better": MAIN, "worse": WORSE, "alike or unclear": PLAIN}


def outcome(ratio: Ratio) -> str:
    """Two single results have no interval; they are taken as they stand."""
    certain = ratio.verdict != "unclear" or ratio.low is None
    if not certain or abs(ratio.effect) < NOTABLE or ratio.series.better == "neither":
        return "alike or unclear"
    return "better" if ratio.effect > 0 else "worse"


def interval(ratio: Ratio) -> str:
    if ratio.low is None or ratio.high is None:
        return "no repeats"
    return f"{ratio.low:#.3g} to {ratio.high:#.3g}"


def main_ones(ratios: Sequence[Ratio]) -> list[Ratio]:
    """Each metric's main series: a sweep of forty sizes should not outvote all else."""
    firsts: dict[tuple[str, str], Ratio] = {}
    for one in ratios:
        firsts.setdefault((one.series.benchmark, one.series.metric), one)
    return list(firsts.values())


def _gain(ratio: Ratio, value: float | None) -> float:
    """A ratio, or an end of its interval, turned so that more is better."""
    value = min(max(value or ratio.ratio, 1e-30), 1e30)
    return 1 / value if ratio.series.better == "lower" else value


def _dots(shown: Sequence[Ratio], name: str, low: float, high: float) -> Trace:
    rows = [(place, one) for place, one in enumerate(shown) if outcome(one) == name]
    gains = [_gain(one, one.ratio) for _, one in rows]
    ends = [sorted([_gain(one, one.low), _gain(one, one.high)]) for _, one in rows]
    return {
        "type": "scatter",
        "name": name,
        "x": [axes.short(gain) for gain in gains],
        "y": [place for place, _ in rows],
        "mode": "markers",
        "marker": {
            "color": _COLOURS[name],
            "size": 10,
            "symbol": ["circle-open" if one.unlike else "circle" for _, one in rows],
            "line": {"width": 2, "color": _COLOURS[name]},
        },
        # An interval from two or three results can be far wider than the chart.
        "error_x": {
            "array": [min(end[1], high) - gain for gain, end in zip(gains, ends, strict=True)],
            "arrayminus": [gain - max(end[0], low) for gain, end in zip(gains, ends, strict=True)],
            "color": _COLOURS[name],
            "width": 0,
        },
        "hovertext": [
            hover(
                f"{for_people(one.value, one.series.unit)} against "
                f"{for_people(one.against_value, one.series.unit)}",
                f"ratio {words.times(one.ratio)} ({interval(one)})",
                words.keys(one.series.tags),
            )
            for _, one in rows
        ],
        "hoverinfo": "text",
    }


def forest(ratios: Sequence[Ratio], title: str) -> Chart:
    """A row per ratio, better to the right. Of many, the main ones that differ most."""
    main = {id(one) for one in main_ones(ratios)}
    by_merit = sorted(ratios, key=lambda one: (id(one) not in main, -abs(one.effect)))
    shown = sorted(by_merit[:MOST_ROWS], key=lambda one: _gain(one, one.ratio))
    ends = [1, *(_gain(one, one.ratio) for one in shown)]
    low, high = min(ends) / 1.08, max(ends) * 1.08
    traces = [_dots(shown, name, low, high) for name in _COLOURS]
    x_axis: dict[str, Any] = {"title": {"text": label(title, 110)}, "ticksuffix": "×"}
    if high / low > 5:
        ticks = axes.log_ticks(low, high)
        x_axis |= {"type": "log", "tickvals": ticks, "ticktext": [f"{t:g}×" for t in ticks]}
    metrics = [f"{one.series.benchmark} {one.series.metric}" for one in shown]
    names = row_labels(metrics, [one.series.tags for one in shown])
    even = {"type": "line", "x0": 1, "x1": 1, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    layout = {
        "xaxis": x_axis,
        "yaxis": {"tickvals": list(range(len(shown))), "ticktext": names, "fixedrange": True}
        | {"range": [len(shown) - 0.4, -0.6]},
        "shapes": [even | {"line": {"color": PLAIN, "width": 1.5}}],
        "showlegend": True,
    }
    return Chart(
        traces,
        layout,
        [
            *("benchmark", "metric", "tags", "against_tags", "unit"),
            *("value", "against_value", "ratio", "low", "high", "verdict"),
            *("results", "against_results"),
        ],
        lambda: (
            (
                *(r.series.benchmark, r.series.metric, words.keys(r.series.tags)),
                *(words.keys(r.against.tags), r.series.unit, r.value, r.against_value),
                *(r.ratio, r.low, r.high, r.verdict, r.results, r.against_results),
            )
            for r in ratios
        ),
        height=110 + 34 * len(shown),
        least_width=width_beside(names),
    )
