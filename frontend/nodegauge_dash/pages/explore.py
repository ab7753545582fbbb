"""Explore: any metric against any key or time, split by any other."""

from collections.abc import Sequence

from dash import dcc, html

from nodegauge.model.catalogue import Metric, Series
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Curve, Timeline
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, presets, words
from nodegauge_dash.figures import curves, timelines
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

MOST_CURVES = 12
MOST_TIMELINES = 6
LONGEST_NAME = 80
TIME = "time"
_OF_THE_FIGURE = ("x", "split", "view", "tag")
# These name a run rather than describe it.
_NO_AXES = frozenset({"job", "boot_id", "origin", "source", "peer"})

Bounds = dict[str, str | None]


def _names(shown: Sequence[Curve | Series]) -> list[str]:
    several = len({one.machine for one in shown}) > 1
    names = [
        ", ".join(
            filter(
                None,
                [
                    filters.marked(one.machine, one.origin) if several or not tags else "",
                    words.keys(tags),
                ],
            )
        )
        for one, tags in zip(shown, filters.telling_tags([one.tags for one in shown]), strict=True)
    ]
    return words.apart(names, LONGEST_NAME)


def _about(shown: Sequence[Curve | Series], total: int, legend: str) -> str:
    shared = words.keys(filters.shared_tags([one.tags for one in shown]))
    left_out = (
        f"{total - len(shown):,} more are left out; filter by machine or tag."
        if total > len(shown)
        else ""
    )
    return " ".join(
        filter(
            None, [legend, f"All have {words.shortened(shared, 200)}." if shared else "", left_out]
        )
    )


def _with(one: Curve | Series) -> str:
    return f"With {words.keys(one.tags)}. " if one.tags else ""


def _period(visit: Visit, series: Sequence[Series]) -> Bounds:
    dates = [one.last for one in series if one.origin != "published"]
    return filters.period(visit, max(dates, default=visit.now))


def _over_time(visit: Visit, series: Sequence[Series], log: bool | None) -> list[Block]:
    ids = [one.id for one in series[:MOST_TIMELINES]]
    period = _period(visit, series)
    found = visit.items(Timeline, "/statistics/timelines", series=ids, **period)
    if not found:
        return [filters.nothing_matches(visit)]
    shown, first = [one.series for one in found], found[0]
    name, intervals = f"{shown[0].benchmark} {shown[0].metric}", first.intervals
    start, end = (
        f"{for_people(one.quantiles.p50, shown[0].unit)} on {words.day(one.time)}"
        for one in (intervals[0], intervals[-1])
    )
    course = f"went from {start} to {end}" if len(intervals) > 1 else f"was {end}"
    links = [visit.to_nodes(one.machine) for one in shown]
    return [
        blocks.answer(
            f"On {shown[0].machine}, {name} {course}.",
            f"{_with(shown[0])}Medians of the results {filters.period_text(period, shown)}.",
            "info",
            blocks.origin_badge(shown[0].origin),
        ),
        blocks.chart(
            visit,
            "explore",
            f"{name} over time",
            timelines.several(found, _names(shown), links, log),
            about=_about(
                shown, len(series), "Medians, with 5% to 95% shaded and outliers as dots."
            ),
        ),
    ]


def _basis(shown: Sequence[Curve], series: Sequence[Series], x: str, period: Bounds) -> str:
    """Which results the points stand for, and which they do not."""
    machines = {curve.machine for curve in shown}
    covered = filters.period_text(period, [one for one in series if one.machine in machines])
    text = f"Medians of the results {covered}."
    if any(point.span for curve in shown for point in curve.points):
        text += f" Each point is a class of {x} with about as many results as the others."
    if not all(curve.exact for curve in shown):
        text += " Of large series, a sample of the whole period is used."
    if left_out := max(curve.left_out for curve in shown):
        text += f" Left out for a missing or rare value: {counted(left_out, 'result')} or more."
    return text


def _map(visit: Visit, grids: Sequence[list[Curve]], x: str, y: str, basis: str) -> list[Block]:
    grid, lead = grids[0], grids[0][0]
    name, every = f"{lead.benchmark} {lead.metric}", [presets.fixed_tags(one, y) for one in grids]
    telling = words.keys(filters.telling_tags(every)[0])
    said = f"On {lead.machine}{f' with {telling}' if telling else ''}, {name}"
    rows = [
        [
            blocks.link(
                ", ".join(filter(None, [one[0].machine, words.keys(tags)])),
                visit.here(machine=one[0].machine, tag=[f"{k}={v}" for k, v in tags.items()]),
            ),
            presets.grid_conclusion(one, x, y),
        ]
        for one, tags in zip(grids[:MOST_CURVES], every, strict=False)
    ]
    title = f"{name} by {x.replace('_', ' ')} and {y.replace('_', ' ')}"
    others = f" Of {len(grids):,} maps, this one has the best cell." if grids[1:] else ""
    return [
        blocks.answer(
            f"{said} {presets.grid_conclusion(grid, x, y)}.",
            basis + others,
            "info",
            blocks.origin_badge(lead.origin),
        ),
        blocks.chart(visit, "explore", title, curves.grid(grid, x, y), about=_about(grid, 0, "")),
        blocks.card("Map by map", blocks.table(["Map", name], rows)) if grids[1:] else None,
    ]


def _against(visit: Visit, series: Sequence[Series], x: str, log: bool | None) -> list[Block]:
    first, split, view = series[0], visit.one("split"), visit.one("view")
    period = _period(visit, series)
    found = visit.items(
        Curve,
        "/statistics/curves",
        x=x,
        split=None if (view == "map" and split in first.tags) or split == "machine" else split,
        machine=visit.one("machine"),
        benchmark=first.benchmark,
        metric=first.metric,
        tag=visit.many("tag"),
        **period,
    )
    found = [curve for curve in found if curve.unit == first.unit]
    found = curves.per_watt(found) if view == "per-watt" else found
    if view == "map" and split and split != x and (grids := presets.grids(found, split)):
        return _map(visit, grids, x, split, _basis(grids[0], series, x, period))
    # A curve of one point is a series that the sweep passed by.
    shown = ([curve for curve in found if len(curve.points) > 1] or found)[:MOST_CURVES]
    if not shown:
        return [filters.nothing_matches(visit)]
    shown.sort(key=lambda curve: curve.origin == "published")
    lead, names = shown[0], _names(shown)
    name = f"{lead.benchmark} {lead.metric}"
    legend = "Medians, with bars from the lowest to the highest result."
    if any(curve.fit or curve.points[0].ideal for curve in shown):
        legend += f" Dotted: the {'fit' if lead.fit else 'ideal'}."
    rows = [[label, presets.conclusion(c, x)] for label, c in zip(names, shown, strict=True)]
    return [
        blocks.answer(
            f"On {lead.machine}, {name} {presets.conclusion(lead, x)}.",
            _with(lead) + _basis(shown, series, x, period),
            "info",
            blocks.origin_badge(lead.origin),
        ),
        blocks.chart(
            visit,
            "explore",
            f"{name} against {x.replace('_', ' ')}",
            curves.lines(shown, names, x, split, log),
            about=_about(shown, len(found), legend),
        ),
        blocks.card("Curve by curve", blocks.table(["Curve", name], rows)) if shown[1:] else None,
    ]


def draw(visit: Visit) -> list[Block]:
    every, machine = visit.items(Metric, "/benchmarks"), visit.one("machine")
    metrics = [one for one in every if machine in (None, one.machine)]
    if not metrics:
        return [filters.nothing_yet(visit)]
    offered = {p.title: given for p in presets.PRESETS if (given := p.parameters(metrics))}
    if offered and not any(visit.one(name) for name in ("benchmark", "metric", "x")):
        visit.query |= {name: [value] for name, value in next(iter(offered.values())).items()}
    asked = [one for one in metrics if filters.asked_for(visit, one)]
    metric = (asked or metrics)[0]
    names = {"benchmark": metric.benchmark, "metric": metric.metric}
    found = visit.items(Series, "/series", machine=machine, limit=2000, **names)
    series = [one for one in found if one.unit == metric.unit]

    values = {
        key: {one.tags[key] for one in series if key in one.tags}
        for one in series
        for key in one.tags
    }
    tags = sorted(
        (key for key in values if len(values[key]) > 1), key=lambda key: (-len(values[key]), key)
    )
    context = sorted({key for one in series for key in one.context} - _NO_AXES - set(tags))
    is_sweep = tags and (len(values[tags[0]]) > 3 or series[0].first == series[0].last)
    x = visit.one("x") or (tags[0] if is_sweep else TIME)
    keys = [(key, key) for key in tags] + [(f"{key} (context)", key) for key in context]
    splits = [("Every tag", ""), ("machine", "machine"), *(key for key in keys if key[1] != x)]
    views = [("Lines", ""), ("Map", "map"), ("Per watt", "per-watt")]
    axes = [("Fitting", ""), ("Linear", "linear"), ("Logarithmic", "log")]
    bar = controls.bar(
        filters.machine_menu(visit, every, machine, every=True, drops=("tag",)),
        filters.metric_menu(visit, metrics, metric, drops=_OF_THE_FIGURE),
        controls.parameter(
            visit,
            "Against",
            "x",
            [(TIME, TIME), *keys, *([] if x in (TIME, *tags, *context) else [(x, x)])],
            x,
            drops=("view",),
            width=135,
        ),
        controls.parameter(visit, "Split by", "split", splits, width=125) if x != TIME else None,
        controls.parameter(visit, "As", "view", views, width=100) if x != TIME else None,
        controls.parameter(visit, "Axis", "axis", axes, width=115),
        *filters.tag_menus(visit, series, [x]),
        filters.period_menu(visit),
    )
    current = {name: visit.one(name) for name in ("benchmark", "metric", "x", "view")}
    chips = [
        dcc.Link(
            title,
            href=visit.to("/explore", machine=machine, **given),
            className="chosen" if all(given.get(k) == v for k, v in current.items()) else "",
        )
        for title, given in offered.items()
    ]
    log = {"log": True, "linear": False}.get(visit.one("axis") or "")
    chosen = filters.with_tags(visit, series) if asked else []
    figure = [filters.nothing_matches(visit)]
    if chosen:
        figure = _over_time(visit, chosen, log) if x == TIME else _against(visit, chosen, x, log)
    return [html.Div(chips, className="chips") if chips else None, bar, *figure]


PAGE = DashboardPage(
    "/explore", "Explore", "How does one thing depend on another?", "Analysis", 70, "explore", draw
)
