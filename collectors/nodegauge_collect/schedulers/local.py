"""This host as a machine of one node, which runs one job at a time.

A job is a file. It runs for as long as its process holds a lock on that file, so the queue
outlives the agent and needs no daemon.
"""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import time
from typing import Any, Dict, List, Optional, Sequence

from nodegauge_collect.node.identity import short_host_name
from nodegauge_collect.schedulers.interface import (
    NodeReport,
    QueuedJob,
    Request,
    Scheduler,
    SchedulerError,
    Submission,
    clean_environment,
)

_REMEMBERED_SECONDS = 600
_SECONDS_TO_STOP = 30


class Processes:
    """Detached processes with a time limit, at most `width` at once."""

    def __init__(self, folder: str, width: int) -> None:
        self.folder, self.width = folder, width
        self._children: List[subprocess.Popen[bytes]] = []
        os.makedirs(folder, exist_ok=True)

    def _write(self, name: str, job: Dict[str, Any]) -> None:
        path = os.path.join(self.folder, name + ".json")
        with open(path + ".new", "w", encoding="utf-8") as file:
            json.dump(job, file)
        os.replace(path + ".new", path)

    def _read(self) -> Dict[str, Dict[str, Any]]:
        jobs = {}
        for file_name in os.listdir(self.folder):
            if file_name.endswith(".json"):
                with open(os.path.join(self.folder, file_name), encoding="utf-8") as file:
                    jobs[file_name[: -len(".json")]] = json.load(file)
        return dict(sorted(jobs.items(), key=lambda item: item[1]["queued"]))

    def _is_alive(self, name: str) -> bool:
        with open(os.path.join(self.folder, name + ".lock"), "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _start(self, name: str, job: Dict[str, Any]) -> None:
        job["started"] = time.time()
        self._write(name, job)  # first, so that a crash here loses the job and never doubles it
        with open(os.path.join(self.folder, name + ".lock"), "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                child = subprocess.Popen(
                    job["argv"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=clean_environment(),
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                job["detail"] = f"cannot run {job['argv'][0]}: {error.strerror}"
            else:
                job["pid"] = child.pid
                self._children.append(child)
        self._write(name, job)

    def _enforce_limit(self, name: str, job: Dict[str, Any]) -> None:
        over = time.time() - job["started"] - job["seconds"]
        if over > 0 and "pid" in job and job["host"] == socket.gethostname():
            self._write(name, dict(job, detail="the job reached its time limit"))
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job["pid"], signal.SIGKILL if over > _SECONDS_TO_STOP else signal.SIGTERM)

    def add(self, name: str, argv: Sequence[str], node: str, seconds: float) -> None:
        job = {"argv": list(argv), "node": node, "seconds": seconds, "queued": time.time()}
        self._write(name, dict(job, host=socket.gethostname()))

    def remove(self, name: str, only_queued: bool = False) -> None:
        job = self._read().get(name)
        if job and not (only_queued and "started" in job):
            for ending in (".json", ".lock"):
                with contextlib.suppress(FileNotFoundError):
                    os.remove(os.path.join(self.folder, name + ending))

    def advance(self, may_start: bool = True) -> List[QueuedJob]:
        """Start and stop what is due, and list all."""
        self._children = [child for child in self._children if child.poll() is None]
        jobs = self._read()
        running = {name for name, job in jobs.items() if "started" in job and self._is_alive(name)}
        entries = []
        for name, job in jobs.items():
            if name in running:
                self._enforce_limit(name, job)
            elif "started" not in job and may_start and len(running) < self.width:
                self._start(name, job)
                running.add(name)
            if "started" not in job:
                entries.append(QueuedJob(name, name, "queued"))
            elif name in running:
                entries.append(QueuedJob(name, name, "running", [job["node"]]))
            else:
                entries.append(QueuedJob(name, name, "ended", [job["node"]], job.get("detail")))
                if time.time() > job["started"] + job["seconds"] + _REMEMBERED_SECONDS:
                    self.remove(name)
        return entries


class Local(Scheduler):
    def __init__(self, terms: Submission, folder: str) -> None:
        super().__init__(terms, folder)
        self._name = short_host_name()
        self._queue = Processes(os.path.join(folder, "queue"), width=1)
        self._drain_file = os.path.join(folder, "drained")

    def _drain_reason(self) -> Optional[str]:
        try:
            with open(self._drain_file, encoding="utf-8", errors="replace") as file:
                return file.read().strip()
        except FileNotFoundError:
            return None

    def nodes(self) -> List[NodeReport]:
        busy = any(entry.state == "running" for entry in self._queue.advance(may_start=False))
        reason = self._drain_reason()
        if reason is not None:
            return [NodeReport(self._name, "drained", reason, occupied=busy)]
        return [NodeReport(self._name, "busy" if busy else "idle")]

    def jobs(self) -> List[QueuedJob]:
        return self._queue.advance(may_start=self._drain_reason() is None)

    def submit(self, request: Request) -> str:
        if list(request.nodes) != [self._name]:
            raise SchedulerError(f"the local scheduler has only the node {self._name}")
        self._queue.add(request.name, ["/bin/sh", request.script], self._name, request.minutes * 60)
        self.jobs()
        return request.name

    def withdraw(self, job_id: str) -> None:
        self._queue.remove(job_id, only_queued=True)

    def drain(self, node: str, reason: str) -> None:
        with open(self._drain_file, "w", encoding="utf-8") as file:
            file.write(reason + "\n")

    def resume(self, node: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._drain_file)
