"""Units as people write them, converted to base units."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Literal

Better = Literal["higher", "lower", "neither"]


@dataclass(frozen=True, slots=True)
class Conversion:
    """How to get from a written unit to its base unit. An unknown unit is its own base."""

    base: str
    factor: Fraction = Fraction(1)
    known: bool = True

    def apply(self, value: float) -> float:
        # Dividing by 1e9 rounds once; multiplying by 1e-9 would round twice.
        return value * self.factor.numerator / self.factor.denominator


def _spellings(words: str, base: str, factor: Fraction | int) -> dict[str, tuple[str, Fraction]]:
    return dict.fromkeys(words.split(), (base, Fraction(factor)))


_WHOLE_WORDS = {
    **_spellings("s sec secs second seconds", "s", 1),
    **_spellings(
        "ms msec msecs millis millisec millisecs millisecond milliseconds", "s", Fraction(1, 10**3)
    ),
    **_spellings(
        "us usec usecs microsec microsecs micros microsecond microseconds", "s", Fraction(1, 10**6)
    ),
    **_spellings(
        "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds", "s", Fraction(1, 10**9)
    ),
    **_spellings("ps picosecond picoseconds", "s", Fraction(1, 10**12)),
    **_spellings("min mins minute minutes", "s", 60),
    **_spellings("h hr hrs hour hours", "s", 3600),
    **_spellings("day days", "s", 86400),
    **_spellings("degc °c ºc ℃ c celsius °celsius", "degC", 1),
    **_spellings("1 x × ratio count -", "1", 1),
    **_spellings("% percent pct", "1", Fraction(1, 100)),
}
# Words that take a prefix. A base of "X/s" is a rate written as one word.
_STEMS = {
    **_spellings("b byte bytes", "B", 1),
    **_spellings("bit bits", "B", Fraction(1, 8)),
    **_spellings("bps", "B/s", 1),
    **_spellings("flop fp", "flop", 1),
    **_spellings("flops f", "flop/s", 1),  # "3 TF" is a speed wherever people say it
    **_spellings("op ops operations msg msgs message messages up updates io ios lup te", "1", 1),
    **_spellings("iops ups teps lups", "1/s", 1),
    **_spellings("w watt watts", "W", 1),
    **_spellings("j joule joules", "J", 1),
    **_spellings("wh", "J", 3600),
    **_spellings("hz hertz", "Hz", 1),
}
# Work that is counted. It keeps its noun, since tokens/s and samples/s of one run are not alike.
_COUNTED = {
    spelling: (singular, plural)
    for singular, plural, *short in map(
        str.split,
        [
            *("image images img imgs", "sample samples", "token tokens tok toks", "batch batches"),
            *("step steps timestep timesteps", "iteration iterations it its iter iters"),
            *("epoch epochs", "frame frames", "sequence sequences seq seqs", "event events"),
            *("request requests req reqs", "query queries", "transaction transactions txn txns"),
            *("cell cells", "zone zones", "atom atoms", "particle particles", "point points"),
            *("element elements elem elems", "item items", "row rows", "file files", "call calls"),
            *("packet packets pkt pkts", "lookup lookups", "edge edges", "record records"),
        ],
    )
    for spelling in (singular, plural, *short)
}
_ABBREVIATED = {
    "fps": "frames/s",
    "qps": "queries/s",
    "rps": "requests/s",
    "pps": "packets/s",
    "kpps": "kpackets/s",
    "mpps": "Mpackets/s",
}
# Simulated time against the clock's. These figures of merit have no base unit.
_SIMULATED = frozenset({"fs", "ps", "ns", "us", "tau"})
_SIMULATED_PER_DAY = frozenset({"sypd", "sdpd"})
_PREFIXES = {"": 1} | {
    spelling: factor
    for power, (decimal, binary) in enumerate(
        [("kilo", "kibi"), ("mega", "mebi"), ("giga", "gibi"), ("tera", "tebi"), ("peta", "pebi")],
        start=1,
    )
    for spelling, factor in [
        (decimal, 1000**power),
        (decimal[0], 1000**power),
        (binary, 1024**power),
        (binary[0] + "i", 1024**power),
    ]
}


def _term(written: str) -> tuple[str, Fraction] | None:
    word = written.lower()
    if word in _WHOLE_WORDS:
        return _WHOLE_WORDS[word]
    if written in ("mW", "mJ", "uW", "uJ"):
        return written[1], Fraction(1, 10**3 if written[0] == "m" else 10**6)
    for prefix, multiple in _PREFIXES.items():
        stem = word.removeprefix(prefix)
        if word.startswith(prefix) and stem in _STEMS and (prefix or stem != "f"):
            base, factor = _STEMS[stem]
            # "Gb" and "Gbps" count bits. In "gb" the writer ignored case, and bytes are usual.
            small_b = stem in ("b", "bps") and written[len(prefix)] == "b"
            if small_b and (stem == "bps" or written[0].isupper()):
                factor /= 8
            return base, factor * multiple
    return None


def _counted(written: str, plural: bool) -> tuple[str, Fraction] | None:
    for prefix, multiple in (("", 1), ("k", 10**3), ("K", 10**3), ("M", 10**6), ("G", 10**9)):
        if written.startswith(prefix) and (noun := _COUNTED.get(written[len(prefix) :].lower())):
            return noun[plural], Fraction(multiple)
    return None


def _parts(unit: str) -> list[str]:
    text = re.sub(r"(?i)[ _]per[ _]", "/", unit.strip().strip("[]()"))
    text = re.sub(r"[ ·*]s(\^?-1|⁻¹)$", "/s", re.sub("[µμ\u039c]", "u", text))
    return _ABBREVIATED.get(text.lower(), text).replace(" ", "").split("/")


def _is_time(part: str) -> bool:
    return _WHOLE_WORDS.get(part.lower(), ("",))[0] == "s"


@lru_cache(maxsize=4096)
def conversion(unit: str) -> Conversion:
    """The base unit and factor of a written unit, such as `GB/s`, `usec` or `GFLOPS/W`."""
    written, parts = unit.strip(), _parts(unit)
    if _progress(parts):
        return Conversion(written)
    bases: list[str] = []
    factor = Fraction(1)
    for position, part in enumerate(parts):
        term = _term(part or "1") or (_counted(part, not position) if parts[1:] else None)
        if term is None or (position and not part):
            return Conversion(written, known=False)
        bases.append(term[0])
        factor = factor / term[1] if position else term[1]
    if bases == ["s", "s"]:  # as a bare ratio it would lose its meaning
        return Conversion(written, known=False)
    # "Gflops/s" says "per second" twice and means it once.
    return Conversion("/".join(bases).replace("/s/s", "/s"), factor)


def _progress(parts: list[str]) -> Better | None:
    """The direction of a simulation's speed (`ns/day`) or cost (`days/ns`)."""
    words = [part.lower() for part in parts]
    if len(words) == 1 and words[0] in _SIMULATED_PER_DAY:
        return "higher"
    if len(words) != 2 or (words[0] in _SIMULATED) == (words[1] in _SIMULATED):
        return None
    if words[0] in _SIMULATED:
        return "higher" if _is_time(words[1]) else None
    return "lower" if _is_time(words[0]) else None


def direction(unit: str) -> Better | None:
    """Which way is better, if the unit tells: work per time or energy, or the reverse."""
    parts = _parts(unit)
    if progress := _progress(parts):
        return progress
    head, *under = [(_term(part) or (part,))[0] for part in parts]
    costs_time = head == "s" or re.fullmatch(r"(?i)(core|cpu|node|gpu)-?(h|hrs?|hours?|s)", head)
    if costs_time or head == "J" or (head.lower() == "cycles" and "s" not in under):
        return None if head == "s" and "s" in under else "lower"
    is_rate = head == "Hz" or head.endswith("/s") or {"s", "W", "J", "cycle"} & set(under)
    return "higher" if is_rate else None


def scale_for(value: float, unit: str) -> tuple[float, str]:
    """The divisor and label that suit values near this one: (1e9, "GB/s") for 3.4e11 B/s."""
    if unit == "1":
        return 1.0, ""
    if unit == "degC":
        return 1.0, "°C"
    head = unit.split("/")[0]
    if head not in ("s", "B", "flop", "1", "W", "J", "Hz") or not 0 < abs(value) < math.inf:
        return 1.0, unit
    power = math.floor(math.log10(abs(value) * 1.0005) / 3)  # 999.6 rounds to 1000: next prefix
    power = max(-3, min(0, power)) if head == "s" else max(0, min(6, power))
    prefix = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"][power + 3]
    return 1000.0**power, prefix + (unit[1:] if head == "1" else unit)


def for_people(value: float, unit: str) -> str:
    """A base-unit value with three significant digits: `344 GB/s`, `3.1 µs`."""
    divisor, label = scale_for(value, unit)
    scaled = value / divisor
    number = f"{scaled:,.0f}" if 999.5 <= abs(scaled) < 1e15 else f"{scaled:.3g}"
    return f"{number} {label}".rstrip()
