import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodegauge.statistics.variability import sources


def daily(nodes, days, boot_days=10, staggered=True):
    node, day = np.repeat(np.arange(nodes), days), np.tile(np.arange(days), nodes)
    return node, (day + node * staggered) // boot_days % (days // boot_days), day


def sds(logs, *labels, **more):
    return {one.name: one.cv for one in sources(3e11 * np.exp(logs), *labels, **more)}


def shares(logs, *labels):
    return {one.name: one.share for one in sources(np.exp(logs), *labels)}


@pytest.mark.parametrize("kept", [1, 0.4], ids=["every day", "now and then"])
def test_the_split_recovers_node_boot_day_and_run(kept):
    rng = np.random.default_rng(0)
    node, boot, day = (
        labels[np.random.default_rng(1).random(12000) < kept] for labels in daily(200, 60)
    )
    logs = rng.normal(0, 0.02, 200)[node] + rng.normal(0, 0.01, (200, 6))[node, boot]
    logs += rng.normal(0, 0.003, 60)[day] + rng.normal(0, 0.005, len(node))
    found = sds(logs, node, boot, day)
    assert found == pytest.approx({"node": 0.02, "boot": 0.01, "day": 0.003, "run": 0.005}, rel=0.2)
    assert sum(sd**2 for sd in found.values()) == pytest.approx(logs.var(), rel=0.02)


def test_a_few_boots_that_lose_much_are_most_of_the_variance():
    rng = np.random.default_rng(2)
    node, boot, day = daily(100, 60)
    lost = np.log(1 - rng.uniform(0.15, 0.3, (100, 6)) * (rng.random((100, 6)) < 0.12))[node, boot]
    logs = rng.normal(0, 0.015, 100)[node] + lost + rng.normal(0, 0.003, len(node))
    assert shares(logs, node, boot, day)["boot"] > 0.9
    assert sds(logs, node, boot, day)["boot"] == pytest.approx(lost.std(), rel=0.05)


@pytest.mark.parametrize("nodes", [4, 100])
@pytest.mark.parametrize("staggered", [True, False], ids=["own reboots", "all reboot with it"])
@pytest.mark.parametrize("at", [30, 50])
def test_a_step_of_the_whole_fleet_is_the_days(nodes, staggered, at):
    rng = np.random.default_rng(3)
    node, boot, day = daily(nodes, 60, staggered=staggered)
    step = np.log(0.7) * (day >= at)
    logs = rng.normal(0, 0.02, nodes)[node] + step + rng.normal(0, 0.005, len(node))
    assert shares(logs, node, boot, day)["day"] > 0.9
    assert sds(logs, node, boot, day)["day"] == pytest.approx(step.std(), rel=0.02)


def test_one_nodes_boots_are_not_taken_for_days_and_a_daily_probe_shows_its_step():
    rng = np.random.default_rng(4)
    day = np.repeat(np.arange(140), 3)
    noise = rng.normal(0, 0.005, len(day))
    assert shares(rng.normal(0, 0.1, 20)[day // 7] + noise, None, day // 7, day)["boot"] > 0.95
    assert (
        shares(noise[:140] - 0.3 * (np.arange(140) > 70), None, None, np.arange(140))["day"] > 0.9
    )


def test_sockets_are_parts_of_a_node_and_not_nodes():
    rng = np.random.default_rng(5)
    node, _, day = (np.repeat(labels, 2) for labels in daily(60, 20))
    socket, own = np.tile([0, 1], 1200), rng.normal(0, 0.02, 60)
    logs = own[node] + 0.06 * socket + rng.normal(0, 0.005, len(node))
    found = sds(logs, node, None, day, parts=socket)
    assert (found["node"], found["part"]) == pytest.approx((own.std(ddof=1), 0.03), rel=0.03)


def test_with_one_run_a_node_the_node_cannot_be_told_from_the_run():
    [run] = sources([1, 1.1, 0.9, 1.05], nodes=list("abcd"))
    assert (run.name, run.cv) == ("run", pytest.approx(np.log([1, 1.1, 0.9, 1.05]).std(ddof=1)))


@given(st.lists(st.tuples(st.floats(1e-12, 1e12), *[st.integers(0, 3)] * 4), max_size=40))
def test_shares_add_up(rows):
    found = sources(*(list(zip(*rows, strict=True)) or [[]]))
    assert all(source.cv >= 0 for source in found)
    assert sum(source.share for source in found) == pytest.approx(1 if found else 0)
