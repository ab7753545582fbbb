"""A series' history, examined window by window.

A window answers for the time from the middle of its first block to the middle of its last, where
it has results on both sides; the latest answers for all that remains. What still holds at the end
of that time is carried into the next. A call is made in the window that was then the latest.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nodegauge.analysis.drains import find_calls
from nodegauge.analysis.examine import examine, until_replaced
from nodegauge.analysis.observations.classes import (
    Classes,
    Hardware,
    find_classes,
    members_after,
)
from nodegauge.analysis.observations.results import Replacements, Results, in_order
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.states import with_states
from nodegauge.analysis.observations.topology import members
from nodegauge.analysis.observations.windows import Reader, read_window
from nodegauge.analysis.sampling import with_clues
from nodegauge.analysis.signals import Call, Detections, Signal, Surroundings

# The start of the examination of results that have no time.
UNDATED = -1.0


@dataclass(frozen=True, slots=True)
class Start:
    """Where a window begins, from when it answers and calls, and the classes known by then."""

    time: float = 0.0
    answers_from: float = 0.0
    calls_from: float = 0.0
    expected_rows: int = 0
    members: list[tuple[Hardware, list[str]]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Window:
    start: Start
    rows: Results
    classes: Classes
    following: Start | None


@dataclass(frozen=True, slots=True)
class Carry:
    """All that a window needs of the time before it."""

    start: Start = field(default_factory=Start)
    signals: list[Signal] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Examination:
    """One window. It must be redone if anything changes up to `end`, which is None in the last."""

    carry: Carry
    end: float | None
    report: Detections


def windows(read: Reader, start: Start | None, setting: Surroundings) -> Iterator[Window]:
    """The window at `start`, and all later ones."""
    while start:
        more, middle, end = read_window(
            read, start.time, start.expected_rows, setting.policy.spacing
        )
        rows, following = in_order(more[:end]), None
        classes = find_classes(rows, start.members, start.time, setting.replaced)
        if end < len(more):
            times = more.time[[middle, (middle + end) // 2, end]].tolist()
            before = int(np.searchsorted(rows.time, times[0]))
            known = list(members_after(rows, classes, before, start.members))
            following = Start(times[0], times[1], times[2], end, known)
        yield Window(start, rows, classes, following)
        start = following


def calls_in(
    series: JudgedSeries, window: Window, setting: Surroundings, *, every: bool
) -> list[Call]:
    known = window.classes.then, setting, window.start.calls_from
    return find_calls(series, window.rows, *known, every=every)


def _examined(
    series: JudgedSeries,
    rows: Results,
    classes: Classes,
    earlier: Sequence[Signal],
    setting: Surroundings,
) -> Detections:
    report = examine(series, rows, classes, earlier, setting)
    report.signals = with_clues(series, report.signals, rows, classes.now, setting)
    report.standings = with_states(report.standings, series, rows)
    return report


def examine_undated(series: JudgedSeries, rows: Results, setting: Surroundings) -> Examination:
    rows = in_order(rows)
    classes = find_classes(rows, [], 0, {})
    report = _examined(series, rows, classes, [], replace(setting, replaced={}))
    ended = (until_replaced(signal, setting.replaced) for signal in report.signals)
    return Examination(
        Carry(Start(UNDATED)), None, replace(report, signals=list(filter(None, ended)))
    )


def examine_history(
    series: JudgedSeries, read: Reader, carry: Carry, setting: Surroundings
) -> Iterator[Examination]:
    """The window that `carry` leads into, and all later ones."""
    for window in windows(read, carry.start, setting):
        began = carry.start.answers_from
        earlier = [s for s in carry.signals if s.kind != "change" or not _holds(s, began)]
        report = _examined(series, window.rows, window.classes, earlier, setting)
        signals = _continued(carry, report.signals, window.rows, setting.replaced)
        calls = _standing([*carry.calls, *calls_in(series, window, setting, every=False)])
        if not (following := window.following):
            yield Examination(carry, None, replace(report, signals=signals, calls=calls))
            return
        cut = following.answers_from
        begun = [s for s in signals if s.since is not None and s.since < cut]
        holding = [s for s in begun if _holds(s, cut)]
        settled = [s for s in begun if not _holds(s, cut)]
        yield Examination(carry, following.calls_from, Detections(settled))
        groups = [s for s in carry.signals if _is_past_group_change(s, began)]
        groups += [s for s in settled if _is_past_group_change(s, cut)]
        carry = Carry(following, holding + groups, calls)


def combined(reports: Sequence[Detections]) -> Detections:
    """One report of a series' examinations, which come in order of their start."""
    frames = [report.standings for report in reports[::-1] if report.standings.height]
    standings = frames[0] if frames else reports[-1].standings
    if frames[1:]:
        standings = pl.concat(frames).unique("node", keep="first", maintain_order=True)
    signals = [signal for report in reports for signal in report.signals]
    return replace(reports[-1], signals=signals, standings=standings)


def _standing(calls: Iterable[Call]) -> list[Call]:
    """Of calls in order of time: the drains that stand, and each node's latest repair."""
    latest, repairs = {}, {}
    for call in calls:
        latest[call.node, call.paired] = call
        if call.state == "repaired":
            repairs[call.node] = call
    kept = [*repairs.values(), *(call for call in latest.values() if call.state == "drain")]
    return sorted(kept, key=lambda call: (call.time, call.node))


def _holds(signal: Signal, time: float) -> bool:
    if signal.kind == "change":
        return (signal.through or 0) >= time
    return signal.until is None or signal.until > time


def _is_past_group_change(signal: Signal, time: float) -> bool:
    return signal.kind == "change" and not signal.everywhere and not _holds(signal, time)


def _same(old: Signal, new: Signal) -> bool:
    if (old.kind, old.part, old.is_split) != (new.kind, new.part, new.is_split):
        return False
    if old.kind == "slow-switch":
        return old.switch == new.switch
    if old.kind == "change" and old.effect * new.effect < 0:
        return False
    if old.kind == "page-conflicts" and old.before is new.before is old.through is new.through:
        return True
    shared = len(set(old.nodes) & set(new.nodes))
    if old.kind == "slow-in-jobs":
        return shared > 0
    return shared >= max(len(old.nodes), len(new.nodes)) / 2


def _continued(
    carry: Carry, fresh: list[Signal], rows: Results, replaced: Replacements
) -> list[Signal]:
    """Join what this window sees to what was carried into it."""
    cut = carry.start.answers_from
    if not cut:
        return fresh
    fresh = [s for s in fresh if (s.since or 0) >= cut or _holds(s, cut)]
    later = rows[rows.time >= cut]
    measured = set(rows.node_names(np.concatenate([later.node, rows.runs.peer[later.at]])))
    if any(old.kind == "slow-in-jobs" for old in carry.signals):
        measured = {node for listed in measured for node in members(listed)}
    signals = []
    for old in carry.signals:
        if not _holds(old, cut):
            continue
        ends = old.through if old.kind == "change" else old.until
        new = next(
            (s for s in fresh if (s.since or 0) <= (ends or math.inf) and _same(old, s)), None
        )
        if new:
            fresh.remove(new)
            signals.append(_joined(old, new, carry.start.time))
        elif old.kind == "suspect-node":
            continue
        elif old.kind == "change" or old.until is not None:
            signals.append(old)
        elif old.nodes and measured.isdisjoint(old.nodes):
            # A drained node sends nothing, and has not recovered for that.
            signals += filter(None, [until_replaced(old, replaced)])
        else:
            signals.append(replace(old, until=max(old.through or cut, cut)))
    return signals + fresh


def _joined(old: Signal, new: Signal, start: float) -> Signal:
    since, through = old.since or 0, old.through or 0
    effect = new.effect
    if old.kind == "change" and since < start:
        # The part of a drift that lies before this window.
        effect += old.effect * (start - since) / (through - since)
    return replace(
        new,
        since=old.since,
        before=old.before,
        effect=effect,
        causes=old.causes if old.before else old.causes or new.causes,
        clues=new.clues.with_past_of(old.clues),
        strength=max(old.strength, new.strength),
        occasions=max(old.occasions, new.occasions),
    )
