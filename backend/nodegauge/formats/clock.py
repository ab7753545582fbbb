"""Times in words, as `date`, `ctime` and spreadsheets print them."""

import re
from datetime import UTC, datetime, timedelta, timezone

from dateutil import parser

from nodegauge.model import times

# Abbreviations with one meaning among computing centres, in hours east of UTC. CST (Chicago or
# China), IST (India, Ireland or Israel) and their like have several.
_HOURS_EAST = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "BRT",
    1: "CET MEZ WEST BST",
    2: "CEST MESZ EET",
    3: "EEST MSK",
    8: "SGT HKT AWST",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_ZONES = {name: hours for hours, names in _HOURS_EAST.items() for name in names.split()}
_LONGEST = 64
_NO_MONTH = re.compile(r"\d{4}[-/.](1[3-9]|[2-9]\d)[-/.]")  # dateutil would swap it with the day
# The zone of a time that names none that we know. It counts as UTC unless its file tells better.
UNZONED = timezone(timedelta(0), "unzoned")
# dateutil fills what a text lacks from a default. Two defaults show whether it did.
_DEFAULTS = datetime(2000, 1, 1, tzinfo=UNZONED), datetime(2004, 3, 2, tzinfo=UNZONED)


def _zone(name: str | None, seconds: int | None) -> timezone:
    if seconds is not None:
        return timezone(timedelta(seconds=seconds))
    return timezone(timedelta(hours=_ZONES[name])) if name in _ZONES else UNZONED


def written_time(text: str | None) -> datetime | None:
    """The instant in a text with a whole date. Without a zone that we know, it is UTC."""
    time = printed_time(text)
    return time and time.astimezone(UTC)


def printed_time(text: str | None) -> datetime | None:
    """The same, in the zone that the text names, or `UNZONED`."""
    if not text or len(text) > _LONGEST or _NO_MONTH.search(text):
        return None
    # dateutil reads "UTC+2" the POSIX way, as two hours west.
    text = re.sub(r"\b(?:UTC|GMT) ?(?=[-+]\d)", "", text)
    try:
        first, second = (
            parser.parse(text, default=default, tzinfos=_zone) for default in _DEFAULTS
        )
    except (ValueError, ArithmeticError):
        return None
    return first if first == second and times.EARLIEST <= first < times.LATEST else None
