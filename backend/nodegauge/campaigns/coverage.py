"""Which nodes a campaign is to measure, and where each of them stands in this round."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from nodegauge.model import hostlist
from nodegauge.model.campaign import Job, Outcome, Progress, SchedulerNode
from nodegauge.model.campaign_answer import RoundStanding, Status
from nodegauge.model.campaign_spec import Spec

# One dead job is bad luck and two may be; three in a row are the node's doing, or the set-up's.
FAILING_AFTER = 3
_FIRST_RETRY = timedelta(seconds=15)
_SLOWEST_RETRY = timedelta(hours=6)
_UNTRIED = Progress()


@dataclass(frozen=True, slots=True)
class Target:
    """A node in one memory mode: what a round measures once."""

    node: SchedulerNode
    memory_mode: str = ""
    progress: Progress = _UNTRIED

    def measured_since(self, since: datetime) -> bool:
        return self.progress.measured_at is not None and self.progress.measured_at >= since

    def may_retry(self, now: datetime) -> bool:
        """Whether the pause after its last failure, which grows with each, is over."""
        if not self.progress.failures or self.progress.failed_at is None:
            return True
        pause = min(_FIRST_RETRY * 4 ** min(self.progress.failures - 1, 10), _SLOWEST_RETRY)
        return now >= self.progress.failed_at + pause


def after_job(before: Progress, outcome: Outcome, started: bool, ended_at: datetime) -> Progress:
    """A suite that ran to its end has measured the node, even if one of its kernels failed."""
    if outcome.upload:
        failures = before.failures + 1 if outcome.error else 0
        return Progress(ended_at, failures=failures, reason=outcome.error, upload=outcome.upload)
    # A pool that never started says nothing against any one of its nodes.
    failures = before.failures + 1 if started else max(1, before.failures)
    return replace(before, failed_at=ended_at, failures=failures, reason=outcome.error)


def selected(spec: Spec, nodes: Iterable[SchedulerNode]) -> list[SchedulerNode]:
    """The campaign's nodes. One that it names and the scheduler does not know counts as down."""
    chosen = list(nodes)
    if spec.nodes:
        known = {node.name: node for node in chosen}
        chosen = [
            known.get(name) or SchedulerNode(name, "down", "the agent does not report this node")
            for name in hostlist.nodes_in(spec.nodes)
        ]
    return [
        node
        for node in chosen
        if not spec.partition or spec.partition in node.partitions or not node.partitions
    ]


def targets_of(
    spec: Spec, nodes: Iterable[SchedulerNode], progress: Mapping[tuple[str, str], Progress]
) -> list[Target]:
    """A target for each node and each memory mode that it may be measured in."""
    targets = []
    for node in selected(spec, nodes):
        reachable = node.features if spec.reboot_for_modes else node.active_features
        modes = [mode for mode in spec.sweep.memory_mode if mode in reachable]
        # The mode that a node is in goes first, which saves a reboot.
        modes.sort(key=lambda mode: mode not in node.active_features)
        for mode in modes if spec.sweep.memory_mode else [""]:
            targets.append(Target(node, mode, progress.get((node.name, mode), _UNTRIED)))
    return targets


def _standing(targets: list[Target], since: datetime, job: Job | None) -> RoundStanding:
    node = targets[0].node
    times = [target.progress.measured_at for target in targets if target.progress.measured_at]
    due = [target.progress for target in targets if not target.measured_since(since)]
    worst = max(due, key=lambda progress: progress.failures, default=_UNTRIED)
    status: Status
    reason = None if node.takes_jobs else node.reason
    if not due:
        status = "measured"
        reason = reason or targets[0].progress.reason
    elif node.state != "idle" and node.state != "busy":
        status = node.state
    elif worst.failed_at:
        status, reason = "failing" if worst.failures >= FAILING_AFTER else "unknown", worst.reason
    elif job:
        status = "running" if job.state == "running" else "queued"
    else:
        status = "waiting"
    return RoundStanding(node.name, status, reason, max(times, default=None))


def standings(
    targets: Iterable[Target], since: datetime, jobs: Iterable[Job]
) -> list[RoundStanding]:
    """One line for each node. It is measured when it has been so in each of its modes."""
    by_node: dict[str, list[Target]] = {}
    for target in targets:
        by_node.setdefault(target.node.name, []).append(target)
    job_on = {name: job for job in jobs for name in job.order.nodes}
    return [_standing(group, since, job_on.get(name)) for name, group in by_node.items()]
