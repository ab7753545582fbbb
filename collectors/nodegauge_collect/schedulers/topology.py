"""Every switch and block above each node, from topology.conf or `scontrol show topology`."""

import re
from typing import Dict, Set, Tuple

from nodegauge_collect import hostlist


def _listed(text: str) -> Set[str]:
    return set() if text == "(null)" else set(hostlist.expand(text))


def read_paths(text: str) -> Dict[str, Tuple[str, ...]]:
    """For each node its places, the widest first. In a fat tree several spines are as wide."""
    nodes: Dict[str, Set[str]] = {}
    children: Dict[str, Set[str]] = {}
    for line in text.replace("\\\n", " ").splitlines():
        fields = {k.lower(): v for k, v in re.findall(r"\b(\w+)=(\S+)", line.partition("#")[0])}
        name = fields.get("switchname") or fields.get("blockname") or fields.get("aggregatedblock")
        if name:
            nodes[name] = _listed(fields.get("nodes", ""))
            children[name] = _listed(fields.get("switches", ""))
    heights: Dict[str, int] = {}

    def gather(name: str) -> None:
        if name not in heights:
            heights[name] = 0  # first, so that a loop in the file ends
            for child in sorted(children[name] & set(nodes)):
                gather(child)
                nodes[name] |= nodes[child]
                heights[name] = max(heights[name], heights[child] + 1)

    for name in nodes:
        gather(name)
    paths: Dict[str, Tuple[str, ...]] = {}
    for name in sorted(nodes, key=lambda name: (-len(nodes[name]), -heights[name], name)):
        for node in nodes[name]:
            paths[node] = (*paths.get(node, ()), name)
    return paths
