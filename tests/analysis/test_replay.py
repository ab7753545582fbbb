from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.findings.scoring import table_of
from benchmarks.findings.verdicts import Year, in_service, score_year
from nodegauge.analysis.analyze import analyze, replay_table
from nodegauge.analysis.observations import windows
from nodegauge.model.measurements_table import to_table
from nodegauge.model.verdict import Drain, Policy, most_at_once
from nodegauge.simulator.network import PairSweeps
from nodegauge.simulator.service import SharedService
from tests.analysis.fleets import CALM, machine
from tests.analysis.situations import HOUR, START, daily, result


def assert_agrees_with_analyze(table, policy, moments):
    drains = replay_table(table, policy).drains
    edges = {time for one in drains for time in (one.time, one.until) if time}
    for moment in {*moments, *edges, *(time - timedelta(seconds=1) for time in edges)}:
        if (known := table.filter(pl.col("time") <= moment)).height:
            (analysis,) = analyze(known, policy)
            drained = {one.node for one in analysis.verdicts if one.verdict == "drain"}
            spells = (d for d in drains if d.time <= moment and (not d.until or moment < d.until))
            assert drained == {one.node for one in spells}, moment
            assert drained <= {n for one in analysis.findings if not one.until for n in one.nodes}
    return drains


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_at_any_moment_it_agrees_with_analyze_of_the_results_up_to_then(seed):
    """Two series of unlike pace, racks, retests, silences and a change, in several windows."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([4, 9, 24]))
    since, lasts, loss = (
        rng.uniform(0, 70, size),
        rng.uniform(2, 30, size),
        rng.uniform(0.04, 0.6, size),
    )
    fails, silent, step = rng.random(size) < 0.25, rng.random(size) < 0.2, rng.uniform(-0.2, 0.2)

    def effect(node, day):
        if silent[node] and day > since[node] + 6:
            return None
        broken = fails[node] and since[node] < day < since[node] + lasts[node]
        return (1 + step * (day > 45)) * (1 - loss[node] * broken) * (
            1 - 0.2 * (rng.random() < 0.03)
        ) - 1

    def keys(node, day):
        return {"rack": node // 4} | ({"partition": node % 2} if day > 30 and size > 9 else {})

    rows = daily(size, 80, effect, keys, seed=seed)
    rows += daily(size, 80, effect, keys, metrics=("copy",), seed=seed)[::3]
    for node in np.flatnonzero(fails):
        days = since[node] + np.cumsum(rng.uniform(0.1, 1.5, 8)) * HOUR
        rows += [result(node, day, 1 + effect(node, day), **keys(node, day)) for day in days]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("SMALLEST_BLOCK", 20), ("MOST_PER_UNIT", 12)):
            patch.setattr(windows, name, value)
        moments = [START + timedelta(days=day) for day in rng.uniform(0, 80, 3)]
        assert_agrees_with_analyze(
            to_table(rows), Policy(occasions=int(rng.integers(2, 5))), moments
        )


def test_a_spell_runs_from_the_fourth_bad_occasion_to_the_first_good_one():
    rows = daily(10, 20, lambda n, day: -0.2 * ((n == 3 and 5 < day < 12) or (n == 4 and day > 15)))
    replay = replay_table(to_table(rows))
    days = [
        (d.node, (d.time - START).days, d.until and (d.until - START).days) for d in replay.drains
    ]
    assert days == [("n3", 8, 12), ("n4", 18, None)]
    assert replay.node_years == pytest.approx(10 * 19 / 365.25, rel=0.01)
    assert "behind its 9 peers in stream triad, in its last 4 tests" in replay.drains[0].reason


def test_a_repair_seen_in_one_series_ends_a_drain_that_another_never_tested_again():
    def effect(node, day):
        return -0.3 * (node == 3 and day < 8)

    rows = daily(10, 12, effect) + daily(10, 6, effect, metrics=("copy",))
    (drain,) = assert_agrees_with_analyze(to_table(rows), Policy(), [])
    assert (drain.until - START).days == 8


def test_a_slow_card_is_drained_and_neither_its_partners_nor_those_behind_a_slow_switch():
    pairs = PairSweeps(machine(64, days=10), sweeps=10, peers=2, noise=CALM)
    pairs.slow_nic(5, -0.4, since=3)
    pairs.slow_switch(4, -0.3, since=2, uplink_only=True)
    pairs.slow_switch(6, -0.3, since=2)
    pairs.measure()
    drains = assert_agrees_with_analyze(table_of(pairs.machine), Policy(), [])
    assert [one.node for one in drains] == ["n0006"]


def test_half_a_year_in_service_drains_every_fault_in_a_day_and_no_sound_node():
    year = Year()
    score_year(in_service(400, 180, 0, SharedService(faults=0.1)), 2, year)
    assert (year.false, year.in_time, year.faults) == (0, 20, 20)
    assert year.least_good >= 0.95


def test_the_peak_counts_no_drain_that_ended_as_another_began():
    days = [START + timedelta(days=day) for day in range(4)]
    spells = [(days[0], days[1]), (days[1], None), (days[2], days[3])]
    assert most_at_once([Drain("m", "n", *spell, "") for spell in spells]) == 2
    assert most_at_once([]) == 0
