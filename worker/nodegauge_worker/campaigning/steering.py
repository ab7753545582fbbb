"""One pass over a machine's campaigns, in one transaction: it happens wholly or not at all."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.campaigns import digest, notices, splits
from nodegauge.campaigns.overview import Overview, affordable_nodes, overview, troubles
from nodegauge.campaigns.remedies import MachineState
from nodegauge.campaigns.spec import Spec
from nodegauge.campaigns.suites import can_run
from nodegauge.model.campaign import Agent, Campaign, Destination, Notice
from nodegauge.store.campaigning import agents, alerts, audit, campaigns, jobs, remedies
from nodegauge.store.judging import findings, verdicts
from nodegauge_worker.campaigning import accepting, measuring, mending

# A longer gap between two passes was our own downtime, which counts against nobody.
_LONGEST_GAP_SECONDS = 120


def _keep_time(
    db: Connection, view: Overview, present: Sequence[Agent], any_result: bool, now: datetime
) -> Campaign:
    campaign = view.campaign
    last_pass = campaign.planned_at or campaign.started_at
    gap = min(max(0, (now - last_pass).total_seconds()), _LONGEST_GAP_SECONDS)
    heard = any(agent.seen_at >= last_pass and not agent.problem for agent in present)
    silent = 0 if heard else campaign.silent_seconds + gap
    stalled = campaign.stalled_seconds + gap * (view.is_active and not view.quiet)
    if any_result or (view.standings and not view.outstanding):
        stalled = 0
    campaigns.change(
        db, campaign.id, planned_at=now, silent_seconds=silent, stalled_seconds=stalled
    )
    return replace(campaign, silent_seconds=silent, stalled_seconds=stalled)


def _is_through(view: Overview) -> bool:
    """Nodes out of service do not hold a one-off campaign up, unless there are no others."""
    tried = view.counts["measured"] + view.counts["failing"]
    return view.spec.once and tried > 0 and not view.outstanding and not view.jobs


def _told(
    db: Connection, view: Overview, machine: MachineState, present: Sequence[Agent]
) -> list[Notice]:
    spent = jobs.spent_hours(db, view.campaign.id, view.round.since)
    out_of_hours = affordable_nodes(view.spec, spent, view.jobs) == 0
    return [
        *notices.of_findings(view, machine.findings, machine.remedies),
        *troubles(view, present, out_of_hours),
    ]


def _digest(db: Connection, view: Overview, now: datetime) -> list[Notice]:
    """Last week's, if any of the campaign's destinations has yet to get it."""
    notify, machine_id = view.spec.notify, view.campaign.machine_id
    if not notify.digest or view.campaign.finished_at:
        return []
    since, until = digest.last_week(view.spec.time_zone, now)
    if alerts.having(db, machine_id, digest.key_of(until)).issuperset(notify.destinations):
        return []
    drains = audit.with_actions(db, machine_id, [digest.DRAIN_BEGINS, *digest.DRAIN_ENDS])
    found, counts = findings.standing(db, machine_id), verdicts.counts(db, machine_id, now)
    week = digest.digest(view.campaign.machine, found, drains, counts, since, until)
    return [digest.as_notice(week)]


def _finish(
    db: Connection, view: Overview, machine: MachineState, public_url: str | None, now: datetime
) -> list[Notice]:
    if not view.spec.terms:
        end = notices.of_the_end(view, machine.findings, public_url)
    elif concluded := accepting.conclude(db, view, public_url, now):
        end = concluded
    else:
        return []
    campaigns.change(db, view.campaign.id, finished_at=now)
    audit.note(db, view.campaign, audit.PLANNER, "finished", detail=end.subject)
    return [end]


def steer(db: Connection, machine_id: int, public_url: str | None, now: datetime) -> bool:
    """Returns whether there are new alerts to send."""
    jobs.end_lost(db, machine_id, now)
    busy = jobs.unsettled_campaigns(db) | remedies.active_campaigns(db)
    everyone = campaigns.listing(db, machine_id)
    ours = [campaign for campaign in everyone if not campaign.finished_at or campaign.id in busy]
    # In this order, findings that count as current take in every result that counts as measured.
    settled = {campaign.id: measuring.settle(db, campaign) for campaign in ours}
    judged = campaigns.is_judged(db, machine_id)
    nodes, present = agents.nodes(db, machine_id), agents.listing(db, machine_id)
    machine = mending.read_machine(
        db, machine_id, everyone[0].machine if everyone else "", nodes, present, now
    )
    pools = all(agent.pools for agent in present)

    failing = alerts.failing(db, now)
    told: dict[Destination, list[Notice]] = {}
    for campaign in campaigns.listing(db, machine_id):
        if (results := settled.get(campaign.id)) is None:
            # It has nothing left to do but tell of the end of the findings that it told of.
            for destination in Spec.of(campaign).notify.destinations:
                told.setdefault(destination, []).extend(notices.still_open(machine.findings))
            continue
        view = overview(campaign, nodes, results.progress, jobs.open_jobs(db, campaign.id), now)
        view = replace(view, campaign=_keep_time(db, view, present, results.any_result, now))
        machine = mending.mend(db, view, machine, now)
        retest = measuring.to_retest(db, view, machine, now)
        stock = measuring.split_stock(db, view, machine, results.awaited, now)
        in_doubt = retest.pending or splits.pending(view.spec, machine, stock)
        said = _told(db, view, machine, present)
        if not view.is_active or view.quiet:
            measuring.stand_down(db, view, now)
        elif _is_through(view) and judged and not in_doubt and not results.awaited:
            said += _finish(db, view, machine, public_url, now)
        elif can_run(view.spec) and now >= (campaign.rests_until or now):
            measuring.plan_jobs(db, view, machine, results, retest.due, judged, pools, now)
        said += _digest(db, view, now)
        broken = list(notices.undelivered(view, failing))
        for destination in view.spec.notify.destinations:
            news = [] if destination in failing else broken
            told.setdefault(destination, []).extend(said + news)
        jobs.forget_old(db, campaign.id, min(view.round.since, now - jobs.KEPT_FOR))
    agents.mark_planned(db, machine_id)
    return alerts.reconcile(db, machine_id, told, now)
