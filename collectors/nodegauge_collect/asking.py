"""Short questions to other programs, none of which may be allowed to hang the collector."""

import contextlib
import os
import signal
import subprocess
import time
from typing import List, Mapping, Optional, Sequence

PATIENCE_SECONDS = 10
DYING_SECONDS = 0.2


def ask(argv: Sequence[str], environment: Optional[Mapping[str, str]] = None) -> str:
    """What a program prints, or nothing if it is absent, fails or hangs."""
    try:
        answer = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            timeout=PATIENCE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return answer.stdout.decode("utf-8", "replace").strip()


def _abandon(child: "subprocess.Popen[bytes]") -> None:
    """A program that is stuck in a driver outlives SIGKILL, so it is not waited for."""
    with contextlib.suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(DYING_SECONDS)
    if child.stdout:
        child.stdout.close()


def ask_together(commands: Sequence[Sequence[str]], seconds: float) -> Optional[List[str]]:
    """What each prints on standard output, whatever its status; None if any hangs or is absent."""
    deadline = time.monotonic() + seconds
    children: List["subprocess.Popen[bytes]"] = []
    answers = []
    try:
        for argv in commands:
            children.append(
                subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            )
        for child in children:
            printed = child.communicate(timeout=max(0, deadline - time.monotonic()))[0]
            answers.append(printed.decode("utf-8", "replace"))
    except (OSError, subprocess.TimeoutExpired):
        return None
    finally:
        for child in children[len(answers) :]:
            _abandon(child)
    return answers
