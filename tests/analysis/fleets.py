"""Small simulated machines for the tests of the analysis."""

import numpy as np
import polars as pl

from benchmarks.findings.scoring import table_of
from nodegauge.analysis.analyze import analyze
from nodegauge.simulator.fleet import Fleet
from nodegauge.simulator.machine import Noise, SimulatedMachine
from nodegauge.simulator.scenarios import END, KERNELS

TRIAD, DGEMM, LATENCY = KERNELS
# No run is disturbed, so that every finding in a test is one that it planted.
CALM = Noise(node=0.012, run=0.004, disturbed=0)


def machine(size=40, days=30, seed=0):
    return SimulatedMachine("m", size, days, END, np.random.default_rng(seed), per_switch=8)


def fleet(size=40, days=30, every=1, noise=CALM, seed=0, **options):
    made = Fleet(machine(size, days, seed), every, noise, **options)
    for key, value in {"cpu": "x", "bios": "1", "kernel": "5"}.items():
        made.label(key, value)
    return made


def measured(made, kernels=(TRIAD,)):
    made.measure(kernels)
    return table_of(made.machine)


def findings_of(table):
    return [finding for conclusion in analyze(table) for finding in conclusion.findings]


def found(made, kernels=(TRIAD,)):
    return findings_of(measured(made, kernels))


def named(findings):
    """Each finding as its kind and its nodes' numbers, counted from 0 as the simulator does."""
    return sorted((one.kind, *(int(node[1:]) - 1 for node in one.nodes)) for one in findings)


def day_of(time, made):
    """A finding's time in the simulator's days."""
    days = getattr(made, "machine", made).days
    return days - (END - time).total_seconds() / 86400


def undated(table):
    return table.with_columns(time=pl.lit(None, table["time"].dtype))
