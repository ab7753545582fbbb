"""The answer to "why was my job slow?"."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nodegauge.model.batch_job import BatchJob
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.verdict import VerdictName

Topic = Literal["speed", "nodes", "network", "file_system", "neighbours", "advice"]


@dataclass(frozen=True, slots=True)
class Answer:
    topic: Topic
    state: Literal["bad", "good", "unknown", "neutral"]
    text: str


@dataclass(frozen=True, slots=True)
class AgainstUsual:
    """The job beside so many earlier `runs` of its kind. Without a `benchmark`, by its length."""

    benchmark: str | None
    metric: str
    unit: str
    value: float
    usual: float
    effect: float
    runs: int
    is_unusual: bool


@dataclass(frozen=True, slots=True)
class NotGood:
    """Some of a job's nodes, as a hostlist. `lasts` is whether they are still at fault."""

    nodes: str
    verdict: VerdictName
    reason: str
    lasts: bool = False


@dataclass(frozen=True, slots=True)
class SwitchState:
    name: str
    state: Literal["slow", "normal", "unknown"]
    effect: float | None


@dataclass(frozen=True, slots=True)
class Neighbour:
    """Another job of that time. `fit` and `named` are those of a suspect of a spell."""

    job: BatchJob
    shares: Literal["node", "switch"] | None
    fit: float | None = None
    named: bool = False


@dataclass(frozen=True, slots=True)
class Slowest:
    """The node furthest below the `fleet`, going by its last result up to the job's end."""

    node: str
    benchmark: str
    metric: str
    unit: str
    tags: dict[str, str]
    value: float
    fleet: float
    effect: float
    time: datetime


@dataclass(frozen=True, slots=True)
class Resource:
    """The network or the file system, going by so many `results` of probes.

    It is `slow` where a switch, a link or a lasting change is at fault, and not other jobs.
    """

    state: Literal["congested", "slow", "normal", "unknown"]
    effect: float | None
    results: int


@dataclass(frozen=True, slots=True)
class Explanation:
    """`findings` begin with the likeliest reason. `unmeasured` are nodes with no recent result.

    `summary` is the text of all `answers`. `exclude` is a hostlist for the scheduler.
    """

    machine: str
    job: str | None
    nodes: list[str]
    since: datetime
    until: datetime
    summary: str
    findings: list[MarkedFinding]
    slowest: Slowest | None
    unmeasured: list[str]
    network: Resource
    file_system: Resource
    answers: list[Answer]
    record: BatchJob | None
    against_usual: AgainstUsual | None
    not_good: list[NotGood]
    switches: list[SwitchState]
    neighbours: list[Neighbour]  # the likeliest to matter
    neighbour_count: int
    exclude: str | None
