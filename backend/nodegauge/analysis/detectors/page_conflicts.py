"""Page conflicts: cache-mode loss that belongs to a boot and not to the hardware."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.detectors.slow_node.episodes import Episode
from nodegauge.analysis.faults import Fault, Scene, joined, overlapping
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
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief, lasting

# A fleet's typical loss below this is not worth treating the series differently.
SMALLEST_LOSS = 0.015
# The correction for uptime is not exact, so smaller changes may be its error.
SMALLEST_CHANGE = 0.025
LARGEST_LOSS, LARGEST_LOG = 0.99, 50
# A node that booted this recently has had little time to fragment its memory.
FRESH = DAY
# Uptime may fall short of the clock by half of the time between two results and this much.
CLOCK_SLACK = 600
# Without a fit, the level of a lucky boot is this quantile of all.
LUCKY = 0.9
# Two boots differ if they are so many scatters apart, and the tolerated loss.
BOOT_SDS = 5.0
# Boots are a matter of luck if this share of at least so many reboots goes up, and as many down.
LUCKY_SHARE, FEWEST_REBOOTS = 0.04, 8
# A fit within nodes needs so many occasions of each; outside cache mode also so many boots in all.
FEWEST_OCCASIONS, FEWEST_BOOTS = 4, 40
# Conflicts pull nodes apart: the oldest such share spreads this many times as much as the youngest.
OLDEST, PULLED_APART = 0.2, 1.4
# Results are fresh, in so many classes of uptime, until a class is this many times as wide.
UPTIME_CLASSES, WIDER = 12, 1.3
# In one sweep of so many nodes, healthy hardware spreads less than this between its best tenth and
# its worst quarter. Conflicts fill the range, with this share in the middle of its low end.
FEWEST_IN_SWEEP, HARDWARE_SPREAD, FILLED = 16, 0.09, 0.08
SWEEP_QUANTILES = 0.1, 0.25, 0.5, 0.9
# A node has a fresh level of its own from so many fresh occasions on.
FEWEST_FRESH = 3
# The mean of a boot's last two occasions gets this much, so that one bad run asks for no reboot.
BENEFIT = 0.01
# Conflicts that are over are told of if they cost this share of all occasions.
ENDED_SHARE = 0.03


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
    restarted = np.diff(booted, prepend=0) > np.diff(panel.time, prepend=0) / 2 + CLOCK_SLACK
    return bounds_of(panel.unit, runs.boot[at], np.cumsum(restarted & (runs.boot[at] == 0)))


def find_conflicts(series: JudgedSeries, panel: Panel) -> Conflicts | None:
    """None unless boots explain much of this fleet's spread."""
    if series.tags.get("memory_mode") == "flat" or series.is_shared:
        return None
    speed = panel.own + panel.common[panel.period]
    uptime = panel.rows.runs.uptime[panel.rows.at]
    if not series.in_cache_mode and (not series.feels_memory or np.isnan(uptime).all()):
        return None
    edges = boots(panel)
    loss = _loss_with_uptime(series, panel, speed, uptime, edges)
    if loss is None and not (series.in_cache_mode and _boots_differ(series, panel, edges)):
        return None

    fresh, corrected = np.ones(len(speed), dtype=bool), speed
    level = float(np.quantile(speed, LUCKY))
    if loss:
        level = median(speed) + math.log(loss.fresh)
        fresh = _fresh(speed, uptime)
        known = np.array([(point.uptime, point.loss) for point in loss.points]).T
        typical = np.interp(uptime, [0, *known[0]], [0, *known[1]])
        corrected = speed - np.log1p(-np.minimum(typical, LARGEST_LOSS))
    rows = np.flatnonzero(fresh)
    boot = owners(edges)[rows]
    per_boot = bounds_of(boot)
    levels = group_levels(corrected[rows], owners(per_boot), len(per_boot) - 1)
    rebooted = np.diff(panel.unit[rows[per_boot[:-1]]]) == 0
    unlucky = np.abs(np.diff(levels)[rebooted]) > max(TOLERATED_LOSS, BOOT_SDS * panel.sd)
    kept = corrected[rows]
    if not rebooted.any() and not loss:
        rows, kept = rows[:0], kept[:0]
    elif not loss or unlucky.sum() > 2 * LUCKY_SHARE * len(unlucky) + 1:
        # Even a fresh boot can be a bad one, so all of its results are one piece of evidence.
        rows, kept = rows[per_boot[:-1]], levels
    order = np.argsort(panel.time[rows], kind="stable")
    signal = _signal(panel, speed, np.where(fresh, corrected, np.nan), level, edges, loss)
    return Conflicts(signal, panel.rows[rows[order]], kept[order])


def _loss_with_uptime(
    series: JudgedSeries, panel: Panel, speed: Floats, uptime: Floats, edges: Ints
) -> UptimeLoss | None:
    def fit(values: Floats) -> UptimeLoss | None:
        ratios = np.exp(np.clip(values - median(values), -LARGEST_LOG, LARGEST_LOG))
        loss = loss_against_uptime(uptime, ratios)
        return loss if loss and loss.clear and loss.points[-1].fitted > SMALLEST_LOSS else None

    if not (loss := fit(speed)):
        return None
    # Among few boots, one slow node that happens to be old would pass for the whole effect.
    repeated = median(panel.counts.astype(np.float64)) >= FEWEST_OCCASIONS
    own = panel.own - panel.levels[panel.unit] if repeated else panel.own
    if (series.in_cache_mode or (repeated and len(edges) > FEWEST_BOOTS)) and fit(own):
        return loss
    if not series.in_cache_mode:
        return None
    # All nodes booted together, so uptime is just time, and a change would look the same. But
    # conflicts pull the nodes apart, and a reboot undoes them.
    young = uptime <= np.nanquantile(uptime, OLDEST)
    old = uptime >= np.nanquantile(uptime, 1 - OLDEST)
    apart = robust_sd(panel.own[old]) > PULLED_APART * robust_sd(panel.own[young])
    reboots = edges[:-1][panel.follows[edges[:-1]]]
    undone = len(reboots) > 0 and median(speed[reboots] - speed[reboots - 1]) > SMALLEST_LOSS
    return loss if apart or undone else None


def _boots_differ(series: JudgedSeries, panel: Panel, edges: Ints) -> bool:
    levels = group_levels(panel.own, owners(edges), len(edges) - 1)
    jumps = np.diff(levels)[panel.follows[edges[1:-1]]]
    sweep = panel.levels
    if len(jumps) >= FEWEST_REBOOTS:
        # Hardware faults only go down; luck goes up as often.
        reach, many = max(TOLERATED_LOSS, BOOT_SDS * panel.sd), LUCKY_SHARE * len(jumps) + 1
        up, down = np.sum(jumps > reach), np.sum(jumps < -reach)
        if up <= many or down > many:
            return bool(up > many)
        # Where only the losers were rebooted, all go up. The boots that they left then tell.
        sweep = levels[~panel.follows[edges[:-1]]]
    if not series.feels_memory or panel.fleet_size < FEWEST_IN_SWEEP:
        return False
    worst, low, middle, best = np.quantile(sweep, SWEEP_QUANTILES).tolist()
    # Two populations of hardware would leave the middle of that range empty.
    between = np.mean(np.abs(sweep - (worst + middle) / 2) < (middle - worst) / 4)
    return bool(best - low > HARDWARE_SPREAD and between > FILLED)


def _fresh(speed: Floats, uptime: Floats) -> Mask:
    """The youngest results, up to the uptime at which luck begins to widen their spread."""
    known = np.flatnonzero(~np.isnan(uptime))
    classes = np.array_split(known[np.argsort(uptime[known], kind="stable")], UPTIME_CLASSES)
    least = robust_sd(speed[classes[0]])
    oldest = float(uptime[classes[1]].max())
    for rows in classes[2:]:
        if robust_sd(speed[rows]) > WIDER * least:
            break
        oldest = float(uptime[rows].max())
    return uptime <= oldest


def _signal(
    panel: Panel, speed: Floats, fresh: Floats, level: float, edges: Ints, loss: UptimeLoss | None
) -> Signal | None:
    own, counts = panel.medians(fresh, ~np.isnan(fresh))
    healthy = np.where((counts >= FEWEST_FRESH) & (loss is not None), own, level)
    lost = speed - healthy[panel.unit] < math.log1p(-TOLERATED_LOSS)
    last = panel.bounds[1:] - 1
    earlier = np.where(np.isin(last, edges), last, last - 1)
    now = np.maximum(speed[last], (speed[last] + speed[earlier]) / 2 + BENEFIT) - healthy
    suffering = lost[last] & (now < math.log1p(-TOLERATED_LOSS / 2))
    suffering &= (speed[earlier] - healthy < -SMALLEST_LOSS) | (earlier == last)
    if not lost.any():
        return None
    ended = panel.dated and not suffering.any()
    if ended and lost.mean() < ENDED_SHARE:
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


def blame_boot(series: JudgedSeries, panel: Panel, episode: Episode, edges: Ints) -> Signal:
    """In cache mode, a node that was slow in one boot only, and not when fresh, needs a reboot."""
    rows = panel.rows[episode.start : episode.end]
    uptime = rows.runs.uptime[rows.at]
    known = rows.runs.boot[rows.at].any() or not np.isnan(uptime).all()
    if not series.in_cache_mode or not series.feels_memory or not known:
        return episode.signal
    one_boot = not np.any((edges > episode.start) & (edges < episode.end))
    cured = episode.signal.until is not None and episode.end in edges
    unexplained = not episode.signal.causes and episode.signal.until is None
    if one_boot and (cured or (unexplained and not np.any(uptime < FRESH))):
        return replace(episode.signal, kind="page-conflicts", causes=[])
    return episode.signal


def gather(scene: Scene) -> list[Fault]:
    """The cure is the same for all, so the nodes that need a reboot now are one finding."""
    faults, broken = [], scene.accused("slow-node")
    # Flat mode has no cache to conflict in, and a change of mode is a reboot that did not help.
    broken |= {
        one.signal.nodes[0]
        for one in (*scene.of("suspect-node"), *scene.of("slow-node"))
        if one.series.tags.get("memory_mode") == "flat"
        and one.series.feels_memory
        and one.signal.until is None
    }
    sure = (one for one in scene.of("page-conflicts") if one.signal.strength >= scene.needed)
    for group in overlapping(sure, lambda one: one.signal.until is None):
        group.sort(key=lambda one: one.signal.reboot_interval is None)
        nodes = {name for one in group for name in one.signal.nodes} - broken
        faults += [joined("page-conflicts", group, list(nodes))] if nodes else []
    return faults


def words(brief: Brief) -> tuple[str, str]:
    fault = brief.fault
    loses = "lost" if fault.until else "loses" if len(brief.nodes) == 1 else "lose"
    summary = (
        f"{brief.who} {loses} typically {brief.size} in {brief.where} to page conflicts"
        f"{brief.when if fault.until else ''}; the loss belongs to the boot, not to the hardware."
    )
    advice = "Reboot the affected nodes, or sort or compact their free pages before each job."
    if fault.until:
        advice = (
            "No node needs a reboot now. Sorting or compacting free pages delays the next time."
        )
    if interval := fault.lead.reboot_interval:
        every = lasting(interval)
        advice += f" A reboot every {every} keeps the typical loss under {TOLERATED_LOSS:.0%}."
    return summary, advice
