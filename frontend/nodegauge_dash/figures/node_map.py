"""Every node of a machine as a cell, by rack or switch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, TypeVar

from nodegauge.model.hostlist import natural_order
from nodegauge_dash import words
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import PLAIN, WORSE, WORSE_TO_GOOD, Chart, Trace, hover, label

# The colours begin and run out here.
FAINTEST, FULL_COLOUR = 0.04, 0.125
# Beyond this many nodes, neighbours share a cell that shows the worst of them.
MOST_CELLS = 5000
MOST_MARKS = 600
MOST_ROWS = 64
_WIDTH = 660  # pixels that the cells are likely to get

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class MappedNode:
    name: str
    group: str  # its rack or switch; empty if unknown
    deviation: float | None  # None if its verdict is unknown
    remark: str = ""
    verdict: str = "good"

    @property
    def shade(self) -> float | None:
        """A good node's noise is no loss, and a node in doubt must not look like a good one."""
        if self.deviation is None:
            return None
        return 0 if self.verdict == "good" else round(min(self.deviation, -FAINTEST), 3)


def _urgency(node: MappedNode) -> tuple[int, float]:
    # A node without a result must not hide behind healthy neighbours, nor hide a slow one.
    return ("drain", "watch", "unknown", "good").index(node.verdict), node.deviation or 0


def _pieces(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _rows(nodes: Sequence[MappedNode]) -> tuple[list[tuple[str, list[MappedNode]]], int]:
    """The rows with their names, and how many nodes share a cell."""
    ordered = sorted(nodes, key=lambda node: (natural_order(node.group), natural_order(node.name)))
    shared = math.ceil(len(nodes) / MOST_CELLS)
    groups = [list(members) for _, members in groupby(ordered, lambda node: node.group)]
    # Of very many racks, several share a row, which is named after the first.
    abreast = math.ceil(len(groups) / MOST_ROWS)
    bands = [
        [min(some, key=_urgency) for some in _pieces(list(chain(*several)), shared)]
        for several in _pieces(groups, abreast)
    ]
    # About twice as wide as high; a far wider group is wrapped.
    ideal = max(16, 8 * math.ceil(math.sqrt(2 * sum(map(len, bands))) / 8))
    widest = max(map(len, bands))
    return [
        ("" if line else name, cells)
        for name, band in zip([group[0].group for group in groups[::abreast]], bands, strict=True)
        for line, cells in enumerate(_pieces(band, widest if widest <= 1.5 * ideal else ideal))
    ], shared


def _marks(
    name: str, cells: Sequence[tuple[int, int, MappedNode]], marker: dict[str, Any]
) -> Iterator[Trace]:
    if cells:
        yield {
            "type": "scatter",
            "name": name,
            "x": [x for x, _, _ in cells],
            "y": [y for _, y, _ in cells],
            "mode": "markers",
            "marker": marker,
            "hovertext": [
                hover(node.name, node.verdict, words.shortened(node.remark, 120))
                for _, _, node in cells
            ],
            "hoverinfo": "text",
            "customdata": [node.name for _, _, node in cells],
        }


def node_map(nodes: Sequence[MappedNode], node_link: str) -> tuple[Chart, int]:
    """The chart, and how many nodes share each of its cells."""
    rows, shared = _rows(nodes)
    width = max(16, *(len(cells) for _, cells in rows))
    side = max(6, min(30, _WIDTH // width, 560 // len(rows)))
    tall = max(side, min(round(1.4 * side), 400 // len(rows)))

    def grid(value: Any) -> list[list[Any]]:
        return [[*map(value, cells), *[None] * (width - len(cells))] for _, cells in rows]

    def tooltip(node: MappedNode) -> str:
        return label(
            " · ".join(filter(None, [node.name, node.group, node.verdict, node.remark])), 120
        )

    heat = {
        "type": "heatmap",
        "z": grid(lambda node: node.shade),
        "zmin": -FULL_COLOUR,
        "zmax": 0,
        "colorscale": WORSE_TO_GOOD,
        "colorbar": axes.colour_bar(
            "",
            tickvals=[-0.1, -0.05, 0],
            ticktext=["10% worse", "5%", "good"],
            orientation="h",
            lenmode="pixels",
            len=200,
            x=1,
            xanchor="right",
            xpad=14,
            y=0,
            yanchor="top",
            ypad=12,
        ),
        "xgap": 3 if side > 14 else 1,
        "ygap": 3 if side > 14 else 1,
        "hovertext": grid(tooltip),
        "hoverinfo": "text",
        "hoverongaps": False,
        "customdata": grid(lambda node: node.name),
    }
    placed = [(x, y, node) for y, (_, cells) in enumerate(rows) for x, node in enumerate(cells)]
    unknown = [cell for cell in placed if cell[2].deviation is None]
    drained, watched = ([c for c in placed if c[2].verdict == word] for word in ("drain", "watch"))
    cross = {"symbol": "x-thin", "size": side * 0.3, "line": {"color": PLAIN, "width": 1.2}}
    dot = {"size": max(5, side * 0.36), "color": "#fff", "line": {"color": WORSE, "width": 1.5}}
    rim = {"color": "#fff", "width": 1.5}
    traces = [
        heat,
        *_marks("drain", drained[:MOST_MARKS], dot | {"color": "#1c1c1c", "line": rim}),
        *_marks("watch", watched[:MOST_MARKS], dot),
        *_marks("unknown", unknown, cross),
    ]
    for trace in traces:
        trace["meta"] = {"link": node_link}
    layout = {
        "xaxis": {"visible": False, "range": [-0.5, width - 0.5], "fixedrange": True},
        "yaxis": axes.names_axis(
            [name for name, _ in rows], len(rows) * tall // 15 + 1, range=[len(rows) - 0.5, -0.5]
        ),
        "showlegend": True,
        "legend": {"itemsizing": "constant", "y": 1, "yanchor": "bottom"},
        "margin": {"b": 52, "t": 26, "r": 2},
    }
    chart = Chart(
        traces,
        layout,
        ["node", "group", "deviation", "remark", "verdict"],
        lambda: ((n.name, n.group, n.deviation, n.remark, n.verdict) for n in nodes),
        height=78 + len(rows) * tall,
    )
    return chart, shared


def remark(deviation: float, benchmark: str, metric: str) -> str:
    return f"{words.signed(deviation)} in {benchmark} {metric}"
