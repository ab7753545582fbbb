import numpy as np
import pytest

from nodegauge.statistics.ratios import Sample, compare


def machine(rng, level, nodes=12, runs=20):
    node = np.repeat(np.arange(nodes), runs)
    return Sample(
        level * np.exp(rng.normal(0, 0.02, nodes)[node] + rng.normal(0, 0.004, len(node))), node
    )


def test_the_interval_covers_the_truth_although_runs_of_a_node_are_alike():
    rng = np.random.default_rng(0)
    results = [compare(machine(rng, 100), machine(rng, 110), "higher") for _ in range(200)]
    assert 0.92 <= np.mean([result.low <= 1.1 <= result.high for result in results]) < 1


def test_on_one_machine_each_node_is_compared_with_itself():
    rng = np.random.default_rng(1)
    before = machine(rng, 100)
    after = Sample(before.values * rng.normal(1.005, 0.004, 240), before.nodes)
    assert compare(before, after, "higher").verdict == "unclear"
    paired = compare(before, after, "higher", same_machine=True)
    assert (paired.verdict, paired.ratio) == ("better", pytest.approx(1.005, abs=0.002))


def test_the_ratio_is_that_of_the_medians_and_lies_in_its_interval_if_one_node_ran_most():
    nodes = np.r_[np.arange(8), np.zeros(30, int)]
    before = Sample(np.where(nodes == 0, 50.0, 100) + np.arange(38) / 100, nodes)
    after = Sample(100 + np.arange(8) / 100, np.arange(8))
    found = compare(before, after, "higher", same_machine=True)
    assert found.ratio == pytest.approx(np.median(after.values) / np.median(before.values))
    assert (found.low <= 1 < found.ratio <= found.high, found.verdict) == (True, "unclear")


def test_a_longer_time_is_worse_and_single_figures_have_no_interval():
    result = compare(Sample([1.0]), Sample([2.0]), "lower")
    assert (result.ratio, result.effect) == pytest.approx((2, -0.5))
    assert (result.low, result.verdict) == (None, "unclear")
    assert compare(Sample([1.0]), Sample([0.0]), "lower") is None
