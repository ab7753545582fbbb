"""Send each result of a series to the detectors that suit it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodegauge.analysis.fleets import FEWEST_ALONE, examine_fleet
from nodegauge.analysis.numerics.robust import Floats, Mask, bounds_of, group_levels, owners
from nodegauge.analysis.pairs import examine_pairs
from nodegauge.analysis.panel import Replacements
from nodegauge.analysis.peers import FEWEST_PEERS
from nodegauge.analysis.probes import FEWEST_RESULTS, examine_probe, find_spells
from nodegauge.analysis.results import Results, Series
from nodegauge.analysis.signals import Report, Signal

_ACCUSATIONS = ("slow-node", "suspect-node", "noisy-node", "slow-nic")


def examine(
    series: Series, rows: Results, earlier: Sequence[Signal], replaced: Replacements
) -> Report:
    """Examine results that are all dated or all undated. Their order does not matter."""
    report = Report()
    if not series.judged or len(rows) < 3:
        return report
    rows, speed = _usable(series, rows)
    runs = rows.runs
    single = runs.names.single[rows.node]
    peer = runs.peer[rows.at]
    paired = single & runs.names.single[peer] & (peer != rows.node)
    # Other work on a node says nothing of its hardware, but it is what a probe is there to feel.
    idle = ~runs.busy[rows.at]
    examine_pairs(series, rows[paired & idle], speed[paired & idle], report)
    cpu = runs.cpu[rows.at]
    for code in np.unique(cpu[~paired]).tolist():
        name, known = runs.names.cpus[code], len(report.signals)
        alone = (cpu == code) & single & (peer == 0) & idle
        probing = (cpu == code) & ~single & (rows.part == 0)
        if (series.on_network or series.on_storage) and len(np.unique(rows.node[alone])) == 1:
            probing, alone = probing | alone, np.zeros_like(alone)
        elif not (series.in_processor or series.in_memory or rows.part.any()):
            alone[alone] = _outside_spells(series, rows[alone], speed[alone], report)
        if probing.sum() >= FEWEST_RESULTS and not math.isnan(rows.time[0]):
            examine_probe(series, rows[probing], speed[probing], report)
        if alone.sum() >= FEWEST_ALONE or len(np.unique(rows.node[alone])) >= FEWEST_PEERS:
            own = [signal for signal in earlier if signal.cpu == name]
            examine_fleet(series, rows[alone], speed[alone], own, replaced, report)
        report.signals[known:] = [replace(s, cpu=name) for s in report.signals[known:]]
    report.signals = [
        kept for signal in report.signals if (kept := until_replaced(signal, replaced))
    ]
    return report


def _usable(series: Series, rows: Results) -> tuple[Results, Floats]:
    """One order for any order of arrival, and a result that was sent twice counted once."""
    rows = rows[np.isfinite(series.speed(rows.value))]
    runs = rows.runs
    place = (rows.node * len(runs.names.parts) + rows.part) * len(runs.names.nodes)
    place += runs.peer[rows.at]
    time = np.nan_to_num(rows.time)
    # Repeats of one moment are put in an order that has nothing to do with their size.
    shuffled = rows.value.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    shuffled = (shuffled ^ (shuffled >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    order = np.lexsort((place, time))
    if len(rows) and len(bounds_of(time[order], place[order])) <= len(rows):
        order = np.lexsort((runs.cpu[rows.at], runs.busy[rows.at], shuffled, place, time))
        order = order[bounds_of(time[order], place[order], shuffled[order])[:-1]]
    rows = rows[order]
    return rows, series.speed(rows.value)


def _outside_spells(series: Series, rows: Results, speed: Floats, report: Report) -> Mask:
    """When different nodes probe a shared resource, a bad stretch is not the fault of any."""
    calm = np.ones(len(rows), dtype=bool)
    if len(rows) < FEWEST_RESULTS or math.isnan(rows.time[0]):
        return calm
    node, time, moments = rows.node, rows.time, bounds_of(rows.time)
    if len(moments) <= FEWEST_RESULTS:
        return calm
    levels = group_levels(speed, node, int(node.max()) + 1)
    levels[np.bincount(node) < 5] = np.median(speed)
    shared = group_levels(speed - levels[node], owners(moments), len(moments) - 1)
    for spell in find_spells(series, rows.time[moments[:-1]], shared)[0]:
        inside = slice(*np.searchsorted(time, [spell.since or 0, spell.until or math.inf]))
        visits = np.unique(node[inside], return_counts=True)[1]
        if series.on_network or series.on_storage:
            is_shared = bool(visits.max() <= 0.6 * visits.sum())
        else:
            # Nothing says that this benchmark leaves the node. But if it was over before any node
            # ran twice, and they ran one by one, it was neither theirs nor a change.
            one_by_one = np.median(np.diff(time[inside])) > 0.3 * np.ptp(time) / len(time)
            is_shared = bool(one_by_one and spell.until) and len(visits) >= max(
                4, 0.7 * visits.sum()
            )
        if is_shared:
            report.signals.append(spell)
            calm[inside] = False
    return calm


def until_replaced(signal: Signal, replaced: Replacements) -> Signal | None:
    """An accusation ends when the hardware leaves."""
    if signal.kind not in _ACCUSATIONS or signal.since is None:
        return signal
    times = [time for time in replaced.get(signal.nodes[0], ()) if time > signal.since]
    if not times or (signal.until is not None and signal.until <= min(times)):
        return signal
    return None if signal.kind == "suspect-node" else replace(signal, until=min(times))
