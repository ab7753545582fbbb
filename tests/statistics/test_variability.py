import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.statistics.variability import variability


def test_the_split_recovers_node_boot_day_and_run_despite_disturbed_runs():
    rng = np.random.default_rng(0)
    node, day = np.repeat(np.arange(200), 60), np.tile(np.arange(60), 200)
    boot = (day + node) // 10 % 6
    logs = rng.normal(0, 0.02, 200)[node] + rng.normal(0, 0.01, (200, 6))[node, boot]
    logs += rng.normal(0, 0.003, 60)[day] + rng.normal(0, 0.005, len(node))
    logs -= 0.3 * (rng.random(len(node)) < 0.01)
    result = variability(3e11 * np.exp(logs), node, boot, day)
    assert {source.name: source.cv for source in result.sources} == pytest.approx(
        {"node": 0.02, "boot": 0.01, "day": 0.003, "run": 0.005}, rel=0.2
    )
    assert result.robust_cv == pytest.approx(0.023, rel=0.1)


def test_with_one_run_a_node_the_node_cannot_be_told_from_the_run():
    result = variability([1, 1.1, 0.9, 1.05], nodes=list("abcd"))
    assert [source.name for source in result.sources] == ["run"]
    assert (result.quantiles["min"], result.quantiles["p50"]) == (0.9, 1.025)


@given(st.lists(st.tuples(st.floats(-1e12, 1e12), *[st.integers(0, 3)] * 3), max_size=40))
def test_quantiles_are_ordered_and_shares_add_up(rows):
    result = variability(*(list(zip(*rows, strict=True)) or [[]]))
    assert list(result.quantiles.values()) == sorted(result.quantiles.values())
    assert sum(source.share for source in result.sources) == pytest.approx(
        1 if result.sources else 0
    )
