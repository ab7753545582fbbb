"""A repeated paper as blocks, for its page and its report."""

import re
from collections.abc import Sequence

from dash import html

from nodegauge.model.paper import Coverage, Exhibit, Plot, Quoted, Repetition
from nodegauge_dash import blocks, filters, words
from nodegauge_dash.figures import bars, curves
from nodegauge_dash.figures.chart import Chart
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

_COVERAGE: dict[Coverage, tuple[str, blocks.Tone]] = {
    "drawn": ("repeated", "info"),
    "partly": ("in part", "warn"),
    "stand-in": ("stand-in", "warn"),
    "missing": ("missing", "plain"),
}
_CHART_HEIGHT = 270


def _numbers(exhibit: Exhibit) -> str:
    return words.listing(exhibit.numbers)


def summary(repetition: Repetition) -> Block:
    left_out = words.listing(repetition.unmeasured, len(repetition.unmeasured))
    detail = f"{repetition.paper.citation}. Its diagrams and descriptions are left out: {left_out}."
    marks = sorted({mark for origins in repetition.origins.values() for mark in origins})
    return blocks.answer(repetition.summary, detail, "info", *map(blocks.origin_badge, marks))


def contents(repetition: Repetition) -> Block:
    rows = [
        [_numbers(one), one.title, blocks.badge(*_COVERAGE[one.coverage])]
        for one in repetition.exhibits
    ]
    return blocks.table(["In the paper", "Shows", "Here"], rows)


def _chart(plot: Plot) -> Chart:
    height = _CHART_HEIGHT + 10 * len(plot.names)
    if plot.bars:
        return bars.grouped(plot.curves, plot.names, plot.x, height)
    levels = [(level.name, level.value) for level in plot.levels]
    return curves.lines(plot.curves, plot.names, plot.x, plot.colour_by, plot.log, height, levels)


def _column(name: str, quotes: Sequence[Quoted | None]) -> tuple[Block, list[Block]]:
    """A heading and its cells. Settings that every value has stand in the heading."""
    every = [one.settings for one in quotes if one]
    shared = filters.shared_tags(every) if len(every) > 1 else {}

    def noted(text: str, settings: dict[str, str]) -> Block:
        return [text, html.Small(words.keys(settings)) if settings else None]

    cells = [
        noted(one.text, {k: v for k, v in one.settings.items() if k not in shared}) if one else "–"
        for one in quotes
    ]
    return noted(name, shared), cells


def _of(quotes: Sequence[Quoted], machine: str) -> Quoted | None:
    return next((one for one in quotes if one.machine == machine), None)


def _values(repetition: Repetition, exhibit: Exhibit) -> Block:
    values, columns = exhibit.values, []
    for name in dict.fromkeys(one.machine for value in values for one in value.published):
        quotes = [_of(value.published, name) for value in values]
        columns.append(_column(filters.marked(name, "published"), quotes))
    ours = list(dict.fromkeys(one.machine for value in values for one in value.ours))
    if not ours and not all(value.stands_alone for value in values):
        ours = [repetition.machine]
    for name in ours:
        marked = filters.marked(name, ", ".join(repetition.origins.get(name, ())))
        heading, cells = _column(marked, [_of(value.ours, name) for value in values])
        blanked = ["" if v.stands_alone else cell for v, cell in zip(values, cells, strict=True)]
        columns.append((heading, blanked))
    rows = [
        [
            [
                value.what,
                None if value.source in exhibit.numbers else blocks.muted(f" ({value.source})"),
            ],
            *(cells[number] for _, cells in columns),
        ]
        for number, value in enumerate(values)
    ]
    headings = ["Value", *(heading for heading, _ in columns)]
    return blocks.table(headings, rows, range(1, len(headings)))


def _said(who: str, text: str) -> Block:
    return html.P([html.Strong(f"{who} "), text], className="said") if text else None


def exhibit_card(visit: Visit, repetition: Repetition, exhibit: Exhibit) -> Block:
    name = re.sub(r"\W+", "-", exhibit.numbers[0].lower())
    title = f"{_numbers(exhibit)}. {exhibit.title}"
    pictures, tools = [], [blocks.badge(*_COVERAGE[exhibit.coverage])]
    for number, plot in enumerate(exhibit.plots, start=1):
        own = f"{name}-{number}" if number > 1 else name
        picture, download = blocks.picture(visit, own, title, _chart(plot))
        settings = "; ".join(
            ": ".join(filter(None, [benchmark, words.keys(tags)]))
            for benchmark, tags in plot.settings.items()
        )
        pictures += [picture, blocks.note(settings)]
        tools.append(download)
    lead = [
        html.P(exhibit.contrast, className="contrast") if exhibit.contrast else None,
        _said("Here:", exhibit.reading),
        _said("In the paper:", exhibit.found),
    ]
    lack = [_said("Missing:", exhibit.lacks), blocks.copyable(exhibit.command, "the command")]
    card = blocks.card(
        [title, " ", tools[0]],
        *lead,
        *pictures,
        _values(repetition, exhibit) if exhibit.values else None,
        *map(blocks.note, exhibit.remarks),
        html.Div(lack, className="lack") if exhibit.lacks else None,
        tools=tools[1:],
    )
    card.className += " exhibit"
    return card
