"""One-off parameter sweeps in the shapes that machine evaluations plot."""

from itertools import product

import numpy as np

from nodegauge.simulator.machine import SimulatedMachine

REPEATS = 3


class _Sweeps:
    def __init__(self, machine: SimulatedMachine, cores: int, core_speed: float) -> None:
        self.machine, self.cores, self.speed = machine, cores, core_speed
        self.threads = [count for count in (1, 2, 4, 8, 16, 32, 48, 64) if count <= cores]

    def add(self, benchmark: str, metric: str, unit: str, value: float, **keys: object) -> None:
        machine = self.machine
        count = int(str(keys.get("nodes", 1)))
        node = f"{machine.prefix}[0001-{count:04}]" if count > 1 else machine.names([0])[0]
        days = machine.days - 5 + np.arange(REPEATS) / 24
        values = value * machine.rng.normal(1, 0.004, REPEATS)
        texts = {key: str(text) for key, text in keys.items()}
        machine.record((benchmark, metric, unit), node, days, values, texts)

    def messages(self) -> None:
        start, rate = 1.1e-6 / self.speed, 1.15e10
        for size in (2**power for power in range(3, 23)):
            for placement, nodes, near in (("inter-node", 2, 1), ("intra-node", 1, 0.25)):
                time = start * near + size / rate
                keys = {"message_size": size, "placement": placement, "ranks": 2, "nodes": nodes}
                self.add("pingpong", "latency", "s", time, **keys)
                self.add("pingpong", "bandwidth", "B/s", size / time, **keys)
        for ranks, size in product(self.threads, (4096, 2**20)):
            alone = min(size / start, rate * 0.6 * self.speed)
            bandwidth = rate * float(np.tanh(ranks * alone / rate))
            keys = {"message_size": size, "ranks_per_node": ranks, "nodes": 2}
            self.add("multi-pair", "bandwidth", "B/s", bandwidth, **keys)

    def memory(self) -> None:
        for size in (2**power for power in range(13, 31)):
            steps = ((0, 1.6e-9), (2**15, 4e-9), (2**20, 1.4e-8), (2**25, 6.5e-8))
            latency = sum(cost * max(1 - held / size, 0) for held, cost in steps)
            self.add("memory-latency", "latency", "s", latency / self.speed**0.6, working_set=size)
        for threads, (stores, top) in product(
            self.threads, (("regular", 1.5e11), ("streaming", 2e11))
        ):
            bandwidth = top * float(np.tanh(threads * 1.3e10 * self.speed / top))
            self.add("stream", "triad", "B/s", bandwidth, threads=threads, stores=stores)
        for threads in self.threads:
            flops, power = threads * 5.5e10 * self.speed, 90 + 190 * threads / self.cores
            self.add("dgemm", "flops", "flop/s", flops, threads=threads)
            self.add("dgemm", "flops_power", "W", power, threads=threads)
            self.add("dgemm", "flops_per_watt", "flop/s/W", flops / power, threads=threads)

    def openmp(self) -> None:
        costs = {"barrier": 2e-7, "parallel-for": 3.5e-7, "reduction": 5e-7}
        for threads, (construct, cost) in product(self.threads, costs.items()):
            overhead = cost * (threads**0.5 + 0.4) / self.speed
            self.add("openmp", "overhead", "s", overhead, construct=construct, threads=threads)

    def application(self) -> None:
        for ranks, threads in product(self.threads, repeat=2):
            if ranks * threads <= self.cores:
                time = 400 / (ranks * threads) * (1 + ranks / 150 + threads / 60) / self.speed
                self.add("halo-cg", "solve_time", "s", time, ranks=ranks, threads=threads)
        for nodes in (1, 2, 4, 8, 16, 32, 64):
            talk = 0.35 * float(np.log2(nodes))
            for scaling, work in (("strong", 120 / nodes), ("weak", 12)):
                time = work / self.speed + talk
                self.add("halo-cg", "solve_time", "s", time, nodes=nodes, scaling=scaling)

    def storage(self) -> None:
        for hertz, (mode, share) in product(
            range(1_000_000_000, 2_500_000_000, 200_000_000), (("buffered", 0.4), ("direct", 0.06))
        ):
            rate = 2e8 + share * hertz * self.speed
            self.add("file-io", "write", "B/s", rate, io_mode=mode, cpu_frequency=hertz)
        for aggregators, size in product((1, 2, 4, 8, 16, 32), 2 ** np.arange(20, 28, 2)):
            rate = 9e9 * aggregators / (aggregators + 6 + aggregators**2 / 40) / (1 + 2**22 / size)
            keys = {"aggregators": aggregators, "buffer_size": size, "nodes": 32}
            self.add("mpi-io", "write", "B/s", rate, **keys)


def record_sweeps(machine: SimulatedMachine, cores: int, core_speed: float) -> None:
    """Sweep message sizes, working sets, threads, ranks, nodes, frequency and aggregators."""
    sweeps = _Sweeps(machine, cores, core_speed)
    sweeps.messages()
    sweeps.memory()
    sweeps.openmp()
    sweeps.application()
    sweeps.storage()
