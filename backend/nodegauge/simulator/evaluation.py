"""What a many-core machine's first evaluation adds to the sweeps: the rest of the suite `theta`,
and three applications. The levels are invented, near those of such a machine."""

import math
from itertools import product

import numpy as np

from nodegauge.simulator.machine import SimulatedMachine

CORES = 64
NODES = (1, 2, 4, 8, 16, 32, 64)
MESSAGE_SIZES = (1, 64, 2**12, 2**16, 2**20, 2**22)
LINK = 1.1e10  # bytes a second
# Days before the end. Every node reboots between the two.
EARLIER, LATELY = 50, 4


class _Evaluation:
    def __init__(self, machine: SimulatedMachine) -> None:
        self.machine = machine

    def add(self, series: str, value: float, ago: float = LATELY, **keys: object) -> None:
        """`series` is a benchmark, a metric and a unit."""
        machine, (benchmark, metric, unit) = self.machine, series.split()
        count = int(str(keys.get("nodes", 1)))
        # The first nodes are in cache mode, and the last in flat mode.
        first = machine.size - count if keys.get("memory_mode") == "flat" else 0
        node = f"{machine.prefix}[{first + 1:04}-{first + count:04}]"
        machine.record(
            (benchmark, metric, unit),
            node if count > 1 else machine.names([first])[0],
            np.array([machine.days - ago]),
            value * machine.rng.normal(1, 0.01, 1),
            {key: str(text) for key, text in keys.items()},
        )

    def powered(self, series: str, rate: float, watts: float, **keys: object) -> None:
        benchmark, metric, unit = series.split()
        self.add(series, rate, LATELY, **keys)
        self.add(f"{benchmark} {metric}_power W", watts, LATELY, **keys)
        self.add(f"{benchmark} {metric}_per_watt {unit}/W", rate / watts, LATELY, **keys)

    def processor(self) -> None:
        for size, (per_core, share) in product(
            (256, 512, 1024, 1536), ((1, 1), (2, 0.95), (4, 0.8))
        ):
            rate = 2.1e12 * share * size / (size + 140)
            keys = {"size": size, "threads": CORES * per_core, "threads_per_core": per_core}
            if size == 1024:
                self.powered("dgemm flops flop/s", rate, 270 + 6 * per_core, **keys)
            else:
                self.add("dgemm flops flop/s", rate, LATELY, **keys)
        self.add("dgemm peak_share 1", 0.84, size=1536, threads=CORES, threads_per_core=1)
        for ranks in NODES[1:]:
            job = {"message_size": 8, "nodes": 1, "ranks": ranks}
            latency = 1.2e-6 * math.log2(2 * ranks)
            self.add("collectives latency s", latency, LATELY, operation="allreduce", **job)

    def memory(self) -> None:
        for level, latency in (("L1", 2.9e-9), ("L2", 1.3e-8), ("hbm", 1.7e-7), ("ddr", 1.5e-7)):
            self.add("memory-latency latency s", latency, level=level, memory_mode="flat")
        for level, rate in (("L1", 6e10), ("L2", 3.3e10)):
            self.add("memory-bandwidth read B/s", rate, level=level, threads=1)
        for memory, rate, watts in (("hbm", 4.7e11, 265), ("ddr", 9e10, 215)):
            keys = {"memory_mode": "flat", "memory": memory, "working_set": "7.5GB"}
            keys |= {"threads": str(CORES)}
            self.add("stream triad B/s", 0.74 * rate, LATELY, stores="regular", **keys)
            for metric, share in (("copy", 0.93), ("scale", 0.93), ("add", 1), ("triad", 1)):
                self.powered(
                    f"stream {metric} B/s", share * rate, watts, stores="streaming", **keys
                )
        for size, rates in (("7.5GB", (3.3e11, 3.4e11)), ("48GiB", (6.9e10, 6.1e10))):
            for stores, rate in zip(("regular", "streaming"), rates, strict=True):
                keys = {"memory_mode": "cache", "working_set": size, "stores": stores}
                self.add("stream triad B/s", rate, LATELY, threads=CORES, **keys)

    def network(self) -> None:
        def rate(size: int, start: float, most: float) -> float:
            return size / (start + size / most)

        def between(series: str, value: float, size: int, pairs: int = 1, **keys: str) -> None:
            layout = {"nodes": 2, "ranks": 2 * pairs, "ranks_per_node": pairs, "message_size": size}
            self.add(series, value, LATELY, placement="inter-node", **layout, **keys)

        for size in MESSAGE_SIZES:
            for pairs in (1, 4, 16, 64):
                total = rate(size, 2.5e-6 / pairs, LINK * pairs / (pairs + 0.4))
                between("multi-pair bandwidth B/s", total, size, pairs, page_size="4KiB")
                between("multi-pair message_rate 1/s", total / size, size, pairs, page_size="4KiB")
            between("unidirectional bandwidth B/s", rate(size, 2.5e-6, 0.7 * LINK), size)
            between("bidirectional bandwidth B/s", rate(size, 1.9e-6, 1.1 * LINK), size)
            for pages, start in (("4KiB", 6e-6), ("2MiB", 2e-6)):
                between(
                    "rma-get bandwidth B/s", rate(size, start, 0.7 * LINK), size, page_size=pages
                )
                both = {"page_size": pages, "direction": "both-ways"}
                between("rma-put bandwidth B/s", rate(size, start, LINK), size, 1, **both)
        for benchmark, latencies in (
            ("pingpong", (2.7, 2.8)),
            ("rma-put", (0.5, 2.6)),
            ("rma-get", (0.5, 4.1)),
        ):
            for size, microseconds in enumerate(latencies):
                between(f"{benchmark} latency s", microseconds * 1e-6, size)
        for nodes, (operation, step) in product(
            NODES[1:], (("gather", 6), ("bcast", 9), ("allreduce", 22))
        ):
            keys = {"operation": operation, "message_size": "8KiB", "ranks_per_node": 1}
            latency = step * 1e-6 * math.log2(nodes)
            self.add("collectives latency s", latency, LATELY, nodes=nodes, ranks=nodes, **keys)

    def applications(self) -> None:
        for nodes in NODES:
            job, talk = {"nodes": nodes, "ranks": CORES * nodes}, math.log2(2 * nodes)
            self.add("lammps time s", 900 / nodes + 1.5 * talk, LATELY, atoms=32_000_000, **job)
            for ago, time in ((EARLIER, 118 + 7 * talk), (LATELY, 100 + 3 * talk)):
                self.add("milc time s", time, ago, scaling="weak", **job)
            job = {"nodes": nodes, "ranks": 2 * nodes, "threads": CORES // 2}
            for each in (128, 512, 2048):
                time = 1.5e-3 * each + 0.04 * talk
                self.add("nekbone solve_time s", time, LATELY, elements_per_rank=each, **job)
        for ranks, (per_core, time) in product(NODES, ((1, 2.9), (2, 3.3), (4, 4.4))):
            job = {"nodes": 1, "ranks": ranks, "threads": CORES * per_core // ranks}
            time_taken = time * (1 + ranks / 1500)
            self.add(
                "nekbone solve_time s", time_taken, LATELY, elements_per_rank=3840 // ranks, **job
            )


def record_evaluation(machine: SimulatedMachine) -> None:
    evaluation = _Evaluation(machine)
    evaluation.processor()
    evaluation.memory()
    evaluation.network()
    evaluation.applications()
