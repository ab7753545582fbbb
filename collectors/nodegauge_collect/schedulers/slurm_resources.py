"""The memory and GPUs that a Slurm job asks for: all that its nodes have and the site allows.

`--exclusive` only keeps others out. A job still gets the partition's default memory, and sites
turn a job without GPUs away from nodes that have some.
"""

import re
from typing import List, NamedTuple, Sequence

_SETS_MEMORY = re.compile(r"--mem(-per-[cg]pu)?(=|$)")
_SETS_GPUS = re.compile(r"-G|--gpus|--gres(=|$)|--tres-per-task.*gpu")


class NodeSize(NamedTuple):
    cpus: int
    megabytes: int  # that jobs may have
    gpus: int


def _number(record: str, key: str) -> int:
    match = re.search(rf"(?:^|\s){key}\s*=\s*([0-9]+)", record)
    return int(match[1]) if match else 0


def read_size(record: str) -> NodeSize:
    """From a node's record in `scontrol show node`."""
    resources = re.search(r"(?m)^\s*Gres=(\S+)", record)
    # As in gpu:a100:2(S:0,1),gpu:h100:2(S:2-3),shard:8
    entries = re.sub(r"\([^)]*\)", "", resources[1] if resources else "").split(",")
    counts = [entry.split(":")[-1] for entry in entries if entry.split(":")[0] == "gpu"]
    return NodeSize(
        cpus=max(1, _number(record, "CPUEfctv") or _number(record, "CPUTot")),
        megabytes=_number(record, "RealMemory") - _number(record, "MemSpecLimit"),
        gpus=sum(int(count) if count.isdigit() else 1 for count in counts),
    )


def _memory(sizes: Sequence[NodeSize], limits: Sequence[str]) -> str:
    """Under a limit `--mem=0` means more than is allowed, and the job is refused or never runs."""
    for record in limits if sizes else ():
        per_cpu, per_node = _number(record, "MaxMemPerCPU"), _number(record, "MaxMemPerNode")
        if per_cpu:
            return f"--mem-per-cpu={min(per_cpu, *(max(1, s.megabytes // s.cpus) for s in sizes))}M"
        if per_node:
            return f"--mem={min(per_node, *(size.megabytes for size in sizes))}M"
    return "--mem=0"


def resource_flags(
    sizes: Sequence[NodeSize], limits: Sequence[str], options: Sequence[str], gpus: int = 0
) -> List[str]:
    """Flags that fit each of these nodes, for what the site's own `options` leave open.

    `limits` are the partition's record and the cluster's configuration; the first limit holds.
    `gpus` is how many a suite needs on each node, if it says so.
    """
    flags = [] if any(map(_SETS_MEMORY.match, options)) else [_memory(sizes, limits)]
    gpus = gpus or min((size.gpus for size in sizes), default=0)
    if gpus and not any(map(_SETS_GPUS.match, options)):
        flags.append(f"--gres=gpu:{gpus}")  # --gpus-per-node, in words that every plugin takes
    return flags
