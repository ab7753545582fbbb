"""The demo's three machines, which between them show every kind of finding and every diagnosis."""

import math
from datetime import datetime

import numpy as np

from nodegauge.simulator.causes import Causes
from nodegauge.simulator.evaluation import record_evaluation
from nodegauge.simulator.fleet import Fleet, SimulatedSeries
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.network import PairSweeps, Probe
from nodegauge.simulator.sweeps import record_sweeps
from nodegauge.simulator.workload import HOUR, SimulatedWorkload


def demo_tables(now: datetime) -> dict[str, bytes]:
    """Each machine's results up to `now` as CSV, and as "NAME jobs" what sacct would list.

    The same `now` gives the same bytes.
    """
    machines = demo_machines(now)
    jobs = {f"{machine.name} jobs": machine.jobs for machine in machines if machine.jobs}
    return {machine.name: machine.csv() for machine in machines} | jobs


def demo_machines(now: datetime) -> list[SimulatedMachine]:
    return [_cluster(now), _manycore(now), _accelerated(now)]


def _kernels(triad: float, flops: float, hertz: float, latency: float) -> list[SimulatedSeries]:
    return [
        SimulatedSeries("stream", "triad", "B/s", triad, "memory"),
        SimulatedSeries("dgemm", "flops", "flop/s", flops, "compute"),
        SimulatedSeries("dgemm", "frequency", "Hz", hertz, "compute"),
        SimulatedSeries("memory-latency", "latency", "s", latency, "memory"),
    ]


def _fleet(machine: SimulatedMachine, every: float, cpu: str, nodes: range | None = None) -> Fleet:
    fleet = Fleet(machine, every, Noise(node=0.012, run=0.004), nodes=nodes)
    for key, value in {"cpu": cpu, "bios": "2.1", "kernel": "5.14.0", "microcode": "0x2b"}.items():
        fleet.label(key, value)
    return fleet


def _cluster(now: datetime) -> SimulatedMachine:
    machine = SimulatedMachine("simulated-cluster", 384, 150, now, np.random.default_rng(1), "cn")
    machine.per_group = 64
    fleet = _fleet(machine, 3, "Simulated 48-core")
    fleet.label("memory_mode", "flat")
    fleet.boots(every=60)
    fleet.slow(41, -0.11, 118, bound="memory", cause=("bios", "2.3"))
    causes = Causes(fleet)
    causes.slow(206, "cooling", -0.14, 131)
    causes.slow(12, "memory-lost", -0.125, 122)
    causes.slow(181, "power-cap", -0.1, 109)
    causes.slow(240, "clock", -0.08, 125)
    causes.slow(365, "cores-lost", -0.17, 112)
    causes.odd(95, "link-degraded", 135)
    causes.odd(279, "memory-errors", 140)
    fleet.slow(300, -0.035, 96, bound="memory")
    fleet.slow(77, -0.09, 40, 71, bound="compute")
    fleet.suspect(150, -0.18)
    fleet.noisy(263, 0.04)
    fleet.update("microcode", "0x2c", 30, rollout=3)
    fleet.change(-0.025, 84, rollout=7, bound="compute", cause=("kernel", "6.1.0"))
    fleet.busy(0.003)
    causes.slow(333, "stray-process", -0.35, 132)
    causes.record()
    fleet.measure([k for k in _kernels(2.05e11, 2.6e12, 2.4e9, 8.5e-8) if k.unit != "Hz"])

    pairs = PairSweeps(machine, sweeps=10, peers=4, noise=Noise(run=0.008))
    pairs.slow_nic(118, -0.35, since=100)
    pairs.slow_switch(20, -0.22, since=115)
    pairs.measure()
    spells = [(-0.45, 101.3, 101.9), (-0.3, 127.4, 128.6), (-0.5, 146.5, 146.95)]
    _probes(machine, spells, slow_switch=20)
    storage = Probe(machine, every=0.25, width=16, noise=Noise(run=0.04, disturbed=0.02))
    storage.working_hours(0.06)
    storage.spell(-0.55, 62, 64.5)
    storage.spell(-0.45, 138, 139.6)
    metrics = [("write", "B/s", 4.2e10, 1.0), ("read", "B/s", 5.5e10, 0.8)]
    storage.measure("mpi-io", metrics, {"file_system": "scratch", "nodes": "16"})
    record_sweeps(machine, cores=48, core_speed=1)
    _jobs(machine, [(since, until) for _, since, until in spells])
    return machine


def _jobs(machine: SimulatedMachine, spells: list[tuple[float, float]]) -> None:
    """fft3d congests the network, one job the file system, and node 57 slows only its jobs."""
    load, rng, losses = SimulatedWorkload(machine), machine.rng, {57: -0.24}
    for since, until in spells:
        load.add("fft3d", range(128, 192), since, until)
    load.add("checkpoint", range(208, 240), 138, 139.6)
    solvers = []
    for start in np.arange(90.1, 149.9, 0.1).tolist():
        free = np.setdiff1d(np.arange(machine.size), load.taken(start, start + 0.1))
        firsts = rng.choice(len(free) - 3, 4, replace=False)
        nodes = np.unique(free[firsts[:, None] + np.arange(4)]) if start < 149.75 else range(48, 64)
        if len(nodes) == 16:
            hours = rng.normal(1.5, 0.02) / (1 + min(losses.get(node, 0) for node in nodes))
            solvers.append(load.add("solver", nodes, start, start + hours * HOUR))
    load.fill(1200, 40, hours=20)
    load.report(solvers, "solver", Noise(run=0.01, disturbed=0), losses)
    machine.plant("slow-in-jobs", list(losses), (0, math.inf), -0.24)
    machine.jobs = load.sacct()


def _probes(
    machine: SimulatedMachine,
    spells: list[tuple[float, float, float]],
    slow_switch: int | None = None,
) -> None:
    canary = Probe(machine, every=1 / 12, width=8, noise=Noise(run=0.02))
    canary.working_hours(0.04)
    if slow_switch:
        canary.slow_switch(slow_switch, -0.17, since=115)
    for spell in spells:
        canary.spell(*spell)
    metrics = [
        ("latency", "s", 1.6e-6, 0.8),
        ("latency_p99", "s", 3.4e-6, 2.0),
        ("bandwidth", "B/s", 9.5e9, 1.0),
        ("bandwidth_p99", "B/s", 7.4e9, 1.6),
        ("allreduce_latency", "s", 7e-6, 1.0),
        ("allreduce_latency_p99", "s", 1.3e-5, 2.2),
    ]
    canary.measure("canary", metrics, {"nodes": "8"})
    test = Probe(machine, every=7, width=32, noise=Noise(run=0.02, disturbed=0))
    for metric, unit, level, feels in metrics:
        slowdown = 1 + 1.4 * feels**2
        loaded = level / slowdown if unit == "B/s" else level * slowdown
        test.measure("congestion", [(metric, unit, level, 0)], {"nodes": "32", "load": "isolated"})
        test.measure("congestion", [(metric, unit, loaded, 0)], {"nodes": "32", "load": "loaded"})
        test.measure("congestion", [(f"{metric}_slowdown", "1", slowdown, 0)], {"nodes": "32"})


def _manycore(now: datetime) -> SimulatedMachine:
    machine = SimulatedMachine("simulated-manycore", 256, 90, now, np.random.default_rng(2), "nid")
    cache = _fleet(machine, 2, "Simulated 64-core with HBM", range(176))
    cache.label("memory_mode", "cache")
    cache.boots(every=21, loss=0.24, days_to_settle=12)
    cache.slow(57, -0.2, bound="memory")
    triad, *others = _kernels(3.5e11, 1.9e12, 1.3e9, 1.7e-7)
    # A working set far beyond the cache misses it anyway, so conflicts cost it nothing.
    sizes = [
        SimulatedSeries("stream", "triad", "B/s", 3.5e11, "memory", {"working_set": "12GiB"}),
        SimulatedSeries("stream", "triad", "B/s", 6.6e10, "compute", {"working_set": "96GiB"}),
    ]
    cache.measure([triad, *others[:2], *sizes])
    flat = _fleet(machine, 2, "Simulated 64-core with HBM", range(176, 256))
    flat.label("memory_mode", "flat")
    flat.boots(every=21)
    flat.measure(_kernels(4.8e11, 1.95e12, 1.3e9, 1.6e-7))
    _probes(machine, [(-0.4, 71.2, 72.1)])
    record_sweeps(machine, cores=64, core_speed=0.4)
    record_evaluation(machine)
    return machine


def _accelerated(now: datetime) -> SimulatedMachine:
    machine = SimulatedMachine("simulated-gpu", 96, 90, now, np.random.default_rng(3), "gpu")
    hosts = _fleet(machine, 3, "Simulated 32-core")
    hosts.label("memory_mode", "flat")
    hosts.label("context.dimm", "DDR5-4800")
    hosts.boots(every=45)
    hosts.split(range(72, 96), -0.09, ("context.dimm", "DDR5-4400"), "memory")
    hosts.measure(_kernels(2.9e11, 1.8e12, 2.9e9, 1.05e-7))
    devices = Fleet(machine, 3, Noise(node=0.008, run=0.003), parts=("device", 4))
    devices.label("cpu", "Simulated 32-core")
    devices.slow(20, -0.16, 55, bound="memory", part=2)
    causes = Causes(devices, hertz=1.4e9)
    causes.hot_rack(range(32, 64), -0.1, -0.22, 70)
    causes.record()
    devices.measure(
        [
            SimulatedSeries("offload", "triad", "B/s", 1.4e12, "memory"),
            SimulatedSeries("offload", "to_device", "B/s", 2.4e10, "compute"),
        ]
    )
    return machine
