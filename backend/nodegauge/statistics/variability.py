"""How much a series spreads, and how much of that belongs to the node, boot, day and run."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nodegauge.analysis.numerics.robust import (
    Floats,
    Ints,
    clipped_sd,
    codes,
    group_means,
    group_medians,
    median,
    robust_sd,
)
from nodegauge.model.statistics import Source

QUANTILES = {"min": 0, "p01": 1, "p05": 5, "p25": 25, "p50": 50, "p75": 75, "p95": 95, "p99": 99}


@dataclass(frozen=True, slots=True)
class Variability:
    """`sources` lacks those that the data cannot tell apart; their spread then counts as "run"."""

    count: int
    quantiles: dict[str, float]
    robust_cv: float | None
    sources: list[Source]


def variability(
    values: ArrayLike,
    nodes: ArrayLike | None = None,
    boots: ArrayLike | None = None,
    days: ArrayLike | None = None,
) -> Variability:
    """Describe one series. `nodes`, `boots` and `days` label each value, with text or numbers."""
    every = np.asarray(values, dtype=np.float64)
    finite = every[np.isfinite(every)]
    if not len(finite):
        return Variability(0, {}, None, [])
    points = np.percentile(finite, [*QUANTILES.values(), 100]).tolist()
    quantiles = dict(zip([*QUANTILES, "max"], points, strict=True))
    centre = abs(quantiles["p50"])
    if len(finite) < 3 or not centre:
        return Variability(len(finite), quantiles, None, [])
    usable = np.isfinite(every) & (every > 0)
    node, boot, day = (
        np.zeros(usable.sum(), np.int64) if labels is None else codes(np.asarray(labels)[usable])
        for labels in (nodes, boots, days)
    )
    variances = _variances(np.log(every[usable]), node, boot, day) if usable.sum() >= 3 else {}
    total = sum(variances.values())
    sources = [Source(name, v**0.5, v / total) for name, v in variances.items()] if total else []
    return Variability(len(finite), quantiles, robust_sd(finite) / centre, sources)


def _told_apart(groups: Ints) -> bool:
    """A source shows only if there are several groups and they hold repeats."""
    return 1 < int(groups.max()) + 1 <= 0.75 * len(groups)


def _variances(logs: Floats, node: Ints, boot: Ints, day: Ints) -> dict[str, float]:
    """Fit a level per boot of each node and per day; take from each what noise alone explains."""
    life = codes(node * (boot.max() + 1) + boot)
    if not _told_apart(life):
        life = node if _told_apart(node) else np.zeros_like(node)
    if not _told_apart(day) or life.max() + day.max() + 1 > 0.9 * len(logs):
        day = np.zeros_like(day)
    lives, days = int(life.max()) + 1, int(day.max()) + 1

    of_life = group_medians(logs, life, lives)
    of_day = group_medians(logs - of_life[life], day, days)
    fitted = of_life[life] + of_day[day]
    rest = logs - fitted
    if reach := 4 * clipped_sd(rest[rest != 0]):
        logs = fitted + np.clip(rest, -reach, reach)
    for _ in range(6):
        of_life = group_means(logs - of_day[day], life, lives)
        of_day = group_means(logs - of_life[life], day, days)
    freedom = len(logs) / max(len(logs) - lives - days + 1, 1)
    run = clipped_sd(logs - of_life[life] - of_day[day]) ** 2 * freedom

    variances = {}
    if lives > 1:
        owner = np.zeros(lives, np.int64)
        owner[life] = node
        error = run * float(np.mean(1 / np.bincount(life)))
        rebooted = owner[1:] == owner[:-1]
        of_boot = max(clipped_sd(np.diff(of_life)[rebooted]) ** 2 / 2 - error, 0)
        if node.max():
            error = (error + of_boot) * float(np.mean(1 / np.bincount(owner)))
            of_node = group_means(of_life, owner, int(node.max()) + 1)
            variances["node"] = max(_variance(of_node) - error, 0)
        if rebooted.any():
            variances["boot"] = of_boot
    if days > 1:
        variances["day"] = max(_variance(of_day) - run * float(np.mean(1 / np.bincount(day))), 0)
    return variances | {"run": run}


def _variance(levels: Floats) -> float:
    return clipped_sd(levels - median(levels)) ** 2 * len(levels) / (len(levels) - 1)
