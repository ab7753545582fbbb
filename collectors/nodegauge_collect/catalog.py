"""The table of kernels. A new kernel is one C file and one entry here."""

from typing import Any, Dict, NamedTuple, Optional, Tuple

from nodegauge_collect.options import ALL, AUTO, SWEEP, Value

KIB, MIB = 2**10, 2**20
Values = Tuple[Value, ...]


class Kernel(NamedTuple):
    name: str
    program: str  # its folder under kernels/, which is built into one executable
    summary: str
    defaults: Dict[str, Values]  # every option that it takes; several values are a sweep
    budgets: float  # how many times its `seconds` it takes at most, for each size
    looped: Tuple[str, ...] = ()  # options that it sweeps by itself, in one start
    fewest_nodes: int = 1
    resource: str = "network"  # what it exercises
    no_speed: Tuple[Tuple[str, str], ...] = ()  # its metrics that are no speed, with their quantity


def _kernel(
    name: str,
    program: str,
    summary: str,
    budgets: float,
    looped: Tuple[str, ...] = (),
    fewest_nodes: int = 1,
    resource: str = "network",
    no_speed: Optional[Dict[str, str]] = None,
    **defaults: object,
) -> Kernel:
    values = {k: v if isinstance(v, tuple) else (v,) for k, v in defaults.items()}
    values["timeout"] = ()
    others = tuple((no_speed or {}).items())
    return Kernel(name, program, summary, values, budgets, looped, fewest_nodes, resource, others)


def _node(name: str, resource: str, summary: str, budgets: float, **defaults: Any) -> Kernel:
    looped = tuple(key for key in ("stores", "chunk", "io_mode") if key in defaults)
    return _kernel(name, "node", summary, budgets, looped, 1, resource, **defaults)


def _messages(name: str, summary: str, budgets: float, **defaults: Any) -> Kernel:
    # Ordinary pages, as programs and the usual benchmarks have for their messages and file blocks.
    defaults = dict({"seconds": 0.2, "page_size": 4 * KIB, "message_size": SWEEP}, **defaults)
    return _kernel(name, "mpi", summary, budgets, ("message_size",), 1, "network", **defaults)


def _shared_file(name: str, program: str, summary: str) -> Kernel:
    defaults: Dict[str, Any] = dict(_SPREAD, aggregators=AUTO, buffer_size=AUTO, block_size=MIB)
    defaults.update(file_size=64 * MIB, seconds=1.0, cpu_frequency=AUTO)
    return _kernel(name, program, summary, 4, (), 1, "storage", **defaults)


_TEAM: Dict[str, Any] = {"threads": ALL, "threads_per_core": 1, "spare_cores": 0}
_PLACED: Dict[str, Any] = {"page_size": 2 * MIB, "memory": AUTO, "numa_node": AUTO}
_PAIR: Dict[str, Any] = {"placement": AUTO}
_SPREAD: Dict[str, Any] = {"nodes": ALL, "ranks_per_node": ALL}
_JITTERS = dict.fromkeys(["spread", "core_spread", "p99_slowdown", "worst_slowdown"], "jitter")
_TAILS = dict.fromkeys(["latency_p99", "bandwidth_p99", "allreduce_latency_p99"], "tail")

# fmt: off
KERNELS = {kernel.name: kernel for kernel in [
    _node("stream", "memory", "memory bandwidth: copy, scale, add, triad", 4, seconds=1.0,
          working_set=AUTO, stores=("streaming", "regular"), vector_path=AUTO, numa_part=AUTO,
          **_TEAM, **_PLACED),
    _node("memory-latency", "memory", "latency of dependent loads; finds the cache levels", 40,
          seconds=0.1, points="curve", working_set=AUTO, **_PLACED),
    _node("memory-bandwidth", "memory", "read and write bandwidth of one core at each level", 12,
          seconds=0.4, level=ALL, vector_path=AUTO, **dict(_TEAM, threads=1), **_PLACED),
    _node("page-conflicts", "memory", "share of pages that collide in a memory-side cache", 2,
          seconds=1.0, cache_size=AUTO, working_set=AUTO, method=AUTO, page_size=4 * KIB,
          no_speed={"conflict_share": "sensor"}),
    _node("dgemm", "processor", "matrix multiplication, and its share of the measured peak", 3,
          seconds=1.5, size=1536, vector_path=AUTO, **_TEAM, **_PLACED),
    _node("os-noise", "processor", "how fixed work is disturbed on each core", 1, seconds=2.0,
          no_speed=_JITTERS, **_TEAM),
    _node("openmp", "processor", "overhead of OpenMP constructs and schedules", 7, seconds=0.1,
          chunk=(1, 8, 64), **_TEAM),
    _messages("pingpong", "latency and bandwidth between two ranks", 1, payload="fixed", **_PAIR),
    _messages("unidirectional", "streaming bandwidth between two ranks", 1, **_PAIR),
    _messages("bidirectional", "streaming bandwidth both ways at once", 1, **_PAIR),
    _messages("multi-pair", "bandwidth and message rate of many pairs", 1, pairs=ALL, **_PAIR),
    _messages("message-rate", "messages per second with six peers, as in a stencil", 1, **_SPREAD),
    _messages("rma-put", "one-sided put: latency and bandwidth", 2, pairs=1, direction="one-way",
              **_PAIR),
    _messages("rma-get", "one-sided get: latency and bandwidth", 2, pairs=1, **_PAIR),
    _messages("hash-table", "Meraculous's construct, lookup and traverse patterns", 3,
              message_size=(64, 2 * KIB), **_SPREAD),
    _messages("ring", "every rank sends to the next", 1, **_SPREAD),
    _messages("collectives", "barrier, bcast, gather, reduce, allreduce, allgather, alltoall", 6,
              message_size=(8, 8 * KIB, 256 * KIB), **_SPREAD),
    _kernel("pairs", "mpi", "latency and bandwidth of node pairs, to find a bad link", 18, (), 2,
            seconds=0.3, rounds=AUTO, nodes=ALL),
    _kernel("canary", "mpi", "light probes of the network, for routine use", 3, (), 1,
            seconds=0.7, nodes=ALL, no_speed=_TAILS),
    _kernel("congestion", "mpi", "the canary beside heavy traffic; disturbs other jobs", 7, (), 4,
            seconds=1.5, load_share=0.8, nodes=ALL, no_speed=_TAILS),
    _node("file-io", "storage", "write and read a file per process: buffered, sync, direct", 2,
          seconds=1.5, io_mode=("buffered", "sync", "direct"), block_size=MIB, file_size=256 * MIB,
          processes=1, cpu_frequency=AUTO, **dict(_PLACED, page_size=4 * KIB)),
    _shared_file("mpi-io", "mpi", "collective and independent I/O on one shared file"),
    _shared_file("hdf5", "hdf5", "the same through parallel HDF5"),
    _kernel("offload", "offload", "transfers, launch overhead and triad on an OpenMP device", 3,
            ("transfer_size",), 1, "gpu", seconds=0.2, transfer_size=SWEEP),
    _kernel("halo-cg", "mpi", "a hybrid conjugate-gradient solver, as a proxy application", 1.5, (),
            1, "application", seconds=2.0, scaling="weak", size=64, threads=1, page_size=2 * MIB,
            **_SPREAD),
]}
# fmt: on

# These measure how often they are disturbed, so no sensor is read while they run.
UNSAMPLED = ("os-noise", "canary", "congestion")

# Beside these kernels, the counters under each port of this node's adapters are read. InfiniBand
# counts the ticks in which a port had data but no credit. RoCE marks packets instead, and answers
# them with congestion notifications.
FABRIC_COUNTED = ("canary", "congestion")
FABRIC_COUNTERS = {
    "adapter_wait_ticks": "counters/port_xmit_wait",
    "adapter_discards": "counters/port_xmit_discards",
    "adapter_congestion_notices": "hw_counters/rp_cnp_handled",
    "adapter_marked_packets": "hw_counters/np_ecn_marked_roce_packets",
}

# A metric's name means the same in every kernel. A reading in watts is a sensor by its unit.
QUANTITIES = {
    **dict(pair for kernel in KERNELS.values() for pair in kernel.no_speed),
    **dict.fromkeys(FABRIC_COUNTERS, "sensor"),
}
