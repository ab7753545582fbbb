"""How a machine stands against its terms."""

from dataclasses import dataclass
from datetime import datetime

from nodegauge.model.terms import Counts
from nodegauge.model.units import Better, for_people, scale_for
from nodegauge.model.verdict import Verdict

# A value that was converted from another unit may miss its limit by a last bit.
TOLERANCE = 1e-12
_USUAL_DIGITS, _MOST_DIGITS = 3, 13


@dataclass(frozen=True, slots=True)
class Mark:
    """The value that counts for a node, and its limits. Of a node with parts it is the worst's."""

    node: str
    passed: bool
    value: float
    at_least: float | None
    at_most: float | None
    runs: int
    missed_runs: int  # of those, the ones beyond the limits
    time: datetime | None  # of the latest
    detail: str | None  # which part, among which nodes, or with which tags

    @property
    def limit(self) -> float:
        """The nearer one."""
        limits = (one for one in (self.at_least, self.at_most) if one is not None)
        return min(limits, key=lambda one: abs(one - self.value))


@dataclass(frozen=True, slots=True)
class ClauseOutcome:
    """`reasons` says why nodes are unmeasured, each with a hostlist. `notes` tell what else was
    left out or assumed."""

    passed: bool
    failing: list[str]
    unmeasured: list[str]
    name: str | None
    subject: str
    demand: str
    summary: str
    benchmark: str
    metric: str
    tags: dict[str, str]
    unit: str
    better: Better
    whole: bool
    counts: Counts
    nodes: int
    median: float | None
    reasons: dict[str, str]
    notes: list[str]
    marks: list[Mark]  # the nearest to failing, or the furthest beyond it, first


@dataclass(frozen=True, slots=True)
class Acceptance:
    """`first` and `last` are the times of the results that were looked at. `verdicts` are those of
    the nodes that fail, are unmeasured, or pass and yet are to be watched or drained."""

    passed: bool
    summary: str
    machine: str
    name: str | None
    nodes: str
    since: datetime | None
    until: datetime | None
    first: datetime | None
    last: datetime | None
    origins: list[str]
    clauses: list[ClauseOutcome]
    verdicts: list[Verdict]

    @property
    def failing(self) -> set[str]:
        return {node for clause in self.clauses for node in clause.failing}

    @property
    def unmeasured(self) -> set[str]:
        return {node for clause in self.clauses for node in clause.unmeasured}


@dataclass(frozen=True, slots=True)
class Draft:
    """First terms, as the text of a YAML file."""

    text: str


def told_apart(value: float, limit: float, unit: str) -> tuple[str, str]:
    """Both for people, with the digits that it takes: 439.9 GB/s is not 440 GB/s."""
    divisor, label = scale_for(limit, unit)
    texts = for_people(value, unit), for_people(limit, unit)
    for digits in range(_USUAL_DIGITS + 1, _MOST_DIGITS + 1):
        if texts[0] != texts[1] or abs(value - limit) <= TOLERANCE * abs(limit):
            break
        first, second = (f"{one / divisor:.{digits}g} {label}".rstrip() for one in (value, limit))
        texts = first, second
    return texts
