"""The clock that the working cores really run at."""

import re
import time
from typing import Dict, List, Optional

from nodegauge_collect.node.activity import TICK_SECONDS
from nodegauge_collect.node.processors import CPUS, Processors
from nodegauge_collect.node.sysfs import Root

# A CPU works if it was not idle for this share of the time.
WORKING_SHARE = 0.5
# Each reading interrupts its CPU on older kernels. Spread evenly, these reach every socket.
MOST_CPUS = 8
# The first is measured. The second is too on x86, and elsewhere is what the governor asked for.
_FILES = ("cpuinfo_avg_freq", "scaling_cur_freq")


def _working_ticks(root: Root) -> Dict[int, int]:
    lines = re.findall(r"(?m)^cpu([0-9]+) ([0-9]+) ([0-9]+) ([0-9]+)", root.text("proc/stat"))
    return {int(cpu): int(user) + int(nice) + int(system) for cpu, user, nice, system in lines}


class Clock:
    def __init__(self, root: Root, processors: Processors) -> None:
        self._root = root
        self._order = [cpu for socket in processors.sockets for cpu in sorted(socket)]
        offered = root.names(f"{CPUS}/cpu{min(self._order, default=0)}/cpufreq")
        self._file = next((name for name in _FILES if name in offered), "")
        # Where firmware sets the clock there is no cpufreq. Without these counters, as in most
        # virtual machines, cpuinfo gives only the nominal clock.
        self.is_shown = bool(self._file) or "aperfmperf" in processors.flags
        self._ticks: Dict[int, int] = {}
        self._time = time.monotonic()

    def _hertz_of(self, cpus: List[int]) -> List[float]:
        if self._file:
            values = (self._root.number(f"{CPUS}/cpu{cpu}/cpufreq/{self._file}") for cpu in cpus)
            return [kilohertz * 1e3 for kilohertz in values if kilohertz]
        pattern = r"(?m)^processor\s*: ([0-9]+)\n(?:.+\n)*?cpu MHz\s*: ([0-9]+)"
        found = re.findall(pattern, self._root.text("proc/cpuinfo"))
        return [int(megahertz) * 1e6 for cpu, megahertz in found if int(cpu) in cpus]

    def working(self) -> List[int]:
        """The CPUs that have worked since the last call."""
        before, self._ticks = self._ticks, _working_ticks(self._root) if self.is_shown else {}
        then, self._time = self._time, time.monotonic()
        least = WORKING_SHARE * (self._time - then) / TICK_SECONDS
        gained = {cpu: ticks - before.get(cpu, ticks) for cpu, ticks in self._ticks.items()}
        return [cpu for cpu in self._order if gained.get(cpu, 0) > least]

    def hertz(self, cpus: List[int]) -> Optional[float]:
        """The mean of these CPUs."""
        if not cpus:
            return None
        count = min(len(cpus), MOST_CPUS)
        values = self._hertz_of([cpus[i * len(cpus) // count] for i in range(count)])
        return sum(values) / len(values) if values else None
