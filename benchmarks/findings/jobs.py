"""How often a planted aggressor, node or switch is named among jobs, and how often an innocent."""

import multiprocessing
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.findings.scoring import table_of
from nodegauge import formats
from nodegauge.analysis.analyze import analyze
from nodegauge.model.finding import Finding
from nodegauge.model.measurement import Hints
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.network import Probe
from nodegauge.simulator.scenarios import END
from nodegauge.simulator.workload import HOUR, SimulatedWorkload

JOBS, APPLICATIONS = 1500, 40


@dataclass(frozen=True, slots=True)
class Outcome:
    """`among` is the number of nodes that the planted one was named with, itself included."""

    named: bool
    innocent: bool
    among: int = 1


def workload(seed: int) -> SimulatedWorkload:
    rng = np.random.default_rng(seed)
    size, days = int(rng.choice([256, 512, 1024])), int(rng.integers(30, 61))
    return SimulatedWorkload(SimulatedMachine("simulated", size, days, END, rng))


def findings_of(load: SimulatedWorkload) -> list[Finding]:
    jobs = formats.parse(load.sacct(), Hints()).jobs
    return analyze(table_of(load.machine), jobs=jobs)[0].findings


def aggressor(seed: int, planted: bool) -> Outcome:
    """Any application, however common. Other spells come by chance, half of them by day."""
    load = workload(seed)
    machine, rng = load.machine, load.machine.rng
    load.fill(JOBS, APPLICATIONS, hours=rng.uniform(2, 5), daytime=0.6 * (seed % 2))
    probe = Probe(machine, float(rng.choice([0.25, 0.5, 1])) * HOUR, 8, Noise(run=0.02))
    name = f"app{rng.integers(APPLICATIONS):02}" if planted else None
    if name:
        load.congest(probe, name, -rng.uniform(0.2, 0.5), share=float(rng.choice([0.6, 1])))
    for day in rng.uniform(1, machine.days - 1, rng.integers(0, 6) if name else 15).tolist():
        since = int(day) + rng.normal(13, 2) * HOUR if seed % 2 else day
        probe.spell(-rng.uniform(0.2, 0.5), since, since + rng.uniform(2, 8) * HOUR)
    probe.measure("canary", [("bandwidth", "B/s", 1e10, 1)], {})
    names = {str(run.id): run.name for run in load.runs}
    causes = [cause for finding in findings_of(load) for cause in finding.causes]
    blamed = {names[c.after] if c.key == "job" else c.after for c in causes}
    return Outcome(name in blamed, bool(blamed - {name}))


def member(seed: int, planted: str | None) -> Outcome:
    """All jobs report their run time, which grows with their size, through spells of congestion."""
    load = workload(seed)
    machine, rng = load.machine, load.machine.rng
    load.fill(JOBS, APPLICATIONS, hours=rng.uniform(2, 5))
    node, since = int(rng.integers(machine.size)), rng.choice([0, machine.days * 0.3])
    first = node - node % machine.per_switch
    slow = {"node": [node], "switch": range(first, first + machine.per_switch), None: []}[planted]
    days = rng.uniform(0, machine.days, rng.integers(0, 8))
    spells = [(day, day + rng.uniform(2, 12) * HOUR, -rng.uniform(0.2, 0.4)) for day in days]
    losses = dict.fromkeys(slow, -rng.uniform(0.15, 0.4))
    load.report(load.runs, "solver", Noise(run=rng.uniform(0.01, 0.03)), losses, since, spells)
    load.tell_switches()
    found = [f for f in findings_of(load) if f.kind in ("slow-in-jobs", "slow-switch")]
    (name,), (switch,) = machine.names([node]), machine.switches([node])
    right = [
        one
        for one in found
        if (name in one.nodes if planted == "node" else planted and one.switch == switch)
    ]
    return Outcome(bool(right), len(found) > len(right), len(right[0].nodes) if right else 1)


CASES: dict[str, Callable[[int], Outcome]] = {
    "an aggressor": partial(aggressor, planted=True),
    "no aggressor": partial(aggressor, planted=False),
    "a node": partial(member, planted="node"),
    "a switch": partial(member, planted="switch"),
    "no node or switch": partial(member, planted=None),
}


def scores(seeds: Iterable[int]) -> None:
    print(f"\n{'planted':<20}{'machines':>9}{'named':>7}{'an innocent':>13}  named among so many")
    for label, case in CASES.items():
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            outcomes = list(pool.map(case, seeds))
        named, innocent = sum(o.named for o in outcomes), sum(o.innocent for o in outcomes)
        among = sorted(Counter(o.among for o in outcomes if o.named and o.among).items())
        figures = f"{len(outcomes):9}{named:7}{innocent:13}"
        print(f"{label:<20}{figures}  {dict(among) if label == 'a node' else ''}", flush=True)
