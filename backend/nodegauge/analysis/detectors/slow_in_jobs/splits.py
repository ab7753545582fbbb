"""Splits: runs of some suspects beside sound nodes, which a campaign makes to tell them apart.

Only a sound run clears anybody. So a cause that the suspects share, which slows both halves, is
never laid on one of them.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.faults import Sighting
from nodegauge.analysis.numerics.robust import MAD_TO_SD, median
from nodegauge.analysis.observations.occasions import EARLY
from nodegauge.analysis.observations.pairs import healthy_level
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.topology import members
from nodegauge.analysis.signals import Call, Surroundings
from nodegauge.model.hostlist import natural_order

# A split is held against so many earlier runs of its size: at least, and at most.
FEWEST_EARLIER, MOST_EARLIER = 8, 200
# As for a node's own results, a loss that drains is so many spreads.
SPREADS = 4.5
# A split is slow if this share of its series are: a fault may cost only bandwidth.
SLOW_SERIES = 0.3


@dataclass(frozen=True, slots=True)
class Narrowed:
    suspects: list[str]
    next: list[str]  # to run without the others; none once splits can tell no more


def narrow(
    suspects: Sequence[str],
    showing: Collection[tuple[str, ...]],
    splits: Sequence[Sighting],
    occasions: int,
) -> Narrowed:
    """`showing` are the series that show the fault. So does any in which a split was slow."""
    runs = defaultdict(list)
    for one in splits:
        if taken := frozenset(one.signal.nodes).intersection(suspects):
            runs[one.signal.since, taken].append(one)
    for run, own in runs.items():
        speeds = [one for one in own if one.series.quantity == "speed"]
        runs[run] = [one for one in own if one.series.key in showing] or speeds or own
    slow = {
        run
        for run, own in runs.items()
        if np.mean([bool(one.signal.effect) for one in own]) >= SLOW_SERIES
    }
    shown = {*showing, *(one.series.key for run in slow for one in runs[run] if one.signal.effect)}
    sound = {run: {one.series.key for one in runs[run]} for run in runs.keys() - slow}
    cleared = {node for (_, taken), keys in sound.items() if keys & shown for node in taken}
    every = sorted(suspects, key=natural_order)
    left = [node for node in every if node not in cleared]
    guilty = [taken - cleared for _, taken in slow]
    if not left or (guilty and not frozenset.intersection(*guilty)):
        return Narrowed(left or every, [])  # it is gone, comes and goes, or is not one node's
    half = (len(left) + 1) // 2
    if not guilty:
        tried = {node for _, taken in sound for node in taken}
        return Narrowed(left, [node for node in left if node not in tried][:half])
    if rest := [node for node in left if not all(node in taken for taken in guilty)]:
        return Narrowed(left, rest)
    # Splits of one suspect go on until it is drained, or has had all the occasions that takes.
    enough = len(left) == 1 and len(guilty) > occasions + math.log2(len(every))
    return Narrowed(left, [] if enough else left[:half])


@dataclass(slots=True)
class _Streak:
    """A node's slow splits since its last sound run, one for each occasion."""

    common: set[str]
    times: list[float]
    losses: list[float]
    is_drained: bool = False


def confirmations(series: JudgedSeries, rows: Results, setting: Surroundings) -> list[Call]:
    """Drains of the one node that slow splits have in common. None depends on a later result.

    `rows` are dated results of many nodes, in order. A drain ends with a sound run of its node.
    """
    is_split, speed, policy = rows.runs.split[rows.at], series.speed(rows.value), setting.policy
    teams = [members(rows.runs.names.nodes[code]) for code in rows.node.tolist()]
    size, calls = np.array([len(team) for team in teams]), []
    streaks: dict[str, _Streak] = {}
    is_calm = True  # the latest run of other nodes was sound, so this is no spell
    for row in range(int(np.argmax(is_split)), len(rows)):
        if not (streaks or is_split[row]):
            continue
        earlier = np.flatnonzero((size[:row] == size[row]) & ~is_split[:row])[-MOST_EARLIER:]
        if len(earlier) < FEWEST_EARLIER:
            continue
        time, above = float(rows.time[row]), speed[earlier] - healthy_level(speed[earlier])
        loss = float(speed[earlier[0]] - above[0] - speed[row])
        unusual = SPREADS * MAD_TO_SD * median(above[above > 0])
        limit = max(-math.log1p(-policy.smallest_loss), unusual)
        if loss < limit / 2:
            is_calm = True
            ended = [(node, streaks.pop(node, None)) for node in teams[row]]
            calls += [
                Call(node, time, "clear", paired=series.is_shared)
                for node, streak in ended
                if streak and streak.is_drained
            ]
        elif not is_split[row] and streaks.keys().isdisjoint(teams[row]):
            is_calm = False
        for node in teams[row] if is_split[row] and loss >= limit else ():
            old = streaks.get(node)
            if not old or any(old.times[0] <= at <= time for at in setting.replaced.get(node, ())):
                streaks[node] = _Streak(set(teams[row]), [time], [loss])
                continue
            old.common.intersection_update(teams[row])
            if time - old.times[-1] >= EARLY * policy.spacing:
                old.times.append(time)
                old.losses.append(loss)
            if old.common == {node} and len(old.times) >= policy.occasions and is_calm:
                old.is_drained = True
                peers = len({other for at in earlier for other in teams[at]} - {node})
                told = old.times[0], -median(np.array(old.losses)), len(old.times), peers
                calls.append(Call(node, time, "drain", *told, series.is_shared))
    return calls
