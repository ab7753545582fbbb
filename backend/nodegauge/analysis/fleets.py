"""The examination of single-node results: each detector takes out what it explains."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodegauge.analysis.baselines import Baselines, find_baselines
from nodegauge.analysis.changes import UNEQUAL_SHARE, find_changes
from nodegauge.analysis.noisy_nodes import find_noisy_nodes
from nodegauge.analysis.numerics.robust import Floats, median
from nodegauge.analysis.page_conflicts import blame_boot, boots, find_conflicts
from nodegauge.analysis.panel import (
    Panel,
    Replacements,
    build_panel,
    whole_nodes,
    without_part_offsets,
)
from nodegauge.analysis.results import DAY, Results, Series
from nodegauge.analysis.signals import Report, Signal
from nodegauge.analysis.slow_nodes import SlowNodes
from nodegauge.analysis.splits import find_splits

# A bad result that nobody followed up for so long is no longer news.
SUSPICION_LASTS = 30 * DAY
# A node without peers is judged once it has this many results.
FEWEST_ALONE = 4
# The correction for uptime is not exact, so smaller changes may be its error.
SMALLEST_CHANGE_AMONG_CONFLICTS = 0.025


def examine_fleet(
    series: Series,
    rows: Results,
    speed: Floats,
    earlier: Sequence[Signal],
    replaced: Replacements,
    report: Report,
) -> None:
    """`earlier` are the signals that the window before this one carried over."""
    panel = everything = without_part_offsets(build_panel(rows, speed, replaced))
    if conflicts := find_conflicts(series, panel):
        report.signals += [conflicts.signal] if conflicts.signal else []
        _note_conflicts(everything, report)
        if not len(conflicts.rows):
            return
        panel = build_panel(conflicts.rows, conflicts.speed, replaced)
    changes, panel = find_changes(_without_group_changes(panel, earlier))

    splits, panel = find_splits(panel, {s.nodes[0] for s in earlier if s.kind == "slow-node"})
    if conflicts:
        # Unlucky boots look like a group too, so a group needs context that sets it apart.
        changes = [c for c in changes if c.everywhere or c.causes]
        changes = [c for c in changes if abs(c.effect) > SMALLEST_CHANGE_AMONG_CONFLICTS]
        splits = [split for split in splits if split.causes]
    report.signals += [_ended_by(split, changes) for split in splits]

    known = len(report.signals)
    has_parts = len(np.unique(panel.life)) < len(panel.counts)
    views = [(whole_nodes(panel), False), (panel, True)] if has_parts else [(panel, True)]
    for view, by_part in views:
        baselines = find_baselines(view, _remembered(view, earlier, by_part))
        judge = SlowNodes(view, baselines, by_part=by_part)
        episodes = judge.episodes()
        edges = boots(view) if episodes and series.in_cache_mode else view.bounds
        explained = np.zeros(len(view.own), dtype=bool)
        for episode in episodes:
            explained[max(episode.start - 1, 0) : episode.end + 1] = True
            signal = episode.signal if conflicts else blame_boot(series, view, episode, edges)
            report.signals.append(
                replace(signal, kind="noisy-node") if series.is_jitter else signal
            )
        stale = _present(everything) - max(SUSPICION_LASTS, 3 * everything.pace)
        suspects = [s for s in judge.suspects() if s.through is None or s.through >= stale]
        report.signals += _unless_retested(suspects, everything) if conflicts else suspects
        if not conflicts:
            report.signals += find_noisy_nodes(view, explained)
        if by_part and not conflicts:
            _note_standings(series, everything, view, baselines, judge, report)
    report.signals[known:] = _with_stragglers(changes, report.signals[known:])


def _present(panel: Panel) -> float:
    """The time of the last result, apart from the few of clocks that are far ahead."""
    latest = panel.time[panel.bounds[1:] - 1]
    credible = np.quantile(latest, 0.98, method="lower") + SUSPICION_LASTS
    return float(latest[latest <= credible].max())


def _with_stragglers(changes: list[Signal], signals: list[Signal]) -> list[Signal]:
    """A node with few results is easily left out of its group's change, and then looks slow."""
    for at, change in enumerate(changes):
        start, end = (change.before or 0) - change.doubt, (change.through or 0) + change.doubt
        stragglers = [
            signal
            for signal in signals
            if signal.kind in ("slow-node", "suspect-node") and signal.against == "past"
            if (signal.before or 0) <= end and start <= (signal.since or 0)
            if abs(signal.effect / change.effect - 1) < UNEQUAL_SHARE
            if not change.everywhere and signal.nodes[0] not in change.nodes
        ]
        nodes = sorted({*change.nodes, *(signal.nodes[0] for signal in stragglers)})
        changes[at] = replace(change, nodes=nodes)
        signals = [signal for signal in signals if signal not in stragglers]
    return changes + signals


def _without_group_changes(panel: Panel, earlier: Sequence[Signal]) -> Panel:
    """A group's new level stays its baseline long after the change has left the window."""
    names = panel.rows.runs.names.nodes
    for change in earlier:
        if change.kind == "change" and not change.everywhere:
            members = set(change.nodes)
            inside = np.array([names[node] in members for node in panel.nodes.tolist()])
            since, through = change.since or 0, change.through or 0
            done = np.interp(panel.time, [since - 1e-3, through], [0, 1])
            panel = panel.corrected(panel.own - change.effect * done * inside[panel.unit])
    return panel


def _ended_by(split: Signal, changes: Sequence[Signal]) -> Signal:
    for change in changes:
        shared = len(set(split.nodes) & set(change.nodes))
        undone = abs(split.effect + change.effect) < 0.4 * abs(split.effect)
        if undone and not change.everywhere and shared > 0.7 * len(split.nodes):
            return replace(split, until=change.since)
    return split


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


def _unless_retested(suspects: list[Signal], everything: Panel) -> list[Signal]:
    """Among fresh results a node's last may be weeks old. Keep those that are its latest of all."""
    names = everything.rows.runs.names.nodes
    last = everything.bounds[1:] - 1
    latest = {
        names[n]: everything.moment(row) for n, row in zip(everything.nodes, last, strict=True)
    }
    return [signal for signal in suspects if signal.through == latest[signal.nodes[0]]]


def _recent(panel: Panel) -> Floats:
    """The median of each unit's last three results."""
    if not panel.dated:
        return panel.levels
    last = panel.bounds[1:] - 1
    three = panel.own[np.maximum(last[:, None] - np.arange(3), panel.bounds[:-1, None])]
    return np.where(panel.counts < 3, panel.own[last], np.sort(three, axis=1)[:, 1])


def _note_conflicts(panel: Panel, report: Report) -> None:
    """Where boots decide the result there is a standing, but no band that a check could use."""
    deviation = _recent(panel) - median(_recent(panel))
    unknown = np.full(len(deviation), np.nan)
    tolerance = np.full(len(deviation), max(float(np.ptp(deviation)), 0.05))
    _note(panel, np.arange(len(deviation)), (deviation, tolerance, unknown, unknown), report)


def _note_standings(
    series: Series, actual: Panel, panel: Panel, base: Baselines, judge: SlowNodes, report: Report
) -> None:
    """`actual` is the panel before changes and splits were taken out of it."""
    recent = _recent(actual)
    expected, lowest, _ = judge.bands()
    last = panel.bounds[1:] - 1
    now = actual.own[last] - panel.own[last] + median(panel.common[-3:])
    expected, lowest = series.value(expected + now), series.value(lowest + now)
    if panel.rows.part.any():
        expected = lowest = np.full(len(last), np.nan)
    deviation = recent - (median(recent) if base.peers else base.level[last])
    limit = float(base.peer_limit(panel.sd, 3)) if base.peers else max(5 * panel.sd, 0.05)
    judged = np.flatnonzero((base.peers is not None) | (panel.counts >= FEWEST_ALONE) & panel.dated)
    _note(panel, judged, (deviation, np.full(len(last), limit), expected, lowest), report)


def _note(panel: Panel, units: np.ndarray, columns: tuple[Floats, ...], report: Report) -> None:
    """Each node stands as its worst part, since its hardware was last replaced."""
    life = panel.life[panel.bounds[:-1]]
    newest = np.zeros(int(panel.nodes.max()) + 1, np.int64)
    np.maximum.at(newest, panel.nodes, life)
    units = units[life[units] == newest[panel.nodes[units]]]
    units = units[np.argsort(columns[0][units], kind="stable")]
    units = units[np.unique(panel.nodes[units], return_index=True)[1]]
    deviation, tolerance, expected, limit = (column[units].tolist() for column in columns)
    standings = report.standings
    standings.nodes.extend(panel.rows.node_names(panel.nodes[units]))
    standings.deviation.extend(deviation)
    standings.tolerance.extend(tolerance)
    standings.expected.extend(value if math.isfinite(value) else None for value in expected)
    standings.limit.extend(value if math.isfinite(value) else None for value in limit)
    times = panel.time[panel.bounds[units + 1] - 1].tolist()
    standings.time.extend(times if panel.dated else [None] * len(units))
    report.judged |= len(units) > 0
