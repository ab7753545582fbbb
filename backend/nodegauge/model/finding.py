"""What the analysis concludes, and what people add to it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, Self

from nodegauge.model.catalogue import Series
from nodegauge.model.diagnosis import Diagnosis, OddKey, SensorReading
from nodegauge.model.kinds import Kind
from nodegauge.model.repair import RepairState
from nodegauge.model.suspect import Suspect

EventKind = Literal["maintenance", "replacement"]


@dataclass(frozen=True, slots=True)
class Cause:
    """A context key that changed with a finding, or that separates its two groups."""

    key: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Evidence:
    """A series that shows a finding."""

    benchmark: str
    metric: str
    tags: dict[str, str]
    effect: float
    unit: str

    def is_of(self, series: Series) -> bool:
        names = series.benchmark, series.metric, series.tags
        return (self.benchmark, self.metric, self.tags) == names


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault. `effect` is relative and negative means worse; `until` is None while it holds."""

    kind: Kind
    machine: str
    nodes: list[str]
    switch: str | None
    since: datetime | None
    until: datetime | None
    effect: float
    summary: str
    advice: str
    causes: list[Cause] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # "device 2", if not the whole node is at fault
    importance: float = 0.0  # only for ordering: more comes first
    origin: str | None = None  # "simulated" or "published", if its results are
    rack: str | None = None  # that its nodes share
    sensors: list[SensorReading] = field(default_factory=list)
    diagnosis: Diagnosis | None = None
    proof: list[str] = field(default_factory=list)  # of the diagnosis, against peers and past
    checked: list[str] = field(default_factory=list)  # sensors and keys that were found normal
    differences: list[OddKey] = field(default_factory=list)
    to_split: list[str] = field(default_factory=list)  # the suspect nodes to run apart next
    suspects: list[Suspect] = field(default_factory=list)  # of a spell: the jobs that fit it best
    jobs_during: int = 0  # all that are known to have run during it
    recurs: str | None = None  # when spells like it begin: "on the 1st of a month"

    def anonymous(self) -> Self:
        """Without the names of jobs and users."""
        if not self.suspects:
            return self
        suspects = [replace(one, job=one.job.anonymous()) for one in self.suspects]
        causes = [cause for cause in self.causes if cause.key not in ("job", "job_name")]
        causes += [Cause("job", None, one.job.id) for one in suspects if one.named]
        return replace(self, suspects=suspects, causes=causes)

    def blames(self, job_id: str | None) -> bool:
        """Whether that job accounts for this spell."""
        named = (one.job for one in self.suspects if one.named)
        return job_id is not None and any(job_id in (job.id, job.alias) for job in named)

    def shows_in(self, series: Series) -> bool:
        return any(evidence.is_of(series) for evidence in self.evidence)


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkedFinding(Finding):
    """A finding on the server, with what people said about it."""

    id: str
    acknowledged: bool
    muted: bool
    muted_until: datetime | None
    note: str | None  # the latest; all of them are in the audit log
    repair: RepairState = "open"
    repair_since: datetime | None = None
    owner: str | None = None
    ticket: str | None = None
    withdrawn: bool = False


@dataclass(frozen=True, slots=True)
class Event:
    """Work on a machine. After a replacement, a node's earlier results are no longer its past."""

    time: datetime
    kind: EventKind
    nodes: list[str]  # empty for the whole machine
    note: str


@dataclass(frozen=True, slots=True)
class RecordedEvent:
    """`node` is a name or a hostlist, or null for the whole machine."""

    id: int
    machine: str
    time: datetime
    kind: EventKind
    node: str | None
    note: str


@dataclass(frozen=True, slots=True)
class Exclusion:
    """A run that is left out of findings and statistics."""

    id: int
    machine: str
    node: str | None
    time: datetime
    reason: str


@dataclass(frozen=True, slots=True)
class Assessment:
    """Whether a machine is well, or whether nobody can tell yet.

    `open_findings` leaves out the muted ones. `verdicts` counts the nodes that have each.
    """

    machine: str
    state: Literal["attention", "healthy", "too-little-data", "pending"]
    summary: str
    nodes_seen: int
    nodes_judged: int
    open_findings: int
    muted_findings: int = 0
    verdicts: dict[str, int] = field(default_factory=dict)
    failed_series: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Standing:
    """How a node does against its peers, in the series in which it does worst."""

    node: str
    benchmark: str
    metric: str
    unit: str
    tags: dict[str, str]
    deviation: float
    time: datetime | None


@dataclass(frozen=True, slots=True)
class Coverage:
    """How much of a machine was judged. `probed_until` is None if no probe could be."""

    nodes_seen: int
    nodes_judged: int
    probed_until: datetime | None = None  # the probes count as recent up to then
    failed_series: list[str] = field(default_factory=list)
    lone_tags: list[str] = field(default_factory=list)  # that have another value in every run
