"""What the planner is given of a campaign, and what its withdrawals do to the nodes' turns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from nodegauge.campaigns import retests, splits
from nodegauge.campaigns.job_life import can_withdraw
from nodegauge.campaigns.overview import Overview, affordable_nodes
from nodegauge.campaigns.planner import Rules, Withdrawal
from nodegauge.campaigns.remedies import MachineState
from nodegauge.model.campaign import Progress
from nodegauge.model.times import EARLIEST

# Where results never stop coming, the findings are never quite current.
JUDGED_AFTER = timedelta(minutes=5)


def rules_of(view: Overview, pools: bool, spent_hours: float) -> Rules:
    spec = view.spec
    return Rules(
        spec.max_jobs,
        spec.job_nodes,
        spec.is_network,
        pools,
        spec.partition,
        affordable_nodes(spec, spent_hours, view.jobs),
        spec.fewest_nodes,
    )


def to_retest(view: Overview, machine: MachineState) -> set[str]:
    """The nodes in doubt that are this campaign's to test again."""
    if view.spec.terms and not view.spec.remedies.drain:
        return set()  # the terms decide whom it tests again
    usable = {target.node.name for target in view.targets if target.node.takes_jobs}
    if view.spec.is_network:
        usable -= splits.suspects(machine)
    return retests.in_doubt(machine, view.campaign.benchmarks) & usable


def unjudged(
    view: Overview, machine: MachineState, retest: frozenset[str], judged: bool, now: datetime
) -> set[str]:
    """The nodes in doubt whose latest result may yet settle that doubt."""
    watched = retest | splits.suspects(machine)
    return {
        target.node.name
        for target in view.targets
        if target.node.name in watched
        if not judged and now - (target.progress.measured_at or EARLIEST) < JUDGED_AFTER
    }


def standing_down(view: Overview) -> list[Withdrawal]:
    reason = "it is a quiet period" if view.is_active else "the campaign is paused or finished"
    return [Withdrawal(job, reason) for job in view.jobs if can_withdraw(job)]


def passed_over(
    withdrawals: Iterable[Withdrawal], progress: Mapping[tuple[str, str], Progress], now: datetime
) -> dict[tuple[str, str], Progress]:
    """The nodes of a job that was stuck let others go first."""
    stuck = (one.job.order for one in withdrawals if one.stuck)
    keys = ((node, order.memory_mode) for order in stuck for node in order.nodes)
    return {key: replace(progress.get(key, Progress()), withdrawn_at=now) for key in keys}
