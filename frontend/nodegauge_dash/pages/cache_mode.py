"""Cache mode: what does it cost, and which nodes should be rebooted?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nodegauge.model import hostlist
from nodegauge.model.catalogue import Series
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.plurals import counted
from nodegauge.model.statistics import Curve, Distribution, Ranking, UptimeEffect
from nodegauge.model.units import for_people
from nodegauge_dash import blocks, controls, filters, judgements, words
from nodegauge_dash.figures import curves, distributions, nodes
from nodegauge_dash.page import Block, DashboardPage
from nodegauge_dash.visit import Visit

MODE = "memory_mode"
# In cache mode software does not choose the memory, so this tag differs with the mode.
_OF_THE_MODE = (MODE, "memory")
_UNJUDGED = {
    "pending": "New results are being judged.",
    "too-little-data": "There is too little data to tell.",
}


@dataclass(frozen=True)
class CacheModeView:
    every: list[Series]  # that name a memory mode, of all machines
    own: list[Series]  # the machine's that the page can be about
    rows: list[Series]  # the chosen one, then its counterparts in the other modes
    findings: list[MarkedFinding]
    period: dict[str, str | None]


def _unlike(one: Series, other: Series) -> list[str]:
    keys = (one.tags.keys() | other.tags.keys()) - set(_OF_THE_MODE)
    return sorted(key for key in keys if one.tags.get(key) != other.tags.get(key))


def _counterparts(chosen: Series, series: Sequence[Series]) -> list[Series]:
    """For each other mode and memory, the series whose tags are nearest. Fast memory first."""
    found: dict[tuple[str, str], Series] = {}
    candidates = [one for one in series if filters.same_metric(one, chosen)]
    for one in sorted(
        candidates, key=lambda s: (s.nodes * 10 < chosen.nodes, len(_unlike(s, chosen)))
    ):
        if one.tags[MODE] != chosen.tags[MODE]:
            found.setdefault((one.tags[MODE], one.tags.get("memory", "")), one)
    return [
        found[key] for key in sorted(found, key=lambda key: (key[0] != "flat", key[1] == "ddr"))
    ][:3]


def _view(visit: Visit) -> CacheModeView:
    machine = visit.one("machine")
    cached = visit.items(Series, "/series", tag={MODE: "cache"}, limit=2000)
    cached += visit.items(Series, "/series", tag={MODE: "hybrid"}, limit=2000)
    if not machine and cached:
        machine = max(cached, key=lambda one: (one.nodes, one.results)).machine
    flat = visit.items(Series, "/series", machine=machine, tag={MODE: "flat"}, limit=2000)
    machine = machine or (flat[0].machine if flat else None)
    of_machine = [one for one in cached + flat if one.machine == machine]
    own = [one for one in of_machine if one.tags[MODE] != "flat"] or of_machine
    asked = filters.with_tags(visit, [s for s in own if filters.asked_for(visit, s)], [MODE])
    if not asked:
        return CacheModeView(cached + flat, own, [], [], {})
    findings = [
        finding
        for kind in ("page-conflicts", "slow-node", "suspect-node")
        for finding in visit.items(
            MarkedFinding, "/findings", machine=machine, kind=kind, open=True
        )
    ]
    evidence = [e for f in findings if f.kind == "page-conflicts" for e in f.evidence]
    chosen = max(
        asked,
        key=lambda s: (
            s.unit == "B/s",
            s.nodes.bit_length(),
            any(e.is_of(s) for e in evidence),
            any(filters.same_metric(s, f) and not _unlike(s, f) for f in flat[:50]),
            s.metric == "triad",
            s.results,
        ),
    )
    rows = [chosen, *_counterparts(chosen, of_machine)]
    return CacheModeView(cached + flat, own, rows, findings, filters.period(visit, chosen.last))


def _accused(findings: Sequence[MarkedFinding], kind: str) -> set[str]:
    return {node for finding in findings if finding.kind == kind for node in finding.nodes}


def _suspects(view: CacheModeView) -> set[str]:
    """Slow where there is no cache to conflict in, but only once so far."""
    outside = [f for f in view.findings if any(e.tags.get(MODE) == "flat" for e in f.evidence)]
    return _accused(outside, "suspect-node") - _accused(view.findings, "page-conflicts")


def _mode_name(series: Series) -> str:
    memory = series.tags.get("memory")
    return f"{series.tags[MODE]} mode" + (f" ({memory.upper()})" if memory else "")


def _answer(view: CacheModeView, found: Sequence[Distribution]) -> Block:
    cache, series = found[0], found[0].series
    origin = blocks.origin_badge(series.origin)
    name, median = (
        f"{series.benchmark} {series.metric}",
        for_people(cache.quantiles.p50, series.unit),
    )
    covered = filters.period_text(view.period, [one.series for one in found])
    if series.tags[MODE] == "flat":
        return blocks.answer(
            f"{series.machine} has no results in cache mode; in flat mode its {name} is {median}.",
            f"That is the median of the results {covered}. "
            "Boot some nodes with their fast memory as a cache, and measure them the same way.",
            "plain",
            origin,
        )
    mode = series.tags[MODE]
    sentence = f"In {mode} mode {series.machine} has a {name} of {median}"
    details = []
    flat = next((one for one in found[1:] if one.series.tags[MODE] == "flat"), None)
    if flat and flat.quantiles.p50:
        change = cache.quantiles.p50 / flat.quantiles.p50 - 1
        side = "less" if change < 0 else "more"
        sentence += f", {words.percent(change)} {side} than in {_mode_name(flat.series)}"
        if cache.robust_cv and flat.robust_cv:
            wide, narrow = words.percent(cache.robust_cv), words.percent(flat.robust_cv)
            sentence += f", with a spread of ±{wide} against ±{narrow}"
        if unlike := _unlike(series, flat.series):
            details.append(f"The two also differ in {words.listing(unlike)}.")
    else:
        details.append("There are no results in flat mode to set beside it.")
    reboot, repair = (_accused(view.findings, kind) for kind in ("page-conflicts", "slow-node"))
    todo = [
        f"{verb} {counted(len(names), 'node')}"
        for verb, names in (("reboot", reboot), ("repair", repair), ("retest", _suspects(view)))
        if names
    ]
    if todo:
        details.insert(0, words.listing(todo).capitalize() + ".")
    details.append(f"Medians of the results {covered}.")
    return blocks.answer(f"{sentence}.", " ".join(details), "warn" if todo else "info", origin)


def _hostlist_card(
    visit: Visit, view: CacheModeView, kind: str, title: str, why: str, none: str
) -> Block:
    names = _suspects(view) if kind == "suspect-node" else _accused(view.findings, kind)
    machine = view.rows[0].machine
    if not names:
        return blocks.card(title, blocks.note(none), width=6)
    return blocks.card(
        f"{title}: {len(names):,}",
        blocks.copyable(hostlist.compress(names), f"the {title.lower()}"),
        about=why,
        tools=blocks.link("Evidence", visit.to("/findings", machine=machine, kind=kind)),
        width=6,
    )


def _slow_cards(visit: Visit, view: CacheModeView, none: str) -> Iterator[Block]:
    if _accused(view.findings, "slow-node") or not _suspects(view):
        why = "They are slow for another reason; a reboot will not help."
        yield _hostlist_card(visit, view, "slow-node", "Nodes to repair", why, none)
    if _suspects(view):
        why = (
            "They are slow in flat mode, where pages cannot collide, so a reboot will not help. "
            "If a second test agrees, they need a repair."
        )
        yield _hostlist_card(visit, view, "suspect-node", "Nodes to retest", why, none)


def draw(visit: Visit) -> list[Block]:
    view = _view(visit)
    if not view.every:
        advice = (
            "The collector records the memory mode by itself. In your own tables, add a column "
            "memory_mode with flat or cache."
        )
        uploads = blocks.link("Upload results", visit.to("/uploads"))
        return [blocks.empty("No results name a memory mode", advice, uploads)]
    chosen = view.rows[0] if view.rows else None
    alike = [one for one in view.own if chosen and filters.same_metric(one, chosen)]
    bar = controls.bar(
        filters.machine_menu(visit, view.every, view.own[0].machine if view.own else None),
        filters.metric_menu(visit, view.own, chosen),
        *filters.tag_menus(visit, alike, [MODE]),
        filters.period_menu(visit),
    )
    if not view.own:
        title = f"No results of {visit.one('machine')} name a memory mode"
        return [bar, blocks.empty(title, "Choose another machine.")]
    ids = [one.id for one in view.rows]
    wanted = {"series": ids, **view.period}
    found = visit.items(Distribution, "/statistics/distributions", **wanted) if ids else []
    found.sort(key=lambda one: ids.index(one.series.id))
    if not found or not chosen or found[0].series.id != chosen.id:
        return [bar, filters.nothing_matches(visit)]

    series = [one.series for one in found]
    telling = filters.telling_tags(
        [{k: v for k, v in s.tags.items() if k not in _OF_THE_MODE} for s in series]
    )
    labels = distributions.row_labels(list(map(_mode_name, series)), telling)
    links = [visit.to_nodes(chosen.machine)] * len(found)
    drawn = distributions.side_by_side(found, labels, links, blames=False)
    shared = words.keys(filters.shared_tags([one.tags for one in series]))
    dated = {"uptime", "boot_id"} & set(chosen.context)
    no_conflicts = "No node is found to lose bandwidth to its present boot."
    no_boots = (
        "Page conflicts show against the context keys uptime and boot_id, which these results lack."
    )
    no_slow = "No node is found to be slow."
    if (state := judgements.assessment(visit, chosen.machine).state) in _UNJUDGED:
        no_conflicts = no_slow = _UNJUDGED[state]
    return [
        bar,
        _answer(view, found),
        blocks.chart(
            visit,
            "node-to-node",
            "Mode beside mode",
            drawn,
            about=", ".join(filter(None, ["Every result of the period", shared])),
        ),
        _hostlist_card(
            visit,
            view,
            "page-conflicts",
            "Nodes to reboot",
            "Their loss belongs to this boot: pages that collide in the cache.",
            no_conflicts if dated else no_boots,
        ),
        *_slow_cards(visit, view, no_slow),
        blocks.refresh_every(5) if state == "pending" else None,
    ]


def _boots(visit: Visit, view: CacheModeView) -> list[Block]:
    link, wanted = visit.to_nodes(view.rows[0].machine), {"series": view.rows[0].id, **view.period}
    cards = []
    for effect in visit.items(UptimeEffect, "/statistics/uptime-effects", **wanted):
        if effect.results:
            about = "No loss with uptime stands out from the noise."
            if effect.fresh is None:
                about = "There are too few results, or uptimes, to show a loss."
            if effect.loss:
                oldest = words.span(effect.classes[-1].uptime)
                about = f"After {oldest} the typical node has lost {words.percent(effect.loss)}."
            if effect.reboot_interval:
                about += f" Reboot every {words.span(effect.reboot_interval)} to keep it under 5%."
            drawn = nodes.against_uptime(effect, link)
            cards.append(
                blocks.chart(visit, "uptime", "Against uptime", drawn, about=about, width=6)
            )
        if effect.reboots and effect.reboot_gain is not None:
            side = "better" if effect.reboot_gain > 0 else "worse"
            about = (
                f"After a reboot the typical node is {words.percent(effect.reboot_gain)} {side}."
            )
            drawn = nodes.across_reboots(effect, link)
            title = "Before and after a reboot"
            cards.append(blocks.chart(visit, "reboots", title, drawn, about=about, width=6))
    return cards


def _working_sets(visit: Visit, view: CacheModeView) -> Block:
    chosen = view.rows[0]
    names = {"machine": chosen.machine, "benchmark": chosen.benchmark, "metric": chosen.metric}
    found = visit.items(Curve, "/statistics/curves", x="working_set", **names, **view.period)
    found = [curve for curve in found if MODE in curve.tags and curve.unit == chosen.unit][:8]
    if not found or len(found[0].points) < 2:
        return None
    labels = [
        words.keys(tags) or "median" for tags in filters.telling_tags([c.tags for c in found])
    ]
    return blocks.chart(
        visit,
        "working-set",
        "Against the working set",
        curves.lines(found, labels, "working_set", MODE, height=320),
        about="Medians, with bars from the lowest to the highest result.",
        width=6,
    )


def details(visit: Visit) -> list[Block]:
    view = _view(visit)
    if not view.rows:
        return []
    ids = [one.id for one in view.rows[:2]]
    rankings = visit.items(Ranking, "/statistics/rankings", series=ids, **view.period)
    ranked = None
    if rankings:
        names = [_mode_name(one.series) for one in rankings]
        link, suspects = visit.to_nodes(view.rows[0].machine), _suspects(view)
        marked = _accused(view.findings, "slow-node") | suspects
        ranked = blocks.chart(
            visit,
            "ranking",
            "Every node, ranked",
            nodes.ranked(
                rankings, names, link, marked, "to repair" + " or retest" * bool(suspects)
            ),
            about="By its latest result in the period.",
            hint="Click one for its history.",
            width=6,
        )
    return [ranked, *_boots(visit, view), _working_sets(visit, view)]


PAGE = DashboardPage(
    "/cache-mode", "Cache mode", "What does it cost?", "Behaviour", 50, "cache", draw, details
)
