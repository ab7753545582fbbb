"""What a report holds, in the order of a machine evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from urllib.parse import urlencode

from dash import html

from nodegauge.client import Client
from nodegauge.model import hostlist
from nodegauge.model.catalogue import Machine, Metric, Series
from nodegauge.model.finding import Assessment, MarkedFinding
from nodegauge.model.plurals import counted
from nodegauge.model.prominence import main_ones
from nodegauge.model.selection import Period
from nodegauge.model.statistics import Distribution, Ranking
from nodegauge.model.times import LATEST, read_moment, time_text
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, evidence, filters, judgements, presets, words
from nodegauge_dash.figures import distributions, nodes
from nodegauge_dash.page import Block, all_pages
from nodegauge_dash.pages import cache_mode, contention, overview, variability
from nodegauge_dash.visit import Visit

MOST_SERIES = 40
MOST_RANKED = 4
WORST_NODES = 10
MOST_FINDINGS = 200
MOST_PROOFS = 6


def _main_series(visit: Visit, machine: str) -> tuple[list[Series], int]:
    """That of each metric, then those of its other settings; and how many the machine has."""
    since, until = (read_moment(visit.one(name)) for name in ("since", "until"))
    series = [
        one
        for one in visit.every(Series, "/series", machine=machine)
        if one.origin == "published"
        or ((since or one.last) <= one.last and one.first < (until or LATEST))
    ]
    firsts = {one.id for one in main_ones(series)}
    kept = {one.id: one for one in main_ones(series) + main_ones(series, of_each_setting=True)}
    order = sorted(kept.values(), key=lambda one: (one.id not in firsts, -one.nodes))
    return order[:MOST_SERIES], len(series)


def _period(visit: Visit) -> dict[str, str | None]:
    return {name: visit.one(name) for name in ("since", "until")}


def _named(series: Series) -> Block:
    detail = "; ".join(filter(None, [words.keys(series.tags), words.direction(series.better)]))
    return [f"{series.benchmark} {series.metric}", html.Small(detail)]


def _results(visit: Visit, series: Sequence[Series], total: int) -> list[Block]:
    wanted = {"series": [one.id for one in series], **_period(visit)}
    found = visit.items(Distribution, "/statistics/distributions", **wanted) if series else []
    if not found:
        return [blocks.note("There are none in this period.")]
    found.sort(key=lambda one: (one.series.benchmark, one.series.metric))
    rows = [
        [
            _named(one.series),
            f"{one.results:,}",
            f"{one.series.nodes:,}" if one.series.nodes else "–",
            *(
                for_people(v, one.series.unit)
                for v in (one.quantiles.min, one.quantiles.p50, one.quantiles.max)
            ),
            "–" if one.robust_cv is None else f"±{words.percent(one.robust_cv)}",
        ]
        for one in found
    ]
    headings = ["Series", "Results", "Nodes", "Lowest", "Median", "Highest", "Spread"]
    span = f"Results {filters.period_text(_period(visit), series)}."
    if total > len(found):
        span += (
            f" {len(found):,} of {total:,} series: of a sweep, the largest messages for a "
            "bandwidth, the smallest for a latency, and the largest counts."
        )
    cards = [blocks.card("The main series", blocks.table(headings, rows, range(1, 7)), about=span)]
    if shaped := [one for one in found if one.shares and one.series.nodes > 3][:10]:
        names = [f"{one.series.benchmark} {one.series.metric}" for one in shaped]
        labels = distributions.row_labels(names, [one.series.tags for one in shaped])
        drawn = distributions.side_by_side(shaped, labels, [""] * len(shaped), relative=True)
        cards.append(blocks.chart(visit, "shapes", "Distributions, relative to each median", drawn))
    return cards


def _outliers(
    visit: Visit, series: Sequence[Series], findings: Sequence[MarkedFinding]
) -> list[Block]:
    of_fleet = [
        s for s in series if s.nodes > 3 and s.better != "neither" and "peer" not in s.context
    ]
    accused = {
        n for f in findings if f.kind in judgements.OF_NODES and not f.until for n in f.nodes
    }
    cards = []
    for one in of_fleet[:MOST_RANKED]:
        for ranking in visit.items(
            Ranking, "/statistics/rankings", series=one.id, **_period(visit)
        ):
            name = f"{one.benchmark} {one.metric}"
            rows = [
                [
                    [level.node, html.Small(level.part)],
                    for_people(level.value, one.unit),
                    words.signed(level.deviation),
                    words.moment(level.time),
                    "yes" if level.node in accused else "",
                ]
                for level in ranking.levels[:WORST_NODES]
            ]
            about = (
                f"The latest result of each of {counted(len(ranking.levels), 'node')}; "
                f"a difference is from the middle one of them. {words.keys(one.tags)}"
            )
            drawn = nodes.ranked([ranking], ["nodes"], "", accused, "with an open finding")
            table = blocks.table(
                ["Node", "Result", "Difference", "Measured", "Finding"], rows, (1, 2)
            )
            cards += [
                blocks.chart(visit, name, f"Every node in {name}", drawn, about=about),
                blocks.card(f"The worst nodes in {name}", table, about=words.keys(one.tags)),
            ]
    return cards


def _findings(visit: Visit, findings: Sequence[MarkedFinding]) -> list[Block]:
    if not findings:
        return [blocks.note("There are none.")]
    rows = [
        [
            [judgements.kind_badge(one), *judgements.states(one)],
            [
                one.summary,
                html.Small(one.advice),
                html.Small(hostlist.compress(one.nodes)) if len(one.nodes) > 1 else None,
                html.Small(f"Note: {one.note}") if one.note else None,
            ],
            words.signed(one.effect),
        ]
        for one in findings
    ]
    about = (
        f"The {MOST_FINDINGS} most important" if len(rows) == MOST_FINDINGS else "Open ones first"
    )
    cards = [
        blocks.card(
            "Findings",
            blocks.table(["Kind", "What, and what to do", "Effect"], rows, (2,)),
            about=about,
        )
    ]
    for one in [one for one in findings if one.evidence and not one.until][:MOST_PROOFS]:
        series = evidence.series_of(visit, one, one.evidence[0])
        if series and (drawn := evidence.chart(visit, one, series)):
            title = f"{judgements.subject(one)}: {judgements.kind_name(one)}"
            cards.append(blocks.chart(visit, one.id, title, drawn, about=one.summary))
    return cards


def sections(
    client: Client, machine: Machine, against: str | None, period: Period, compare: str | None
) -> Iterator[tuple[str, list[Block]]]:
    """Each title with its blocks; none where the machine has no such results."""

    bounds = {name: time_text(time) for name, time in asdict(period).items() if time}

    def at(path: str, **parameters: str | int | None) -> Visit:
        given = {name: value for name, value in (parameters | bounds).items() if value}
        return Visit(client, path, urlencode({"machine": machine.name, **given}))

    def page(path: str, **parameters: str | int | None) -> list[Block]:
        return shown(at(path, **parameters))

    def shown(visit: Visit) -> list[Block]:
        drawn = all_pages()[visit.path]
        content = [*drawn.draw(visit), *(drawn.details(visit) if drawn.details else [])]
        return content if visit.charts else []

    visit = at("/")
    series, total = _main_series(visit, machine.name)
    findings = visit.items(
        MarkedFinding, "/findings", machine=machine.name, limit=MOST_FINDINGS, **bounds
    )
    verdicts = visit.items(Assessment, "/assessments", machine=machine.name)
    open_ones = [one for one in findings if not one.until]
    node_map = overview.map_card(visit, machine, open_ones) if machine.nodes > 1 else None
    yield "Summary", [*(blocks.answer(one.summary) for one in verdicts), node_map]
    yield "Results", _results(visit, series, total)
    if against or compare:
        on_screen = Visit(client, "/compare", f"{urlencode({'machine': machine.name})}&{compare}")
        shared = shown(on_screen) if compare else page("/compare", against=against)
        title = f"Against {against}" if against else "Comparison"
        yield title, shared or [blocks.note("The two share no series in this period.")]
    yield "Outliers", _outliers(visit, series, findings)
    yield "Findings", _findings(visit, findings)

    view = variability.select(at("/variability"))
    if view.rows and max(one.results for one in view.rows) >= variability.ENOUGH_RESULTS:
        yield "Sources of variability", [variability.spreads(visit, view)]
    metrics = visit.items(Metric, "/benchmarks", machine=machine.name)
    if any("cache" in one.tags.get(cache_mode.MODE, ()) for one in metrics):
        yield "Cache mode", page("/cache-mode")
    for subject in (contention.NETWORK, contention.FILE_SYSTEMS):
        if any(
            contention.probe_of(one) == subject and one.results > 10 * one.series for one in metrics
        ):
            yield f"Contention: {subject.replace('-', ' ')}", page("/contention", of=subject)
    sweeps = [given for preset in presets.PRESETS if (given := preset.parameters(metrics))]
    yield "Sweeps", [block for given in sweeps for block in page("/explore", **given)]
