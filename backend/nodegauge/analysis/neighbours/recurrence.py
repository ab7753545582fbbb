"""Spells that begin by the clock: at an hour of the day, on a day of the week or of the month."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtrc

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask
from nodegauge.analysis.observations.results import DAY

FEWEST_SPELLS = 3
# The chance of any pattern at all, where spells come at random.
FALSE_PATTERNS = 0.01
# An hour of the day is taken with the next one, since summer time moves it.
HOURS = 2
# Each kind of pattern gets an equal share of that chance, and shares it among so many.
_KINDS, _HOURS, _WEEKDAYS, _DAYS = 4, 24, 7, 31


@dataclass(frozen=True, slots=True)
class Pattern:
    when: str
    spells: list[int]


def _ordinal(day: int) -> str:
    return f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"


def _patterns(time: Floats) -> Iterator[tuple[str, int, Mask]]:
    """Each with the number of its kind, and the results that fall into it."""
    clock = pl.Series((time * 1e6).astype(np.int64)).cast(pl.Datetime("us")).dt
    hour, weekday, day = (x.to_numpy() for x in (clock.hour(), clock.weekday(), clock.day()))
    hours = {
        f"between {start:02}:00 and {(start + HOURS) % _HOURS:02}:00 UTC": (hour - start) % _HOURS
        < HOURS
        for start in range(_HOURS)
    }
    yield from ((when, _HOURS, within) for when, within in hours.items())
    for number, name in enumerate(calendar.day_name, start=1):
        today = weekday == number
        yield f"on a {name}", _WEEKDAYS, today
        for when, within in hours.items():
            yield f"on a {name} {when}", _WEEKDAYS * _HOURS, today & within
    for number in range(1, _DAYS + 1):
        yield f"on the {_ordinal(number)} of a month", _DAYS, day == number


def find_patterns(time: Floats, starts: Ints) -> list[Pattern]:
    """`starts` are the spells' first results. A spell can only begin where the probe ran."""
    left, found = np.arange(len(starts)), []
    patterns = list(_patterns(time)) if len(starts) >= FEWEST_SPELLS else []
    days = time[starts] // DAY
    while len(left) >= FEWEST_SPELLS:
        tried = []
        for when, kinds, within in patterns:
            hits = left[within[starts[left]]]
            # The spells of one bad day are no recurrence.
            if (count := len(np.unique(days[hits]))) >= FEWEST_SPELLS:
                chance = bdtrc(count - 1, len(left) - len(hits) + count, within.mean())
                tried.append((float(chance) * kinds * _KINDS, when, hits))
        if not tried or (best := min(tried, key=lambda one: one[0]))[0] > FALSE_PATTERNS:
            break
        found.append(Pattern(best[1], best[2].tolist()))
        left = np.setdiff1d(left, best[2])
    return found
