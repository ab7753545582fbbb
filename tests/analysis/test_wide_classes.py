"""Verdicts in classes whose results spread widely."""

import numpy as np
import pytest

from nodegauge.analysis.analyze import analyze
from nodegauge.model.measurements_table import to_table
from tests.analysis.situations import analyzed, given, kinds, result


@pytest.mark.parametrize("size", [4, 8])
def test_the_scatter_of_retests_on_half_of_a_class_makes_none_of_them_good(size):
    """Sound nodes have one result each, so the only repeats are those of unsteady, slow ones."""
    rows = [result(node, 0, 1 + node / 200) for node in range(size // 2, size)]
    for node in range(size // 2):
        speeds = (0.15, 0.18) if node % 2 else (0.6, 0.52, 0.63)
        rows += [result(node, at / 12, speed) for at, speed in enumerate(speeds)]
    (analysis,) = analyze(to_table(rows))
    good = [one.node for one in analysis.verdicts if one.verdict == "good"]
    assert good == [f"n{node}" for node in range(size // 2, size)]


def of_speeds(*nodes):
    """Each node's speeds, two hours apart."""
    return [
        result(node, at / 12 + node / 1000, speed)
        for node, speeds in enumerate(nodes)
        for at, speed in enumerate(speeds)
    ]


def test_unsteady_peers_do_not_make_a_fifth_of_their_speed_normal():
    rows = of_speeds([1.08], [0.59, 0.73], [0.18, 0.15, 0.15, 0.18], [0.78, 0.76])
    analysis = analyzed(rows)
    assert given(analysis, "drain") == [2] and kinds(analysis) == ["slow-node"]


@pytest.mark.parametrize("seed", range(24))
def test_a_node_far_under_half_of_its_class_in_three_tests_is_never_good(seed):
    rng = np.random.default_rng(seed)
    size, spread, noise = rng.choice([3, 4, 6, 30]), rng.uniform(0, 0.4), rng.uniform(0, 0.4)
    peers = [
        np.exp(rng.normal(0, spread) + rng.normal(0, noise, rng.integers(1, 5)))
        for _ in range(size - 1)
    ]
    slowest = min(min(speeds) for speeds in peers)
    analysis = analyzed(of_speeds(slowest * rng.uniform(0.2, 0.4, 3), *peers))
    assert 0 in given(analysis, "watch", "drain")


@pytest.mark.parametrize("tests", [1, 3, 8])
def test_a_class_that_spreads_widely_by_noise_alone_has_no_slow_node(tests):
    analysis = analyzed(of_speeds(*np.exp(np.random.default_rng(0).normal(0, 0.4, (200, tests)))))
    assert not given(analysis, "drain") and "slow-node" not in kinds(analysis)
    assert len(given(analysis, "good")) >= 196
