"""Machines for scoring. The seed sets their size, cadence, noise, and the faults in them."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import numpy as np

from nodegauge.analysis.numerics.robust import Ints
from nodegauge.simulator.fleet import Fleet, Resource, SimulatedSeries
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.network import PairSweeps, Probe

END = datetime(2026, 1, 1, tzinfo=UTC)
KERNELS = [
    SimulatedSeries("stream", "triad", "B/s", 2e11, "memory"),
    SimulatedSeries("dgemm", "flops", "flop/s", 2.5e12, "compute"),
    SimulatedSeries("memory-latency", "latency", "s", 9e-8, "memory"),
]


class _Dice:
    def __init__(self, name: str, seed: int) -> None:
        self.name = f"simulated-{name}-{seed}"
        self.rng = np.random.default_rng([seed, *name.encode()])

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def one_of(self, *choices: int) -> int:
        return int(self.rng.choice(choices))

    def bound(self) -> Resource:
        return "memory" if self.one_of(0, 1) else "compute"

    def noise(self) -> Noise:
        return Noise(
            node=self.between(0.01, 0.02),
            run=self.between(0.002, 0.008),
            day=self.between(0, 0.002),
            disturbed=self.between(0.005, 0.02),
            tail=self.between(0.1, 0.8),
            freedom=self.one_of(4, 8, 100),
        )

    def machine(self, size: int, days: float) -> SimulatedMachine:
        return SimulatedMachine(
            self.name, size, days, END, self.rng, per_switch=self.one_of(8, 16, 32)
        )

    def fleet(self, sizes: Sequence[int], parts: tuple[str, int] | None = None) -> Fleet:
        every = self.one_of(1, 2, 3, 7)
        machine = self.machine(self.one_of(*sizes), every * self.one_of(24, 40, 60))
        fleet = Fleet(machine, every, self.noise(), uneven=self.one_of(0, 0, 1) == 1, parts=parts)
        for key, value in {"cpu": "simulated", "bios": "1", "kernel": "5", "mpi": "4"}.items():
            fleet.label(key, value)
        fleet.boots(every=machine.days / 2)
        return fleet

    def nodes(self, machine: SimulatedMachine, count: int) -> Ints:
        return self.rng.permutation(machine.size)[:count]


def _healthy(dice: _Dice) -> SimulatedMachine:
    """With what must not be found: harmless updates, busy nodes, and drops too small to matter."""
    fleet = dice.fleet([200, 500, 1000])
    machine = fleet.machine
    fleet.update("kernel", "6", machine.days / 2, rollout=5)
    fleet.busy(0.01)
    for node in dice.nodes(machine, 3).tolist():
        fleet.slow(node, -0.01, machine.days * dice.between(0.2, 0.8))
    machine.planted.clear()
    fleet.measure(KERNELS)
    return machine


def _slow_nodes(dice: _Dice) -> SimulatedMachine:
    fleet = dice.fleet([64, 200, 500])
    days = fleet.machine.days
    always, small, large, updated, repaired, suspect = dice.nodes(fleet.machine, 6).tolist()
    fleet.slow(always, -dice.between(0.12, 0.3), bound=dice.bound())
    fleet.slow(small, -0.03, days * dice.between(0.3, 0.7), bound=dice.bound())
    fleet.slow(large, -dice.between(0.05, 0.4), days * dice.between(0.2, 0.8))
    fleet.slow(updated, -0.08, days * dice.between(0.3, 0.7), cause=("bios", "2"))
    since = days * dice.between(0.2, 0.45)
    fleet.slow(repaired, -dice.between(0.05, 0.2), since, since + days * 0.3, bound=dice.bound())
    fleet.suspect(suspect, -dice.between(0.1, 0.4))
    fleet.measure(KERNELS)
    return fleet.machine


def _noisy_nodes(dice: _Dice) -> SimulatedMachine:
    fleet = dice.fleet([32, 200])
    for node in dice.nodes(fleet.machine, 2).tolist():
        fleet.noisy(node, max(0.025, fleet.noise.run * dice.between(5, 10)))
    fleet.measure(KERNELS)
    return fleet.machine


def _four_nodes(dice: _Dice) -> SimulatedMachine:
    fleet = dice.fleet([4])
    since = dice.one_of(0, 1) * fleet.machine.days * dice.between(0.3, 0.7)
    fleet.slow(dice.one_of(0, 1, 2, 3), -dice.between(0.04 if since else 0.15, 0.3), since)
    fleet.measure(KERNELS)
    return fleet.machine


def _one_part(dice: _Dice) -> SimulatedMachine:
    parts = [("socket", 2), ("device", 4), ("core", 16)][dice.one_of(0, 1, 2)]
    fleet = dice.fleet([16, 48], parts)
    always, later = dice.nodes(fleet.machine, 2).tolist()
    fleet.slow(always, -dice.between(0.13, 0.3), part=0)
    fleet.slow(later, -dice.between(0.04, 0.15), fleet.machine.days / 2, part=1)
    fleet.measure(KERNELS[:2])
    return fleet.machine


def _acceptance(dice: _Dice) -> SimulatedMachine:
    """One sweep. With a single run a bad node is only a suspect."""
    repeats = dice.one_of(1, 3, 5)
    machine = dice.machine(dice.one_of(32, 300, 2000), repeats / 24)
    fleet = Fleet(machine, 0.99 / 24, dice.noise())
    for node in dice.nodes(machine, 3 + machine.size // 200).tolist():
        (fleet.suspect if repeats == 1 else fleet.slow)(node, -dice.between(0.12, 0.4))
    fleet.measure(KERNELS)
    return machine


def _cache_mode(dice: _Dice) -> SimulatedMachine:
    fleet = dice.fleet([64, 200, 400])
    days = fleet.machine.days
    fleet.label("memory_mode", "cache")
    life = days / dice.between(2.5, 6)
    fleet.boots(life, dice.between(0.12, 0.35), life * dice.between(0.3, 1))
    for node in dice.nodes(fleet.machine, 2).tolist():
        fleet.slow(node, -dice.between(0.15, 0.3), bound="memory")
    fleet.measure(KERNELS[:2])
    return fleet.machine


def _split(dice: _Dice) -> SimulatedMachine:
    fleet = dice.fleet([32, 128, 400])
    machine = fleet.machine
    *group, slow = dice.nodes(machine, int(machine.size * dice.between(0.2, 0.45))).tolist()
    cause = ("context.dimm", "B") if dice.one_of(0, 1, 1) else None
    fleet.label("context.dimm", "A")
    fleet.split(group, -dice.between(0.05 if cause else 0.11, 0.2), cause, "memory")
    fleet.slow(slow, -0.08, machine.days / 2)
    fleet.measure(KERNELS)
    return machine


def _change(
    dice: _Dice, effect: float, *, rollout: float = 0, drift: bool = False, group: bool = False
) -> SimulatedMachine:
    fleet = dice.fleet([64, 200, 400] if group else [12, 64, 200, 400])
    machine, days = fleet.machine, fleet.machine.days
    nodes = None
    if group:
        racks = range(2 * machine.per_switch) if machine.size > 100 else range(machine.per_switch)
        share = dice.nodes(machine, int(machine.size * dice.between(0.15, 0.6)))
        nodes = racks if dice.one_of(0, 1) else share.tolist()
    day = days * dice.between(0.3, 0.5)
    fleet.update("mpi", "5", day + days * (0.3 if dice.one_of(0, 1) else -0.2), rollout=2)
    cause = None if drift or isinstance(nodes, range) else ("kernel", "6")
    span = drift * days * 0.45
    fleet.change(effect, day, nodes=nodes, rollout=rollout, drift=span, cause=cause)
    fleet.slow(machine.size - 1, -0.1, days * 0.75)
    fleet.measure(KERNELS[: dice.one_of(1, 2)])
    return machine


def _network(dice: _Dice) -> SimulatedMachine:
    sweeps = dice.one_of(1, 4, 12)
    machine = dice.machine(dice.one_of(128, 256, 512), 7 * sweeps)
    peers = dice.one_of(4, 8, 24) if sweeps == 1 else dice.one_of(2, 4)
    noise = Noise(run=dice.between(0.003, 0.02), disturbed=dice.between(0, 0.02))
    pairs = PairSweeps(machine, sweeps, peers, noise)
    since = machine.days * 0.4 * (sweeps > 1 and dice.one_of(0, 1))
    switches = dice.one_of(0, 1, 1, 2) if machine.size // machine.per_switch > 4 else 1
    for switch in range(switches):
        pairs.slow_switch(
            switch, -dice.between(0.12, 0.5), since, uplink_only=not dice.one_of(0, 1)
        )
    for node in dice.rng.permutation(np.arange(2 * machine.per_switch, machine.size))[:3].tolist():
        pairs.slow_nic(node, -dice.between(0.12, 0.6), since)
    pairs.measure()
    return machine


def _contention(dice: _Dice) -> SimulatedMachine:
    every = dice.one_of(1, 2, 6, 12) / 48
    machine = dice.machine(256, max(every * 500, 30))
    noise = Noise(run=dice.between(0.01, 0.05), disturbed=dice.between(0, 0.02))
    probe = Probe(machine, every, dice.one_of(0, 1, 8), noise)
    probe.working_hours(dice.between(0, 1.5) * noise.run)
    for slot in range(4):
        since = machine.days * (slot + dice.between(0.2, 0.6)) / 4
        probe.spell(-dice.between(0.25, 0.6), since, since + every * dice.between(4, 24))
    probe.measure("canary", [("bandwidth", "B/s", 1e10, 1), ("latency", "s", 2e-6, 1)], {})
    return machine


def _lone_series(dice: _Dice) -> SimulatedMachine:
    machine = dice.machine(1, dice.one_of(150, 365, 700))
    noise = Noise(run=dice.between(0.005, 0.08), disturbed=dice.between(0, 0.03), freedom=5)
    probe = Probe(machine, 1, 0, noise)
    steps = dice.one_of(0, 1, 2, 3)
    for slot in range(steps):
        size = max(noise.run * dice.between(2, 6), 0.01) * dice.one_of(-1, 1)
        probe.step(math.expm1(size), machine.days * (slot + dice.between(0.3, 0.7)) / steps)
    probe.measure("application", [("time", "s", 600, 0)], {})
    return machine


SCENARIOS: dict[str, Callable[[_Dice], SimulatedMachine]] = {
    "healthy": _healthy,
    "slow-nodes": _slow_nodes,
    "noisy-nodes": _noisy_nodes,
    "four-nodes": _four_nodes,
    "one-part": _one_part,
    "acceptance": _acceptance,
    "cache-mode": _cache_mode,
    "split": _split,
    "step": lambda dice: _change(dice, dice.between(0.02, 0.15) * dice.one_of(-1, -1, 1)),
    "small-step": lambda dice: _change(dice, -0.01),
    "roll-out": lambda dice: _change(dice, -dice.between(0.01, 0.1), rollout=7),
    "drift": lambda dice: _change(dice, -dice.between(0.02, 0.06), drift=True),
    "group-step": lambda dice: _change(dice, -dice.between(0.02, 0.1), group=True),
    "network": _network,
    "contention": _contention,
    "lone-series": _lone_series,
}


def simulate(scenario: str, seed: int) -> SimulatedMachine:
    return SCENARIOS[scenario](_Dice(scenario, seed))
