"""Who caused a spell: jobs, applications and the clock."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.findings import jobs
from nodegauge.analysis.neighbours.recurrence import find_patterns
from nodegauge.model.finding import Cause
from nodegauge.simulator.machine import Noise
from nodegauge.simulator.network import Probe
from nodegauge.simulator.workload import HOUR, SimulatedWorkload
from tests.analysis.fleets import machine

STORMS = (2.3, 7.9, 11.2, 16.6)


def scene(days=20, benchmark="canary", tags=None):
    load = SimulatedWorkload(machine(128, days))
    probe = Probe(load.machine, HOUR / 2, 8, Noise(run=0.02, disturbed=0))

    def spells():
        probe.measure(benchmark, [("bandwidth", "B/s", 1e10, 1)], tags or {})
        return sorted(jobs.findings_of(load), key=lambda one: one.since)

    return load, probe, spells


def storms(load, probe, name="fft", days=STORMS):
    for day in days:
        load.add(name, range(32, 64), day, day + 4 * HOUR)
    load.congest(probe, name, -0.4)


@pytest.mark.parametrize(("benchmark", "tags"), [("canary", {}), ("ior", {"file_system": "work"})])
def test_an_application_whose_runs_are_the_spells_is_named_in_causes_only(benchmark, tags):
    load, probe, spells = scene(benchmark=benchmark, tags=tags)
    storms(load, probe)
    load.fill(400, 12)
    probe.spell(-0.4, 13.5, 13.7)
    found = spells()
    named = [Cause("job_name", None, "fft")]
    assert [one.causes for one in found] == [named, named, named, [], named]
    first = found[0]
    assert (first.suspects[0].job.name, first.suspects[0].fit) == ("fft", 1)
    assert "ran in 4 of 5 spells" in first.summary
    assert "fft" not in repr(first.anonymous())
    assert first.anonymous().causes == [Cause("job", None, first.suspects[0].job.id)]
    during = [run for run in load.runs if run.start < 2.3 + 3.5 * HOUR and run.end > 2.3 + HOUR / 2]
    assert len(during) <= first.jobs_during <= len(during) + 3
    assert found[3].suspects and "may be chance" in found[3].advice


def test_one_job_alone_is_named_by_its_id():
    load, probe, spells = scene()
    storms(load, probe, days=STORMS[:1])
    load.fill(300, 12)
    assert [one.causes for one in spells()] == [[Cause("job", None, str(load.runs[0].id))]]


def test_an_application_that_always_runs_explains_nothing():
    load, probe, spells = scene()
    for day in np.arange(0, 20, 4 * HOUR):
        load.add("weather", range(64), day, day + 4 * HOUR)
    for day in (3, 8, 14):
        probe.spell(-0.4, day, day + 4 * HOUR)
    assert [(one.causes, one.suspects[0].job.name) for one in spells()] == [([], "weather")] * 3


def test_two_applications_that_always_run_together_are_suspects_and_neither_is_named():
    load, probe, spells = scene()
    storms(load, probe)
    for day in STORMS:
        load.add("twin", range(64, 96), day, day + 4 * HOUR)
    for spell in spells():
        assert (spell.causes, {one.job.name for one in spell.suspects}) == ([], {"fft", "twin"})


def test_a_job_on_the_probes_switches_ranks_above_one_elsewhere():
    load, probe, spells = scene()
    probe.nodes = ["n[0001-0008]"] * len(probe.day)
    for nodes in (range(64, 100), range(4, 20)):
        load.add(f"on{nodes[0]}", nodes, 5, 5.2)
    probe.spell(-0.4, 5, 5.2)
    load.tell_switches()
    (spell,) = spells()
    assert [(s.job.name, s.shares_switch) for s in spell.suspects] == [
        ("on4", True),
        ("on64", False),
    ]


def test_a_short_listing_does_not_make_a_common_application_look_rare():
    load, probe, spells = scene(days=200)
    for day in np.arange(198, 200, 3 * HOUR):
        load.add("often", range(64), day, day + 2 * HOUR)
        load.add("other", range(64, 70), day + HOUR, day + 1.6 * HOUR)
    probe.spell(-0.4, 199, 199 + 2 * HOUR)
    assert [one.causes for one in spells()] == [[]]


def test_spells_that_begin_by_the_clock_say_so():
    load, probe, spells = scene()
    for day in range(2, 18, 3):
        probe.spell(-0.4, day + 2 * HOUR, day + 5 * HOUR)
    load.add("any", [1], 1, 1.1)
    assert {one.recurs for one in spells()} <= {
        f"between 0{h}:00 and 0{h + 2}:00 UTC" for h in (1, 2)
    }


@given(st.integers(0, 10**6))
@settings(max_examples=10)
def test_the_first_of_a_month_is_found_among_spells_at_random(seed):
    days = [datetime.fromisoformat("2025-01-01T05:00Z") + timedelta(days=n) for n in range(365)]
    firsts = [at for at, day in enumerate(days) if day.day == 1][:6]
    starts = np.array([*firsts, *np.random.default_rng(seed).choice(365, 6, replace=False)])
    found = find_patterns(np.array([day.timestamp() for day in days]), starts)
    assert [one.when for one in found] == ["on the 1st of a month"]


@pytest.mark.parametrize("planted", [True, False])
def test_among_1500_jobs_only_a_planted_aggressor_is_named(planted):
    outcomes = [jobs.aggressor(seed, planted) for seed in range(3)]
    assert [(one.named, one.innocent) for one in outcomes] == [(planted, False)] * 3
