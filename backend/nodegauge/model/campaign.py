"""The records that campaigns are planned from: nodes as a scheduler sees them, jobs, drains."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

NodeState = Literal["idle", "busy", "reserved", "drained", "down"]

# planned: no agent has it yet. claimed: an agent is submitting it. The last three are final.
JobState = Literal["planned", "claimed", "queued", "running", "done", "failed", "withdrawn"]
OPEN_JOB_STATES = ("planned", "claimed", "queued", "running")

# A probe tests a node that we drained. Such a node takes no job, so a probe bypasses the queue.
# A split runs some of a finding's suspects beside sound nodes.
Purpose = Literal["coverage", "retest", "probe", "split"]

# requested and releasing wait for an agent. held is a drain in force. overridden is one that
# somebody else undid or reworded. withheld was never tried: `note` says why.
RemedyState = Literal["requested", "held", "releasing", "overridden", "withheld", "closed"]
RemedyKind = Literal["drain", "reboot"]

SITE_SUITE = "site/"
# Stands for all of a site's suites, where an agent is too old to list them.
ANY_SITE_SUITE = f"{SITE_SUITE}*"


@dataclass(frozen=True, slots=True)
class OfferedSuite:
    """A suite as an agent reports it. What it runs stays on the cluster."""

    name: str
    nodes: int = 1  # of a job; more than one are measured together
    fewest_nodes: int = 2  # of such a job
    minutes: int = 15
    kernels: list[str] = field(default_factory=list)  # the names that it can be narrowed to
    alone: list[str] = field(default_factory=list)  # those of them that take only one node
    each_node: bool = False  # it has a part that each node runs by itself
    problem: str | None = None  # why its file cannot be read
    remark: str | None = None


@dataclass(frozen=True, slots=True)
class Campaign:
    """A stored campaign. `model.campaign_spec` reads its settings."""

    id: int
    machine_id: int
    machine: str
    name: str
    settings: dict[str, Any]
    paused: bool
    started_at: datetime  # its rounds count from here
    finished_at: datetime | None = None
    planned_at: datetime | None = None
    # Counted only while the server runs, so that its own downtime raises no alarm.
    silent_seconds: float = 0
    stalled_seconds: float = 0
    benchmarks: tuple[str, ...] = ()  # those that its jobs have measured
    repeats: int = 0  # how often this round has tested again the nodes that missed its terms
    rests_until: datetime | None = None  # before the next of those tests
    offered: OfferedSuite | None = None  # its suite, if an agent has it


# An agent that has said nothing for this long, while another reports, has been replaced.
REPLACED_AFTER = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Agent:
    """An agent as of its last report. `problem` says why that one held no nodes."""

    id: str
    host: str
    scheduler: str
    pools: bool
    permits: list[str]  # of drain, reboot and probe
    problem: str | None
    seen_at: datetime


@dataclass(frozen=True, slots=True)
class SchedulerNode:
    """A node in an agent's report. The partition that jobs go to by default comes first."""

    name: str
    state: NodeState
    reason: str | None = None
    partitions: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    active_features: tuple[str, ...] = ()
    switch: str | None = None
    occupied: bool = False  # tells a node that is still draining from one that is drained
    switch_path: tuple[str, ...] = ()  # the switches and blocks that it is under, the top one first

    @property
    def takes_jobs(self) -> bool:
        return self.state in ("idle", "busy")


@dataclass(frozen=True, slots=True)
class NodeGroup:
    """Nodes that differ only in name, which keeps the report of a large machine small."""

    names: list[str]
    state: NodeState
    reason: str | None
    partitions: list[str]
    features: list[str]
    active_features: list[str]
    switch: str | None
    occupied: bool
    switch_path: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Progress:
    """How a campaign has fared on one node in one memory mode ("" for whichever it is in)."""

    measured_at: datetime | None = None
    withdrawn_at: datetime | None = None
    failed_at: datetime | None = None
    failures: int = 0  # in a row
    reason: str | None = None  # of the last failure
    upload: int | None = None  # the result behind `measured_at`


@dataclass(frozen=True, slots=True)
class Order:
    """A job to submit. With `take` it runs on any 1 to `take` of the nodes, else on them all."""

    nodes: tuple[str, ...]
    take: int | None = None
    purpose: Purpose = "coverage"
    partition: str | None = None
    memory_mode: str = ""

    @property
    def most_nodes(self) -> int:
        return self.take or len(self.nodes)


@dataclass(frozen=True, slots=True)
class Job:
    """An order that has not ended. Once it runs, the order holds just the nodes that it got."""

    id: int
    order: Order
    state: JobState
    created_at: datetime
    withdrawing: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """What an ended job came to on one node. It has an `upload` if the suite ran to its end."""

    node: str
    upload: int | None = None
    error: str | None = None
    benchmarks: tuple[str, ...] = ()
    across: int | None = None  # the upload of what the job's nodes then ran together


@dataclass(frozen=True, slots=True)
class StoredJob:
    """A job with all that has happened to it. It is `settled` once its outcomes have counted."""

    id: int
    name: str
    campaign_id: int
    order: Order
    state: JobState
    created_at: datetime
    withdrawing: str | None = None  # the reason
    agent: str | None = None
    scheduler_id: str | None = None
    token_id: int | None = None
    seen_at: datetime | None = None
    ended_at: datetime | None = None
    node_seconds: float = 0
    detail: str | None = None
    outcomes: tuple[Outcome, ...] = ()
    settled: bool = False


@dataclass(frozen=True, slots=True)
class JobUpload:
    """What the server has made of an upload that an outcome names."""

    status: str
    measurements: int | None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class JobReport:
    """What an agent knows of a job. It has `nodes` once it has started."""

    name: str
    state: Literal["queued", "running", "ended"]
    scheduler_id: str | None = None
    nodes: tuple[str, ...] = ()
    detail: str | None = None
    seconds: float = 0
    outcomes: tuple[Outcome, ...] = ()


@dataclass(frozen=True, slots=True)
class Remedy:
    """What a campaign did, or would have done, to one node because of one finding."""

    id: int
    campaign_id: int
    node: str
    finding: str
    kind: RemedyKind
    state: RemedyState
    reason: str  # as given to the scheduler
    changed_at: datetime
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that people should hear of once, and again when it is over.

    One that is not `news` starts no alert, but keeps an earlier one from ending.
    """

    key: str
    subject: str
    text: str
    news: bool = True
    lasts: bool = True  # false for what has no end to tell of


Channel = Literal["email", "webhook"]
Destination = tuple[Channel, str]
# The keys of alerts that somebody sent to try a destination begin with this.
TRIAL = "test "
# An alert that has not gone after this long is tried no more.
GIVE_UP_AFTER = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Alert:
    """A notice, or its end, on the way to one address."""

    id: int
    machine: str
    key: str
    ends: bool
    subject: str
    text: str
    channel: Channel
    address: str
    created_at: datetime
    sent_at: datetime | None = None
    tries: int = 0
    error: str | None = None


@dataclass(frozen=True, slots=True)
class OpenAlert:
    """An alert whose end has yet to be told."""

    id: int
    destination: Destination
    key: str
    subject: str


@dataclass(frozen=True, slots=True)
class NewAlert:
    """An alert to put in the outbox. It is `open` if it will have an end to tell of."""

    destination: Destination
    key: str
    subject: str
    text: str = ""
    ends: bool = False
    open: bool = False


@dataclass(frozen=True, slots=True)
class Backlog:
    """What waits for one destination."""

    destination: Destination
    tries: int
    tried_at: datetime | None
    sent_at: datetime | None  # its last message
    has_trial: bool  # somebody is waiting to see whether it arrives
