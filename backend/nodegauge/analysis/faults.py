"""One fault is one finding: how detectors put the signals of a machine's series together."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Signal
from nodegauge.model.kinds import Kind


@dataclass(frozen=True, slots=True)
class Sighting:
    series: JudgedSeries
    signal: Signal


@dataclass(frozen=True, slots=True)
class Fault:
    """`sightings` begin with the one that leads. Times are seconds."""

    kind: Kind
    nodes: list[str]
    since: float | None
    until: float | None
    sightings: list[Sighting]

    @property
    def lead(self) -> Signal:
        return self.sightings[0].signal


@dataclass(slots=True)
class Scene:
    """A machine's sightings, and the faults of the kinds that have had their turn.

    `needed` is the strength that an accusation must reach in at least one series.
    """

    sightings: Sequence[Sighting]
    needed: float
    fleet: int
    occasions: int  # that a drain takes
    faults: list[Fault] = field(default_factory=list)

    def of(self, kind: Kind) -> list[Sighting]:
        return [one for one in self.sightings if one.signal.kind == kind]

    def accused(self, *kinds: Kind) -> set[str]:
        return {n for f in self.faults if f.kind in kinds and f.until is None for n in f.nodes}

    def confirmed(self, kind: Kind) -> list[Fault]:
        """For a kind that accuses one node, or one switch."""
        groups = overlapping(self.of(kind), lambda one: (*one.signal.nodes,) or one.signal.switch)
        return [fault for group in groups if (fault := self.accusation(kind, group))]

    def accusation(self, kind: Kind, group: list[Sighting]) -> Fault | None:
        # Each metric that shows it is one chance fewer to have picked from.
        needed = self.needed - math.log(len({one.series.key[:2] for one in group}))
        if not (sure := [one for one in group if one.signal.strength >= needed]):
            return None
        fault = joined(kind, sure, group[0].signal.nodes)
        ends = [one.signal.until for one in sure if one.signal.until is not None]
        # A series that was not measured again cannot keep open what the others saw repaired.
        if ends and all((one.signal.through or math.inf) < max(ends) for one in sure):
            fault = replace(fault, until=max(ends))
        return replace(
            fault, sightings=sure + [one for one in group if one.signal.strength < needed]
        )


def span(thing: Signal | Fault) -> tuple[float, float]:
    return thing.since or 0, math.inf if thing.until is None else thing.until


def overlap(a: Signal | Fault, b: Signal | Fault) -> bool:
    return span(a)[0] <= span(b)[1] and span(b)[0] <= span(a)[1]


def by_node(faults: Iterable[Fault]) -> dict[str, list[Fault]]:
    at = defaultdict(list)
    for fault in faults:
        for node in fault.nodes:
            at[node].append(fault)
    return at


def largest_first(group: Iterable[Sighting]) -> list[Sighting]:
    # A tail exaggerates what a job feels, so it leads only if nothing else shows the fault.
    return sorted(group, key=lambda one: (one.series.quantity == "tail", -abs(one.signal.effect)))


def overlapping(
    sightings: Iterable[Sighting], key: Callable[[Sighting], Hashable]
) -> list[list[Sighting]]:
    groups: list[list[Sighting]] = []
    latest: dict[Hashable, tuple[list[Sighting], float]] = {}
    for one in sorted(sightings, key=lambda one: span(one.signal)):
        since, until = span(one.signal)
        group, end = latest.get(key(one), ([], -math.inf))
        if since > end:
            groups.append(group := [])
        group.append(one)
        latest[key(one)] = group, max(end, until)
    return [largest_first(group) for group in groups]


def alike(
    sightings: Iterable[Sighting], same: Callable[[Signal, Signal], bool]
) -> list[list[Sighting]]:
    groups: list[list[Sighting]] = []
    for one in largest_first(sightings):
        for group in groups:
            if same(group[0].signal, one.signal):
                group.append(one)
                break
        else:
            groups.append([one])
    return groups


def joined(kind: Kind, group: list[Sighting], nodes: list[str]) -> Fault:
    starts = [one.signal.since for one in group if one.signal.since is not None]
    until = max(span(one.signal)[1] for one in group)
    return Fault(
        kind, nodes, min(starts, default=None), None if until == math.inf else until, group
    )


def mostly_same_nodes(a: Signal, b: Signal) -> bool:
    return 2 * len(set(a.nodes) & set(b.nodes)) > max(len(a.nodes), len(b.nodes))
