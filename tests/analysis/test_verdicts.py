"""`good` and `healthy` only with evidence; `drain` only when it is right."""

from dataclasses import replace

import numpy as np
import pytest

from nodegauge.model.finding import Cause, SensorReading
from nodegauge.model.verdict import Policy
from tests.analysis.situations import HOUR, analyzed, daily, given, kinds, reason, result


def retested(*speeds, apart=HOUR, node=3, **context):
    """A sound fleet, and then one node's further results. Its own level is the fleet's."""
    rows = daily(20, 6, spread=0.002)
    return rows + [result(node, 6 + at * apart, s, **context) for at, s in enumerate(speeds)]


@pytest.mark.parametrize(
    ("speeds", "verdict"),
    [
        ([0.8], "watch"),
        ([0.8, 0.8, 0.8], "watch"),
        ([0.8, 0.8, 0.8, 0.8], "drain"),
        ([0.8, 0.8, 0.8, 0.8, 1, 1], "good"),
        ([0.8, 0.8, 0.65, 0.65], "watch"),  # two disturbances in a row
        ([0.8, 0.8, 0.65, 0.65, 0.7], "drain"),
        ([0.8, 0.6, 0.8, 0.8], "drain"),  # one disturbance on top of a fault
        ([0.4, 0.3], "watch"),
        ([0.4, 0.3, 0.45], "drain"),
        ([0.96] * 9, "watch"),
        ([0.8, 1, 0.8, 1, 0.8, 0.8, 0.8, 0.8], "watch"),  # intermittent
        ([0] * 9, "watch"),
    ],
)
def test_what_a_run_of_hourly_results_comes_to(speeds, verdict):
    assert 3 in given(analyzed(retested(*speeds)), verdict)


def test_quick_retests_and_repeats_in_one_job_are_one_occasion():
    for rows in (retested(*[0.5] * 9, apart=HOUR / 12), retested(*[0.5] * 9, job=7)):
        analysis = analyzed(rows)
        assert (kinds(analysis), given(analysis, "drain")) == (["suspect-node"], [])


def test_a_job_id_that_never_changes_is_no_job():
    assert given(analyzed(retested(*[0.8] * 5, apart=1, job="nightly")), "drain") == [3]


def test_a_good_retest_clears_its_occasion():
    assert given(analyzed(retested(0.5, 0.5, 1, apart=HOUR / 12)), "good") == list(range(20))


def test_the_policy_sets_the_loss_the_occasions_and_their_spacing():
    rows = retested(0.85, 0.85, apart=HOUR / 6)
    quick = Policy(occasions=2, spacing=600)
    assert given(analyzed(rows, quick), "drain") == [3]
    assert given(analyzed(rows, replace(quick, smallest_loss=0.2)), "drain") == []


def test_only_a_drain_is_advised_as_one():
    advice = [analyzed(retested(*[0.8] * n)).findings[0].advice for n in (3, 4)]
    assert [text.startswith("Drain it") for text in advice] == [False, True]


def test_a_repaired_node_that_was_always_low_is_let_go():
    def effect(node, day):
        return -0.045 * (node == 3) - 0.2 * (node == 3 and 8 < day < 15)

    assert given(analyzed(daily(200, 18, effect, spread=0.002)), "drain") == []


@pytest.mark.parametrize(("size", "broken"), [(4, 1), (8, 3), (100, 40), (96, 48)])
def test_the_reference_holds_when_up_to_half_of_the_nodes_are_broken(size, broken):
    rng = np.random.default_rng(size)
    loss, since = rng.uniform(0.14, 0.4, size), rng.uniform(0, 50, size) * (size == 96)
    analysis = analyzed(daily(size, 60, lambda n, day: -loss[n] * (n < broken and day > since[n])))
    assert given(analysis, "drain") == list(range(broken))
    assert (set(kinds(analysis)), analysis.assessment.state) == ({"slow-node"}, "attention")


def racked(node, _):
    return {"rack": f"r{node // 16}"}


@pytest.mark.parametrize("since", [0, 20])
def test_a_slow_rack_is_one_finding_and_drains_only_a_node_that_is_far_worse(since):
    def effect(node, day):
        return -0.15 * (node // 16 == 2 and day > since) - 0.45 * (node == 40 and day > 24)

    analysis = analyzed(daily(160, 30, effect, racked))
    (group,) = (one for one in analysis.findings if one.kind == "slow-group")
    assert (group.rack, analysis.assessment.state) == ("r2", "attention")
    assert given(analysis, "watch", "drain") == list(range(32, 48))
    assert given(analysis, "drain") == [40]


def test_a_rack_that_is_measured_bit_by_bit_is_not_drained_meanwhile():
    rows = daily(160, 6, keys=racked)
    rows += [result(n, 6 + k * HOUR, 0.8, rack="r2") for n in (32, 33, 34) for k in range(5)]
    assert given(analyzed(rows), "drain") == []


def test_nodes_that_share_a_setting_share_its_cost():
    def keys(node, _):
        return {"bios": 2 if node < 5 else 1, "uptime": node}

    analysis = analyzed(daily(200, 8, lambda node, _: -0.2 * (node < 5), keys))
    assert (given(analysis, "watch"), given(analysis, "drain")) == (list(range(5)), [])


def test_many_nodes_at_half_speed_are_one_finding_that_asks_for_attention():
    analysis = analyzed(daily(64, 40, lambda node, day: -0.5 * (node % 8 == 0 and day > 30)))
    assert (kinds(analysis), analysis.assessment.state) == (["slow-group"], "attention")
    assert given(analysis, "watch") == list(range(0, 64, 8))


@pytest.mark.parametrize("size", [5, 100])
def test_a_machine_that_collapses_is_not_healthy_and_nobody_is_drained(size):
    analysis = analyzed(daily(size, 14, lambda _, day: -0.97 * (day > 7)))
    assert (analysis.assessment.state, len(given(analysis, "watch"))) == ("attention", size)


def test_the_first_nodes_tested_after_a_bad_update_are_not_drained():
    rows = daily(400, 6)
    rows += [result(n, 6 + (n / 4 + k) * HOUR, 0.3) for n in range(12) for k in range(4)]
    assert given(analyzed(rows), "drain") == []


def test_an_upgrade_does_not_drain_the_nodes_that_it_has_yet_to_reach():
    analysis = analyzed(daily(40, 9, lambda n, day: 0 if day < 8 else None if n < 3 else 0.2))
    assert given(analysis, "drain") == []


@pytest.mark.parametrize("key", ["partition", "memory_size", "gpu", "cpu"])
def test_a_class_is_held_against_itself(key):
    def keys(node, _):
        return {key: "1024GiB" if node < 8 else "256GiB"}

    analysis = analyzed(daily(100, 8, lambda n, _: -0.15 * (n < 8) - 0.2 * (n == 0), keys))
    assert (given(analysis, "drain"), len(given(analysis, "good"))) == ([0], 99)


@pytest.mark.parametrize("since", [0, 10])
def test_a_node_without_half_its_memory_is_faulty_and_not_a_class_of_one(since):
    def lost(node, day):
        return node == 3 and day > since

    def keys(node, day):
        return {"memory_size": "128GiB" if lost(node, day) else "256GiB"}

    analysis = analyzed(daily(20, 20, lambda n, day: -0.4 * lost(n, day), keys))
    assert given(analysis, "watch", "drain") == [3]
    assert analysis.findings[0].causes == [Cause("memory_size", "256GiB", "128GiB")]


def test_context_that_a_newer_collector_adds_keeps_a_nodes_past():
    def keys(_, day):
        return {"partition": "batch"} if day > 10 else {}

    (finding,) = analyzed(daily(30, 20, lambda n, d: -0.04 * (n == 3 and d > 10), keys)).findings
    assert "its own usual level" in finding.summary


@pytest.mark.parametrize(
    ("key", "usual", "got"), [("threads", "128", "64"), ("page_size", "2MiB", "4KiB")]
)
@pytest.mark.parametrize("strays", [1, 4])
def test_a_tag_that_a_node_obtained_does_not_hide_it(key, usual, got, strays):
    def bad(node, day):
        return node < strays and day > 20

    def keys(node, day):
        return {"tags": {key: got if bad(node, day) else usual}}

    analysis = analyzed(daily(30, 26, lambda n, day: -0.3 * bad(n, day), keys))
    assert given(analysis, "watch") == list(range(strays))
    assert analysis.findings[0].causes == [Cause(key, usual, got)]


@pytest.mark.parametrize(("got", "said"), [("64", "64 threads"), ("1", "1 thread")])
def test_fewer_threads_than_its_peers_prove_lost_cores(got, said):
    def keys(node, day):
        return {"tags": {"threads": got if node == 0 and day > 20 else "128"}}

    rows = daily(30, 26, lambda n, day: -0.3 * (n == 0 and day > 20), keys)
    assert analyzed(rows).findings[0].proof == [f"it ran with {said} against 128"]


def test_a_sweep_of_threads_on_one_node_accuses_nobody():
    rows = daily(30, 8, tags={"threads": "128"})
    rows += [result(3, 7.5 + n * HOUR, n / 128, tags={"threads": str(n)}) for n in (1, 2, 4)]
    assert len(given(analyzed(rows), "good")) == 30


def test_a_node_that_any_other_tag_leaves_without_peers_is_unknown():
    def keys(node, day):
        return {"tags": {"status": "slow" if node == 3 and day > 5 else "ok"}}

    analysis = analyzed(daily(20, 12, keys=keys))
    assert given(analysis, "unknown") == [3]
    assert "tags that no peer has" in reason(analysis, 3)


def test_a_runaway_process_is_told_of_and_one_busy_test_at_full_speed_is_not():
    def keys(node, day):
        return (
            {"busy": "true"}
            if (node, day > 10) == (3, True) or (node, day > 20) == (4, True)
            else {}
        )

    analysis = analyzed(daily(30, 21, lambda n, day: -0.4 * (n == 3 and day > 10), keys))
    assert (kinds(analysis), given(analysis, "watch")) == (["busy-node"], [3])
    assert analysis.findings[0].effect == pytest.approx(-0.4, abs=0.01)


def test_a_machine_whose_every_result_was_busy_is_not_healthy():
    assert given(once := analyzed(daily(8, 1, busy="true")), "unknown") == list(range(8))
    assert given(often := analyzed(daily(8, 5, busy="true")), "watch") == list(range(8))
    assert (once.assessment.state, often.assessment.state) == ("too-little-data", "attention")


@pytest.mark.parametrize(("days", "kind"), [(1, "suspect-node"), (5, "slow-node")])
def test_a_result_of_zero_is_a_total_loss(days, kind):
    analysis = analyzed(daily(8, 10, lambda n, day: -1 * (n == 3 and day > 10 - days)))
    assert [(one.kind, one.effect) for one in analysis.findings] == [(kind, -1)]
    assert analysis.assessment.state == "attention"


def test_a_kernel_that_failed_shows_in_the_verdict():
    analysis = analyzed(retested(1, failed="dgemm"))
    assert (given(analysis, "watch"), "dgemm failed" in reason(analysis, 3)) == ([3], True)


def test_unknown_says_whether_never_not_lately_not_in_everything_or_undated():
    rows = daily(20, 30, lambda n, day: None if n == 0 and day > 5 else 0, metrics=("a", "b"))
    rows = [one for one in rows if (one.node, one.metric) != ("n1", "b")]
    rows += [replace(result(0, 3, 1, "ring"), node="n[2,20]"), result(21, None, 1, "a")]
    analysis = analyzed(rows)
    assert given(analysis, "unknown") == [0, 1, 20, 21]
    words = {0: "Not measured lately", 1: "stream b", 20: "never", 21: "no date"}
    for node, text in words.items():
        assert text in reason(analysis, node)
    assert analysis.assessment.state == "healthy"
    assert "18 good, 4 unknown" in analysis.assessment.summary


def test_a_machine_with_mostly_stale_nodes_is_not_healthy():
    analysis = analyzed(daily(20, 40, lambda n, day: None if n > 5 and day > 10 else 0))
    assert analysis.assessment.state == "too-little-data"


def test_two_nodes_that_always_differ_by_half_are_not_both_good():
    assert given(analyzed(daily(2, 8, lambda node, _: -0.5 * node)), "watch") == [1]


def test_a_lone_node_is_held_against_the_best_level_that_it_kept():
    analysis = analyzed(daily(1, 45, lambda _, day: [0, 1.5, 0.66][int(day // 15)]))
    assert [(one.kind, round(one.effect, 2)) for one in analysis.findings] == [("slow-node", -0.34)]
    assert given(analysis, "watch") == [0]


def test_a_few_lucky_results_are_no_healthy_past():
    rows = daily(64, 60, lambda n, day: 0.035 * (n == 3 and day < 3), spread=0.002)
    assert analyzed(rows).findings == []


def test_a_new_boot_may_draw_a_new_level():
    levels = np.random.default_rng(0).normal(0, 0.01, (200, 4))

    def boot(node, day):
        return int((day + node % 45) // 45)

    rows = daily(200, 120, lambda n, d: levels[n, boot(n, d)], lambda n, d: {"boot_id": boot(n, d)})
    assert analyzed(rows).findings == []


def test_a_warm_summer_at_the_top_of_every_rack_accuses_nobody():
    rows = daily(96, 180, lambda n, day: -0.045 * (n % 16 / 15) ** 3 * day / 180, racked)
    assert set(kinds(analyzed(rows))) <= {"change"}


@pytest.mark.parametrize("seconds", [1, 0.25])
def test_noise_is_never_less_than_rounding(seconds):
    rows = daily(100, 30, lambda n, day: -0.4 * (n == 3 and day > 20), unit="s")
    analysis = analyzed([replace(one, value=round(one.value * seconds)) for one in rows])
    assert given(analysis, "watch", "drain") == [3]


def test_a_time_in_nanoseconds_is_not_taken_for_whole_seconds():
    rows = daily(20, 12, lambda n, _: -0.2 * (n == 3), unit="s")
    assert given(analyzed([replace(one, value=one.value / 2e8) for one in rows]), "drain") == [3]


def test_small_losses_that_agree_add_up():
    metrics = [f"k{number}" for number in range(30)]
    rng, rows = (
        np.random.default_rng(0),
        daily(100, 5, lambda n, _: -0.045 * (n == 3), metrics=metrics, spread=0),
    )
    own = rng.normal(1, 0.02, (100, 30))
    rows = [replace(r, value=r.value * own[int(r.node[1:]), int(r.metric[1:])]) for r in rows]
    assert given(analyzed(rows), "watch", "drain") == [3]
    assert 3 in given(analyzed([one for one in rows if one.metric == "k1"]), "good")


def test_a_drift_is_dated_from_its_start_and_given_as_it_is_now():
    rows = daily(64, 120, lambda n, day: -0.001 * max(day - 30, 0) * (n == 3))
    (finding,) = analyzed(rows).findings
    assert (finding.since - rows[0].time).days == pytest.approx(30, abs=8)
    assert finding.effect == pytest.approx(-0.09, abs=0.01)


def of_cores(size, days, slow, seed=0):
    """128 cores, of whose results one in 500 is disturbed. `slow` has (node, core): loss."""
    rng, rows = np.random.default_rng(seed), []
    for node in range(size):
        cores = rng.normal(0, 0.012) + rng.normal(0, 0.005, 128)
        for day in range(days):
            speeds = np.exp(
                cores + rng.normal(0, 0.005, 128) - rng.uniform(0, 0.3) * (rng.random(128) < 0.002)
            )
            rows += [
                result(
                    node,
                    day + node / 1000,
                    speed * (1 - slow.get((node, core), 0) * (day >= 3)),
                    core=core,
                )
                for core, speed in enumerate(speeds)
            ]
    return rows


def test_the_same_core_again_is_a_fault_and_any_core_once_is_not():
    analysis = analyzed(of_cores(40, 9, {(3, 70): 0.2}))
    (slow,) = (one for one in analysis.findings if one.kind == "slow-node")
    assert (slow.parts, slow.effect) == (["core 70"], pytest.approx(-0.2, abs=0.02))
    assert given(analysis, "drain") == [3]
    assert len(given(analysis, "good")) >= 37


def test_a_core_that_is_slower_on_every_node_is_so_by_design():
    rows = [one for one in of_cores(20, 13, {(n, 0): 0.1 for n in range(20)}) if one.time.day % 31]
    analysis = analyzed([one for one in rows if (one.time - rows[0].time).days >= 3])
    assert ("slow-node" in kinds(analysis), given(analysis, "drain")) == (False, [])


@pytest.mark.parametrize("apart", [0, 0.0002])
def test_a_slow_device_drains_its_node_whether_or_not_all_are_measured_at_once(apart):
    rows = [
        result(
            node,
            day + device * apart,
            (0.8 if (node, device) == (3, 1) else 1) + day / 1e4,
            device=device,
        )
        for node in range(12)
        for day in range(5)
        for device in range(4)
    ]
    assert given(analyzed(rows), "drain") == [3]


def test_a_long_tail_that_most_nodes_show_in_some_device_drains_nobody():
    lasting = np.random.default_rng(0).exponential(0.05, (100, 8)).clip(0, 0.32)
    rows = [
        result(node, day, 1 - lasting[node, device] + day / 1e4, device=device)
        for node in range(100)
        for day in range(6)
        for device in range(8)
    ]
    analysis = analyzed(rows)
    assert (given(analysis, "drain"), len(given(analysis, "good")) >= 95) == ([], True)


@pytest.mark.parametrize("as_column", [False, True])
def test_sensors_reach_a_finding_as_evidence(as_column):
    def degrees(node, day):
        return 93 if node == 3 and day > 8 else 70

    def effect(node, day):
        return -0.1 * (degrees(node, day) > 70)

    rows = daily(12, 14, effect, lambda n, d: {"temperature": degrees(n, d)} if as_column else {})
    for one in [] if as_column else list(rows):
        value = degrees(int(one.node[1:]), (one.time - rows[0].time).days + 0.9)
        rows.append(
            replace(one, benchmark="ipmi", metric="t", unit="degC", better="neither", value=value)
        )
    names = ("", "temperature") if as_column else ("ipmi", "t")
    assert analyzed(rows).findings[0].sensors == [SensorReading(*names, "degC", 93, 70, 70)]


@pytest.mark.parametrize("name", ["read-aligner", "read-mapping"])
def test_a_name_does_not_decide_what_a_dip_is(name):
    rows = daily(1, 40, lambda _, day: -0.3 * (20 < day < 25), unit="s")
    assert kinds(analyzed([replace(one, benchmark=name, metric="time") for one in rows])) == [
        "slow-node"
    ]
