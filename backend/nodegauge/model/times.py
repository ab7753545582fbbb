"""Instants and durations as they stand in flags, parameters and JSON. Inside, all is UTC."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from nodegauge.model.errors import Refused, quoted

# Wide enough for any archive of results and for a clock that was reset to the epoch.
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800, "y": 365 * 86400}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,6})?) ?(s|min|m|h|d|w|y)")


def read_time(text: str) -> datetime:
    """An ISO 8601 time, or seconds since 1970. Without a zone it is UTC."""
    text = text.strip()
    try:
        if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            time = datetime.fromtimestamp(float(text), UTC)
        else:
            # In a URL, the + of an offset arrives as a space.
            iso = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text.upper())
            time = datetime.fromisoformat(iso.removesuffix(" UTC"))
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Refused(f"{quoted(text)} is not a time; write it like 2026-03-01T04:00:00Z") from None
    if not EARLIEST <= time < LATEST:
        raise Refused(f"the time {quoted(text)} is outside {EARLIEST.year} to {LATEST.year}")
    return time


def read_moment(text: str | None, now: datetime | None = None) -> datetime | None:
    """A time that someone asks about: as for `read_time`, `now`, or so long ago, as `7d`."""
    if not (text := (text or "").strip()):
        return None
    now = now or datetime.now(UTC)
    if text.lower() == "now":
        return now
    if _DURATION.fullmatch(ago := text.lower().removesuffix(" ago")):
        return max(now - read_duration(ago), EARLIEST)
    try:
        return read_time(text)
    except Refused as refusal:
        raise Refused(f"{refusal}, or like 7d for seven days ago") from None


def read_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        raise Refused(f"{quoted(name)} is no time zone; write it like Europe/Berlin") from None


def time_text(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def day_text(time: datetime) -> str:
    utc = time.astimezone(UTC)
    return f"{utc.day} {utc:%B %Y}"


def read_duration(text: str) -> timedelta:
    """A positive duration such as `90s`, `15m`, `12h`, `7d`, `2w` or `1y`."""
    match = _DURATION.fullmatch(text.strip().lower())
    seconds = float(match[1]) * _SECONDS[match[2]] if match else 0
    if not 0 < seconds <= 100 * _SECONDS["y"]:
        raise Refused(f"{quoted(text)} is not a duration up to 100y; write it like 15m, 12h or 7d")
    return timedelta(seconds=seconds)


def span_text(seconds: float) -> str:
    """A duration as `read_duration` takes it."""
    unit = next((one for one in "dhm" if seconds % _SECONDS[one] == 0), "s")
    return f"{seconds / _SECONDS[unit]:g}{unit}"
