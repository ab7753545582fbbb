"""Which switches, groups and blocks each node is under."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from nodegauge.model import hostlist

# A node's places, from the widest down to its leaf switch.
Path = tuple[str, ...]


@lru_cache(maxsize=2**14)
def members(node: str) -> tuple[str, ...]:
    """The nodes of a result or a job."""
    return tuple(hostlist.expand(node)) if node else ()


def path_of(switch: str | None, written: str | None) -> Path:
    """From the context keys `switch` and `switch_path`, which is written as top.group.leaf."""
    above = tuple(filter(None, (written or "").split(".")))
    if not switch or (written or "").endswith(f".{switch}") or written == switch:
        return (*above[: -1 - switch.count(".")], switch) if switch else above
    return (switch,)


@dataclass(frozen=True)
class Topology:
    paths: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def learned(
        cls, paths: Iterable[tuple[str, Path]], spans: Iterable[tuple[str, str, str]] = ()
    ) -> "Topology":
        """From what nodes said of themselves, the latest last, and from results of many nodes.

        Each of `spans` is a hostlist and the two switches that it is on. A node that never named
        its switch is on the one that all of its results have in common, if there is just one.
        """
        known = {node: path for node, path in paths if path}
        whole = {path[-1]: path for path in sorted(known.values(), key=len)}
        possible: dict[str, set[str]] = {}
        for listed, *ends in spans:
            for node in members(listed):
                if node not in known:
                    possible[node] = possible.get(node, set(ends)).intersection(ends)
        known |= {node: (*ends,) for node, ends in possible.items() if len(ends) == 1}
        return cls({n: whole.get(p[0], p) if len(p) == 1 else p for n, p in known.items()})

    @cached_property
    def _of_leaves(self) -> dict[str, Path]:
        return {path[-1]: path for path in sorted(set(self.paths.values()))}

    def above(self, switch: str) -> Path:
        return self._of_leaves.get(switch, (switch,))

    def crossed(self, nodes: Iterable[str], *switches: str) -> set[Path]:
        """The paths of these nodes, as far as they are known, and of these switches."""
        found = {path for node in nodes if (path := self.paths.get(node))}
        return found.union(self.above(switch) for switch in switches if switch)

    def under(self, place: str) -> list[str]:
        return [node for node, path in self.paths.items() if place in path]

    @cached_property
    def _everywhere(self) -> set[str]:
        paths = set(self.paths.values())
        return set.intersection(*map(set, paths)) if len(paths) > 1 else set()

    def places(self, paths: Iterable[Path]) -> set[str]:
        """All on these paths but those that the whole machine is under."""
        return {place for path in paths for place in path} - self._everywhere
