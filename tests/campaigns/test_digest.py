from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.campaigns.digest import digest, last_week
from nodegauge.model.finding import MarkedFinding
from nodegauge.model.repair import AuditEntry

MONDAY = datetime(2026, 3, 2, 7, tzinfo=UTC)


def at(hours):
    return None if hours is None else MONDAY + timedelta(hours=hours)


def finding(nodes, since, until, effect, kind="slow-node", **more):
    marks = {"id": "1", "acknowledged": False, "muted": False, "muted_until": None, "note": None}
    return MarkedFinding(
        kind, "m", nodes, None, at(since), at(until), effect, "", "", **marks | more
    )


def week(findings, log=()):
    entries = [
        AuditEntry(place, at(hours), "m", "weekly", "agent", action, node, None)
        for place, (hours, action, node) in enumerate(log)
    ]
    return digest("m", findings, entries, {"good": 9}, MONDAY, at(168))


def test_a_week_worked_out_by_hand():
    told = week(
        [
            finding(["n1"], -100, 10, -0.2, id="old", repair="closed", repair_since=at(11)),
            finding(["n2"], 68, None, -0.1, id="new"),
            finding(["n3"], 0, None, -0.5, "suspect-node"),
            finding(["n4"], None, None, -0.5),
        ],
        [(100, "drain done", "n2"), (120, "resume done", "n2")],
    )
    assert (told.broke, told.repaired) == (["new"], ["old"])
    assert (told.slow_node_hours, told.drained_node_hours) == pytest.approx((2 + 8, 20))
    assert "not counting 1 with undated results" in told.text


hours = st.integers(-50, 220)
spells = st.tuples(st.sets(st.sampled_from("abc"), min_size=1), hours, hours, st.integers(2, 90))


@given(st.lists(spells, max_size=40))
def test_lost_hours_equal_a_count_hour_by_hour_and_the_text_fits_a_screen(drawn):
    found = [
        finding(list(nodes), min(a, b), max(a, b), -loss / 100, repair="closed", repair_since=at(a))
        for nodes, a, b, loss in drawn
    ]
    counted = sum(
        max((-f.effect for f in found if node in f.nodes and f.since <= at(h) < f.until), default=0)
        for node in "abc"
        for h in range(168)
    )
    told = week(found)
    assert told.slow_node_hours == pytest.approx(counted)
    assert len(told.text.splitlines()) <= 24
    assert max(map(len, told.text.splitlines())) <= 80


def test_the_week_ends_on_monday_morning_by_the_sites_clocks():
    assert last_week("UTC", at(-1)) == (at(-336), at(-168))
    assert last_week("UTC", MONDAY) == last_week("UTC", at(167)) == (at(-168), MONDAY)
    since, until = last_week("Europe/Berlin", datetime(2026, 3, 31, tzinfo=UTC))
    assert (until.hour, until - since) == (5, timedelta(hours=167))
