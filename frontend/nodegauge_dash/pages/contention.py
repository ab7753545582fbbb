"""Contention: when and where are the network and the file systems congested?"""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from nodegauge.model.catalogue import Metric, Series
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Comparison, Links, SwitchTimeline, Timeline
from nodegauge.model.tags import size_in_bytes
from nodegauge.model.times import span_text
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, judgements, words
from nodegauge_dash import spells as spell_views
from nodegauge_dash.figures import axes, network, timelines
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

NETWORK, FILE_SYSTEMS = "network", "file-systems"

_TAIL = re.compile(r"^p99_?|_?p99$")


def probe_of(metric: Metric) -> str | None:
    """What a metric is a probe of, by its traits."""
    if metric.unit not in ("s", "B/s", "1/s") or metric.quantity != "speed":
        return None
    if "storage" in metric.resources:
        return FILE_SYSTEMS
    return NETWORK if "network" in metric.resources else None


def _subject(metric: Metric) -> str:
    """An application that felt a spell is shown among the network's probes."""
    return FILE_SYSTEMS if "storage" in metric.resources else NETWORK


@dataclass(frozen=True)
class ContentionView:
    every: list[Metric]  # the probes of all machines
    own: list[Metric]  # of this machine and subject
    subject: str
    series: list[Series]  # of the chosen benchmark
    chosen: Series | None
    spells: list[MarkedFinding]
    period: dict[str, str | None]


def _view(visit: Visit) -> ContentionView:
    machine = visit.one("machine")
    spells = visit.every(MarkedFinding, "/findings", machine=machine, kind="contention")
    cited = {(f.machine, e.benchmark, e.metric) for f in spells for e in f.evidence}
    every = [
        one
        for one in visit.items(Metric, "/benchmarks")
        if probe_of(one) or (one.machine, one.benchmark, one.metric) in cited
    ]

    def merit(one: Metric) -> tuple[object, ...]:
        # A sweep of sizes or of pairs is rich in results, and poor in times.
        times = one.results / one.series / (max(one.nodes, 1) if "peer" in one.context else 1)
        return (
            filters.asked_for(visit, one),
            _subject(one) == (visit.one("of") or NETWORK) and (bool(visit.one("of")) or times > 10),
            (one.machine, one.benchmark, one.metric) in cited,
            one.quantity == "speed",
            round(times).bit_length(),
            one.metric == "latency",
            one.results,
        )

    candidates = [one for one in every if machine in (None, one.machine)]
    if not candidates:
        return ContentionView(every, [], NETWORK, [], None, [], {})
    metric = max(candidates, key=merit)
    subject = _subject(metric)
    own = [m for m in every if m.machine == metric.machine and _subject(m) == subject]
    series = visit.items(Series, "/series", machine=metric.machine, benchmark=metric.benchmark)
    spells = [one for one in spells if one.machine == metric.machine]
    asked = filters.with_tags(visit, [one for one in series if filters.same_metric(one, metric)])
    if not asked or not filters.asked_for(visit, metric):
        return ContentionView(every, own, subject, series, None, [], {})
    # Small messages show a latency best, and large ones a rate.
    asked.sort(
        key=lambda s: size_in_bytes(s.tags.get("message_size", "")) or 0, reverse=metric.unit != "s"
    )
    chosen = max(asked, key=lambda s: (sum(spell.shows_in(s) for spell in spells), s.results))
    # A spell of one probe is a spell of the network, but each file system has its own.
    benchmarks, place = {one.benchmark for one in own}, chosen.tags.get("file_system")
    spells = [
        spell
        for spell in spells
        if any(
            e.benchmark in benchmarks and e.tags.get("file_system") == place for e in spell.evidence
        )
    ]
    return ContentionView(
        every, own, subject, series, chosen, spells, filters.period(visit, chosen.last)
    )


def _answer(
    visit: Visit, view: ContentionView, timeline: Timeline, spells: Sequence[MarkedFinding]
) -> Block:
    series, marks = timeline.series, timeline.quantiles
    origin = blocks.origin_badge(series.origin)
    what = "network" if view.subject == NETWORK else "file system"
    subject = f"The {what} {series.tags.get('file_system', '')}".strip() + f" of {series.machine}"
    slow = marks.p99 if series.better == "lower" else marks.p01
    usual = (
        f"{series.benchmark} {series.metric} is usually {for_people(marks.p50, series.unit)}; "
        f"one result in a hundred is at {for_people(slow, series.unit)} or worse."
    )
    if len(timeline.intervals) < 3:
        return blocks.answer(
            f"{series.machine} has a {series.benchmark} {series.metric} of "
            f"{for_people(marks.p50, series.unit)}, from too few times to show contention.",
            "Run a probe again and again, as a campaign of the suite canary does.",
            "plain",
            origin,
        )
    if not spells and judgements.assessment(visit, series.machine).state == "pending":
        return blocks.answer(
            usual, "New results are being judged; spells may follow.", "info", origin
        )
    if not spells:
        when = "in this period" if view.spells else "on record"
        return blocks.answer(f"{subject} has no spell of contention {when}.", usual, "good", origin)
    latest = spells[0]
    sentence = f"{subject} was congested {counted(len(spells), 'time')}"
    if latest.since and latest.until:
        sentence += f", last on {judgements.period(latest)}."
    elif latest.since:
        sentence = f"{subject} has been congested since {words.moment(latest.since)}."
    sentence += spell_views.culprit_text(spells) if latest.until else ""
    return blocks.answer(sentence, usual, "warn" if latest.until else "bad", origin)


def _within(view: ContentionView, timeline: Timeline) -> list[MarkedFinding]:
    """The spells of the period shown, the latest first."""
    start = timeline.intervals[0].time
    end = timeline.intervals[-1].time.timestamp() + timeline.step
    shown = [
        (one.since.timestamp(), one)
        for one in view.spells
        if one.since and one.since.timestamp() <= end and (one.until or start) >= start
    ]
    return [one for _, one in sorted(shown, key=lambda entry: -entry[0])]


def _timelines(visit: Visit, view: ContentionView, chosen: Series) -> dict[int, Timeline]:
    """That of the series, and that of its p99 if the probe reports one."""
    tails = [
        one.id
        for one in view.series
        if (one.tags, one.unit) == (chosen.tags, chosen.unit)
        and one is not chosen
        and _TAIL.sub("", one.metric) in (chosen.metric, "")
    ]
    wanted = {"series": [chosen.id, *tails[:1]], **view.period}
    return {
        one.series.id: one for one in visit.items(Timeline, "/statistics/fine-timelines", **wanted)
    }


def draw(visit: Visit) -> list[Block]:
    view = _view(visit)
    advice = (
        "A probe is a latency or bandwidth of the network or a file system, measured again and "
        "again: run the suite canary as a campaign, or upload your own table."
    )
    if not view.every:
        return [
            blocks.empty(
                "No probe has sent results",
                advice,
                blocks.link("Upload results", visit.to("/uploads")),
            )
        ]
    machine = view.own[0].machine if view.own else None
    menu = filters.machine_menu(visit, view.every, machine, drops=(*filters.OF_METRIC, "of"))
    if not machine:
        return [controls.bar(menu), blocks.empty(f"{visit.one('machine')} has no probe", advice)]
    chosen = view.chosen
    subjects = {_subject(one) for one in view.every if one.machine == machine}
    options = [
        (name.replace("-", " ").capitalize(), name)
        for name in (NETWORK, FILE_SYSTEMS)
        if name in subjects
    ]
    alike = [one for one in view.series if chosen and filters.same_metric(one, chosen)]
    bar = controls.bar(
        menu,
        controls.parameter(
            visit, "Of", "of", options, view.subject, drops=filters.OF_METRIC, width=125
        ),
        filters.metric_menu(visit, view.own, chosen),
        *filters.tag_menus(visit, alike),
        filters.period_menu(visit),
    )
    if chosen is None:
        return [bar, filters.nothing_matches(visit)]
    found = _timelines(visit, view, chosen)
    if (typical := found.pop(chosen.id, None)) is None:
        return [bar, filters.nothing_matches(visit)]
    spells = _within(view, typical)
    drawn = timelines.probe(
        typical,
        next(iter(found.values()), None),
        spell_views.shaded(spells, typical),
        visit.to_nodes(machine),
    )
    drawn = replace(drawn, layout=drawn.layout | {"meta": axes.ZOOM_SETS_PERIOD})
    title = f"{chosen.benchmark} {chosen.metric} over time"
    about = f"With {words.keys(chosen.tags)}. " * bool(chosen.tags)
    about += f"Results {filters.period_text(view.period, [chosen])}, a point for each "
    about += f"{span_text(typical.step)}."
    hint = "Drag to zoom, double-click to return."
    return [
        bar,
        _answer(visit, view, typical, spells),
        blocks.chart(visit, "probe", title, drawn, about=about, hint=hint),
    ]


def _week(visit: Visit, timeline: Timeline) -> Block:
    if len(timeline.week) < 12:
        return None
    usual, lower = timeline.quantiles.p50, timeline.series.better == "lower"
    typical = median(hour.results for hour in timeline.week)
    ratio, weekday, hour = max(
        (network.slowdown(one.median, usual, lower), one.weekday, one.hour)
        for one in timeline.week
        if one.results >= typical / 2
    )
    about = (
        f"{timeline.series.metric} is worst on {calendar.day_name[weekday]}s at {hour:02}:00 UTC, "
        f"{words.times(ratio)} slower than usual."
    )
    if typical < 3:
        about = "Most hours have only a result or two, so single runs stand out."
    return blocks.chart(
        visit, "week", "By hour and weekday", network.week(timeline), about=about, width=6
    )


def _links(visit: Visit, view: ContentionView, chosen: Series) -> Block:
    sweeps = [one for one in view.own if "peer" in one.context]
    if not sweeps:
        return None
    metric = max(
        sweeps, key=lambda one: (filters.same_metric(one, chosen), one.unit == "B/s", one.results)
    )
    series = [chosen]
    if not filters.same_metric(metric, chosen):
        names = {"machine": metric.machine, "benchmark": metric.benchmark, "metric": metric.metric}
        series = visit.items(Series, "/series", limit=1, **names)
    for found in visit.items(Links, "/statistics/links", series=series[0].id, **view.period):
        shown = len({one.source for one in found.links} | {one.target for one in found.links})
        about = (
            f"The latest {metric.benchmark} {metric.metric}, against a median of "
            f"{for_people(found.median, metric.unit)}. A slow {found.between} shows as a cross."
        )
        about += f" The worst {shown} of {found.ends:,}." if shown < found.ends else ""
        title = f"From {found.between} to {found.between}"
        return blocks.chart(visit, "links", title, network.matrix(found), about=about, width=6)
    return None


def _under_load(visit: Visit, view: ContentionView, machine: str) -> Block:
    benchmarks = {one.benchmark for one in view.own if "loaded" in one.tags.get("load", ())}
    if not benchmarks:
        return None
    sides = {"tag": "load=loaded", "against_tag": "load=isolated"}
    period = view.period | {f"against_{name}": time for name, time in view.period.items()}
    found = visit.fetch(Comparison, "/statistics/comparison", machine=machine, **sides, **period)
    shown = [ratio for ratio in found.ratios if ratio.series.benchmark in benchmarks]
    if not shown:
        return None
    drawn = network.under_load(shown)
    about = "The same test beside heavy traffic and alone."
    return blocks.chart(visit, "load", "Loaded over isolated", drawn, about=about, width=6)


def _by_switch(visit: Visit, view: ContentionView, chosen: Series) -> Block:
    height = (visit.one("by") == "group") * 1
    asked = {"series": chosen.id, "height": height, **view.period}
    for found in visit.items(SwitchTimeline, "/statistics/switch-timelines", **asked):
        what, shown = ("switch", "group")[found.height], len({p.switch for p in found.passages})
        about = (
            f"The median {chosen.metric} of the runs through each {what} in each "
            f"{span_text(found.step)}, against {for_people(found.median, chosen.unit)} in the "
            f"latest {counted(found.results, 'result')}. A spell is a column, a fault a row."
        )
        about += f" The slowest {shown} of {found.switches:,}." if shown < found.switches else ""
        options = [("Switches", "switch"), ("Groups", "group")]
        tools = [controls.switch(visit, "by", options)] if found.heights > 1 else []
        drawn = network.switches_over_time(found)
        return blocks.chart(
            visit, "switches", f"By {what} over time", drawn, about=about, tools=tools
        )
    return None


def details(visit: Visit) -> list[Block]:
    view = _view(visit)
    if view.chosen is None:
        return []
    found = _timelines(visit, view, view.chosen)
    if (typical := found.pop(view.chosen.id, None)) is None:
        return []
    return [
        spell_views.listed(visit, _within(view, typical)),
        _by_switch(visit, view, view.chosen) if view.subject == NETWORK else None,
        _week(visit, next(iter(found.values()), typical)),  # contention shows first in the tail
        _links(visit, view, view.chosen),
        _under_load(visit, view, view.chosen.machine),
    ]


PAGE = DashboardPage(
    "/contention",
    "Contention",
    "When and where are the network and the file systems congested?",
    "Behaviour",
    60,
    "contention",
    draw,
    details,
)
