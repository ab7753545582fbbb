"""One cause, one finding: nodes that slow down together, in one place or with one diagnosis."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from nodegauge.analysis.diagnoses import Diagnosed
from nodegauge.analysis.diagnoses.configuration import settings
from nodegauge.analysis.faults import Fault, Sighting, joined, span
from nodegauge.analysis.observations.results import DAY
from nodegauge.analysis.signals import Signal

# Faults began together if no more than this lies between the times in which each can have begun,
# and ended together within the second.
SLACK, ENDING_SLACK = 2 * DAY, 7 * DAY
# Nodes share a place by more than chance if so few sets like theirs are to be expected. Those that
# were seen to fall together need less than those that were always slow.
CHANCE_OF_FALLEN, CHANCE = 0.1, 0.01
# A place that holds more of the machine than this sets nothing apart.
LARGEST_PLACE = 0.5
_JOINABLE = ("slow-node", "busy-node", "slow-group", "change", "split", "suspect-node")

Told = tuple[Fault, Diagnosed | None]
# For `rack` and for `switch`, each node's.
Places = Mapping[str, Mapping[str, str]]


def places_in(standings: pl.DataFrame) -> Places:
    """By each node's latest result that names them."""
    rows = standings.sort("measured", "series")
    return {key: dict(rows["node", key].drop_nulls().iter_rows()) for key in ("rack", "switch")}


def grouped(faults: Sequence[Told], places: Places) -> list[Told]:
    def is_joinable(fault: Fault) -> bool:
        many_suspects = fault.kind == "suspect-node" and len(fault.nodes) > 1
        of_nodes = bool(fault.nodes) and not fault.lead.everywhere and not many_suspects
        return fault.kind in _JOINABLE and of_nodes and fault.lead.effect < 0

    result = [one for one in faults if not is_joinable(one[0])]
    times: list[list[Told]] = []
    for one in sorted((one for one in faults if is_joinable(one[0])), key=lambda x: span(x[0])):
        if own := next((own for own in times[::-1] if _together(own[0][0], one[0])), None):
            own.append(one)
        else:
            times.append([one])
    for together in times:
        result += [_as_one(group, places) for group in _groups(together, places)]
    return result


def _together(a: Fault, b: Fault) -> bool:
    if (a.kind == "suspect-node") != (b.kind == "suspect-node"):
        return False
    if a.until != b.until and not abs(span(a)[1] - span(b)[1]) <= ENDING_SLACK:
        return False
    return all(
        min(one.lead.before or 0, span(one)[0]) <= span(other)[0] + SLACK
        for one, other in ((a, b), (b, a))
    )


def _cause(one: Told) -> Hashable:
    if not (found := one[1]) or found.name != "configuration":
        return found and found.name
    return tuple((fact.key, fact.value) for fact in settings(found.case))


def _by(key: Callable[[Told], Hashable], faults: Sequence[Told]) -> dict[Hashable, list[Told]]:
    groups = defaultdict(list)
    for one in faults:
        groups[key(one)].append(one)
    return groups


def _place(nodes: Sequence[str], of_node: Mapping[str, str]) -> str | None:
    names = {of_node.get(node) for node in nodes}
    return names.pop() if len(names) == 1 else None


def _groups(faults: list[Told], places: Places) -> Iterator[list[Told]]:
    count = len({node for fault, _ in faults for node in fault.nodes})
    for of_node in places.values() if faults[1:] else ():
        sizes, taken = Counter(of_node.values()), set[int]()
        for name, own in _by(lambda one: _place(one[0].nodes, of_node), faults).items():  # noqa: B023
            causes = Counter(filter(None, map(_cause, own)))
            own = [x for x in own if not causes or _cause(x) in (None, causes.most_common(1)[0][0])]  # noqa: PLW2901
            if name and own[1:] and _is_no_chance(own, count, sizes[str(name)] / len(of_node)):
                taken.update(map(id, own))
                yield own
        faults = [one for one in faults if id(one) not in taken]
    for cause, own in _by(_cause, faults).items():
        yield from [own] if cause else ([one] for one in own)


def _is_no_chance(own: Sequence[Told], count: int, share: float) -> bool:
    size = len({node for fault, _ in own for node in fault.nodes})
    fallen = all(fault.lead.before is not None for fault, _ in own)
    expected = math.log(math.comb(count, size)) + (size - 1) * math.log(share)
    return share <= LARGEST_PLACE and expected < math.log(CHANCE_OF_FALLEN if fallen else CHANCE)


def _as_one(group: list[Told], places: Places) -> Told:
    if len(group) == 1:
        return group[0]
    group = sorted(group, key=lambda one: one[0].lead.effect)
    nodes = sorted({node for fault, _ in group for node in fault.nodes})
    if len(nodes) == 1:
        return group[0]
    effects = {node: fault.lead.effect for fault, _ in group[::-1] for node in fault.nodes}
    worst, found = next((one for one in group if one[1]), group[0])
    named = {}
    for key, of_node in places.items():
        name = _place(nodes, of_node)
        small = sum(one == name for one in of_node.values()) <= LARGEST_PLACE * len(of_node)
        named[key] = name if small else None
    sightings = [one for fault, _ in group for one in fault.sightings]
    whole = joined(
        "suspect-node" if worst.kind == "suspect-node" else "slow-group", sightings, nodes
    )
    ends = [fault.until for fault, _ in group if fault.until is not None]
    ordered = sorted(effects.values())
    lead = Signal(
        whole.kind,
        nodes,
        ordered[0 if whole.kind == "suspect-node" else len(nodes) // 2],
        whole.since,
        before=worst.lead.before,
        causes=worst.lead.causes if found else [],
        clues=worst.lead.clues,
        rack=named["rack"],
        switch=named["switch"],
        extremes=(ordered[-1], ordered[0]),
    )
    sightings = [Sighting(worst.sightings[0].series, lead), *sightings]
    if found and len(worst.nodes) == 1:
        found = replace(found, proof=[f"on {worst.nodes[0]}, {found.proof[0]}", *found.proof[1:]])
    return replace(whole, until=max(ends, default=None), sightings=sightings), found
