"""Every kernel that one node can run, through the collector."""

import ctypes.util
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from nodegauge.formats import parse
from nodegauge.model.measurement import Hints
from nodegauge_collect.catalog import KERNELS
from tests.collect import machines, running
from tests.collect.running import SANITIZED, measured, sets
from tests.programs import missing, need, need_root

SMALL = {
    "working_set": "3MiB",
    "cache_size": "8MiB",
    "size": 20,
    "threads": 2,
    "message_size": "0,9,64KiB",
    "pairs": 1,
    "ranks_per_node": 2,
    "processes": 2,
    "file_size": "64KiB",
    "block_size": "8KiB",
}
ON_NODE = [name for name, kernel in KERNELS.items() if kernel.program == "node"]
WITH_MPI = [n for n, k in KERNELS.items() if k.program in ("mpi", "hdf5") and k.fewest_nodes == 1]
METRICS = {
    "stream": "copy scale add triad",
    "memory-latency": "latency",
    "memory-bandwidth": "read write",
    "page-conflicts": "conflict_share",
    "dgemm": "flops peak_flops peak_share",
    "os-noise": "work_time spread p99_slowdown worst_slowdown core_spread",
    "openmp": "overhead",
    **dict.fromkeys(["pingpong", "rma-put", "rma-get", "hash-table", "ring"], "latency bandwidth"),
    **dict.fromkeys(
        ["unidirectional", "bidirectional", "multi-pair", "message-rate"], "bandwidth message_rate"
    ),
    "collectives": "latency",
    "canary": "latency latency_p99 bandwidth bandwidth_p99 allreduce_latency allreduce_latency_p99",
    **dict.fromkeys(["file-io", "mpi-io", "hdf5"], "write read"),
    "halo-cg": "solve_time compute_time point_to_point_time collective_time",
}


def small_run(folder, kernels, *flags, **variables):
    running.need_two_cpus()
    tables = [
        {
            "name": name,
            **{k: str(v).split(",") for k, v in SMALL.items() if k in KERNELS[name].defaults},
        }
        | ({"threads": 1} if name == "halo-cg" else {})
        for name in kernels
    ]
    (folder / "small.json").write_text(json.dumps({"kernels": tables}))
    return measured("--suite", folder / "small.json", "--scratch", folder, *flags, **variables)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """Built by gcc and Open MPI, under the sanitizers."""
    need("h5pcc.openmpi", "h5pcc")
    folder = tmp_path_factory.mktemp("everything")
    result = small_run(folder, ON_NODE + WITH_MPI, **SANITIZED)
    assert os.listdir(folder) == ["small.json"]
    return result


@pytest.mark.parametrize("kernel", ON_NODE + WITH_MPI)
def test_a_kernel_passes_its_own_check_and_gives_its_metrics(everything, kernel):
    assert everything.verdicts(kernel) == [("ok", None)]
    rows = [row for row in everything.rows(kernel) if row["unit"][-1] not in "WJ"]
    assert {row["metric"] for row in rows} - {"capacity"} == set(METRICS[kernel].split())


def test_the_server_knows_every_unit_and_no_two_rows_mean_the_same(everything):
    parsed = parse(json.dumps(everything.document).encode(), Hints())
    assert not parsed.warnings
    assert not parsed.table.select("benchmark", "metric", "tags", "context").is_duplicated().any()
    unjudged = parsed.table.filter(better="neither")["metric"]
    assert all(metric == "capacity" or metric.endswith("_power") for metric in unjudged)


def test_each_variant_appears_under_its_tag(everything):
    def tags(kernel, key):
        return " ".join(sorted(everything.tags(kernel, key)))

    assert tags("collectives", "operation") == (
        "allgather allreduce alltoall barrier bcast gather reduce"
    )
    assert tags("hash-table", "operation") == "construct lookup traverse"
    assert tags("openmp", "construct") == (
        "atomic barrier critical for lock ordered parallel parallel-for reduction single"
    )
    assert tags("openmp", "schedule") == "dynamic guided static"
    assert tags("file-io", "io_mode") == "buffered direct sync"
    assert tags("hdf5", "io_mode") == "collective independent"
    assert tags("pingpong", "message_size") == "0 64KiB 9"
    assert {"L1", "L2"} < everything.tags("memory-bandwidth", "level")


def test_puts_both_ways_are_checked_at_both_ends_and_tagged():
    running.need_mpi()
    result = measured("--kernel", "rma-put", *sets(message_size=4096, direction="both-ways"))
    assert result.value("rma-put", "bandwidth", direction="both-ways") > 0


def test_derived_figures_agree_with_each_other(everything):
    pingpong = [
        everything.value("pingpong", m, message_size="64KiB") for m in METRICS["ring"].split()
    ]
    assert pingpong[0] * pingpong[1] == pytest.approx(65536, rel=1e-4)
    solve, *parts = (everything.value("halo-cg", metric) for metric in METRICS["halo-cg"].split())
    assert sum(parts) == pytest.approx(solve, rel=1e-4)
    cores = everything.rows("dgemm", "flops", scope="core")
    assert len({row["context"]["core"] for row in cores}) == len(cores) > 0


def test_the_node_kernels_build_and_pass_with_clang(tmp_path):
    result = small_run(tmp_path, ON_NODE, CC=need("clang"), NODEGAUGE_CFLAGS="-Werror")
    assert result.verdicts() == [("ok", None)] * len(ON_NODE)


def test_the_mpi_kernels_build_and_pass_with_mpich_and_clang(tmp_path):
    variables = {
        "MPICC": f"{need('mpicc.mpich')} -cc={need('clang')}",
        "NODEGAUGE_CFLAGS": "-Werror",
    }
    kernels = [name for name in WITH_MPI if name != "hdf5"]
    result = small_run(tmp_path, kernels, *sets(aggregators=2, buffer_size="1MiB"), **variables)
    assert result.verdicts() == [("ok", None)] * len(kernels)
    (row,) = result.rows("mpi-io", "write", io_mode="collective", aggregators="2")
    assert row["tags"]["buffer_size"] == "1MiB"
    assert "MPICH" in row["context"]["mpi"] and "lang" in row["context"]["compiler"]


def test_odd_numbers_of_ranks_with_threads_solve_and_communicate(tmp_path):
    launcher = f"{need('mpirun.openmpi')} --oversubscribe --bind-to none -n 3"
    kernels = ["halo-cg", "collectives", "message-rate", "multi-pair"]
    result = small_run(tmp_path, kernels, "--launcher", launcher, "--threads", 2, **SANITIZED)
    assert result.verdicts() == [("ok", None)] * len(kernels)
    assert [result.tags(name, "ranks") for name in kernels] == [{"3"}, {"3"}, {"3"}, {"2"}]


def test_lost_messages_and_flipped_bits_are_failures_and_never_numbers(tmp_path):
    source, library = Path(__file__).with_name("lossy.c"), tmp_path / "lossy.so"
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library]
    subprocess.run([running.need_mpi(), *flags], check=True)
    small_run(tmp_path, ["file-io", "ring", "hdf5"])  # builds, which need no such library
    kernels = [name for name in [*WITH_MPI, "file-io"] if name != "multi-pair"]
    # Open MPI otherwise waits a second before it ends the other ranks.
    result = small_run(tmp_path, kernels, LD_PRELOAD=library, OMPI_MCA_odls_base_sigkill_timeout=0)
    assert result.status == 1
    for run in result.runs():
        assert (run["name"], run["status"], run["measurements"]) == (run["name"], "failed", [])
        assert any(word in run["reason"] for word in ("damaged", "wrong", "not hold", "off by"))


def test_tags_say_what_was_obtained_and_not_what_was_asked():
    flags = ("--kernel", "stream", *sets(working_set="12MiB", stores="streaming"))
    assert measured(*flags, *sets(vector_path="portable")).tags("stream", "stores") == {"regular"}
    base = f"{os.sysconf('SC_PAGESIZE') // 1024}KiB"
    assert measured(*flags, *sets(page_size="4KiB")).tags("stream", "page_size") == {base}
    # 41 is PR_SET_THP_DISABLE, which children inherit.
    refuse = "import ctypes, os, sys; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)"
    refuse += "; os.execv(sys.argv[1], sys.argv[1:])"
    result = measured(*flags, *sets(page_size="2MiB"), prefix=[sys.executable, "-c", refuse])
    if not int(Path("/proc/sys/vm/nr_hugepages").read_text()):
        assert result.tags("stream", "page_size") == {base}


def test_memory_is_named_by_the_numa_node_that_it_lies_on(tmp_path):
    first = Path("/sys/devices/system/node/node0/cpulist")
    if not first.exists():
        missing("this kernel has no NUMA")
    machines.machine(tmp_path, machines.A64FX, [machines.Numa(8, (0,))])
    flags = ("--kernel", "stream", "--root", tmp_path, *sets(working_set="3MiB", numa_node=0))
    result = measured(*flags, *sets(memory="hbm,ddr"))
    assert (result.tags("stream", "memory"), result.tags("stream", "numa_node")) == ({"hbm"}, {"0"})
    assert result.verdicts()[1] == ("skipped", "this node has no DDR memory")


def test_a_buffer_far_beyond_the_cache_collides_everywhere():
    need_root()
    flags = ("--kernel", "page-conflicts", *sets(cache_size="64KiB", working_set="16MiB"))
    assert measured(*flags).value("page-conflicts", "conflict_share", method="frames") > 0.99


def test_without_frame_numbers_conflicts_are_timed(tmp_path):
    machines.machine(tmp_path, machines.XEON, [machines.Numa(1, (0,), cache_gib=1 / 64)])
    result = measured("--kernel", "page-conflicts", "--root", tmp_path, **SANITIZED)
    tags = {"method": "timing", "cache_size": "16MiB", "working_set": "8MiB"}
    assert 0 <= result.value("page-conflicts", "conflict_share", **tags) <= 1


def test_the_sites_blas_is_timed_beside_ours_when_named():
    library = ctypes.util.find_library("openblas") or missing("OpenBLAS is not installed")
    flags = ("--kernel", "dgemm", *sets(size=100), "--blas")
    assert measured(*flags, library).tags("dgemm", "library") == {"own", library}
    result = measured(*flags, "libm.so.6")
    assert result.tags("dgemm", "library") == {"own"} and "dgemm_" in result.verdicts()[0][1]


def test_offload_runs_on_the_host_as_a_device_and_says_that_it_is_one():
    compiler = f"{need('clang')} -fopenmp-targets={platform.machine()}-pc-linux-gnu"
    flags = ("--kernel", "offload", *sets(transfer_size="4KiB", timeout=280))
    result = measured(*flags, NODEGAUGE_OFFLOAD_CC=compiler, NODEGAUGE_CFLAGS="-Werror")
    assert result.verdicts() == [("ok", None)]
    metrics = {row["metric"] for row in result.rows("offload") if row["context"]["device"] == "0"}
    assert {"to_device", "from_device", "launch_overhead", "triad"} <= metrics
    assert "triad_with_transfers" in metrics
    assert result.tags("offload", "device_kind") == {"cpu"}
    assert "finds no device" in measured(*flags).verdicts()[0][1]


def test_a_power_meter_adds_power_energy_and_work_per_watt(tmp_path):
    machines.machine(tmp_path, machines.XEON, [machines.Numa(8, (0,))])
    meter = "sys/class/hwmon/hwmon3"
    machines.write(tmp_path, {f"{meter}/name": "power_meter", f"{meter}/power1_average": 250e6})
    flags = ("--root", tmp_path, *sets(message_size="1KiB", size=20))
    result = small_run(tmp_path, ["dgemm", "ring", "os-noise", "page-conflicts"], *flags)
    for kernel, metric in (("dgemm", "peak_flops"), ("ring", "bandwidth")):
        assert result.value(kernel, f"{metric}_power") == pytest.approx(250)
        rate = result.value(kernel, metric)
        assert result.value(kernel, f"{metric}_per_watt") == pytest.approx(rate / 250, rel=1e-4)
    seconds = result.value("ring", "latency")
    assert result.value("ring", "latency_energy") == pytest.approx(250 * seconds, rel=1e-4)
    assert result.value("os-noise", "work_time_power") == pytest.approx(250)
    assert not parse(json.dumps(result.document).encode(), Hints()).warnings
