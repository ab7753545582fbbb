"""How slow a job was, against earlier runs of its kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.numerics.robust import Floats, median, robust_sd
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.wording import relative
from nodegauge.model.explanation import AgainstUsual, Answer
from nodegauge.model.plurals import counted
from nodegauge.model.units import for_people

FEWEST_EARLIER, MOST_EARLIER = 3, 100
# A run is unusual if it is so many of the earlier ones' scatters, and this much, from them.
UNUSUAL_SDS, SMALLEST_GAP = 3.0, 0.03
LENGTH = JudgedSeries("", "length", "s", {}, "lower", "application", "speed")


@dataclass(frozen=True, slots=True)
class Reported:
    """A result that the job uploaded, and those of earlier jobs of its size."""

    series: JudgedSeries
    value: float
    earlier: Sequence[float]


def telling_first(series: JudgedSeries, value: float) -> tuple[object, ...]:
    """Of an application's figures, its longest time is the whole run's."""
    return series.resource != "application", series.unit != "s", -value, series.key


def against_usual(
    job: AskedJob, reported: Sequence[Reported], lengths: Sequence[float]
) -> AgainstUsual | None:
    """`lengths` are the seconds of earlier jobs of its name, user and size."""
    every, record = list(reported), job.record
    if record and record.end and record.state in (None, "COMPLETED", "TIMEOUT"):
        # What the application timed itself leaves out staging and waiting, so it comes first.
        at = sum(one.series.resource == "application" for one in every)
        every.insert(at, Reported(LENGTH, (record.end - record.start).total_seconds(), lengths))
    return next(filter(None, map(_compared, every)), None)


def _compared(one: Reported) -> AgainstUsual | None:
    series = one.series
    speeds: Floats = series.speed(np.array([one.value, *one.earlier]))
    own, earlier = float(speeds[0]), speeds[1:][np.isfinite(speeds[1:])]
    if len(earlier) < FEWEST_EARLIER or not np.isfinite(own):
        return None
    gap, usual = own - median(earlier), float(series.value(np.array([median(earlier)]))[0])
    limit = max(UNUSUAL_SDS * robust_sd(earlier), SMALLEST_GAP)
    limit += series.rounding(np.array(one.earlier))
    names = series.benchmark or None, series.metric, series.unit
    return AgainstUsual(*names, one.value, usual, relative(gap), len(earlier), abs(gap) > limit)


def _amount(value: float, found: AgainstUsual) -> str:
    if found.unit == "s" and value >= 1000:
        hours, minutes = divmod(round(value / 60), 60)
        return " ".join(f"{n:,} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)
    return for_people(value, found.unit)


def answer(job: AskedJob, found: AgainstUsual | None) -> Answer:
    record = job.record
    if not found:
        why = f"fewer than {FEWEST_EARLIER} earlier runs of its kind are on record"
        if record and not record.end:
            why = "it has not ended"
        elif record and record.state not in (None, "COMPLETED", "TIMEOUT"):
            why = f"it ended as {record.state}"
        elif not job.id:
            why = "that takes a job's id"
        return Answer("speed", "unknown", f"Whether it was slower than usual is not known: {why}.")
    value, usual = _amount(found.value, found), _amount(found.usual, found)
    what = f"Its {found.benchmark} {found.metric} was" if found.benchmark else "It took"
    kind = "of its size" if found.benchmark else "of its name, user and size"
    text = (
        f"{what} {value} against the usual {usual} of {counted(found.runs, 'earlier run')} {kind}"
    )
    if not found.is_unusual:
        return Answer("speed", "good", f"{text}, which is within their spread.")
    change = found.value / found.usual - 1
    sides = ("shorter", "longer") if found.unit == "s" else ("less", "more")
    text += f": {abs(change):.0%} {sides[change > 0]}."
    if not found.benchmark:
        text += " They may have had other work to do."
    return Answer("speed", "bad" if found.effect < 0 else "good", text)
