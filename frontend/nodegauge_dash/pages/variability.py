"""Variability: how do machines differ, and how steady is each?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dash import html

from nodegauge.model.catalogue import Metric, Series
from nodegauge.model.hostlist import natural_order
from nodegauge.model.statistics import Comparison, Distribution, Ratio, Spread
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, words
from nodegauge_dash.figures import distributions, ratios
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Parameter, Visit

MOST_ROWS = 32
MOST_SPREADS = 6
MOST_COLUMNS = 8
MOST_RATIO_ROWS = 14
# The points of a sweep have a few results each, and would crowd out a fleet's own series.
MINOR_SHARE = 0.05
# Fewer results say nothing about steadiness.
ENOUGH_RESULTS = 8


@dataclass(frozen=True)
class VariabilityView:
    metrics: list[Metric]  # of all machines
    own: list[Metric]  # of those asked for
    series: list[Series]  # of the chosen metric
    rows: list[Series]
    period: dict[str, str | None]


def _default_metric(metrics: Sequence[Metric]) -> Metric:
    """The one that most machines have measured; STREAM's triad is the custom."""
    machines = Counter((m.benchmark, m.metric) for m in metrics if m.origin != "published")
    return max(
        metrics,
        key=lambda m: (
            m.better != "neither",
            machines[m.benchmark, m.metric],
            (m.benchmark, m.metric) == ("stream", "triad"),
            m.nodes,
            m.results,
        ),
    )


def _rows(series: Sequence[Series]) -> list[Series]:
    """Each machine's main series. What was measured here comes first, what was published last."""
    by_machine: dict[str, list[Series]] = {}
    for one in series:
        by_machine.setdefault(one.machine, []).append(one)
    ranked = []
    for members in by_machine.values():
        each = MOST_ROWS if len(by_machine) == 1 or members[0].origin == "published" else 4
        major = [one for one in members if one.results >= MINOR_SHARE * members[0].results]
        ranked += list(enumerate(major[:each]))
    origins = [None, "simulated", "published"]
    ranked.sort(key=lambda entry: (entry[0] and entry[1].origin == "published", entry[0]))
    return sorted(
        (one for _, one in ranked[:MOST_ROWS]),
        key=lambda s: (
            origins.index(s.origin),
            natural_order(s.machine),
            natural_order(words.keys(s.tags)),
        ),
    )


def select(visit: Visit) -> VariabilityView:
    metrics, machines = visit.items(Metric, "/benchmarks"), visit.many("machine")
    own = [one for one in metrics if not machines or one.machine in machines]
    asked = [one for one in own if filters.asked_for(visit, one)]
    if not asked:
        return VariabilityView(metrics, own, [], [], {})
    tags = filters.wanted_tags(visit)
    tagged = [m for m in asked if all(value in m.tags.get(key, ()) for key, value in tags.items())]
    metric = _default_metric(tagged or asked)
    names = {"benchmark": metric.benchmark, "metric": metric.metric}
    series = [
        one
        for one in visit.items(Series, "/series", limit=5000, **names)
        if one.unit == metric.unit and (not machines or one.machine in machines)
    ]
    rows = _rows(filters.with_tags(visit, series))
    # A published figure is dated by its upload, which says nothing of how new the others are.
    dates = [one.last for one in rows if one.origin != "published"]
    return VariabilityView(
        metrics, own, series, rows, filters.period(visit, max(dates, default=visit.now))
    )


def _best_published(found: Sequence[Distribution]) -> list[Distribution]:
    """Beside other machines, a paper's best figure in each memory mode stands for all of them."""
    if len({one.series.machine for one in found}) == 1:
        return list(found)
    sign = -1 if found[0].series.better == "lower" else 1
    best = {
        (one.series.machine, one.series.tags.get("memory_mode")): one
        for one in sorted(found, key=lambda one: sign * one.quantiles.p50)
    }
    return [one for one in found if one.series.origin != "published" or one in best.values()]


def _labels(series: Sequence[Series]) -> list[str]:
    telling = filters.telling_tags([one.tags for one in series])
    names, origins = [one.machine for one in series], [one.origin for one in series]
    return distributions.row_labels(names, telling, origins)


def _answer(view: VariabilityView, found: Sequence[Distribution]) -> Block:
    series = found[0].series
    machines = Counter(one.series.machine for one in found)
    name = f"{series.benchmark} {series.metric}"

    def called(one: Distribution) -> str:
        own = [other.series.tags for other in found if other.series.machine == one.series.machine]
        shared = filters.shared_tags(own)
        tags = words.keys({k: v for k, v in one.series.tags.items() if k not in shared})
        machine = filters.marked(one.series.machine, one.series.origin)
        return f"{machine} with {tags}" if machines[one.series.machine] > 1 and tags else machine

    def median(one: Distribution) -> str:
        return for_people(one.quantiles.p50, series.unit)

    sign = -1 if series.better == "lower" else 1
    ours = [one for one in found if one.series.origin != "published"]
    ranked = sorted(ours if len(ours) > 1 else found, key=lambda one: -sign * one.quantiles.p50)
    best, worst = ranked[0], ranked[-1]
    sentence = f"{called(best)} has a median {name} of {median(best)}."
    if best is not worst:
        sentence = (
            f"{name} ranges from {median(worst)} on {called(worst)} "
            f"to {median(best)} on {called(best)}."
        )
    steady = sorted(
        (
            (one.robust_cv, called(one))
            for one in found
            if one.robust_cv is not None and one.results >= ENOUGH_RESULTS
        ),
    )
    detail = "There are too few results to say how steady it is."
    if len(steady) == 1:
        detail = f"{steady[0][1]} varies by ±{words.percent(steady[0][0])}."
    elif steady:
        detail = (
            f"The steadiest is {steady[0][1]} (±{words.percent(steady[0][0])}), "
            f"the least steady {steady[-1][1]} (±{words.percent(steady[-1][0])})."
        )
    if ours:
        covered = filters.period_text(view.period, [one.series for one in ours])
        detail += f" Medians of the results {covered}."
    return blocks.answer(sentence, detail)


def draw(visit: Visit) -> list[Block]:
    view = select(visit)
    if not view.own:
        return [filters.nothing_yet(visit)]
    bar = controls.bar(
        filters.machine_menu(visit, view.metrics, visit.one("machine"), every=True),
        filters.metric_menu(visit, view.own, view.series[0] if view.series else None),
        *filters.tag_menus(visit, view.series),
        filters.period_menu(visit),
    )
    ids = [one.id for one in view.rows]
    found = (
        visit.items(Distribution, "/statistics/distributions", series=ids, **view.period)
        if ids
        else []
    )
    if not found:
        return [bar, filters.nothing_matches(visit)]
    silent = len(ids) - len(found)
    found = _best_published(sorted(found, key=lambda one: ids.index(one.series.id)))
    series = [one.series for one in found]
    drawn = distributions.side_by_side(
        found,
        _labels(series),
        [visit.to_nodes(one.machine) for one in series],
        relative=visit.one("scale") == "relative",
    )
    shared = words.keys(filters.shared_tags([one.tags for one in series]))
    hidden = len(filters.with_tags(visit, view.series)) - len(found) - silent
    notes = {
        f"Not measured in this period: {silent:,} series.": silent,
        f"Left out for room: {hidden:,} series; filter by machine or tag.": hidden,
    }
    more = " ".join(text for text, count in notes.items() if count)
    return [
        bar,
        _answer(view, found),
        blocks.chart(
            visit,
            "distributions",
            f"{series[0].benchmark} {series[0].metric}, side by side",
            drawn,
            blocks.note(more) if more else None,
            about="A row per machine and set of tags: its median, middle half and outliers."
            + (f" All have {words.shortened(shared, 200)}." if shared else ""),
            tools=[
                controls.switch(
                    visit, "scale", [("Absolute", "absolute"), ("Relative", "relative")]
                )
            ],
        ),
    ]


def spreads(visit: Visit, view: VariabilityView) -> Block:
    rows = sorted(view.rows, key=lambda one: -one.results)[:MOST_SPREADS]
    ids = [one.id for one in view.rows if one in rows and one.results >= ENOUGH_RESULTS]
    found = visit.items(Spread, "/statistics/spreads", series=ids, **view.period) if ids else []
    found = sorted((one for one in found if one.sources), key=lambda one: ids.index(one.series.id))
    title = "Where the spread comes from"
    if not found:
        return blocks.card(
            title, blocks.note("This needs repeated results, best of several nodes.")
        )
    return blocks.chart(
        visit,
        "spread",
        title,
        distributions.sources(found, _labels([one.series for one in found])),
        blocks.note(f"Of {words.listing(sampled)}, a sample of the whole period is used.")
        if (sampled := sorted({one.series.machine for one in found if not one.exact}))
        else None,
        about="Differences between nodes, between a node's sockets or devices (part), between "
        "its boots, between days, and between runs; what cannot be told apart counts as run. "
        "Here ± is a standard deviation, with the outliers in it. Results "
        f"{filters.period_text(view.period, [one.series for one in found])}."
        + f" Only the {MOST_SPREADS} fullest series are shown."
        * (len(view.rows) > MOST_SPREADS),
    )


def _ratio_cell(ratio: Ratio | None) -> Block:
    if ratio is None:
        return blocks.muted("–")
    tones: dict[str, blocks.Tone] = {"better": "info", "worse": "bad"}
    tone = tones.get(ratios.outcome(ratio), "plain")
    mark = {"info": "▲ ", "bad": "▼ "}.get(tone, "")
    both = " over ".join(words.keys(one.tags) or "no tags" for one in (ratio.series, ratio.against))
    text = f"{mark}{'≈' if ratio.unlike else ''}{words.times(ratio.ratio)}"
    values = (for_people(value, ratio.series.unit) for value in (ratio.value, ratio.against_value))
    modes = dict.fromkeys(one.tags.get("memory_mode") for one in (ratio.series, ratio.against))
    mode = " over ".join(one or "unnamed" for one in modes) + " mode" if any(modes) else None
    return html.Span(
        [blocks.badge(text, tone), html.Small(" over ".join(values)), html.Small(mode)],
        title=words.shortened(both, 400),
    )


def _charted(visit: Visit, view: VariabilityView) -> list[Series]:
    """The rows of the first chart, were they all measured in the period."""
    ids = [one.id for one in view.rows if one.origin == "published"]
    if not ids or len({one.machine for one in view.rows}) == 1:
        return view.rows
    best = _best_published(visit.items(Distribution, "/statistics/distributions", series=ids))
    return [one for one in view.rows if one.id not in ids] + [one.series for one in best]


def _over(
    visit: Visit, view: VariabilityView, charted: Sequence[Series], machine: str, baseline: str
) -> list[Ratio]:
    """A ratio for each metric. That of the chart is one of the chart's own rows over another."""
    selection = filters.on_both_sides({"tag": visit.many("tag"), **view.period})
    wanted = {"machine": machine, "against": baseline, "per": "metric", **selection}
    found = visit.fetch(Comparison, "/statistics/comparison", **wanted).ratios
    if not {machine, baseline} <= {one.machine for one in charted}:
        return found
    ids = [one.id for one in charted]
    return visit.fetch(Comparison, "/statistics/comparison", series=ids, **wanted).ratios + [
        ratio for ratio in found if not filters.same_metric(ratio.series, charted[0])
    ]


def _ratios(visit: Visit, view: VariabilityView) -> Block:
    sizes: Counter[str] = Counter()
    for metric in view.metrics:
        sizes[metric.machine] += metric.results
    if len(sizes) < 2:
        return None
    baseline = visit.one("baseline") or visit.one("machine") or sizes.most_common(1)[0][0]
    origins = {metric.machine: metric.origin for metric in view.metrics}
    had = {(m.benchmark, m.metric) for m in view.metrics if m.machine == baseline}
    shared = Counter(m.machine for m in view.metrics if (m.benchmark, m.metric) in had)
    others = sorted(
        shared.keys() - {baseline}, key=lambda m: (origins[m] == "published", -shared[m], m)
    )
    cells: dict[tuple[str, str], dict[str, Ratio]] = {}
    charted, chosen = _charted(visit, view), (view.rows[0].benchmark, view.rows[0].metric)
    for machine in others[:MOST_COLUMNS]:
        for ratio in _over(visit, view, charted, machine, baseline):
            cells.setdefault((ratio.series.benchmark, ratio.series.metric), {})[machine] = ratio
    columns = [machine for machine in others if any(machine in row for row in cells.values())]
    names = sorted(cells, key=lambda name: (name != chosen, -len(cells[name]), len(name[1]), name))
    # Each benchmark gets a row before any gets a second.
    turn = {name: [n for n in names if n[0] == name[0]].index(name) for name in names}
    names = [
        name for name in names if name in sorted(names, key=turn.__getitem__)[:MOST_RATIO_ROWS]
    ]
    whole: dict[str, Parameter] = {"against": baseline, "tag": visit.many("tag"), **view.period}
    tagged = f" with {words.keys(tags)}" if (tags := filters.wanted_tags(visit)) else ""
    headings = [
        [blocks.link(m, visit.to("/compare", machine=m, **whole)), html.Small(origins[m])]
        for m in columns
    ]
    rows = [[" ".join(name), *(_ratio_cell(cells[name].get(m)) for m in columns)] for name in names]
    menu = filters.machine_menu(
        visit, view.metrics, baseline, drops=(), title="Baseline", parameter="baseline"
    )
    return blocks.card(
        f"Every machine over {filters.marked(baseline, origins.get(baseline))}",
        blocks.table(["Benchmark", *headings], rows, numbers=range(1, len(columns) + 1))
        if rows
        else blocks.note("No other machine has any of its benchmarks in this selection."),
        about=f"Ratios of the medians of results {filters.period_text(view.period)}{tagged}: "
        "▲ better, ▼ worse, ≈ the nearest series, whose tags differ. Of each metric its main "
        "series; a machine's name leads to all.",
        tools=menu,
    )


def details(visit: Visit) -> list[Block]:
    view = select(visit)
    return [spreads(visit, view), _ratios(visit, view)] if view.rows else []


PAGE = DashboardPage(
    "/variability",
    "Variability",
    "How do machines differ, and how steady is each?",
    "Behaviour",
    40,
    "variability",
    draw,
    details,
)
