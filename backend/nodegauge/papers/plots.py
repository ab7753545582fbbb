"""Our curves and the paper's values as one plot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nodegauge.model.paper import Plot, PublishedLevel
from nodegauge.model.statistics import Curve, Point
from nodegauge.model.tags import as_number
from nodegauge.papers import readings, values, wording
from nodegauge.papers.curves import SweptCurve, find_sweeps, gains, grouped
from nodegauge.papers.drawing import Drawn
from nodegauge.papers.outline import Drawing, Figure, Outline, amount
from nodegauge.papers.results import SelectableResult
from nodegauge.statistics import weighted

# For an axis that several metrics share.
_QUANTITIES = {"B/s": "bandwidth", "s": "time"}


def _as_ratios(sweep: SweptCurve, ratios: dict[str, float], metric: str) -> SweptCurve:
    def converted(row: SelectableResult, ratio: float) -> SelectableResult:
        result = replace(row.result, metric=metric, value=ratio, unit="1", better="higher")
        return SelectableResult(result, row.keys)

    return SweptCurve(sweep.keys, {x: [converted(sweep.cells[x][0], ratios[x])] for x in ratios})


def _relative(drawing: Drawing, sweep: SweptCurve, among: Sequence[SweptCurve]) -> SweptCurve:
    if drawing.relative != "best" or not sweep.speeds:
        return sweep
    alike = (one for one in among if one.keys["hardware"] == sweep.keys["hardware"])
    best = max(speed for one in alike for speed in one.speeds.values())
    shares = {x: speed / best for x, speed in sweep.speeds.items()}
    return _as_ratios(sweep, shares, "share of the best speed")


def _ours(drawn: Drawn) -> Iterator[tuple[str, SweptCurve]]:
    drawing, key = drawn.drawing, drawn.drawing.compare or ""
    if drawing.relative != "compare":
        for sweep in drawn.sweeps:
            yield drawn.name(sweep), _relative(drawing, sweep, drawn.sweeps)
        return
    for baseline, other in drawn.pairs:
        name = f"{drawn.name(other)} over {wording.setting(key, baseline.keys[key])}"
        yield name, _as_ratios(other, gains(baseline, other), "ratio of speeds")


def _published(outline: Outline, figure: Figure, drawn: Drawn) -> Iterator[tuple[str, SweptCurve]]:
    """The values that have a place along x. Those for the paper's input alone compare as shares."""
    drawing, rows = drawn.drawing, []
    for value in (one for one in figure.values if one.alone == (drawing.relative == "best")):
        for result in values.as_measurements(value):
            result.context["origin"] = "published"
            row = SelectableResult.of(result).having(
                hardware=outline.machines[result.machine or ""]
            )
            names = [one.name for one in drawing.draw if value.alone or one.selects(row)]
            rows += [row.having(result=name) for name in names]
    every_tag = [key for row in rows for key in row.result.tags]
    sweeps = find_sweeps(rows, drawn.x, drawing.by, every_tag)
    for sweep in sweeps:
        yield f"{wording.settings(sweep.keys)} (published)", _relative(drawing, sweep, sweeps)


def _curve(drawing: Drawing, x: str, sweep: SweptCurve) -> Curve:
    scaled: dict[float | None, tuple[float, float]] = {
        one.count: (one.ideal, one.efficiency) for one in readings.scaling_of(drawing, x, sweep)
    }
    points = []
    for text, cell in sweep.cells.items():
        number = as_number(x, text)
        marks = weighted.quantiles(np.array([row.result.value for row in cell]))
        ideal, efficiency = scaled.get(number, (None, None))
        points.append(Point(text, number, {}, len(cell), marks, None, ideal, efficiency))
    one = sweep.rows[0].result
    names = (one.machine or "", one.benchmark, one.metric, one.unit, one.better)
    fit = readings.fit_of(drawing, x, sweep)
    return Curve(*names, one.context.get("origin"), sweep.keys, points, fit=fit)


def _levels(outline: Outline, figure: Figure, drawn: Drawn, unit: str) -> list[PublishedLevel]:
    """Machines that had the same peak share a line."""
    names: dict[str, dict[str, None]] = {}
    for value in figure.values:
        if value.take == "peak" and value.of and any(map(value.of.selects, drawn.rows)):
            for machine, text in value.was.items():
                names.setdefault(text, {})[outline.machines[machine]] = None
    return [
        PublishedLevel(f"{wording.listing(list(machines))}: {text}", amount(text)[0])
        for text, machines in names.items()
        if amount(text)[1] == unit
    ]


def _shared_tags(rows: Sequence[SelectableResult]) -> dict[str, str]:
    first = rows[0].result.tags.items()
    return {key: text for key, text in first if all(r.result.tags.get(key) == text for r in rows)}


def plot(outline: Outline, figure: Figure, drawn: Drawn) -> Plot:
    ours = list(_ours(drawn))
    unit = ours[0][1].unit
    named = ours + [one for one in _published(outline, figure, drawn) if one[1].unit == unit]
    curves = [_curve(drawn.drawing, drawn.x, sweep) for _, sweep in named]
    if len({curve.metric for curve in curves}) > 1:
        curves = [replace(one, metric=_QUANTITIES.get(unit, "value")) for one in curves]
    by_benchmark = grouped(drawn.rows, lambda row: row.result.benchmark)
    return Plot(
        x=wording.key_name(drawn.x) if "*" in drawn.x else drawn.x,
        bars=drawn.drawing.reading == "order",
        log=drawn.drawing.reading == "strong" or None,
        colour_by=drawn.varying[0] if len(drawn.varying) > 1 else None,
        curves=curves,
        names=[name for name, _ in named],
        levels=_levels(outline, figure, drawn, unit),
        settings={name: _shared_tags(rows) for name, rows in by_benchmark.items()},
    )
