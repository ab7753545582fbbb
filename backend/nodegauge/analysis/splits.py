"""Splits: nodes that should be alike fall into two populations."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from nodegauge.analysis.causes import PLACES, Context, candidate_keys, column, separating
from nodegauge.analysis.numerics.robust import (
    Floats,
    Ints,
    Mask,
    evenly,
    group_levels,
    median,
    robust_sd,
)
from nodegauge.analysis.panel import Panel
from nodegauge.analysis.peers import is_group, two_groups
from nodegauge.analysis.signals import Signal
from nodegauge.model.finding import Cause

# Two populations closer than this differ no more than two healthy nodes do.
SMALLEST_SPLIT = 0.025
MOST_POPULATIONS = 4


def find_splits(panel: Panel, faulty: Collection[str]) -> tuple[list[Signal], Panel]:
    """The splits, and the panel without them, so that each node is held against its own kind.

    Nodes that are known to be `faulty` belong to no population, whatever their level.
    """
    signals: list[Signal] = []
    if panel.fleet_size < 6:
        return signals, panel
    _, first, owner = np.unique(
        panel.life[panel.bounds[:-1]], return_index=True, return_inverse=True
    )
    middles = (panel.bounds[first] + panel.bounds[first + 1] - 1) // 2
    levels = group_levels(panel.levels, owner, len(first))
    names = panel.rows.runs.names.nodes
    for _ in range(MOST_POPULATIONS - 1):
        if not (found := _split(panel, levels, middles)):
            break
        slower, causes = found
        slower &= [names[node] not in faulty for node in panel.nodes[first].tolist()]
        if slower.sum() < 3:
            break
        effect = median(levels[slower]) - median(levels[~slower])
        inside = slower[owner][panel.unit]
        signals.append(
            Signal(
                "split",
                panel.rows.node_names(panel.nodes[first[slower]]),
                effect,
                float(panel.time[inside].min()) if panel.dated else None,
                causes=causes,
                peers=int(np.sum(~slower)),
            )
        )
        levels = levels - effect * slower
        panel = panel.corrected(panel.own - effect * inside)
    return signals, panel


def _split(panel: Panel, levels: Floats, rows: Ints) -> tuple[Mask, list[Cause]] | None:
    count = len(levels)
    if np.ptp(np.sort(levels)[2:-2]) < SMALLEST_SPLIT / 2:
        return None
    # Most context is the same on every node or different on each; a sample shows which.
    sample = panel.rows.contexts(evenly(rows, 400))
    codes = {key: column(sample, key)[1] for key in candidate_keys(sample)}
    keys = [key for key, code in codes.items() if 0 < code.max() < len(sample) - 1]
    plain = _by_level(levels)
    if count > len(sample) and plain is None:
        # Reading every node's context is dear, so first see whether any key promises something.
        some = evenly(np.arange(count), 400)
        keys = [key for key in keys if _promising(codes[key], levels[some])]
    contexts = panel.rows.contexts(rows) if keys else []
    slower, by_place = _by_context(contexts, keys, levels)
    # Context is the sharper guide, unless it only happens to go with most of a plain gap.
    if plain is not None and (slower is None or not _agree(slower, plain) or by_place):
        slower = plain
    if slower is None:
        return None
    return slower, [cause for cause, _ in separating(contexts, slower, keys)]


def _promising(code: Ints, levels: Floats) -> bool:
    off = np.abs(group_levels(levels, code, int(code.max()) + 1) - median(levels))
    error = robust_sd(levels) / np.sqrt(np.bincount(code))
    return bool(np.any(off > np.maximum(SMALLEST_SPLIT / 2.5, 3.5 * error)))


def _agree(a: Mask, b: Mask) -> bool:
    return bool(np.sum(a != b) <= 1 + 0.15 * min(np.sum(b), np.sum(~b)))


def _by_level(levels: Floats) -> Mask | None:
    count = len(levels)
    slower = two_groups(levels, max(5, min(count // 6, max(8, count // 10))))
    if slower is None or median(levels[~slower]) - median(levels[slower]) < SMALLEST_SPLIT:
        return None
    smaller = min(int(slower.sum()), int(np.sum(~slower)))
    if not is_group(smaller, count, explained=False):
        return None
    # Far below even the slower group, a node is just slow, and its kind is unknown.
    reach = max(5 * robust_sd(levels[slower]), 2 * SMALLEST_SPLIT)
    return slower & (levels > median(levels[slower]) - reach)


def _by_context(
    contexts: Sequence[Context], keys: list[str], levels: Floats
) -> tuple[Mask | None, bool]:
    """The slower side of the key that divides the levels best, and whether that is a place."""
    count = len(levels)
    best, slower, by_place = 0.0, None, False
    for key in keys:
        values, code = column(contexts, key)
        if len(values) > max(count / 3, 2):
            continue
        centres = group_levels(levels, code, len(values))
        order = np.argsort(centres, kind="stable")
        sizes = np.bincount(code)[order]
        below = np.cumsum(sizes)[:-1]
        sums = np.cumsum((centres[order] - centres @ np.bincount(code) / count) * sizes)[:-1]
        low = np.isin(code, order[: int(np.argmax(sums**2 / (below * (count - below)))) + 1])
        minority = low if low.mean() < 0.5 else ~low
        size = int(minority.sum())
        gap = median(levels[~low]) - median(levels[low])
        spread = robust_sd(levels - np.where(low, median(levels[low]), median(levels[~low])))
        # With many values to sort, some low ones come together by chance.
        needed = (2 if len(values) <= 4 else 3.5) + 6 / math.sqrt(size)
        clear = gap >= max(SMALLEST_SPLIT, (needed - 1) * spread) and gap > 6 * spread / size**0.5
        # Nearly all of the smaller group must be near its level: slow nodes may share a rack.
        near = np.abs(levels[minority] - median(levels[minority])) <= max(3 * spread, gap / 3)
        alike = near.mean() >= 0.8
        if not (clear and alike and is_group(size, count, explained=True, placed=key in PLACES)):
            continue
        score = gap / max(spread, 1e-4) * math.sqrt(size) * (0.8 if key in PLACES else 1)
        if score > best:
            best, slower, by_place = score, low, key in PLACES
    return slower, by_place
