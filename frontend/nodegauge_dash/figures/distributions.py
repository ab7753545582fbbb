"""Distributions side by side, and the sources of their spread."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import pairwise, zip_longest
from typing import Any

from nodegauge.model import hostlist
from nodegauge.model.catalogue import Series
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Distribution, Quantiles, Spread
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import (
    CACHE,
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
    width_beside,
)

NOTES_WIDTH = 150
QUANTILE_NAMES = [field.name for field in fields(Quantiles)]
SOURCE_COLOURS = {
    "node": "#62a4e8",
    "part": "#6cc5ab",
    "boot": "#d093cc",
    "day": "#e6b040",
    "run": "#a9b3c2",
}


def colour_of(series: Series) -> str:
    modes = {"cache": CACHE, "hybrid": TAIL}
    if series.origin == "published":
        return GOOD
    return modes.get(series.tags.get("memory_mode", ""), MAIN)


def row_labels(
    names: Sequence[str], tag_sets: Sequence[Mapping[str, str]], origins: Sequence[str | None] = ()
) -> list[str]:
    """Whose results each row has, and under that the tags that tell it from the other rows."""
    heads = words.apart(names, 30)
    texts = words.apart(words.telling_first(tag_sets, names), 52)
    return [
        f"<b>{label(head)}</b>"
        + (f" · {origin}" if origin and origin not in name else "")
        + (f"<br><span style='font-size:11px'>{label(text)}</span>" if text else "")
        for name, head, text, origin in zip_longest(names, heads, texts, origins)
    ]


def _row_axis(labels: Sequence[str]) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(labels),
        "range": [len(labels) - 0.45, -0.55],
        "fixedrange": True,
        "showgrid": True,
    }


@dataclass(frozen=True)
class _Row:
    place: int
    found: Distribution
    scale: axes.Scale
    link: str
    blames: bool

    def shape(self) -> Iterator[Trace]:
        if not self.found.shares:
            return
        middles = self.scale.each((low + high) / 2 for low, high in pairwise(self.found.edges))
        x = [self.scale(self.found.edges[0]), *middles, self.scale(self.found.edges[-1])]
        heights = [0, *(0.38 * share / max(self.found.shares) for share in self.found.shares), 0]
        colour = colour_of(self.found.series)
        yield {
            "type": "scatter",
            "x": x + x[::-1],
            "y": [round(self.place + side * h, 3) for side in (1, -1) for h in heights[::side]],
            "mode": "lines",
            "fill": "toself",
            "fillcolor": faded(colour, 0.25),
            "line": {"color": colour, "width": 1, "shape": "spline", "smoothing": 0.6},
            "hoverinfo": "skip",
        }

    def median(self) -> Iterator[Trace]:
        found, marks, text = self.found, self.found.quantiles, self.scale.text
        colour = colour_of(found.series)
        several = found.results > 1
        if several:
            yield {
                "type": "scatter",
                "x": self.scale.each([marks.p25, marks.p75]),
                "y": [self.place] * 2,
                "mode": "lines",
                "line": {"color": colour, "width": 5},
                "hoverinfo": "skip",
            }
        tooltip = hover(
            f"{found.series.machine}: {text(marks.p50)}",
            words.keys(found.series.tags),
            counted(found.results, "result") + (f", {o}" if (o := found.series.origin) else ""),
            f"half lie from {text(marks.p25)} to {text(marks.p75)}" if several else "",
            f"all from {text(marks.min)} to {text(marks.max)}" if several else "",
        )
        yield {
            "type": "scatter",
            "name": label(found.series.machine),
            "x": [self.scale(marks.p50)],
            "y": [self.place],
            "mode": "markers",
            "marker": {
                "size": 8 if found.shares else 11,
                "symbol": "diamond" if found.series.origin == "published" else "circle",
                "color": "#fff" if found.shares else colour,
                "line": {"color": colour, "width": 2},
            },
            "hovertext": [tooltip],
            "hoverinfo": "text",
        }

    def outliers(self) -> Iterator[Trace]:
        found, results = self.found, self.found.outliers
        if found.results == 1 or not results:
            return
        sign = {"higher": -1, "lower": 1, "neither": 0}[found.series.better]
        sign *= bool(found.shares) and self.blames
        colours = [
            WORSE if sign * (result.value - found.quantiles.p50) > 0 else colour_of(found.series)
            for result in results
        ]
        yield {
            "type": "scatter",
            "x": self.scale.each(result.value for result in results),
            "y": [self.place] * len(results),
            "mode": "markers",
            "marker": {"size": 5, "color": colours, "opacity": 0.6},
            "hovertext": [
                hover(self.scale.text(one.value), one.node or "", words.moment(one.time))
                for one in results
            ],
            "hoverinfo": "text",
            "customdata": [linked(result.node) for result in results],
            "meta": {"link": self.link},
        }


def linked(node: str | None) -> str:
    """What completes a link to a node's page; a job's many nodes have no page."""
    return node if node and not hostlist.is_many(node) else ""


def side_by_side(
    found: Sequence[Distribution],
    labels: Sequence[str],
    node_links: Sequence[str],
    relative: bool = False,
    blames: bool = True,
) -> Chart:
    """A row per series, with its median and spread written on the right.

    Unless it `blames`, bad outliers are not red: they may be long past.
    """
    ends = [value for one in found for value in (one.quantiles.p01, one.quantiles.p99)]
    shared = axes.scale(found[0].series, ends)
    x_axis = shared.axis
    if relative:
        ways = {words.direction(one.series.better) for one in found}
        title = " · ".join(["share of the row's median", *(ways if len(ways) == 1 else ())])
        x_axis = {"title": {"text": title}, "tickformat": ".1~%"}
    x_axis = x_axis | {"showline": True}
    traces: list[Trace] = []
    notes = []
    for place, (one, link) in enumerate(zip(found, node_links, strict=True)):
        own = axes.Scale(abs(one.quantiles.p50) or math.inf, one.series.unit, {})
        row = _Row(place, one, own if relative else shared, link, blames)
        traces += [*row.shape(), *row.outliers(), *row.median()]
        spread = f" ± {words.percent(one.robust_cv)}" if one.robust_cv is not None else ""
        basis = f"<span style='font-size:11px'>{counted(one.results, 'result')}</span>"
        text = f"<b>{label(own.text(one.quantiles.p50), 20)}</b>{spread}<br>{basis}"
        notes.append(
            {"text": text, "xref": "paper", "x": 1, "y": place, "xanchor": "left"}
            | {"align": "left", "xshift": 18, "showarrow": False}
        )
    layout = {
        "xaxis": x_axis,
        "yaxis": _row_axis(labels),
        "annotations": notes,
        "showlegend": False,
        "margin": {"r": NOTES_WIDTH, "pad": 6},
    }
    columns = ["machine", "origin", "benchmark", "metric", "tags", "unit", "results", "robust_cv"]
    return Chart(
        traces,
        layout,
        columns + QUANTILE_NAMES,
        lambda: (
            (
                *(s.machine, s.origin, s.benchmark, s.metric, words.keys(s.tags), s.unit),
                *(one.results, one.robust_cv, *astuple(one.quantiles)),
            )
            for one in found
            for s in [one.series]
        ),
        height=70 + len(found) * (46 if len(found) > 5 else 66),
        least_width=width_beside(labels) + NOTES_WIDTH,
    )


def sources(spreads: Sequence[Spread], labels: Sequence[str]) -> Chart:
    """Each series' variance, as the shares of node, part, boot, day and run."""
    traces: list[Trace] = []
    for name, colour in SOURCE_COLOURS.items():
        parts = [
            (place, source)
            for place, spread in enumerate(spreads)
            for source in spread.sources
            if source.name == name
        ]
        if not parts:
            continue
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": name,
                "x": [axes.short(source.share) for _, source in parts],
                "y": [place for place, _ in parts],
                "width": 0.5,
                "text": [f"±{words.percent(s.cv)}" if s.share > 0.12 else "" for _, s in parts],
                "textposition": "inside",
                "insidetextanchor": "middle",
                "marker": {"color": colour, "line": {"width": 0, "color": PLAIN}},
                "hovertext": [
                    hover(f"{name}: ±{words.percent(s.cv)}", f"{s.share:.0%} of the variance")
                    for _, s in parts
                ],
                "hoverinfo": "text",
            }
        )
    layout = {
        "barmode": "stack",
        "legend": {"traceorder": "normal"},
        "xaxis": {"tickformat": ".0%", "range": [0, 1], "title": {"text": "share of the variance"}},
        "yaxis": _row_axis(labels) | {"showgrid": False},
    }
    return Chart(
        traces,
        layout,
        ["machine", "tags", "results", "source", "cv", "share_of_variance"],
        lambda: (
            (one.series.machine, words.keys(one.series.tags), one.results, *astuple(source))
            for one in spreads
            for source in one.sources
        ),
        height=100 + 44 * len(spreads),
        least_width=width_beside(labels),
    )
