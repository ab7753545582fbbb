"""Everybody's jobs in Slurm, from sacct or from squeue."""

import os
import time
from typing import Dict, List, Optional

from nodegauge_collect.schedulers.interface import BatchJob, SchedulerError, call

_ENDED = "COMPLETED,CANCELLED,FAILED,TIMEOUT,NODE_FAIL,PREEMPTED,OUT_OF_MEMORY"
_LIVE = "RUNNING,SUSPENDED,STOPPED,CONFIGURING,COMPLETING"
_FIELDS = 9


def _separator() -> str:
    """A job's name may hold anything, line breaks too, except what its user cannot guess."""
    return f"|{os.urandom(6).hex()}|"


def _in_seconds(environment: Dict[str, str]) -> Dict[str, str]:
    kept = {key: value for key, value in environment.items() if not key.startswith("SACCT_")}
    return dict(kept, SLURM_TIME_FORMAT="%s", TZ="UTC")


def _read(listed: str, separator: str) -> List[BatchJob]:
    jobs = []
    for line in listed.split("\n"):
        fields = line.split(separator)
        if len(fields) != _FIELDS:
            continue
        job_id, number, user, partition, written, start, end, nodes, name = fields
        if not start.isdigit() or nodes in ("", "None assigned", "(null)"):
            continue
        state = written.partition(" ")[0]
        # The end that squeue shows of a running job is its time limit.
        ended = int(end) if end.isdigit() and state not in _LIVE.split(",") else None
        alias = None if number == job_id else number
        jobs.append(BatchJob(job_id, int(start), ended, nodes, state, partition, name, user, alias))
    return jobs


def from_accounting(environment: Dict[str, str], since: float) -> Optional[List[BatchJob]]:
    separator = _separator()
    argv = [
        "sacct", "--allusers", "--allocations", "--duplicates", "--noheader", "--parsable2",
        "--state=RUNNING", time.strftime("--starttime=%Y-%m-%dT%H:%M:%S", time.gmtime(since)),
        "--endtime=now", f"--delimiter={separator}",
        "--format=JobID,JobIDRaw,User,Partition,State,Start,End,NodeList,JobName",
    ]  # fmt: skip
    try:
        return _read(call(argv, _in_seconds(environment)), separator)
    except SchedulerError:
        return None


def from_queue(environment: Dict[str, str]) -> List[BatchJob]:
    """The controller knows a job for MinJobAge after its end: five minutes, by default."""
    separator = _separator()
    columns = separator.join(f"%{letter}" for letter in "iAuPTSeNj")
    argv = ["squeue", "--all", "--noheader", f"--states={_LIVE},{_ENDED}", f"--format={columns}"]
    return _read(call(argv, _in_seconds(environment)), separator)
