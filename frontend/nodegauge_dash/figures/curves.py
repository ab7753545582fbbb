"""A metric against a key, as lines or as a map over two keys."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any

from nodegauge.model.hostlist import natural_order
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Curve, Point
from nodegauge.model.tags import SIZE_KEYS, as_number
from nodegauge.model.units import for_people
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import (
    CACHE,
    CATEGORIES,
    DASHES,
    MAIN,
    PLAIN,
    Chart,
    Trace,
    faded,
    hover,
    label,
)
from nodegauge_dash.figures.distributions import QUANTILE_NAMES

_LEVEL_DASHES = ("dash", "dashdot", "longdash", "dot")


def key_text(key: str, value: str) -> str:
    """A tag's value as people write it: `2.4 GHz`, `64 KiB`."""
    number = as_number(key, value)
    if number is None:
        return value
    if key in SIZE_KEYS and not value.endswith(("MB", "GB", "TB")):
        power = min(4, int(math.log(number, 1024) + 1e-9)) if number >= 1 else 0
        return (
            f"{float(f'{number / 1024**power:.3g}'):g} {['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}"
        )
    if key == "cpu_frequency":
        return for_people(number, "Hz")
    return words.span(number) if key == "uptime" else value


def per_watt(curves: Sequence[Curve]) -> list[Curve]:
    """The curves' work per watt, where power was measured."""

    def converted(point: Point) -> Point:
        factor = (point.per_watt or 0) / point.quantiles.p50
        marks = type(point.quantiles)(*(value * factor for value in astuple(point.quantiles)))
        return Point(point.x, point.number, point.tags, point.results, marks, span=point.span)

    return [
        replace(curve, metric=f"{curve.metric} per watt", unit=f"{curve.unit}/W", points=points)
        for curve in curves
        if (points := [converted(p) for p in curve.points if p.per_watt and p.quantiles.p50])
    ]


def _x_axis(curves: Sequence[Curve], x: str) -> tuple[dict[str, float], dict[str, Any]]:
    """Where each value of the key stands, and the axis."""
    points = {point.x: point for curve in curves for point in curve.points}
    numbers = {text: point.number for text, point in points.items() if point.number is not None}
    title = {"text": label(x.replace("_", " "))}
    if len(numbers) < len(points):
        # Cache levels have no order in their names, but they have one in their speed.
        sign = -1 if curves[0].better == "higher" else 1
        by_speed = sorted(points, key=lambda text: sign * points[text].quantiles.p50)
        names = by_speed if x == "level" else sorted(points, key=natural_order)
        axis = axes.names_axis(names, title=title, range=[-0.5, len(names) - 0.5])
        return {name: place for place, name in enumerate(names)}, axis
    ordered = sorted(numbers, key=lambda text: numbers[text])
    smallest = min((number for number in numbers.values() if number > 0), default=0)
    is_log = numbers[ordered[0]] >= 0 and numbers[ordered[-1]] > axes.LOG_SPAN * smallest > 0
    # An empty message has no place on a logarithmic axis, so it stands just left of the smallest.
    places = {text: max(n, smallest / 2) if is_log else n for text, n in numbers.items()}
    along = {text: math.log(place) if is_log else place for text, place in places.items()}
    ticks = ordered[:1]
    for text in ordered:
        if along[text] - along[ticks[-1]] >= (along[ordered[-1]] - along[ordered[0]]) / 12.5 > 0:
            ticks.append(text)
    return places, {
        "type": "log" if is_log else "linear",
        "title": title,
        "tickvals": [places[text] for text in ticks],
        "ticktext": [label(key_text(x, text)) for text in ticks],
    }


def _guides(curve: Curve, places: dict[str, float], scale: axes.Scale) -> Iterator[Trace]:
    if ideal := [(point.x, point.ideal) for point in curve.points if point.ideal]:
        yield {"x": [places[x] for x, _ in ideal], "y": scale.each(value for _, value in ideal)}
    if fit := curve.fit:
        x = [places[point.x] for point in curve.points]
        terms = [math.sqrt(max(one, 0)) if fit.form == "sqrt" else one for one in x]
        yield {"x": x, "y": scale.each(fit.slope * term + fit.intercept for term in terms)}


def _span_text(x: str, point: Point) -> str:
    if not point.span:
        return ""
    low, high = (key_text(x, f"{end:f}".rstrip("0").rstrip(".")) for end in point.span)
    return f" from {low} to {high}"


def table_rows(curves: Sequence[Curve]) -> Iterator[tuple[object, ...]]:
    for c in curves:
        for point in c.points:
            tags = words.keys(c.tags | point.tags)
            head = (c.machine, c.origin, c.metric, tags, point.x, c.unit, point.results)
            yield (*head, *astuple(point.quantiles), *(point.span or (None, None)))


def table_columns(x: str) -> list[str]:
    return [
        "machine",
        "origin",
        "metric",
        "tags",
        x,
        "unit",
        "results",
        *QUANTILE_NAMES,
        "from",
        "to",
    ]


def _styles(curves: Sequence[Curve], colour_by: str | None) -> list[tuple[str, str]]:
    """A colour per value of `colour_by`, or else per curve; dashes tell the rest apart."""
    values = [
        c.machine if colour_by == "machine" else c.tags.get(colour_by, "") if colour_by else str(n)
        for n, c in enumerate(curves)
    ]
    distinct = list(dict.fromkeys(values))
    fixed = {"flat": MAIN, "cache": CACHE, "": PLAIN} if colour_by == "memory_mode" else {}
    return [
        (
            fixed.get(value) or CATEGORIES[(distinct.index(value) + bool(fixed)) % len(CATEGORIES)],
            DASHES[(values[:n].count(value) + distinct.index(value) // len(CATEGORIES)) % 3],
        )
        for n, value in enumerate(values)
    ]


def lines(
    curves: Sequence[Curve],
    names: Sequence[str],
    x: str,
    colour_by: str | None = None,
    log: bool | None = None,
    height: int = 420,
    levels: Sequence[tuple[str, float]] = (),
) -> Chart:
    """Medians, with a bar from the lowest to the highest result, and any fit or ideal.

    `levels` are named values to draw across it.
    """
    places, x_axis = _x_axis(curves, x)
    medians = [point.quantiles.p50 for curve in curves for point in curve.points]
    scale = axes.scale(curves[0], medians + [value for _, value in levels], log)
    traces: list[Trace] = [
        {"type": "scatter", "mode": "lines", "hoverinfo": "name", "name": label(name)}
        | {"x": [min(places.values()), max(places.values())], "y": [scale(value)] * 2}
        | {"line": {"color": PLAIN, "width": 1.3, "dash": _LEVEL_DASHES[n % len(_LEVEL_DASHES)]}}
        for n, (name, value) in enumerate(levels)
    ]
    styles = _styles(curves, colour_by)
    for group, (curve, name, (colour, dash)) in enumerate(zip(curves, names, styles, strict=True)):
        points = sorted(curve.points, key=lambda point: places[point.x])
        marks = [point.quantiles for point in points]
        traces += [
            guide
            | {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "showlegend": False}
            | {"line": {"color": faded(colour, 0.6), "width": 1.3, "dash": "dot"}}
            | {"legendgroup": str(group)}
            for guide in _guides(curve, places, scale)
        ]
        traces.append(
            {
                "type": "scatter",
                "name": label(name, 110),
                "legendgroup": str(group),
                "x": [places[point.x] for point in points],
                "y": scale.each(mark.p50 for mark in marks),
                "mode": "markers" if curve.fit else "lines+markers",
                "line": {"color": colour, "width": 2, "dash": dash},
                "marker": {"size": 9, "symbol": "diamond"}
                if curve.origin == "published"
                else {"size": 6},
                "error_y": {
                    "array": scale.each(mark.max - mark.p50 for mark in marks),
                    "arrayminus": scale.each(mark.p50 - mark.min for mark in marks),
                    "color": faded(colour, 0.4),
                    "width": 0,
                },
                "hovertext": [
                    hover(
                        f"{scale.text(point.quantiles.p50)} at {key_text(x, point.x)}",
                        name,
                        words.keys(point.tags),
                        f"efficiency {point.efficiency:.0%}" if point.efficiency else "",
                        counted(point.results, "result") + _span_text(x, point),
                    )
                    for point in points
                ],
                "hoverinfo": "text",
            }
        )
    layout = {
        "xaxis": x_axis,
        "yaxis": scale.axis,
        "showlegend": True,
        "legend": {"tracegroupgap": 0},
    }
    return Chart(traces, layout, table_columns(x), lambda: table_rows(curves), height)


def grid(curves: Sequence[Curve], x: str, y: str) -> Chart:
    """One machine's results over two keys. The curves differ in no other."""
    cells = {(p.x, (c.tags | p.tags)[y]): p.quantiles.p50 for c in curves for p in c.points}
    across, down = (
        sorted({cell[side] for cell in cells}, key=lambda v: (as_number(key, v) or 0, v))
        for side, key in enumerate((x, y))
    )
    scale = axes.scale(curves[0], list(cells.values()))
    bar = axes.colour_bar("") | {"title": scale.axis["title"] | {"side": "right"}}
    shade: Callable[[float], float] = float
    if scale.axis.get("type") == "log":
        shade = math.log10
        bar |= {
            "tickvals": list(map(shade, scale.axis["tickvals"])),
            "ticktext": scale.axis["ticktext"],
        }
    values = [[cells.get((a, d)) for a in across] for d in down]
    trace = {
        "type": "heatmap",
        "z": [[None if value is None else shade(scale(value)) for value in row] for row in values],
        "text": [["" if v is None else label(scale.text(v)) for v in row] for row in values],
        "texttemplate": "%{text}" if len(across) <= 14 and len(down) <= 14 else "",
        "textfont": {"size": 12},
        "hoverinfo": "text",
        "hoverongaps": False,
        "colorscale": [[0, faded(PLAIN, 0.12)], [1, faded(MAIN, 0.75)]],
        "reversescale": curves[0].better == "lower",
        "colorbar": bar,
        "xgap": 3,
        "ygap": 3,
    }
    layout = {
        f"{name}axis": axes.names_axis(
            [key_text(key, value) for value in ticks], title={"text": label(key.replace("_", " "))}
        )
        for name, key, ticks in (("x", x, across), ("y", y, down))
    }
    return Chart([trace], layout, table_columns(x), lambda: table_rows(curves), height=420)
