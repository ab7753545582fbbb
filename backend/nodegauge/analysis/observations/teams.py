"""Results of many nodes at once, each as its shortfall from sound ones of its size and time."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from nodegauge.analysis.numerics.robust import (
    MAD_TO_SD,
    Floats,
    Ints,
    Mask,
    group_levels,
    median,
    stable_order,
)
from nodegauge.analysis.observations.pairs import healthy_level
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.topology import Path, Topology, members

# A size, or a range of sizes, has a level of its own from so many runs on.
OWN_LEVEL = 12
# Most runs may be slow for a while, so the level of a time is this percentile of so many runs.
UPPER, AROUND = 75, 101
# A guard for memory: only the latest runs count that have so many nodes between them.
MOST_MEMBERS = 2_000_000


@dataclass(frozen=True, slots=True)
class Teams:
    """Runs in order of time, and the candidates for blame that each took in: nodes, then places.

    `run` has each result's run, and `first` each run's first result. `design` is what a run's
    size and hops cost. `candidate` and `member_of` are pairs, sorted by both. The runs of a split
    were chosen and are no sample, so they are not among them.
    """

    topology: Topology
    members: list[tuple[str, ...]]
    run: Ints
    first: Ints
    design: Floats
    drop: Floats
    is_split: Mask
    sd: float
    names: list[str]
    nodes: int
    candidate: Ints
    member_of: Ints


def read_teams(
    rows: Results, speed: Floats, topology: Topology, spacing: float, *, with_places: bool
) -> Teams:
    """A team's results in one job, or within `spacing`, share their luck and are one run."""
    runs, job = rows.runs, rows.runs.job[rows.at]
    slot = (rows.time // spacing).astype(np.int64) if rows.dated else np.arange(len(rows))
    keys = np.column_stack([rows.node, np.where(job != 0, job, slot)])
    _, first, run = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    run, first = np.argsort(np.argsort(first))[run.ravel()], np.sort(first)
    level = group_levels(speed, run, len(first))

    at, names = rows.at[first], runs.names
    spans = [
        (names.nodes[node], names.switches[one], names.switches[other])
        for node, one, other in zip(
            runs.node[at], runs.switch[at], runs.peer_switch[at], strict=True
        )
    ]
    topology, teams = topology.with_spans(spans), [members(span[0]) for span in spans]
    paths = [topology.crossed(team, *span[1:]) for team, span in zip(teams, spans, strict=True)]
    size = np.array([len(team) for team in teams])
    design = _design(level, size, np.array([_hops(crossed) for crossed in paths]))
    drop = level - design
    if rows.dated:
        drop -= ndimage.percentile_filter(drop, UPPER, min(AROUND, len(drop)), mode="mirror")
    drop -= healthy_level(drop)
    sd = MAD_TO_SD * median(drop[drop > 0])
    counted = np.flatnonzero((np.cumsum(size[::-1])[::-1] <= MOST_MEMBERS) & ~runs.split[at])
    taken = [(teams[one], paths[one] if with_places else set()) for one in counted.tolist()]
    every, nodes, candidate, member_of = _candidates(taken)
    found = design, drop, runs.split[at], sd, every, nodes, candidate, counted[member_of]
    return Teams(topology, teams, run, first, *found)


def _hops(paths: set[Path]) -> int:
    """How many levels of the network lie between its nodes."""
    return max(map(len, paths)) - len(set.intersection(*map(set, paths))) if paths else 0


def _design(level: Floats, size: Ints, hops: Ints) -> Floats:
    """A larger job is slower or faster by design, and so is one that reaches further."""
    groups, filled = np.zeros(size.max() + 1, np.int64), 0
    for value, count in zip(*np.unique(size, return_counts=True), strict=True):
        starts_anew = filled >= OWN_LEVEL and np.sum(size >= value) >= OWN_LEVEL
        groups[value:] += starts_anew
        filled = count + filled * (not starts_anew)
    design, logs = np.zeros(len(level)), np.log(size)
    ranges = [groups[size] == group for group in range(groups.max() + 1)]
    # Within a range the sizes differ too, so the levels are taken again from what is left.
    for _ in range(2 * (len(ranges) > 1)):
        levels = np.array([healthy_level((level - design)[own]) for own in ranges])
        middles = np.array([median(logs[own]) for own in ranges])
        # Straight between the middles, and on beyond the outer ones.
        at = np.searchsorted(middles[1:-1], logs)
        design += levels[at] + (np.diff(levels) / np.diff(middles))[at] * (logs - middles[at])
    usual = healthy_level(level - design)
    for count in np.unique(hops).tolist():
        if OWN_LEVEL <= np.sum(own := hops == count) < len(hops):
            design[own] += healthy_level((level - design)[own]) - usual
    return design - median(design)


def _candidates(runs: list[tuple[tuple[str, ...], set[Path]]]) -> tuple[list[str], int, Ints, Ints]:
    """A place is a candidate twice: it may slow all below it, or only what leaves it."""
    nodes = sorted({node for team, _ in runs for node in team})
    paths = sorted({path for _, crossed in runs for path in crossed})
    number = {node: code for code, node in enumerate(nodes)}
    # The narrower of two places comes first, and wins a tie.
    heights = {p: len(path) - at for path in paths for at, p in enumerate(path)}
    places = sorted(heights, key=lambda place: (heights[place], place))
    code = {place: len(nodes) + 2 * at for at, place in enumerate(places)}
    candidates: list[int] = []
    counts = []
    for team, crossed in runs:
        before = len(candidates)
        candidates += map(number.__getitem__, team)
        for place in {place for path in crossed for place in path}:
            leaves = any(place not in path for path in crossed)
            candidates += range(code[place], code[place] + 1 + leaves)
        counts.append(len(candidates) - before)
    candidate = np.array(candidates, np.int64)
    order, run = stable_order(candidate), np.repeat(np.arange(len(runs)), counts)
    names = nodes + [place for place in places for _ in range(2)]
    return names, len(nodes), candidate[order], run[order]
