"""Runs that should differ are never one series."""

from datetime import UTC, datetime

import pytest

from tests.formats.examples import output, parsed, rows, values

ALLREDUCE = "# OSU MPI Allreduce Latency Test v7.4\n# Size Avg Latency(us)\n8 6.10\n"


@pytest.mark.parametrize(
    ("above", "size"),
    [
        ("== Nodes = 2\n== Processes = 256\n\n", {"nodes": "2", "ranks": "256"}),
        ("SLURM_NTASKS=64\n", {"ranks": "64"}),
        ("+ mpirun --bind-to core -np 16 ./osu_allreduce\n", {"ranks": "16"}),
        ("$ srun -N4 --ntasks=32 osu_allreduce\n", {"nodes": "4", "ranks": "32"}),
        ("SLURM_JOB_NODELIST=cn[01-08]\n", {"nodes": "8"}),
    ],
)
def test_a_collective_has_the_size_of_its_own_job(above, size):
    earlier = "Job ID: 1\nNodelist: cn[01-09]\nNodes: 9\nTasks: 99\n" + ALLREDUCE
    one = rows(f"{earlier}Job ID: 2\n{above}{ALLREDUCE}")[1]
    assert {key: one.tags[key] for key in one.tags.keys() & {"nodes", "ranks"}} == size


def test_a_collective_of_unknown_size_says_so_once():
    [warning] = parsed(ALLREDUCE * 2).warnings
    assert "tag ranks=N" in warning
    assert parsed(ALLREDUCE, keys={"ranks": "8"}).warnings == []


def test_nvidias_stream_has_its_precision_and_device():
    text = "".join(
        f'NVIDIA-STREAM 25.4.0\nDevice Selected 1: "NVIDIA H200"\n'
        f" STREAM Benchmark implementation in CUDA\n Array size ({kind})=1048576*{width}*8 (9 MB)\n"
        "Function Rate (MB/s) Avg time Min time Max time\nTriad: 1900.0000 0.0030 0.0030 0.0030\n"
        for kind, width in (("float", 4), ("double", 8))
    )
    single, double = rows(text)
    assert (single.tags["precision"], double.tags.get("precision")) == ("single", None)
    assert (single.tags["working_set"], single.context["device"]) == ("96MiB", "1")
    assert (double.tags["accelerator"], double.resource) == ("NVIDIA H200", "gpu")


@pytest.mark.parametrize(
    ("name", "plain", "other", "mode"),
    [
        ("fio-json", '"rw"', '"direct" : "1", "rw"', "direct"),
        ("fio-json", '"rw"', '"buffered" : "0", "rw"', "direct"),
        ("fio-json", '"rw"', '"direct" : "0", "rw"', None),
        ("fio", "", "+ fio --direct=1 scan.fio\n", "direct"),
        ("fio", "", "+ fio --direct=1 other.fio\n+ fio --name=scan\n", None),
        ("ior", "Options:", "Command line : ior --posix.odirect\nOptions:", "collective-direct"),
        ("dd", "oflag=direct", "oflag=dsync,direct", "direct"),
        ("dd", "oflag=direct", "oflag=dsync", "sync"),
        ("dd", "oflag=direct", "conv=fdatasync", "flushed"),
    ],
)
def test_io_past_the_cache_is_a_series_of_its_own(name, plain, other, mode):
    assert plain in output(name)
    assert rows(output(name).replace(plain, other, 1))[0].tags.get("io_mode") == mode


@pytest.mark.parametrize(
    "third", [" | Local Domain: 256x256x{}\n", "Global nz={}\nProcessor Dimensions::npz=1\n"]
)
def test_hpcg_has_its_whole_grid(third):
    text = "".join(
        third.format(layers) + "HPCG-Benchmark\nLocal Domain Dimensions::nx=256\n"
        "Local Domain Dimensions::ny=256\n"
        f"Final Summary::HPCG result is VALID with a GFLOP/s rating of={layers}.125\n"
        for layers in (64, 256)
    )
    assert [one.tags["local_grid"] for one in rows(text)] == ["256x256x64", "256x256x256"]


def test_a_jobs_partition_is_that_of_its_results():
    assert rows("SLURM_JOB_PARTITION=hbm\n" + output("stream"))[0].context["partition"] == "hbm"


def test_a_local_time_is_in_the_zone_of_the_date_above_it():
    one = rows("Starting benchmark at Mon 02 Mar 2026 09:59:00 NZDT\n" + output("fio"))[0]
    assert one.time == datetime(2026, 3, 1, 21, tzinfo=UTC)


def test_osus_derived_datatypes_are_read_and_kept_apart():
    text = "# OSU MPI Latency Test v7.4\n# Size Avg Latency(us) Transmit Size\n8 1.25 4\n"
    [one] = rows(text)
    assert (one.value, one.tags["transmit_size"], parsed(text).warnings) == (1.25e-6, "4", [])


def test_mdtests_times_are_read_where_it_prints_no_rates():
    head, _, rest = output("mdtest").partition("SUMMARY rate")
    text = head + rest[rest.index("SUMMARY time") :]
    assert (values(text), rows(text)[0].metric) == ([0.534], "file_creation_time")
    assert parsed(text).warnings == []
