"""How much of a series' variance belongs to the node, its parts, the boot, the day and the run.

It is the plain variance of the logarithms. A robust one would drop the very boots, days and runs
that cost the most.
"""

import numpy as np
from numpy.typing import ArrayLike

from nodegauge.analysis.numerics.robust import Floats, Ints, codes, group_means, median
from nodegauge.model.statistics import Source

# Groups can be told from single runs if there are at most so many for each result.
MOST_GROUPS = 0.75
# What so many nodes have in common on a day is the day's, even if they all rebooted that morning.
FEWEST_TOGETHER = 3
# Rounds of fitting days and nodes in turn; one is enough where every node runs every day.
ROUNDS = 30
WEEK = 7


def sources(
    values: ArrayLike,
    nodes: ArrayLike | None = None,
    boots: ArrayLike | None = None,
    days: ArrayLike | None = None,
    parts: ArrayLike | None = None,
) -> list[Source]:
    """Of positive values, each with its labels; `days` are numbers.

    A source that the data cannot tell apart is missing, and its spread counts as "run".
    """
    logs = np.log(np.asarray(values, np.float64))
    if len(logs) < 3 or not np.ptp(logs):
        return []
    node, boot, part = (
        np.zeros(len(logs), np.int64) if labels is None else codes(labels)
        for labels in (nodes, boots, parts)
    )
    day = np.zeros(len(logs), np.int64) if days is None else np.asarray(days, np.int64)
    variances = _variances(logs - logs.mean(), node, part, boot, day)
    total = sum(variances.values())
    return [Source(name, v**0.5, v / total) for name, v in variances.items()] if total else []


def _count(groups: Ints) -> int:
    return int(groups.max()) + 1


def _within(outer: Ints, inner: Ints) -> Ints:
    return codes(outer * _count(inner) + inner)


def _repeated(groups: Ints, otherwise: Ints) -> Ints:
    return groups if _count(groups) <= MOST_GROUPS * len(groups) else otherwise


def _means(values: Floats, groups: Ints) -> Floats:
    """For each value, the mean of its group."""
    return group_means(values, groups, _count(groups))[groups]


def _sizes(groups: Ints) -> Floats:
    """For each value, the size of its group."""
    return np.bincount(groups)[groups].astype(np.float64)


def _of_days(logs: Floats, day: Ints, level: Ints, day_first: bool) -> Floats:
    """Least squares of a level for each group plus one for each day."""
    of_day = _means(logs, day) * day_first
    for _ in range(ROUNDS):
        of_day = _means(logs - _means(logs - of_day, level), day)
    return np.asarray(of_day - of_day.mean())


def _variances(logs: Floats, node: Ints, part: Ints, boot: Ints, day: Ints) -> dict[str, float]:
    """Take out the days and the parts; then split the rest by the method of moments.

    Each source's sum of squares holds some of those below it, which is subtracted.
    """
    count, whole = len(logs), np.zeros(len(logs), np.int64)
    named, node = node, _repeated(node, whole)
    unit, life = (_repeated(_within(node, inner), node) for inner in (part, boot))
    # Results that come one a day still show a step from week to week.
    day = _repeated(codes(day), _repeated(codes(day // WEEK), whole))
    together = np.bincount(day, 1 / _sizes(_within(day, named))).astype(np.float64)
    shared = round(median(together)) >= FEWEST_TOGETHER
    level = unit if shared else _within(life, unit)
    taken = _count(unit) + _count(life) - _count(node)
    if _count(_within(level, day)) == _count(level) or taken + _count(day) > count:
        day = whole
    of_day = _of_days(logs, day, level, shared)
    rest = logs - of_day
    of_part = _means(rest, unit) - _means(rest, node)
    rest -= of_part
    of_life, of_node = _means(rest, life), _means(rest, node)
    days, nodes = _count(day) - 1, _count(node) - 1
    run = float(np.sum((rest - of_life) ** 2)) / max(count - taken - days, 1)

    def beyond_runs(effects: Floats, freedom: int) -> float:
        return float(np.sum(effects**2)) - freedom * run

    in_life, in_node = _sizes(life), _sizes(node)
    found: dict[str, float] = {}
    of_boots = 0.0
    if reboots := _count(life) - _count(node):
        of_boots = max(beyond_runs(of_life - of_node, reboots), 0) / np.sum(1 - in_life / in_node)
    # Of few nodes, each day's mean has taken a share of their boots.
    absorbed = float(np.mean(1 / together)) if shared and days else 0
    if nodes:
        boots = of_boots * np.sum(in_life / in_node - in_life / count)
        found["node"] = (beyond_runs(of_node, nodes) - boots) / np.sum(1 - in_node / count)
    if parts := _count(unit) - _count(node):
        found["part"] = beyond_runs(of_part, parts) / count
    if reboots:
        found["boot"] = of_boots = of_boots / (1 - absorbed)
    if days:
        found["day"] = beyond_runs(of_day, days) / count - absorbed * of_boots
    return {name: max(float(variance), 0) for name, variance in found.items()} | {"run": run}
