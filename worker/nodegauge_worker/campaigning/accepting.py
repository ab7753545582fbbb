"""The end of a campaign with terms: another test of the nodes that miss them, or its outcome."""

from datetime import datetime

from sqlalchemy import Connection

from nodegauge.acceptance.campaign import terms_of, to_repeat
from nodegauge.acceptance.judge import judge
from nodegauge.campaigns import life, notices
from nodegauge.campaigns.overview import Overview
from nodegauge.model import hostlist
from nodegauge.model.campaign import Notice
from nodegauge.model.errors import Refused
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
    spent = jobs.spent_hours(db, campaign.id, view.round.since)
    if not (again := to_repeat(view, wanted, found, spent)):
        return notices.of_acceptance(view, found, public_url)
    resting, due = life.repeating(view, again, now)
    campaigns.save_progress(db, campaign.id, due)
    campaigns.save(db, campaign, resting)
    audit.note(db, campaign, audit.PLANNER, "retest", hostlist.compress(again), found.summary)
    return None
