"""Numbers, times and series as people say them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from nodegauge.model.plurals import counted
from nodegauge.model.units import Better

SHORTEST_LABEL = 8


def percent(share: float) -> str:
    """The size of a share, with the digits that matter: 0.04%, 3.2%, 27%."""
    size = abs(share) * 100
    return f"{size:,.{0 if size >= 9.95 or size == 0 else 1 if size >= 0.095 else 2}f}%"


def signed(share: float) -> str:
    rounded = round(share, 4)
    return ("−" if rounded < 0 else "+" if rounded > 0 else "") + percent(rounded)


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:#.{3 if ratio >= 0.95 else 2}g}×"


def span(seconds: float) -> str:
    for unit, length in (("year", 365 * 86400), ("day", 86400), ("hour", 3600)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds / 60), "minute") if seconds >= 60 else f"{seconds:.0f} s"


def ago(time: datetime | None, now: datetime) -> str:
    if time is None:
        return "never"
    seconds = (now - time).total_seconds()
    if abs(seconds) < 60:
        return "just now"
    return f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}"


def day(time: datetime) -> str:
    utc = time.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y}"


def moment(time: datetime) -> str:
    return f"{day(time)}, {time.astimezone(UTC):%H:%M} UTC"


def instant(time: datetime) -> str:
    """A day if it is that day's start."""
    utc = time.astimezone(UTC)
    return moment(time) if utc.hour or utc.minute else day(time)


def period(since: datetime | None, until: datetime | None) -> str:
    if since and until:
        return f"from {instant(since)} until {instant(until)}"
    if since:
        return f"from {instant(since)} on"
    return f"before {instant(until)}" if until else "of all time"


def direction(better: Better) -> str:
    return "neither way is better" if better == "neither" else f"{better} is better"


def keys(pairs: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(pairs.items()))


def listing(names: Sequence[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def apart(texts: Sequence[str], longest: int) -> list[str]:
    """Shortened, but where two would then look the same, their common middle goes instead."""
    alike: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        alike.setdefault(shortened(text, longest), []).append(text)
    short = {group[0]: cut for cut, group in alike.items()}
    for group in (group for group in alike.values() if group[1:]):
        low, high = min(group), max(group)
        common = low[: next((n for n, letter in enumerate(low) if letter != high[n]), len(low))]
        head = common[: longest // 4] + "…"
        # From the start of the word in which they differ, if there is room for it.
        start = max(common.rfind(" ") + 1, len(common) - longest // 3, longest // 4 + 1)
        ends = apart([text[start:] for text in group], max(longest - len(head), SHORTEST_LABEL))
        short |= {text: head + end for text, end in zip(group, ends, strict=True)}
    return [short[text] for text in texts]


def telling_first(tag_sets: Sequence[Mapping[str, str]], groups: Sequence[object]) -> list[str]:
    """Each set as text, beginning with the tags that tell it from the others of its group."""
    members: dict[object, list[Mapping[str, str]]] = {}
    for tags, group in zip(tag_sets, groups, strict=True):
        members.setdefault(group, []).append(tags)

    def text(tags: Mapping[str, str], others: Sequence[Mapping[str, str]]) -> str:
        def place(key: str) -> tuple[bool, bool, str]:
            return all(one.get(key) == tags[key] for one in others), key != "memory_mode", key

        return ", ".join(f"{key}={tags[key]}" for key in sorted(tags, key=place))

    return [text(tags, members[group]) for tags, group in zip(tag_sets, groups, strict=True)]
