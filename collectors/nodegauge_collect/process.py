"""Running a kernel's process, and ending it when it hangs or we are told to stop."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from typing import Any, Callable, Dict, FrozenSet, Iterator, List, NamedTuple, Optional

# Long enough for mpirun and srun to end their ranks; far inside Slurm's 30 s before SIGKILL.
GRACE_SECONDS = 4.0
POLL_SECONDS = 0.05
LONGEST_LINE = 2**16
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Stop:
    signal = 0


class Ending(NamedTuple):
    status: int  # negative for a signal
    hung: bool


@contextlib.contextmanager
def catching_stop() -> Iterator[Stop]:
    """Note a signal to stop instead of dying of it, so that finished results can be kept."""
    stop = Stop()
    before: Dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                before[number] = signal.signal(number, lambda n, _: setattr(stop, "signal", n))
    try:
        yield stop
    finally:
        for caught, handler in before.items():
            signal.signal(caught, handler)


def _end(child: "subprocess.Popen[bytes]") -> None:
    """A process stuck in a file system outlives even SIGKILL, so no wait is unbounded."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if child.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, number)
                os.killpg(child.pid, signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(GRACE_SECONDS)


def run_process(
    argv: List[str],
    environment: Dict[str, str],
    timeout: float,
    stop: Stop,
    take_line: Callable[[str], None],
    cpus: FrozenSet[int] = frozenset(),
    cwd: Optional[str] = None,
) -> Ending:
    """`cpus` narrows the cpuset, if it names any."""

    def prepare() -> None:
        # A group that can be ended as one. A new session would also escape the caller's nice value.
        os.setpgrp()
        if cpus:
            os.sched_setaffinity(0, cpus)

    # Launchers merge their ranks' streams line by line, and a kernel writes whole lines.
    child = subprocess.Popen(
        argv,
        env=environment,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=prepare,  # noqa: PLW1509
    )
    pipes = [pipe for pipe in (child.stdout, child.stderr) if pipe]
    unfinished = {pipe.fileno(): b"" for pipe in pipes}

    def read(wait: float) -> bool:
        ready = select.select(list(unfinished), [], [], wait if unfinished else wait / 10)[0]
        for descriptor in ready:
            data = os.read(descriptor, LONGEST_LINE)
            *lines, rest = (unfinished.pop(descriptor) + (data or b"\n")).split(b"\n")
            if data:
                unfinished[descriptor] = rest[-LONGEST_LINE:]
            for line in lines:
                take_line(line.decode("utf-8", "replace"))
        return bool(ready)

    deadline = time.monotonic() + timeout
    try:
        while child.poll() is None and not stop.signal and time.monotonic() < deadline:
            read(POLL_SECONDS)
        hung = child.poll() is None and not stop.signal
    finally:
        _end(child)
        deadline = time.monotonic() + GRACE_SECONDS
        while read(0) and time.monotonic() < deadline:
            pass
        for pipe in pipes:
            pipe.close()
    return Ending(-signal.SIGKILL if child.returncode is None else child.returncode, hung)
