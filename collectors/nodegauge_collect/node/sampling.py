"""Readings of the node's sensors while a kernel or a command runs."""

import contextlib
import threading
import time
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional

from nodegauge_collect.node import pcie
from nodegauge_collect.node.clock import Clock
from nodegauge_collect.node.gpus.gpu import Gpu
from nodegauge_collect.node.hardware import Hardware
from nodegauge_collect.node.power import Meter
from nodegauge_collect.node.spelling import distinct, plain
from nodegauge_collect.node.state import Devices
from nodegauge_collect.node.temperature import Thermometer


class Pace(NamedTuple):
    """The pause before a sample is half of the time so far, within these bounds."""

    shortest: float
    longest: float
    times_cost: float  # but at least this many times as long as the last sample took


# A sample takes a core from the kernel, which spoils a repetition or two. The median ignores that
# as long as they are few.
SENSOR_PACE = Pace(0.1, 5.0, 100)
GPU_PACE = Pace(0.5, 60.0, 20)
# A sensor's driver may hang like any other. A GPU's tool is ended before this.
LAST_SAMPLE_SECONDS = 6.0
_PEAKS = ("temperature", "gpu_temperature", "gpu_pcie_speed")
_INCREASES = {
    "throttled": "throttled",
    "memory_errors": "new_memory_errors",
    "link_errors": "new_link_errors",
}


def _repeat(sample: Callable[[], None], pace: Pace, done: threading.Event) -> None:
    start, pause = time.monotonic(), pace.shortest
    while not done.wait(pause):
        before = time.monotonic()
        sample()
        now = time.monotonic()
        pause = min(max((now - start) / 2, pace.shortest), pace.longest)
        pause = max(pause, pace.times_cost * (now - before))


class Samples:
    """What the sensors showed during one kernel."""

    def __init__(self) -> None:
        self.values: Dict[str, List[float]] = {}
        self.throttle: List[str] = []

    def add(self, key: str, *values: Optional[float]) -> None:
        for value in values:
            if value is not None:
                self.values.setdefault(key, []).append(value)

    def readings(self) -> Dict[str, str]:
        """Peaks and medians. A mean would count the time in which a kernel only prepares."""
        found = {"gpu_throttle": distinct(self.throttle)} if self.throttle else {}
        for key, values in list(self.values.items()):
            value = max(values) if key in _PEAKS else sorted(values)[len(values) // 2]
            found[key] = plain(round(value, -6) if key.endswith("frequency") else value)
        return found


class Sampler:
    def __init__(self, hardware: Hardware, devices: Devices) -> None:
        self._root = hardware.root
        self._devices = devices
        self._thermometer = Thermometer(self._root)
        self._clock = Clock(self._root, hardware.processors)
        self._meter = Meter(self._root)

    def sample_sensors(self, samples: Samples) -> None:
        samples.add("temperature", self._thermometer.degrees())
        samples.add("frequency", self._clock.hertz(self._clock.working()))
        samples.add("power", self._meter.watts())

    def _add_gpus(self, samples: Samples, gpus: List[Gpu]) -> None:
        """The slowest of those that work speaks for them, as it sets a job's pace."""
        samples.add("gpu_temperature", *(gpu.temperature for gpu in gpus))
        samples.throttle += {r for gpu in gpus for r in gpu.throttle} - set(samples.throttle)
        working = [gpu for gpu in gpus if gpu.working]
        if working:
            slowest = min(working, key=lambda gpu: gpu.frequency or float("inf"))
            samples.add("gpu_frequency", slowest.frequency)
            samples.add("gpu_power", slowest.power)
            folders = (self._root.resolved(f"{pcie.DEVICES}/{gpu.address}") for gpu in working)
            speeds = (pcie.read_link(self._root, folder).speed for folder in folders)
            samples.add("gpu_pcie_speed", min(filter(None, speeds), default=None))

    def now(self) -> Dict[str, str]:
        """The readings of a moment in which we run nothing."""
        samples = Samples()
        self._clock.working()
        self._meter.watts()
        time.sleep(SENSOR_PACE.shortest)
        self.sample_sensors(samples)
        self._add_gpus(samples, self._devices.gpus)
        return samples.readings()

    @contextlib.contextmanager
    def sampling(self, sensors: bool = True, gpus: bool = False) -> Iterator[Dict[str, str]]:
        """The readings, which are filled in when the block ends.

        Without `sensors` nothing is read until then. Without `gpus`, whose tool takes a core for
        tenths of a second, they are given as they were found.
        """
        readings: Dict[str, str] = {}
        samples, done, tool = Samples(), threading.Event(), self._devices.gpu_tool
        self._add_gpus(samples, [gpu._replace(working=False) for gpu in self._devices.gpus])
        self._clock.working()
        self._meter.watts()
        work = [(lambda: self.sample_sensors(samples), SENSOR_PACE)] if sensors else []
        if gpus and self._devices.gpus:
            work.append((lambda: self._add_gpus(samples, tool.ask()), GPU_PACE))
        threads = [threading.Thread(target=_repeat, args=(*w, done), daemon=True) for w in work]
        for thread in threads:
            thread.start()
        try:
            yield readings
        finally:
            done.set()
        # A package cools within moments, and an idle core's clock says nothing.
        samples.add("temperature", self._thermometer.degrees())
        for thread in threads:
            thread.join(LAST_SAMPLE_SECONDS)
        if "power" not in samples.values:
            samples.add("power", self._meter.watts())
        readings.update(samples.readings())
        for kind, count in self._devices.counters.increases().items():
            readings[_INCREASES[kind]] = str(count)
