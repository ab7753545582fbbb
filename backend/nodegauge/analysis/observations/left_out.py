"""Occasions that the statistics leave out: beside other work, or with a result of 0."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.levels import healthy_among
from nodegauge.analysis.numerics.robust import Floats, Mask, bounds_of, median, owners, stretches
from nodegauge.analysis.numerics.sequential import share_of
from nodegauge.analysis.observations.cores import TOTAL_LOSS
from nodegauge.analysis.observations.occasions import occasion_bounds, outlasts_disturbance
from nodegauge.analysis.observations.results import Replacements, Results, lives

# A node's results are held against so many of its usable ones before them, or of its class's.
EARLIER, EARLIER_OF_CLASS = 10, 1000


@dataclass(frozen=True, slots=True)
class Gap:
    """A node's successive occasions without a usable result, all busy or all void.

    `strength` is the log odds against that being chance, going by the other nodes.
    """

    node: int
    part: int
    void: bool
    effect: float
    occasions: int
    strength: float
    is_latest: bool
    span: tuple[float | None, ...]  # since, until, before and through


def find_gaps(
    rows: Results, speed: Floats, void: Mask, replaced: Replacements, spacing: float
) -> Iterator[Gap]:
    """`rows` are one class's, in order of time. Without a usable one, losses are unknown: NaN."""
    busy = rows.runs.busy[rows.at] & ~void
    usable = ~busy & ~void & np.isfinite(speed)
    if not (busy.any() or void.any()):
        return
    life, job = lives(rows.node, rows.time, rows.runs.names, replaced), rows.runs.job[rows.at]
    key = life * len(rows.runs.names.parts) + rows.part
    order = np.argsort(key, kind="stable") if rows.dated else np.lexsort((usable, job, key))
    moments = rows.time[order]
    bounds = occasion_bounds(bounds_of(key[order]), moments, job[order], spacing)
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    units = bounds_of(key[order][firsts])
    unit = owners(units)
    fine, any_busy, any_void = (np.maximum.reduceat(x[order], firsts) for x in (usable, busy, void))
    best = np.fmax.reduceat(np.where(np.isfinite(speed), speed, np.nan)[order], firsts)
    of_class = speed[usable][-EARLIER_OF_CLASS:]
    usual = healthy_among(of_class).centre if len(of_class) > 1 else math.nan

    for is_void, left in ((False, any_busy & ~fine), (True, any_void & ~any_busy & ~fine)):
        total = int(left.sum())
        for at in np.unique(unit[left]).tolist():
            low, high = units[at : at + 2].tolist()
            chance = share_of(total - int(left[low:high].sum()), len(left) - (high - low))
            for start, end in (np.array(stretches(left[low:high])) + low).tolist():
                earlier = best[low:start][fine[low:start]][-EARLIER:]
                level = median(earlier) if len(earlier) else usual
                effect = -TOTAL_LOSS if is_void else median(best[start:end]) - level
                since, through = float(moments[firsts[start]]), float(moments[lasts[end - 1]])
                odds = -(end - start) * math.log(chance) - math.log(high - low) * (end < high)
                until = float(moments[firsts[end]]) if end < high else None
                before = float(moments[lasts[start - 1]]) if start > low else None
                row = order[firsts[start]]
                yield Gap(
                    int(rows.node[row]),
                    int(rows.part[row]),
                    is_void,
                    math.nan if math.isnan(level) else effect,
                    end - start,
                    odds * outlasts_disturbance(since, through, spacing),
                    end == high,
                    (since, until, before, through) if rows.dated else (None,) * 4,
                )
