"""Each program's output gives the right numbers, under our names."""

import re
from datetime import UTC, datetime

import pytest

from nodegauge.formats import FORMAT_NAMES
from nodegauge.formats.jobs import JOB_FORMATS
from nodegauge.model.errors import Refused
from tests.formats.examples import OUTPUTS, output, parsed, rows, values
from tests.programs import ROOT

MIB = 2**20
REMARKS = re.compile("out-of-mem|does not print the size")

# An example's count of measurements, and some of them: "benchmark metric tag=value ..." and value.
EXPECTED = {
    "stream": (4, {"stream triad threads=12 working_set=1536MiB program=stream": 91333.4e6}),
    "stream-fortran": (4, {"stream copy threads=2 working_set=48MiB": 5123.25e6}),
    "babelstream": (5, {
        "stream scale program=babelstream precision=single working_set=384MiB": 1190000.25 * MIB,
        "stream triad implementation=HIP": 11100000.125 * MIB,
    }),
    "babelstream-csv": (2, {"stream triad working_set=24MiB": 43000.25e6}),
    "lmbench": (7, {
        "memory-latency latency stride=64 working_set=512": 1.25e-9,
        "memory-latency latency working_set=48KiB": 3.5e-9,
        "memory-latency latency pattern=random working_set=32MiB": 140.5e-9,
        "memory-bandwidth read working_set=32MiB": 12000.25e6,
        "os-latency latency operation=simple-syscall": 0.0812e-6,
    }),
    "mt-dgemm": (2, {"dgemm flops matrix_size=4096": 439.912025e9, "dgemm time": 2.5}),
    "hpl": (4, {"hpl flops panel_size=256 ranks=8": 853.43e9, "hpl time panel_size=128": 7.5}),
    "hpl-intel": (2, {"linpack flops matrix_size=5000": 333.5333e9}),
    "hpcc": (4, {
        "hpcc hpl_flops ranks=4": 50.2e9,
        "hpcc star_triad": 9.25e9,
        "hpcc mpi_random_access_rate": 12.5e6,
        "hpcc random_ring_latency": 0.75e-6,
    }),
    "hpcg": (2, {
        "hpcg flops ranks=8 threads=4 local_grid=104x104x104": 19.8765e9,
        "hpcg spmv_flops": 21.5e9,
    }),
    "hpcg-yaml": (2, {"hpcg flops ranks=2": 4.125e9, "hpcg mg_flops": 4.25e9}),
    "epcc": (2, {
        "openmp overhead construct=lock-unlock threads=8": 0.25e-6,
        "openmp overhead schedule=dynamic chunk=4": -0.05e-6,
    }),
    "osu": (12, {
        "unidirectional bandwidth message_size=1MiB variant=cuda buffers=device-device": 23456.75e6,
        "collectives latency operation=alltoall variant=non-blocking": 20.5e-6,
        "collectives overlap_share": 0.125,
        "collectives latency_max operation=barrier": 6.5e-6,
        "message-rate message_rate ranks=8 window=64": 12.5e6,
        "rma-get latency variant=upc message_size=1KiB": 2.75e-6,
    }),
    "osu-windows": (4, {
        "message-rate bandwidth window=2": 2e6,
        "message-rate message_rate window=1": 250e3,
    }),
    "imb": (6, {
        "pingpong latency message_size=0 program=imb": 1.5e-6,
        "pingpong bandwidth": 5000 * MIB,
        "collectives latency operation=allreduce ranks=64": 8.5e-6,
    }),
    "imb-groups": (4, {"pingpong bandwidth groups=2 ranks=4": 3.2e6}),
    "smb": (4, {"message-rate message_rate pattern=pre-post ranks=32 peers=6": 1300000.75}),
    "gpcnet": (8, {
        "congestion latency load=isolated nodes=20": 1.5e-6,
        "congestion latency_p99 load=loaded": 25e-6,
        "congestion bandwidth message_size=128KiB": 800 * MIB,
        "congestion latency_p99_slowdown": 10,
    }),
    "ior": (8, {
        "mpi-io write io_mode=collective access=shared-file ranks=64 nodes=4": 4096.25 * MIB,
        "mpi-io write transfer_size=1MiB": 2000 * MIB,
        "mpi-io write_iops": 4100,
    }),
    "ior-json": (2, {"file-io read api=posix ranks=8 access=file-per-process": 512.5 * MIB}),
    "mdtest": (2, {"mdtest file_creation ranks=16 nodes=2 directory=unique": 30000}),
    "fio": (7, {
        "file-io read block_size=1MiB io_depth=8 workload=scan": 1500 * MIB,
        "file-io read_iops": 1500,
        "file-io read_latency_p99": 8e-3,
        "file-io read_total threads=2": 2000 * MIB,
    }),
    "fio-2": (2, {"file-io write threads=4": 2 * MIB}),
    "fio-json": (3, {
        "file-io write block_size=4KiB pattern=randwrite": 4096512,
        "file-io write_latency": 990e-6,
    }),
    "dd": (6, {
        "file-io write io_mode=direct block_size=1MiB": 40 * MIB,
        "file-io bandwidth file_size=8MB": 32e6,
        "file-io bandwidth file_size=4000": 8000,
    }),
    "npb": (3, {
        "npb-bt-mz time class=B ranks=4 threads=8": 12.5,
        "npb-bt-mz operation_rate": 48000.25e6,
        "npb-bt-mz exch_qbc_time": 1.25,
    }),
    "lammps": (7, {
        "lammps time ranks=4 threads=2 atoms=32000 pair_style=eam": 2.5,
        "lammps step_rate": 40,
        "lammps atom_step_rate": 1.28e6,
        "lammps pair_time": 2,
        "lammps total_time": 65,
    }),
    "milc": (3, {"milc time ranks=16 lattice=16x16x16x32": 52.5, "milc cg_flops_per_rank": 1750e6}),
    "nekbone": (3, {"nekbone flops ranks=4 elements_per_rank=64": 24e9, "nekbone solve_time": 0.2}),
    "berkeleygw": (2, {
        "berkeleygw-sigma time ranks=128": 99.5,
        "berkeleygw-sigma i_o_total_time": 4.25,
    }),
    "berkeleygw-kernel": (2, {
        "berkeleygw-kernel time": 15.5,
        "berkeleygw-kernel mtxel_w_time": 4.75,
    }),
    "gtcp": (4, {"gtcp time ranks=16 threads=4 steps=100": 20, "gtcp charge_time": 8}),
    "cart3d": (1, {"cart3d cpu_time cycles=3 threads=16": 4.25}),
    "meraculous": (2, {
        "meraculous time ranks=96 nodes=4": 120,
        "meraculous meraligner_51_time": 15.5,
    }),
    "ipm": (5, {
        "ipm wall_time application=solver ranks=4": 20.25,
        "ipm mpi_time_share": 0.125,
        "ipm mpi_time": 2.5,
        "ipm call_time call=MPI_Allreduce": 7.5,
    }),
    "reframe": (2, {"bw copy size=4 ranks=2 partition=cpu": 600.25e6}),
    "reframe-3": (2, {"ping latency ranks=2 environment=gnu": 1.25e-6, "ping rate nodes=2": 7.5e9}),
    "reframe-report": (2, {"bw copy size=4": 600.25e6, "old solve partition=cpu": 2.5}),
    "nccl": (9, {
        "collectives latency operation=allgather message_size=8 ranks=2 nodes=2": 12.5e-6,
        "collectives bus_bandwidth message_size=1MiB in_place=yes program=nccl": 12.5e9,
        "collectives mean_bus_bandwidth message_sizes=8-1048576": 5.625e9,
    }),
    "nccl-old": (7, {
        "collectives bandwidth operation=allreduce datatype=half reduction=max nodes=1": 0.26e9,
    }),
    "perftest": (7, {
        "perftest-read bandwidth variant=bidirectional queue_pairs=4": 20000 * MIB,
        "perftest-read message_rate message_size=64KiB": 0.32e6,
        "perftest-send latency connection=UD": 1.1e-6,
        "perftest-send latency_p99": 1.25e-6,
    }),
    "nvbandwidth": (6, {
        "nvbandwidth device_to_host_memcpy_ce": 13.1e9,
        "nvbandwidth device_to_device_bidirectional_memcpy_read_ce_total peer_device=0": 518.25e9,
        "nvbandwidth host_device_latency_sm": 810.5e-9,
    }),
    "nvbandwidth-json": (1, {"nvbandwidth host_to_device_memcpy_ce": 25.125e9}),
    "cuda-bandwidth": (2, {
        "offload to_device host_memory=pageable transfer_size=32MiB": 5.12e9,
        "offload on_device program=cuda-bandwidth": 700000.5 * 1.024e6,
    }),
    "cuda-bandwidth-csv": (1, {"offload from_device": 26.1e9}),
    "gpu-burn": (2, {"gpu-burn flops precision=double matrix_size=8192": 410e9}),
    "dcgm": (7, {
        "dcgm-pcie to_device_bandwidth": 24.25e9,
        "dcgm-pcie from_device_bandwidth": 12.75e9,
        "dcgm-pcie from_device_latency": 1.75e-6,
        "dcgm-software failed_check": 0,
    }),
    "dcgm-json": (3, {"dcgm-diagnostic flops": 700.5e9}),
    "superbench": (7, {
        "kernel-launch event_time program=superbench": 6.1e-6,
        "mem-bw d2h_bw": 24.5e9,
        "gemm-flops fp64_flops": 9100.5e9,
        "cublaslt-gemm fp16_0_64_64_64_flops": 2.5e12,
        "nccl-bw allreduce_8589934592_busbw variant=nvlink": 230.25e9,
        "bert_models fp32_train_throughput model=pytorch-bert-base": 410.5,
        "cpu-memory-bw-latency mem_latency_matrix_numa_0_1_lat": 130.5e-9,
    }),
    "hpl-mxp": (2, {"hpl-mxp flops ranks=4 sloppy_type=1 matrix_size=65536": 220e12}),
    "hpl-console": (1, {"hpl flops variant=rochpl": 44e12}),
    "mlc": (17, {
        "memory-latency latency pattern=random numa_node=1 memory_node=0": 171.4e-9,
        "memory-latency loaded_latency delay=0": 260.25e-9,
        "memory-latency remote_hitm_latency home=writer between=1-0": 121.5e-9,
        "memory-bandwidth peak_bandwidth traffic=stream_triad_like": 221000.5e6,
        "memory-bandwidth bandwidth numa_node=1 memory_node=1 program=mlc": 99000.5e6,
    }),
    "likwid-bench": (2, {
        "likwid-bench bandwidth test=stream_avx threads=24 working_set=1.5GB": 84003e6,
    }),
    "iperf3": (2, {"iperf3 bandwidth streams=2 direction=in": 1e9}),
    "io500": (5, {
        "io500 ior_easy_write": 20.5 * 2**30,
        "io500 find": 800250,
        "io500 score": 20,
    }),
    "gromacs": (2, {
        "gromacs simulation_speed ranks=16 threads=8 nodes=2 atoms=82000": 80.008,
        "gromacs time steps=10000": 21.6,
    }),
    "vasp": (3, {
        "vasp time ranks=64 threads=2 atoms=128 bands=320 k_points=4 steps=2": 30.75,
        "vasp electronic_step_time": 11,
    }),
}  # fmt: skip


@pytest.mark.parametrize("name", OUTPUTS)
def test_output_is_recognized_and_gives_its_figures(name):
    count, expected = EXPECTED[name]
    reading, found = parsed(OUTPUTS[name]), rows(OUTPUTS[name])
    assert name.startswith(reading.format)
    assert len(found) == count
    assert [warning for warning in reading.warnings if not REMARKS.search(warning)] == []
    for description, value in expected.items():
        benchmark, metric, *tags = description.split()
        matching = [
            one.value
            for one in found
            if (one.benchmark, one.metric) == (benchmark, metric)
            and set(tags) <= {f"{key}={text}" for key, text in one.tags.items()}
        ]
        assert pytest.approx(value, rel=1e-12) in matching, description


@pytest.mark.parametrize("name", OUTPUTS)
def test_each_metric_knows_its_better_direction(name):
    for one in rows(OUTPUTS[name]):
        is_cost = one.unit == "s" or one.metric.endswith(("slowdown", "time_share", "failed_check"))
        assert one.better == ("neither" if one.unit == "B" else "lower" if is_cost else "higher")


def test_every_format_has_an_example_and_a_row_in_the_manual():
    without_output = {"nodegauge", "csv", "xlsx", "jsonl", "parquet", "overflow"}
    assert set(FORMAT_NAMES) - set(OUTPUTS) - set(JOB_FORMATS) == without_output
    manual = (ROOT / "docs" / "formats.md").read_text()
    assert [name for name in FORMAT_NAMES if f"\n| `{name}` |" not in manual] == []


@pytest.mark.parametrize(
    "text",
    [
        "# OSU MPI Allreduce Test\n# Size Avg Latency(us) Validation\n4 1.25 Pass\n8 1.50 Fail\n",
        "# Benchmarking Bcast\n#bytes #repetitions t[usec] defects\n4 10 1.25 1.00\n",
        "dd: error writing 'x': No space left on device\n3+0 records in\n2+0 records out\n"
        "2048 bytes (2.0 kB) copied, 0.5 s, 4.1 kB/s\n",
    ],
)
def test_a_table_with_a_failed_row_is_no_result(text):
    with pytest.raises(Refused, match="gave no result"):
        parsed(text)


def test_a_failed_run_condemns_only_itself():
    failed = (
        output("stream").replace("Solution Validates", "Failed Validation").replace("91333", "5")
    )
    reading = parsed(output("stream") + failed + output("stream"))
    assert reading.table.filter(metric="triad")["value"].to_list() == [91333.4e6] * 2
    assert len(reading.warnings) == 1
    assert reading.warnings[0].startswith("line 25: stream gave no result: Failed Validation")


def test_a_banner_without_a_result_does_not_take_the_next_runs():
    reading = parsed(" NAS Parallel Benchmarks 3.4 -- FT Benchmark\n" + output("npb"))
    assert set(reading.table["benchmark"]) == {"npb-bt-mz"}
    assert reading.warnings == ["line 1: this run of npb-ft is cut off; it gave no result"]


@pytest.mark.parametrize(
    ("version", "row", "rate"),
    [
        ("2019 Update 1", "8 1000 1.00 8.00", 8e6),
        ("2017", "8 1000 1.00 7.63", 7.63 * MIB),
        ("2017 update 1", "1048576 40 200.00 5000.00", 5000 * MIB),
        ("2017 update 1", "1048576 40 200.00 5242.88", 5242.88e6),
    ],
)
def test_imbs_megabyte_follows_its_version_unless_a_row_shows_it(version, row, rate):
    text = f"# Intel(R) MPI Benchmarks {version}, MPI-1 part\n# Benchmarking PingPong\n"
    assert values(f"{text}#bytes #repetitions t[usec] Mbytes/sec\n{row}\n")[1] == pytest.approx(
        rate
    )


def test_hpcc_killed_before_its_summary_gives_its_finished_sections():
    reading = parsed(output("hpcc").partition("End of HPL section")[0])
    assert reading.table.select("metric", "value").rows() == [("star_triad", 9.25e9)]
    assert reading.warnings == ["line 1: this run of hpcc is cut off; what is whole was kept"]


def test_the_host_is_the_node_only_of_a_run_on_one_node():
    alone, spread = rows(output("ior-json"))[0], rows(output("ior"))[0]
    assert alone.node == "n01"
    assert (spread.node, spread.context["host"]) == (None, "n01")


@pytest.mark.parametrize(
    "name",
    [
        *("hpl", "hpcc", "lmbench", "ior", "mdtest", "fio", "fio-json", "milc", "berkeleygw"),
        *("ipm", "meraculous", "reframe", "reframe-report", "gpu-burn", "gromacs", "vasp"),
    ],
)
def test_the_time_comes_from_the_file_in_utc(name):
    assert rows(OUTPUTS[name])[0].time == datetime(2026, 3, 2, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "node", "resource", "context"),
    [
        ("nccl", "g[11-12]", "network", {}),
        ("nccl-old", "g11", "gpu", {"gpu": "AMD Instinct MI210"}),
        ("perftest", None, "network", {"device": "mlx5_2"}),
        ("nvbandwidth", None, "gpu", {"device": "0", "gpu": "NVIDIA A100-SXM4-40GB"}),
        ("nvbandwidth-json", "g11", "gpu", {"device": "0", "gpu_driver": "560.35.03"}),
        ("cuda-bandwidth", None, "gpu", {"device": "1"}),
        ("gpu-burn", None, "gpu", {"device": "0", "gpu_temperature": "66"}),
        ("dcgm-json", None, "gpu", {"device": "0"}),
        ("superbench", "g11", "gpu", {"device": "0"}),
        ("likwid-bench", None, "memory", {"socket": "1"}),
        ("iperf3", None, "network", {"peer": "n02"}),
        ("gromacs", None, "application", {"host": "n01"}),
    ],
)
def test_a_result_has_its_host_its_part_and_its_resource(name, node, resource, context):
    first = rows(OUTPUTS[name])[0]
    assert (first.node, first.resource) == (node, resource)
    assert context.items() <= first.context.items()


@pytest.mark.parametrize(
    ("cells", "operation"),
    [
        ("sum -1 9.0 8.00 8.00 0 9.0 8.00 8.00 0", "allreduce"),
        ("sum -1 9.0 8.00 4.00 0 9.0 8.00 4.00 0", "reduce-scatter"),
        ("none -1 9.0 8.00 4.00 0 9.0 8.00 4.00 0", "allgather"),
        ("none -1 9.0 8.00 4.00 0 9.0 8.00 4.00 N/A", "alltoall"),
        ("sum -1 9.0 8.00 8.00 0 9.0 8.00 8.00 N/A", "sendrecv"),
        ("none 0 9.0 8.00 8.00 0 9.0 8.00 8.00 0", "bcast"),
        ("sum 0 9.0 8.00 8.00 0 9.0 8.00 8.00 0", "reduce"),
    ],
)
def test_nccls_operation_shows_in_its_columns_where_it_is_not_named(cells, operation):
    head = output("nccl").partition("\n")[2].partition("           8 ")[0]
    assert rows(f"{head}65536 16384 float {cells}\n")[0].tags["operation"] == operation


def test_nccl_without_its_first_ranks_has_no_node_and_without_its_header_the_usual_columns():
    end = output("nccl")[output("nccl").index("#  Rank  1") :]
    assert {(one.node, one.tags.get("ranks")) for one in rows(end)} == {(None, None)}
    assert values(end[end.index("     1048576") :]) == values(end)[-7:]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "#bytes #iterations BW average[Gb/sec] MsgRate[Mpps]\n" * 2
            + "2048 1000 80.00 2.500000failed to get mlid\n",
            [10e9, 2.5e6],
        ),
        (
            "#bytes #iterations t_avg[usec] t_max[usec]\n2 10 1250.501900.25\n",
            [1250.5e-6, 1900.25e-6],
        ),
        (
            "[ 6] 0.00-10.00 sec 1 MBytes 8.00 Mbits/sec 0.5 ms 0/9 (0%)\n[ 6] Sent 9 datagrams\n",
            [1e6],
        ),
        (
            "9% proc'd: 0 (0 Gflop/s) - 5 (90 Gflop/s) errors: 0 - 0 temps: --\nTested 2 GPUs:\n",
            [0, 90e9],
        ),
        ("SUM host_to_device_memcpy_ce 400.50\n", [400.5e9]),
        ("Each iteration took 300.5 base frequency clocks (\t120.0\tns)\n", [120e-9]),
        ("| GPU Memory | Pass - All |\n", [0]),
        ('{"gemm-flops/FP64:0": 9000.5, "mem-bw/H2D_Mem_BW:0": 25.5}\n', [9000.5e9, 25.5e9]),
    ],
    ids=["perftest", "wide", "udp", "hung-gpu", "nvbandwidth", "mlc", "dcgm", "superbench-0.3"],
)
def test_excerpts_and_older_layouts_are_read(text, expected):
    assert (values(text), parsed(text).warnings) == (pytest.approx(expected), [])


def test_perftests_gigabit_is_decimal():
    assert values(output("perftest").replace("MB/sec", "Gb/sec"))[0] == 20000e9 / 8


def test_amds_mixed_precision_table_is_not_hpl():
    assert {one.benchmark for one in rows(output("hpl").replace("HPL_", "HPLMXP_"))[:2]} == {
        "hpl-mxp"
    }


def test_superbench_says_what_it_has_no_unit_for():
    reading = parsed(output("superbench").replace("mem-bw/d2h_bw", "new-test/speed"))
    assert (reading.count, reading.warnings[0][-8:]) == (6, "new-test")


def test_fio_status_reports_count_once():
    earlier = output("fio-2").replace("2048KB", "9999KB")
    assert values(earlier + output("fio-2")) == values(output("fio-2"))


def test_bare_numbers_are_read_only_when_their_format_is_named():
    smb, bw_mem = "8 6 100 128 8 1024 1 1.25 2.25 3.25 4.25\n", "67.11 9000.50\n"
    for text in (smb, bw_mem):
        with pytest.raises(Refused, match="format is not known"):
            parsed(text)
    assert values(smb, format="smb") == [1.25, 2.25, 3.25, 4.25]
    assert rows(bw_mem, format="lmbench")[0].tags["working_set"] == "64MiB"


def test_overflow_points_to_recipes():
    with pytest.raises(Refused, match="describe it in a recipe named overflow"):
        parsed("some timers\n", format="overflow")


def test_another_programs_loop_is_not_lammps():
    with pytest.raises(Refused, match="format is not known"):
        parsed(
            "SPARTA (7 Mar 2024)\nLoop time of 2.5 on 4 procs for 100 steps with 5000 particles\n"
        )
