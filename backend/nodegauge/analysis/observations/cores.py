"""A result of many cores, reduced to its typical core and those that stay behind it."""

import numpy as np

from nodegauge.analysis.numerics.robust import MAD_TO_SD, bounds_of, group_levels, owners
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.model.verdict import LEAST_LOSS

# Up to this many parts, as sockets and GPUs are, each has a history of its own.
MOST_PARTS = 8
LAG_SDS = 3.0
LEAST_SCATTER = 0.001
# A core that gives no result counts as this far behind, in log speed.
TOTAL_LOSS = 12.0


def reduce_cores(series: JudgedSeries, rows: Results) -> Results:
    """What becomes of a node's results of one moment depends on those alone."""
    runs = rows.runs
    with_part = np.flatnonzero((rows.part > 0) & runs.names.single[rows.node])
    if len(runs.names.parts) <= MOST_PARTS + 1 or not len(with_part):
        return rows
    speed = series.speed(rows.value)
    speed[~np.isfinite(speed)] = -np.inf
    time, node, part = (x[with_part] for x in (np.nan_to_num(rows.time), rows.node, rows.part))
    order = np.lexsort((node * len(runs.names.parts) + part, time))
    time, node, part, order = time[order], node[order], part[order], with_part[order]
    # Of a core's repeats at one moment the best counts.
    repeats = bounds_of(time, node, part)
    best = np.maximum.reduceat(speed[order], repeats[:-1])
    first = order[repeats[:-1]]
    result = owners(bounds_of(time[repeats[:-1]], node[repeats[:-1]]))
    count, measured = int(result[-1]) + 1, np.isfinite(best)
    wide = np.bincount(result, weights=measured) > MOST_PARTS
    typical = group_levels(best[measured], result[measured], count)
    lag = np.maximum(best - np.nan_to_num(typical)[result], -TOTAL_LOSS)
    scatter = np.maximum(MAD_TO_SD * group_levels(np.abs(lag), result, count), LEAST_SCATTER)
    behind = wide[result] & (lag < -np.maximum(LEAST_LOSS, LAG_SDS * scatter)[result])

    plain = np.ones(len(rows), dtype=bool)
    plain[order] = ~wide[result][owners(repeats)]
    heads = first[bounds_of(result)[:-1]][wide]
    levels = np.concatenate([typical[wide], (typical[result] + lag)[behind]])
    return Results(
        runs,
        rows.at[np.concatenate([np.flatnonzero(plain), heads, first[behind]])],
        np.concatenate([rows.value[plain], series.value(levels)]),
        np.concatenate([rows.scatter[plain], scatter[wide], scatter[result][behind]]),
        np.concatenate([rows.lag[plain], np.zeros(len(heads)), lag[behind]]),
    )
