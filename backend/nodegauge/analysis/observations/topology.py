"""Which switches, groups and blocks each node is under."""

import hashlib
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from nodegauge.analysis.observations.results import Runs
from nodegauge.model import hostlist

# A node's places, from the widest down to its leaf switch.
Path = tuple[str, ...]


@lru_cache(maxsize=2**12)
def members(node: str) -> tuple[str, ...]:
    """The nodes of a result or a job."""
    return tuple(map(sys.intern, hostlist.nodes_in(node))) if node else ()


def path_of(switch: str, written: str | None) -> Path:
    """From the context keys `switch` and `switch_path`, which is written as top.group.leaf."""
    if not (written or "").endswith(f".{switch}"):
        return (switch,)
    return (*filter(None, (written or "").removesuffix(switch).split(".")), switch)


@dataclass(frozen=True)
class Topology:
    paths: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def told(
        cls, named: Iterable[tuple[str, str, str | None]], reported: Mapping[str, Path]
    ) -> "Topology":
        """From each node's latest `switch` and `switch_path`, and from the scheduler, which wins.

        A node that named only its leaf has the path that others gave for that leaf.
        """
        known = {node: path_of(leaf, written) for node, leaf, written in named if leaf} | dict(
            reported
        )
        whole = {path[-1]: path for path in sorted(set(known.values()), key=lambda p: (len(p), p))}
        return cls({node: path if path[1:] else whole[path[0]] for node, path in known.items()})

    @classmethod
    def of(cls, runs: Runs) -> "Topology":
        at = np.flatnonzero((runs.switch > 0) & runs.names.single[runs.node])
        at = at[np.lexsort((runs.switch[at], np.nan_to_num(runs.time[at])))][::-1]
        at = at[np.unique(runs.node[at], return_index=True)[1]]
        named = (
            (runs.names.nodes[node], context["switch"], context.get("switch_path"))
            for node, context in zip(runs.node[at], runs.names.lookup(runs.id[at]), strict=True)
        )
        return cls.told(named, {})

    def with_spans(self, spans: Iterable[tuple[str, str | None, str | None]]) -> "Topology":
        """Each span is the hostlist of a result, with its `switch` and `peer_switch`.

        A node that is not placed yet is on the switch that all its spans have, if that is one.
        """
        possible: dict[str, set[str]] = {}
        for listed, *named in spans:
            ends = {end for end in named if end}
            for node in members(listed) if ends else ():
                if node not in self.paths:
                    possible[node] = possible.get(node, ends) & ends
        learned = {node: self.above(*ends) for node, ends in possible.items() if len(ends) == 1}
        return Topology({**learned, **self.paths}) if learned else self

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.paths.items())).encode()).hexdigest()

    @cached_property
    def _of_leaves(self) -> dict[str, Path]:
        return {path[-1]: path for path in sorted(set(self.paths.values()))}

    def above(self, switch: str) -> Path:
        return self._of_leaves.get(switch, (switch,))

    def crossed(self, nodes: Iterable[str], *switches: str | None) -> set[Path]:
        """The paths of these nodes, as far as they are known, and of these switches."""
        found = {path for node in nodes if (path := self.paths.get(node))}
        return found.union(self.above(switch) for switch in switches if switch)

    def under(self, *places: str) -> list[str]:
        wanted = set(places)
        return [node for node, path in self.paths.items() if not wanted.isdisjoint(path)]

    @cached_property
    def _everywhere(self) -> set[str]:
        paths = set(self.paths.values())
        return set.intersection(*map(set, paths)) if len(paths) > 1 else set()

    def places(self, paths: Iterable[Path]) -> set[str]:
        """All on these paths but those that the whole machine is under."""
        return {place for path in paths for place in path} - self._everywhere
