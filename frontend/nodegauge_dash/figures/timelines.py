"""Series over time: the fleet's band, a probe's tail, a node's own line, the week."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from nodegauge.model.plurals import counted
from nodegauge.model.statistics import History, Interval, PartResult, Timeline
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import (
    CACHE,
    CATEGORIES,
    DASHES,
    GOOD,
    MAIN,
    PLAIN,
    TAIL,
    WORSE,
    Chart,
    Trace,
    faded,
    hover,
    label,
)
from nodegauge_dash.figures.distributions import QUANTILE_NAMES, linked

MOST_SPELLS = 100
MOST_POINTS = 1500
# A line is broken where the results pause for this many times their usual distance.
GAP = 12


@dataclass(frozen=True)
class Spell:
    """A time to shade. Without an end it lasts to the edge of the chart."""

    since: datetime
    until: datetime | None
    colour: str
    name: str
    level: float | None = None  # the typical result within it


def _middle(timeline: Timeline, interval: Interval) -> str:
    return axes.when(interval.time + timedelta(seconds=timeline.step // 2))


def _shading(spells: Sequence[Spell], timeline: Timeline) -> list[dict[str, Any]]:
    step = timedelta(seconds=timeline.step)
    start, end = timeline.intervals[0].time, timeline.intervals[-1].time + step
    shown = [one for one in spells if one.since <= end and (one.until or end) >= start][
        :MOST_SPELLS
    ]
    return [
        {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        | {"x0": axes.when(max(one.since, start)), "x1": axes.when(min(one.until or end, end))}
        | {
            "fillcolor": faded(one.colour, 0.13),
            "line": {"width": 1, "color": faded(one.colour, 0.2)},
        }
        | {"name": one.name, "showlegend": all(one.name != other.name for other in shown[:place])}
        for place, one in enumerate(shown)
    ]


def _line(timeline: Timeline, quantile: str, scale: axes.Scale, name: str, colour: str) -> Trace:
    intervals = timeline.intervals
    distances = sorted(b.time - a.time for a, b in pairwise(intervals))
    x: list[str] = []
    y: list[float | None] = []
    texts: list[str] = []
    for place, one in enumerate(intervals):
        if place and one.time - intervals[place - 1].time > GAP * distances[len(distances) // 2]:
            x, y, texts = [*x, _middle(timeline, one)], [*y, None], [*texts, ""]
        value = getattr(one.quantiles, quantile)
        x.append(_middle(timeline, one))
        y.append(scale(value))
        basis = counted(one.results, "result")
        texts.append(hover(f"{name}: {scale.text(value)}", words.moment(one.time), basis))
    return {
        "type": "scatter",
        "name": label(name),
        "x": x,
        "y": y,
        "mode": "lines+markers" if len(x) < 60 or None in y else "lines",
        "line": {"color": colour, "width": 1.7},
        "marker": {"size": 7 if len(x) < 4 else 3},
        "hovertext": texts,
        "hoverinfo": "text",
    }


def _band(timeline: Timeline, scale: axes.Scale, name: str, colour: str) -> Trace:
    there, back = timeline.intervals, timeline.intervals[::-1]
    return {
        "type": "scatter",
        "name": name,
        "x": [_middle(timeline, one) for one in there + back],
        "y": scale.each([one.quantiles.p05 for one in there] + [one.quantiles.p95 for one in back]),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": faded(colour, 0.18),
        "line": {"width": 0},
        "hoverinfo": "skip",
    }


def _extremes(timeline: Timeline, scale: axes.Scale, node_link: str) -> Iterator[Trace]:
    """Each interval's best and worst result, where it stands out from the interval's band."""
    usual = timeline.quantiles.p75 - timeline.quantiles.p25
    points = [
        (one, value, node)
        for one in timeline.intervals
        for value, node in ((one.quantiles.min, one.min_node), (one.quantiles.max, one.max_node))
        if abs(value - one.quantiles.p50) > 3 * usual
    ]
    if points:
        yield {
            "type": "scatter",
            "name": "outliers",
            "x": [_middle(timeline, one) for one, _, _ in points],
            "y": scale.each(value for _, value, _ in points),
            "mode": "markers",
            "marker": {"size": 4, "color": WORSE, "opacity": 0.55},
            "hovertext": [
                hover(scale.text(value), node or "", words.moment(one.time))
                for one, value, node in points
            ],
            "hoverinfo": "text",
            "customdata": [linked(node) for _, _, node in points],
            "meta": {"link": node_link},
        }


def _chart(traces: list[Trace], layout: dict[str, Any], shown: Sequence[Timeline]) -> Chart:
    x_axis = layout.get("xaxis", axes.TIME_AXIS)
    if len(times := {one.time for line in shown for one in line.intervals}) == 1:
        # Around a single moment, Plotly would draw an axis of milliseconds.
        ends = [axes.when(min(times) + timedelta(hours=hours)) for hours in (-12, 12)]
        x_axis = x_axis | {"range": ends}
    return Chart(
        traces,
        layout | {"xaxis": x_axis, "showlegend": True, "legend": {"traceorder": "normal"}},
        ["machine", "metric", "tags", "unit", "time", "results", *QUANTILE_NAMES],
        lambda: (
            (
                *(line.series.machine, line.series.metric, words.keys(line.series.tags)),
                *(line.series.unit, one.time, one.results, *astuple(one.quantiles)),
            )
            for line in shown
            for one in line.intervals
        ),
        height=340,
    )


def _ends(*timelines: Timeline) -> list[float]:
    return [v for t in timelines for v in (t.quantiles.p01, t.quantiles.p50, t.quantiles.p99)]


def fleet(timeline: Timeline, spells: Sequence[Spell], node_link: str) -> Chart:
    scale = axes.scale(timeline.series, _ends(timeline))
    traces = [
        _band(timeline, scale, "5% to 95%", MAIN),
        _line(timeline, "p50", scale, "median", MAIN),
        *_extremes(timeline, scale, node_link),
    ]
    return _chart(traces, {"yaxis": scale.axis, "shapes": _shading(spells, timeline)}, [timeline])


def _too_short(spells: Sequence[Spell], timeline: Timeline, scale: axes.Scale) -> Iterator[Trace]:
    """A spell that fills less than an interval hardly moves its median, so it gets a mark."""
    short = [
        (one.since + (one.until - one.since) / 2, one.level)
        for one in spells
        if one.level and one.until and (one.until - one.since).total_seconds() < timeline.step
    ]
    if short:
        yield {
            "type": "scatter",
            "name": "median in a short spell",
            "x": [axes.when(time) for time, _ in short],
            "y": scale.each(level for _, level in short),
            "mode": "markers",
            "marker": {"size": 8, "color": MAIN, "symbol": "square"},
            "hovertext": [hover(scale.text(level), words.moment(time)) for time, level in short],
            "hoverinfo": "text",
        }


def probe(typical: Timeline, tail: Timeline | None, spells: Sequence[Spell], link: str) -> Chart:
    """The median and the slow tail: the probe's own p99 if it has one, else that of its runs."""
    shown = [typical, tail] if tail else [typical]
    scale = axes.scale(typical.series, _ends(*shown))
    slow = "p99" if typical.series.better == "lower" else "p01"
    traces = [_line(typical, "p50", scale, "median", MAIN)]
    if tail:
        traces.append(_line(tail, "p50", scale, "p99", TAIL))
    elif typical.results > 1.5 * len(typical.intervals):
        traces.insert(0, _line(typical, slow, scale, "p99 (slowest 1%)", TAIL))
    traces += _extremes(typical, scale, link)
    traces += _too_short(spells, typical, scale)
    shapes = _shading(spells, typical)
    return _chart(traces, {"yaxis": scale.axis | {"rangemode": "tozero"}, "shapes": shapes}, shown)


def several(
    timelines: Sequence[Timeline], names: Sequence[str], links: Sequence[str], log: bool | None
) -> Chart:
    scale = axes.scale(timelines[0].series, _ends(*timelines), log)
    traces = []
    for place, (timeline, name) in enumerate(zip(timelines, names, strict=True)):
        colour = CATEGORIES[place % len(CATEGORIES)]
        line = _line(timeline, "p50", scale, name, colour)
        line["legendgroup"] = str(place)
        line["line"]["dash"] = DASHES[place // len(CATEGORIES) % len(DASHES)]
        others = [_band(timeline, scale, "", colour), *_extremes(timeline, scale, links[place])]
        for trace in others:
            trace |= {"legendgroup": str(place), "showlegend": False}
            trace.get("marker", {})["color"] = colour
        traces += [*others, line]
    return _chart(traces, {"yaxis": scale.axis}, timelines)


def _thinned(results: Sequence[PartResult], most: int) -> list[PartResult]:
    """The lowest and the highest of each stretch."""
    size = 2 * len(results) // most + 1
    if size <= 2:
        return list(results)
    stretches = [
        sorted(results[i : i + size], key=lambda r: r.value) for i in range(0, len(results), size)
    ]
    return sorted((one for s in stretches for one in (s[0], s[-1])), key=lambda one: one.time)


def _node_lines(histories: Mapping[str, History], scale: axes.Scale) -> Iterator[Trace]:
    lines: dict[str, list[PartResult]] = {}
    of_pairs = any("peer" in history.series.context for history in histories.values())
    for node, history in histories.items():
        few_parts = len({result.part for result in history.results}) * len(histories) <= 7
        for result in history.results:
            name = f"{node} {result.part}" if result.part and few_parts else node
            lines.setdefault(name, []).append(result)
    for place, (name, every) in enumerate(lines.items()):
        results = _thinned(every, MOST_POINTS // len(lines))
        one_at_a_time = len({result.time for result in results}) == len(results) and not of_pairs
        yield {
            "type": "scatter",
            "name": label(name),
            "x": [axes.when(result.time) for result in results],
            "y": scale.each(result.value for result in results),
            "mode": "lines+markers" if one_at_a_time else "markers",
            "line": {"color": CATEGORIES[place % 7], "width": 1.5},
            "marker": {"size": 8 if len(results) < 4 else 5, "color": CATEGORIES[place % 7]},
            "hovertext": [
                hover(scale.text(one.value), name, one.part or "", words.moment(one.time))
                for one in results
            ],
            "hoverinfo": "text",
        }


def _marks(name: str, marks: Sequence[tuple[datetime, str]], symbol: str, colour: str) -> Trace:
    return {
        "type": "scatter",
        "name": name,
        "x": [axes.when(time) for time, _ in marks],
        "y": [0] * len(marks),
        "yaxis": "y2",
        "mode": "markers",
        "marker": {"symbol": symbol, "size": 10, "color": colour},
        "hovertext": [hover(text, words.moment(time)) for time, text in marks],
        "hoverinfo": "text",
    }


def against_fleet(
    timeline: Timeline, histories: Mapping[str, History], spells: Sequence[Spell]
) -> Chart:
    """Nodes over the fleet's band; below it a lane for one node's reboots and context changes."""
    own = [result.value for history in histories.values() for result in history.results]
    scale = axes.scale(timeline.series, own + _ends(timeline))
    traces = [
        _band(timeline, scale, "fleet, 5% to 95%", PLAIN),
        _line(timeline, "p50", scale, "fleet median", PLAIN),
        *_node_lines(histories, scale),
    ]
    layout: dict[str, Any] = {"yaxis": scale.axis, "shapes": _shading(spells, timeline)}
    first = next(iter(histories.values()))
    if len(histories) == 1 and (first.reboots or first.changes):
        changed: dict[datetime, list[str]] = {}
        for change in first.changes:
            changed.setdefault(change.time, []).append(
                f"{change.key} {change.before} → {change.after}"
            )
        changes = [(time, "; ".join(texts)) for time, texts in changed.items()]
        reboots = [(time, "reboot") for time in first.reboots[-MOST_SPELLS:]]
        traces += [
            _marks("reboot", reboots, "triangle-up", CACHE),
            _marks("context change", changes, "diamond", GOOD),
        ]
        layout["yaxis"] = scale.axis | {"domain": [0.08, 1]}
        layout["yaxis2"] = {"domain": [0, 0.06], "visible": False, "fixedrange": True}
        layout["xaxis"] = axes.TIME_AXIS | {"anchor": "y2"}
        layout["shapes"] += [
            {"type": "line", "yref": "paper", "y0": 0.06, "y1": 1, "layer": "below"}
            | {"x0": axes.when(time), "x1": axes.when(time)}
            | {"line": {"color": GOOD, "width": 1, "dash": "dot"}}
            for time in changed
        ]
    drawn = _chart(traces, layout, [timeline])
    return Chart(
        drawn.traces,
        drawn.layout,
        ["node", "part", "time", "value", "unit"],
        lambda: (
            *(
                (node, one.part, one.time, one.value, scale.unit)
                for node, history in histories.items()
                for one in history.results
            ),
            *(
                ("fleet median", "", i.time, i.quantiles.p50, scale.unit)
                for i in timeline.intervals
            ),
        ),
        height=360,
    )
