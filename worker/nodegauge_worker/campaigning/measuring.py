"""One campaign's jobs: counting those that ended, and planning the next."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.campaigns import dispatch, job_life, probes, retests, settling, splits
from nodegauge.campaigns.overview import Overview
from nodegauge.campaigns.planner import Situation, Withdrawal, plan
from nodegauge.campaigns.remedies import MachineState
from nodegauge.campaigns.settling import Settled
from nodegauge.model.campaign import Campaign, Order
from nodegauge.store.campaigning import audit, campaigns, jobs


def end_lost(db: Connection, machine_id: int, now: datetime) -> None:
    for job, agent_seen_at, queue_seen_at in jobs.with_report_times(db, machine_id):
        if ended := job_life.lost(job, agent_seen_at, queue_seen_at, now):
            jobs.end(db, ended)


def settle(db: Connection, campaign: Campaign) -> Settled:
    progress, ended = campaigns.progress(db, campaign.id), jobs.ended(db, campaign.id)
    uploads = jobs.uploads_of(db, campaign.machine, job_life.uploads_named(ended))
    settled = settling.settle(campaign, progress, ended, uploads)
    for job in settled.jobs:
        jobs.save(db, job)
    campaigns.save_progress(db, campaign.id, settled.changed)
    campaigns.save(db, campaign, settled.campaign)
    return settled


def to_retest(
    db: Connection, view: Overview, machine: MachineState, now: datetime
) -> retests.Retests:
    if not (doubted := dispatch.to_retest(view, machine)):
        return retests.Retests()
    done = jobs.tested(db, view.campaign.id, "retest", now - retests.counted_for(machine.policy))
    return retests.retests(machine, doubted, done, view.measured_at, now)


def split_stock(
    db: Connection, view: Overview, machine: MachineState, awaited: frozenset[str], now: datetime
) -> splits.Stock:
    since = now - retests.counted_for(machine.policy)
    done = jobs.tested(db, view.campaign.id, "split", since) if splits.suspects(machine) else {}
    return splits.Stock(view.targets, awaited.union(*(j.order.nodes for j in view.jobs)), done)


def _withdraw(db: Connection, withdrawals: Iterable[Withdrawal], now: datetime) -> None:
    for one in withdrawals:
        if job_life.can_drop(one.job):
            jobs.remove(db, one.job.id)
        else:
            jobs.mark_withdrawing(db, one.job.id, one.reason, now)


def _probes(
    db: Connection, view: Overview, machine: MachineState, awaited: frozenset[str], now: datetime
) -> list[Order]:
    held = probes.reachable(view, machine)
    _withdraw(db, probes.called_off(view.jobs, held), now)
    if not held:
        return []
    since = probes.rested_since(view.spec, now)
    probed = jobs.tested(db, view.campaign.id, "probe", since)
    return probes.orders(held, awaited.union(probed), view.jobs, since)


def stand_down(db: Connection, view: Overview, now: datetime) -> None:
    _withdraw(db, dispatch.standing_down(view), now)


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
    awaited = settled.awaited | dispatch.unjudged(view, machine, retest, judged, now)
    spent = jobs.spent_hours(db, campaign.id, view.round.since) if spec.max_node_hours else 0
    rules = dispatch.rules_of(view, pools, spent)
    halves = list(splits.orders(spec, machine, split_stock(db, view, machine, awaited, now), now))
    situation = Situation(now, view.round.since, view.targets, view.jobs, retest, awaited, halves)
    step = plan(rules, situation)

    room = probes.room(rules, view.jobs, step.orders)
    orders = step.orders + _probes(db, view, machine, awaited, now)[:room]
    jobs.add(db, campaign.id, orders, now)
    for order in orders:
        if order.purpose in ("retest", "split"):
            audit.note(db, campaign, audit.PLANNER, order.purpose, order.nodes[0], "it is in doubt")
    _withdraw(db, step.withdrawals, now)
    passed_over = dispatch.passed_over(step.withdrawals, settled.progress, now)
    campaigns.save_progress(db, campaign.id, passed_over)
