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
    **_spellings("ms msec msecs millisecond milliseconds", "s", Fraction(1, 10**3)),
    **_spellings("us usec usecs microsec microsecond microseconds", "s", Fraction(1, 10**6)),
    **_spellings("ns nsec nsecs nanosecond nanoseconds", "s", Fraction(1, 10**9)),
    **_spellings("ps picosecond picoseconds", "s", Fraction(1, 10**12)),
    **_spellings("min mins minute minutes", "s", 60),
    **_spellings("h hr hrs hour hours", "s", 3600),
    **_spellings("day days", "s", 86400),
    **_spellings("degc °c ºc ℃ c celsius °celsius", "degC", 1),
    **_spellings("1 x ratio count -", "1", 1),
    **_spellings("% percent", "1", Fraction(1, 100)),
}
# Words that take a prefix. A base of "X/s" is a rate written as one word.
_STEMS = {
    **_spellings("b byte bytes", "B", 1),
    **_spellings("bit bits", "B", Fraction(1, 8)),
    **_spellings("bps", "B/s", 1),
    **_spellings("flop f fp", "flop", 1),
    **_spellings("flops", "flop/s", 1),
    **_spellings("op ops operations msg msgs message messages up updates io ios", "1", 1),
    **_spellings("iops ups", "1/s", 1),
    **_spellings("w watt watts", "W", 1),
    **_spellings("j joule joules", "J", 1),
    **_spellings("wh", "J", 3600),
    **_spellings("hz hertz", "Hz", 1),
}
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


@lru_cache(maxsize=4096)
def conversion(unit: str) -> Conversion:
    """The base unit and factor of a written unit, such as `GB/s`, `usec` or `GFLOPS/W`."""
    written = unit.strip()
    text = re.sub(r"(?i) per ", "/", written.strip("[]()")).replace("µ", "u").replace("μ", "u")
    text = re.sub(r"[ ·*]s(\^?-1|⁻¹)$", "/s", text).replace(" ", "")
    bases: list[str] = []
    factor = Fraction(1)
    for position, part in enumerate(text.split("/")):
        term = _term(part or "1")
        if term is None or (position and not part):
            return Conversion(written, known=False)
        bases.append(term[0])
        factor = factor / term[1] if position else term[1]
    if bases == ["s", "s"]:  # "ns/day" is progress; as a bare ratio it would lose that meaning
        return Conversion(written, known=False)
    # "Gflops/s" says "per second" twice and means it once.
    return Conversion("/".join(bases).replace("/s/s", "/s"), factor)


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
