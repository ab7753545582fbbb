"""What the API tells of a campaign: how far it is, each node's standing, and its jobs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from nodegauge.model.campaign import JobState, Purpose
from nodegauge.model.campaign_spec import Spec

Status = Literal[
    "measured", "running", "queued", "waiting", "unknown", "failing", "reserved", "drained", "down"
]
OUTSTANDING: tuple[Status, ...] = ("running", "queued", "waiting", "unknown")
CampaignState = Literal["active", "quiet", "paused", "finished"]


class RoundCoverage(BaseModel):
    """Nodes, in the current round. The others add up to `total`."""

    total: int
    measured: int = 0
    running: int = 0
    queued: int = 0
    waiting: int = 0
    unknown: int = 0
    failing: int = 0
    reserved: int = 0
    drained: int = 0
    down: int = 0

    def count(self, status: Status) -> int:
        return int(getattr(self, status))


class CampaignAnswer(Spec):
    id: int
    state: CampaignState
    since: datetime = Field(description="The start of the current round")
    until: datetime | None = Field(None, description="Its end")
    coverage: RoundCoverage
    jobs: int = Field(description="Queued and running")
    node_hours: float = Field(description="Used in the current round")
    repeats: int = Field(0, description="How often the nodes that miss its terms became due again")
    agent_seen_at: datetime | None = None
    troubles: list[str]
    destinations: int = Field(description="How many addresses its alerts go to")
    webhook_secret: str | None = Field(None, description="For administrators, as is `notify`")


@dataclass(frozen=True, slots=True)
class RoundStanding:
    node: str
    status: Status
    reason: str | None
    measured_at: datetime | None


@dataclass(frozen=True, slots=True)
class JobEntry:
    id: int
    name: str
    scheduler_id: str | None
    purpose: Purpose
    state: JobState
    nodes: list[str]
    take: int | None
    created_at: datetime
    ended_at: datetime | None
    detail: str | None
