"""One core among many that keeps falling behind its node's typical one.

In most results of 128 cores some core is disturbed. It is evidence only if it is the same again.
"""

import math
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, bounds_of, group_levels, median, stretches
from nodegauge.analysis.numerics.sequential import bridged, log_odds, share_of
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.cores import MOST_PARTS
from nodegauge.analysis.observations.occasions import by_unit_and_time, outlasts_disturbance
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.signals import Signal

# A core is at fault from so many scatters of its node's cores, and this loss, on.
LAG_SDS, SMALLEST_LAG = 5.0, 0.03
# A core that stays behind on this share of all occasions, and on several nodes, does so by design.
BY_DESIGN = 0.25
# One bad result makes a suspect from this loss on, if at most this share of sound nodes has one.
SUSPECT_LAG, SUSPECT_SHARE = 0.05, 0.01


@dataclass(frozen=True, slots=True)
class Cores:
    """`tolerance` is how far one core's single result may be behind its node's."""

    signals: list[Signal]
    tolerance: float
    lags: Floats  # per unit of the panel: that of its worst slow core now, or 0


def find_slow_cores(panel: Panel, behind: Results) -> Cores:
    """`panel` has the nodes' typical cores, and `behind` the cores that lagged in any result."""
    smallest = max(LAG_SDS * median(panel.rows.scatter[panel.rows.scatter > 0]), SMALLEST_LAG)
    keys, wanted = (by_unit_and_time(x.node, np.nan_to_num(x.time)) for x in (panel.rows, behind))
    row = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    counts = keys[row] == wanted
    order = np.lexsort((row[counts], behind.part[counts], panel.unit[row[counts]]))
    row, part, lag = (x[counts][order] for x in (row, behind.part, behind.lag))
    lags = np.zeros(len(panel.counts))
    if not len(row):
        return Cores([], max(smallest, SUSPECT_LAG), lags)
    cores = bounds_of(panel.unit[row], part)
    often = 2 * np.diff(cores) >= panel.counts[panel.unit[row[cores[:-1]]]]
    designed = np.bincount(part) > BY_DESIGN * len(keys)
    designed &= np.bincount(part[cores[:-1]], often, len(designed)) >= FEWEST_PEERS
    offsets = np.where(designed, group_levels(lag, part, len(designed)), 0)
    lag = lag - offsets[part]

    again = np.append((np.diff(row) == 1) & (np.diff(part) == 0), False)
    is_last = ~np.append(panel.follows[1:], False)[row]
    passed = np.sort(lag[~again & ~np.roll(again, 1) & ~is_last])
    earlier = len(keys) - len(panel.counts)
    rare = -passed[min(int(SUSPECT_SHARE * earlier), len(passed) - 1)] if len(passed) else 0
    tolerance = max(smallest, SUSPECT_LAG, rare * (len(passed) > SUSPECT_SHARE * earlier))
    width = max(len(np.unique(part)), MOST_PARTS + 1)
    names, signals = panel.rows.runs.names, []
    deep = np.add.reduceat(lag < -smallest, cores[:-1])
    for at in np.flatnonzero((deep >= 2) | ((deep > 0) & is_last[cores[1:] - 1])).tolist():
        first, stop = cores[at : at + 2]
        unit = int(panel.unit[row[first]])
        low, high = panel.bounds[unit : unit + 2].tolist()
        history = np.zeros(high - low)
        history[row[first:stop] - low] = lag[first:stop]
        for start, end in stretches(bridged(history < -smallest / 2, 1)):
            depth, is_open = -median(history[start:end]), low + end == high
            chance = share_of(np.searchsorted(passed, -depth / 2).item(), earlier) / width
            odds = log_odds(history[start:end] < -depth / 2, chance)
            odds -= math.log(width * (1 if is_open else high - low))
            first_time, last_time = panel.began[low + start], panel.ended[low + end - 1]
            sure = odds >= NEEDED_STRENGTH and depth > smallest
            sure &= outlasts_disturbance(first_time, last_time, panel.spacing)
            if sure or (is_open and depth > (smallest if end - start > 1 else tolerance)):
                since, until, before, through = panel.span(low + start, low + end)
                lags[unit] = min(lags[unit], -depth * is_open)
                signals.append(
                    Signal(
                        "slow-node" if sure else "suspect-node",
                        [names.nodes[panel.nodes[unit]]],
                        -depth,
                        since,
                        until,
                        before,
                        through,
                        strength=odds if sure else 0,
                        occasions=end - start,
                        part=names.parts[part[first]],
                        of_parts=width,
                        peers=panel.fleet_size - 1,
                    )
                )
    return Cores(signals, tolerance - float(offsets.min()), lags)
