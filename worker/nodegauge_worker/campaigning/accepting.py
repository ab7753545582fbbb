"""The end of a campaign with terms: another test of the nodes that miss them, or its outcome."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from nodegauge.acceptance.campaign import terms_of, to_repeat
from nodegauge.acceptance.judge import judge
from nodegauge.campaigns import notices
from nodegauge.campaigns.overview import Overview, affordable_nodes
from nodegauge.model import hostlist
from nodegauge.model.campaign import Notice
from nodegauge.model.errors import Refused
from nodegauge.model.times import read_duration
from nodegauge.store.campaigning import audit, campaigns, jobs, terms


def conclude(
    db: Connection, view: Overview, public_url: str | None, now: datetime
) -> Notice | None:
    """None while it goes on: the nodes to test again are then due as if they had not been."""
    campaign = view.campaign
    try:
        wanted = terms_of(view, terms.listing(db, campaign.machine_id), now)
        found = judge(wanted, terms.StoredSource(db, now))
    except Refused as refusal:
        return notices.of_unfit_terms(view, str(refusal))
    again = to_repeat(view, wanted, found)
    affordable = affordable_nodes(
        view.spec, jobs.spent_hours(db, campaign.id, view.round.since), []
    )
    if not again or (affordable is not None and affordable < max(len(again), view.spec.job_nodes)):
        return notices.of_acceptance(view, found, public_url)
    due = {
        (target.node.name, target.memory_mode): replace(target.progress, measured_at=None)
        for target in view.targets
        if target.node.name in again
    }
    campaigns.save_progress(db, campaign.id, due)
    rests_until = now + read_duration(view.spec.retest_after)
    campaigns.change(db, campaign.id, repeats=campaign.repeats + 1, rests_until=rests_until)
    audit.note(db, campaign, audit.PLANNER, "retest", hostlist.compress(again), found.summary)
    return None
