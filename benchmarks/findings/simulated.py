"""Found, false and delay on simulated machines."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from benchmarks.findings.peers import DETECTORS, RULES, daily, flagged
from benchmarks.findings.scoring import DATE_GAPS, score, table_of, usual_gap
from nodegauge.analysis.analyze import analyze
from nodegauge.simulator.fleet import Fleet
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.network import Probe
from nodegauge.simulator.scenarios import END, KERNELS, SCENARIOS, simulate

OF_NODES = ("healthy", "slow-nodes", "four-nodes", "one-part", "acceptance", "cache-mode", "split")
OF_CHANGES = ("healthy", "step", "small-step", "roll-out", "drift", "lone-series")
OURS = "nodegauge"


def scores(seeds: Iterable[int]) -> None:
    total: Counter[str] = Counter()
    nodes: dict[str, Counter[str]] = defaultdict(Counter)
    changes: dict[str, Counter[str]] = defaultdict(Counter)
    print(f"{'simulated':14}{'planted':>8}{'found':>7}{'false':>7}{'nodes':>8}")
    for name in SCENARIOS:
        row: Counter[str] = Counter()
        for seed in seeds:
            machine = simulate(name, seed)
            table = table_of(machine)
            findings, gap = analyze(table)[0].findings, usual_gap(table)
            result = score(machine.planted, findings, gap)
            row.update(planted=len(machine.planted), found=len(result.found))
            row.update(false=len(result.false), nodes=machine.size)
            holding = [one for one in findings if one.until is None]
            if name in OF_NODES:
                _count_nodes(machine, table, holding, nodes)
            if name in OF_CHANGES:
                _count_changes(machine, table, findings, DATE_GAPS * gap, changes)
        _print_row(name, row)
        total += row
    _print_row("all", total)
    for title, counts in (("slow nodes", nodes), ("changes", changes)):
        print(f"\n{title:14}{'planted':>8}{'found':>7}{'false':>7}{'nodes':>8}")
        for method, row in counts.items():
            _print_row(method, row)


def _print_row(name: str, row: Counter[str]) -> None:
    cells = f"{row['planted']:8}{row['found']:7}{row['false']:7}{row['nodes'] or '':8}"
    print(f"{name:14}{cells}", flush=True)


def _count_nodes(machine, table, holding, counts) -> None:
    """Nodes that are slow at the end. A planted suspect counts neither way."""
    slow = {p.nodes[0] for p in machine.planted if p.kind == "slow-node" and p.until is None}
    either = {p.nodes[0] for p in machine.planted if p.kind == "suspect-node"}
    if either and not slow:
        return  # one run per node, which by definition confirms nobody
    named = {OURS: {one.nodes[0] for one in holding if one.kind == "slow-node"}}
    for method, names in (named | {rule: flagged(rule, table) for rule in RULES}).items():
        counts[method].update(planted=len(slow), found=len(names & slow), nodes=machine.size)
        counts[method].update(false=len(names - slow - either))


def _count_changes(machine, table, findings, slack, counts) -> None:
    planted = [one for one in machine.planted if one.kind == "change"]
    series = daily(table)
    dated = {OURS: [one.since for one in findings if one.kind == "change"]}
    for method, detect in DETECTORS.items():
        dated[method] = [series["time"][at] for at in detect(series["value"].to_numpy())]
    for method, times in dated.items():
        found = sum(
            any(one.since - slack <= time <= (one.settled or one.since) + slack for time in times)
            for one in planted
        )
        counts[method].update(planted=len(planted), found=found, false=len(times) - found)


def delays(seeds: Iterable[int], most: int = 10) -> None:
    """Replay a fault result by result, and count the results until each method reports it."""
    waits: dict[tuple[str, str], list[float]] = defaultdict(list)

    def replay(
        case: str, table: pl.DataFrame, machine: SimulatedMachine, tests: dict[str, Callable]
    ) -> None:
        onset = machine.days - most
        for method, reports in tests.items():
            cuts = (table.filter(pl.col("time") < machine.time(onset + n + 1)) for n in range(most))
            hits = (n + 1 for n, rows in enumerate(cuts) if reports(rows))
            waits[case, method].append(next(hits, np.inf))

    def confirms(kind: str) -> Callable:
        return lambda rows: any(one.kind == kind for one in analyze(rows)[0].findings)

    for seed in seeds:
        for drop in (0.03, 0.1):
            machine = SimulatedMachine("simulated", 64, 30 + most, END, np.random.default_rng(seed))
            fleet = Fleet(machine, 1, Noise())
            fleet.slow(0, -drop, 30)
            fleet.measure(KERNELS[:1])
            rules = {r: (lambda rows, r=r: "n0001" in flagged(r, rows)) for r in RULES}
            tests = {OURS: confirms("slow-node")} | rules
            replay(f"a node drops {drop:.0%}", table_of(machine), machine, tests)
        machine = SimulatedMachine("simulated", 1, 100 + most, END, np.random.default_rng(seed))
        probe = Probe(machine, 1, 0, Noise(run=0.01))
        probe.step(-0.04, 100)
        probe.measure("application", [("time", "s", 600, 0)], {})
        tests = {OURS: confirms("change")} | {
            name: (
                lambda rows, d=detect: any(abs(at - 100) <= 3 for at in d(rows["value"].to_numpy()))
            )
            for name, detect in DETECTORS.items()
        }
        replay("a series drops 4%", table_of(machine), machine, tests)
    print(f"\n{'delay':20}{'method':12}median results until reported")
    for (case, method), counts in waits.items():
        wait = statistics.median(counts)
        print(f"{case:20}{method:12}{f'over {most}' if wait > most else f'{wait:g}'}", flush=True)
