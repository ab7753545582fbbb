"""The suites that narrow a slow node down to one of its parts."""

import os

import pytest

from nodegauge_collect import suites
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.sysfs import Root
from nodegauge_collect.plan import Reach, plan
from nodegauge_collect.process import Stop, run_process
from tests.collect import machines, running
from tests.collect.machines import XEON, Numa, machine
from tests.collect.running import measured, sets


@pytest.fixture
def hardware_of(tmp_path, monkeypatch):
    def hardware_of(nodes, sockets, allowed=range(12)):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(allowed))
        found = read_hardware(Root(str(machine(tmp_path, XEON, nodes, sockets))))
        return found._replace(cores=len(allowed), cpus=len(allowed), threads_per_core=1)

    return hardware_of


def steps_of(hardware):
    steps = plan(suites.load("memory-parts"), hardware, Reach(1))
    return [
        step.missing or (*step.options["numa_part"], *step.options["threads"]) for step in steps
    ]


def test_a_socket_that_is_one_numa_node_is_named_by_itself(hardware_of):
    hardware = hardware_of([Numa(96, tuple(range(6))), Numa(96, tuple(range(6, 12)))], 2)
    assert steps_of(hardware) == [("auto", 12), (0, 6), (1, 6)]
    assert hardware.parts[1] == (set(range(6, 12)), 6, 0.5, {"socket": "1"})


def test_unequal_parts_of_a_socket_get_equal_threads_and_a_device(hardware_of):
    cpus = [(0, 1, 2, 3), (4, 5), (6, 7, 8), (9, 10, 11)]
    hardware = hardware_of([Numa(48, each) for each in cpus], 2)
    assert steps_of(hardware)[1:] == [(0, 2), (1, 2), (2, 2), (3, 2)]
    assert hardware.parts[2].context == {"socket": "1", "device": "numa 2"}


def test_a_part_outside_the_cpuset_is_skipped(hardware_of):
    hardware = hardware_of([Numa(96, (0, 1)), Numa(96, (2, 3))], 2, allowed=[0, 1])
    assert steps_of(hardware)[1:] == [(0, 2), "the job has no core at NUMA node 1"]


def test_hbm_is_measured_from_the_nearest_cores_and_a_gpus_memory_is_not(hardware_of, tmp_path):
    machines.write(tmp_path, {"sys/devices/system/node/node2/distance": "23 13 10 80"})
    nodes = [Numa(96, (0, 1), 100), Numa(96, (2, 3), 100), Numa(64, (), 400), Numa(16)]
    parts = hardware_of(nodes, 2).parts
    assert list(parts) == [0, 1, 2]
    assert (parts[2].cpus, parts[2].context) == ({2, 3}, {"socket": "1", "device": "numa 2"})


def test_both_suites_begin_with_a_line_of_quick():
    quick = suites.load("quick").entries
    assert suites.load("memory-parts").entries[0] in quick
    assert suites.load("core-parts").entries[0] in quick


def test_a_parts_rows_name_its_socket_and_are_a_series_of_their_own(tmp_path):
    running.need_two_cpus()
    first, second = sorted(os.sched_getaffinity(0))[:2]
    machine(tmp_path, XEON, [Numa(96, (second,)), Numa(0, (first,))])
    result = measured("--suite", "memory-parts", "--root", tmp_path, *sets(working_set="24MiB"))
    whole, part = result.rows("stream", "triad")
    assert part["tags"] == whole["tags"] | {"scope": "numa", "threads": "1"}
    assert part["context"]["socket"] == "0" and "socket" not in whole["context"]


def test_a_parts_kernel_is_confined_to_its_cpus():
    lines, last = [], max(os.sched_getaffinity(0))
    argv = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    run_process(argv, dict(os.environ), 60, Stop(), lines.append, frozenset([last]))
    assert lines[0].split()[1] == str(last)


def test_core_parts_has_a_row_for_every_core():
    result = measured("--suite", "core-parts")
    cores = {row["context"]["core"] for row in result.rows("dgemm", "flops", scope="core")}
    assert {str(len(cores))} == result.tags("dgemm", "threads")


def test_narrowing_adds_marked_rows_with_its_own_options_and_repeats_nothing():
    flags = ("--suite", "quick", "--kernel", "dgemm", "--narrow", "core-parts")
    assert not measured(*flags).tags("dgemm", "purpose")
    result = measured(*flags, *sets(size=96))
    marked = {
        (row["tags"]["size"], row["tags"].get("purpose")) for row in result.rows("dgemm", "flops")
    }
    assert marked == {("96", None), ("384", "narrowing")}
