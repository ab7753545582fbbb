"""Nodes beside one another: ranked, against uptime, and across reboots."""

from collections.abc import Collection, Sequence
from typing import Any

from nodegauge.model.statistics import Ranking, UptimeEffect
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import CACHE, PLAIN, WORSE, Chart, Trace, faded, hover, label
from nodegauge_dash.figures.distributions import colour_of, linked

MOST_RANKS = 600
DAY = 86400


def _ranks(ranking: Ranking, marked: Collection[str]) -> list[int]:
    """All ranks of a small fleet. Of a large one both ends, the marked, and an even share."""
    count = len(ranking.levels)
    even = range(0, count, count // MOST_RANKS + 1)
    ends = [*range(min(count, 200)), *range(max(count - 20, 0), count)]
    accused = [rank for rank, level in enumerate(ranking.levels) if level.node in marked]
    return sorted({*even, *ends, *accused[:MOST_RANKS]})


def ranked(
    rankings: Sequence[Ranking],
    names: Sequence[str],
    node_link: str,
    marked: Collection[str] = (),
    mark_name: str = "",
) -> Chart:
    """Every node from worst to best. Fleets of different sizes share the axis by percentile."""
    scale = axes.scale(rankings[0].series, [one.value for r in rankings for one in r.levels])
    traces: list[Trace] = []
    for ranking, name in zip(rankings, names, strict=True):
        ranks, levels = _ranks(ranking, marked), ranking.levels
        for is_marked in (False, True):
            shown = [rank for rank in ranks if (levels[rank].node in marked) == is_marked]
            colour = WORSE if is_marked else colour_of(ranking.series)
            traces.append(
                {
                    "type": "scatter",
                    "name": label(mark_name if is_marked else name),
                    "x": [axes.short((rank + 0.5) / len(levels)) for rank in shown],
                    "y": scale.each(levels[rank].value for rank in shown),
                    "mode": "markers",
                    "marker": {"color": colour, "size": 8 if len(shown) < 40 else 5},
                    "hovertext": [
                        hover(
                            f"{levels[rank].node}: {scale.text(levels[rank].value)}",
                            levels[rank].part or "",
                            f"{words.signed(levels[rank].deviation)}, rank {len(levels) - rank:,}",
                        )
                        for rank in shown
                    ],
                    "hoverinfo": "text",
                    "customdata": [levels[rank].node for rank in shown],
                    "meta": {"link": node_link},
                }
            )
    traces = [trace for trace in traces if trace["x"]]
    for place, trace in enumerate(traces):
        trace["showlegend"] = all(trace["name"] != other["name"] for other in traces[:place])
    x_axis = {"tickformat": ".0%", "title": {"text": "nodes, from worst to best"}}
    return Chart(
        traces,
        {"xaxis": x_axis | {"range": [-0.02, 1.02]}, "yaxis": scale.axis, "showlegend": True},
        ["node", "tags", "time", "value", "unit", "deviation", "part"],
        lambda: (
            (
                *(one.node, words.keys(r.series.tags), one.time, one.value, scale.unit),
                *(one.deviation, one.part),
            )
            for r in rankings
            for one in r.levels
        ),
    )


def _guide(name: str, x: list[float], y: list[float]) -> Trace:
    line = {"color": PLAIN, "width": 1.5, "dash": "dash"}
    return {"type": "scatter", "name": name, "x": x, "y": y, "mode": "lines", "line": line} | {
        "hoverinfo": "skip"
    }


def against_uptime(effect: UptimeEffect, node_link: str) -> Chart:
    results, classes = effect.results, effect.classes
    scale = axes.scale(effect.series, [one.value for one in results])
    traces: list[Trace] = [
        {
            "type": "scatter",
            "name": "results",
            "x": [axes.short(one.uptime / DAY) for one in results],
            "y": scale.each(one.value for one in results),
            "mode": "markers",
            "marker": {"color": faded(CACHE, 0.3 if len(results) > 200 else 0.7), "size": 4},
            "hovertext": [
                hover(scale.text(one.value), one.node or "", f"up {words.span(one.uptime)}")
                for one in results
            ],
            "hoverinfo": "text",
            "customdata": [linked(one.node) for one in results],
            "meta": {"link": node_link},
        }
    ]
    if classes:
        traces.append(
            {
                "type": "scatter",
                "name": "median",
                "x": [axes.short(one.uptime / DAY) for one in classes],
                "y": scale.each(one.median for one in classes),
                "mode": "lines+markers",
                "line": {"color": "#9a3f95", "width": 2.5},
                "marker": {"size": 7, "line": {"color": "#fff", "width": 1}},
                "hovertext": [
                    hover(scale.text(one.median), f"median after {words.span(one.uptime)}")
                    for one in classes
                ],
                "hoverinfo": "text",
            }
        )
    layout: dict[str, Any] = {"xaxis": {"title": {"text": "uptime (days)"}}, "yaxis": scale.axis}
    if effect.reboot_interval:
        ends = [min(traces[0]["y"]), max(traces[0]["y"])]
        traces.append(_guide("5% lost", [axes.short(effect.reboot_interval / DAY)] * 2, ends))
    return Chart(
        traces,
        layout,
        ["node", "uptime_s", "value", "unit"],
        lambda: ((one.node, one.uptime, one.value, scale.unit) for one in results),
    )


def across_reboots(effect: UptimeEffect, node_link: str) -> Chart:
    reboots = effect.reboots
    values = [value for one in reboots for value in (one.before, one.after)]
    scale = axes.scale(effect.series, values)
    ends = scale.each([min(values), max(values)])
    points = {
        "type": "scatter",
        "name": "reboots",
        "x": scale.each(one.before for one in reboots),
        "y": scale.each(one.after for one in reboots),
        "mode": "markers",
        "marker": {"color": faded(CACHE, 0.6), "size": 6},
        "hovertext": [
            hover(
                one.node, f"{scale.text(one.before)} → {scale.text(one.after)}", words.day(one.time)
            )
            for one in reboots
        ],
        "hoverinfo": "text",
        "customdata": [one.node for one in reboots],
        "meta": {"link": node_link},
    }
    title = scale.axis["title"]["text"]
    layout = {
        "xaxis": scale.axis | {"title": {"text": f"before: {title}"}},
        "yaxis": scale.axis | {"title": {"text": f"after: {title.partition(' · ')[0]}"}},
    }
    return Chart(
        [points, _guide("no change", ends, ends)],
        layout,
        ["node", "time", "before", "after", "unit"],
        lambda: ((one.node, one.time, one.before, one.after, scale.unit) for one in reboots),
    )
