"""Results of pairs of nodes, each as its shortfall from the healthy pairs of its time."""

from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.numerics.robust import (
    MAD_TO_SD,
    Floats,
    Ints,
    bounds_of,
    group_levels,
    median,
    robust_sd,
)
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.panel import periods, usual_gap
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.standings import Ledger

FEWEST_PAIRS = 6
# Latency differs by several per cent with the slot and the cable's length; bandwidth hardly does.
SMALLEST_GAP, SMALLEST_LATENCY_GAP = 0.05, 0.1
LIMIT_SDS = 5.0
# Half of the pairs may pass through one slow switch, so the healthy level comes from two high
# quantiles: it is the median of all within so many times their distance, or this much, below.
UPPER, TOP, HEALTHY_REACH, LEAST_REACH, FEW_PAIRS = 0.75, 0.92, 4.5, 0.02, 8
# Faults must not widen the scatter, so it is at most this many times what the upper side implies.
SKEW = 1.3
# A period holds this share of the senders, and at least so many.
PERIOD_SHARE, SMALLEST_PERIOD = 0.75, 4
# A node stands at the median of its last so many pairs.
RECENT_PAIRS = 8


@dataclass(frozen=True, slots=True)
class Pairs:
    """`common` is the healthy level in each period, and `periods` has the first row of each."""

    rows: Results
    ends: tuple[Ints, Ints]
    switch_of: Ints
    drop: Floats
    sd: float
    smallest: float
    pace: float
    common: Floats
    periods: Ints


def without_server(series: JudgedSeries, rows: Results) -> Results:
    """If all have one peer, it is their server, and the clients' rates are their own results.

    A latency stays the pair's, since it grows with each hop to the server.
    """
    runs, peer = rows.runs, rows.runs.peer[rows.at]
    server = int(peer[0])
    if not server or series.better != "higher" or np.any(peer != server):
        return rows
    is_client = runs.names.single[runs.node] & (runs.node != server)
    if len(np.unique(rows.node[is_client[rows.at]])) < FEWEST_PEERS:
        return rows
    return replace(rows, runs=replace(runs, peer=np.where(is_client, 0, runs.peer)))


def healthy_level(speed: Floats) -> float:
    if len(speed) < FEW_PAIRS:
        return median(speed)
    upper, top = np.quantile(speed, [UPPER, TOP]).tolist()
    return median(speed[speed >= upper - max(HEALTHY_REACH * (top - upper), LEAST_REACH)])


def read_pairs(series: JudgedSeries, rows: Results, speed: Floats) -> Pairs:
    """`rows` have a node and a peer, and are in order of time."""
    runs, node = rows.runs, rows.node
    ends = node, runs.peer[rows.at]
    switch_of = np.zeros(len(runs.names.nodes), np.int64)
    for end, switch in zip(ends[::-1], (runs.peer_switch, runs.switch), strict=True):
        known = switch[rows.at] > 0
        switch_of[end[known]] = switch[rows.at][known]
    # A further hop costs time by design.
    drop, crosses = speed.copy(), switch_of[ends[0]] != switch_of[ends[1]]
    for kind in (crosses, ~crosses):
        drop[kind] -= healthy_level(speed[kind])

    pace, common, bounds = 0.0, np.zeros(1), np.array([0, len(rows)])
    if rows.dated:
        order = np.argsort(node, kind="stable")
        pace = usual_gap(np.diff(rows.time[order])[np.diff(node[order]) == 0])
        fewest = max(SMALLEST_PERIOD, int(PERIOD_SHARE * len(np.unique(node))))
        bounds = bounds_of(periods(rows.time, node, np.ones(len(node), dtype=bool), pace, fewest))
    if len(bounds) > 2:
        common = np.array([healthy_level(part) for part in np.split(drop, bounds[1:-1])])
        drop -= np.repeat(common, np.diff(bounds))
    sd = min(robust_sd(drop), MAD_TO_SD * SKEW * median(drop[drop > 0]))
    smallest = SMALLEST_LATENCY_GAP if series.unit == "s" else SMALLEST_GAP
    smallest += series.rounding(rows.value)
    return Pairs(rows, ends, switch_of, drop, sd, smallest, pace, common, bounds[:-1])


def note_pairs(pairs: Pairs, ledger: Ledger) -> None:
    both, row = np.concatenate(pairs.ends), np.tile(np.arange(len(pairs.drop)), 2)
    order = np.lexsort((row, both))
    both, row = both[order], row[order]
    ends, size = np.cumsum(np.bincount(both)), len(pairs.switch_of)
    recent = (ends[both] - np.arange(len(both)) <= RECENT_PAIRS) | (not pairs.rows.dated)
    levels = group_levels(pairs.drop[row[recent]], both[recent], len(ends))
    # With one partner only, a slow pair cannot be laid at either end's door.
    partners = np.unique(both * size + (pairs.ends[0] + pairs.ends[1])[row] - both) // size
    nodes = np.flatnonzero(np.bincount(partners) >= 2)
    ledger.note(
        nodes,
        True,
        deviation=levels[nodes],
        tolerance=max(LIMIT_SDS * pairs.sd, 2 * SMALLEST_GAP),
        time=pairs.rows.time[row[ends[nodes] - 1]],
        pace=pairs.pace,
    )
