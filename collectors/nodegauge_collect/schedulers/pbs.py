"""PBS Professional and OpenPBS, after their manuals and source. It has met no live server.

The plain long formats are read, which every version prints alike. A queue is our partition, an
application operating environment (aoe) our feature, and the resource `switch` our switch.
"""

import calendar
import contextlib
import re
import time
from typing import Dict, List, Optional, Sequence

from nodegauge_collect import hostlist
from nodegauge_collect.schedulers.interface import (
    BatchJob,
    NodeReport,
    QueuedJob,
    Request,
    Scheduler,
    SchedulerError,
    Submission,
    call,
    clean_environment,
    user,
)

_DOWN = frozenset(["down", "stale", "state-unknown", "unresolvable", "initializing"])
_OFFLINE = frozenset(["offline", "offline_by_mom"])
_RESERVED = frozenset(["resv-exclusive", "maintenance"])
# What a host shows for an attribute on which its vnodes differ.
_VARIOUS = "<various>"
# A job may end between two commands.
_GONE = ("Unknown Job Id", "has finished")
_MOST_IDS = 2000  # in one command line
_LIVE = {"R": "RUNNING", "E": "COMPLETING", "S": "SUSPENDED", "U": "SUSPENDED"}
# JOB_EXEC_KILL_WALLTIME, and 256 plus the signals that qdel sends.
_EXITS = {"0": "COMPLETED", "-29": "TIMEOUT", "271": "CANCELLED", "265": "CANCELLED"}


def _records(text: str) -> Dict[str, Dict[str, str]]:
    """Unindented titles, each followed by `key = value` lines that a tab may continue."""
    records: Dict[str, Dict[str, str]] = {}
    fields: Dict[str, str] = {}
    for line in text.replace("\n\t", "").splitlines():
        if line[:1].strip():
            fields = records.setdefault(line.strip(), {})
        elif " = " in line:
            key, _, value = line.strip().partition(" = ")
            fields[key] = value
    return records


def _items(fields: Dict[str, str], key: str) -> List[str]:
    items = (item.strip() for item in fields.get(key, "").split(","))
    return [item for item in items if item and item != _VARIOUS]


def _host(name: str, fields: Dict[str, str]) -> str:
    """What `host=` is matched against: by default the short name, however the node is called."""
    return [*_items(fields, "resources_available.host"), name][0]


def _all_of(fields: Dict[str, str]) -> str:
    """A chunk's resources for a whole host.

    `exclhost` only keeps others out: the cgroups hook still confines a job to what it asked for,
    which by default is one CPU and 256 MB. MPI takes its slots from `mpiprocs`, by default one.
    """
    available = {key: fields.get(f"resources_available.{key}", "") for key in ("ncpus", "mem")}
    available["mpiprocs"] = available["ncpus"]
    return "".join(
        f":{key}={value}" for key, value in available.items() if re.fullmatch(r"[1-9]\w*", value)
    )


def _hosts(fields: Dict[str, str]) -> List[str]:
    return re.findall(r"([^+/]+)/[^+]*", fields.get("exec_host", ""))


def _seconds(text: str) -> Optional[int]:
    """qstat prints a time as ctime does, in the zone that it runs in; or, as it is stored."""
    with contextlib.suppress(ValueError):
        return int(text) if text.isdigit() else calendar.timegm(time.strptime(text))
    return None


def _started(listed: str) -> List[BatchJob]:
    jobs = []
    for title, fields in _records(listed).items():
        job_id, letter = title.partition(":")[2].strip(), fields.get("job_state", "")
        start, hosts = _seconds(fields.get("stime", "")), _hosts(fields)
        if start is None or not hosts or letter not in (*_LIVE, "F", "X"):
            continue
        end, state = None, _LIVE.get(letter) or _EXITS.get(fields.get("Exit_status", ""), "FAILED")
        if letter not in _LIVE:
            end = _seconds(fields.get("obittime") or fields.get("mtime", "")) or start
        words = (
            fields.get("queue"),
            fields.get("Job_Name"),
            fields.get("Job_Owner", "").split("@")[0],
        )
        number = job_id.partition(".")[0]
        jobs.append(BatchJob(job_id, start, end, hostlist.compress(hosts), state, *words, number))
    return jobs


class Pbs(Scheduler):
    def __init__(self, terms: Submission, folder: str) -> None:
        super().__init__(terms, folder)
        self._chunks: Dict[str, str] = {}
        self._names: Dict[str, str] = {}  # of the nodes, by their host

    def _call(self, *argv: str) -> str:
        return call(argv, clean_environment())

    def _state(self, fields: Dict[str, str]) -> str:
        flags = {flag.lower() for flag in _items(fields, "state")}
        if flags & _DOWN:
            return "down"
        if flags & _OFFLINE:
            return "drained"
        if self.terms.reservation:
            held_for = [item.split(".")[0] for item in _items(fields, "resv")]
            if self.terms.reservation.split(".")[0] not in held_for:
                return "reserved"
            flags = flags - _RESERVED or {"free"}
        if flags & _RESERVED:
            return "reserved"
        # A host that is partly used is still "free".
        return "idle" if flags in ({"free"}, {"sleep"}) and "jobs" not in fields else "busy"

    def nodes(self) -> List[NodeReport]:
        nodes = []
        for name, fields in _records(self._call("pbsnodes", "-a")).items():
            self._chunks[name] = f"host={_host(name, fields)}{_all_of(fields)}"
            self._names[_host(name, fields)] = name
            queues = _items(fields, "queue")
            if self.terms.partition and queues and self.terms.partition not in queues:
                continue
            state = self._state(fields)
            switches = _items(fields, "resources_available.switch")
            nodes.append(
                NodeReport(
                    name,
                    state,
                    fields.get("comment") if state in ("drained", "down") else None,
                    queues,
                    _items(fields, "resources_available.aoe"),
                    _items(fields, "current_aoe"),
                    switches[0] if switches else None,
                    state == "drained" and "jobs" in fields,
                )
            )
        return nodes

    def jobs(self) -> List[QueuedJob]:
        # `qstat -u` would switch to a format that cuts names short.
        ids = self._call("qselect", "-u", user()).split()
        listed = call(["qstat", "-f", *ids], clean_environment(), _GONE) if ids else ""
        entries = []
        for title, fields in _records(listed).items():
            job_id, name = title.partition(":")[2].strip(), fields.get("Job_Name", "")
            if fields.get("job_state") in ("Q", "H", "W", "T"):
                entries.append(QueuedJob(name, job_id, "queued", (), fields.get("comment")))
            else:
                state = "ended" if fields.get("job_state") in ("F", "X") else "running"
                nodes = [self._names.get(host, host) for host in _hosts(fields)]
                entries.append(QueuedJob(name, job_id, state, nodes))
        return entries

    def _qstat(self, *arguments: str) -> List[BatchJob]:
        environment = dict(clean_environment(), TZ="UTC", LC_ALL="C")
        return _started(call(["qstat", "-f", *arguments], environment, _GONE))

    def started_jobs(self) -> List[BatchJob]:
        return self._qstat("-t")

    def accounted_jobs(self, since: float, running: Sequence[str]) -> Optional[List[BatchJob]]:
        """All of the history is too much to ask for at each look; only that of jobs that went."""
        jobs = self.started_jobs()
        gone = sorted(set(running) - {job.id for job in jobs})[:_MOST_IDS]
        try:
            return jobs + (self._qstat("-x", *gone) if gone else [])
        except SchedulerError:  # job_history_enable is not set
            return None

    def submit(self, request: Request) -> str:
        terms = self.terms
        if terms.qos:
            raise SchedulerError("PBS has no QOS; remove qos from the agent's config")
        feature = f":aoe={request.feature}" if request.feature else ""
        feature += f":ngpus={request.gpus}" if request.gpus else ""
        if not self._chunks:
            self.nodes()
        chunks = "+".join(
            f"1:{self._chunks.get(node, 'host=' + node)}{feature}" for node in request.nodes
        )
        queue: Optional[str] = terms.partition or request.partition
        if terms.reservation:
            queue = terms.reservation.split(".")[0]
        answer = self._call(
            "qsub", "-r", "n", "-m", "n", "-j", "oe", "-o", "/dev/null", "-S", "/bin/sh", "-V",
            "-l", f"select={chunks}", "-l", "place=scatter:exclhost",
            "-l", f"walltime={request.minutes // 60:02}:{request.minutes % 60:02}:00",
            *(["-q", queue] if queue else []), *(["-A", terms.account] if terms.account else []),
            *terms.options, "-N", request.name, request.script,
        )  # fmt: skip
        ids = re.findall(r"(?m)^\d+(?:\.\S+)?$", answer)
        if not ids:
            raise SchedulerError(f"qsub printed no job id: {answer.strip()[:200]}")
        return str(ids[-1])

    def withdraw(self, job_id: str) -> None:
        # qdel cannot be told to spare a running job, so look just before.
        if any(entry.id == job_id and entry.state == "queued" for entry in self.jobs()):
            call(["qdel", job_id], clean_environment(), _GONE)

    def drain(self, node: str, reason: str) -> None:
        self._call("pbsnodes", "-o", "-C", reason, node)

    def resume(self, node: str) -> None:
        # Our comment must go, or the next person's plain `pbsnodes -o` would look like our drain.
        self._call("pbsnodes", "-r", "-C", "", node)
