import numpy as np
import polars as pl
import pytest

from benchmarks.findings.scoring import table_of
from nodegauge.simulator.machine import Noise
from nodegauge.simulator.network import PairSweeps, Probe
from tests.analysis.fleets import CALM, day_of, findings_of, machine, named, undated

METRICS = [("bandwidth", "B/s", 1e10, 1), ("latency", "s", 2e-6, 1)]


def blamed(pairs, **options):
    pairs.measure(**options)
    return findings_of(table_of(pairs.machine))


def test_slow_cards_and_switches_are_named_together_and_no_partner_is_accused():
    pairs = PairSweeps(machine(64), sweeps=1, peers=6, noise=CALM)
    pairs.slow_switch(1, -0.2)
    pairs.slow_switch(2, -0.3, uplink_only=True)
    for node in (10, 40, 41):
        pairs.slow_nic(node, -0.5)
    findings = blamed(pairs)
    assert [n for n in named(findings) if n[0] == "slow-nic"] == [
        ("slow-nic", node) for node in (10, 40, 41)
    ]
    switches = {one.switch: one.effect for one in findings if one.kind == "slow-switch"}
    assert switches == pytest.approx({"sw02": -0.2, "sw03": -0.3}, abs=0.02)


def test_one_slow_switch_of_four_is_named_without_dates():
    pairs = PairSweeps(machine(32), sweeps=1, peers=12, noise=CALM)
    pairs.slow_switch(3, -0.25)
    pairs.measure()
    (finding,) = findings_of(undated(table_of(pairs.machine)))
    assert (finding.kind, finding.switch, finding.nodes) == ("slow-switch", "sw04", [])


def test_a_card_that_was_replaced_has_a_start_and_an_end():
    pairs = PairSweeps(machine(32, days=12), sweeps=12, peers=2, noise=CALM)
    pairs.slow_nic(5, -0.3, since=4, until=8)
    (finding,) = blamed(pairs)
    days = [day_of(time, pairs) for time in (finding.since, finding.until)]
    assert (named([finding]), days) == ([("slow-nic", 5)], pytest.approx([4.9, 8.9], abs=0.1))


@pytest.mark.parametrize("size", [11, 16, 40])
def test_switches_that_nobody_named_accuse_no_node(size):
    pairs = PairSweeps(machine(size), sweeps=1, peers=30, noise=CALM)
    assert blamed(pairs, name_switches=False) == []


def probe(width=8, every=1 / 24, size=64):
    return Probe(machine(size, days=20), every, width, Noise(run=0.02))


@pytest.mark.parametrize("width", [0, 8])
def test_a_passing_slowdown_is_one_spell_with_a_start_and_an_end(width):
    made = probe(width)
    made.working_hours(0.03)
    made.spell(-0.4, 7, 7.5)
    made.measure("canary", METRICS, {})
    (spell,) = findings_of(table_of(made.machine))
    assert (spell.kind, spell.nodes, len(spell.evidence)) == ("contention", [], 2)
    days = [day_of(time, made) for time in (spell.since, spell.until)]
    assert days == pytest.approx([7, 7.5], abs=0.05)


@pytest.mark.parametrize(("benchmark", "size"), [("ior", 1), ("ior", 6), ("site-test", 64)])
def test_a_spell_is_not_the_fault_of_the_single_nodes_that_ran_the_probe(benchmark, size):
    made = probe(width=1, size=size)
    made.noise = Noise(run=0.02, disturbed=0)
    made.spell(-0.4, 7, 7.5)
    made.measure(benchmark, METRICS[:1], {})
    assert named(findings_of(table_of(made.machine))) == [("contention",)]


def test_a_slowdown_that_still_holds_is_contention_at_first_and_then_a_change():
    made = probe()
    made.step(-0.3, 12)
    made.measure("canary", METRICS, {})
    table = table_of(made.machine)
    (early,) = findings_of(table.filter(pl.col("time") < made.machine.time(12.5)))
    assert (early.kind, early.until) == ("contention", None)
    for day in np.arange(14.5, 20):
        (later,) = findings_of(table.filter(pl.col("time") < made.machine.time(day)))
        assert (later.kind, later.since) == ("change", early.since)
