"""Which of the nodes that a campaign has drained it tests, and when."""

from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime

from nodegauge.campaigns.job_life import can_withdraw
from nodegauge.campaigns.overview import Overview
from nodegauge.campaigns.planner import Rules, Withdrawal
from nodegauge.campaigns.remedies import MachineState, is_ours
from nodegauge.model.campaign import Job, Order
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.times import read_duration


def reachable(view: Overview, machine: MachineState) -> dict[str, datetime]:
    """The nodes that a probe can reach without disturbing anybody, and when they were drained."""
    if "probe" not in machine.permitted or view.spec.is_network:
        return {}
    return {
        remedy.node: remedy.changed_at
        for remedy in machine.remedies
        if remedy.campaign_id == view.campaign.id and remedy.state == "held"
        if is_ours(remedy, machine.nodes.get(remedy.node))
        if not machine.nodes[remedy.node].occupied
    }


def called_off(jobs: Iterable[Job], held: Container[str]) -> list[Withdrawal]:
    return [
        Withdrawal(job, "its node is not ours any more")
        for job in jobs
        if job.order.purpose == "probe" and can_withdraw(job) and job.order.nodes[0] not in held
    ]


def rested_since(spec: Spec, now: datetime) -> datetime:
    """A node that was drained or probed after this is not due."""
    return now - read_duration(spec.remedies.retest_every)


def orders(
    held: Mapping[str, datetime], taken: frozenset[str], jobs: Iterable[Job], since: datetime
) -> list[Order]:
    """`taken` nodes have had a probe since then, or have a result on its way."""
    taken = taken.union(*(job.order.nodes for job in jobs))
    due = [node for node, drained_at in held.items() if drained_at <= since and node not in taken]
    return [Order((node,), purpose="probe") for node in due]


def room(rules: Rules, jobs: Sequence[Job], planned: Sequence[Order]) -> int:
    """Probes get the slots and the node-hours that all other jobs leave."""
    left = rules.max_jobs - len(jobs) - len(planned)
    if rules.affordable_nodes is not None:
        left = min(left, rules.affordable_nodes - sum(order.most_nodes for order in planned))
    return max(0, left)
