from datetime import UTC, datetime

import pytest

from nodegauge.campaigns.coverage import standings, targets_of
from nodegauge.campaigns.rounds import Round, current_round, is_quiet
from nodegauge.model.campaign import Progress, SchedulerNode
from nodegauge.model.campaign_spec import Spec


def campaign(**fields):
    return Spec(name="c", machine="m", suite="quick", max_jobs=1, **fields)


def at(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=UTC)


def test_interval_rounds_count_from_the_start():
    found = current_round(campaign(every="7d"), at("03-01T12:00"), at("03-16T00:00"))
    assert found == Round(at("03-15T12:00"), at("03-22T12:00"))


@pytest.mark.parametrize(
    ("now", "since", "until"),
    [
        ("03-20T13:00", "03-20T12:00", "03-21T05:00"),  # the first round starts at once
        ("03-21T05:00", "03-21T05:00", "03-28T05:00"),
        ("03-28T04:59:59.900", "03-21T05:00", "03-28T05:00"),
        ("03-30T00:00", "03-28T05:00", "04-04T04:00"),  # summer time has begun
    ],
)
def test_cron_rounds_follow_the_local_clock(now, since, until):
    weekly = campaign(cron="0 6 * * SAT", time_zone="Europe/Berlin")
    assert current_round(weekly, at("03-20T12:00"), at(now)) == Round(at(since), at(until))


@pytest.mark.parametrize(
    ("period", "inside", "outside"),
    [
        ("Mon-Fri 08:00-18:00", "03-06T07:00", "03-06T17:00"),
        ("Mon-Fri 08:00-18:00", "03-06T16:59", "03-07T12:00"),
        ("sunday 22:00 - 6:00", "03-02T04:00", "03-01T04:00"),
        ("Fri-Mon", "03-02T22:59", "03-02T23:00"),
        ("Sat, Sun", "03-07T00:00", "03-06T22:00"),
        ("12:00-24:00", "03-04T22:59", "03-04T23:00"),
        ("2026-03-01T06:00/2026-03-02", "03-01T05:00", "03-01T23:00"),
    ],
)
def test_quiet_periods_are_in_the_campaigns_zone(period, inside, outside):
    spec = campaign(every="1d", quiet=period, time_zone="Europe/Berlin")
    assert (is_quiet(spec, at(inside)), is_quiet(spec, at(outside))) == (True, False)


def test_other_memory_modes_are_due_only_where_reboots_are_allowed():
    nodes = [
        SchedulerNode("knl", "idle", features=("flat", "cache"), active_features=("cache",)),
        SchedulerNode("plain", "idle"),
    ]
    progress = {("knl", "cache"): Progress(at("03-02T00:00"))}
    for reboot, modes, status in (
        (False, ["cache"], "measured"),
        (True, ["cache", "flat"], "waiting"),
    ):
        spec = campaign(
            once=True, sweep={"memory_mode": ["flat", "cache"]}, reboot_for_modes=reboot
        )
        targets = targets_of(spec, nodes, progress)
        assert [target.memory_mode for target in targets] == modes
        assert [each.status for each in standings(targets, at("03-01T00:00"), [])] == [status]
