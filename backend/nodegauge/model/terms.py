"""The terms that a machine is accepted by, as people write them."""

import math
import re
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.sections import Hostlist, Name, Section
from nodegauge.model.tags import checked_text, spell_key, spell_value, written_key
from nodegauge.model.times import read_duration, read_time, time_text
from nodegauge.model.units import conversion

Counts = Literal["latest", "median", "best", "worst"]

MOST_CLAUSES = 500
_AMOUNT = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?+)\s*((?:1/|[^\d\s,.]).*)?", re.ASCII
)


@dataclass(frozen=True, slots=True)
class Amount:
    """In base units."""

    value: float
    unit: str

    @classmethod
    def of(cls, text: str) -> Self:
        found = _AMOUNT.fullmatch(checked_text(text, "it"))
        if not found:
            raise Refused(
                f"{quoted(text)} is no amount; write it like 440 GB/s, 1.5 us or 95%, with a "
                "decimal point and no separators"
            )
        unit = conversion(found[2] or "1")
        if not math.isfinite(value := unit.apply(float(found[1]))):
            raise Refused(f"{quoted(text)} is too large")
        return cls(value, unit.base)


def _written(value: object) -> object:
    """YAML makes numbers and dates of what looks like one."""
    return str(value) if type(value) in (int, float) or isinstance(value, date) else value


def _amount(text: str) -> str:
    Amount.of(text := " ".join(text.split()))
    return text


def _share(text: str) -> str:
    if not text.endswith("%") or not 0 < Amount.of(text).value <= 1:
        raise Refused(f"{quoted(text)} is no share; write it like 3%, above 0% and up to 100%")
    return text


def is_duration(text: str) -> bool:
    return bool(re.fullmatch(r"[\d.]+ ?[a-zA-Z]+", text))


def _time(text: str) -> str:
    return time_text(read_time(text))


def _start(text: str) -> str:
    return text if is_duration(text) and read_duration(text) else _time(text)


def _tags(written: object) -> object:
    """In their one spelling, with the empty text for a tag that must be absent."""
    if not isinstance(written, dict):
        raise Refused("write them like {memory_mode: flat, threads: 64}")
    tags = {}
    for name, value in written.items():
        if not isinstance(value, str | int | float | date | None) or isinstance(value, bool):
            raise Refused(f'give {quoted(str(name))} one value, in quotes if it is like "on"')
        key, is_context = spell_key(str(name))
        spelled = spell_value(key, "" if value is None else str(value))
        tags[written_key(key) if is_context else key] = spelled
    return tags


_Limit = Annotated[str, BeforeValidator(_written), AfterValidator(_amount)]
_Share = Annotated[_Limit, AfterValidator(_share)]
_Time = Annotated[str, BeforeValidator(_written), AfterValidator(_time)]
_Start = Annotated[str, BeforeValidator(_written), AfterValidator(_start)]
_Tags = Annotated[dict[str, str], BeforeValidator(_tags)]
_Runs = Annotated[int, Field(ge=1, le=1000)]


class Baseline(Section):
    """Another machine, or an earlier period of this one."""

    machine: Name | None = None
    since: _Time | None = None
    until: _Time | None = None
    tags: _Tags | None = Field(default=None, description="Where they are not the clause's")

    @model_validator(mode="after")
    def _is_something_else(self) -> Self:
        if not self.machine and not self.until:
            raise Refused("give a machine, or the until of an earlier period")
        if self.since and self.until and read_time(self.since) >= read_time(self.until):
            raise Refused("since must be before until")
        return self


def word_or_section(value: object) -> str:
    return "WORD" if isinstance(value, str) else "SECTION"


_Of = Annotated[
    Annotated[Literal["class", "before"], Tag("WORD")] | Annotated[Baseline, Tag("SECTION")],
    Discriminator(word_or_section),
]


class Clause(Section):
    """What one series must show on each node."""

    name: Name | None = Field(default=None, description="As the contract calls it")
    benchmark: Name
    metric: Name
    tags: _Tags = Field(default={}, description="Enough to leave one series; null means absent")
    at_least: _Limit | None = Field(default=None, examples=["440 GB/s"])
    at_most: _Limit | None = None
    of: _Of | None = Field(default=None, description="Makes the limits shares of its median")
    spread_at_most: _Share | None = Field(default=None, description="From the nodes' median")
    nodes: Hostlist | None = None
    whole: bool = Field(default=False, description="A result of the machine, not of each node")
    counts: Counts | None = None
    fewest_runs: _Runs | None = None
    must_pass: _Share | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        limits = [text for text in (self.at_least, self.at_most) if text]
        if not limits and not self.spread_at_most:
            raise Refused("it asks for nothing; give at_least, at_most or spread_at_most")
        if self.of and not (limits and all(text.endswith("%") for text in limits)):
            raise Refused("with of, give at_least or at_most as a share, like 95%")
        if self.whole and (self.spread_at_most or self.of == "class" or self.must_pass):
            raise Refused("the whole machine has no spread, class or must_pass; leave out whole")
        if self.at_least and self.at_most:
            low, high = map(Amount.of, limits)
            if low.unit == high.unit and low.value > high.value:
                raise Refused("at_least is above at_most, so nothing could pass")
        return self


class Terms(Section):
    """`counts`, `fewest_runs` and `must_pass` hold for each clause that has none of its own."""

    name: Name | None = None
    machine: Name | None = None
    nodes: Hostlist | None = Field(default=None, description="All that are known when absent")
    since: _Start | None = Field(default=None, description="A time, or an age such as 7d")
    until: _Time | None = None
    counts: Counts = Field(default="latest", description="Which of a node's runs")
    fewest_runs: _Runs = 1
    must_pass: _Share = Field(default="100%", description="Of the nodes")
    clauses: list[Clause] = Field(min_length=1, max_length=MOST_CLAUSES)

    @model_validator(mode="after")
    def _has_a_period(self) -> Self:
        since = self.since and not is_duration(self.since) and read_time(self.since)
        if since and self.until and since >= read_time(self.until):
            raise Refused("since must be before until")
        return self

    @property
    def other_machines(self) -> set[str]:
        named = (one.of.machine for one in self.clauses if isinstance(one.of, Baseline))
        return {name for name in named if name}

    @property
    def most_runs(self) -> int:
        return max(clause.fewest_runs or self.fewest_runs for clause in self.clauses)


@dataclass(frozen=True, slots=True)
class StoredTerms:
    id: int
    machine: str
    name: str
    terms: Terms
