"""A node's runs. A row is all that it measured at one time, since that is excluded as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice

from dash import html

from nodegauge.model.catalogue import PART_KEYS, Run, Series
from nodegauge.model.finding import Exclusion
from nodegauge.model.hostlist import natural_order
from nodegauge.model.state import LASTING_KEYS
from nodegauge.model.times import time_text
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, words
from nodegauge_dash.figures.curves import key_text
from nodegauge_dash.page import Block
from nodegauge_dash.visit import API, Visit

TIMES_PER_PAGE = 10
RESULTS_IN_A_ROW = 4
_PASSING = ("job", "uptime", "busy")
_OF_A_RESULT = (*PART_KEYS, "peer")


def _results(runs: Sequence[Run], series: Series | None) -> Block:
    """Those of the page's series first, and of these the worst if there is no room for all."""
    every = [
        (" ".join(f"{key} {run.context[key]}" for key in _OF_A_RESULT if key in run.context), one)
        for run in runs
        for one in run.results
    ]
    every.sort(key=lambda entry: natural_order(entry[0]))
    wanted = series and (series.benchmark, series.metric, series.tags)
    own = [(part, r) for part, r in every if (r.benchmark, r.metric, r.tags) == wanted]
    if series and len(own) > RESULTS_IN_A_ROW:
        own.sort(key=lambda entry: entry[1].value, reverse=series.better == "lower")
    shown = (own + [e for e in every if (e[1].benchmark, e[1].metric, e[1].tags) != wanted])[
        :RESULTS_IN_A_ROW
    ]
    names = [f"{one.benchmark} {one.metric}" for _, one in shown]
    lines = []
    for (part, one), name in zip(shown, names, strict=True):
        tag_sets = [other.tags for (_, other), its in zip(shown, names, strict=True) if its == name]
        telling = dict(one.tags.items() - filters.shared_tags(tag_sets).items())
        which = ", ".join(filter(None, [name, part, words.shortened(words.keys(telling), 50)]))
        value = html.Strong(for_people(one.value, one.unit))
        lines.append(html.Div([f"{which}: ", value], className="whole"))
    more = sum(run.measurements or 0 for run in runs) - len(shown)
    return [*lines, html.Small(f"and {more:,} more") if more else None]


def _change(visit: Visit, runs: Sequence[Run], node: str, exclusion: Exclusion | None) -> Block:
    run, results = runs[0], sum(one.measurements or 0 for one in runs)
    if visit.operates and exclusion:
        return controls.action("restore", controls.submit("Restore"), id=exclusion.id)
    if visit.operates and run.node == node:
        named = {"machine": run.machine, "node": node, "time": time_text(run.time)}
        text = f"Exclude all {results:,}" if results > 1 else "Exclude"
        return controls.action("exclude", controls.submit(text), **named)
    return None


def _context(runs: Sequence[Run], node: str) -> Block:
    context = filters.shared_tags([run.context for run in runs])
    passing = [f"{key} {key_text(key, context[key])}" for key in _PASSING if key in context]
    if runs[0].node != node:
        passing.append(f"with {words.shortened(runs[0].node or '', 60)}")
    told = (*_PASSING, *_OF_A_RESULT, *LASTING_KEYS, "origin")
    rest = words.keys({key: value for key, value in context.items() if key not in told})
    return [" · ".join(passing), html.Small(words.shortened(rest, 300))]


def _upload(visit: Visit, upload: int) -> Block:
    address = visit.to(f"{API}/uploads/{upload}/content")
    return html.Div(html.A(f"upload {upload}", href=address, className="whole"))


def _newest(visit: Visit, wanted: Mapping[str, object]) -> Iterator[Run]:
    """One time may have one run, or one for each of hundreds of cores, so the pages grow."""
    cursor, limit = None, 4 * TIMES_PER_PAGE
    while True:
        page = visit.page(
            Run, "/runs", limit=limit, cursor=cursor, results=RESULTS_IN_A_ROW, **wanted
        )
        yield from page.items
        if not (cursor := page.next):
            return
        limit = min(5 * limit, 5000)


def card(visit: Visit, machine: str, node: str, series: Series | None) -> Block:
    """Those of the page's period, from the parameter `before` back."""
    period = filters.period(visit, series.last if series else visit.now)
    period["until"] = visit.one("before") or period["until"]
    wanted = {"machine": machine, "node": node, "series": series and series.id, **period}
    times = (list(same) for _, same in groupby(_newest(visit, wanted), lambda run: run.time))
    if not (page := list(islice(times, TIMES_PER_PAGE + 1))):
        return None
    excluded = {(e.node, e.time): e for e in visit.every(Exclusion, "/exclusions", machine=machine)}
    rows = []
    for same in page[:TIMES_PER_PAGE]:
        for name in dict.fromkeys(run.node for run in same):
            runs = [run for run in same if run.node == name]
            exclusion = excluded.get((name, runs[0].time))
            when = html.Span(words.moment(runs[0].time), className="whole")
            rows.append(
                [
                    [when, html.Small((exclusion.reason or "excluded") if exclusion else None)],
                    _results(runs, series),
                    _context(runs, node),
                    [_upload(visit, one) for one in sorted({run.upload for run in runs})],
                    _change(visit, runs, node, exclusion),
                ]
            )
    steps: dict[str, str | None] = {"Newest": None} if visit.one("before") else {}
    if page[TIMES_PER_PAGE:]:
        steps["Older"] = time_text(page[TIMES_PER_PAGE - 1][0].time)
    more = [
        blocks.link(text, visit.here(machine=machine, node=node, before=time), scroll=False)
        for text, time in steps.items()
    ]
    table = blocks.table(["Time", "Results", "Context", "Raw file", "In the analysis"], rows)
    about = "The newest first. All that a node measured at one time counts, or is excluded, as one."
    return blocks.card("Runs", table, about=about, tools=more)
