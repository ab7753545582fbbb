"""The job that is asked about, and the findings that touched it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from nodegauge.analysis.observations.topology import Topology
from nodegauge.model.batch_job import BatchJob
from nodegauge.model.finding import Finding

# A change explains a job that ran so soon after it; later it is just how the machine is.
CHANGE_MATTERS = timedelta(days=30)


@dataclass(frozen=True)
class AskedJob:
    """`record` is the batch system's. `named` are the switches that its own results name."""

    machine: str
    id: str | None
    nodes: list[str]
    since: datetime
    until: datetime
    topology: Topology
    record: BatchJob | None = None
    named: tuple[str, ...] = ()

    @cached_property
    def above(self) -> set[str]:
        """All switches and groups that it ran under."""
        return {place for path in self.topology.crossed(self.nodes, *self.named) for place in path}

    @cached_property
    def places(self) -> set[str]:
        """Those of them that set it apart from other jobs."""
        return self.topology.places(self.topology.crossed(self.nodes, *self.named))

    def nodes_in(self, finding: Finding) -> set[str]:
        if finding.kind == "slow-switch":
            return set(self.topology.under(finding.switch or "")).intersection(self.nodes)
        return set(finding.nodes).intersection(self.nodes)

    def is_touched_by(self, finding: Finding) -> bool:
        if (finding.since and finding.since > self.until) or (
            finding.until and finding.until <= self.since
        ):
            return False
        if finding.kind == "slow-switch":
            return finding.switch in self.above
        if finding.kind == "change":
            recent = finding.since is not None and self.since - finding.since <= CHANGE_MATTERS
            if finding.effect > 0 or not recent:
                return False
        return not finding.nodes or bool(self.nodes_in(finding))

    def is_followed_by(self, finding: Finding) -> bool:
        """Whether a fault of its nodes or switches was first seen soon after it."""
        if not finding.since or not self.until < finding.since <= self.until + CHANGE_MATTERS:
            return False
        if finding.kind == "slow-switch":
            return finding.switch in self.above
        return finding.kind != "change" and finding.effect < 0 and bool(self.nodes_in(finding))

    def is_blamed_in(self, findings: Iterable[Finding]) -> bool:
        """Whether it is itself a job that accounts for one of these spells."""
        return any(finding.blames(self.id) for finding in findings)
