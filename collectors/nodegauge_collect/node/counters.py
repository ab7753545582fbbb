"""What the node has counted since it booted: throttling, memory errors and link errors."""

from typing import Dict, Iterable, List

from nodegauge_collect.node.fabric import Adapter
from nodegauge_collect.node.processors import CPUS, Processors
from nodegauge_collect.node.sysfs import Root

EDAC = "sys/devices/system/edac/mc"
# Intel's and POWER's, which every CPU of a package repeats. AMD and Arm count no throttling.
_OF_PACKAGE = ("thermal_throttle/package_throttle_count", "cpufreq/throttle_stats/overtemp")
_OF_CORE = "thermal_throttle/core_throttle_count"


class Counters:
    def __init__(self, root: Root, processors: Processors, adapters: Iterable[Adapter]) -> None:
        self._root = root
        packages = [f"{CPUS}/cpu{min(socket)}" for socket in processors.sockets]
        controllers = [f"{EDAC}/mc{number}" for number in root.numbered(EDAC, "mc")]
        self._kinds: Dict[str, List[str]] = {
            "throttled": [f"{cpu}/{name}" for cpu in packages for name in _OF_PACKAGE]
            + [f"{CPUS}/cpu{min(core)}/{_OF_CORE}" for core in processors.cores],
            "memory_errors": [f"{mc}/{kind}_count" for mc in controllers for kind in ("ce", "ue")],
            "link_errors": [
                path for adapter in adapters for port in adapter.ports for path in port.error_files
            ],
        }
        self._counts = self._read(path for paths in self._kinds.values() for path in paths)

    def _read(self, paths: Iterable[str]) -> Dict[str, int]:
        counts = ((path, self._root.leading(path)) for path in paths)
        return {path: int(count) for path, count in counts if count is not None}

    def _summed(self, counts: Dict[str, int]) -> Dict[str, int]:
        return {
            kind: sum(counts.get(path, 0) for path in paths)
            for kind, paths in self._kinds.items()
            if not counts.keys().isdisjoint(paths)
        }

    def totals(self) -> Dict[str, int]:
        """Of each kind that the node counts, as of the last look."""
        return self._summed(self._counts)

    def increases(self) -> Dict[str, int]:
        """Since the last look. One look serves two kernels, as a port's firmware answers slowly."""
        now = self._read(self._counts)
        # A fabric manager may clear a counter at any time.
        gained = {path: max(0, count - self._counts[path]) for path, count in now.items()}
        self._counts.update(now)
        return self._summed(gained)
