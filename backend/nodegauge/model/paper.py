"""A published evaluation, repeated on a machine. Values are in base units."""

from dataclasses import dataclass, field
from typing import Literal

from nodegauge.model.selection import Period
from nodegauge.model.statistics import Curve

# `stand-in`: drawn from one of our kernels, since the paper's application has not been run.
Coverage = Literal["drawn", "partly", "stand-in", "missing"]


@dataclass(frozen=True, slots=True)
class Paper:
    """`name` is also that of the collector's suite."""

    name: str
    subject: str
    citation: str


@dataclass(frozen=True, slots=True)
class PublishedLevel:
    """A published value whose place along a plot's axis the paper's text does not give."""

    name: str
    value: float


@dataclass(frozen=True, slots=True)
class Plot:
    """`names` are those of the `curves`, and `settings` what each benchmark's results share."""

    x: str
    bars: bool
    log: bool | None  # None leaves the kind of axis to the values
    colour_by: str | None
    curves: list[Curve]
    names: list[str]
    levels: list[PublishedLevel]
    settings: dict[str, dict[str, str]]


@dataclass(frozen=True, slots=True)
class Quoted:
    """A machine's value. `settings` are those in which ours and the paper's differ."""

    machine: str
    value: float
    text: str
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Beside:
    """A published value and ours. One that `stands_alone` can have no counterpart."""

    what: str
    unit: str
    source: str
    stands_alone: bool
    published: list[Quoted]
    ours: list[Quoted]


@dataclass(frozen=True, slots=True)
class Exhibit:
    """One experiment of a paper, which may show it in several figures or tables.

    `contrast` holds ours against the paper, `reading` describes ours, and `found` the paper's.
    """

    numbers: list[str]
    title: str
    coverage: Coverage
    contrast: str
    reading: str
    found: str
    plots: list[Plot]
    values: list[Beside]
    remarks: list[str]
    lacks: str
    command: str


@dataclass(frozen=True, slots=True)
class Repetition:
    """`counts` are of the paper's numbered figures and tables; `unmeasured` are its others."""

    paper: Paper
    machine: str
    against: str | None
    period: Period
    origins: dict[str, list[str]]
    summary: str
    counts: dict[Coverage, int]
    exhibits: list[Exhibit]
    unmeasured: list[str]
