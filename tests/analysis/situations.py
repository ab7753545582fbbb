"""Fleets written out result by result, for trouble that the simulator does not plant."""

import math
from datetime import timedelta

import numpy as np

from nodegauge.analysis.analyze import analyze
from nodegauge.model.measurement import Measurement
from nodegauge.model.measurements_table import to_table
from nodegauge.simulator.scenarios import END

START = END - timedelta(days=400)
HOUR = 1 / 24


def result(node, day, speed, metric="triad", unit="B/s", tags=None, **context):
    value = 20.2 / speed if unit == "s" else 3e11 * speed
    time = None if day is None else START + timedelta(seconds=round(day * 86400))
    better, context = "lower" if unit == "s" else "higher", {k: str(v) for k, v in context.items()}
    return Measurement(
        "m", f"n{node}", time, "stream", metric, value, unit, better, tags or {}, context
    )


def daily(size, days, effect=None, keys=None, *, spread=0.012, metrics=("triad",), seed=0, **more):
    """`effect(node, day)` is a change of speed or None for no result; `keys` gives context."""
    rng, rows = np.random.default_rng(seed), []
    for node in range(size):
        levels = rng.normal(0, 0.8 * spread) + rng.normal(0, 0.6 * spread, len(metrics))
        for whole in range(days):
            day = whole + rng.uniform(0.1, 0.2)
            if (change := effect(node, day) if effect else 0) is None:
                continue
            context = keys(node, day) if keys else {}
            for metric, level in zip(metrics, levels, strict=True):
                speed = (1 + change) * math.exp(level + rng.normal(0, 0.004))
                rows.append(result(node, day, speed, metric, **more, **context))
    return rows


def analyzed(rows, policy=None):
    (analysis,) = analyze(to_table(rows), policy)
    return analysis


def given(analysis, *verdicts):
    return sorted(int(one.node[1:]) for one in analysis.verdicts if one.verdict in verdicts)


def reason(analysis, node):
    return next(one.reason for one in analysis.verdicts if one.node == f"n{node}")


def kinds(analysis):
    return [one.kind for one in analysis.findings]
