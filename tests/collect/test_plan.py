import os

import pytest

from nodegauge_collect import suites
from nodegauge_collect.errors import Refused
from nodegauge_collect.launch import RankLayout
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.sysfs import Root
from nodegauge_collect.plan import Reach, plan
from tests.collect import machines
from tests.collect.machines import GIB, Numa
from tests.collect.running import collect


@pytest.fixture
def hybrid(tmp_path):
    """A Xeon Phi of 64 cores, with half its MCDRAM as cache."""
    machines.machine(tmp_path, machines.XEON_PHI, [Numa(96, (0,)), Numa(8)])
    cpufreq = f"sys/devices/system/cpu/cpu{min(os.sched_getaffinity(0))}/cpufreq"
    clocks = {"scaling_available_frequencies": "1400000 1000000", "scaling_max_freq": 1400000}
    machines.write(tmp_path / cpufreq, clocks)
    return read_hardware(Root(str(tmp_path)))._replace(cores=64, threads_per_core=4, cpus=256)


def steps_of(hardware, kernel, nodes=1, fixed=False, **options):
    return plan(suites.choose(None, [kernel], options), hardware, Reach(nodes, fixed))


def values(steps, key):
    return [step.options[key][0] for step in steps]


def test_a_sweep_is_what_the_node_offers(hybrid):
    steps = steps_of(hybrid, "stream", threads_per_core="sweep")
    assert values(steps, "threads") == [64, 128, 256]
    steps = steps_of(hybrid, "stream", memory="sweep", working_set="sweep", spare_cores=1)
    assert set(zip(values(steps, "memory"), values(steps, "working_set"), strict=True)) == {
        (memory, size) for memory in ("ddr", "hbm") for size in (4 * GIB, 24 * GIB)
    }
    assert set(values(steps, "threads")) == {63}


def test_halo_cg_tries_every_split_of_the_cores(hybrid):
    steps = steps_of(hybrid._replace(cores=12), "halo-cg", nodes=2, threads="sweep")
    assert [step.layout for step in steps] == [
        RankLayout(2, 12 // n, n) for n in (1, 2, 3, 4, 6, 12)
    ]


def test_pairs_lie_on_two_nodes_where_the_job_has_two(hybrid):
    assert steps_of(hybrid, "multi-pair", nodes=9)[0].layout == RankLayout(2, 64, 1)
    assert steps_of(hybrid, "multi-pair", nodes=1)[0].layout == RankLayout(1, 64, 1)
    assert steps_of(hybrid, "canary", nodes=9)[0].layout == RankLayout(9, 1, 1)


@pytest.mark.parametrize(
    ("kernel", "options", "reason"),
    [
        ("stream", {"threads": 300}, "more CPUs than the job's cpuset"),
        ("stream", {"numa_node": 5}, "no memory on NUMA node 5"),
        ("stream", {"threads_per_core": 8}, "4 hardware threads"),
        ("os-noise", {"spare_cores": 64}, "no core is left"),
        ("pingpong", {"placement": "inter-node"}, "needs 2 nodes"),
        ("congestion", {}, "needs 4 nodes"),
        ("ring", {"ranks_per_node": 257}, "needs 257 CPUs"),
    ],
)
def test_what_the_hardware_lacks_is_skipped_with_the_reason(hybrid, kernel, options, reason):
    (step,) = steps_of(hybrid, kernel, **options)
    assert reason in step.missing


def test_overlapping_sweeps_measure_nothing_twice(hybrid):
    small = hybrid._replace(cores=1, threads_per_core=1, cpus=1)
    tables = [
        {"name": "stream", "threads": "sweep", "stores": "streaming"},
        {"name": "stream", "threads": [1, "all"], "seconds": 3},
    ]
    steps = plan(suites.from_document("site", {"kernels": tables}), small, Reach(1))
    assert [step.options["stores"] for step in steps] == [("streaming",), ("regular",)]


def test_a_launcher_that_fixes_the_ranks_runs_each_kernel_once(hybrid):
    (step,) = steps_of(hybrid, "congestion", fixed=True)
    assert step.missing is None
    assert len(steps_of(hybrid, "ring", fixed=True, ranks_per_node="sweep")) == 1


def test_a_sweep_without_end_is_refused(hybrid):
    with pytest.raises(Refused, match="multiply to over"):
        steps_of(hybrid, "dgemm", size=list(range(8, 2000)), threads="sweep")


@pytest.mark.parametrize("name", suites.BUILT_IN)
def test_every_suite_has_a_plan_for_a_large_machine(hybrid, name):
    steps = plan(suites.load(name), hybrid, Reach(512))
    assert [step.kernel.name for step in steps if step.missing] == ["congestion"] * (name == "full")
    assert name != "quick" or sum(step.seconds for step in steps) < 10


def test_a_dry_run_shows_the_plan_and_touches_nothing(tmp_path):
    done = collect("run", "--suite", "full", "--dry-run", "--build-dir", tmp_path, cwd=tmp_path)
    assert done.returncode == 0
    assert "halo-cg" in done.stdout and "runs in about" in done.stdout
    assert not list(tmp_path.iterdir())
