"""Quiet periods: `Mon-Fri 08:00-18:00`, `Sat,Sun`, or `2026-03-01T06:00/2026-03-02T18:00`."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo

from nodegauge.model.errors import Refused, quoted

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = 24 * 60
_WEEKLY = re.compile(r"([a-z][a-z, -]*?)? ?(?:(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d))?")


@dataclass(frozen=True, slots=True)
class Weekly:
    """Begins on these days at `start`, in minutes, and may last into the next day."""

    days: frozenset[int]
    start: int
    length: int

    def holds(self, local: datetime) -> bool:
        minute = local.weekday() * _DAY + local.hour * 60 + local.minute
        return any(
            (minute - day * _DAY - self.start) % (7 * _DAY) < self.length for day in self.days
        )


@dataclass(frozen=True, slots=True)
class Dated:
    since: datetime
    until: datetime

    def holds(self, local: datetime) -> bool:
        return self.since <= local < self.until


def _day(word: str) -> int:
    word = word.strip()
    return [len(word) >= 3 and name.startswith(word) for name in _DAYS].index(True)


def _days(written: str) -> frozenset[int]:
    days: set[int] = set()
    for part in written.split(","):
        first, dash, last = part.partition("-")
        start, end = _day(first), _day(last if dash else first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _weekly(text: str) -> Weekly:
    match = _WEEKLY.fullmatch(text.lower().replace("–", "-"))
    if not match or not text:
        raise ValueError(text)
    days = _days(match[1] or "mon-sun")
    if match[2] is None:
        return Weekly(days, 0, _DAY)
    start, end = int(match[2]) * 60 + int(match[3]), int(match[4]) * 60 + int(match[5])
    if start >= _DAY or end > _DAY or start == end:
        raise ValueError(text)
    return Weekly(days, start, (end - start) % _DAY or _DAY)


def _dated(text: str, zone: tzinfo) -> Dated:
    times = (datetime.fromisoformat(part.strip()) for part in text.split("/"))
    since, until = (time.replace(tzinfo=time.tzinfo or zone) for time in times)
    if since >= until:
        raise ValueError(text)
    return Dated(since, until)


def read_period(text: str, zone: tzinfo) -> Weekly | Dated:
    try:
        return _dated(text, zone) if "/" in text else _weekly(" ".join(text.split()))
    except (ValueError, OverflowError):
        raise Refused(
            f'{quoted(text)} is not a period; write it like "Mon-Fri 08:00-18:00", "Sat,Sun" '
            'or "2026-03-01T06:00/2026-03-02T18:00"'
        ) from None
