"""Holding the job's CPUs at one clock for one kernel: through cpufreq as root, else through Slurm.

The kernel confirms the clock before it measures.
"""

import contextlib
import fcntl
import os
import subprocess
import time
from typing import Dict, Iterator, List, Tuple

from nodegauge_collect.errors import Missing
from nodegauge_collect.node.cpufreq import Cpufreq
from nodegauge_collect.node.processors import CPUS
from nodegauge_collect.node.sysfs import Root

# Linux applies a new limit in the background, within milliseconds.
SETTLING_SECONDS = 2.0

# It waits for its input to end, which it also does when the collector is killed outright.
_RESTORER = """trap '' HUP INT TERM; echo; read -r _
while [ $# -gt 0 ]; do echo "$2" > "$1"; shift 2; done"""

Writes = List[Tuple[str, str]]


def may_write(root: Root, cpufreq: Cpufreq) -> bool:
    limits = (os.path.join(root.folder, policy, "scaling_max_freq") for policy in cpufreq.policies)
    return all(os.access(limit, os.W_OK) for limit in limits)


def slurm_flag(cpufreq: Cpufreq, hertz: int) -> str:
    """One number selects the governor `userspace`. Drivers without it take only a range."""
    return f"--cpu-freq={'' if cpufreq.has_userspace else 'low-'}{hertz // 1000}"


def _writes(root: Root, policy: str, lowest: str, highest: str) -> Writes:
    """In an order that never puts the lower limit above the upper, which old kernels refuse."""
    least, most = (f"{policy}/scaling_{end}_freq" for end in ("min", "max"))
    return [(least, root.text(f"{policy}/cpuinfo_min_freq")), (most, highest), (least, lowest)]


def _unsettled(root: Root, wanted: Dict[str, str]) -> List[str]:
    deadline = time.monotonic() + SETTLING_SECONDS
    while True:
        paths = [path for path, value in wanted.items() if root.text(path) != value]
        if not paths or time.monotonic() > deadline:
            return paths
        time.sleep(0.01)


@contextlib.contextmanager
def _locked(root: Root) -> Iterator[int]:
    """A second collector would take our clock for the site's, and restore that."""
    descriptor = os.open(os.path.join(root.folder, CPUS), os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Missing("another collector is setting this node's clock") from None
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def holding(root: Root, cpufreq: Cpufreq, hertz: int) -> Iterator[None]:
    """Set both limits to this clock. A process of its own puts back what was there."""
    with _locked(root) as lock:
        setting: Writes = []
        restoring: Writes = []
        for policy in cpufreq.policies:
            before = (root.text(f"{policy}/scaling_{end}_freq") for end in ("min", "max"))
            restoring += _writes(root, policy, *before)
            setting += _writes(root, policy, str(hertz // 1000), str(hertz // 1000))
        words = [w for path, value in restoring for w in (os.path.join(root.folder, path), value)]
        restorer = subprocess.Popen(
            ["/bin/sh", "-c", _RESTORER, "nodegauge-restore-clock", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[lock],
            start_new_session=True,
        )
        try:
            assert restorer.stdout
            restorer.stdout.readline()  # from here on it ignores signals
            try:
                for path, value in setting:
                    with open(os.path.join(root.folder, path), "w", encoding="ascii") as file:
                        file.write(value + "\n")
            except OSError as error:
                raise Missing(f"cpufreq refuses the clock: {error.strerror}") from None
            _unsettled(root, dict(setting))
            yield
        finally:
            restorer.communicate()
            for path in _unsettled(root, dict(restoring))[:1]:
                raise OSError(
                    f"the clock was not restored: write {dict(restoring)[path]} to /{path}"
                )
