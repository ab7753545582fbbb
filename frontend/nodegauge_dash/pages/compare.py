"""Compare: two machines, configurations or periods."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from dash import html

from nodegauge.model.catalogue import Metric
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Comparison, Ratio
from nodegauge.model.tags import read_pairs
from nodegauge.model.times import read_moment, time_text
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, windows, words
from nodegauge_dash.figures import ratios
from nodegauge_dash.figures.curves import key_text
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

ROWS_PER_PAGE = 20
_WAYS = [("Two machines", "machine"), ("Two configurations", "tag"), ("Before and after", "time")]
_WINDOWS = ("against_since", "against_until", "since", "until")
_OF_A_WAY = ("against", "tag", "against_tag", "benchmark", "from", "at", "last", *_WINDOWS)
_USUAL_KEYS = (
    "memory_mode",
    "page_size",
    "programming_mode",
    "memory",
    "stores",
    "io_mode",
    "load",
)


@dataclass(frozen=True)
class Sides:
    """What is compared: the controls that choose it, the names of both sides, and the query."""

    controls: list[Block]
    name: str
    against: str
    query: dict[str, Any]
    basis: str  # which results, as it follows "Medians of the results"


def _period(visit: Visit, metrics: Sequence[Metric]) -> tuple[dict[str, str | None], str]:
    dates = [one.last for one in metrics if one.origin != "published"]
    period = filters.period(visit, max(dates, default=visit.now))
    return period, filters.period_text(period, metrics)


def _machines(visit: Visit, every: Sequence[Metric], machine: str) -> Sides | None:
    had = {(one.benchmark, one.metric) for one in every if one.machine == machine}
    others = [one for one in every if one.machine != machine]
    if not others:
        return None
    shared = Counter(one.machine for one in others if (one.benchmark, one.metric) in had)
    against = visit.one("against") or next(iter(shared.most_common(1)), (others[0].machine,))[0]
    menu = filters.machine_menu(
        visit, others, against, drops=("from",), title="Against", parameter="against"
    )
    origins = {one.machine: one.origin for one in every}
    name, other = (filters.marked(one, origins.get(one)) for one in (machine, against))
    tags = filters.wanted_tags(visit)
    # Tags come along from another page's selection, and can be let go here.
    narrowed = [
        controls.choice(
            key,
            [(key_text(key, value), visit.here()), ("Any", visit.here(tag=rest))],
            visit.here(),
            112,
        )
        for key, value in tags.items()
        for rest in [[f"{k}={v}" for k, v in tags.items() if k != key]]
    ]
    period, basis = _period(visit, [one for one in every if one.machine in (machine, against)])
    query = {"against": against, **filters.on_both_sides({"tag": visit.many("tag"), **period})}
    basis += f" with {words.keys(tags)}" if tags else ""
    return Sides([menu, *narrowed, filters.period_menu(visit)], name, other, query, basis)


def _configurations(visit: Visit, own: Sequence[Metric]) -> Sides | None:
    values: dict[str, set[str]] = {}
    for metric in own:
        for key, taken in metric.tags.items():
            if len(taken) > 1:
                values.setdefault(key, set()).update(taken)
    if not values:
        return None
    keys = [key for key in dict.fromkeys([*_USUAL_KEYS, *sorted(values)]) if key in values]

    def first_two(key: str) -> list[str]:
        return filters.in_order(key, values.get(key, ()))[:2]

    key, value = next(iter(read_pairs(visit.many("tag")).items()), (keys[0], first_two(keys[0])[0]))
    choices = filters.in_order(key, {*values.get(key, ()), value})
    other = read_pairs(visit.many("against_tag")).get(key) or next(
        (v for v in choices if v != value), value
    )
    options = [(key_text(key, one), f"{key}={one}") for one in choices]
    by_key = [(one, visit.here(tag=f"{one}={first_two(one)[0]}", against_tag=None)) for one in keys]
    ours, theirs = f"{key}={value}", f"{key}={other}"
    menus = [
        controls.choice("Tag", by_key, dict(by_key).get(key), 150),
        controls.parameter(visit, "Value", "tag", options, ours, width=120),
        controls.parameter(visit, "Against", "against_tag", options, theirs, width=120),
    ]
    period, basis = _period(visit, own)
    query = {"tag": ours, "against_tag": theirs, **filters.on_both_sides(period)}
    return Sides([*menus, filters.period_menu(visit)], ours, theirs, query, basis)


def _periods(visit: Visit, own: Sequence[Metric]) -> Sides:
    machine, benchmark = own[0].machine, visit.one("benchmark")
    known = windows.moments(visit, machine, benchmark)
    given = {name: read_moment(visit.one(name), visit.now) for name in ("at", *_WINDOWS)}
    usual = known[0].time if known else max(one.last for one in own) - timedelta(days=7)
    at = given["at"] or given["since"] or given["against_until"] or usual
    # Once someone has set the windows, an empty field is an open end.
    times = [
        given["against_since"],
        given["against_until"] or at,
        given["since"] or at,
        given["until"],
    ]
    if not any(given[name] for name in _WINDOWS):
        before, after = windows.around(visit, machine, benchmark, at, known)
        times = [before.since, before.until, after.since, after.until]
    query = dict(zip(_WINDOWS, map(filters.bound, times), strict=True))
    names = {one.time: one.what for one in reversed(known)}
    options = [
        (f"{words.day(time)}: {words.shortened(names[time], 50)}", time_text(time))
        for time in sorted(names, reverse=True)
    ]
    titles = ("Before: from (UTC)", "Before: until", "After: from", "After: until")
    menus = [
        controls.parameter(visit, "Event", "at", options, time_text(at), drops=_WINDOWS, width=240)
        if options
        else None,
        controls.search(
            visit.here(by="time", **dict.fromkeys(_WINDOWS)),
            filters.time_field("Moment (UTC)", "at", time_text(at)),
            controls.submit("Compare"),
        ),
        controls.search(
            visit.here(by="time", at=None),
            *map(filters.time_field, titles, query, query.values()),
            controls.submit("Apply"),
        ),
    ]
    later, earlier = (filters.period_text(query, prefix=side) for side in ("", "against_"))
    name = f"{machine} after {words.day(times[2] or at)}"
    return Sides(menus, name, "before", query, f"{later}, against those {earlier}")


def _answer(sides: Sides, found: Comparison) -> Block:
    main, noun = ratios.main_ones(found.ratios), "metrics"
    if len(main) < 3:
        main, noun = found.ratios, "series"
    outcomes = Counter(map(ratios.outcome, main))
    telling = [one for one in main if ratios.outcome(one) != "alike or unclear"]
    lead = max(
        telling or main,
        key=lambda one: (min(one.results, one.against_results).bit_length(), abs(one.effect)),
    )
    series = lead.series
    values = [for_people(value, series.unit) for value in (lead.value, lead.against_value)]
    several = sum(filters.same_metric(one.series, series) for one in found.ratios) > 1
    which = f" with {words.shortened(words.keys(series.tags), 120)}" * bool(several and series.tags)
    example = (
        f"{series.benchmark} {series.metric}{which} is {values[0]} against {values[1]}, "
        f"a ratio of {words.times(lead.ratio)}: {ratios.outcome(lead)}."
    )
    total = f"{len(main)} {noun}"
    sentence = (
        f"{sides.name} is better than {sides.against} in {outcomes['better']} "
        f"and worse in {outcomes['worse']} of {total}."
    )
    if not telling:
        sentence = f"{sides.name} shows no clear difference from {sides.against} in {total}."
    if len(found.ratios) == 1:
        sentence, example = f"{sides.name} against {sides.against}: {example}", ""
    if unlike := sum(bool(one.unlike) for one in found.ratios):
        example += f" In {counted(unlike, 'comparison')} the tags differ, so it is only a guide."
    detail = f"{example} Medians of the results {sides.basis}.".strip()
    return blocks.answer(sentence, detail, "info", blocks.origin_badge(series.origin))


def _row(ratio: Ratio) -> list[Block]:
    series = ratio.series
    tones: dict[str, blocks.Tone] = {"better": "info", "worse": "bad"}
    tags = words.keys(series.tags)
    if ratio.unlike:
        tags = f"{tags or 'no tags'} against {words.keys(ratio.against.tags) or 'no tags'}"
    outcome = ratios.outcome(ratio)
    return [
        [
            f"{series.benchmark} {series.metric} ",
            blocks.badge("tags differ", "warn") if ratio.unlike else None,
            html.Small(words.shortened(tags, 300)),
        ],
        *(
            [for_people(value, series.unit), html.Small(counted(results, "result"))]
            for value, results in (
                (ratio.value, ratio.results),
                (ratio.against_value, ratio.against_results),
            )
        ),
        words.times(ratio.ratio),
        ratios.interval(ratio),
        blocks.badge(outcome, tones.get(outcome, "plain")),
    ]


def _tables(visit: Visit, sides: Sides, found: Comparison) -> list[Block]:
    asked = visit.one("from") or ""
    start = int(asked) if asked.isdecimal() and len(asked) < 6 else 0
    shown = found.ratios[start : start + ROWS_PER_PAGE]
    steps = {"Previous": start - ROWS_PER_PAGE, "Next": start + ROWS_PER_PAGE}
    more = [
        blocks.link(text, visit.here(**{"from": place}), scroll=False)
        for text, place in steps.items()
        if 0 <= place < len(found.ratios)
    ]
    about = "Each metric's main series comes first."
    if found.undefined:
        about += f" {found.undefined:,} with a median of 0 or less have no ratio."
    if unread := found.pairs - len(found.ratios) - found.undefined:
        about += f" Choose a benchmark or a shorter period to see {unread:,} more."
    headings = ["Series", sides.name, sides.against, "Ratio", "95% interval", "Verdict"]
    context = [[one.key, one.value or "–", one.against_value or "–"] for one in found.context[:20]]
    return [
        blocks.card(
            "What differed in context",
            blocks.table(["Key", sides.name, sides.against], context)
            if context
            else blocks.note("Nothing that was recorded."),
        ),
        blocks.card(
            "Every shared series",
            blocks.table(headings, list(map(_row, shown)), numbers=(1, 2, 3, 4)),
            about=about,
            tools=more,
        ),
    ]


def _report_button(visit: Visit, machine: str, way: str, sides: Sides | None) -> Block:
    """The report holds the comparison that is on the screen, and covers its period."""
    if sides is None:
        return filters.report_button(visit, machine)
    query = sides.query
    given = {name: query[name] for name in query if way == "time" or name not in _WINDOWS[:2]}
    address = visit.to("", by=way, benchmark=visit.one("benchmark"), **given)
    period = {} if way == "time" else {name: query[name] for name in ("since", "until")}
    compared = address.partition("?")[2]
    return filters.report_button(
        visit, machine, against=query.get("against"), compare=compared, **period
    )


def draw(visit: Visit) -> list[Block]:
    every = visit.items(Metric, "/benchmarks")
    machine = visit.one("machine") or (every[0].machine if every else None)
    own = [one for one in every if one.machine == machine]
    if not machine or not own:
        return [filters.nothing_yet(visit)]
    implied = {"at": "time", "against_until": "time", "against": "machine", "tag": "tag"}
    way = visit.one("by") or next((implied[name] for name in implied if visit.one(name)), "")
    sides = _machines(visit, every, machine) if way in ("", "machine") else None
    if sides:
        way = "machine"
    elif way in ("", "tag") and (sides := _configurations(visit, own)):
        way = "tag"
    elif way in ("", "time"):
        sides, way = _periods(visit, own), "time"
    benchmarks = [("All", ""), *((name, name) for name in sorted({one.benchmark for one in own}))]
    bar = controls.bar(
        controls.parameter(visit, "Compare", "by", _WAYS, way, drops=_OF_A_WAY, width=160),
        filters.machine_menu(visit, every, machine, drops=_OF_A_WAY),
        controls.parameter(visit, "Benchmark", "benchmark", benchmarks, drops=("from",), width=140),
        *(sides.controls if sides else []),
        _report_button(visit, machine, way, sides),
    )
    if sides is None:
        lack = (
            "There is only one machine"
            if way == "machine"
            else f"No tag of {machine} takes two values"
        )
        return [bar, blocks.empty(lack, "Choose another way to compare, or upload more results.")]
    wanted = {"machine": machine, "benchmark": visit.one("benchmark"), **sides.query}
    found = visit.fetch(Comparison, "/statistics/comparison", **wanted)
    if not found.ratios:
        advice = (
            "Both sides need results of the same benchmark and metric, with a median above 0, "
            f"among the results {sides.basis}."
        )
        return [bar, blocks.empty(f"{sides.name} and {sides.against} share no series", advice)]
    about = "With 95% intervals. A hollow dot compares series whose tags differ."
    if len(found.ratios) > ratios.MOST_ROWS:
        about += f" The main {ratios.MOST_ROWS} of {len(found.ratios)}; the table has all."
    drawn = ratios.forest(
        found.ratios, f"speed of {sides.name} over that of {sides.against} · higher is better"
    )
    return [
        bar,
        _answer(sides, found),
        blocks.chart(visit, "ratios", "Ratios", drawn, about=about),
        *_tables(visit, sides, found),
    ]


PAGE = DashboardPage(
    "/compare", "Compare", "Which is better, and by how much?", "Analysis", 80, "compare", draw
)
