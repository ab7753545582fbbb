"""A paper, figure by figure, on one machine's results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import get_args

from nodegauge.model.paper import Beside, Coverage, Exhibit, Repetition
from nodegauge.papers import readings, values, wording
from nodegauge.papers.drawing import Drawn, draw
from nodegauge.papers.outline import Figure, Outline, load, paper
from nodegauge.papers.plots import plot
from nodegauge.papers.results import ResultSource, SelectableResult, with_hardware

_HOW = {"drawn": "in full", "partly": "in part", "stand-in": "with a stand-in"}


def _gaps_of_table(figure: Figure, besides: Sequence[Beside]) -> Iterator[str]:
    absent = [
        value
        for value, beside in zip(figure.values, besides, strict=True)
        if not beside.stands_alone and not beside.ours
    ]
    # One run has no standard deviation, and lacks nothing for that.
    if any(value.take != "deviation" for value in absent):
        wanted = sum(not beside.stands_alone for beside in besides)
        yield f"there is no result for {len(absent)} of its {wanted} values"


def _remarks(
    figure: Figure, drawn: Sequence[Drawn], used: Sequence[SelectableResult]
) -> Iterator[str]:
    if used and figure.remark:
        yield figure.remark
    for one in drawn:
        yield from one.remarks
        if one.drawing in figure.stand_in:
            names = list(dict.fromkeys(row.result.benchmark for row in one.rows))
            yield f"The stand-in is our {wording.listing(names)}, so only the shape compares."
    distinct = {id(row.result): row for row in used}.values()
    if busy := sum(row.is_busy for row in distinct):
        share = "All" if busy == len(distinct) else f"{busy} of {len(distinct)}"
        yield f"{share} of these results ran beside other work; there were no others to take."


def _exhibit(
    outline: Outline, figure: Figure, rows: Sequence[SelectableResult], source: ResultSource
) -> Exhibit:
    tried = [draw(drawing, rows, source) for drawing in figure.plots]
    gaps = [gap for one in tried for gap in one.gaps(rows)]
    drawn = [one for one in tried if one.shows]
    plotted = [row for one in drawn for row in one.rows]
    found = [values.beside(figure, one, outline.machines, rows, plotted) for one in figure.values]
    besides = [beside for beside, _ in found]
    coverage: Coverage = "partly" if gaps else "drawn"
    if not figure.plots:
        gaps = list(_gaps_of_table(figure, besides))
        measured = any(beside.ours for beside in besides)
        coverage = "drawn" if not gaps else "partly" if measured else "missing"
    elif not drawn:
        tried = [draw(drawing, rows, source) for drawing in figure.stand_in]
        drawn = [one for one in tried if one.shows and not one.undrawn]
        gaps += [gap for one in tried for gap in one.gaps(rows)]
        coverage = "stand-in" if drawn else "missing"
    used = [row for own in [*(d.rows for d in drawn), *(own for _, own in found)] for row in own]
    contrasts = [
        readings.against_values(zip(besides, map(values.better, figure.values), strict=True)),
        *(readings.against_claim(one) for one in drawn),
    ]
    contrast = " ".join(filter(None, contrasts))
    remarks = list(_remarks(figure, drawn, used))
    if (
        coverage in ("drawn", "partly")
        and all(one.stands_alone for one in besides)
        and not contrast
    ):
        remarks.append("The paper's text gives no value that ours could be held against.")
    lacks = wording.sentence("; ".join(dict.fromkeys(gaps)))
    return Exhibit(
        numbers=figure.numbers,
        title=figure.title,
        coverage=coverage,
        contrast=contrast,
        reading=wording.sentence("; ".join(map(readings.reading, drawn))),
        found=figure.found,
        plots=[plot(outline, figure, one) for one in drawn],
        values=besides,
        remarks=remarks,
        lacks=lacks and f"{lacks} It needs {figure.needs}.",
        command=lacks and (figure.command or outline.command),
    )


def _summary(counts: dict[Coverage, int], machine: str) -> str:
    total = sum(counts.values())
    how = [f"{count} {_HOW[key]}" for key, count in counts.items() if key in _HOW and count]
    return (
        f"The results of {machine} give {total - counts['missing'] or 'none'} of the paper's "
        f"{total} measured figures and tables{': ' if how else ''}{wording.listing(how)}."
    )


def repeat(name: str, source: ResultSource, machine: str, against: str | None = None) -> Repetition:
    """`against` is a second machine, drawn beside the first."""
    outline = load(name)
    machines = list(dict.fromkeys(filter(None, [machine, against])))
    origins: dict[str, set[str]] = {one: set() for one in machines}

    selectors = [selector for figure in outline.figures for selector in figure.selectors]

    @cache
    def rows_of(one: str, benchmark: str) -> list[SelectableResult]:
        metrics = (metric for s in selectors if s.benchmark == benchmark for metric in s.metrics)
        results = source.results(one, benchmark, frozenset(metrics))
        origins[one] |= {result.context.get("origin", "") for result in results}
        return list(map(SelectableResult.of, results))

    exhibits = []
    for figure in outline.figures:
        benchmarks = dict.fromkeys(selector.benchmark for selector in figure.selectors)
        rows = [row for one in machines for kind in benchmarks for row in rows_of(one, kind)]
        exhibits.append(_exhibit(outline, figure, with_hardware(rows), source))
    counted = Counter(exhibit.coverage for exhibit in exhibits for _ in exhibit.numbers)
    counts = {coverage: counted[coverage] for coverage in get_args(Coverage)}
    marks = {one: sorted(seen & {"simulated", "published"}) for one, seen in origins.items()}
    return Repetition(
        paper=paper(name),
        machine=machine,
        against=against if len(machines) > 1 else None,
        period=source.period,
        origins={one: seen for one, seen in marks.items() if seen},
        summary=_summary(counts, machine),
        counts=counts,
        exhibits=exhibits,
        unmeasured=outline.unmeasured,
    )
