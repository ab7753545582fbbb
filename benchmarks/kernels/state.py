"""What recording the node's state costs: time, memory, and any change in the results."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.kernels.duel import Duel, best, kernel_rows
from nodegauge_collect.node import sampling
from nodegauge_collect.node.clock import Clock
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.state import Devices
from nodegauge_collect.node.sysfs import Root
from nodegauge_collect.settings import RunSettings
from tests.collect import equipment

CPUS, KERNEL_THREADS, DAEMONS, ADAPTERS, PCIE_DEVICES = 384, 4000, 100, 8, 300
MOST_SECONDS, MOST_BYTES = 0.3, 5e6
NEVER = sampling.Pace(1e6, 1e6, 0)
# All that `quick` does for the state, in a fresh process. Its four kernels are only waited for.
_COST = """
import sys, time
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.sysfs import Root
hardware = read_hardware(Root(sys.argv[1]))
start, held = time.monotonic(), Root().kilobytes("proc/self/status", "VmRSS")
from nodegauge_collect.node import activity, sampling, state
devices = state.Devices(hardware)
state.read_state(hardware, devices)
sampler, watch = sampling.Sampler(hardware, devices), activity.Watch(hardware.root)
for _ in range(4):
    watch.start()
    with sampler.sampling():
        start -= time.monotonic()
        time.sleep(0.5)
        start += time.monotonic()
    watch.saw_other_work()
print(time.monotonic() - start, Root().kilobytes("proc/self/status", "VmHWM") - held)
"""


@contextlib.contextmanager
def large_node() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        root = equipment.sound_node(Path(folder), CPUS)
        equipment.cpu_times(root, [10**8] * CPUS)
        for pid in range(KERNEL_THREADS + DAEMONS):
            flags = equipment.KERNEL_THREAD if pid < KERNEL_THREADS else 0
            equipment.process(root, 10**7 + pid, "idle", flags=flags)
        for number in range(1, ADAPTERS):
            equipment.infiniband(root, f"mlx5_{number}", f"{equipment.BUS}/0000:1{number}:00.0")
        for number in range(PCIE_DEVICES):
            equipment.pcie_device(root, f"{equipment.BUS}/1{number:03x}:00:00.0")
        yield folder


def _sample_seconds(folder: str, samples: int = 100) -> float:
    """With every CPU at work, which a tree's counters never show."""
    hardware = read_hardware(Root(folder))
    sampler = sampling.Sampler(hardware, Devices(hardware))
    cpus = sorted(cpu for socket in hardware.processors.sockets for cpu in socket)
    working, start = Clock.working, time.process_time()
    with mock.patch.object(Clock, "working", lambda clock: working(clock) or cpus):
        for _ in range(samples):
            sampler.sample_sensors(sampling.Samples())
    return (time.process_time() - start) / samples


def print_cost(rounds: int) -> None:
    with large_node() as large:
        for name, root in (("this node", "/"), (f"a tree of {CPUS} CPUs", large)):
            argv = [sys.executable, "-c", _COST, root]
            runs = [map(float, subprocess.check_output(argv).split()) for _ in range(rounds)]
            seconds, size = map(statistics.median, zip(*runs, strict=True))
            verdict = "met" if seconds < MOST_SECONDS and size < MOST_BYTES else "MISSED"
            print(
                f"On {name} the state adds {seconds:.3f} s and {size / 1e6:.1f} MB to quick; "
                f"under {MOST_SECONDS} s and {MOST_BYTES / 1e6:.0f} MB: {verdict}. "
                f"A sample takes {_sample_seconds(root) * 1e3:.2f} ms of one CPU."
            )


def _duel(root: str, threads: int, kernel: str, metric: str, unit: str, **options: object) -> Duel:
    def ours() -> dict[str, float]:
        rows = kernel_rows(kernel, RunSettings(root=root), threads=threads, seconds=0.3, **options)
        return {f"{kernel} {metric}, {threads} thr": best(rows, metric)}

    def unsampled() -> dict[str, float]:
        with mock.patch.object(sampling, "SENSOR_PACE", NEVER):
            return ours()

    return Duel(ours, unsampled, "not sampled", unit, 0.98, must_agree=True)


def sampled(threads: int, every: bool) -> Iterator[Duel]:
    """Kernels of `quick` while the sensors of a large node are sampled, and while they are not."""
    with large_node() as root:
        yield _duel(
            root, threads, "stream", "triad", "B/s", stores="streaming", working_set="384MiB"
        )
        yield _duel(root, threads, "dgemm", "flops", "flop/s", size=384)
