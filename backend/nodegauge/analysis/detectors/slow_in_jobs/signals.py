"""What the runs of changing teams say of their members, in one series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.detectors.slow_in_jobs.blame import JobBlame, SlowStretch
from nodegauge.analysis.numerics.robust import Floats, Mask
from nodegauge.analysis.observations.pairs import SMALLEST_GAP
from nodegauge.analysis.observations.results import Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.teams import Teams, read_teams
from nodegauge.analysis.signals import Signal, Surroundings

FEWEST_TEAMS = 8
# The run of a split is slow beyond so many scatters, and sound within half of that.
SPLIT_SDS = 4.0


@dataclass(frozen=True, slots=True)
class Blamed:
    """For each result: what its size and hops cost, and whether it still speaks for the machine."""

    signals: list[Signal]
    design: Floats
    unexplained: Mask
    teams: Teams
    time: Floats  # of each run


def blame_members(
    series: JudgedSeries, rows: Results, speed: Floats, setting: Surroundings
) -> Blamed:
    """`rows` are results of many nodes, in order."""
    known = setting.topology(), setting.policy.spacing
    teams = read_teams(rows, speed, *known, with_places=not series.is_own)
    time, explained = rows.time[teams.first], teams.is_split.copy()
    smallest = SMALLEST_GAP + series.rounding(rows.value)
    signals = _of_splits(teams, time, smallest) if rows.dated else []
    if np.sum(~explained) >= FEWEST_TEAMS:
        for case in JobBlame(teams, smallest, rows.dated).cases():
            explained[case.runs] = True
            signals.append(_signal(teams, case, time if rows.dated else None))
    return Blamed(signals, teams.design[teams.run], ~explained[teams.run], teams, time)


def _signal(teams: Teams, case: SlowStretch, time: Floats | None) -> Signal:
    """A switch is blamed only if no node would do as well: a node is the more common fault."""
    nodes = sorted(teams.names[one] for one in case.rivals if one < teams.nodes)
    place = next((teams.names[one] for one in case.rivals if one >= teams.nodes), None)
    signal = Signal(
        "slow-in-jobs" if nodes else "slow-switch",
        nodes,
        -case.depth,
        strength=case.strength,
        occasions=len(case.runs),
        switch=place,
        members=sorted(teams.topology.under(place)) if place and not nodes else [],
    )
    if time is None:
        return signal
    since, until, before, through = (
        None if run is None else float(time[run])
        for run in (case.runs[0], case.after, case.before, case.runs[-1])
    )
    return replace(signal, since=since, until=until, before=before, through=through)


def _of_splits(teams: Teams, time: Floats, smallest: float) -> list[Signal]:
    limit = max(smallest, SPLIT_SDS * teams.sd)
    others = np.flatnonzero(~teams.is_split)
    signals = []
    for run in np.flatnonzero(teams.is_split).tolist() if len(others) >= FEWEST_TEAMS else ():
        drop, when = float(teams.drop[run]), float(time[run])
        if not -limit <= drop < -limit / 2:
            effect, nodes = drop if drop < -limit else 0.0, list(teams.members[run])
            signals.append(
                Signal("slow-in-jobs", nodes, effect, when, when, strength=0, is_split=True)
            )
    return signals


def with_common_members(signals: Sequence[Signal], blamed: Blamed) -> list[Signal]:
    """A spell may as well be the first sign of a node that was in all its runs, and in no other."""
    runs, found = blamed.teams.members, []
    for signal in signals:
        start, end = np.searchsorted(blamed.time, [signal.since or 0, signal.until or np.inf])
        common = set[str]()
        if signal.kind == "contention" and start < end:
            common = set(runs[start]).intersection(*runs[start:end])
            for team in (*runs[max(start - 1, 0) : start], *runs[end:]):
                if not common:
                    break
                common.difference_update(team)
        found.append(replace(signal, members=sorted(common)) if common else signal)
    return found
