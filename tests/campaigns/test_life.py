from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from nodegauge.campaigns import life
from nodegauge.campaigns.overview import overview
from nodegauge.cli.answers import read
from nodegauge.model.campaign import Campaign
from nodegauge.model.campaign_spec import Spec

START = datetime(2026, 3, 2, tzinfo=UTC)
NOW = START + timedelta(hours=1)
FILE = {"name": "weekly", "machine": "theta", "suite": "quick", "every": "7d", "max_jobs": 2}
CAMPAIGN = Campaign(1, 1, "theta", "weekly", Spec(**FILE).settings, False, START, repeats=1)


def test_only_a_change_of_what_it_measures_starts_a_new_round():
    larger = life.changed(CAMPAIGN, Spec(**FILE | {"max_jobs": 9}), NOW)
    assert (larger.started_at, larger.repeats) == (START, 1)
    other = life.changed(CAMPAIGN, Spec(**FILE | {"suite": "full"}), NOW)
    assert (other.started_at, other.repeats) == (NOW, 0)


def test_the_clocks_leave_out_the_servers_downtime_and_a_pause():
    def clocks(campaign):
        after = life.keep_time(overview(campaign, [], {}, [], NOW), [], False, NOW)
        return after.silent_seconds, after.stalled_seconds

    assert clocks(CAMPAIGN) == (120, 120)
    assert clocks(life.with_pause(CAMPAIGN, True)) == (120, 0)


def test_an_unknown_field_is_refused_in_a_file_but_not_in_an_answer():
    newer = FILE | {"novelty": 1, "notify": {"novelty": 1}}
    assert read(Spec, newer) == Spec(**FILE)
    with pytest.raises(ValidationError, match="there is no field"):
        Spec(**newer)
