"""The C tests, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import platform

import pytest

from nodegauge_collect.build import read_sources
from tests.collect.kernels.programs import built, passed, run, sources_with_tests
from tests.collect.machines import write
from tests.collect.running import SANITIZERS
from tests.programs import missing, need

SMALL = {"caches": "32768,262144", "last_cache_total": 262144, "working_set": 3 << 20, "size": 50}
SMALL |= {"level": "all", "stores": "streaming,regular", "ddr_nodes": 0}


@pytest.fixture(scope="module")
def program():
    return built(sources_with_tests(), need("clang"), SANITIZERS)


@pytest.mark.parametrize(
    "test", ["medians", "histograms", "patterns", "measuring", "plateaus", "frames", "rounds"]
)
def test_in_c(program, test):
    passed(program, test)


@pytest.mark.parametrize("path", ["avx512", "avx2", "neon", "portable"])
def test_a_vector_path_computes_rightly_or_is_skipped_by_a_processor_that_lacks_it(program, path):
    with open("/proc/cpuinfo") as cpuinfo:
        flag = {"avx512": "avx512f", "neon": "asimd", "portable": ""}.get(path, path)
        expected = (
            ("ok", None) if flag in cpuinfo.read() else ("skipped", f"this processor has no {path}")
        )
    assert run(program, "path", vector_path=path)[:2] == expected


def test_the_avx512_source_computes_rightly_at_its_width_on_any_processor(program):
    (row,) = passed(program, "path", wide="yes")
    assert (row.context["vector_path"], row.value) == ("avx512", 24)


def test_the_neon_path_computes_rightly_under_emulation():
    emulator = [] if platform.machine() == "aarch64" else [need("qemu-aarch64")]
    compiler = need("aarch64-linux-gnu-gcc")
    program = [*emulator, *built(sources_with_tests(), compiler, "-Werror -static")]
    assert passed(program, "path")[0].context["vector_path"] == "neon"
    rows = passed(program, "stream", threads=2, **SMALL)
    assert {(row.context["vector_path"], row.tags["stores"]) for row in rows} == {
        ("neon", "streaming"),
        ("neon", "regular"),
    }


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the build is for another processor")
def test_one_build_chooses_its_path_on_the_processor_that_it_meets(plain):
    for processor, path, stores in (("Haswell", "avx2", 2), ("Nehalem", "portable", 1)):
        rows = passed([need("qemu-x86_64"), "-cpu", processor, *plain], "stream", **SMALL)
        assert {row.context["vector_path"] for row in rows} == {path}
        assert len({row.tags["stores"] for row in rows}) == stores


@pytest.fixture(scope="module")
def faulty():
    """As if the processor miscomputed: one fault for each kernel that does not move data."""
    sources = read_sources()
    for path, right, wrong in [
        ("vector/loops.c", "b[i + k] + STREAM_SCALAR", "b[i + k] + (i == 64) + STREAM_SCALAR"),
        ("vector/loops.c", "sums[k] += next[k]", "sums[k] |= next[k]"),
        ("vector/loops.c", "*packed++ = a[i * stride + k]", "*packed++ = a[i * stride + k] + 1e-6"),
        ("node/memory_latency.c", "position = *position;", "position = *(void **)*position;"),
        ("node/os_noise.c", "x * MULTIPLIER + 1", "x * MULTIPLIER + 3"),
        ("node/openmp.c", "count += 1;", "count += 2;"),
    ]:
        assert sources[path].count(right.encode()) == 1
        sources[path] = sources[path].replace(right.encode(), wrong.encode())
    return built(sources, need("cc"), "-O0")


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("stream", "triad computed"),
        ("memory-bandwidth", "wrong sum"),
        ("memory-latency", "wrong address"),
        ("dgemm", "of the product wrongly"),
        ("os-noise", "fixed work wrongly"),
        ("openmp", "ran its body"),
    ],
)
def test_a_wrong_result_is_a_failure(faulty, kernel, reason):
    status, said, _ = run(faulty, kernel, **SMALL)
    assert status == "failed" and reason in said


def dgemm_with_its_peak_stalled(calls):
    sources, loop = read_sources(), b"        wrong += dgemm->path->multiply_add("
    assert sources["node/dgemm.c"].count(loop) == 1
    stall = b'if (dgemm->calls < option_number("stalls", 0)) usleep(50000 * iterations);'
    stalled = sources["node/dgemm.c"].replace(loop, stall + loop)
    sources["node/dgemm.c"] = b"#include <unistd.h>\n" + stalled
    return run(built(sources, need("cc"), ""), "dgemm", size=48, stalls=calls)


def test_a_product_that_always_beats_the_peak_is_a_failure_and_gives_no_number():
    status, reason, rows = dgemm_with_its_peak_stalled(calls=10**9)
    assert (status, rows) == ("failed", []) and "times as fast as the peak" in reason


def test_a_peak_that_was_disturbed_is_measured_again():
    status, _, rows = dgemm_with_its_peak_stalled(calls=3)
    assert status == "ok"
    assert [row.value < 1 for row in rows if row.metric == "peak_share"] == [True]


@pytest.fixture(scope="module")
def plain():
    return built(read_sources(), need("gcc"), "-Werror")


def test_the_peak_holds_when_threads_wait_for_each_others_time_slices(plain, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "active")
    one_cpu = [need("taskset"), "-c", str(min(os.sched_getaffinity(0))), *plain]
    rows = passed(one_cpu, "dgemm", threads=2, size=384, seconds=0.05)
    assert [row.value < 1 for row in rows if row.metric == "peak_share"] == [True]


def test_a_large_cache_gets_a_chain_of_three_times_its_size_and_not_of_4_gib(plain):
    caches = f"49152,2097152,{504 << 20}"
    too_little = run(plain, "memory-latency", caches=caches, memory_limit=1 << 30)
    assert too_little[0] == "skipped" and "it needs 1512 MiB" in too_little[1]


HUGE_PAGE = "sys/kernel/mm/transparent_hugepage/hpage_pmd_size"


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ("stream", {"threads": 2, "working_set": 24 << 20}),
        ("memory-bandwidth", {"threads": 2, "level": "l1"}),
        ("dgemm", {"threads": 2}),
        ("memory-latency", {}),
    ],
)
def test_no_huge_page_is_larger_than_a_threads_share(plain, tmp_path, kernel, options):
    def page_sizes(huge_page):
        write(tmp_path, {HUGE_PAGE: huge_page})
        rows = passed(plain, kernel, root=tmp_path, **SMALL | options)
        return {row.tags["page_size"] for row in rows if "page_size" in row.tags}

    base = {f"{os.sysconf('SC_PAGESIZE') >> 10}KiB"}
    if page_sizes(2 << 20) == base:
        missing("this kernel grants no transparent huge pages")
    assert page_sizes(512 << 20) == base


def test_crays_power_is_read_with_its_unit_and_time_stamp(program, tmp_path):
    write(tmp_path, {"sys/cray/pm_counters/power": "281 W 1700000000 us"})
    rows = {row.metric: row for row in passed(program, "stream", root=tmp_path, working_set=65536)}
    assert (rows["triad_power"].value, rows["triad"].context["power_source"]) == (
        281,
        "pm_counters",
    )


@pytest.mark.parametrize(
    "meters",
    [
        {"A vendor's meter": 300},
        {"Module Power Socket 0": 700, "Grace Power Socket 0": 300, "CPU Power Socket 0": 200},
        {"Grace Power Socket 0": 140, "Grace Power Socket 1": 160, "SysIO Power Socket 1": 9},
        {"Total Power in uW socket 0": 300, "CPU Rail Power in uW socket 0": 200},
    ],
)
def test_acpi_meters_count_no_watt_twice(program, tmp_path, meters):
    for number, (about, watts) in enumerate(meters.items()):
        files = {"name": "power_meter", "power1_oem_info": about, "power1_average": watts * 10**6}
        write(tmp_path / f"sys/class/hwmon/hwmon{number}/device", files)
    rows = {row.metric: row for row in passed(program, "stream", root=tmp_path, working_set=65536)}
    assert rows["triad_power"].value == pytest.approx(300)


def test_any_text_survives_the_output_and_no_infinity_does(program):
    assert passed(program, "odd-text")[0].tags["odd"] == '"\\\n%s é'
    assert run(program, "no-number") == ("failed", "rate came out as inf", [])


ZONE, HWMON = "sys/class/powercap/intel-rapl:0", "sys/class/hwmon/hwmon0"
RAPL = {f"{ZONE}/name": "package-0", f"{ZONE}/max_energy_range_uj": 10**8}
SOCKET = {f"{HWMON}/energy17_label": "Esocket0"}
# The counter's file, other files, its readings, and the joules between the first and the last.
COUNTERS = {
    "RAPL": (f"{ZONE}/energy_uj", RAPL, [5e6, 9e6, 25e6], 20),
    "RAPL wrapping twice": (f"{ZONE}/energy_uj", RAPL, [9e7, 2e7, 8e7, 1e7], 120),
    "a zone inside the package": (f"{ZONE}/energy_uj", {f"{ZONE}/name": "core"}, [0, 9e6], 0),
    "Cray": ("sys/cray/pm_counters/energy", RAPL | {f"{ZONE}/energy_uj": 0}, [700, 990], 290),
    "hwmon": (f"{HWMON}/energy17_input", SOCKET, [1e6, 4e6], 3),
    "a reset with no known range": (f"{HWMON}/energy17_input", SOCKET, [5e6, 1e6, 9e6], 0),
}


@pytest.mark.parametrize(
    ("counter", "files", "readings", "joules"), COUNTERS.values(), ids=COUNTERS
)
def test_replayed_counters_give_their_energy(program, tmp_path, counter, files, readings, joules):
    first, *rest = map(int, readings)
    suffix = " J 1700000000 us" if "cray" in counter else ""
    write(tmp_path, files | {counter: f"{first}{suffix}"})
    replay = {"counter": counter, "readings": ",".join(map(str, rest)), "suffix": suffix}
    least, most, _ = passed(program, "replay-power", root=tmp_path, **replay)
    assert least.value * 0.9999 <= joules <= most.value * 1.0001
