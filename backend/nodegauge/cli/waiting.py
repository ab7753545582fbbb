"""Letting the workers finish, so that a command sees what the command before it sent."""

import sys
import time
from datetime import datetime
from typing import Literal

from nodegauge.cli.answers import fetch
from nodegauge.client import Client
from nodegauge.model.progress import WorkerProgress

_SILENT_SECONDS = 2


Part = Literal["findings", "statistics"]


def _reached(progress: WorkerProgress, part: Part) -> datetime:
    return progress.findings_until if part == "findings" else progress.statistics_until


def catch_up(client: Client, machine: str | None, *parts: Part, seconds: float = 60) -> None:
    """Wait until these parts take in what has been received so far."""
    started, pause, announced = time.monotonic(), 0.05, False
    progress = fetch(client, WorkerProgress, "/progress", machine=machine)
    wanted = progress.now
    while (reached := min(_reached(progress, part) for part in parts)) < wanted:
        waited = time.monotonic() - started
        if waited > seconds or not progress.workers_answer:
            why = "the workers are busy" if progress.workers_answer else "no worker answers"
            print(
                f"warning: what was received since {reached:%Y-%m-%dT%H:%M:%SZ} may be left out, "
                f"as {why}; try again later, or see `nodegauge doctor` on the server",
                file=sys.stderr,
            )
            return
        if waited > _SILENT_SECONDS and not announced:
            print("Waiting for the server to take in the latest results", file=sys.stderr)
            announced = True
        time.sleep(pause := min(pause * 1.5, 1))
        progress = fetch(client, WorkerProgress, "/progress", machine=machine)
