"""A clause's nodes against their limits."""

from nodegauge.model.acceptance import ClauseOutcome, Mark, told_apart
from nodegauge_dash.figures import axes
from nodegauge_dash.figures.chart import GOOD, PLAIN, WORSE, Chart, Trace, hover

MOST_DRAWN = 600
MOST_NAMED = 24


def _drawn(marks: list[Mark]) -> list[int]:
    """Of a large machine both ends and an even share."""
    count = len(marks)
    ends = [*range(min(count, MOST_DRAWN // 3)), *range(max(count - MOST_NAMED, 0), count)]
    return sorted({*range(0, count, count // MOST_DRAWN + 1), *ends})


def against_limits(clause: ClauseOutcome, node_link: str | None, height: int = 300) -> Chart:
    marks = sorted(clause.marks, key=lambda one: one.value, reverse=clause.better == "lower")
    ranks = _drawn(marks)
    ends = {"at least": [m.at_least for m in marks], "at most": [m.at_most for m in marks]}
    every = [one for values in ends.values() for one in values if one is not None]
    scale = axes.scale(clause, [*every, *(one.value for one in marks)], log=False)
    traces: list[Trace] = []
    for name, values in ends.items():
        if not (limits := [value for rank in ranks if (value := values[rank]) is not None]):
            continue
        line: Trace = {"type": "scatter", "hoverinfo": "skip", "name": f"{name}, for each node"}
        if len(set(limits)) == 1:
            line |= {"x": [0.5, len(marks) + 0.5], "y": scale.each(limits[:1] * 2), "mode": "lines"}
            line |= {"line": {"color": PLAIN, "dash": "dash", "width": 1.5}, "name": name}
        else:
            stroke = {"symbol": "line-ew", "size": 9, "line": {"color": PLAIN, "width": 1.5}}
            line |= {"x": [rank + 1 for rank in ranks], "y": scale.each(limits)}
            line |= {"mode": "markers", "marker": stroke}
        traces.append(line)
    # Crosses and dots stay apart on a black and white print.
    for passed, name, colour, symbol in (
        (True, "passes", GOOD, "circle"),
        (False, "fails", WORSE, "x"),
    ):
        if shown := [rank for rank in ranks if marks[rank].passed == passed]:
            size = 9 if len(marks) < 60 else 5 if passed else 7
            traces.append(
                {
                    "type": "scatter",
                    "name": name,
                    "x": [rank + 1 for rank in shown],
                    "y": scale.each(marks[rank].value for rank in shown),
                    "mode": "markers",
                    "marker": {"color": colour, "size": size, "symbol": symbol},
                    "hovertext": [_hover(marks[rank], clause.unit) for rank in shown],
                    "hoverinfo": "text",
                    "customdata": [marks[rank].node for rank in shown],
                    "meta": {"link": node_link},
                }
            )
    x_axis = {"title": {"text": "nodes, from worst to best"}, "showgrid": False}
    if len(marks) <= MOST_NAMED:
        x_axis = axes.names_axis(["", *(one.node for one in marks)], MOST_NAMED + 1)
    margin = len(marks) / 100 + 0.5
    y_axis = scale.axis | {"title": {"text": scale.axis["title"]["text"].replace(" · ", "<br>")}}
    return Chart(
        traces,
        {"xaxis": x_axis | {"range": [1 - margin, len(marks) + margin]}, "yaxis": y_axis},
        ["node", "passed", "value", "at_least", "at_most", "unit", "runs", "time", "detail"],
        lambda: (
            (
                m.node,
                m.passed,
                m.value,
                m.at_least,
                m.at_most,
                clause.unit,
                m.runs,
                m.time,
                m.detail,
            )
            for m in marks
        ),
        height,
    )


def _hover(mark: Mark, unit: str) -> str:
    value, limit = told_apart(mark.value, mark.limit, unit)
    return hover(f"{mark.node}: {value}", f"limit: {limit}", mark.detail or "")
