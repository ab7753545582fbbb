"""Telling the server of everybody's jobs. Trouble with that must never hold up a campaign."""

import contextlib
import json
import time
from typing import Any, Dict, List, Optional

from nodegauge_collect.result import whole_file
from nodegauge_collect.schedulers.interface import BatchJob, Scheduler, SchedulerError
from nodegauge_collect.server import Away, Denied, Server

# Accounting hears of a job a little late, so each look reaches this far behind the last.
OVERLAP_SECONDS = 120
FIRST_LOOK_SECONDS = 86400
# After a longer outage, the gap is better filled by importing sacct's output.
LONGEST_GAP_SECONDS = 7 * 86400
# Accounting that failed, and a server that wants no jobs, are asked again after this time.
PAUSE_SECONDS = 600
JOBS_PER_REQUEST = 5000
_LONGEST_WORD = 200


def _written(job: BatchJob) -> Dict[str, Any]:
    return {
        key: value[:_LONGEST_WORD] if isinstance(value, str) and key != "nodes" else value
        for key, value in job._asdict().items()
        if value is not None
    }


class JobWatch:
    """What it remembers between looks is in a file, since cron starts a new agent for each."""

    def __init__(self, scheduler: Scheduler, server: Server, machine: str, path: str) -> None:
        self._scheduler, self._server, self._machine, self._path = scheduler, server, machine, path

    def _remembered(self) -> Dict[str, Any]:
        with contextlib.suppress(OSError, ValueError), open(self._path, encoding="utf-8") as file:
            return dict(json.load(file))
        return {}

    def _look(self, state: Dict[str, Any], now: float) -> Optional[List[BatchJob]]:
        if abs(now - state.get("no_accounting", 0)) > PAUSE_SECONDS:
            since = state.get("accounted", now - FIRST_LOOK_SECONDS) - OVERLAP_SECONDS
            since = min(max(since, now - LONGEST_GAP_SECONDS), now - OVERLAP_SECONDS)
            accounted = self._scheduler.accounted_jobs(since, state.get("running", []))
            state["no_accounting" if accounted is None else "accounted"] = now
            if accounted is not None:
                return accounted
        return self._scheduler.started_jobs()

    def _send(self, jobs: List[BatchJob], whole: bool) -> bool:
        body = {"machine": self._machine, "jobs": list(map(_written, jobs)), "whole": whole}
        return bool(self._server.request("POST", "/api/v1/agents/jobs", body)["recording"])

    def _report(self, state: Dict[str, Any], now: float) -> None:
        jobs = self._look(state, now)
        if jobs is None:
            return
        running = [job for job in jobs if job.end is None]
        ended = [job for job in jobs if job.end is not None]
        while len(ended) > JOBS_PER_REQUEST:
            self._send(ended[:JOBS_PER_REQUEST], whole=False)
            del ended[:JOBS_PER_REQUEST]
        state["running"] = [job.id for job in running]
        if not self._send(ended + running, whole=True):
            state["unwanted"] = now

    def report(self) -> Optional[str]:
        """What went wrong, if anything did."""
        state, now = self._remembered(), time.time()
        if abs(now - state.get("unwanted", 0)) <= PAUSE_SECONDS:
            return None
        try:
            self._report(state, now)
        except (SchedulerError, Away, Denied) as error:
            return f"the machine's jobs are not recorded: {error}"
        with whole_file(self._path) as file:
            file.write(json.dumps(state).encode())
        return None
