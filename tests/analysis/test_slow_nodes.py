from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from nodegauge.analysis.analyze import analyze
from nodegauge.model.finding import Cause
from nodegauge.model.measurement import Measurement
from nodegauge.model.measurements_table import to_table
from nodegauge.simulator.machine import Noise
from nodegauge.simulator.scenarios import END
from tests.analysis.fleets import (
    DGEMM,
    LATENCY,
    TRIAD,
    day_of,
    findings_of,
    fleet,
    found,
    measured,
    named,
    undated,
)


def runs(*values, seconds_apart=7200):
    """A table from (node, value) pairs, one after another."""
    return to_table(
        Measurement("m", f"n{node + 1}", time, "stream", "triad", value, "B/s", "higher")
        for at, (node, value) in enumerate(values)
        for time in [END + timedelta(seconds=at * seconds_apart)]
    )


def test_a_drop_of_three_percent_is_found_inside_the_fleets_spread():
    made = fleet(noise=Noise(node=0.02, run=0.004, disturbed=0))
    made.slow(7, -0.03, since=18)
    (finding,) = found(made)
    assert named([finding]) == [("slow-node", 7)]
    assert day_of(finding.since, made) == pytest.approx(18.9, abs=0.2)
    assert finding.effect == pytest.approx(-0.03, abs=0.006)
    assert finding.until is None


def test_a_node_that_was_always_three_percent_low_is_no_finding():
    made = fleet(noise=Noise(node=0.003, run=0.002, disturbed=0))
    made.slow(7, -0.03)
    assert found(made) == []


def test_a_drop_too_small_to_matter_is_no_finding_however_clear():
    made = fleet(days=80, noise=Noise(run=0.0005, day=0, disturbed=0))
    made.slow(7, -0.012, since=40)
    assert found(made) == []


def test_one_bad_run_is_a_suspect_until_the_next_is_good():
    made = fleet()
    made.slow(3, -0.2, since=29)
    made.slow(9, -0.2, since=28, until=29)
    assert named(found(made)) == [("suspect-node", 3)]


def test_a_clock_that_is_years_ahead_does_not_age_the_other_nodes_suspicion():
    sweep = runs((0, 100.0), (1, 101.0), (2, 99.5), (3, 45.0))
    ahead = runs((4, 100.0)).with_columns(pl.col("time") + timedelta(days=3000))
    assert named(findings_of(pl.concat([sweep, ahead]))) == [("suspect-node", 3)]


def test_a_repair_ends_the_finding():
    made = fleet()
    made.slow(3, -0.1, since=10, until=20)
    (finding,) = found(made)
    assert [round(day_of(time, made)) for time in (finding.since, finding.until)] == [11, 21]
    assert "recovered" in finding.advice


def test_several_slow_nodes_do_not_hide_each_other():
    made = fleet(size=32, noise=Noise(node=0.018, disturbed=0))
    for node in range(4):
        made.slow(node, -0.12)
    assert named(found(made)) == [("slow-node", node) for node in range(4)]


def test_nodes_that_fail_on_one_day_by_different_amounts_are_slow_nodes():
    made = fleet(size=200)
    for at in range(12):
        made.slow(at * 16, -0.04 - 0.02 * at, since=15)
    assert named(found(made)) == [("slow-node", at * 16) for at in range(12)]


def test_a_node_that_decays_gradually_is_found():
    made = fleet(days=60)
    made.speed["memory"] -= made.rows([5]) * made.day / 60 * 0.07
    assert named(found(made)) == [("slow-node", 5)]


def test_retests_confirm_a_suspect_in_a_fleet_of_four_and_then_clear_it():
    sweep = [(0, 100.0), (1, 101.0), (2, 99.5), (3, 45.0)]
    retests, repaired = [(3, 52.0), (3, 40.0)], [(3, 100.2), (3, 99.1), (3, 100.9)]
    assert named(findings_of(runs(*sweep))) == [("suspect-node", 3)]
    assert findings_of(runs(*sweep, (3, 100.0))) == []
    assert named(findings_of(runs(*sweep, retests[0]))) == [("slow-node", 3)]
    for count in (2, 3):
        (ended,) = findings_of(runs(*sweep, *retests, *repaired[:count]))
        assert (ended.kind, ended.until) == ("slow-node", END + timedelta(hours=12))


def test_retesting_only_the_suspects_of_a_sweep_moves_no_baseline():
    rng = np.random.default_rng(1)
    levels = rng.normal(100, 1.2, 300)
    slow = range(10)
    first = [(n, level * (0.8 if n < 30 else 1)) for n, level in enumerate(levels)]
    again = [(n, levels[n] * (0.8 if n in slow else 1) + rng.normal(0, 0.3)) for n in range(30)]
    once_more = [(n, value * 1.001) for n, value in again if n in slow]
    assert named(findings_of(runs(*first, *again, *once_more))) == [("slow-node", n) for n in slow]


def test_an_undated_sweep_with_repeats_confirms_a_slow_node():
    made = fleet(days=3)
    made.slow(11, -0.15)
    (finding,) = findings_of(undated(measured(made)))
    assert (named([finding]), finding.since, finding.until) == ([("slow-node", 11)], None, None)


def test_a_result_sent_twice_confirms_nothing():
    sweep = runs((0, 100.0), (1, 101.0), (2, 99.5), (3, 45.0))
    assert named(findings_of(pl.concat([sweep, sweep]))) == [("suspect-node", 3)]


def test_a_node_without_peers_is_held_against_its_past():
    made = fleet(size=1)
    made.slow(0, -0.06, since=20)
    assert named(found(made)) == [("slow-node", 0)]


def test_a_slow_device_is_named_and_a_socket_that_is_slower_everywhere_is_not():
    made = fleet(size=12, parts=("device", 4))
    made.speed["memory"] -= 0.08 * (made.part == 0)
    made.slow(5, -0.12, part=2)
    (finding,) = found(made)
    assert (finding.nodes, finding.parts) == (["n0006"], ["device 2"])
    assert "device 2" in finding.summary


def test_peers_are_the_nodes_with_the_same_cpu():
    made = fleet()
    made.label("cpu", "older", made.rows([0, 1, 2]))
    made.speed["memory"] -= 0.3 * made.rows([0, 1, 2])
    assert found(made) == []


def test_results_on_a_busy_node_do_not_accuse_its_hardware():
    made = fleet()
    made.slow(4, -0.3, since=20, cause=("context.busy", "true"))
    assert named(found(made)) == [("busy-node", 4)]


@pytest.mark.parametrize(
    ("bound", "metrics", "advice"),
    [("compute", ["flops"], "cooling"), ("memory", ["latency", "triad"], "DIMMs")],
)
def test_one_fault_is_one_finding_and_its_pattern_sharpens_the_advice(bound, metrics, advice):
    made = fleet()
    made.slow(4, -0.1, since=15, bound=bound)
    (finding,) = found(made, [TRIAD, DGEMM, LATENCY])
    assert sorted(one.metric for one in finding.evidence) == metrics
    assert all(one.effect == pytest.approx(-0.1, abs=0.01) for one in finding.evidence)
    assert advice in finding.advice
    assert "is normal" in finding.advice


def test_the_cause_is_what_changed_on_this_node_and_not_on_all():
    made = fleet()
    made.update("kernel", "6", day=15)
    made.slow(4, -0.1, since=15, cause=("bios", "2"))
    (finding,) = found(made)
    assert finding.causes == [Cause("bios", "1", "2")]


def test_a_node_whose_spread_is_the_fault_is_noisy_and_not_slow():
    made = fleet()
    made.noisy(6, 0.04)
    rows = made.rows([9])
    made.speed["memory"][rows] -= 0.12 * (np.arange(rows.sum()) % 3 == 1)
    assert named(found(made)) == [("noisy-node", 6), ("noisy-node", 9)]


def test_too_little_data_is_not_called_healthy():
    (little,) = analyze(runs((0, 100.0), (1, 50.0)))
    assert (little.assessment.state, little.findings) == ("too-little-data", [])
    (enough,) = analyze(measured(fleet()))
    assert (enough.assessment.state, enough.assessment.nodes_judged) == ("healthy", 40)


def test_a_machine_with_a_grossly_slow_suspect_is_not_called_healthy():
    peers = [(node, 100.0 + node % 3) for node in range(1, 20)]
    states = [analyze(runs((0, value), *peers))[0].assessment.state for value in (85.0, 45.0)]
    assert states == ["healthy", "attention"]
