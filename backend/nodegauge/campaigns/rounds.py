"""When a campaign measures: its rounds and its quiet periods."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from nodegauge.model.campaign_spec import Spec
from nodegauge.model.quiet import read_period
from nodegauge.model.times import read_duration


@dataclass(frozen=True, slots=True)
class Round:
    """The span in which every node is to be measured once. A one-off campaign has no `until`."""

    since: datetime
    until: datetime | None


def current_round(spec: Spec, started_at: datetime, now: datetime) -> Round:
    """The round that holds at `now`. The first begins at `started_at`, whatever the schedule."""
    now = max(now, started_at)
    if spec.every:
        every = read_duration(spec.every)
        since = started_at + (now - started_at) // every * every
        return Round(since, since + every)
    if spec.cron:
        local = now.astimezone(ZoneInfo(spec.time_zone))
        # Going back, CronSim leaves out the second that it starts from.
        just_after = (now.replace(microsecond=0) + timedelta(seconds=1)).astimezone(local.tzinfo)
        last = next(CronSim(spec.cron, just_after, reverse=True), started_at)
        following = next(CronSim(spec.cron, local), None)
        return Round(max(started_at, last.astimezone(UTC)), following and following.astimezone(UTC))
    return Round(started_at, None)


def is_quiet(spec: Spec, now: datetime) -> bool:
    zone = ZoneInfo(spec.time_zone)
    return any(read_period(text, zone).holds(now.astimezone(zone)) for text in spec.quiet)
