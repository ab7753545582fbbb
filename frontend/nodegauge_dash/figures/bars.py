"""Curves over a few named values, as groups of bars."""

from collections.abc import Sequence

from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Curve
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import CATEGORIES, Chart, Trace, faded, hover, label
from nodegauge_dash.figures.curves import key_text, table_columns, table_rows


def grouped(curves: Sequence[Curve], names: Sequence[str], x: str, height: int) -> Chart:
    """Medians. Published ones are hatched. A logarithmic axis has no 0 for bars, and gets dots."""
    groups = list(dict.fromkeys(point.x for curve in curves for point in curve.points))
    scale = axes.scale(curves[0], [p.quantiles.p50 for c in curves for p in c.points])
    is_log = scale.axis.get("type") == "log"
    traces = []
    for number, (curve, name) in enumerate(zip(curves, names, strict=True)):
        colour = CATEGORIES[number % len(CATEGORIES)]
        hatched = {"color": faded(colour, 0.35), "pattern": {"shape": "/", "fgcolor": colour}}
        medians = [point.quantiles.p50 for point in curve.points]
        is_published = curve.origin == "published"
        dots = {"color": colour, "size": 10, "symbol": "diamond" if is_published else "circle"}
        bar = {
            "type": "bar",
            "marker": hatched if is_published else {"color": colour},
            "text": [label(scale.text(value)) for value in medians],
            "textposition": "outside",
            "textfont": {"size": 10},
            "cliponaxis": False,
        }
        shape: Trace = {"type": "scatter", "mode": "markers", "marker": dots} if is_log else bar
        traces.append(
            shape
            | {
                "name": label(name, 90),
                "x": [groups.index(point.x) for point in curve.points],
                "y": scale.each(medians),
                "hovertext": [
                    hover(scale.text(value), name, counted(point.results, "result"))
                    for point, value in zip(curve.points, medians, strict=True)
                ],
                "hoverinfo": "text",
            }
        )
    title = {"text": label(x.replace("_", " "))}
    layout = {
        "xaxis": axes.names_axis(
            [key_text(x, text) for text in groups], title=title, range=[-0.5, len(groups) - 0.5]
        ),
        "yaxis": scale.axis,
        "showlegend": True,
        "scattermode": "group",
        "scattergap": 0.6,
        "legend": {"y": 1.08},
    }
    return Chart(traces, layout, table_columns(x), lambda: table_rows(curves), height)
