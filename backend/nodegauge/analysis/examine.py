"""Send each result of a series to the detectors that suit it, and note how each node stands."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nodegauge.analysis.detectors import busy_node
from nodegauge.analysis.detectors.change.probes import find_probe_changes
from nodegauge.analysis.detectors.contention import (
    FEWEST_RESULTS,
    SHORTEST_LEVEL,
    find_spells,
    spells_among_nodes,
)
from nodegauge.analysis.detectors.slow_in_jobs.signals import (
    FEWEST_TEAMS,
    blame_members,
    with_common_members,
)
from nodegauge.analysis.detectors.slow_nic.blame import PairBlame
from nodegauge.analysis.fleets import examine_class
from nodegauge.analysis.numerics.robust import Floats, Ints, bounds_of, group_levels, median, owners
from nodegauge.analysis.observations.classes import FEWEST_PEERS, Classes
from nodegauge.analysis.observations.cores import TOTAL_LOSS
from nodegauge.analysis.observations.left_out import find_gaps
from nodegauge.analysis.observations.pairs import (
    FEWEST_PAIRS,
    note_pairs,
    read_pairs,
    without_server,
)
from nodegauge.analysis.observations.panel import usual_gap
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.observations.results import Replacements, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.standings import Ledger
from nodegauge.analysis.signals import Detections, Signal, Surroundings
from nodegauge.model.kinds import KINDS

# The level of all pairs must hold for so many sweeps.
SHORTEST_LEVEL_OF_PAIRS = 3
# A group stands in a rack or at a switch if this share of it does, and fills this share of it.
ONE_PLACE = 0.7


def examine(
    series: JudgedSeries,
    rows: Results,
    classes: Classes,
    earlier: Sequence[Signal],
    setting: Surroundings,
) -> Detections:
    """`rows` are `in_order`, and all dated or all undated. `earlier` still held before them."""
    report = Detections()
    if not len(rows):
        return report
    rows = without_server(series, rows)
    runs, speed = rows.runs, series.speed(rows.value)
    single, peer = runs.names.single[rows.node], runs.peer[rows.at]
    paired = single & runs.names.single[peer] & (peer != rows.node)
    ledger = _ledger(rows, np.where(paired, peer, 0), classes)
    if series.narrows or series.quantity == "check":
        return replace(report, standings=ledger.frame())
    void = series.is_void(rows.value)
    usable = np.isfinite(speed)
    # Where no single node can be told to have failed, a rate of 0 counts as a total loss.
    if series.better == "higher" and usable.any():
        speed[void] = median(speed[usable]) - TOTAL_LOSS
    counts = np.isfinite(speed) & (rows.lag == 0)
    # Other work on a node says nothing of its hardware, but it is what a probe is there to feel.
    idle = ~runs.busy[rows.at]
    if np.sum(chosen := paired & idle & counts) >= FEWEST_PAIRS:
        report.signals += _of_pairs(series, rows[chosen], speed[chosen], setting, ledger)
    for code in np.unique(classes.now[~paired]).tolist():
        of_class = classes.now == code
        signals: list[Signal] = []
        own = of_class & single & (peer == 0) & (rows.lag == 0)
        alone = own & idle & usable
        probing = of_class & ~single & (rows.part == 0) & counts
        if series.is_shared and len(np.unique(rows.node[own])) == 1:
            probing, own, alone = probing | (own & counts), own & False, alone & False
        elif not (series.is_own or rows.part.any()):
            signals, alone[alone] = spells_among_nodes(series, rows[alone], speed[alone])
        if probing.any():
            signals += _of_many(series, rows[probing], speed[probing], setting, report)
        if alone.sum() >= FEWEST_PEERS:
            cores = rows[of_class & idle & (rows.lag < 0)]
            found = examine_class(series, rows[alone], cores, earlier, setting, ledger)
            signals += [_placed(signal, rows[alone]) for signal in found]
        if np.any(own & (void | ~idle)):
            signals += _of_gaps(series, rows[own], setting, ledger)
        report.signals += [replace(one, node_class=classes.label(code)) for one in signals]
    report.signals = [
        kept for signal in report.signals if (kept := until_replaced(signal, setting.replaced))
    ]
    report.standings = ledger.frame()
    return report


def _ledger(rows: Results, peer: Ints, classes: Classes) -> Ledger:
    """Every single node that these results name, with what its latest one says of it."""
    runs, names, here = rows.runs, rows.runs.names, np.arange(len(rows))
    last, as_peer, switch = np.full((3, len(names.nodes)), -1)
    last[rows.node], as_peer[peer] = here, here
    for node, codes in ((peer, runs.peer_switch[rows.at]), (rows.node, runs.switch[rows.at])):
        switch[node[codes > 0]] = codes[codes > 0]
    nodes = np.flatnonzero((np.maximum(last, as_peer) >= 0) & names.single)
    ledger = Ledger.of(names, nodes)
    ledger.note(nodes, measured=rows.time[np.maximum(last, as_peer)[nodes]])
    own, is_peer = last[nodes], as_peer[nodes] >= 0
    labels = [classes.label(code) for code in range(len(classes.hardware))]
    for name, texts, codes in (
        ("node_class", [None, *labels], (classes.now[own] + 1) * ~is_peer),
        ("switch", [None, *names.switches[1:]], np.maximum(switch[nodes], 0)),
        ("failed", [None, *names.failures[1:]], runs.failed[rows.at[own]] * (own >= 0)),
    ):
        ledger.texts[name] = pl.Series(texts, dtype=pl.String).gather(codes)
    return ledger


def _of_pairs(
    series: JudgedSeries, rows: Results, speed: Floats, setting: Surroundings, ledger: Ledger
) -> list[Signal]:
    pairs = read_pairs(series, rows, speed)
    note_pairs(pairs, ledger)
    signals = PairBlame(pairs, setting.policy.spacing).signals()
    if len(pairs.common) >= FEWEST_RESULTS:
        sweeps = rows[pairs.periods]
        signals += find_probe_changes(series, sweeps, pairs.common, SHORTEST_LEVEL_OF_PAIRS)
    return signals


def _of_many(
    series: JudgedSeries, rows: Results, speed: Floats, setting: Surroundings, report: Detections
) -> list[Signal]:
    """Results of no single node. What their members do not account for is the machine's."""
    teamed = (rows.node > 0) & ~rows.runs.names.single[rows.node]
    if teamed.sum() < FEWEST_TEAMS:
        return _of_probe(series, rows, speed, report)
    blamed = blame_members(series, rows[teamed], speed[teamed], setting)
    report.topology = setting.topology().digest
    speed[teamed] -= blamed.design
    left = ~teamed
    left[teamed] = blamed.unexplained
    rest = _of_probe(series, rows[left], speed[left], report)
    return blamed.signals + with_common_members(rest, blamed)


def _of_probe(
    series: JudgedSeries, rows: Results, speed: Floats, report: Detections
) -> list[Signal]:
    moments = bounds_of(rows.time)
    if not rows.dated or len(rows) <= FEWEST_RESULTS or len(moments) <= FEWEST_RESULTS:
        return []
    speed, rows = group_levels(speed, owners(moments), len(moments) - 1), rows[moments[:-1]]
    probed = float(rows.time[-1]), usual_gap(np.diff(rows.time))
    report.probed = max(report.probed or probed, probed)
    spells, calm = find_spells(series, rows.time, speed)
    return spells + find_probe_changes(series, rows[calm], speed[calm], SHORTEST_LEVEL)


def _of_gaps(
    series: JudgedSeries, rows: Results, setting: Surroundings, ledger: Ledger
) -> list[Signal]:
    """What the statistics leave out must not pass for health."""
    names, signals = rows.runs.names, []
    found = series.speed(rows.value), series.is_void(rows.value)
    for gap in find_gaps(rows, *found, setting.replaced, setting.policy.spacing):
        since, until, before, through = gap.span
        sure = gap.strength >= NEEDED_STRENGTH
        signal = Signal(
            "busy-node",
            [names.nodes[gap.node]],
            gap.effect,
            since,
            until,
            before,
            through,
            strength=gap.strength * sure,
            occasions=gap.occasions,
            part=names.parts[gap.part],
            of_parts=len(np.unique(rows.part[rows.node == gap.node])) if gap.part else 1,
            void=gap.void,
        )
        if gap.void and not math.isnan(gap.effect) and (sure or until is None):
            signals.append(replace(signal, kind="slow-node" if sure else "suspect-node"))
        elif not gap.void and sure and busy_node.is_fault(gap):
            signals.append(signal)
        if not gap.void and gap.is_latest:
            busy = {"busy": gap.occasions, "busy_loss": gap.effect, "busy_since": since or math.nan}
            ledger.note(np.array([gap.node]), None, **busy)
    return signals


def _placed(signal: Signal, rows: Results) -> Signal:
    """A group with the rack and the switch that it fills, if it does."""
    if signal.kind not in ("change", "split") or signal.everywhere:
        return signal
    runs, names = rows.runs, rows.runs.names
    inside, found = np.isin(names.nodes, signal.nodes), []
    for codes, texts in ((runs.rack, names.racks), (runs.switch, names.switches)):
        place = np.zeros(len(names.nodes), np.int64)
        place[rows.node] = codes[rows.at]
        counts = np.bincount(place[inside])
        best = int(np.argmax(counts))
        fills = counts[best] >= ONE_PLACE * max(inside.sum(), np.sum(place == best))
        found.append(texts[best] if best and fills else None)
    return replace(signal, rack=found[0], switch=found[1])


def until_replaced(signal: Signal, replaced: Replacements) -> Signal | None:
    """An accusation ends when the hardware leaves. An undated one is taken to be from before."""
    if KINDS[signal.kind].of_one_node:
        times = [time for time in replaced.get(signal.nodes[0], ()) if time > (signal.since or 0)]
    elif signal.kind == "slow-in-jobs":
        # It may have been the wrong one of the suspects, which later slow runs then show.
        every = (time for node in signal.nodes for time in replaced.get(node, ()))
        times = [time for time in every if time > (signal.through or 0)]
    else:
        return signal
    if not times or (signal.until is not None and signal.until <= min(times)):
        return signal
    if signal.kind == "suspect-node":
        return None
    return replace(signal, until=min(times), replaced=True)
