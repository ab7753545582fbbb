"""Splits: nodes that should be alike fall into two populations."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from nodegauge.analysis.faults import Fault, Scene, alike, joined, mostly_same_nodes
from nodegauge.analysis.numerics.levels import two_groups
from nodegauge.analysis.numerics.robust import (
    Floats,
    Ints,
    Mask,
    evenly,
    group_levels,
    median,
    robust_sd,
)
from nodegauge.analysis.observations.classes import CROWD, FEWEST_PEERS, is_crowd
from nodegauge.analysis.observations.context import (
    NODES_PER_VALUE,
    Context,
    candidate_keys,
    column,
    separating,
)
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.results import PLACES
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief, day
from nodegauge.model.finding import Cause

# Two populations closer than this differ no more than two healthy nodes do. A few nodes fall into
# two by chance, so without context the gap must also be the second figure over their count's root.
SMALLEST_SPLIT, CHANCE_SPLIT = 0.025, 0.12
MOST_POPULATIONS = 4
# Reading context is dear, so a key must first show promise in a sample of so many nodes: a value
# whose nodes are off by so many standard errors, and this much.
SAMPLE, PROMISING_SDS, PROMISING = 400, 3.5, 0.01
# Context and a plain gap agree if they differ in at most this share of the smaller group.
DISAGREEMENT = 0.15
# Further below the slower group than so many of its spreads, a node is just slow.
MEMBER_SDS = 5.0
# A key's groups must lie so many spreads apart, plus GAP_SDS over the root of the smaller's size.
# With more than FEW_VALUES to sort, some low ones come together by chance, and it takes more.
APART, APART_AMONG_MANY, FEW_VALUES, GAP_SDS = 1.0, 2.5, 4, 6.0
# Slow nodes may share a rack by chance, so this share of the smaller group must be near its
# level: within so many spreads, or this share of the gap.
ALIKE_SHARE, ALIKE_SDS, ALIKE_GAP = 0.8, 3.0, 1 / 3
# Hardware of one kind usually stands together, so a place counts for less than other context.
PLACE_WEIGHT = 0.8
LEAST_SPREAD = 1e-4
# A change ends a split if it moves this share of its nodes, and leaves at most this share of it.
ENDED_NODES, ENDED_REST = 0.7, 0.4


def find_splits(panel: Panel, faulty: Collection[str]) -> tuple[list[Signal], Panel]:
    """The splits, and the panel without them, so that each node is held against its own kind.

    Nodes that are known to be `faulty` belong to no population, whatever their level.
    """
    signals: list[Signal] = []
    if panel.fleet_size < 2 * FEWEST_PEERS:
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
        if slower.sum() < FEWEST_PEERS:
            break
        effect = median(levels[slower]) - median(levels[~slower])
        if -effect < SMALLEST_SPLIT + panel.rounding:
            break
        inside = slower[owner][panel.unit]
        signals.append(
            Signal(
                "split",
                panel.rows.node_names(panel.nodes[first[slower]]),
                effect,
                float(panel.began[inside].min()) if panel.dated else None,
                through=float(panel.ended[inside].max()) if panel.dated else None,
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
    sample = panel.rows.contexts(evenly(rows, SAMPLE))
    codes = {key: column(sample, key)[1] for key in candidate_keys(sample)}
    keys = [key for key, code in codes.items() if 0 < code.max() < len(sample) - 1]
    plain = _by_level(levels)
    if count > len(sample) and plain is None:
        some = evenly(np.arange(count), SAMPLE)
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
    return bool(np.any(off > np.maximum(PROMISING, PROMISING_SDS * error)))


def _agree(a: Mask, b: Mask) -> bool:
    return bool(np.sum(a != b) <= 1 + DISAGREEMENT * min(np.sum(b), np.sum(~b)))


def _by_level(levels: Floats) -> Mask | None:
    count = len(levels)
    slower = two_groups(levels, min(max(least, int(share * count)) for least, share in CROWD))
    least_gap = max(SMALLEST_SPLIT, CHANCE_SPLIT / count**0.5)
    if slower is None or median(levels[~slower]) - median(levels[slower]) < least_gap:
        return None
    smaller = min(int(slower.sum()), int(np.sum(~slower)))
    if not is_crowd(smaller, count):
        return None
    reach = max(MEMBER_SDS * robust_sd(levels[slower]), 2 * SMALLEST_SPLIT)
    return slower & (levels > median(levels[slower]) - reach)


def _by_context(
    contexts: Sequence[Context], keys: list[str], levels: Floats
) -> tuple[Mask | None, bool]:
    """The slower side of the key that divides the levels best, and whether that is a place."""
    count = len(levels)
    best, slower, by_place = 0.0, None, False
    for key in keys:
        values, code = column(contexts, key)
        if len(values) > max(count / NODES_PER_VALUE, 2):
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
        needed = (APART if len(values) <= FEW_VALUES else APART_AMONG_MANY) + GAP_SDS / size**0.5
        off = np.abs(levels[minority] - median(levels[minority]))
        together = np.mean(off <= max(ALIKE_SDS * spread, ALIKE_GAP * gap)) >= ALIKE_SHARE
        crowd = is_crowd(size, count, explained=True, placed=key in PLACES)
        if gap < max(SMALLEST_SPLIT, needed * spread) or not (together and crowd):
            continue
        score = gap / max(spread, LEAST_SPREAD) * size**0.5 * (PLACE_WEIGHT if key in PLACES else 1)
        if score > best:
            best, slower, by_place = score, low, key in PLACES
    return slower, by_place


def ended_by(split: Signal, changes: Sequence[Signal]) -> Signal:
    for change in changes:
        shared = len(set(split.nodes) & set(change.nodes))
        undone = abs(split.effect + change.effect) < ENDED_REST * abs(split.effect)
        if undone and not change.everywhere and shared > ENDED_NODES * len(split.nodes):
            return replace(split, until=change.since)
    return split


def _same(a: Signal, b: Signal) -> bool:
    keys = [{cause.key for cause in signal.causes} for signal in (a, b)]
    # The group that is slower in one series may be the faster in another.
    mirrored = (len(a.nodes), a.peers) == (b.peers, len(b.nodes)) and keys[0] == keys[1]
    return mostly_same_nodes(a, b) or mirrored


def gather(scene: Scene) -> list[Fault]:
    return [joined("split", g, g[0].signal.nodes) for g in alike(scene.of("split"), _same)]


def words(brief: Brief) -> tuple[str, str]:
    fault = brief.fault
    summary = (
        f"{brief.who} {'were' if fault.until else 'are'} {brief.size} slower than the other "
        f"{fault.lead.peers:,} in {brief.where}{brief.because(False)}."
    )
    if fault.until:
        return summary, f"Nothing: the groups have been alike since {day(fault.until)}."
    mend = f"Align their {brief.keys}" if brief.keys else "Compare a node of each group"
    return summary, f"{mend}, or if they differ by design, give each group a partition."
