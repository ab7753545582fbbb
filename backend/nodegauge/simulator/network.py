"""Pair sweeps with slow cards and switches, and probes of a shared network or file system."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from nodegauge.analysis.numerics.robust import Floats
from nodegauge.model.hostlist import compress, expand
from nodegauge.simulator.machine import Noise, SimulatedMachine


class PairSweeps:
    """Sweeps in which each node sends to `peers` others: one at its switch, the rest anywhere."""

    def __init__(self, machine: SimulatedMachine, sweeps: int, peers: int, noise: Noise) -> None:
        self.machine, self.noise, rng = machine, noise, machine.rng
        nodes = np.arange(machine.size)
        senders, receivers, days = [], [], []
        for sweep in range(sweeps):
            for turn in range(peers):
                order = rng.permutation(nodes)
                if turn == 0 and peers > 1:
                    order = order[np.argsort(order // machine.per_switch, kind="stable")]
                senders.append(order)
                receivers.append(np.roll(order, 1))
                day = machine.days * (sweep + 1) / sweeps - 0.1 + turn * 0.05 / peers
                days.append(np.full(machine.size, day))
        self.node, self.peer, self.day = map(np.concatenate, (senders, receivers, days))
        self.speed = np.zeros(len(self.node))
        self.ends = self.node // machine.per_switch, self.peer // machine.per_switch

    def slow_nic(self, node: int, effect: float, since: float = 0, until: float = math.inf) -> None:
        rows = ((self.node == node) | (self.peer == node)) & (self.day >= since)
        rows &= self.day < until
        self.speed[rows] = np.minimum(self.speed[rows], math.log1p(effect))
        self.machine.plant("slow-nic", [node], (since, until), effect)

    def slow_switch(
        self, switch: int, effect: float, since: float = 0, *, uplink_only: bool = False
    ) -> None:
        here, there = (end == switch for end in self.ends)
        rows = (here ^ there if uplink_only else here | there) & (self.day >= since)
        self.speed[rows] = np.minimum(self.speed[rows], math.log1p(effect))
        name = self.machine.switches([switch * self.machine.per_switch])[0]
        self.machine.plant("slow-switch", [], (since, math.inf), effect, switch=name)

    def measure(self, *, name_switches: bool = True) -> None:
        machine, rng = self.machine, self.machine.rng
        keys = {"peer": machine.names(self.peer)}
        if name_switches:
            keys["switch"] = machine.switches(self.node)
            keys["context.peer_switch"] = machine.switches(self.peer)
        if name_switches and machine.per_group:
            keys["switch_path"] = machine.paths(self.node)
        crosses = self.ends[0] != self.ends[1]
        for metric, unit, level, hop in (
            ("latency", "s", 1.1e-6, 0.3),
            ("bandwidth", "B/s", 1.2e10, 0.03),
        ):
            card = rng.normal(0, self.noise.node / 3, machine.size)
            speed = self.speed + card[self.node] + card[self.peer] - hop * crosses
            speed += self.noise.draw(rng, len(speed))
            values = level * np.exp(-speed if unit == "s" else speed)
            machine.record(
                ("pairs", metric, unit), machine.names(self.node), self.day, values, keys
            )


class Probe:
    """A job that runs about `every` days on `width` nodes, or on nodes that nobody noted."""

    def __init__(self, machine: SimulatedMachine, every: float, width: int, noise: Noise) -> None:
        self.machine, self.noise, rng = machine, noise, machine.rng
        count = int(machine.days / every)
        self.day = machine.days - (np.arange(count)[::-1] + rng.uniform(0.05, 0.4, count)) * every
        self.nodes = None
        if width:
            starts = rng.integers(0, machine.size - width + 1, count)
            self.nodes = [compress(machine.names(range(at, at + width))) for at in starts]
        self.jobs = 500_000 + 100_000 * len(machine.parts) % 400_000 + np.arange(count)
        self.level: Floats = np.zeros(count)
        self.load: Floats = np.zeros(count)

    def working_hours(self, cost: float) -> None:
        """A mild rhythm that is no finding: afternoons on weekdays are slower."""
        times = [self.machine.time(day) for day in self.day]
        self.load -= [
            cost * (time.weekday() < 5) * math.exp(-(((time.hour - 14) / 4) ** 2)) for time in times
        ]

    def spell(self, effect: float, since: float, until: float) -> None:
        rows = (self.day >= since) & (self.day < until)
        depth = self.machine.rng.uniform(0.7, 1.3, int(rows.sum()))
        self.load[rows] += math.log1p(effect) * depth
        self.machine.plant("contention", [], (since, until), effect)

    def slow_switch(self, switch: int, effect: float, since: float) -> None:
        """Its runs feel a switch that something else has planted."""
        first = switch * self.machine.per_switch
        behind = set(self.machine.names(range(first, first + self.machine.per_switch)))
        through = [not behind.isdisjoint(expand(nodes)) for nodes in self.nodes or ()]
        self.level += math.log1p(effect) * (self.day >= since) * through

    def step(self, effect: float, day: float) -> None:
        self.level += math.log1p(effect) * (self.day >= day)
        self.machine.plant("change", [], (day, math.inf), effect)

    def measure(
        self,
        benchmark: str,
        metrics: Sequence[tuple[str, str, float, float]],
        tags: Mapping[str, str],
    ) -> None:
        """Record each (metric, unit, healthy level, how strongly it feels the load)."""
        for metric, unit, level, feels in metrics:
            speed = self.level + feels * self.load
            speed += self.noise.draw(self.machine.rng, len(speed))
            values = level * np.exp(speed if unit == "B/s" else -speed)
            keys: dict[str, ArrayLike] = {"job": self.jobs, **tags}
            self.machine.record((benchmark, metric, unit), self.nodes, self.day, values, keys)
