"""Leaving the corner of the node that Slurm keeps for its own daemon.

Under `CoreSpecCount`, `CpuSpecList` or `MemSpecLimit`, slurmd is held to the system's cores and
memory, and so is the epilog or health check that it starts. What matters is the rest of the node.
"""

import os
import posixpath
import re
from typing import Iterator, Mapping

from nodegauge_collect.errors import Refused
from nodegauge_collect.node.processors import CPUS
from nodegauge_collect.node.sysfs import Root

# Version 1 has a group for the system beside the jobs'; version 2 limits the daemon's own.
_DAEMONS_GROUP = re.compile(r".*/(slurm[^/]*/system|slurmd[^/]*)")


def _is_hook(environ: Mapping[str, str]) -> bool:
    """A health check is told nothing but the node's name."""
    if "SLURM_JOB_ID" in environ:
        return environ.get("SLURM_SCRIPT_CONTEXT", "").endswith("_slurmd")
    return "SLURMD_NODENAME" in environ


def _confining_hierarchies(root: Root, on_system_cores: bool) -> Iterator[str]:
    for line in root.text("proc/self/cgroup").splitlines():
        _, controller, path = [*line.split(":", 2), "", ""][:3]
        if controller in ("", "cpuset", "memory") and _DAEMONS_GROUP.fullmatch(path):
            mount = posixpath.join("sys/fs/cgroup", controller)
            limited = root.number(f"{mount}{path}/memory.max") is not None
            holds_cpus = on_system_cores and root.text(f"{mount}{path}/cpuset.cpus")
            if controller == "memory" or limited or holds_cpus:
                yield mount


def take_the_jobs_share(root: Root, environ: Mapping[str, str]) -> None:
    """In a hook, move to the cores that jobs get, so that both measure the same series."""
    if os.geteuid() != 0 or not _is_hook(environ):
        return
    ours = os.sched_getaffinity(0)
    others = root.listed(f"{CPUS}/online") - ours
    # With SlurmdOffSpec the daemon is on the jobs' cores already, which are the greater part.
    on_system_cores = len(others) >= len(ours)
    for mount in list(_confining_hierarchies(root, on_system_cores)):
        try:
            with open(os.path.join(root.folder, mount, "cgroup.procs"), "w") as members:
                members.write(f"{os.getpid()}\n")
        except OSError as error:
            raise Refused(
                f"cannot leave the cores and memory that slurmd is held to ({error.strerror}); "
                "measure this node in a job"
            ) from None
    if on_system_cores:
        try:
            os.sched_setaffinity(0, others)
        except OSError:  # a container, which has no other cores for its jobs either
            return
