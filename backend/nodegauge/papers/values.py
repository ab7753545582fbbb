"""Published values, and ours by the same definition."""

import csv
import io
from collections.abc import Iterator, Sequence

import numpy as np

from nodegauge.model.measurement import Measurement
from nodegauge.model.paper import Beside, Quoted
from nodegauge.model.units import Better, conversion, direction
from nodegauge.papers import wording
from nodegauge.papers.curves import find_sweeps, grouped, median_of, preference
from nodegauge.papers.outline import Figure, Value, amount, load, names, written_unit
from nodegauge.papers.results import SelectableResult, usable
from nodegauge.statistics import derived

# These grow with the machine, so ours are at their largest, whatever the paper's were.
_COUNTS = ("nodes", "ranks", "ranks_per_node", "threads")
_SPEEDS = ("median", "lowest", "peak")
FEWEST_FOR_DEVIATION = 3

Taken = tuple[float | None, list[SelectableResult]]


def better(value: Value) -> Better:
    return (direction(value.unit) or "neither") if value.take in _SPEEDS else "neither"


def _of_results(value: Value, rows: Sequence[SelectableResult]) -> Taken:
    def likeness(group: list[SelectableResult]) -> tuple[object, ...]:
        alike = (group[0].get(key) == text for key, text in value.at.items() if key not in _COUNTS)
        return sum(alike), *preference(group)

    rows = [row for row in rows if row.result.unit == value.unit]
    if not rows:
        return None, []
    if value.take == "peak":
        best = max(grouped(usable(rows), lambda row: row.series).values(), key=median_of)
        return median_of(best), best
    chosen = usable(max(grouped(rows, lambda row: row.series).values(), key=likeness))
    numbers = np.array([row.result.value for row in chosen])
    if value.take == "deviation":
        enough = len(numbers) >= FEWEST_FOR_DEVIATION
        return (float(numbers.std(ddof=1)) if enough else None), chosen
    reduced = {"median": np.median(numbers), "mean": numbers.mean(), "lowest": numbers.min()}
    return float(reduced[value.take]), chosen


def _of_curve(value: Value, x: str, rows: Sequence[SelectableResult]) -> Taken:
    if not (sweeps := find_sweeps(rows, x)):
        return None, []
    sweep = max(sweeps, key=lambda one: (len(one.cells), *preference(one.rows)))
    curve = sweep.numbers(x), list(sweep.medians.values())
    if value.take == "half-size":
        return derived.half_bandwidth_size(*curve), sweep.rows
    if value.take == "saturation":
        return derived.saturating_ranks(*curve), sweep.rows
    line = derived.frequency_fit(*sweep.through_every_result(x))
    if not line or len(sweep.cells) < 3:
        return None, []
    return (line.r_squared if value.take == "r2" else line.intercept), sweep.rows


def _as_published(number: float, value: Value) -> str:
    """In the paper's unit, unless that takes many zeros."""
    written = written_unit(next(iter(value.was.values())))
    scaled = number / conversion(written or "1").apply(1)
    if not 0.1 <= scaled < 10_000 or value.unit == "B":
        return wording.amount(number, value.unit)
    return f"{float(f'{scaled:.3g}'):g}{'' if written in ('%', '') else ' '}{written}"


def _ours(
    value: Value, rows: Sequence[SelectableResult]
) -> Iterator[tuple[Quoted, list[SelectableResult]]]:
    selected = [row for row in rows if value.of and not value.alone and value.of.selects(row)]
    for hardware, own in grouped(selected, lambda row: row.keys["hardware"]).items():
        number, used = _of_curve(value, value.x, own) if value.x else _of_results(value, own)
        if number is not None:
            given = {key: used[0].get(key) for key in value.at}
            settings = {key: ours for key, ours in given.items() if ours and ours != value.at[key]}
            text = _as_published(number, value)
            yield Quoted(hardware, number, text, settings), used


def _source(figure: Figure, value: Value) -> str:
    return value.source or figure.source or figure.numbers[0]


def beside(
    figure: Figure,
    value: Value,
    machines: dict[str, str],
    rows: Sequence[SelectableResult],
    plotted: Sequence[SelectableResult],
) -> tuple[Beside, list[SelectableResult]]:
    """With the results that ours rest on. A peak is that of the plot, if it shows the metric."""
    found = (value.take == "peak" and list(_ours(value, plotted))) or list(_ours(value, rows))
    ours = [one for one, _ in found]
    unlike = {key: value.at[key] for one in ours for key in one.settings}
    published = [
        Quoted(machines[name], amount(text)[0], text, unlike) for name, text in value.was.items()
    ]
    alone = value.alone or not value.of
    record = Beside(value.what, value.unit, _source(figure, value), alone, published, ours)
    return record, [row for _, used in found for row in used]


def as_measurements(value: Value) -> Iterator[Measurement]:
    """A value that is a plain result, with the tags that ours would have."""
    if value.of and value.take == "median":
        what, tags = (value.of.benchmark, value.of.metrics[0]), value.of.fixed | value.at
        for machine, text in value.was.items():
            yield Measurement(machine, None, None, *what, *amount(text), better(value), tags)


def published_table() -> bytes:
    """Every paper's plain results as a CSV that can be imported."""
    rows = [
        {"machine": one.machine, "benchmark": one.benchmark, "metric": one.metric}
        | {"value": one.value, "unit": one.unit, **one.tags}
        | {"context.source": f"{outline.citation}, {_source(figure, value)}"}
        for outline in map(load, names())
        for figure in outline.figures
        for value in figure.values
        for one in as_measurements(value)
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
