"""The examination of a class's single-node results: each detector takes out what it explains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodegauge.analysis.class_view import ClassView
from nodegauge.analysis.detectors import page_conflicts
from nodegauge.analysis.detectors.change.fleet import find_changes, with_stragglers, without_earlier
from nodegauge.analysis.detectors.slow_node.cores import Cores, find_slow_cores
from nodegauge.analysis.detectors.slow_node.episodes import Episodes
from nodegauge.analysis.detectors.split import ended_by, find_splits
from nodegauge.analysis.detectors.suspect_node import SUSPECT_GAP, find_bands
from nodegauge.analysis.numerics.levels import healthy_among
from nodegauge.analysis.numerics.robust import median
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.panel import Panel, build_panel, whole_nodes
from nodegauge.analysis.observations.references import FEWEST_ALONE, find_references, is_weather
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.standings import RECENT, Ledger, recent_levels
from nodegauge.analysis.signals import Signal, Surroundings

# A bad result that nobody followed up for this long, and so many paces, is no longer news.
SUSPICION_LASTS, SUSPICION_PACES = 30 * DAY, 4
# The clocks of this share of the nodes may be far ahead.
WRONG_CLOCKS = 0.02


def examine_class(
    series: JudgedSeries,
    rows: Results,
    lagging: Results,
    earlier: Sequence[Signal],
    setting: Surroundings,
    ledger: Ledger,
) -> list[Signal]:
    """`lagging` are the cores that stayed behind the typical ones in `rows`."""
    spacing, signals = setting.policy.spacing, []
    panel = whole = build_panel(series, rows, series.speed(rows.value), setting.replaced, spacing)
    if conflicts := page_conflicts.find_conflicts(series, panel):
        signals += [conflicts.signal] if conflicts.signal else []
        _note_conflicts(whole, ledger)
        if not len(conflicts.rows):
            return signals
        panel = build_panel(series, conflicts.rows, conflicts.speed, setting.replaced, spacing)
    changes, panel = find_changes(without_earlier(panel, earlier))
    splits, panel = find_splits(panel, {s.nodes[0] for s in earlier if s.kind == "slow-node"})
    if conflicts:
        # Unlucky boots look like a group too, so a group needs context that sets it apart.
        changes = [c for c in changes if c.everywhere or c.causes]
        changes = [c for c in changes if abs(c.effect) > page_conflicts.SMALLEST_CHANGE]
        splits = [split for split in splits if split.causes]
    signals += [ended_by(split, changes) for split in splits]

    cores = find_slow_cores(whole, lagging) if rows.scatter.any() else None
    of_nodes = []
    has_parts = len(np.unique(panel.life)) < len(panel.counts)
    views = [(whole_nodes(panel), False), (panel, True)] if has_parts else [(panel, True)]
    for view, by_part in views:
        references = find_references(view, _remembered(view, earlier, by_part))
        judge = Episodes(view, references, by_part=by_part)
        episodes = judge.find()
        edges = page_conflicts.boots(view) if episodes and series.in_cache_mode else view.bounds
        explained = np.zeros(len(view.own), dtype=bool)
        for episode in episodes:
            explained[max(episode.start - 1, 0) : episode.end + 1] = True
            # A drift's fellows may have been taken out of `view` as a group already.
            drift = episode.signal
            if drift.doubt and is_weather(whole, drift.through or 0, -drift.effect):
                continue
            blamed = page_conflicts.blame_boot(series, view, episode, edges)
            of_nodes.append(episode.signal if conflicts else blamed)
        of_nodes += ClassView(series, whole, view, judge, explained, bool(conflicts)).signals()
        if by_part and not conflicts:
            _note_standings(series, whole, judge, cores, ledger)
    stale = _present(whole) - max(SUSPICION_LASTS, SUSPICION_PACES * whole.pace)
    of_nodes = [
        replace(s, kind="noisy-node")
        if s.kind == "slow-node" and series.quantity == "jitter"
        else s
        for s in with_stragglers(changes, of_nodes) + (cores.signals if cores else [])
        if s.kind != "suspect-node" or s.through is None or s.through >= stale
    ]
    return signals + of_nodes


def _present(panel: Panel) -> float:
    latest = panel.time[panel.bounds[1:] - 1]
    credible = np.quantile(latest, 1 - WRONG_CLOCKS, method="lower") + SUSPICION_LASTS
    return float(latest[latest <= credible].max())


def _remembered(panel: Panel, earlier: Sequence[Signal], by_part: bool) -> dict[int, float]:
    references = {(s.nodes[0], s.part): s.reference for s in earlier if s.reference is not None}
    if not references:
        return {}
    names, first = panel.rows.runs.names, panel.rows[panel.bounds[:-1]]
    units = {}
    for unit, (node, part) in enumerate(zip(first.node.tolist(), first.part.tolist(), strict=True)):
        key = names.nodes[node], names.parts[part] if by_part else ""
        if (reference := references.pop(key, None)) is not None:
            units[unit] = reference
    return units


def _note_conflicts(panel: Panel, ledger: Ledger) -> None:
    """Where boots decide the result there is a standing, but no band that a check could use."""
    recent, _ = recent_levels(panel, panel.own)
    deviation, every = recent - median(recent), np.ones(len(recent))
    tolerance = every * max(float(np.ptp(deviation)), SUSPECT_GAP)
    peers = every * (panel.fleet_size - 1)
    ledger.note_units(panel, every > 0, deviation=deviation, tolerance=tolerance, peers=peers)


def _note_standings(
    series: JudgedSeries,
    whole: Panel,
    judge: Episodes,
    cores: Cores | None,
    ledger: Ledger,
) -> None:
    """`whole` is the panel before changes and splits were taken out of it."""
    panel, known, bands = judge.panel, judge.references, find_bands(judge)
    recent, best = recent_levels(whole, whole.own)
    last = panel.bounds[1:] - 1
    common = whole.common[whole.period[last]]
    now = whole.own[last] - panel.own[last] + median(whole.common[-RECENT:])
    reference = known.level[last]
    tolerance = np.maximum(bands.expected - bands.lowest, SUSPECT_GAP)
    if known.peers:
        reference = np.full(len(last), healthy_among(recent, panel.sd).centre)
        tolerance = np.maximum(known.peer_limit(panel.sd, np.full(len(last), RECENT)), SUSPECT_GAP)
    lowest = bands.lowest + now - (cores.tolerance if cores else 0)
    # One band serves all parts of a node, so it is that of the part with the lowest.
    order = np.lexsort((lowest, -panel.life[last], panel.nodes))
    banded = order[np.searchsorted(panel.nodes[order], panel.nodes)]
    ledger.note_units(
        panel,
        (known.peers is not None) | ((panel.counts >= FEWEST_ALONE) & panel.dated),
        deviation=recent - reference + (cores.lags if cores else 0),
        lasting=best - reference
        if panel.fleet_size >= FEWEST_PEERS
        else np.full(len(last), np.nan),
        tolerance=tolerance,
        speed=recent + common,
        expected=series.value(bands.expected + now)[banded],
        limit=series.value(lowest)[banded],
        peers=np.full(len(last), (panel.fleet_size - 1.0) * (known.peers is not None)),
    )
