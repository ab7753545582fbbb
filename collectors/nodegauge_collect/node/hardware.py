"""The node's hardware, and the part of it that this job may use."""

import os
from typing import Dict, NamedTuple

from nodegauge_collect.errors import Refused
from nodegauge_collect.node.cpufreq import Cpufreq, read_cpufreq
from nodegauge_collect.node.limits import cpu_quota
from nodegauge_collect.node.memory import Memory, read_memory
from nodegauge_collect.node.parts import NodePart, read_parts
from nodegauge_collect.node.processors import Processors, read_processors
from nodegauge_collect.node.sysfs import Root


class Hardware(NamedTuple):
    root: Root
    processors: Processors
    memory: Memory
    cores: int  # that we may use, inside the cpuset and the CPU quota
    threads_per_core: int
    cpus: int
    parts: Dict[int, NodePart]

    @property
    def cpufreq(self) -> Cpufreq:
        return read_cpufreq(self.root, frozenset(os.sched_getaffinity(0)))


def read_hardware(root: Root) -> Hardware:
    if not os.path.isdir(root.folder):
        raise Refused(f"--root {root.folder} is no folder; name one that holds sys/ and proc/")
    processors = read_processors(root)
    allowed = os.sched_getaffinity(0)
    # Whatever the root replays, the kernels run on the real CPUs.
    real = processors if root.folder == "/" else read_processors(Root())
    widths = [len(core & allowed) for core in real.cores if core & allowed] or [1] * len(allowed)
    quota = cpu_quota(root)
    cpus = sum(widths) if quota is None else max(1, min(sum(widths), int(quota)))
    cores = min(len(widths), cpus)
    memory = read_memory(root, processors)
    return Hardware(
        root=root,
        processors=processors,
        memory=memory,
        cores=cores,
        threads_per_core=min(*widths, cpus // cores),
        cpus=cpus,
        parts=read_parts(root, processors, memory, frozenset(allowed)),
    )
