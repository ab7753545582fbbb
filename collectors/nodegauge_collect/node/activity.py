"""Whether other work runs on the node while we measure it, and what."""

import os
import re
import time
from typing import Dict, NamedTuple, Set, Tuple

from nodegauge_collect.node.sysfs import Root

# Monitoring daemons take a few per cent of a core; a third of one is somebody's program.
BUSY_CORES = 0.3
TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")
# The kernel counts in ticks, so each total can be off by about two of them.
DOUBT_SECONDS = 2 * TICK_SECONDS
GLANCES = 7
GLANCE_SECONDS = 0.005
# Long enough for one working core to stand out from the doubt.
LOOK_SECONDS = 0.1
MOST_NAMED = 5
LEAST_NAMED_CORES = 0.05
_KERNEL_THREAD = 0x00200000  # PF_KTHREAD
# The name may hold anything. Then come state, flags, user and system time, and start: see proc(5).
_PROCESS = re.compile(
    r"(?s)[0-9]+ \((.*)\) (\S)(?: \S+){5} ([0-9]+)(?: \S+){4} ([0-9]+) ([0-9]+)(?: \S+){6} ([0-9]+)"
)


class _Process(NamedTuple):
    name: str
    seconds: float


def _others_seconds(root: Root) -> Tuple[float, int]:
    """User time of everybody else, and the number of CPUs that it is summed over.

    System time is left out: our own I/O and faults cause it.
    """
    text = root.text("proc/stat")
    match = re.match(r"cpu +([0-9]+) ([0-9]+)", text)
    if not match:
        return 0.0, 1
    ours = os.times()
    seconds = (int(match[1]) + int(match[2])) * TICK_SECONDS - ours[0] - ours[2]
    return seconds, max(1, text.count("\ncpu"))


def _others_run(root: Root) -> bool:
    for _ in range(GLANCES):
        match = re.search(r"(?m)^procs_running ([0-9]+)", root.text("proc/stat"))
        if not match or int(match[1]) <= 1:
            return False
        time.sleep(GLANCE_SECONDS)
    return True


class Watch:
    """Accounts for the node's time. Our children count as us once they have ended."""

    def __init__(self, root: Root) -> None:
        self._root = root
        # A large node has thousands of kernel threads, and each is read only once.
        self._ignored: Set[str] = {str(os.getpid())}
        self._cores: Dict[str, float] = {}
        self._with_system_time = True

    def start(self, with_system_time: bool = True) -> None:
        """Leave system time out where a file system's daemon will work on our behalf."""
        self._with_system_time = with_system_time
        self._processes = self._read_processes()
        self._others = _others_seconds(self._root)[0]
        self._start = time.monotonic()

    def _read_processes(self) -> Dict[Tuple[str, str], _Process]:
        processes = {}
        for pid in filter(str.isdigit, set(self._root.names("proc")) - self._ignored):
            match = _PROCESS.match(self._root.text(f"proc/{pid}/stat"))
            if match:
                name, state, flags, user, system, started = match.groups()
                if int(flags) & _KERNEL_THREAD:
                    self._ignored.add(pid)
                elif state != "Z":  # such as our own ranks, once their launcher is gone
                    ticks = int(user) + int(system) * self._with_system_time
                    processes[pid, started] = _Process(name, ticks * TICK_SECONDS)
        return processes

    def _account(self) -> float:
        """Note the cores that each name took since the start. Gives the time since then."""
        seconds = time.monotonic() - self._start
        self._cores = {}
        for key, process in self._read_processes().items():
            before = self._processes.get(key)
            taken = process.seconds - (before.seconds if before else 0)
            name = re.sub(r"[^!-~]|[,%]", "_", process.name)
            self._cores[name] = self._cores.get(name, 0) + taken / seconds
        return seconds

    def saw_other_work(self) -> bool:
        others, cpus = _others_seconds(self._root)
        seconds = self._account()
        if sum(self._cores.values()) > BUSY_CORES + DOUBT_SECONDS / seconds:
            return True
        # That misses processes that have ended, or that /proc hides from us. The node's total has
        # them, but with the doubt of every CPU that we used: on a large node, several cores' worth.
        excess = others - self._others - BUSY_CORES * seconds
        if abs(excess) > DOUBT_SECONDS * cpus:
            return excess > 0
        return _others_run(self._root) and self._look()

    def sees_other_work(self) -> bool:
        """Before ranks that a scheduler's daemon starts, which cannot be told from strangers."""
        if not _others_run(self._root):
            return False
        self._look()
        return True

    def _look(self) -> bool:
        """Whether others work while we do nothing, which leaves no doubt about our own share."""
        self.start(self._with_system_time)
        time.sleep(LOOK_SECONDS)
        others = _others_seconds(self._root)[0] - self._others
        return others > BUSY_CORES * self._account() + DOUBT_SECONDS

    def processes(self) -> str:
        """The largest of what was last seen, in per cent of a core: `solver 398%, gzip 40%`."""
        largest = sorted(self._cores.items(), key=lambda item: (-item[1], item[0]))[:MOST_NAMED]
        return ", ".join(f"{n} {cores:.0%}" for n, cores in largest if cores >= LEAST_NAMED_CORES)
