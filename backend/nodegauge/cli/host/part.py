"""A child process that is started again when it dies, and never outlives us."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_LOG_BYTES = 64 * 2**20
_LONGEST_PAUSE = 30
_prctl = ctypes.CDLL(None).prctl


def end_with_parent(with_signal: int) -> None:
    """In a child: have the kernel send it this signal, however its parent ends."""
    _prctl(_PR_SET_PDEATHSIG, with_signal)


@dataclass(slots=True)
class ServicePart:
    name: str
    command: list[str]
    log: Path
    options: dict[str, Any] = field(default_factory=dict)  # for Popen
    prepare: Callable[[], None] = lambda: None
    stop_signal: int = signal.SIGTERM
    orphan_signal: int = signal.SIGKILL
    process: subprocess.Popen[bytes] | None = None
    _started: float = 0
    _pause: float = 0

    def start(self) -> None:
        """Call this on the main thread: the signal for orphans comes when that *thread* ends."""
        self.prepare()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,  # Ctrl-C reaches us alone, and we stop the parts in order
                preexec_fn=lambda: end_with_parent(self.orphan_signal),  # noqa: PLW1509
                **self.options,
            )
        self._started = time.monotonic()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def last_words(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 4000))
            lines = log.read().decode(errors="replace").strip().splitlines()
        telling = [line for line in lines if "FATAL" in line or "error:" in line]
        return (telling or lines or ["it wrote nothing"])[-1]

    def tend(self) -> bool:
        """Keep the log bounded and the process alive. True if it was started again."""
        with contextlib.suppress(OSError):
            if self.log.stat().st_size > _LOG_BYTES:
                # Copied, not renamed: the process keeps its file open, appending.
                shutil.copyfile(self.log, self.log.with_suffix(".log.1"))
                os.truncate(self.log, 0)
        lived = time.monotonic() - self._started
        if self.is_running or lived < self._pause:
            return False
        self._pause = (
            0.5 if lived > _LONGEST_PAUSE + 1 else min(2 * self._pause + 1, _LONGEST_PAUSE)
        )
        self.start()
        return True

    def ask_to_stop(self) -> None:
        if self.process and self.is_running:
            self.process.send_signal(self.stop_signal)

    def wait(self, seconds: float) -> None:
        """Wait for the end, and force it after so many seconds."""
        if self.process:
            try:
                self.process.wait(seconds)
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
