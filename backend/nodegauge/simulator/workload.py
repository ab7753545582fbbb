"""A batch system's jobs, the runs that an application reports, and a probe that feels them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.model.hostlist import compress
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.network import Probe

HOUR = 1 / 24
_FIRST_ID = 4_100_000  # above those that fleets and probes give their results
_SCALING = 0.04  # what each doubling of a job costs


@dataclass(frozen=True, slots=True)
class SimulatedJob:
    id: int
    name: str
    user: str
    nodes: Ints
    start: float
    end: float


class SimulatedWorkload:
    """Jobs get the first neighbouring nodes that are free, from a place drawn by chance."""

    def __init__(self, machine: SimulatedMachine) -> None:
        self.machine = machine
        self.runs: list[SimulatedJob] = []

    def add(self, name: str, nodes: Sequence[int] | Ints, start: float, end: float) -> SimulatedJob:
        user = f"user{sum(name.encode()) % 29:02}"
        self.runs.append(
            SimulatedJob(_FIRST_ID + len(self.runs), name, user, np.array(nodes), start, end)
        )
        return self.runs[-1]

    def taken(self, start: float, end: float) -> list[int]:
        return [n for run in self.runs if run.start < end and run.end > start for n in run.nodes]

    def fill(self, jobs: int, applications: int, hours: float = 3, daytime: float = 0) -> None:
        """Applications differ in how often they run, how long and how wide; app00 is commonest.

        The share `daytime` of all jobs starts in the working hours.
        """
        machine, rng = self.machine, self.machine.rng
        popularity = 1 / np.sqrt(np.arange(1, applications + 1))
        lengths = hours * HOUR * rng.lognormal(0, 0.4, applications)
        widths = 2 ** rng.integers(1, max(int(math.log2(machine.size)) - 2, 2), applications)
        starts = rng.uniform(0, machine.days, jobs)
        by_day = np.floor(starts) + np.clip(rng.normal(13, 2, jobs), 0, 23) * HOUR
        planned, free = list(self.runs), np.zeros(machine.size)
        for start in np.sort(np.where(rng.random(jobs) < daytime, by_day, starts)).tolist():
            kind = rng.choice(applications, p=popularity / popularity.sum())
            end = start + lengths[kind] * rng.lognormal(0, 0.4)
            idle = free <= start
            for run in planned:
                if run.start < end and run.end > start:
                    idle[run.nodes] = False
            order = np.roll(np.arange(machine.size), -rng.integers(machine.size))
            if len(nodes := order[idle[order]][: widths[kind]]):
                free[nodes] = end
                self.add(f"app{kind:02}", nodes, start, end)

    def congest(self, probe: Probe, name: str, effect: float, share: float = 1) -> None:
        """This share of an application's runs slows the probe while it runs."""
        rng, during = self.machine.rng, np.zeros(len(probe.day), dtype=bool)
        for run in self.runs:
            if run.name == name and rng.random() < share:
                during |= (probe.day >= run.start) & (probe.day <= run.end)
        probe.load[during] += math.log1p(effect) * rng.uniform(0.7, 1.3, int(during.sum()))

    def report(
        self,
        runs: Sequence[SimulatedJob],
        benchmark: str,
        noise: Noise,
        losses: Mapping[int, float],
        since: float = 0,
        spells: Sequence[tuple[float, float, float]] = (),
    ) -> None:
        """Record these jobs' time per step, which grows with their size.

        A job waits for its slowest node, and feels the spell (since, until, effect) it starts in.
        """
        machine = self.machine
        runs = [run for run in runs if run.end <= machine.days]
        day, size = np.array([run.start for run in runs]), [len(run.nodes) for run in runs]
        slowest = [min(losses.get(node, 0) for node in run.nodes.tolist()) for run in runs]
        speed: Floats = np.log1p(slowest) * (day >= since) - _SCALING * np.log2(size)
        for start, end, effect in spells:
            speed += math.log1p(effect) * ((day >= start) & (day < end))
        machine.record(
            (benchmark, "step_time", "s"),
            [compress(machine.names(run.nodes)) for run in runs],
            day,
            0.6 * np.exp(-speed - noise.draw(machine.rng, len(runs))),
            {"job": [run.id for run in runs]},
        )

    def tell_switches(self) -> None:
        """One result of each node, which is not judged but names its switch."""
        machine, nodes = self.machine, range(self.machine.size)
        keys = {"switch": machine.switches(nodes)}
        days, watts = np.zeros(machine.size), np.full(machine.size, 90.0)
        machine.record(("idle", "power", "W"), machine.names(nodes), days, watts, keys)

    def sacct(self) -> bytes:
        """As `sacct -P` prints it, with times in UTC."""
        machine = self.machine
        rows = [
            {
                "JobID": run.id,
                "JobName": run.name,
                "User": run.user,
                "Partition": "batch",
                "State": "COMPLETED" if run.end <= machine.days else "RUNNING",
                "Start": f"{machine.time(run.start):%FT%TZ}",
                "End": f"{machine.time(run.end):%FT%TZ}" if run.end <= machine.days else "Unknown",
                "NodeList": compress(machine.names(run.nodes)),
                "Cluster": machine.name,
            }
            for run in self.runs
        ]
        return pl.DataFrame(rows).write_csv(separator="|").encode()
