"""One campaign's jobs: counting those that ended, and planning the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection

from nodegauge.campaigns import retests, splits
from nodegauge.campaigns.coverage import after_job
from nodegauge.campaigns.overview import Overview, affordable_nodes
from nodegauge.campaigns.planner import Rules, Situation, plan
from nodegauge.campaigns.remedies import MachineState, is_ours
from nodegauge.model.campaign import Campaign, Order, Progress
from nodegauge.model.times import EARLIEST, read_duration
from nodegauge.store.campaigning import audit, campaigns, jobs

# Where results never stop coming, the findings are never quite current.
JUDGED_AFTER = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Settled:
    progress: dict[tuple[str, str], Progress]
    awaited: frozenset[str]  # nodes whose results have yet to be read
    any_result: bool


def settle(db: Connection, campaign: Campaign) -> Settled:
    """Count the ended jobs whose uploads have been read."""
    progress, changed = campaigns.progress(db, campaign.id), {}
    awaited: set[str] = set()
    benchmarks, any_result = set(campaign.benchmarks), False
    for job in jobs.ended(db, campaign.id, campaign.machine):
        if job.pending:
            awaited.update(job.order.nodes)
            continue
        for outcome in job.outcomes:
            key = (outcome.node, job.order.memory_mode)
            before = progress.get(key, Progress())
            progress[key] = changed[key] = after_job(before, outcome, job.started, job.ended_at)
            benchmarks.update(outcome.benchmarks)
            any_result |= outcome.upload is not None
        jobs.settle(db, job)
    campaigns.save_progress(db, campaign.id, changed)
    if benchmarks != set(campaign.benchmarks):
        campaigns.change(db, campaign.id, benchmarks=sorted(benchmarks))
    return Settled(progress, frozenset(awaited), any_result)


def to_retest(
    db: Connection, view: Overview, machine: MachineState, now: datetime
) -> retests.Retests:
    if view.spec.terms and not view.spec.remedies.drain:
        return retests.Retests()  # the terms decide whom it tests again
    usable = {target.node.name for target in view.targets if target.node.takes_jobs}
    if view.spec.is_network:
        usable -= splits.suspects(machine)
    if not (doubted := retests.in_doubt(machine, view.campaign.benchmarks) & usable):
        return retests.Retests()
    done = jobs.tested(db, view.campaign.id, "retest", now - retests.counted_for(machine.policy))
    times = ((t.progress.measured_at or EARLIEST, t.node.name) for t in view.targets)
    return retests.retests(
        machine, doubted, done, {name: time for time, name in sorted(times)}, now
    )


def split_stock(
    db: Connection, view: Overview, machine: MachineState, awaited: frozenset[str], now: datetime
) -> splits.Stock:
    since = now - retests.counted_for(machine.policy)
    done = jobs.tested(db, view.campaign.id, "split", since) if splits.suspects(machine) else {}
    return splits.Stock(view.targets, awaited.union(*(j.order.nodes for j in view.jobs)), done)


def _to_probe(view: Overview, machine: MachineState) -> dict[str, datetime]:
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


def _probes(
    db: Connection, view: Overview, machine: MachineState, awaited: frozenset[str], now: datetime
) -> list[Order]:
    held = _to_probe(view, machine)
    for job in view.jobs:
        unstarted = job.order.purpose == "probe" and job.state != "running" and not job.withdrawing
        if unstarted and job.order.nodes[0] not in held:
            jobs.withdraw(db, job, "its node is not ours any more", now)
    if not held:
        return []
    since = now - read_duration(view.spec.remedies.retest_every)
    taken = awaited.union(
        jobs.tested(db, view.campaign.id, "probe", since), *(job.order.nodes for job in view.jobs)
    )
    due = [node for node, drained_at in held.items() if drained_at <= since and node not in taken]
    return [Order((node,), purpose="probe") for node in due]


def stand_down(db: Connection, view: Overview, now: datetime) -> None:
    reason = "it is a quiet period" if view.is_active else "the campaign is paused or finished"
    for job in view.jobs:
        if job.state != "running" and not job.withdrawing:
            jobs.withdraw(db, job, reason, now)


def plan_jobs(
    db: Connection,
    view: Overview,
    machine: MachineState,
    settled: Settled,
    retest: frozenset[str],
    judged: bool,
    pools: bool,
    now: datetime,
) -> None:
    campaign, spec = view.campaign, view.spec
    watched = retest | splits.suspects(machine)
    unjudged = {
        target.node.name
        for target in view.targets
        if target.node.name in watched
        if not judged and now - (target.progress.measured_at or EARLIEST) < JUDGED_AFTER
    }
    spent = jobs.spent_hours(db, campaign.id, view.round.since) if spec.max_node_hours else 0
    affordable = affordable_nodes(spec, spent, view.jobs)
    rules = Rules(
        spec.max_jobs,
        spec.job_nodes,
        spec.is_network,
        pools,
        spec.partition,
        affordable,
        spec.fewest_nodes,
    )
    awaited = settled.awaited | unjudged
    halves = list(splits.orders(spec, machine, split_stock(db, view, machine, awaited, now), now))
    situation = Situation(now, view.round.since, view.targets, view.jobs, retest, awaited, halves)
    step = plan(rules, situation)

    room = spec.max_jobs - len(view.jobs) - len(step.orders)
    if affordable is not None:
        room = min(room, affordable - sum(order.most_nodes for order in step.orders))
    orders: Sequence[Order] = step.orders + _probes(db, view, machine, awaited, now)[: max(0, room)]
    jobs.add(db, campaign.id, orders, now)
    for order in orders:
        if order.purpose in ("retest", "split"):
            audit.note(db, campaign, audit.PLANNER, order.purpose, order.nodes[0], "it is in doubt")

    passed_over = {}
    for withdrawal in step.withdrawals:
        jobs.withdraw(db, withdrawal.job, withdrawal.reason, now)
        order = withdrawal.job.order
        for key in ((node, order.memory_mode) for node in order.nodes if withdrawal.stuck):
            passed_over[key] = replace(settled.progress.get(key, Progress()), withdrawn_at=now)
    campaigns.save_progress(db, campaign.id, passed_over)
