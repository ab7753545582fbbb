"""What an agent reports to the server, and the work that it is given."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, model_validator

from nodegauge.model import limits
from nodegauge.model.campaign import JobReport, NodeGroup, OfferedSuite
from nodegauge.model.errors import Refused
from nodegauge.model.sections import Name

RemedyStep = Literal["drain", "reboot", "resume"]
Text = Annotated[str, StringConstraints(max_length=limits.VALUE_CHARACTERS)]


@dataclass(frozen=True, slots=True)
class StepReport:
    """`declined`: the node is somebody else's now. `failed`: worth another try."""

    remedy: int
    step: RemedyStep
    result: Literal["done", "declined", "failed"]
    detail: Text | None = None


class AgentIdentity(BaseModel):
    """Unknown fields are ignored, so that a newer agent can work with this server."""

    machine: Name
    agent: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{8,64}$")]


class AgentReport(AgentIdentity):
    host: Text
    scheduler: Text
    pools: bool
    permits: list[Text] = Field(max_length=16)
    problem: Text | None = Field(None, description="Why there are no nodes and jobs to report")
    nodes: list[NodeGroup] = []
    jobs: list[JobReport] = []
    steps: list[StepReport] = []
    suites: list[OfferedSuite] | None = Field(None, max_length=1000)

    @model_validator(mode="after")
    def _within_limits(self) -> "AgentReport":
        named = [name for group in self.nodes for name in group.names]
        if len(named) > limits.HOSTLIST_NODES:
            raise Refused(f"the report is over the limit of {limits.HOSTLIST_NODES:,} nodes")
        if not all(
            0 < len(name.encode(errors="replace")) <= limits.NAME_CHARACTERS for name in named
        ):
            raise Refused(f"a node's name must have 1 to {limits.NAME_CHARACTERS} characters")
        if not all(0 <= job.seconds < 1e9 for job in self.jobs):
            raise Refused("a job's seconds must be between 0 and 1e9")
        outcomes = [outcome for job in self.jobs for outcome in job.outcomes]
        uploads = [upload or 0 for one in outcomes for upload in (one.upload, one.across)]
        if not all(0 <= upload < 2**63 for upload in uploads):
            raise Refused("an outcome's upload must be the id of one")
        sizes = [n for s in self.suites or () for n in (s.nodes, s.fewest_nodes, s.minutes)]
        if not all(0 < size < 1e6 for size in sizes):
            raise Refused("a suite's nodes and minutes must be between 1 and a million")
        return self


@dataclass(frozen=True, slots=True)
class JobOrder:
    """Names and checked values only. The agent alone makes a command line of them."""

    name: str
    campaign: str
    nodes: list[str]
    take: int | None
    together: bool
    probe: bool
    split: bool
    partition: str | None
    feature: str | None
    may_reboot: bool
    minutes: int
    suite: str
    kernels: list[str]
    options: dict[str, list[str]]
    token: str | None
    narrowing: list[str] = field(default_factory=list)  # an agent leaves out those that it lacks


@dataclass(frozen=True, slots=True)
class StepOrder:
    remedy: int
    step: RemedyStep
    node: str
    reason: str


@dataclass(slots=True)
class WorkClaim:
    """Until `planned`, the agent's last report has not been planned from, and nothing is given."""

    planned: bool
    open: list[str] = field(default_factory=list)  # this agent's jobs that have not ended
    submit: list[JobOrder] = field(default_factory=list)
    withdraw: list[str] = field(default_factory=list)
    steps: list[StepOrder] = field(default_factory=list)
