"""Changes of a probe: a series that is of no single node."""

import numpy as np

from nodegauge.analysis.detectors.contention import SMALLEST_SPELL, longest_spell
from nodegauge.analysis.numerics.robust import Floats, median
from nodegauge.analysis.numerics.shifts import SMALLEST_SHIFT, find_shifts, ramp_shape
from nodegauge.analysis.observations.context import causes_of_change
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Signal

# A cause is sought among so many results on either side of a change, and this many in all.
NEAR, MOST_NEAR = 4, 2000
# One result may show no more than this share of a change beyond either level.
OVERSHOOT = 0.5


def find_probe_changes(
    series: JudgedSeries, rows: Results, speed: Floats, shortest: int
) -> list[Signal]:
    """A level must hold for `shortest` results. A fall that is soon undone is a mild spell."""
    time, signals = rows.time, []
    longest = longest_spell(series, time)
    smallest = SMALLEST_SHIFT + series.rounding(rows.value)
    shifts = find_shifts(speed, shortest)[::-1]
    while shifts:
        shift = shifts.pop()
        since, before = float(time[shift.start]), float(time[shift.start - 1])
        if shifts and (until := float(time[shifts[-1].end])) - since < longest:
            back = shifts[-1].effect
            if 2 * abs(shift.effect + back) < max(abs(shift.effect), abs(back)):
                if shift.effect < -SMALLEST_SPELL:
                    signals.append(Signal("contention", [], shift.effect, since, until, before))
                shifts.pop()
                continue
        if abs(shift.effect) < smallest:
            continue
        near = np.arange(max(shift.start - NEAR, shift.low), min(shift.end + NEAR, shift.high))
        near = near[:MOST_NEAR]
        by_time = ramp_shape(len(speed), shift.start, shift.end)[near]
        old = median(speed[shift.low : shift.start])
        progress = np.clip((speed[near] - old) / shift.effect, -OVERSHOOT, 1 + OVERSHOOT)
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
