"""Page conflicts: cache-mode loss that belongs to a boot and not to the hardware."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.numerics.robust import (
    Floats,
    Ints,
    Mask,
    bounds_of,
    group_levels,
    median,
    owners,
    robust_sd,
)
from nodegauge.analysis.numerics.uptime import TOLERATED_LOSS, UptimeLoss, loss_against_uptime
from nodegauge.analysis.panel import Panel
from nodegauge.analysis.results import DAY, Results, Series
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.slow_nodes import Episode

# A fleet's typical loss below this is not worth treating the series differently.
SMALLEST_LOSS = 0.015
# A node that booted this recently has had little time to fragment its memory.
FRESH = DAY
# Healthy hardware spreads less than this between its best tenth and its worst quarter.
HARDWARE_SPREAD = 0.09


@dataclass(frozen=True, slots=True)
class Conflicts:
    """A fleet that suffers, and those of its results that still show the hardware, corrected."""

    signal: Signal | None
    rows: Results
    speed: Floats


def boots(panel: Panel) -> Ints:
    """The bounds of each unit's boots: by `boot_id`, or where uptime fell short of the clock."""
    runs, at = panel.rows.runs, panel.rows.at
    booted = panel.rows.time - runs.uptime[at]
    restarted = np.diff(booted, prepend=0) > 0.5 * np.diff(panel.time, prepend=0) + 600
    return bounds_of(panel.unit, runs.boot[at], np.cumsum(restarted & (runs.boot[at] == 0)))


def find_conflicts(series: Series, panel: Panel) -> Conflicts | None:
    """None unless boots explain much of this fleet's spread."""
    if series.tags.get("memory_mode") == "flat" or series.on_network or series.on_storage:
        return None
    speed = panel.own + panel.common[panel.period]
    uptime = panel.rows.runs.uptime[panel.rows.at]
    if not series.in_cache_mode and (series.in_processor or np.isnan(uptime).all()):
        return None
    edges = boots(panel)
    loss = _loss_with_uptime(series, panel, speed, uptime, edges)
    if loss is None and not (series.in_cache_mode and _boots_differ(series, panel, edges)):
        return None

    fresh, corrected = np.ones(len(speed), dtype=bool), speed
    level = float(np.quantile(speed, 0.9))
    if loss:
        level = median(speed) + math.log(loss.fresh)
        fresh = _fresh(speed, uptime)
        known = np.array([(point.uptime, point.loss) for point in loss.points]).T
        typical = np.interp(uptime, [0, *known[0]], [0, *known[1]])
        corrected = speed - np.log1p(-np.minimum(typical, 0.99))
    rows = np.flatnonzero(fresh)
    boot = owners(edges)[rows]
    per_boot = bounds_of(boot)
    levels = group_levels(corrected[rows], owners(per_boot), len(per_boot) - 1)
    rebooted = np.diff(panel.unit[rows[per_boot[:-1]]]) == 0
    unlucky = np.abs(np.diff(levels)[rebooted]) > max(TOLERATED_LOSS, 5 * panel.sd)
    kept = corrected[rows]
    if not rebooted.any() and not loss:
        rows, kept = rows[:0], kept[:0]
    elif not loss or unlucky.sum() > 0.08 * len(unlucky) + 1:
        # Even a fresh boot can be a bad one, so all of its results are one piece of evidence.
        rows, kept = rows[per_boot[:-1]], levels
    order = np.argsort(panel.time[rows], kind="stable")
    signal = _signal(panel, speed, np.where(fresh, corrected, np.nan), level, edges, loss)
    return Conflicts(signal, panel.rows[rows[order]], kept[order])


def _loss_with_uptime(
    series: Series, panel: Panel, speed: Floats, uptime: Floats, edges: Ints
) -> UptimeLoss | None:
    def fit(values: Floats) -> UptimeLoss | None:
        loss = loss_against_uptime(uptime, np.exp(np.clip(values - median(values), -50, 50)))
        return loss if loss and loss.clear and loss.points[-1].fitted > SMALLEST_LOSS else None

    if not (loss := fit(speed)):
        return None
    # Among few boots, one slow node that happens to be old would pass for the whole effect.
    repeated = median(panel.counts.astype(np.float64)) >= 4
    own = panel.own - panel.levels[panel.unit] if repeated else panel.own
    if (series.in_cache_mode or (repeated and len(edges) > 40)) and fit(own):
        return loss
    if not series.in_cache_mode:
        return None
    # All nodes booted together, so uptime is just time, and a change would look the same. But
    # conflicts pull the nodes apart, and a reboot undoes them.
    young, old = (uptime <= np.nanquantile(uptime, 0.2)), (uptime >= np.nanquantile(uptime, 0.8))
    apart = robust_sd(panel.own[old]) > 1.4 * robust_sd(panel.own[young])
    reboots = edges[:-1][panel.follows[edges[:-1]]]
    undone = len(reboots) > 0 and median(speed[reboots] - speed[reboots - 1]) > SMALLEST_LOSS
    return loss if apart or undone else None


def _boots_differ(series: Series, panel: Panel, edges: Ints) -> bool:
    levels = group_levels(panel.own, owners(edges), len(edges) - 1)
    jumps = np.diff(levels)[panel.follows[edges[1:-1]]]
    if len(jumps) >= 8:
        # Hardware faults only go down; luck goes up as often.
        reach = max(TOLERATED_LOSS, 5 * panel.sd)
        return bool(min(np.sum(jumps > reach), np.sum(jumps < -reach)) > 0.04 * len(jumps) + 1)
    if series.in_processor or panel.fleet_size < 16:
        return False
    worst, low, middle, best = np.quantile(panel.levels, [0.1, 0.25, 0.5, 0.9]).tolist()
    # Two populations of hardware would leave the middle of that range empty.
    between = np.mean(np.abs(panel.levels - (worst + middle) / 2) < (middle - worst) / 4)
    return bool(best - low > HARDWARE_SPREAD and between > 0.08)


def _fresh(speed: Floats, uptime: Floats) -> Mask:
    """The youngest results, up to the uptime at which luck begins to widen their spread."""
    known = np.flatnonzero(~np.isnan(uptime))
    classes = np.array_split(known[np.argsort(uptime[known], kind="stable")], 12)
    least = robust_sd(speed[classes[0]])
    oldest = float(uptime[classes[1]].max())
    for rows in classes[2:]:
        if robust_sd(speed[rows]) > 1.3 * least:
            break
        oldest = float(uptime[rows].max())
    return uptime <= oldest


def _signal(
    panel: Panel, speed: Floats, fresh: Floats, level: float, edges: Ints, loss: UptimeLoss | None
) -> Signal | None:
    own, counts = panel.medians(fresh, ~np.isnan(fresh))
    healthy = np.where((counts >= 3) & (loss is not None), own, level)
    lost = speed - healthy[panel.unit] < math.log1p(-TOLERATED_LOSS)
    # The better of a boot's last two results, so that one disturbed run asks for no reboot.
    last = panel.bounds[1:] - 1
    earlier = np.where(np.isin(last, edges), last, last - 1)
    now = np.maximum(speed[last], (speed[last] + speed[earlier]) / 2 + 0.01) - healthy
    suffering = lost[last] & (now < math.log1p(-TOLERATED_LOSS / 2))
    suffering &= (speed[earlier] - healthy < -SMALLEST_LOSS) | (earlier == last)
    if not lost.any():
        return None
    ended = panel.dated and not suffering.any()
    if ended and lost.mean() < 0.03:
        return None
    return Signal(
        "page-conflicts",
        panel.rows.node_names(panel.nodes[np.unique(panel.unit[lost]) if ended else suffering]),
        median((speed - healthy[panel.unit])[lost if ended else last[suffering]]),
        float(panel.time[lost].min()) if panel.dated else None,
        float(panel.time[lost].max()) if ended else None,
        peers=panel.fleet_size,
        reboot_interval=loss.reboot_interval if loss else None,
    )


def blame_boot(series: Series, panel: Panel, episode: Episode, edges: Ints) -> Signal:
    """In cache mode, a node that was slow in one boot only, and not when fresh, needs a reboot."""
    rows = panel.rows[episode.start : episode.end]
    uptime = rows.runs.uptime[rows.at]
    known = rows.runs.boot[rows.at].any() or not np.isnan(uptime).all()
    if not series.in_cache_mode or series.in_processor or not known:
        return episode.signal
    one_boot = not np.any((edges > episode.start) & (edges < episode.end))
    cured = episode.signal.until is not None and episode.end in edges
    unexplained = not episode.signal.causes and episode.signal.until is None
    if one_boot and (cured or (unexplained and not np.any(uptime < FRESH))):
        return replace(episode.signal, kind="page-conflicts", causes=[])
    return episode.signal
