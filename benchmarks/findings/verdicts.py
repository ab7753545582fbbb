"""The budget of false drains, and how soon real faults are drained, by replay."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.findings.scoring import table_of
from nodegauge.analysis.analyze import analyze, replay_table
from nodegauge.simulator.machine import SimulatedMachine
from nodegauge.simulator.scenarios import END
from nodegauge.simulator.service import SharedService, run_in_service

DAY = timedelta(days=1)
CASES = {
    "as described": SharedService(),
    "3% disturbed": SharedService(disturbed=0.03),
    "nodes differ by 2%": SharedService(node=0.02, run=0.008),
    "never repaired": SharedService(repair=365),
}


@dataclass
class Year:
    node_years: float = 0
    false: int = 0
    faults: int = 0
    in_time: int = 0
    least_good: float = 1
    seconds: float = 0


def in_service(size: int, days: int, seed: int, service: SharedService) -> SimulatedMachine:
    machine = SimulatedMachine("simulated", size, days, END, np.random.default_rng(seed))
    run_in_service(machine, service)
    return machine


def score_year(machine: SimulatedMachine, looks: int, total: Year) -> None:
    """A drain is false unless it begins during a fault. Sound nodes are counted amid a sweep."""
    table, faults = table_of(machine), {one.nodes[0]: one for one in machine.planted}

    def is_broken(node, moment):
        fault = faults.get(node)
        return bool(fault and fault.since <= moment and moment < (fault.until or END + DAY))

    start = time.perf_counter()
    replay = replay_table(table)
    total.seconds = max(total.seconds, time.perf_counter() - start)
    true = [one for one in replay.drains if is_broken(one.node, one.time)]
    total.node_years += replay.node_years
    total.false += len(replay.drains) - len(true)
    total.faults += len(faults)
    total.in_time += len({one.node for one in true if one.time - faults[one.node].since <= DAY})
    for day in np.linspace(3, machine.days - 1, looks).round():
        moment = machine.time(day + 0.2)
        verdicts = analyze(table.filter(pl.col("time") <= moment))[0].verdicts
        sound = [one.verdict == "good" for one in verdicts if not is_broken(one.node, moment)]
        total.least_good = min(total.least_good, float(np.mean(sound)))


def years(seeds: Sequence[int]) -> None:
    print(f"\n{'2,000 nodes':22}node-years  false drains  drained in a day  least good  replay")
    for name, service in CASES.items():
        total = Year()
        for seed in seeds[:4] if service == SharedService() else seeds[:1]:
            score_year(in_service(2000, 365, seed, service), 3, total)
        drains = f"{total.false:14}{total.in_time:11} of {total.faults:3}"
        rest = f"{total.least_good:12.1%}{total.seconds:6.0f} s"
        print(f"{name:22}{total.node_years:10,.0f}{drains}{rest}", flush=True)
    total = Year()
    score_year(in_service(1000, 365, seeds[0], SharedService(faults=0.1, repair=365)), 0, total)
    print(f"1,000 nodes x 365 days, a tenth failing for good: replayed in {total.seconds:.0f} s")
