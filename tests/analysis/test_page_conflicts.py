import numpy as np

from nodegauge.simulator.machine import DAY
from tests.analysis.fleets import DGEMM, TRIAD, fleet, found, named


def cache_mode(**options):
    made = fleet(size=80, **options)
    made.label("memory_mode", "cache")
    return made


def losing(made, more_than):
    last = np.append(made.node[1:] != made.node[:-1], True)
    return set(made.machine.names(made.node[last & (made.conflicts > more_than)]))


def assert_names_those_that_lose(finding, made):
    assert finding.kind == "page-conflicts"
    assert losing(made, 0.1) <= set(finding.nodes) <= losing(made, 0.005)


def test_loss_that_grows_with_uptime_asks_for_reboots_and_a_node_slow_when_fresh_for_repair():
    made = cache_mode(days=60)
    made.boots(every=15, loss=0.25, days_to_settle=8)
    made.slow(5, -0.2, bound="memory")
    slow, conflicts = found(made, [TRIAD, DGEMM])
    assert named([slow]) == [("slow-node", 5)]
    assert losing(made, 0.1) - {"n0006"} <= set(conflicts.nodes) <= losing(made, 0.02) - {"n0006"}
    assert [one.metric for one in conflicts.evidence] == ["triad"]
    assert "A reboot every 2 days" in conflicts.advice


def test_a_fleet_that_booted_together_and_decays_has_conflicts_and_no_change():
    made = cache_mode()
    made.keys["uptime"] = np.rint(made.day * DAY).astype(int)
    made.conflicts = made.machine.rng.uniform(0, 0.3, 80)[made.node] * made.day / 30
    (finding,) = found(made)
    assert_names_those_that_lose(finding, made)


def test_a_change_in_a_kernel_that_cache_mode_spares_stays_a_change():
    made = cache_mode()
    made.keys["uptime"] = np.rint(made.day * DAY).astype(int)
    made.change(-0.05, 15)
    assert named(found(made, [DGEMM])) == [("change",)]


def test_luck_that_differs_from_boot_to_boot_is_no_fault_of_the_node():
    made = cache_mode(days=40)
    made.boots(every=6)
    boot = np.unique(made.keys["boot_id"], return_inverse=True)[1]
    rng = made.machine.rng
    made.conflicts = (rng.uniform(0.05, 0.3, len(boot)) * (rng.random(len(boot)) < 0.3))[boot]
    del made.keys["uptime"]
    (finding,) = found(made)
    assert_names_those_that_lose(finding, made)


def test_one_sweep_in_cache_mode_accuses_no_hardware():
    made = cache_mode(days=1)
    made.conflicts = np.minimum(made.machine.rng.exponential(0.1, 80), 0.36)
    (finding,) = found(made)
    assert_names_those_that_lose(finding, made)


def test_one_node_that_a_reboot_cured_had_conflicts():
    made = cache_mode()
    made.label("boot_id", "a")
    made.label("boot_id", "b", made.rows([3], since=20))
    made.conflicts = 0.2 * made.rows([3], 8, 20)
    (finding,) = found(made)
    assert named([finding]) == [("page-conflicts", 3)]
    assert finding.until is not None


def test_a_fault_that_outlives_a_reboot_is_the_hardwares():
    made = cache_mode()
    made.boots(every=8)
    made.slow(3, -0.1, since=8)
    assert named(found(made)) == [("slow-node", 3)]
