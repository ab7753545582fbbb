"""A batch system's jobs, the runs that an application reports, and a probe that feels them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.model.hostlist import compress
from nodegauge.simulator.machine import Machine, Noise
from nodegauge.simulator.network import Probe

HOUR = 1 / 24
_FIRST_ID = 100_000


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    name: str
    user: str
    nodes: Ints
    start: float
    end: float


class Workload:
    """Jobs get the first neighbouring nodes that are free, from a place drawn by chance."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.runs: list[Run] = []

    def add(self, name: str, nodes: Sequence[int] | Ints, start: float, end: float) -> Run:
        user = f"user{sum(name.encode()) % 29:02}"
        self.runs.append(Run(_FIRST_ID + len(self.runs), name, user, np.array(nodes), start, end))
        return self.runs[-1]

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
                idle[run.nodes] &= run.end <= start or run.start >= end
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

    def report(self, name: str, noise: Noise, losses: dict[int, float], since: float = 0) -> None:
        """Record the run time of an application's jobs. A job waits for its slowest node."""
        machine = self.machine
        runs = [run for run in self.runs if run.name == name and run.end <= machine.days]
        slowest = [
            min(losses.get(n, 0) for n in r.nodes.tolist()) * (r.start >= since) for r in runs
        ]
        speed: Floats = np.log1p(slowest) + noise.draw(machine.rng, len(runs))
        machine.record(
            (name, "runtime", "s"),
            [compress(machine.names(run.nodes)) for run in runs],
            np.array([run.start for run in runs]),
            600 * np.exp(-speed),
            {"job": [run.id for run in runs]},
        )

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
                "Start": f"{machine.time(run.start):%FT%T}",
                "End": f"{machine.time(run.end):%FT%T}" if run.end <= machine.days else "Unknown",
                "NodeList": compress(machine.names(run.nodes)),
                "Cluster": machine.name,
            }
            for run in self.runs
        ]
        return pl.DataFrame(rows).write_csv(separator="|").encode()
