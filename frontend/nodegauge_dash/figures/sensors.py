"""Lanes for temperature, clock and power under a chart of results, on its time axis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from nodegauge.model.statistics import SensorHistory
from nodegauge.model.units import for_people, scale_for
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import CATEGORIES, PLAIN, Chart, Trace, hover, label

MOST_LANES, MOST_POINTS = 4, 600
LANE_HEIGHT, LANE_GAP = 96, 24
_ORDER = ("degC", "Hz", "W")

Sensors = Mapping[str, Sequence[SensorHistory]]  # by node


def _line(name: str, points: Sequence[tuple[datetime, float]], unit: str, divisor: float) -> Trace:
    points = points[::-1][:: len(points) // MOST_POINTS + 1][::-1]
    return {
        "type": "scatter",
        "name": label(name),
        "showlegend": False,
        "x": [axes.when(time) for time, _ in points],
        "y": [axes.short(value / divisor) for _, value in points],
        "mode": "lines+markers" if len(points) < 4 else "lines",
        "hovertext": [hover(for_people(v, unit), name, words.moment(time)) for time, v in points],
        "hoverinfo": "text",
    }


def _lane(sensors: Sensors, first: SensorHistory, divisor: float) -> Iterator[Trace]:
    yield _line("fleet median", first.fleet, first.unit, divisor) | {"line": {"color": PLAIN}}
    for place, (node, own) in enumerate(sensors.items()):
        for one in own:
            if one.name == first.name:
                line = {"color": CATEGORIES[place % 7], "width": 1.5}
                yield _line(node, one.node, one.unit, divisor) | {"line": line}


def beneath(results: Chart, sensors: Sensors, of_gpu: bool) -> Chart:
    """`results` are from `against_fleet`. If lanes are short, those of the part at work lead."""
    every = {one.name: one for own in sensors.values() for one in own}.values()
    lanes = sorted(every, key=lambda s: (("gpu" in s.name) != of_gpu, _ORDER.index(s.unit)))
    if not (lanes := lanes[:MOST_LANES]):
        return results
    height = results.height + LANE_HEIGHT * len(lanes)
    floor, layout = 1 - results.height / height, dict(results.layout)
    for name in layout.keys() & {"yaxis", "yaxis2"}:
        domain = [floor + (1 - floor) * end for end in layout[name].get("domain", [0, 1])]
        layout[name] = layout[name] | {"domain": domain}
    traces, titles = list(results.traces), list[dict[str, Any]]()
    for place, first in enumerate(lanes):
        divisor, unit = scale_for(first.node[-1][1], first.unit)
        top, axis = floor - place * LANE_HEIGHT / height, place + 3
        domain = [max(top - LANE_HEIGHT / height, 0), top - LANE_GAP / height]
        layout[f"yaxis{axis}"] = {"domain": domain, "nticks": 4, "fixedrange": True}
        layout["xaxis"] = layout["xaxis"] | {"anchor": f"y{axis}"}
        traces += [trace | {"yaxis": f"y{axis}"} for trace in _lane(sensors, first, divisor)]
        titles.append(
            {"text": label(f"{first.name} ({unit})"), "showarrow": False, "font": {"size": 11}}
            | {"xref": "paper", "x": 0, "xanchor": "left"}
            | {"yref": "paper", "y": domain[1], "yanchor": "bottom", "yshift": -2}
        )

    def rows() -> Iterator[Sequence[object]]:
        yield from results.rows()
        for node, own in sensors.items():
            for one in own:
                yield from ((node, one.name, *point, one.unit) for point in one.node)
        for one in every:
            yield from (("fleet median", one.name, *point, one.unit) for point in one.fleet)

    layout["annotations"] = titles
    return replace(results, traces=traces, layout=layout, rows=rows, height=height)
