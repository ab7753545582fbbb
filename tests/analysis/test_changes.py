import numpy as np
import pytest

from benchmarks.findings.scoring import table_of
from nodegauge.model.finding import Cause
from nodegauge.simulator.machine import Noise
from nodegauge.simulator.network import Probe
from tests.analysis.fleets import (
    DGEMM,
    TRIAD,
    day_of,
    findings_of,
    fleet,
    found,
    machine,
    named,
)


def test_a_step_of_one_percent_is_one_change_for_all_series():
    made = fleet()
    made.change(-0.01, 15, cause=("kernel", "6"))
    (change,) = found(made, [TRIAD, DGEMM])
    assert (change.kind, change.nodes, len(change.evidence)) == ("change", [], 2)
    assert change.effect == pytest.approx(-0.01, abs=0.002)
    assert day_of(change.since, made) == pytest.approx(15.7, abs=0.1)
    assert change.causes == [Cause("kernel", "5", "6")]


def test_the_cause_of_a_roll_out_is_the_key_that_changed_with_it_node_by_node():
    made = fleet(size=80)
    made.change(-0.06, 12, rollout=7, cause=("kernel", "6"))
    made.update("microcode", "b", 12, rollout=7)
    made.update("bios", "2", 24)
    made.keys["context.room_temperature"] = made.machine.rng.integers(18, 24, len(made.day))
    (change,) = found(made)
    assert change.causes == [Cause("kernel", "5", "6")]
    assert 12 <= day_of(change.since, made) <= 15
    assert change.effect == pytest.approx(-0.06, abs=0.005)


def test_a_roll_out_under_way_accuses_no_node():
    made = fleet(size=120)
    made.change(-0.06, 25, rollout=14, cause=("kernel", "6"))
    kinds = [finding.kind for finding in found(made)]
    assert [kind for kind in kinds if kind != "suspect-node"] == ["change"]


def test_a_drift_is_one_change():
    made = fleet(days=90)
    made.change(-0.04, 20, drift=60)
    (change,) = found(made)
    assert change.effect == pytest.approx(-0.04, abs=0.005)
    assert "gradually" in change.summary


def test_the_new_level_becomes_the_baseline():
    made = fleet()
    made.change(-0.1, 10, nodes=range(8, 24))
    made.slow(10, -0.04, since=22)
    assert named(found(made)) == [("change", *range(8, 24)), ("slow-node", 10)]


def test_one_sweep_after_maintenance_shows_a_large_change():
    for days in (2, 20):
        made = fleet(days=days)
        made.change(-0.08, days - 1, cause=("bios", "2"))
        (change,) = found(made)
        assert (change.kind, change.causes) == ("change", [Cause("bios", "1", "2")])


def test_a_change_that_is_undone_ends():
    made = fleet(days=60)
    made.change(-0.05, 15)
    made.change(0.0526, 40)
    back, first = found(made)
    assert (first.effect < 0 < back.effect, first.until, back.until) == (True, back.since, None)


def test_two_populations_are_one_split_with_the_context_that_separates_them():
    made = fleet(size=80)
    made.label("context.dimm", "A")
    made.split(range(0, 80, 4), -0.05, ("context.dimm", "B"), "memory")
    made.slow(1, -0.15)
    findings = found(made)
    assert named(findings) == [("slow-node", 1), ("split", *range(0, 80, 4))]
    assert findings[1].causes == [Cause("dimm", "A", "B")]
    assert findings[1].effect == pytest.approx(-0.05, abs=0.01)


def test_a_split_needs_neither_context_nor_history():
    made = fleet(size=80, days=1)
    made.split(range(0, 80, 4), -0.12, None, None)
    assert named(found(made)) == [("split", *range(0, 80, 4))]


def lone(days, noise, shape, seed=0):
    probe = Probe(machine(1, days, seed), 1, 0, noise)
    shape(probe)
    probe.measure("application", [("time", "s", 600, 0)], {})
    return probe, findings_of(table_of(probe.machine))


def test_a_lone_series_has_its_steps_dated_and_a_longer_time_is_worse():
    def steps(probe):
        probe.step(-0.1, 70)
        probe.step(0.25, 150)

    probe, findings = lone(220, Noise(run=0.02, disturbed=0.03), steps)
    findings.sort(key=lambda finding: finding.since)
    assert [day_of(one.since, probe) for one in findings] == pytest.approx([70.8, 150.8], abs=1.2)
    assert [one.effect for one in findings] == pytest.approx([-0.1, 0.25], abs=0.025)


def test_slow_wander_is_not_a_change_a_week():
    def wander(probe):
        kicks = probe.machine.rng.normal(0, 0.004, len(probe.day))
        probe.level += np.convolve(kicks, 0.95 ** np.arange(100))[: len(kicks)]

    counts = [len(lone(365, Noise(run=0.004), wander, seed)[1]) for seed in range(10)]
    assert sum(counts) <= 15
