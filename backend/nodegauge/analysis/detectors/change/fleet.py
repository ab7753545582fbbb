"""Changes of the level that a class, or a group of its nodes, shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.detectors.change.groups import (
    FEW_UNITS,
    ROLLOUT,
    STILL,
    find_crowd,
    find_group,
    only_some,
    unit_steps,
)
from nodegauge.analysis.numerics.robust import (
    MEDIAN_ERROR,
    Floats,
    Ints,
    Mask,
    evenly,
    group_levels,
    group_means,
    median,
    robust_sd,
)
from nodegauge.analysis.numerics.segments import (
    SPIKE_SDS,
    best_splits,
    prefix_sums,
    without_spikes,
)
from nodegauge.analysis.numerics.shifts import (
    RAMP_PENALTY,
    SMALLEST_SHIFT,
    Shift,
    find_shifts,
    fit_ramp,
    noise_of,
    ramp_shape,
)
from nodegauge.analysis.observations.classes import FEWEST_PEERS, is_crowd
from nodegauge.analysis.observations.context import causes_of_change
from nodegauge.analysis.observations.panel import PAUSE, Panel, filled, without_voters
from nodegauge.analysis.signals import Signal
from nodegauge.model.finding import Cause

# How far a class moves from one sweep to the next, assumed until there are so many periods.
USUAL_DAILY_NOISE, FEW_PERIODS = 0.003, 8
# A class's level must hold for so many rounds. Several nodes often share a bad week, so a group's
# must hold longer. A round may be this much longer than a period and still count as one.
CLASS_ROUNDS, GROUP_ROUNDS, ROUND_SLACK = 3, 5, 0.2
# Many nodes that agree confirm each other, so one sweep shows a change of this size and so many
# scatters.
AT_ONCE, AT_ONCE_SDS = 0.03, 8.0
MOST_GROUPS = 8
# During a roll-out the median creeps, jumps and creeps again, within so many periods.
SHOULDER = 7
# Among a few nodes the median can be moved by a faulty one, so this share of them must agree.
AGREEING = 0.7
# A change is not the whole class's if more than this share of its units clearly stayed.
UNMOVED = 0.25
# The size of a change is taken from its nodes' own steps if this share has them.
SEEN = 0.3
# One occasion may show this share of a change beyond either level, and its noise.
OVERSHOOT = 0.25
# A roll-out is fitted over at least so many periods, with a scatter of at least this share of it.
FEWEST_FOR_RAMP, LEAST_PROGRESS_NOISE = 5, 0.02
# A cause is sought among so many nodes of either side, in about so many periods.
CAUSE_NODES, CAUSE_PERIODS = 50, 16
# A change hits nodes unequally. From this share of the others' step against it, up to this share
# more than theirs, is still the change; noise adds up to the last share.
OPPOSITE_SHARE, UNEQUAL_SHARE, MOST_SLACK = 0.2, 0.45, 0.3
# A fault that begins soon after a change is not part of it, so this many nearest occasions decide.
NEAREST = 7
# Across a drift of more than so many periods, a node's step needs so many occasions on each side.
LONG_DRIFT, FEWEST_ACROSS_DRIFT = 15, 6
# A period is amid a roll-out if this many times the usual share of nodes, and this share more,
# is up to so many steps off its level.
MIXED_RATIO, MIXED_SHARE, MOST_STEPS_OFF = 1.5, 0.02, 1.5


@dataclass(frozen=True, slots=True)
class _Course:
    """The level of some units over the periods, with each row's speed apart from its unit's."""

    members: Mask
    curve: Floats
    speed: Floats
    whole: bool


def find_changes(panel: Panel) -> tuple[list[Signal], Panel]:
    """The changes, and the panel with them taken out, so that the new level is the baseline."""
    signals: list[Signal] = []
    if len(panel.common) > 1:
        signals, rebased = _follow_fleet(panel)
        if groups := [signal for signal in signals if not signal.everywhere]:
            # A large group drags the median along. The fleet's level is that of the others.
            names = set(max(groups, key=lambda signal: len(signal.nodes)).nodes)
            members = np.array([panel.rows.runs.names.nodes[n] in names for n in panel.nodes])
            if np.sum(~members) >= FEWEST_PEERS:
                signals, rebased = _follow_group(without_voters(panel, members), members)
                found, rebased = _follow_fleet(rebased)
                signals += found
        panel = rebased
    # Falls first: once a group's fall is taken out, its return no longer looks like a repair.
    for sign in (-1, 1):
        tried: list[float] = []
        while len(tried) < MOST_GROUPS and (crowd := find_crowd(panel, sign, tried)):
            tried.append(crowd[0])
            if (group := find_group(panel, *crowd)) is not None:
                found, panel = _follow_group(panel, group)
                signals += found
    return signals, panel


def _follow_fleet(panel: Panel) -> tuple[list[Signal], Panel]:
    everyone = np.ones(len(panel.counts), dtype=bool)
    speed = panel.own + panel.common[panel.period] - panel.levels[panel.unit]
    return _follow(panel, _Course(everyone, panel.common, speed, True))


def _follow_group(panel: Panel, members: Mask) -> tuple[list[Signal], Panel]:
    inside = members[panel.unit]
    rows = inside & panel.votes
    levels = panel.levels
    for _ in range(2):
        speed = panel.own - levels[panel.unit]
        curve = filled(group_levels(speed[rows], panel.period[rows], len(panel.common)))
        levels = group_levels(panel.own - inside * curve[panel.period], panel.unit, len(members))
    moved = panel.corrected(
        panel.own - inside * (curve[panel.period] - median(curve[:CLASS_ROUNDS]))
    )
    signals, moved = _follow(moved, _Course(members, curve, speed, False))
    return signals, moved if signals else panel


def _follow(panel: Panel, course: _Course) -> tuple[list[Signal], Panel]:
    votes = panel.votes & course.members[panel.unit]
    periods = len(course.curve)
    rounds = max(votes.sum() / course.members.sum(), 1)
    holds = CLASS_ROUNDS if course.whole else GROUP_ROUNDS
    shortest = math.ceil(holds * max(periods / rounds, 1) - ROUND_SLACK)
    error = MEDIAN_ERROR * panel.sd / math.sqrt(votes.sum() / periods)
    known = math.hypot(error, USUAL_DAILY_NOISE)
    if periods < FEW_PERIODS:
        shifts = find_shifts(course.curve, 2, known)
    else:
        shifts = find_shifts(course.curve, shortest)
        latest = float(course.curve[-1]) - median(course.curve[-CLASS_ROUNDS - 1 : -1])
        if not shifts or shifts[-1].end < periods - CLASS_ROUNDS:
            large = abs(latest) > max(AT_ONCE, AT_ONCE_SDS * max(noise_of(course.curve), error))
            if large and np.sum(panel.period[votes] == periods - 1) >= FEW_UNITS:
                low = shifts[-1].end if shifts else 0
                shifts.append(Shift(low, periods - 1, periods - 1, periods, latest))
    signals = []
    for shift in _with_shoulders(shifts, max(round(ROLLOUT / panel.pace * periods / rounds), 2)):
        signal, panel = _describe(panel, course, shift)
        signals += [signal] if signal else []
    return signals, panel


def _with_shoulders(shifts: list[Shift], near: int) -> list[Shift]:
    """The steps of one roll-out are one change."""
    joined: list[Shift] = []
    near = min(near, SHOULDER)
    for shift in shifts:
        last = joined[-1] if joined else None
        if last and last.effect * shift.effect > 0 and shift.start - last.end <= near:
            joined[-1] = replace(shift, low=last.low, start=last.start)
            joined[-1] = replace(joined[-1], effect=last.effect + shift.effect)
        else:
            joined.append(shift)
    return joined


def _describe(panel: Panel, course: _Course, shift: Shift) -> tuple[Signal | None, Panel]:
    members, effect = course.members, shift.effect
    steps, errors = unit_steps(panel, course.speed, shift.low, shift.start, shift.end, shift.high)
    seen = members & ~np.isnan(steps)
    whole = course.whole
    if 0 < seen.sum() < FEW_UNITS and np.mean(2 * steps[seen] / effect > 1) < AGREEING:
        return None, panel
    if whole and (moved := only_some(panel, shift, np.flatnonzero(seen), steps[seen])) is not None:
        members = np.isin(np.arange(len(seen)), np.flatnonzero(seen)[moved])
        effect, whole = median(steps[members]), False
        if 2 * moved.mean() < 1 and not is_crowd(int(moved.sum()), len(moved)):
            return None, panel
    elif whole and seen.sum() >= FEW_UNITS:
        # Nodes that fail one by one move the median too, but leave the others as they were.
        size = median(steps[seen])
        still = seen & (steps * np.sign(size) + 2 * errors < STILL * abs(size))
        if still.sum() > UNMOVED * seen.sum():
            if shift.end > shift.start:
                return None, panel
            members, whole = seen & ~still, False
            effect = median(steps[members])

    rows = (panel.period >= shift.low) & (panel.period < shift.high)
    progress = _progress(panel, course.speed, shift, members, effect)
    start, end = _span(panel, progress, rows & members[panel.unit] & panel.votes, shift)
    if (start, end) != (shift.start, shift.end):
        steps, _ = unit_steps(panel, course.speed, shift.low, start, end, shift.high)
    if np.sum(seen := members & ~np.isnan(steps)) >= SEEN * members.sum():
        effect = median(steps[seen])
    if abs(effect) < SMALLEST_SHIFT + panel.rounding:
        return None, panel
    followed = shift.effect
    shift = Shift(shift.low, start, end, shift.high, effect)
    before, since, through = _dates(panel, progress, members[panel.unit], shift)
    signal = Signal(
        "change",
        panel.rows.node_names(panel.nodes[members]),
        effect,
        since,
        before=before,
        through=through,
        doubt=panel.pace,
        causes=_causes(panel, progress, members, shift, since),
        everywhere=whole,
    )
    return signal, _rebased(panel, course.members, shift, followed)


def _progress(panel: Panel, speed: Floats, shift: Shift, members: Mask, effect: float) -> Floats:
    """How much of the change each row shows: about 0 before it and 1 after."""
    rows = (panel.period >= shift.low) & (panel.period < shift.high)
    shape = ramp_shape(len(panel.common), shift.start, shift.end)[panel.period]
    levels, _ = panel.medians(speed - effect * shape * members[panel.unit], rows)
    reach = OVERSHOOT + SPIKE_SDS * panel.sd / abs(effect)
    return np.clip(np.nan_to_num((speed - levels[panel.unit]) / effect), -reach, 1 + reach)


def _span(panel: Panel, progress: Floats, rows: Mask, shift: Shift) -> tuple[int, int]:
    """A median jumps when half of the nodes have changed; the mean shows the whole roll-out."""
    periods = len(panel.common)
    means = group_means(progress[rows], panel.period[rows], periods)
    means[np.bincount(panel.period[rows], minlength=periods) == 0] = np.nan
    if shift.high - shift.low < FEWEST_FOR_RAMP or np.isnan(means).all():
        return shift.start, shift.end
    means = filled(means)[shift.low : shift.high]
    sd = max(min(noise_of(means), robust_sd(np.diff(means))), LEAST_PROGRESS_NOISE)
    start, end, error, step_error = fit_ramp(without_spikes(means, np.array([0, len(means)]), sd))
    if step_error - error < RAMP_PENALTY * sd**2:
        return shift.start, shift.end
    return shift.low + start, shift.low + end


def _dates(panel: Panel, progress: Floats, rows: Mask, shift: Shift) -> tuple[float, float, float]:
    """The last moment at the old level, the first at the new, and when the change was complete."""
    old, new = (panel.time[rows & side] for side in _sides(panel.period, shift.start))
    before = float(old.max()) if len(old) else float(new.min())
    since = float(new.min()) if len(new) else before
    if shift.end > shift.start:
        return before, since, float(panel.time[panel.period <= shift.end].max())
    if since - before < PAUSE * panel.pace:
        # Without a pause between sweeps, the step may lie anywhere in the periods beside the edge.
        near = np.flatnonzero(rows & (np.isin(panel.period, [shift.start - 1, shift.start])))
        near = near[np.argsort(panel.time[near], kind="stable")]
        if len(near) > 1:
            cut = max(best_splits(prefix_sums(progress[near]), np.array([0, len(near)]))[0][0], 1)
            before, since = panel.time[near[cut - 1 : cut + 1]].tolist()
    return before, since, since


def _sides(period: Ints, edge: int) -> tuple[Mask, Mask]:
    return period < edge, period >= edge


def _causes(
    panel: Panel, progress: Floats, members: Mask, shift: Shift, since: float
) -> list[Cause]:
    sides = (np.flatnonzero(side) for side in (members, ~members))
    sample = np.concatenate([evenly(side, CAUSE_NODES) for side in sides])
    margin = 2 * max(round(len(panel.common) * len(members) / panel.votes.sum()), 1) + 1
    low, high = max(shift.low, shift.start - margin), min(shift.high, shift.end + margin)
    near = np.isin(panel.unit, sample) & (panel.period >= low) & (panel.period < high)
    rows = np.flatnonzero(near & panel.votes)
    # Over a long drift, every few periods tell as much as all.
    rows = rows[(panel.period[rows] - low) % max((high - low) // CAUSE_PERIODS, 1) == 0]
    by_time = ramp_shape(len(panel.common), shift.start, shift.end)[panel.period[rows]]
    if shift.start == shift.end:
        by_time = (panel.time[rows] >= since).astype(np.float64)
    by_time *= members[panel.unit[rows]]
    return causes_of_change(panel.rows.contexts(rows), panel.unit[rows], progress[rows], by_time)


def _rebased(panel: Panel, units: Mask, shift: Shift, followed: float) -> Panel:
    """Take from each node what the change explains: more or less of it, and sooner or later.

    `followed` is the step that the fleet's level took, which is out of the panel already.
    """
    size = abs(shift.effect)
    bounds = shift.low, shift.start, shift.end, shift.high
    steps, errors = unit_steps(panel, panel.own, *bounds)
    nearest, near_errors = unit_steps(panel, panel.own, *bounds, results=NEAREST)
    differ = np.abs(nearest - steps) > SPIKE_SDS * near_errors
    steps, errors = np.where(differ, nearest, steps), np.where(differ, near_errors, errors)
    share, slack = (steps + followed) / shift.effect, 2 * errors / size
    most = 1 + UNEQUAL_SHARE + np.minimum(slack, MOST_SLACK)
    explained = (share > -OPPOSITE_SHARE - slack) & (share < most)
    # One disturbed result must not pass for a node's level, least of all across a long drift.
    fewest = FEWEST_ACROSS_DRIFT if shift.end - shift.start > LONG_DRIFT else 2
    sound = (errors / (MEDIAN_ERROR * panel.unit_sd)).round(9) <= round(math.sqrt(2 / fewest), 9)
    own = np.where(units & explained & sound & (np.abs(steps) > 2 * errors), steps, 0)
    shape = ramp_shape(len(panel.common), shift.start, shift.end)
    corrected = panel.own - own[panel.unit] * shape[panel.period]

    # While a roll-out lasts, a node is at either level, whichever the fleet's median is at.
    stretch = units[panel.unit] & (panel.period >= shift.low) & (panel.period < shift.high)
    near = stretch & (panel.period >= shift.start - 2) & (panel.period < shift.end + 2)
    levels, _ = panel.medians(corrected, stretch & ~near)
    levels = np.where(np.isnan(levels), panel.medians(corrected, stretch)[0], levels)
    off = np.nan_to_num(corrected - levels[panel.unit])
    apart = (np.abs(off) > size / 2) & (np.abs(off) < MOST_STEPS_OFF * size + 2 * panel.sd)
    shares = group_means(apart[stretch].astype(np.float64), panel.period[stretch], len(shape))
    usual = float(apart[stretch & ~near].mean()) if np.any(stretch & ~near) else 0.0
    mixed = near & (shares > MIXED_RATIO * usual + MIXED_SHARE)[panel.period]
    return panel.corrected(corrected - mixed * np.clip(off, -size, size))


def without_earlier(panel: Panel, earlier: Sequence[Signal]) -> Panel:
    """A group's new level stays its baseline long after the change has left the window."""
    names = panel.rows.runs.names.nodes
    for change in earlier:
        if change.kind == "change" and not change.everywhere:
            members = set(change.nodes)
            inside = np.array([names[node] in members for node in panel.nodes.tolist()])
            since, through = change.since or 0, change.through or 0
            done = np.interp(panel.time, [math.nextafter(since, 0), through], [0, 1])
            panel = panel.corrected(panel.own - change.effect * done * inside[panel.unit])
    return panel


def with_stragglers(changes: list[Signal], signals: list[Signal]) -> list[Signal]:
    """A node with few results is easily left out of its group's change, and then looks slow."""
    for at, change in enumerate(changes):
        start, end = (change.before or 0) - change.doubt, (change.through or 0) + change.doubt
        stragglers = [
            signal
            for signal in signals
            if signal.kind in ("slow-node", "suspect-node") and signal.against == "past"
            if (signal.before or 0) <= end
            if start <= ((signal.through if end - start > 2 * ROLLOUT else signal.since) or 0)
            if abs(signal.effect / change.effect - 1) < UNEQUAL_SHARE
            if not change.everywhere and signal.nodes[0] not in change.nodes
        ]
        nodes = sorted({*change.nodes, *(signal.nodes[0] for signal in stragglers)})
        changes[at] = replace(change, nodes=nodes)
        signals = [signal for signal in signals if signal not in stragglers]
    return changes + signals
