"""What pages are built from. Text given to a block is always shown as text.

A page is a list of blocks on a grid of twelve columns.
"""

from collections.abc import Sequence
from typing import Any, Literal

from dash import dcc, html

from nodegauge.model import hostlist
from nodegauge_dash import words
from nodegauge_dash.figures.chart import Chart
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

Tone = Literal["good", "warn", "bad", "info", "plain"]

_LONGEST_SHOWN = 20_000  # of a text to copy; the button has all of it
_GRAPH_CONFIG = {"displayModeBar": False, "showTips": False, "doubleClick": "reset"}


def attributes(**given: str) -> dict[str, Any]:
    """Keywords such as `aria_label`, with the hyphen that Python's syntax forbids."""
    return {name.replace("_", "-"): value for name, value in given.items()}


def icon(name: str) -> Block:
    return html.Span(className=f"icon icon-{name}", **attributes(aria_hidden="true"))


def link(text: Block, href: str, scroll: bool = True) -> Block:
    """A link to a page, followed without a reload."""
    return dcc.Link(text, href=href, scrollToTop=scroll)


def node_link(visit: Visit, machine: str, node: str) -> Block:
    if hostlist.is_many(node):
        return words.shortened(node, 40)
    return link(node, visit.to("/node", machine=machine, node=node))


def badge(text: str, tone: Tone = "plain") -> Block:
    return html.Span(text, className=f"badge tone-{tone}")


def origin_badge(origin: str | None) -> Block:
    """Marks simulated and published data; nothing for what was measured here."""
    return html.Span(origin, className="badge origin") if origin else None


def muted(text: Block) -> Block:
    return html.Span(text, className="muted")


def note(text: Block) -> Block:
    return html.P(text, className="note")


def row(*children: Block) -> Block:
    return html.Div(list(children), className="row")


def meter(share: float) -> Block:
    return html.Div(html.Div(style={"width": f"{min(share, 1):.1%}"}), className="meter")


def answer(sentence: str, detail: Block = None, tone: Tone = "info", *marks: Block) -> Block:
    """The page's conclusion, which leads it."""
    return html.Div(
        [
            html.Span(icon(tone), className="answer-icon"),
            html.Div(
                [
                    html.P(sentence, className="answer-text"),
                    html.P(detail, className="answer-detail") if detail else None,
                ]
            ),
            *marks,
        ],
        className=f"answer tone-{tone}",
        role="status",
    )


def stats(*figures: tuple[str, str, str]) -> Block:
    """A strip of (what, value, remark)."""
    return html.Div(
        [
            html.Div([html.Span(what), html.Strong(value), html.Span(remark)], className="stat")
            for what, value, remark in figures
        ],
        className="stats",
    )


def card(
    title: Block, *children: Block, about: Block = None, tools: Block = None, width: int = 12
) -> Block:
    heading = html.Div([html.H2(title), html.P(about, className="about") if about else None])
    return html.Section(
        [
            html.Div([heading, html.Div(tools, className="row tools")], className="card-head"),
            *children,
        ],
        className=f"card span-{width}",
    )


def picture(visit: Visit, name: str, title: str, drawn: Chart) -> tuple[Block, Block]:
    """A chart and its download. `name` is unique on its page."""
    visit.charts[name] = drawn
    download = html.A(
        [icon("download"), "CSV"],
        href=visit.to("/chart.csv", page=visit.path, chart=name, search=visit.search),
        className="tool",
        **attributes(aria_label=f"Download CSV: {title}"),
    )
    figure = drawn.figure()
    figure["layout"]["uirevision"] = visit.here()  # a zoom outlasts the page's renewal
    graph = dcc.Graph(
        id={"role": "chart", "name": name},
        figure=figure,
        config=_GRAPH_CONFIG,  # type: ignore[arg-type]
        responsive=True,
        style={"height": drawn.height, "minWidth": drawn.least_width},
    )
    shown = html.Div(
        graph,
        role="img",
        className="scrolls" if drawn.least_width else "",
        tabIndex=0 if drawn.least_width else None,
        **attributes(aria_label=title, data_chart=name),
    )
    return shown, download


def chart(
    visit: Visit,
    name: str,
    title: str,
    drawn: Chart,
    *children: Block,
    about: Block = None,
    hint: str = "",
    tools: Sequence[Block] = (),
    width: int = 12,
) -> Block:
    """A card with a `picture`. `hint` is left out of reports."""
    about = [about, html.Span(f" {hint}", className="hint")] if hint else about
    graph, download = picture(visit, name, title, drawn)
    return card(title, graph, *children, about=about, tools=[*tools, download], width=width)


def table(
    headings: Sequence[Block], rows: Sequence[Sequence[Block]], numbers: Sequence[int] = ()
) -> Block:
    """A table of up to some dozens of rows. `numbers` are the columns to align on the right."""

    def cells(kind: Any, values: Sequence[Block]) -> Block:
        return html.Tr(
            [
                kind(value, className="number") if column in numbers else kind(value)
                for column, value in enumerate(values)
            ]
        )

    body = html.Tbody([cells(html.Td, values) for values in rows])
    return html.Div(
        html.Table([html.Thead(cells(html.Th, headings)), body]), className="table", tabIndex=0
    )


def copy_button(text: str, what: str, label: str = "Copy") -> Block:
    named = attributes(aria_label=f"Copy {what}", data_copy=text)
    return html.Button(html.Span(label), type="button", className="button small tools", **named)


def copyable(text: str, what: str, whole: bool = False) -> Block:
    """A hostlist or a command, with a button that copies it. A long one scrolls, unless `whole`."""
    button, classes = copy_button(text, what), "copyable tall" if whole else "copyable"
    return html.Div(
        [html.Pre(words.shortened(text, _LONGEST_SHOWN), tabIndex=0), button], className=classes
    )


def empty(title: str, advice: Block, *children: Block) -> Block:
    """Stands in for a page that has nothing to show, and says what to do next."""
    return html.Div([icon("gauge"), html.H2(title), html.P(advice), *children], className="empty")


def refresh_every(seconds: int) -> Block:
    """Has the page drawn again at this interval, while it is in view."""
    return html.Span(hidden=True, **attributes(data_refresh=str(seconds)))
