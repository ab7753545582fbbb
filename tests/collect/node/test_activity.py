import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nodegauge_collect.node import activity
from nodegauge_collect.node.sysfs import Root
from tests.collect.equipment import KERNEL_THREAD, cpu_times, process
from tests.collect.machines import write


class LargeNode:
    """384 CPUs, with a clock that moves only when the test or the collector lets time pass."""

    def __init__(self, root, monkeypatch):
        self.root, self.now, self.ours, self.ticks = root, 0.0, 0.0, [0] * 384
        self.strangers, self.hidden = 0, False
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.let_pass)
        system = SimpleNamespace(getpid=os.getpid, times=lambda: (0, 0, self.ours, 0))
        monkeypatch.setattr(activity, "time", clock)
        monkeypatch.setattr(activity, "os", system)
        self.let_pass(0)
        self.watch = activity.Watch(Root(str(root)))

    def let_pass(self, seconds):
        self.now += seconds
        for cpu in range(self.strangers):
            self.ticks[cpu] += round(100 * seconds)
            if not self.hidden:
                process(self.root, 10**7 + cpu, "solver", self.ticks[cpu])
        cpu_times(self.root, self.ticks, running=1 + self.strangers)

    def run_kernel(self, miscounted):
        """A second on 192 cores, on each of which the ticks are off in the same direction."""
        self.watch.start()
        self.ours += 192
        self.ticks[192:] = [100 + miscounted] * 192
        self.let_pass(1)
        return self.watch.saw_other_work()


@pytest.fixture
def large(tmp_path, monkeypatch):
    return LargeNode(tmp_path, monkeypatch)


@pytest.mark.parametrize("miscounted", [-2, 0, 2])
@pytest.mark.parametrize("hidden", [False, True])
def test_four_busy_cores_of_384_are_seen(large, hidden, miscounted):
    large.strangers, large.hidden = 4, hidden
    assert large.run_kernel(miscounted)
    assert large.watch.processes() == ("" if hidden else "solver 400%")


@pytest.mark.parametrize("miscounted", [-2, 0, 2])
def test_an_idle_node_of_384_is_not_busy_and_is_not_waited_for(large, miscounted):
    process(large.root, 10**7, "ldmsd", user=9000)
    assert not large.run_kernel(miscounted)
    assert large.now == 1


def test_kernel_threads_that_run_on_after_a_kernel_are_no_other_work(large, monkeypatch):
    monkeypatch.setattr(activity, "_others_run", lambda _: True)
    assert not large.run_kernel(miscounted=2)


def test_the_largest_few_are_named_and_only_strangers(large):
    process(large.root, 10**7, "old", user=5000)
    process(large.root, 10**7 + 1, "before", user=5000)
    large.watch.start()
    process(large.root, 10**7, "old", user=5002)
    process(large.root, 10**7 + 1, "reused pid", user=98, started=900)
    process(large.root, 10**7 + 2, "kworker/0:1", system=100, flags=KERNEL_THREAD)
    process(large.root, 10**7 + 3, "rank", user=100, state="Z")
    process(large.root, os.getpid(), "python", user=100)
    for number, name in enumerate("abcde"):
        process(large.root, 10**7 + 10 + number, name, user=10 * number, system=10)
    large.let_pass(1)
    assert large.watch.saw_other_work()
    assert large.watch.processes() == "reused_pid 98%, e 50%, d 40%, c 30%, b 20%"


@pytest.mark.parametrize("counted", [True, False])
def test_a_daemons_system_time_can_be_left_out(large, counted):
    large.watch.start(with_system_time=counted)
    process(large.root, 10**7, "mmfsd", user=5, system=200)
    large.let_pass(1)
    assert large.watch.saw_other_work() == counted


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.text("a1 (),%\né", min_size=1, max_size=15))
def test_no_name_of_a_process_confuses_the_reader_or_the_list(large, name):
    process(large.root, 10**7, name)
    large.watch.start()
    process(large.root, 10**7, name, user=70)
    large.let_pass(1)
    assert large.watch.saw_other_work()
    shown, share = large.watch.processes().split(" ")
    assert (len(shown), share) == (len(name), "70%") and "," not in shown


def test_the_time_of_strangers_makes_a_node_busy_and_our_own_does_not(tmp_path):
    watch = activity.Watch(Root(str(write(tmp_path, {"proc/stat": "cpu  1000 0 0 0"}))))
    watch.start()
    spin = "import os\nwhile os.times().user < 0.3: sum(range(10**5))"
    subprocess.run([sys.executable, "-c", spin], check=True)
    write(tmp_path, {"proc/stat": "cpu  1030 0 900000 0"})
    assert not watch.saw_other_work()
    write(tmp_path, {"proc/stat": "cpu  1030 900000 0 0"})
    assert watch.saw_other_work()


def test_a_glance_counts_running_processes_other_than_us(large):
    assert not large.watch.sees_other_work()
    large.strangers = 1
    large.let_pass(1)
    assert large.watch.sees_other_work()
    assert large.watch.processes() == "solver 100%"
