"""One pass over a machine's campaigns, in one transaction: it happens wholly or not at all."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.campaigns import digest, job_life, life, notices, splits
from nodegauge.campaigns.overview import Overview, overview, troubles
from nodegauge.campaigns.remedies import MachineState
from nodegauge.model.campaign import Agent, Destination, Notice
from nodegauge.model.campaign_spec import Spec
from nodegauge.store.campaigning import agents, alerts, audit, campaigns, jobs, remedies
from nodegauge.store.judging import findings, verdicts
from nodegauge_worker.campaigning import accepting, measuring, mending, sending


def _told(
    db: Connection, view: Overview, machine: MachineState, present: Sequence[Agent]
) -> list[Notice]:
    spent = jobs.spent_hours(db, view.campaign.id, view.round.since)
    return [
        *notices.of_findings(view, machine.findings, machine.remedies),
        *troubles(view, present, spent),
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
    campaigns.save(db, view.campaign, life.finished(view.campaign, now))
    audit.note(db, view.campaign, audit.PLANNER, "finished", detail=end.subject)
    return [end]


def steer(db: Connection, machine_id: int, public_url: str | None, now: datetime) -> bool:
    """Returns whether there are new alerts to send."""
    measuring.end_lost(db, machine_id, now)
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
        view = replace(view, campaign=life.keep_time(view, present, results.any_result, now))
        campaigns.save(db, campaign, view.campaign)
        machine = mending.mend(db, view, machine, now)
        retest = measuring.to_retest(db, view, machine, now)
        stock = measuring.split_stock(db, view, machine, results.awaited, now)
        in_doubt = retest.pending or splits.pending(view.spec, machine, stock)
        said = _told(db, view, machine, present)
        move = life.next_move(view, judged, bool(in_doubt), bool(results.awaited), now)
        if move == "stand down":
            measuring.stand_down(db, view, now)
        elif move == "finish":
            said += _finish(db, view, machine, public_url, now)
        elif move == "plan":
            measuring.plan_jobs(db, view, machine, results, retest.due, judged, pools, now)
        said += _digest(db, view, now)
        for destination, some in notices.addressed(view, said, failing).items():
            told.setdefault(destination, []).extend(some)
        jobs.forget_old(db, campaign.id, job_life.kept_since(view.round.since, now))
    agents.mark_planned(db, machine_id)
    return sending.post(db, machine_id, told, now)
