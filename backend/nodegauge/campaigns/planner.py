"""Which jobs to submit and to withdraw next, so that a few queue slots cover a busy machine.

An idle node gets a job of its own. Busy nodes are dealt into pools, and one job waits on each pool
for whichever of its nodes comes free first: a slot then guards many nodes, and is not stuck behind
any one long job. Where the scheduler knows no pools, the waiting jobs go round the busy nodes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from nodegauge.campaigns.coverage import Target
from nodegauge.campaigns.rotation import network_groups
from nodegauge.model.campaign import Job, Order, Purpose
from nodegauge.model.times import EARLIEST

# Long enough for several backfill cycles, and for a job to gain some priority by age.
PATIENCE = timedelta(minutes=15)


@dataclass(frozen=True, slots=True)
class Rules:
    max_jobs: int
    nodes_per_job: int = 1
    network: bool = False  # the nodes of a job are measured together
    pools: bool = True  # the scheduler can run a job on "any of these nodes"
    partition: str | None = None
    affordable_nodes: int | None = None  # how many more node-jobs the node-hours allow
    fewest_nodes: int = 2  # of a network job


@dataclass(frozen=True, slots=True)
class Situation:
    now: datetime
    since: datetime  # the start of this round
    targets: Sequence[Target]
    jobs: Sequence[Job]
    suspects: frozenset[str] = frozenset()  # to be retested, measured or not
    awaited: frozenset[str] = frozenset()  # their results are still on the way into the database
    splits: Sequence[Order] = ()  # they go before all others


@dataclass(frozen=True, slots=True)
class Withdrawal:
    job: Job
    reason: str
    stuck: bool = False  # its nodes then let others go first


@dataclass(slots=True)
class Plan:
    orders: list[Order] = field(default_factory=list)
    withdrawals: list[Withdrawal] = field(default_factory=list)


def _turn(target: Target) -> datetime:
    """The stalest goes first, but one whose job had to be withdrawn goes to the back."""
    progress = target.progress
    return max(progress.measured_at or EARLIEST, progress.withdrawn_at or EARLIEST)


def _looks_free(target: Target, now: datetime) -> bool:
    """Idle, and not just shown to be held for a large job by one of ours that did not start."""
    withdrawn_at = target.progress.withdrawn_at
    return target.node.state == "idle" and (not withdrawn_at or now - withdrawn_at >= PATIENCE)


def _partition(target: Target, rules: Rules) -> str | None:
    return rules.partition or next(iter(target.node.partitions), None)


def _alike(targets: Iterable[Target], rules: Rules) -> list[list[Target]]:
    """Targets that can share a job, each group in the order given."""
    groups = defaultdict(list)
    for target in targets:
        groups[_partition(target, rules), target.memory_mode].append(target)
    return list(groups.values())


def _order(
    targets: Sequence[Target], rules: Rules, purpose: Purpose = "coverage", pool: bool = False
) -> Order:
    take = min(rules.nodes_per_job, len(targets)) if pool and len(targets) > 1 else None
    names = tuple(target.node.name for target in targets)
    return Order(names, take, purpose, _partition(targets[0], rules), targets[0].memory_mode)


def _on_idle(targets: Sequence[Target], rules: Rules) -> Iterator[Order]:
    # As a pool, a job of several idle nodes still starts when one of them is taken meanwhile.
    size = rules.nodes_per_job if rules.pools else 1
    place = {target.node.name: index for index, target in enumerate(targets)}
    batches = [
        group[start : start + size]
        for group in _alike(targets, rules)
        for start in range(0, len(group), size)
    ]
    for batch in sorted(batches, key=lambda batch: place[batch[0].node.name]):
        yield _order(batch, rules, pool=True)


def _on_busy(targets: Sequence[Target], rules: Rules, slots: int) -> Iterator[Order]:
    if not rules.pools:
        yield from (_order([target], rules) for target in targets[:slots])
        return
    groups = _alike(targets, rules)[:slots]
    spare = slots - len(groups)
    for group in groups:
        count = min(len(group), 1 + spare * len(group) // len(targets))
        # Neighbours tend to run the same job and come free together, so deal them to other pools.
        yield from (_order(group[start::count], rules, pool=True) for start in range(count))


def _pointless(job: Job, usable: dict[tuple[str, str], Target], wanted: set[str]) -> str | None:
    """Why a job that has not started is of no use any more, if it is not."""
    order = job.order
    present = [name for name in order.nodes if (name, order.memory_mode) in usable]
    if not present or (order.take is None and len(present) < len(order.nodes)):
        return "a node of it is out of service, or in another memory mode"
    if wanted.isdisjoint(present) and order.purpose != "split":
        return "its nodes need no measuring any more"
    return None


def _unguarded(due: Iterable[Target], taken: set[str], now: datetime) -> list[Target]:
    """The targets that no job is out for, one for each node, in their turn."""
    first: dict[str, Target] = {}
    for target in due:
        if target.node.name not in taken and target.may_retry(now):
            first.setdefault(target.node.name, target)
    return sorted(first.values(), key=_turn)


def _affordable(orders: Iterable[Order], nodes: int | None) -> Iterator[Order]:
    for order in orders:
        if nodes is not None:
            if order.most_nodes > nodes:
                continue
            nodes -= order.most_nodes
        yield order


def _worth(job: Job) -> tuple[bool, int, datetime]:
    return job.order.purpose in ("retest", "split"), len(job.order.nodes), job.created_at


def _is_blocked(job: Job, idle: set[str]) -> bool:
    nodes = job.order.nodes
    return idle.isdisjoint(nodes) if job.order.take else not idle.issuperset(nodes)


def _sift(
    rules: Rules, situation: Situation, usable: dict[tuple[str, str], Target], due: list[Target]
) -> tuple[list[Job], list[Withdrawal]]:
    """The jobs that have not started, as those worth keeping and those that are not."""
    wanted = {target.node.name for target in due}
    staying = [job for job in situation.jobs if not job.withdrawing]
    kept: list[Job] = []
    going: list[Withdrawal] = []
    for job in sorted(staying, key=_worth):
        if job.state == "running" or job.order.purpose == "probe":
            continue
        reason = _pointless(job, usable, wanted)
        if job.order.take and not situation.suspects.isdisjoint(job.order.nodes):
            reason = "a suspect node needs a job of its own"
        if len(staying) - len(going) > rules.max_jobs:
            reason = "max_jobs was lowered"
        if reason:
            going.append(Withdrawal(job, reason))
        else:
            kept.append(job)
    return kept, going


def _make_room(
    queued: list[Job], blocked: list[Job], urgent: int, later: int, rules: Rules, now: datetime
) -> list[Withdrawal]:
    """Give up slots for `urgent` jobs that could start now and for `later` ones that would wait."""
    overdue = [job for job in queued if now - job.created_at >= PATIENCE]
    overdue.sort(key=_worth)
    excess = sorted(blocked, key=_worth)[: max(0, len(blocked) - rules.max_jobs // 2)]
    chosen = {job.id: job for job in (excess + overdue)}
    going = list(chosen.values())[:urgent]
    # With pools, one free slot is enough to take in all the nodes that have none.
    going += [job for job in overdue if job not in going][: min(later, 1) if rules.pools else later]
    return [Withdrawal(job, "it was stuck behind other jobs", stuck=True) for job in going]


def plan(rules: Rules, situation: Situation) -> Plan:
    """The next step. Together with the open jobs, its orders never exceed `max_jobs`."""
    now, result = situation.now, Plan()
    usable = {(t.node.name, t.memory_mode): t for t in situation.targets if t.node.takes_jobs}
    due = [
        target
        for target in usable.values()
        if not target.measured_since(situation.since) or target.node.name in situation.suspects
    ]
    queued, result.withdrawals = _sift(rules, situation, usable, due)
    idle = {target.node.name for target in usable.values() if target.node.state == "idle"}
    blocked = [job for job in queued if _is_blocked(job, idle)]

    taken = {name for job in situation.jobs for name in job.order.nodes} | situation.awaited
    taken.update(name for order in situation.splits for name in order.nodes)
    unguarded = _unguarded(due, taken, now)
    if rules.network:
        partners = [target for target in usable.values() if target.node.name not in taken]
        ready, waiting = _network_orders(unguarded, partners, rules, situation)
    else:
        ready, waiting = _node_orders(unguarded, rules, situation)
    ready = [*situation.splits, *ready]

    free = max(0, rules.max_jobs - len(situation.jobs))
    result.orders = ready[:free]
    # Half of the slots may wait for busy nodes. The rest are kept for nodes that come free.
    room = min(free - len(result.orders), max(1, rules.max_jobs // 2) - len(blocked))
    later = len(waiting)
    if room > 0 and waiting:
        if rules.network:
            result.orders += [_order(group, rules) for group in waiting[:room]]
        else:
            result.orders += _on_busy([group[0] for group in waiting], rules, room)
        later = 0 if rules.pools and not rules.network else max(0, later - room)
    result.orders = list(_affordable(result.orders, rules.affordable_nodes))

    leaving = len(result.withdrawals) + sum(job.withdrawing for job in situation.jobs)
    urgent = max(0, len(ready) - free - leaving)
    if rules.affordable_nodes == 0:
        urgent = len(ready)  # waiting jobs hold the node-hours that these could use now
    result.withdrawals += _make_room(queued, blocked, urgent, 0 if leaving else later, rules, now)
    return result


def _node_orders(
    unguarded: list[Target], rules: Rules, situation: Situation
) -> tuple[list[Order], list[list[Target]]]:
    """The orders that should go out now, best first, and the targets that would have to wait."""
    retests, idle, busy = [], [], []
    for target in unguarded:
        free = _looks_free(target, situation.now)
        suspect = target.node.name in situation.suspects
        withdrawn_at = target.progress.withdrawn_at or EARLIEST
        if suspect and (free or situation.now - withdrawn_at >= PATIENCE):
            retests.append(_order([target], rules, "retest"))
        elif free:
            idle.append(target)
        elif not suspect:
            busy.append([target])
    return [*retests, *islice(_on_idle(idle, rules), rules.max_jobs)], busy


def _network_orders(
    unguarded: list[Target], partners: list[Target], rules: Rules, situation: Situation
) -> tuple[list[Order], list[list[Target]]]:
    ready: list[Order] = []
    waiting: list[list[Target]] = []
    leads = {(target.node.name, target.memory_mode) for target in unguarded}
    used: set[str] = set()
    for group in _alike(sorted(partners, key=_turn), rules):
        group.sort(key=lambda target: target.node.name not in situation.suspects)
        members = [t for t in group if t.node.name not in used and t.may_retry(situation.now)]
        due = {t.node.name for t in members if (t.node.name, t.memory_mode) in leads}
        idle = [target for target in members if _looks_free(target, situation.now)]
        seed = int(situation.since.timestamp())
        for team in islice(network_groups(idle, due, rules.nodes_per_job, seed), rules.max_jobs):
            if len(team) < rules.fewest_nodes:
                break
            retest = team[0].node.name in situation.suspects
            ready.append(_order(team, rules, "retest" if retest else "coverage"))
            used.update(target.node.name for target in team)
        if len(ready) < rules.max_jobs:
            # A job waits until all of its nodes are free at once, so these have the fewest.
            rest = [target for target in members if target.node.name not in used]
            for team in islice(network_groups(rest, due, rules.fewest_nodes, seed), rules.max_jobs):
                if len(team) < rules.fewest_nodes:
                    break
                waiting.append(team)
                used.update(target.node.name for target in team)
    return ready, waiting
