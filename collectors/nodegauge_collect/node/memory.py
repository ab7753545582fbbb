"""Memory mode, cluster mode, and which NUMA nodes are HBM."""

import re
from typing import Dict, FrozenSet, List, NamedTuple

from nodegauge_collect.node.processors import Processors
from nodegauge_collect.node.sysfs import Root

NODES = "sys/devices/system/node"
GIB = 2**30

XEON_PHI = (("6", "87"), ("6", "133"))
XEON_FAMILIES = ("6", "19")
A64FX = ("0x46", "0x001")
MCDRAM_BYTES = 16 * GIB
XEON_MAX_HBM_BYTES = 64 * GIB  # of a socket
# Firmware rates HBM at three to five times DDR; channels of one kind differ by far less.
HBM_SPEEDUP = 2.0
# A NUMA node shows a little less than its hardware, since the kernel keeps page tables there.
SIZE_TOLERANCE = 0.05


class NumaNode(NamedTuple):
    number: int
    cpus: FrozenSet[int]
    size: int
    distances: Dict[int, int]
    bandwidth: int  # as the firmware rates it for CPUs; 0 if it does not
    cache: int  # bytes of memory-side cache in front of it


class Memory(NamedTuple):
    mode: str  # flat, cache, hybrid or unknown
    cluster_mode: str  # none where a socket is not divided
    nodes: List[int]  # all that hold memory, including kinds that are neither of the next two
    ddr_nodes: List[int]
    hbm_nodes: List[int]
    cache_size: int  # of the memory-side cache, over the whole node
    caches: int  # how many separate parts that has


def numa_nodes(root: Root) -> List[NumaNode]:
    numbers = root.numbered(NODES, "node")
    # access0 rates memory for its best initiator, which is a CPU only if there is no other kind.
    classes = ["access1"] + ([] if root.listed(f"{NODES}/has_generic_initiator") else ["access0"])
    nodes = []
    for number in numbers:
        folder = f"{NODES}/node{number}"
        ratings = [root.number(f"{folder}/{name}/initiators/read_bandwidth") for name in classes]
        caches = [
            root.number(f"{folder}/memory_side_cache/index{index}/size") or 0
            for index in root.numbered(f"{folder}/memory_side_cache", "index")
        ]
        distances = map(int, re.findall("[0-9]+", root.text(f"{folder}/distance")))
        nodes.append(
            NumaNode(
                number=number,
                cpus=root.masked(f"{folder}/cpumap") or root.listed(f"{folder}/cpulist"),
                size=root.kilobytes(f"{folder}/meminfo", "MemTotal") or 0,
                distances=dict(zip(numbers, distances)),
                bandwidth=next(filter(None, ratings), 0),
                cache=max(caches, default=0),
            )
        )
    return nodes


def _home_nodes(nodes: List[NumaNode]) -> List[NumaNode]:
    """Where programs get their memory by default: the nearest to each group of CPUs."""
    filled = [node for node in nodes if node.size]
    homes = set()
    for node in nodes:
        if node.cpus and filled:
            nearest = min((node.distances.get(n.number, 255), n.number) for n in filled)[1]
            homes.add(node.number if node.size else nearest)
    return [node for node in filled if node.number in homes]


def _about(size: int, nominal: float) -> bool:
    return abs(size - nominal) <= SIZE_TOLERANCE * nominal


def _cluster_mode(processors: Processors, nodes: List[NumaNode]) -> str:
    parts = {sum(1 for node in nodes if node.cpus & socket) for socket in processors.sockets}
    family = processors.family[0]
    if not processors.vendor or parts <= {0, 1}:
        return "none"
    if len(parts) == 1 and processors.vendor == "GenuineIntel" and family in XEON_FAMILIES:
        return f"snc{max(parts)}"
    is_epyc = processors.vendor == "AuthenticAMD" and family.isdigit() and int(family) >= 23
    return f"nps{max(parts)}" if is_epyc and parts in ({2}, {4}) else "unknown"


def _xeon_phi(root: Root, nodes: List[NumaNode]) -> Memory:
    """Its firmware predates the tables that describe memory, so sysfs shows only sizes."""
    ddr = [node.number for node in nodes if node.cpus and node.size]
    hbm = [node for node in nodes if node.size and not node.cpus]
    addressable = sum(node.size for node in hbm)
    clusters = sum(1 for node in nodes if node.cpus)
    mode, cache = "unknown", 0
    for share, name in ((1, "flat"), (0.75, "hybrid"), (0.5, "hybrid"), (0, "cache")):
        if ddr and _about(addressable, share * MCDRAM_BYTES):
            mode, cache = name, int((1 - share) * MCDRAM_BYTES)
    cluster_mode = f"snc{clusters}" if clusters > 1 else "unknown"

    dumped = root.fields("var/run/hwloc/knl_memoryside_cache") or root.fields(
        "run/hwloc/knl_memoryside_cache"
    )
    said = re.match("flat|cache|hybrid", dumped.get("memory_mode", "").lower())
    mode = said[0] if said else mode
    cluster_mode = dumped.get("cluster_mode", cluster_mode).lower().replace("all2all", "all-to-all")
    if dumped.get("cache_size", "").isdigit():
        cache = int(dumped["cache_size"]) * clusters
    numbers = [node.number for node in hbm]
    return Memory(
        mode, cluster_mode, sorted(ddr + numbers), ddr, numbers, cache, clusters if cache else 0
    )


def read_memory(root: Root, processors: Processors) -> Memory:
    nodes = numa_nodes(root)
    if processors.family in XEON_PHI:
        return _xeon_phi(root, nodes)
    filled = [node for node in nodes if node.size]
    homes = _home_nodes(nodes)
    ordinary = min((node.bandwidth for node in homes), default=0)
    hbm = [node for node in filled if ordinary and node.bandwidth >= HBM_SPEEDUP * ordinary]
    caches = [node.cache for node in homes if node.cache]
    mode = "cache" if caches else "flat"

    if processors.family == A64FX:
        hbm = filled
    elif re.search(r"Xeon.* Max 9", processors.model) and not hbm and not caches:
        # Without the firmware's tables, only sizes tell its three modes apart.
        built_in = XEON_MAX_HBM_BYTES * len(processors.sockets)
        apart = [node for node in filled if node not in homes]
        if apart and _about(sum(node.size for node in apart), built_in):
            hbm = apart
        elif filled and _about(sum(node.size for node in filled), built_in):
            hbm = filled
        else:
            mode = "unknown"
    if caches and hbm:
        mode = "hybrid"
    if not nodes and not processors.model:
        mode = "unknown"
    return Memory(
        mode=mode,
        cluster_mode=_cluster_mode(processors, nodes),
        # A kernel built without NUMA lists no nodes, and calls all memory node 0.
        nodes=[node.number for node in filled] or [0],
        ddr_nodes=[node.number for node in homes if node not in hbm] if filled else [0],
        hbm_nodes=[node.number for node in hbm],
        cache_size=sum(caches),
        caches=len(caches),
    )


def free_on(root: Root, numbers: List[int]) -> int:
    """Bytes that these NUMA nodes can give without swapping."""
    return sum(
        root.kilobytes(f"{NODES}/node{number}/meminfo", key) or 0
        for number in numbers
        for key in ("MemFree", "Inactive(file)")
    )
