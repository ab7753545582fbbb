import polars as pl
import pytest

from nodegauge.analysis.observations import windows
from tests.analysis.fleets import day_of, findings_of, fleet, measured, named


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that 60 nodes fill a window in 102 days, as a large fleet does."""
    monkeypatch.setattr(windows, "SMALLEST_BLOCK", 100)


def test_a_fault_keeps_its_start_through_windows_that_never_saw_it_healthy():
    made = fleet(size=60, days=330)
    made.slow(1, -0.03, since=20)
    made.slow(2, -0.1, since=60, until=250)
    made.noisy(3, 0.04)
    made.split(range(40, 60), -0.12, None, None)
    findings = findings_of(measured(made))
    assert named(findings) == [
        ("noisy-node", 3),
        ("slow-node", 1),
        ("slow-node", 2),
        ("split", *range(40, 60)),
    ]
    spans = {
        one.nodes[0]: [time and round(day_of(time, made)) for time in (one.since, one.until)]
        for one in findings
    }
    assert (spans["n0002"], spans["n0003"]) == ([21, None], [61, 251])


@pytest.mark.parametrize("day", [66, 70, 84, 85, 86, 100, 103])
def test_a_change_near_the_edge_of_a_window_is_reported_once(day):
    made = fleet(size=60, days=240)
    made.change(-0.02, day)
    made.change(-0.08, day + 68, nodes=range(8, 24))
    assert named(findings_of(measured(made))) == [("change",), ("change", *range(8, 24))]


def test_a_drift_longer_than_a_window_is_one_change():
    made = fleet(size=60, days=300)
    made.change(-0.08, 40, drift=200)
    (change,) = findings_of(measured(made))
    assert change.effect == pytest.approx(-0.08, abs=0.01)


def test_a_drained_node_stays_slow_though_it_sends_nothing():
    made = fleet(size=60, days=300)
    made.slow(1, -0.2, since=20)
    drained = (pl.col("node") == "n0002") & (pl.col("time") > made.machine.time(30))
    (finding,) = findings_of(measured(made).filter(~drained))
    assert (named([finding]), finding.until) == ([("slow-node", 1)], None)
