"""What has been measured, as the API lists it."""

from dataclasses import dataclass, field
from datetime import datetime

from nodegauge.model.traits import Quantity, Resource
from nodegauge.model.units import Better

# Context keys that name the part of a node that was measured.
PART_KEYS = ("socket", "device", "core")


@dataclass(frozen=True, slots=True)
class Machine:
    name: str
    nodes: int  # those with a result of their own
    series: int
    origins: list[str]
    last_result: datetime | None

    @property
    def origin(self) -> str | None:
        return ", ".join(self.origins) or None

    @property
    def is_published(self) -> bool:
        return self.origins == ["published"] and not self.nodes


@dataclass(frozen=True, slots=True)
class Series:
    """A machine's comparable results. `context` lists the context keys of the latest one."""

    id: int
    machine: str
    benchmark: str
    metric: str
    unit: str
    better: Better
    tags: dict[str, str]
    origin: str | None
    results: int
    nodes: int
    first: datetime
    last: datetime
    context: list[str]
    resource: Resource
    quantity: Quantity

    @property
    def parts(self) -> list[str]:
        """The keys that say which part of a node a result is of."""
        return [key for key in PART_KEYS if key in self.context]


@dataclass(frozen=True, slots=True)
class Metric:
    """What a machine has of one benchmark's metric. `nodes` is that of its widest series."""

    machine: str
    benchmark: str
    metric: str
    unit: str
    better: Better
    origin: str | None
    series: int
    results: int
    nodes: int
    last: datetime
    tags: dict[str, list[str]]
    context: list[str]
    resources: list[Resource]
    quantity: Quantity


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    rack: str | None
    switch: str | None
    last_result: datetime | None


@dataclass(frozen=True, slots=True)
class RunResult:
    benchmark: str
    metric: str
    tags: dict[str, str]
    value: float
    unit: str


@dataclass(frozen=True, slots=True)
class Run:
    """`results` are the first few of its `measurements`. Both are given only on request."""

    id: int
    upload: int
    machine: str
    node: str | None
    time: datetime
    context: dict[str, str]
    measurements: int | None = None
    results: list[RunResult] = field(default_factory=list)
