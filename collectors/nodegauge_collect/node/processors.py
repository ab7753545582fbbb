"""Sockets, cores, hardware threads and caches."""

import re
from typing import Dict, FrozenSet, List, NamedTuple, Set, Tuple

from nodegauge_collect.node.sysfs import Root

CPUS = "sys/devices/system/cpu"


class Processors(NamedTuple):
    model: str
    vendor: str
    family: Tuple[str, str]  # x86 family and model; Arm implementer and part
    microcode: str
    flags: List[str]
    sockets: List[FrozenSet[int]]  # the CPUs of each
    cores: List[FrozenSet[int]]
    caches: List[int]  # bytes that one core sees at each level, L1 first
    last_cache_total: int  # over the whole node


def _data_caches(root: Root, cpu: int) -> List[Tuple[int, int, FrozenSet[int]]]:
    """Level, bytes and sharing CPUs of each cache that holds data."""
    caches = []
    for index in root.numbered(f"{CPUS}/cpu{cpu}/cache", "index"):
        folder = f"{CPUS}/cpu{cpu}/cache/index{index}"
        size = re.fullmatch(r"([0-9]+)([KM])", root.text(f"{folder}/size"))
        if size and int(size[1]) and root.text(f"{folder}/type") != "Instruction":
            size_bytes = int(size[1]) << (10 if size[2] == "K" else 20)
            level = root.number(f"{folder}/level") or 0
            caches.append((level, size_bytes, root.masked(f"{folder}/shared_cpu_map")))
    return sorted(caches)


def read_processors(root: Root) -> Processors:
    sockets: Dict[int, Set[int]] = {}
    cores: Set[FrozenSet[int]] = set()
    for cpu in sorted(root.listed(f"{CPUS}/online")) or root.numbered(CPUS, "cpu"):
        topology = f"{CPUS}/cpu{cpu}/topology"
        package = root.number(f"{topology}/physical_package_id")
        if package is not None:
            sockets.setdefault(package, set()).add(cpu)
            cores.add(
                root.masked(f"{topology}/core_cpus")
                or root.masked(f"{topology}/thread_siblings")
                or frozenset([cpu])
            )
    firsts = sorted(min(core) for core in cores)
    counted: Set[int] = set()
    last_cache_total = 0
    for cpu in firsts:
        if cpu not in counted:
            for _, size, sharers in _data_caches(root, cpu)[-1:]:
                last_cache_total += size
                counted |= sharers

    info = root.fields("proc/cpuinfo")
    arm = (info.get("CPU implementer", ""), info.get("CPU part", ""))
    return Processors(
        model=info.get("model name")
        or info.get("cpu")
        or (f"Arm implementer {arm[0]} part {arm[1]}" if arm[0] else ""),
        vendor=info.get("vendor_id", ""),
        family=arm if arm[0] else (info.get("cpu family", ""), info.get("model", "")),
        microcode=info.get("microcode", ""),
        flags=info.get("flags", "").split(),
        sockets=[frozenset(sockets[package]) for package in sorted(sockets)],
        cores=sorted(cores, key=min),
        caches=[size for cpu in firsts[:1] for _, size, _ in _data_caches(root, cpu)],
        last_cache_total=last_cache_total,
    )
