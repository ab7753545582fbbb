"""The NUMA nodes as parts that can be measured one by one, and compared with each other."""

from typing import Dict, FrozenSet, NamedTuple

from nodegauge_collect.node.memory import Memory, numa_nodes
from nodegauge_collect.node.processors import Processors
from nodegauge_collect.node.sysfs import Root

FAR = 255


class NodePart(NamedTuple):
    cpus: FrozenSet[int]  # that lie nearest to its memory, and that the job may use
    cores: int
    share: float  # of the node's cores, and so of its caches
    context: Dict[str, str]  # names it in a measurement


def read_parts(
    root: Root, processors: Processors, memory: Memory, allowed: FrozenSet[int]
) -> Dict[int, NodePart]:
    """By NUMA node. The memory of GPUs and expanders is no part."""
    nodes = {node.number: node for node in numa_nodes(root)}
    online = frozenset(cpu for socket in processors.sockets for cpu in socket)
    with_cpus = [node for node in nodes.values() if node.cpus & online]
    near = {}
    for number in sorted(memory.ddr_nodes + memory.hbm_nodes):
        # A kernel built without NUMA lists no nodes.
        away = nodes[number].distances if number in nodes else {}
        nearest = min(
            with_cpus, key=lambda n: (n.number != number, away.get(n.number, FAR)), default=None
        )
        near[number] = nearest.cpus & online if nearest else online
    sockets = {
        number: next((i for i, socket in enumerate(processors.sockets) if socket & cpus), 0)
        for number, cpus in near.items()
    }
    is_divided = len(set(sockets.values())) < len(sockets)
    return {
        number: NodePart(
            cpus=cpus & allowed,
            cores=sum(1 for core in processors.cores if core & cpus & allowed),
            share=1 / len(set(near.values())),
            context={
                "socket": str(sockets[number]),
                **({"device": f"numa {number}"} if is_divided else {}),
            },
        )
        for number, cpus in near.items()
    }
