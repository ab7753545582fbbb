"""Sweeps of the clock, on a made-up cpufreq."""

import json
import os
import shlex
import signal
import subprocess

import pytest

from nodegauge_collect.clock_setting import slurm_flag
from nodegauge_collect.node.cpufreq import read_cpufreq, spread_evenly
from nodegauge_collect.node.processors import CPUS
from nodegauge_collect.node.sysfs import Root
from tests.collect import machines, running
from tests.collect.running import Measured, collect, measured, script, sets
from tests.programs import need
from tests.slurm_bed import eventually, slurm_bed

ACPI = {
    "scaling_available_frequencies": "2001000 2000000 1600000 1200000",
    "scaling_available_governors": "userspace performance",
    "cpuinfo_min_freq": 1200000,
    "scaling_min_freq": 1600000,
    "scaling_max_freq": 2001000,
}
PSTATE = {
    "scaling_available_governors": "performance powersave",
    "cpuinfo_min_freq": 850000,
    "cpuinfo_max_freq": 3900000,
    "base_frequency": 2400000,
    "scaling_max_freq": 3900000,
}


def node(root, files=ACPI):
    cpus = tuple(os.sched_getaffinity(0))
    machines.machine(root, machines.XEON, [machines.Numa(8, cpus)])
    return machines.write(
        root, {f"{CPUS}/cpu{cpu}/cpufreq/{name}": files[name] for cpu in cpus for name in files}
    )


def limits(root):
    return {
        tuple(int((policy / f"scaling_{end}_freq").read_text() or 0) for end in ("min", "max"))
        for policy in root.glob(f"{CPUS}/cpu*/cpufreq")
    }


def io_at(root, clock, **options):
    options = {"cpu_frequency": clock, "file_size": "1MiB", "io_mode": "buffered"} | options
    return ("--kernel", "file-io", "--root", root, "--scratch", root, *sets(**options))


def clocks(result):
    rows = result.rows("file-io", "write", purpose="clock-sweep")
    return [int(row["context"]["cpu_frequency"]) // 10**6 for row in rows]


@pytest.mark.parametrize(
    ("files", "megahertz", "flag"),
    [
        (ACPI, [1200, 1600, 2000], "1200000"),
        (ACPI | {"scaling_max_freq": 1600000}, [1200, 1600], "1200000"),
        (PSTATE, [900, 1100, 1300, 1500, 1800, 2000, 2200, 2400], "low-1200000"),
    ],
)
def test_a_sweep_leaves_out_turbo_and_keeps_under_the_sites_cap(tmp_path, files, megahertz, flag):
    cpufreq = read_cpufreq(Root(str(node(tmp_path, files))), os.sched_getaffinity(0))
    assert [hertz // 10**6 for hertz in spread_evenly(cpufreq.clocks)] == megahertz
    assert slurm_flag(cpufreq, 1_200_000_000) == f"--cpu-freq={flag}"


def test_each_clock_is_confirmed_by_the_kernel_and_the_limits_come_back(tmp_path):
    result = measured(*io_at(node(tmp_path), "sweep"))
    assert clocks(result) == [1200, 1600, 2000]
    assert limits(tmp_path) == {(1600000, 2001000)}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_limits_come_back_when_the_collector_is_killed(tmp_path, number):
    flags = io_at(node(tmp_path), "1.2GHz", seconds=600)
    argv = running.command("run", "--output", tmp_path / "result.json", *flags)
    with subprocess.Popen(argv, env=running.environment(), start_new_session=True) as collector:
        try:
            eventually(lambda: limits(tmp_path) == {(1200000, 1200000)})
            second = measured(*io_at(tmp_path, "1.2GHz"))
        finally:
            os.killpg(collector.pid, number)
    assert second.verdicts() == [("skipped", "another collector is setting this node's clock")]
    eventually(lambda: limits(tmp_path) == {(1600000, 2001000)}, seconds=10)


def test_a_clock_that_cannot_be_had_is_skipped_with_the_reason(tmp_path):
    assert "no cpufreq" in measured(*io_at(node(tmp_path, {}), "sweep")).verdicts()[0][1]
    assert "from 1.2GHz to 2GHz" in measured(*io_at(node(tmp_path), "3GHz")).verdicts()[0][1]
    refused = collect("run", *io_at(tmp_path, 1200000))
    assert refused.returncode and "a frequency from 0.1GHz to 10GHz" in refused.stderr


def test_without_the_right_to_write_a_real_slurm_is_asked_and_its_refusal_is_seen(tmp_path):
    root, output = node(tmp_path / "node"), tmp_path / "result.json"
    # Slurm finds no cpufreq here. This does its part, but for 1.6 GHz, which it ignores.
    prolog = script(
        tmp_path / "prolog",
        f'[ "$SLURM_CPU_FREQ_REQ" = 1600000 ] || for cpu in {root}/{CPUS}/cpu*; do\n'
        'echo "$SLURM_CPU_FREQ_REQ" > "$cpu/cpufreq/scaling_setspeed"; done',
    )
    flags = (*io_at(root, "sweep"), "--scratch", tmp_path, *running.BRIEFLY, "--output", output)
    ours = running.environment(SLURM_TASK_PROLOG=prolog).items() - os.environ.items()
    run = ["env", *(f"{key}={value}" for key, value in ours), *running.command("run", *flags)]
    read_only = f"mount --bind -o ro {root} {root} && {shlex.join(run)}"
    line = shlex.join([need("unshare"), "--mount", "sh", "-c", read_only])
    with slurm_bed() as bed:
        bed.run("sbatch", "--wait", "-o", tmp_path / "log", "--wrap", line, check=False)
    result = Measured(json.loads(output.read_text()))
    assert clocks(result) == [1200, 2000], result.verdicts()
    assert "was to be 1600 MHz but stayed at 1200" in result.verdicts()[1][1]
