"""Where a campaign stands, and what is wrong with it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from nodegauge.campaigns.coverage import FAILING_AFTER, Target, standings, targets_of
from nodegauge.campaigns.rounds import Round, current_round, is_quiet
from nodegauge.campaigns.suites import misfits
from nodegauge.model import hostlist
from nodegauge.model.campaign import Agent, Campaign, Job, Notice, Progress, SchedulerNode
from nodegauge.model.campaign_answer import OUTSTANDING, RoundStanding
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.times import EARLIEST, read_duration

# More failing nodes than this have one cause, such as a wrong account, and get one alert.
_MANY_FAILING = 10
_NO_NODES = "No node of the machine fits its nodes, partition and memory modes."


@dataclass(frozen=True, slots=True)
class Overview:
    campaign: Campaign
    spec: Spec
    round: Round
    quiet: bool
    targets: list[Target]
    standings: list[RoundStanding]
    jobs: Sequence[Job]
    machine_size: int

    @property
    def counts(self) -> Counter[str]:
        return Counter(standing.status for standing in self.standings)

    @property
    def outstanding(self) -> int:
        """How many nodes this round can still expect to measure."""
        return sum(standing.status in OUTSTANDING for standing in self.standings)

    @property
    def measured_at(self) -> dict[str, datetime]:
        """Each node's latest measurement in any memory mode."""
        times = ((t.progress.measured_at or EARLIEST, t.node.name) for t in self.targets)
        return {name: time for time, name in sorted(times)}

    @property
    def is_active(self) -> bool:
        return not self.campaign.paused and not self.campaign.finished_at


def overview(
    campaign: Campaign,
    nodes: Sequence[SchedulerNode],
    progress: Mapping[tuple[str, str], Progress],
    jobs: Sequence[Job],
    now: datetime,
) -> Overview:
    spec = Spec.of(campaign)
    this_round = current_round(spec, campaign.started_at, now)
    targets = targets_of(spec, nodes, progress)
    stand = standings(targets, this_round.since, jobs)
    return Overview(
        campaign, spec, this_round, is_quiet(spec, now), targets, stand, jobs, len(nodes)
    )


def _why_stalled(view: Overview, out_of_hours: bool) -> str:
    counts = view.counts
    if not view.standings:
        return _NO_NODES
    if out_of_hours:
        return "It has used up max_node_hours for this round."
    states = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"Its nodes: {states}. See whether its jobs start, and with what priority."


def _failing(view: Overview) -> Iterator[Notice]:
    campaign = view.campaign
    reasons = {
        target.node.name: target.progress.reason
        for target in view.targets
        if target.progress.failures >= FAILING_AFTER
    }
    few = len(reasons) <= _MANY_FAILING
    for node, reason in reasons.items():
        subject = f"Jobs of {campaign.name} keep failing on {node}"
        yield Notice(f"failing {campaign.id} {node}", subject, f"The last time: {reason}", few)
    if not few:
        [(reason, _)] = Counter(reasons.values()).most_common(1)
        yield Notice(
            f"failing {campaign.id}",
            f"Jobs of {campaign.name} keep failing on {len(reasons):,} nodes",
            f"Most often: {reason}\nThe nodes: {hostlist.compress(reasons)[:1000]}",
        )


def troubles(view: Overview, agents: Sequence[Agent], spent_hours: float) -> Iterator[Notice]:
    """What keeps the campaign from doing its work."""
    campaign, notify = view.campaign, view.spec.notify
    if campaign.finished_at:
        return
    silent = campaign.silent_seconds > read_duration(notify.silent_after).total_seconds()
    if silent:
        latest = max(agents, key=lambda agent: agent.seen_at, default=None)
        if latest is None:
            text = "None has reported yet. Start `nodegauge-collect agent` on a login node."
        elif latest.problem:
            text = f"The agent on {latest.host} cannot work: {latest.problem}"
        else:
            text = (
                f"The last report came from {latest.host} at {latest.seen_at:%Y-%m-%d %H:%M} UTC."
            )
        yield Notice("silent", "The agent has fallen silent", text, view.is_active)
    if campaign.stalled_seconds > read_duration(notify.stalled_after).total_seconds():
        yield Notice(
            f"stalled {campaign.id}",
            f"The campaign {campaign.name} has had no result for {notify.stalled_after}",
            _why_stalled(view, affordable_nodes(view.spec, spent_hours, view.jobs) == 0),
            view.is_active and not silent,
        )
    yield from _failing(view)


def _unfit_suite(view: Overview) -> Iterator[str]:
    spec, offered = view.spec, view.spec.offered
    if not offered:
        yield (
            f"No agent has the suite {spec.suite}. Put its file in the folder that `suites` names "
            "in the agent's config."
        )
        return
    yield from (f"It cannot run. {misfit}" for misfit in misfits(spec))
    if offered.remark:
        yield f"Of the suite {spec.suite}: {offered.remark}."
    if spec.is_network and 0 < len(view.standings) < spec.fewest_nodes:
        yield f"A job of {spec.suite} needs {spec.fewest_nodes} nodes, and it has fewer."


def mismatches(view: Overview, agents: Sequence[Agent]) -> Iterator[str]:
    """Faults of the set-up, which show at once and are no matter for an alert."""
    if not agents or view.campaign.finished_at:
        return
    if problems := [agent for agent in agents if agent.problem]:
        yield from (f"The agent on {agent.host} cannot work: {agent.problem}" for agent in problems)
        return
    if not view.standings:
        yield _NO_NODES
    yield from _unfit_suite(view)
    settings, permitted = view.spec.remedies, {each for agent in agents for each in agent.permits}
    wanted = [kind for kind in ("drain", "reboot") if getattr(settings, kind)]
    for kind in wanted:
        if kind not in permitted and not settings.dry_run:
            yield f"It cannot {kind} a node until the agent's config has {kind} = true."
    if wanted and view.machine_size and not settings.most_nodes(view.machine_size):
        yield f"Its max_share allows none of the machine's {view.machine_size} nodes to be out."


def affordable_nodes(spec: Spec, spent_hours: float, jobs: Sequence[Job]) -> int | None:
    """How many more nodes may get a job in this round, if every open job takes its whole limit."""
    if spec.max_node_hours is None:
        return None
    left = int((spec.max_node_hours - spent_hours) / spec.job_hours + 1e-9)
    return max(0, left - sum(job.order.most_nodes for job in jobs))
