"""Blame from results of many nodes."""

import math
import random
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.findings import jobs
from nodegauge.analysis.analyze import replay_table
from nodegauge.analysis.observations import windows
from nodegauge.model.hostlist import compress
from nodegauge.model.measurement import Measurement
from nodegauge.model.measurements_table import to_table
from tests.analysis.situations import START, analyzed, daily, kinds, reason
from tests.analysis.situations import given as with_verdict


def run(nodes, hour, speed, benchmark="lammps", **context):
    names, time = compress(f"n{node}" for node in nodes), START + timedelta(hours=hour)
    context = {key: str(value) for key, value in context.items()}
    return Measurement("m", names, time, benchmark, "time", 100 / speed, "s", "lower", {}, context)


def runs(count, team, speed, seed=0, **more):
    """`team(dice, last)` draws each hour's nodes, and `speed(nodes, hour)` is its true speed."""
    dice, nodes, rows = random.Random(seed), [], []
    for hour in range(count):
        nodes = team(dice, nodes)
        noise = math.exp(dice.gauss(0, 0.015))
        rows.append(run(nodes, hour, speed(nodes, hour) * noise, job=hour, **more))
    return rows


def any_eight(dice, _):
    return dice.sample(range(64), 8)


def inherited(dice, last):
    kept = dice.sample(last, 6) if last and dice.random() < 0.75 else []
    return kept + dice.sample([node for node in range(128) if node not in kept], 8 - len(kept))


def one_block(dice, _):
    first = 8 * dice.randrange(8)
    return list(range(first, first + 8))


def with_node_7(nodes, _):
    return 0.7 if 7 in nodes else 1


def placed(path):
    """A result of each node that only tells where it is."""
    return [
        Measurement("m", f"n{node}", START, "idle", "power", 90, "W", "neither", {}, context)
        for node in range(64)
        for context in [{"switch": path(node).split(".")[-1], "switch_path": path(node)}]
    ]


@pytest.mark.parametrize("team", [any_eight, inherited])
def test_the_node_in_the_slow_runs_is_named_and_watched_and_there_is_no_spell(team):
    analysis = analyzed(runs(600, team, with_node_7))
    (finding,) = analysis.findings
    assert (finding.kind, finding.nodes, finding.until) == ("slow-in-jobs", ["n7"], None)
    assert finding.effect == pytest.approx(-0.3, abs=0.02)
    assert (with_verdict(analysis, "watch"), with_verdict(analysis, "drain")) == ([7], [])
    assert [one.node for one in analysis.verdicts if one.retest] == ["n7"]


def test_undated_runs_name_it_too():
    rows = [replace(row, time=None) for row in runs(300, any_eight, with_node_7)]
    assert [one.nodes for one in analyzed(rows).findings] == [["n7"]]


def test_two_nodes_and_a_spell_are_told_apart_and_dated():
    def speed(nodes, hour):
        faults = [(7 in nodes, 0.7), (30 in nodes and 200 <= hour < 500, 0.8)]
        return min([1, *(s for holds, s in faults if holds)]) * (0.6 if 80 <= hour < 92 else 1)

    found = {
        one.nodes[0] if one.nodes else None: one
        for one in analyzed(runs(700, any_eight, speed)).findings
    }
    assert {node: one.kind for node, one in found.items()} == {
        "n7": "slow-in-jobs",
        "n30": "slow-in-jobs",
        None: "contention",
    }
    hours = [
        (time - START) / timedelta(hours=1) for time in (found["n30"].since, found["n30"].until)
    ]
    assert hours == pytest.approx([208, 508], abs=20)


@given(st.integers(0, 10**6))
@settings(max_examples=12)
def test_sizes_spells_and_a_change_of_all_accuse_no_node(seed):
    def team(dice, last):
        return (
            inherited(dice, last * (len(last) == 8)) if dice.random() < 0.8 else [*range(96, 128)]
        )

    def speed(nodes, hour):
        return len(nodes) ** -0.2 * (0.6 if hour % 90 < 7 else 1) * (0.85 if hour > 300 else 1)

    assert set(kinds(analyzed(runs(400, team, speed, seed)))) <= {"contention", "change"}


def test_a_spell_whose_runs_all_held_one_node_does_not_clear_it():
    rows = runs(100, lambda dice, _: dice.sample(range(8, 64), 8), lambda *_: 1)
    rows += [run([7, *range(8 * at, 8 * at + 7)], 99 + at, 0.6) for at in (1, 2, 3)]
    (spell,) = analyzed(rows).findings
    assert spell.kind == "contention" and "n7 took part in each of its runs" in spell.advice


def test_a_test_of_its_own_takes_over():
    own = daily(64, 25, lambda node, _: -0.25 * (node == 7))
    analysis = analyzed(runs(600, one_block, with_node_7) + own)
    assert (kinds(analysis), with_verdict(analysis, "watch", "drain")) == (["slow-node"], [7])


def test_a_canary_that_names_its_two_switches_blames_the_slow_one_and_not_the_machine():
    dice, rows = random.Random(1), []
    for hour in range(500):
        ends = dice.sample(range(8), 2)
        nodes = [8 * end + at for end in ends for at in dice.sample(range(8), 4)]
        speed = dice.gauss(1, 0.02) * (0.5 if 3 in ends and hour > 250 else 1)
        rows.append(
            run(nodes, hour, speed, "canary", switch=f"s{ends[0]}", peer_switch=f"s{ends[1]}")
        )
    analysis = analyzed(rows)
    assert [(one.kind, one.switch) for one in analysis.findings] == [("slow-switch", "s3")]
    assert with_verdict(analysis, "watch") == list(range(24, 32))


@pytest.mark.parametrize("only_uplinks", [False, True])
def test_a_group_above_the_leaves_can_be_blamed(only_uplinks):
    def speed(nodes, _):
        inside = [16 <= node < 32 for node in nodes]
        return 0.6 if any(inside) and not (only_uplinks and all(inside)) else 1

    def team(dice, _):
        return [8 * leaf + dice.randrange(8) for leaf in dice.sample(range(8), 2)]

    rows = runs(400, team, speed, benchmark="canary") + placed(
        lambda n: f"top.g{n // 16}.s{n // 8}"
    )
    analysis = analyzed(rows)
    assert [(one.kind, one.switch) for one in analysis.findings] == [("slow-switch", "g1")]
    assert with_verdict(analysis, "watch") == list(range(16, 32))


def test_a_fault_is_one_finding_across_windows(monkeypatch):
    monkeypatch.setattr(windows, "SMALLEST_BLOCK", 150)
    (finding,) = analyzed(runs(1500, any_eight, with_node_7)).findings
    assert (finding.nodes, finding.until) == (["n7"], None)
    assert finding.since < START + timedelta(days=3)


def split_until_done(speed, benchmark):
    """Runs whatever the finding asks for, as a campaign of canaries would."""
    rows, dice, counts = (
        runs(200, one_block, with_node_7, benchmark=benchmark),
        random.Random(2),
        [],
    )
    if benchmark != "canary":
        rows += runs(30, lambda dice, _: dice.sample(range(8, 64), 8), speed, benchmark="canary")
    while half := (analysis := analyzed(rows)).findings[0].to_split:
        counts.append(len(analysis.findings[0].nodes))
        nodes = [int(name[1:]) for name in half] + dice.sample(range(8, 64), 8 - len(half))
        rows.append(run(nodes, 200 + len(counts), speed(nodes, 0), "canary", split="true"))
        assert len(counts) < 20
    return analysis, counts, rows


@pytest.mark.parametrize("benchmark", ["canary", "lammps"])
def test_splits_leave_one_of_eight_and_then_drain_it_as_the_replay_says(benchmark):
    analysis, counts, rows = split_until_done(with_node_7, benchmark)
    assert counts[0] == 8 and sum(count > 1 for count in counts) <= 2 * 3
    assert (with_verdict(analysis, "drain"), with_verdict(analysis, "watch")) == ([7], [])
    assert "30% behind" in reason(analysis, 7)
    (drain,) = replay_table(to_table(rows)).drains
    assert (drain.node, drain.time, drain.until) == ("n7", rows[-1].time, None)
    assert with_verdict(analyzed(rows[:-1]), "drain") == []
    repaired = run(range(7, 15), 300, 1, "canary")
    assert with_verdict(analyzed([*rows, repaired]), "drain") == []


@pytest.mark.parametrize("speed", [lambda nodes, _: 0.7 if min(nodes) < 8 else 1, lambda *_: 1])
def test_a_cause_that_both_halves_share_or_that_the_canary_misses_is_laid_on_nobody(speed):
    analysis, counts, _ = split_until_done(speed, "lammps")
    assert (counts, with_verdict(analysis, "watch")) == ([8, 8], list(range(8)))


@pytest.mark.parametrize("planted", ["node", "switch", None])
def test_among_jobs_on_neighbouring_nodes_only_what_was_planted_is_named(planted):
    outcomes = [jobs.member(seed, planted) for seed in range(2)]
    assert [(one.named, one.innocent) for one in outcomes] == [(bool(planted), False)] * 2


@pytest.mark.parametrize("context", [{}, {"split": "true"}])
def test_equal_values_and_splits_alone_say_nothing(context):
    rows = [run(range(hour % 5, hour % 5 + 2), hour, 1, **context) for hour in range(30)]
    assert analyzed(rows).findings == []
