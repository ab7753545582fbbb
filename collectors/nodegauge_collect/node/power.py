"""The node's power limits, and the power that it draws."""

import re
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from nodegauge_collect.node.spelling import plain
from nodegauge_collect.node.sysfs import Root

CRAY = "sys/cray/pm_counters"
HWMON = "sys/class/hwmon"
MICRO = 1e-6
# RAPL steps every millisecond, so over a shorter time it is off by several per cent.
LEAST_SECONDS = 0.05


class _Source(NamedTuple):
    path: str
    scale: float  # to watts or joules
    wrap: Optional[float] = None  # of a total of energy: where it starts again from 0


def _rapl_zones(root: Root) -> Iterator[Tuple[str, str]]:
    for folder in root.folders("sys/class/powercap"):
        yield folder, root.text(f"{folder}/name").partition("-")[0]


def _hwmon_meters(root: Root) -> Tuple[List[str], List[str]]:
    """Stems such as `hwmon1/power1`: the meters of whole sockets, and ACPI's of the whole node."""
    sockets, whole = [], []
    for chip in root.folders(HWMON):
        if root.text(f"{chip}/name") == "amd_hsmp_hwmon":
            sockets.append(f"{chip}/power1")
        for folder in (chip, f"{chip}/device"):
            if root.text(f"{folder}/name") == "power_meter":
                # NVIDIA's firmware also meters rails inside a socket, and the module around it.
                about = root.text(f"{folder}/power1_oem_info").lower()
                if "socket" not in about:
                    whole.append(f"{folder}/power1")
                elif re.search("grace|^total power", about):
                    sockets.append(f"{folder}/power1")
    return sockets, whole


def read_power_caps(root: Root) -> Dict[str, str]:
    # RAPL's first constraint is the long-term one.
    paths = [
        f"{zone}/constraint_0_power_limit_uw"
        for zone, kind in _rapl_zones(root)
        if kind == "package" and root.text(f"{zone}/enabled") != "0"
    ]
    paths += [f"{stem}_cap" for stem in _hwmon_meters(root)[0]]
    lowest = min(filter(None, map(root.leading, paths)), default=None)
    return {
        "power_cap": plain(lowest and lowest * MICRO),
        "node_power_cap": plain(root.leading(f"{CRAY}/power_cap")),
    }


def _sources(root: Root) -> List[_Source]:
    """The first kind that can be read, in the order that the kernels' harness has."""
    sockets, whole = _hwmon_meters(root)
    rapl = [
        _Source(f"{zone}/energy_uj", MICRO, root.leading(f"{zone}/max_energy_range_uj") or 0)
        for zone, kind in _rapl_zones(root)
        if kind in ("package", "dram") and "mmio" not in zone.rpartition("/")[2]
    ]
    for kind in (
        [_Source(f"{CRAY}/power", 1)],
        rapl,
        [_Source(f"{stem}_average", MICRO) for stem in whole],
        [_Source(f"{stem}_{name}", MICRO) for stem in sockets for name in ("average", "input")],
    ):
        readable = [source for source in kind if root.leading(source.path) is not None]
        if readable:
            return readable
    return []


class Meter:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._sources = _sources(root)
        self._last: List[Optional[float]] = [None] * len(self._sources)
        self._time = time.monotonic()

    def watts(self) -> Optional[float]:
        """Of the moment, or since the last call where the hardware counts energy."""
        before, self._last = self._last, [self._root.leading(s.path) for s in self._sources]
        then, self._time = self._time, time.monotonic()
        total = 0.0
        for source, old, new in zip(self._sources, before, self._last):
            if new is None:
                return None
            if source.wrap is None:
                total += new * source.scale
                continue
            if old is None or self._time - then < LEAST_SECONDS or new + source.wrap < old:
                return None
            gained = new - old if new >= old else new - old + source.wrap
            total += gained * source.scale / (self._time - then)
        return total or None
