from datetime import UTC, datetime, timedelta

import pytest

from nodegauge.campaigns.alerting import reconcile
from nodegauge.campaigns.outbox import is_due
from nodegauge.model.campaign import Backlog, NewAlert, Notice, OpenAlert

NOW = datetime(2026, 3, 2, tzinfo=UTC)
OPS = ("email", "ops@example.org")
SLOW, TOLD = Notice("key", "slow", "text"), OpenAlert(1, OPS, "key", "slow")


def test_a_notice_begins_one_alert():
    begun = NewAlert(OPS, "key", "slow", "text", open=True)
    assert reconcile({OPS: [SLOW, SLOW]}, [], []) == ([], [begun])
    assert reconcile({OPS: [SLOW]}, [TOLD], []) == ([], [])
    assert reconcile({OPS: [SLOW]}, [], [(OPS, "key")]) == ([], [])


def test_what_is_no_news_neither_begins_nor_ends_one():
    muted = {OPS: [Notice("key", "", "", news=False)]}
    assert reconcile(muted, [], []) == reconcile(muted, [TOLD], []) == ([], [])


def test_the_end_is_told_only_where_alerts_still_go():
    assert reconcile({OPS: []}, [TOLD], []) == ([1], [NewAlert(OPS, "key", "slow", ends=True)])
    assert reconcile({}, [TOLD], []) == ([1], [])


@pytest.mark.parametrize(
    ("backlog", "seconds"),
    [
        (Backlog(OPS, 0, None, NOW, False), 30),
        (Backlog(OPS, 1, NOW, None, False), 10),
        (Backlog(OPS, 3, NOW, None, False), 40),
        (Backlog(OPS, 99, NOW, None, False), 3600),
    ],
)
def test_the_outbox_gathers_and_retries_ever_more_slowly(backlog, seconds):
    assert not is_due(backlog, NOW + timedelta(seconds=seconds - 1))
    assert is_due(backlog, NOW + timedelta(seconds=seconds))


def test_a_first_alert_and_a_trial_go_at_once():
    assert is_due(Backlog(OPS, 0, None, None, False), NOW)
    assert is_due(Backlog(OPS, 5, NOW, NOW, True), NOW)
