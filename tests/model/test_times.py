from datetime import UTC, datetime, timedelta

import pytest

from nodegauge.model.errors import Refused
from nodegauge.model.times import read_duration, read_moment, read_time


@pytest.mark.parametrize(
    "text",
    ["2026-03-01T04:00:00Z", "2026-03-01 04:00", "2026-03-01T06:00:00 02:00", "1772337600"],
)
def test_times_become_utc(text):
    assert read_time(text) == datetime(2026, 3, 1, 4, tzinfo=UTC)


def test_durations_need_a_unit_and_a_length():
    assert read_duration("1.5 h") == timedelta(minutes=90)
    for text in ("7", "0d", "-1h", "999y"):
        with pytest.raises(Refused, match="7d"):
            read_duration(text)


@pytest.mark.parametrize(
    ("text", "hours"), [("7d", 168), (" 2 H ago", 2), ("now", 0), ("2026-03-07 23:00", 1)]
)
def test_a_moment_is_a_time_or_so_long_ago(text, hours):
    now = datetime(2026, 3, 8, tzinfo=UTC)
    assert read_moment(text, now) == now - timedelta(hours=hours)


def test_a_moment_that_is_neither_is_refused_with_both_spellings():
    assert (read_moment(""), read_moment("100y").year) == (None, 1970)
    with pytest.raises(Refused, match=r"2026-03-01T04:00:00Z, or like 7d"):
        read_moment("last week")
