"""A chart: a Plotly figure, and the same numbers as a table to download.

Figures are plain dicts, since plotly.graph_objects validates for longer than our queries take.
The tests do that validation instead.
"""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nodegauge.model.times import time_text

Trace = dict[str, Any]

# Derived from Okabe and Ito's palette for colour-blind readers. Each colour is legible on light
# and on dark, and keeps one meaning on all pages.
MAIN = "#2f7fd1"  # the thing asked about; flat mode; better
WORSE = "#dc5a1e"  # faults, outliers
TAIL = "#d99400"  # the slow tail, contention, suspicion
CACHE = "#b565b0"  # cache mode, and whatever belongs to a boot
GOOD = "#109c78"
PLAIN = "#8591a3"  # the fleet, a baseline, the ideal
CATEGORIES = (MAIN, TAIL, GOOD, CACHE, "#5bb8e8", "#9a7b4f", "#7a6fe0", PLAIN)
DASHES = ("solid", "dash", "dot")

# Pixels: of a letter in a label, and the least that a plot can be read in.
LETTER, NARROWEST_PLOT = 6, 140


def faded(colour: str, opacity: float) -> str:
    red, green, blue = (int(colour[start : start + 2], 16) for start in (1, 3, 5))
    return f"rgba({red},{green},{blue},{opacity})"


# Translucent in the middle, so that "ordinary" recedes on either background.
WORSE_TO_GOOD = [
    [0, WORSE],
    [0.45, faded(TAIL, 0.7)],
    [0.7, faded(TAIL, 0.4)],
    [1, faded(PLAIN, 0.3)],
]
CALM_TO_CONGESTED = [[0, faded(PLAIN, 0.16)], [0.45, faded(TAIL, 0.7)], [1, WORSE]]

_AXIS = {
    "gridcolor": faded(PLAIN, 0.16),
    "linecolor": faded(PLAIN, 0.4),
    "zeroline": False,
    "ticks": "",
    "automargin": True,
    "ticklabelstandoff": 6,
    "title": {"standoff": 10, "font": {"size": 12}},
}
# The one template. Its backgrounds are clear and the style sheet colours its text, so a change
# between light and dark redraws nothing.
TEMPLATE = {
    "layout": {
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#4b5565"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": list(CATEGORIES),
        "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": "#1c2330",
            "bordercolor": "#3a4456",
            "align": "left",
            "font": {"color": "#f2f4f8", "size": 12, "family": "Inter, system-ui, sans-serif"},
        },
    }
}


def label(text: str, longest: int = 80) -> str:
    """A user's text, safe in a figure: Plotly reads markup, and `%{...}` as a template."""
    shown = text if len(text) <= longest else text[: longest - 1] + "…"
    return html.escape(shown, quote=False).replace("%{", "%&#123;")


def width_beside(labels: Iterable[str]) -> int:
    """The least width of a chart whose rows have these labels."""
    lines = (re.sub("<[^>]*>", "", line) for text in labels for line in text.split("<br>"))
    return LETTER * max(map(len, lines), default=0) + NARROWEST_PLOT


def hover(*lines: str) -> str:
    """A tooltip whose first line is bold."""
    first, *rest = (label(line, 110) for line in lines if line)
    return "<br>".join([f"<b>{first}</b>", *rest])


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return time_text(value)
    # A spreadsheet takes these for the start of a formula, also after blanks.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return value


@dataclass(frozen=True)
class Chart:
    traces: list[Trace]
    layout: dict[str, Any]
    columns: Sequence[str]
    rows: Callable[[], Iterable[Sequence[object]]]  # in base units; made only for a download
    height: int = 320
    least_width: int = 0  # in a narrower window it scrolls sideways

    def figure(self) -> dict[str, Any]:
        return {"data": self.traces, "layout": {"template": TEMPLATE, **self.layout}}

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in [self.columns, *self.rows()])
        return text.getvalue()
