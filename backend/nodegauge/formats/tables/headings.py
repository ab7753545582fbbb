"""A column's heading, taken apart into its name and its unit."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from nodegauge.formats.tables import vocabulary
from nodegauge.model import units

_LONGEST = 200  # characters; the rest of a heading is not searched for a unit
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_DIRECTION = re.compile(
    r"(?i)[,;]? ?(?:(higher|more|larger|bigger)|lower|less|smaller) (?:is |= ?)?better"
)
_GAPS = re.compile(r"[\s_,:.()\[\]{}-]+|(?<=[a-z]{2})(?=[A-Z])|(?=%)")
_SECOND = frozenset({"s", "sec", "secs", "second", "seconds"})
# Out of brackets these are more often words than units, unless such a word stands beside them.
_NEEDS = {
    **dict.fromkeys(("h", "hour", "hours", "day", "days"), vocabulary.TIMES),
    **dict.fromkeys(("ps", "min", "pf", "mf", "kf", "fp", "bit", "bits"), frozenset[str]()),
    "w": frozenset({"power"}),
    "j": frozenset({"energy"}),
    "c": frozenset({"temp", "temperature"}),
    "b": frozenset({"size"}),
}


@dataclass(frozen=True, slots=True)
class Heading:
    name: str  # lower case, with `_` between its words, and without the unit
    unit: str = ""
    better: str = ""

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.name.split("_"))


@lru_cache(maxsize=4096)
def heading(text: str) -> Heading:
    """`Triad (GB/s)`, `triad[GB/s]`, `Triad, GB/s`, `triad_gb_sec` and `triadGBps` are alike."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST]).strip(" #*\"'")
    text = re.sub(r"(?i)\b(thread|node|core|rank|task|gpu|cpu|socket)\(s\)", r"\1s", text)
    text = re.sub(r"(?i)\b(h+:mm(:ss)?|m+:ss)\b", "", text)  # a form, whose "h" is no unit
    better = "higher" if "↑" in text else "lower" if "↓" in text else ""
    if said := _DIRECTION.search(text):
        better, text = "higher" if said[1] else "lower", _DIRECTION.sub("", text)
    for brackets in reversed(list(_BRACKETS.finditer(text))):
        for part in brackets[1].split(","):
            rest = text[: brackets.start()] + " " + brackets[0].replace(part, " ", 1)
            name = _name(_GAPS.split(f"{rest} {text[brackets.end() :]}"))
            unit = _spelled(part.strip().removeprefix("in "))
            # "Latency (min)" may be a minimum.
            is_least = unit.lower() == "min" and "time" not in name and "duration" not in name
            if is_unit(unit) and not is_least:
                return Heading(name, unit, better)
    words = [word for word in _GAPS.split(re.sub(r" ?/ ?", " / ", text)) if word]
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - 5), end):
            others = words[:start] + words[end:]
            if end == len(words) - 1 and words[end].isdecimal():
                continue  # latency_ms.2 is a histogram's bin
            if words[:start][-1:] == ["/"] and words[start:end][1:]:
                continue  # "GB/s per rank" is not in seconds per rank
            if unit := _unit_of(words[start:end], others, is_last=end == len(words)):
                return Heading(re.sub(r"(^|_)in$", "", _name(others)), unit, better)
    return Heading(_name(words), "", better)


def is_unit(text: str) -> bool:
    """Whether it is a unit that we know, or has the shape of a rate or a cost."""
    if not text or len(text) > 40 or vocabulary.is_price(text):
        return False
    return units.conversion(text).known or units.direction(text) is not None


def _name(words: list[str]) -> str:
    return re.sub(r"[^\w±]+", "_", " ".join(words).lower().replace("+ /", "±")).strip("_")


def _spelled(unit: str) -> str:
    """Where a slash cannot be typed, `GBs` and `gibps` stand for bytes per second."""
    found = re.fullmatch(r"(?i)([kmgt]b)s|([kmgt]ib)p?s", unit)
    return f"{found[1] or found[2]}/s" if found else unit


def _unit_of(words: list[str], others: list[str], is_last: bool) -> str:
    lower = [word.lower() for word in words]
    beside = {word.lower() for word in others}
    if len(words) == 1:
        return _lone_unit(_spelled(words[0]), beside, is_last)
    if len(words) == 2 and lower[1] in _SECOND:  # mib_sec
        unit = f"{words[0]}/s"
        return unit if units.conversion(unit).known and lower[0] not in _NEEDS else ""
    if len(words) % 2 == 0 or not set(lower[1::2]) <= {"/", "per"}:
        return ""
    unit = "/".join(words[::2])
    if units.conversion(unit).known:
        return unit if units.direction(unit) else ""
    # Physicists write "Time / s" for a time in seconds.
    is_quantity = lower[0] in vocabulary.MEASURED or lower[0] in vocabulary.STATISTICS
    return unit if len(words) == 3 and not is_quantity and units.direction(unit) else ""


def _lone_unit(word: str, beside: set[str], is_last: bool) -> str:
    lower, found = word.lower(), units.conversion(word)
    if not found.known or word == "/" or (found.base == "1" and found.factor >= 1):
        return ""
    if lower in _NEEDS:
        return word if beside & _NEEDS[lower] or (lower == "hours" and not beside) else ""
    if lower == "s":  # evals_s may be a rate
        is_time = beside & vocabulary.TIMES or not any(one.endswith("s") for one in beside)
        return word if is_last and beside and is_time else ""
    return word
