"""When the alerts that wait for a destination are sent, tried again, or dropped."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from nodegauge.model.campaign import Backlog, Campaign, Destination
from nodegauge.model.campaign_spec import Spec

# The first alert goes at once. Those that follow within this time go together.
GATHER = timedelta(seconds=30)
FIRST_RETRY = timedelta(seconds=10)
SLOWEST_RETRY = timedelta(hours=1)
MOST_IN_A_MESSAGE = 500


def is_due(backlog: Backlog, now: datetime) -> bool:
    if backlog.has_trial:
        return True
    if backlog.tried_at:
        pause = min(FIRST_RETRY * 2 ** min(backlog.tries - 1, 10), SLOWEST_RETRY)
        return bool(now >= backlog.tried_at + pause)
    return backlog.sent_at is None or now >= backlog.sent_at + GATHER


def abandoned(failing: set[Destination], campaigns: Iterable[Campaign]) -> set[Destination]:
    """A mistyped address that has been put right is no trouble any more."""
    return failing.difference(*(Spec.of(one).notify.destinations for one in campaigns))
