"""From a suite to the starts of kernels that it means on this hardware."""

import itertools
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from nodegauge_collect.catalog import KERNELS, KIB, MIB, Kernel, Values
from nodegauge_collect.errors import Missing, Refused
from nodegauge_collect.launch import RankLayout
from nodegauge_collect.node.cpufreq import spread_evenly
from nodegauge_collect.node.hardware import Hardware
from nodegauge_collect.options import ALL, AUTO, SWEEP, Value, value_text
from nodegauge_collect.suites import Suite

MOST_STEPS = 10_000
MESSAGE_SIZES = (0, 1, 8, 64, 512, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB)
TRANSFER_SIZES = (4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB)
# Allocation and first touch, or the start of MPI.
START_SECONDS = 0.5
# Slow links and file systems overrun a budget many times over without being hung.
HUNG_FACTOR = 10
HUNG_FLOOR_SECONDS = 60

Point = Dict[str, Value]


class Reach(NamedTuple):
    """What MPI kernels can be spread over."""

    nodes: int
    fixed: bool = False  # the user's launcher decides the ranks, so a kernel takes what it gets


class Step(NamedTuple):
    """One start of one kernel."""

    kernel: Kernel
    options: Dict[str, Values]  # one value each, but for those that the kernel loops over
    layout: Optional[RankLayout] = None
    missing: Optional[str] = None  # why it will be skipped
    narrows: bool = False

    @property
    def label(self) -> str:
        """The options that tell it from a start with the kernel's defaults."""
        return " ".join(
            f"{key}={','.join(value_text(key, value) for value in values)}"
            for key, values in self.options.items()
            if values != self.kernel.defaults[key] and key not in ("seconds", "timeout")
        )

    @property
    def hertz(self) -> int:
        """The clock to hold, or 0 to leave it alone."""
        given = self.options.get("cpu_frequency", (AUTO,))[0]
        return given if isinstance(given, int) else 0

    @property
    def seconds(self) -> float:
        """About the longest that it takes when all is well."""
        if self.missing:
            return 0.0
        budgets = self.kernel.budgets / (8 if self.options.get("points") == ("levels",) else 1)
        for key in self.kernel.looped:
            budgets *= len(self.options[key])
        return START_SECONDS + budgets * float(self.options["seconds"][0])

    @property
    def timeout(self) -> float:
        given = self.options.get("timeout")
        if given:
            return float(given[0])
        # Large working sets and files take their time whatever the budget: 50 MB/s at the least.
        sizes = [self.options.get(key, (0,))[0] for key in ("working_set", "file_size")]
        bulk = sum(size for size in sizes if isinstance(size, int)) / 50e6
        return HUNG_FLOOR_SECONDS + HUNG_FACTOR * (self.seconds + bulk)


def _doubling(most: int) -> Values:
    return (*(1 << n for n in range(most.bit_length()) if 1 << n < most), most)


def _sweep(kernel: Kernel, key: str, hardware: Hardware, reach: Reach) -> Values:
    memory = hardware.memory
    kinds = [
        kind for kind, nodes in (("ddr", memory.ddr_nodes), ("hbm", memory.hbm_nodes)) if nodes
    ]
    if key == "threads" and kernel.program == "mpi":
        return tuple(n for n in range(1, hardware.cores + 1) if hardware.cores % n == 0)
    if key == "cpu_frequency":
        return spread_evenly(hardware.cpufreq.clocks) or (SWEEP,)
    offered: Dict[str, Values] = {
        "threads_per_core": _doubling(hardware.threads_per_core),
        "memory": tuple(kinds) if len(kinds) > 1 else (AUTO,),
        "numa_node": tuple(memory.nodes) if len(memory.nodes) > 1 else (AUTO,),
        "numa_part": tuple(hardware.parts),
        "working_set": ("inside-cache", "beyond-cache") if memory.cache_size else (AUTO,),
        "placement": ("intra-node", "inter-node")[: 2 if reach.nodes > 1 or reach.fixed else 1],
        "pairs": _doubling(hardware.cores if reach.nodes > 1 else max(1, hardware.cores // 2)),
        "nodes": _doubling(reach.nodes),
        "aggregators": _doubling(max(reach.nodes, min(4, hardware.cores))),
        "message_size": MESSAGE_SIZES,
        "transfer_size": TRANSFER_SIZES,
    }
    return offered.get(key, _doubling(hardware.cores))


def _count(point: Point, key: str, everything: int) -> int:
    """Settle a count that may be written as `all`."""
    if point[key] == ALL:
        point[key] = everything
    return int(point[key])


def _settle_team(point: Point, hardware: Hardware) -> None:
    if "processes" in point:
        _count(point, "processes", hardware.cores)
    if "threads" not in point:
        return
    per_core = _count(point, "threads_per_core", hardware.threads_per_core)
    cores = hardware.cores - int(point["spare_cores"])
    threads = _count(point, "threads", max(cores, 0) * per_core)
    if cores < 1:
        raise Missing(f"no core is left when {point['spare_cores']} of {hardware.cores} are spared")
    if per_core > hardware.threads_per_core:
        raise Missing(
            f"the cores have {hardware.threads_per_core} hardware threads, not {per_core}"
        )
    if threads > hardware.cpus - int(point["spare_cores"]) * hardware.threads_per_core:
        raise Missing(f"{threads} threads need more CPUs than the job's cpuset and quota leave")


def _within_part(point: Point, hardware: Hardware) -> Hardware:
    """The hardware that a kernel has to itself, if it measures one NUMA node."""
    if point.get("numa_part", AUTO) == AUTO:
        return hardware
    part = hardware.parts.get(int(point["numa_part"]))
    if not part:
        raise Missing(f"this node has no memory on NUMA node {point['numa_part']}")
    if not part.cores:
        raise Missing(f"the job has no core at NUMA node {point['numa_part']}")
    # Parts with unequal cores get equal threads, so that they stay one series.
    cores = min(hardware.cores, *(other.cores for other in hardware.parts.values() if other.cores))
    return hardware._replace(cores=cores, cpus=cores * hardware.threads_per_core)


def _check_memory(point: Point, hardware: Hardware) -> None:
    memory = hardware.memory
    if point.get("memory") == "hbm" and not memory.hbm_nodes:
        raise Missing("this node has no HBM that can be addressed")
    if point.get("memory") == "ddr" and not memory.ddr_nodes:
        raise Missing("this node has no DDR memory")
    if point.get("numa_node", AUTO) not in (AUTO, *memory.nodes):
        raise Missing(f"this node has no memory on NUMA node {point['numa_node']}")
    needs_cache = point.get("working_set") in ("inside-cache", "beyond-cache")
    if not memory.cache_size and (needs_cache or point.get("cache_size") == AUTO):
        hint = "; give cache_size to try one" if "cache_size" in point else ""
        raise Missing("this node has no memory-side cache" + hint)
    # Theta's two working sets: about half the cache, and several times it.
    if point.get("working_set") == "inside-cache":
        point["working_set"] = memory.cache_size // 2
    elif point.get("working_set") == "beyond-cache":
        point["working_set"] = memory.cache_size * 3


def _check_clock(point: Point, hardware: Hardware, layout: Optional[RankLayout]) -> None:
    hertz = point.get("cpu_frequency", AUTO)
    if hertz == AUTO:
        return
    clocks = hardware.cpufreq.clocks
    if not clocks:
        raise Missing("this node has no cpufreq, so its clock cannot be set")
    if not clocks[0] <= int(hertz) <= clocks[-1]:
        least, most = (value_text("cpu_frequency", clocks[end]) for end in (0, -1))
        raise Missing(f"this node's clock can be held from {least} to {most}")
    if layout and layout.nodes > 1:
        raise Missing("the clock is set on one node only; give nodes=1")


def _layout(kernel: Kernel, point: Point, hardware: Hardware, reach: Reach) -> RankLayout:
    if "placement" in point:
        if point["placement"] == AUTO and not reach.fixed:
            point["placement"] = "inter-node" if reach.nodes > 1 else "intra-node"
        apart = point["placement"] == "inter-node"
        most = hardware.cores if apart else max(1, hardware.cores // 2)
        pairs = _count(point, "pairs", most) if "pairs" in point else 1
        layout = RankLayout(2, pairs, 1) if apart else RankLayout(1, 2 * pairs, 1)
    else:
        nodes = _count(point, "nodes", reach.nodes)
        threads = _count(point, "threads", hardware.cores) if "threads" in point else 1
        if "ranks_per_node" in point:
            ranks = _count(point, "ranks_per_node", max(1, hardware.cores // threads))
        else:
            ranks = 1 if nodes > 1 else 2
        layout = RankLayout(nodes, ranks, threads)
    if reach.fixed:
        return layout
    needed = max(layout.nodes, kernel.fewest_nodes)
    if needed > min(reach.nodes, layout.nodes):
        raise Missing(f"it needs {needed} nodes; run it in a larger job, or name them with --hosts")
    cpus = layout.ranks_per_node * layout.threads
    if cpus > hardware.cpus:
        raise Missing(f"it needs {cpus} CPUs on a node, and the job may use {hardware.cpus}")
    return layout


def _step(
    kernel: Kernel, point: Point, looped: Dict[str, Values], hardware: Hardware, reach: Reach
) -> Step:
    layout, missing = None, None
    try:
        _check_memory(point, hardware)
        if kernel.program in ("mpi", "hdf5"):
            layout = _layout(kernel, point, hardware, reach)
        else:
            _settle_team(point, _within_part(point, hardware))
        _check_clock(point, hardware, layout)
    except Missing as error:
        missing = str(error)
    if reach.fixed:
        point = {key: point[key] for key in point if key not in ("nodes", "ranks_per_node")}
    return Step(kernel, {**{key: (point[key],) for key in point}, **looped}, layout, missing)


def _steps(
    kernel: Kernel, given: Dict[str, Values], hardware: Hardware, reach: Reach
) -> Iterator[Step]:
    swept: Dict[str, Values] = {}
    for key, values in {**kernel.defaults, **given}.items():
        parts = [_sweep(kernel, key, hardware, reach) if v == SWEEP else (v,) for v in values]
        if parts:
            swept[key] = tuple(dict.fromkeys(itertools.chain(*parts)))
    looped = {key: swept.pop(key) for key in kernel.looped}
    for combination in itertools.product(*swept.values()):
        yield _step(kernel, dict(zip(swept, combination)), looped, hardware, reach)


def plan(suite: Suite, hardware: Hardware, reach: Reach) -> List[Step]:
    """The steps in order. Sweeps overlap on small hardware; nothing is measured twice."""
    steps = []
    done: Dict[Tuple[object, ...], Values] = {}
    every = (
        step._replace(narrows=narrows)
        for entries, narrows in ((suite.entries, False), (suite.narrowing, True))
        for name, given in entries
        for step in _steps(KERNELS[name], given, hardware, reach)
        if suite.part != "across" or not step.layout or step.layout.nodes > 1
    )
    for number, step in enumerate(every):
        if number == MOST_STEPS:
            raise Refused(f"the sweeps multiply to over {MOST_STEPS:,} runs; shorten some")
        looped = step.kernel.looped[0] if step.kernel.looped else ""
        ignored = ("seconds", "timeout", looped)
        same = (step.kernel.name, *sorted(p for p in step.options.items() if p[0] not in ignored))
        fresh = tuple(v for v in step.options.get(looped, ("",)) if v not in done.get(same, ()))
        if fresh:
            done[same] = done.get(same, ()) + fresh
            steps.append(step._replace(options={**step.options, looped: fresh}) if looped else step)
    for kernel in (KERNELS[name] for name in suite.withheld):
        reason = f"it disturbs other jobs, so it runs only when asked for: --kernel {kernel.name}"
        if reach.nodes < kernel.fewest_nodes and not reach.fixed:
            reason = f"it needs {kernel.fewest_nodes} nodes; and {reason}"
        steps.append(Step(kernel, {}, missing=reason))
    return steps
