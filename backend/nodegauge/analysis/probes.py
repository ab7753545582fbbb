"""Series of a shared network or file system: spells of contention, and lasting changes."""

import math

import numpy as np
from scipy import ndimage

from nodegauge.analysis.causes import causes_of_change
from nodegauge.analysis.chance import bridged, log_odds
from nodegauge.analysis.numerics.robust import (
    Floats,
    Mask,
    bounds_of,
    group_levels,
    median,
    owners,
    robust_sd,
    stretches,
)
from nodegauge.analysis.numerics.shifts import SMALLEST_SHIFT, Shift, find_shifts, ramp_shape
from nodegauge.analysis.results import DAY, Results, Series
from nodegauge.analysis.signals import Report, Signal

FEWEST_RESULTS = 10
# A slowdown that is over within this time was other people's work; a longer one was a change.
LONGEST_SPELL = 10 * DAY
# A file system that is probed daily may be busy for longer, but not for more results than this.
MOST_SPELL_RESULTS = 20
# One that still holds counts as a change after this time, unless earlier spells were as long.
LONGEST_OPEN_SPELL = 2 * DAY
SMALLEST_SPELL = 0.05
# In log odds. A spell accuses nobody, so it takes less than a slow node does.
SPELL_STRENGTH = 6.0
# The results that a new level must hold for.
SHORTEST_LEVEL = 5


def examine_probe(series: Series, rows: Results, speed: Floats, report: Report) -> None:
    """`rows` are dated and in order of time."""
    moments = bounds_of(rows.time)
    if len(moments) <= FEWEST_RESULTS:
        return
    speed, rows = group_levels(speed, owners(moments), len(moments) - 1), rows[moments[:-1]]
    report.judged = True
    if not series.in_processor:
        spells, calm = find_spells(series, rows.time, speed)
        report.signals += spells
        rows, speed = rows[calm], speed[calm]
    shifts = find_shifts(speed, SHORTEST_LEVEL)
    report.signals += signals_of_shifts(series, rows, speed, shifts)


def _longest_spell(series: Series, time: Floats) -> float:
    if not (series.on_storage or series.on_network):
        return LONGEST_SPELL
    usual = MOST_SPELL_RESULTS * float(time[-1] - time[0]) / len(time)
    return min(max(LONGEST_SPELL, usual), 2 * LONGEST_SPELL)


def find_spells(series: Series, time: Floats, speed: Floats) -> tuple[list[Signal], Mask]:
    """The spells of contention, and the results that are neither in one nor a lone dip."""
    count, longest_spell = len(speed), _longest_spell(series, time)
    pace = max((time[-1] - time[0]) / count, 1e-6)
    reach = int(min(max(longest_spell / pace, 7), max(count // 3, 4)))
    level = ndimage.median_filter(speed, size=2 * reach + 1, mode="mirror")
    drop = speed - level
    # A running median often is the value itself, and spells must not widen the scatter.
    above = drop[drop > 0]
    sd = min(robust_sd(drop[drop != 0]), 1.4826 * 1.3 * median(above))
    limit = max(3 * sd, SMALLEST_SPELL * 0.8)
    bad = drop < -limit
    lone = bad & ~np.append(bad[1:], False) & ~np.append(False, bad[:-1])
    chance = (lone.sum() + 1) / (np.sum(~bad) + lone.sum() + 50)
    spells: list[Signal] = []
    # Right beside a step the running median lags, and results at the lower level look like dips.
    local = np.pad(ndimage.median_filter(speed, size=11, mode="mirror"), 5, "edge")
    calm = ~bad | (speed > np.minimum(local[:-10], local[10:]) - limit)
    calm[-SHORTEST_LEVEL:] &= ~bad[-SHORTEST_LEVEL:]
    longest = LONGEST_OPEN_SPELL
    for first, last in stretches(bridged(bad, 2) | (drop < -limit / 2)):
        if (inside := np.flatnonzero(bad[first:last])).size < 2:
            continue
        start, end = _core(drop, first + int(inside[0]), first + int(inside[-1]) + 1)
        depth = -median(drop[start:end][bad[start:end]])
        deep = (np.sum(drop[lone] < -0.6 * depth) + 0.5) / (count + 50)
        odds = max(log_odds(bad[start:end], chance), log_odds(drop[start:end] < -0.6 * depth, deep))
        if odds - math.log(count) < SPELL_STRENGTH or depth < SMALLEST_SPELL:
            continue
        lasted = time[end - 1] - time[start]
        # Beside a step the running median lags, so compare with the results on either side too.
        sides = [speed[max(start - 12, 0) : start], speed[end : end + 12]]
        inner = median(speed[start:end][bad[start:end]])
        if start < 2 or any(len(s) and median(s) - inner < limit / 2 for s in sides):
            continue
        if lasted > (longest_spell if end < count else longest) and end - start >= SHORTEST_LEVEL:
            calm[start:end] = True
            continue
        longest = max(longest, min(1.5 * lasted, LONGEST_SPELL))
        calm[start:end] = False
        until = float(time[end]) if end < count else None
        spells.append(
            Signal(
                "contention",
                [],
                -depth,
                float(time[start]),
                until,
                before=float(time[start - 1]),
                through=float(time[end - 1]),
            )
        )
    return spells, calm


def _core(drop: Floats, start: int, end: int) -> tuple[int, int]:
    """Without a chance result at either end that only a gap joins to the spell."""
    half = float(np.quantile(drop[start:end], 0.25)) / 3
    while end - start > 3 and min(drop[start + 1], drop[start + 2]) > half:
        start += 3
    while end - start > 3 and min(drop[end - 2], drop[end - 3]) > half:
        end -= 3
    return start, end


def signals_of_shifts(
    series: Series, rows: Results, speed: Floats, shifts: list[Shift]
) -> list[Signal]:
    """Changes. A fall that is soon undone is a spell too mild for `find_spells`."""
    time = rows.time
    longest = 0 if series.in_processor else _longest_spell(series, time)
    signals = []
    shifts = shifts[::-1]
    while shifts:
        shift = shifts.pop()
        since, before = float(time[shift.start]), float(time[shift.start - 1])
        if shifts and (until := float(time[shifts[-1].end])) - since < longest:
            back = shifts[-1].effect
            if abs(shift.effect + back) < 0.5 * max(abs(shift.effect), abs(back)):
                if shift.effect < -SMALLEST_SPELL:
                    signals.append(Signal("contention", [], shift.effect, since, until, before))
                shifts.pop()
                continue
        if abs(shift.effect) < SMALLEST_SHIFT:
            continue
        near = np.arange(max(shift.start - 4, shift.low), min(shift.end + 4, shift.high))[:2000]
        by_time = ramp_shape(len(speed), shift.start, shift.end)[near]
        old = median(speed[shift.low : shift.start])
        progress = np.clip((speed[near] - old) / shift.effect, -0.5, 1.5)
        causes = causes_of_change(rows.contexts(near), np.zeros_like(near), progress, by_time)
        signals.append(
            Signal(
                "change",
                [],
                shift.effect,
                since,
                before=before,
                through=float(time[shift.end]),
                causes=causes,
                everywhere=True,
            )
        )
    return signals
