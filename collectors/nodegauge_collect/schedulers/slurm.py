"""Slurm, through the text output of its commands: their JSON differs by version, and sacct
needs a database that not every site has."""

import os
import re
from typing import Dict, List, Optional, Sequence, Set

from nodegauge_collect.hostlist import expand
from nodegauge_collect.launch import STEP_LIMITS
from nodegauge_collect.schedulers import slurm_jobs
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
from nodegauge_collect.schedulers.slurm_resources import NodeSize, read_size, resource_flags
from nodegauge_collect.schedulers.topology import read_paths
from nodegauge_collect.switches import read_topology

_BROKEN = frozenset(["DOWN", "UNKNOWN", "ERROR", "INVAL", "INVALID_REG", "NOT_RESPONDING", "FAIL"])
_DOWN = frozenset(["FUTURE", "REBOOT_ISSUED", "POWERING_DOWN"]) | _BROKEN
_RESERVED = frozenset(["RESERVED", "MAINTENANCE", "MAINT", "PERFCTRS", "BLOCKED"])
_HELD = frozenset(["REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"])
_QUEUED = frozenset(["PENDING", "REQUEUED", "REQUEUE_FED"]) | _HELD
_ENDINGS = {
    "COMPLETED": None,
    "FAILED": "the job failed",
    "CANCELLED": "the job was cancelled",
    "TIMEOUT": "the job reached its time limit",
    "NODE_FAIL": "a node failed under the job",
    "OUT_OF_MEMORY": "the job ran out of memory",
    "PREEMPTED": "the job was preempted",
    "BOOT_FAIL": "a node did not boot for the job",
    "DEADLINE": "the job missed its deadline",
    "REVOKED": "another cluster of the federation took the job",
}
_KEPT_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT")
_NEVER_BOOT_MINUTES = 365 * 24 * 60


def _field(record: str, key: str) -> str:
    match = re.search(rf"(?:^|\s){key}=(\S*)", record)
    return match.group(1) if match and match.group(1) != "(null)" else ""


def _items(record: str, key: str) -> List[str]:
    return [item for item in _field(record, key).split(",") if item]


def _reason(record: str) -> Optional[str]:
    match = re.search(r"^ {3}Reason=(.*(?:\n {10}.*)*)", record, re.MULTILINE)
    if not match:
        return None
    return " ".join(re.sub(r" \[[^\s@\]]+@[^\]]*\]$", "", match.group(1), flags=re.M).split())


def _state(written: str, reservation_is_ours: Optional[bool]) -> str:
    # Before 21.08, some flags are marks on the base state: IDLE*+DRAIN.
    flags = set(re.findall(r"[A-Z_]+", written))
    if flags & _DOWN or "*" in written or flags >= {"CLOUD", "POWERED_DOWN"}:
        return "down"
    if "DRAIN" in flags:
        return "drained"
    if reservation_is_ours is False or (not reservation_is_ours and flags & _RESERVED):
        return "reserved"
    return "idle" if "IDLE" in flags and "COMPLETING" not in flags else "busy"


class Slurm(Scheduler):
    pools = True
    node_name = '"$SLURMD_NODENAME"'
    on_each_node = (
        f"env -u {' -u '.join(STEP_LIMITS)} "
        'srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 '
        "--whole --cpu-bind=none --mpi=none --kill-on-bad-exit=0 --no-kill --wait=0"
    )

    def __init__(self, terms: Submission, folder: str) -> None:
        super().__init__(terms, folder)
        self._sizes: Dict[str, NodeSize] = {}  # of all nodes, also outside our partition
        self._default_partition = ""
        self._limits: Dict[str, List[str]] = {}  # by partition; asked once between two looks
        # Under scrontab the agent is a job itself, whose variables would leak into ours; and a
        # user's SQUEUE_STATES and the like would hide jobs from us.
        self._environment = {
            key: value
            for key, value in clean_environment().items()
            if key in _KEPT_VARIABLES
            or not key.startswith(("SLURM", "SQUEUE_", "SINFO_", "SCANCEL_", "SBATCH_WAIT"))
        }

    def _call(self, *argv: str) -> str:
        return call(argv, self._environment)

    def _topology(self) -> str:
        try:
            return self._call("scontrol", "show", "topology")
        except SchedulerError:
            return ""  # no topology plugin

    def _reserved_for_us(self) -> Optional[Set[str]]:
        if not self.terms.reservation:
            return None
        record = self._call("scontrol", "show", "reservation", self.terms.reservation)
        return (
            set(expand(_field(record, "Nodes"))) if _field(record, "State") == "ACTIVE" else set()
        )

    def nodes(self) -> List[NodeReport]:
        listed = self._call("sinfo", "--all", "--noheader", "--format=%P %a").splitlines()
        rows = [line.split() for line in listed if len(line.split()) == 2]
        is_up = {name.rstrip("*"): state == "up" for name, state in rows}
        default = [name[:-1] for name, _ in rows if name.endswith("*")]
        if self.terms.partition and self.terms.partition not in is_up:
            raise SchedulerError(
                f"Slurm has no partition {self.terms.partition}; "
                f"set partition in the agent's config to one of {', '.join(is_up)}"
            )
        topology, ours = self._topology(), self._reserved_for_us()
        switches, paths = read_topology(topology), read_paths(topology)
        # Slurm shows a user neither hidden partitions nor forbidden ones. The config may name one.
        hidden = ["--all"] if self.terms.partition else []
        records = re.split(r"(?m)^NodeName=", self._call("scontrol", *hidden, "show", "node"))
        self._sizes = {record.split()[0]: read_size(record) for record in records[1:]}
        self._default_partition, self._limits = "".join(default), {}
        nodes = []
        for name, record in zip(self._sizes, records[1:]):
            partitions = _items(record, "Partitions")
            if self.terms.partition:
                partitions = [item for item in partitions if item == self.terms.partition]
            if not partitions:
                continue
            partitions.sort(key=lambda item: (not is_up.get(item), item not in default))
            written = _field(record, "State")
            state = _state(written, None if ours is None else name in ours)
            reason = _reason(record) if state in ("drained", "down") else None
            if state in ("idle", "busy") and not is_up.get(partitions[0]):
                state, reason = "reserved", f"the partition {partitions[0]} is not up"
            features = _items(record, "AvailableFeatures"), _items(record, "ActiveFeatures")
            occupied = state == "drained" and not re.match(r"IDLE(?!.*COMPLETING)", written)
            node = NodeReport(
                name, state, reason, partitions, *features, switches.get(name), occupied
            )
            nodes.append(node._replace(switch_path=paths.get(name, ())))
        return nodes

    def jobs(self) -> List[QueuedJob]:
        listed = self._call(
            "squeue", "--all", "--noheader", "--states=all", f"--user={user()}",
            "--format=%i|%T|%N|%j|%r",
        )  # fmt: skip
        entries = []
        for line in listed.splitlines():
            if line.count("|") < 4:
                continue
            job_id, state, nodes, name, reason = line.split("|", 4)
            if state in _QUEUED:
                entries.append(
                    QueuedJob(name, job_id, "queued", (), None if reason == "None" else reason)
                )
            elif state in _ENDINGS:
                entries.append(QueuedJob(name, job_id, "ended", expand(nodes), _ENDINGS[state]))
            else:  # COMPLETING too: it still stands in the queue, and counts against the limit
                entries.append(QueuedJob(name, job_id, "running", expand(nodes)))
        return entries

    def accounted_jobs(self, since: float, running: Sequence[str]) -> Optional[List[BatchJob]]:
        return slurm_jobs.from_accounting(self._environment, since)

    def started_jobs(self) -> List[BatchJob]:
        return slurm_jobs.from_queue(self._environment)

    def _placement(self, request: Request) -> List[str]:
        if not request.take:
            return [f"--nodes={len(request.nodes)}", "--nodelist=" + ",".join(request.nodes)]
        # Before 23.02 a job gets every node of its --nodelist, so a pool is "none of the others".
        others = sorted(set(self._sizes) - set(request.nodes))
        if not others:
            return [f"--nodes=1-{request.take}"]
        path = os.path.abspath(request.script) + ".excluded"
        with open(path, "w", encoding="utf-8") as file:  # too long for an argument
            file.write("\n".join(others) + "\n")
        return [f"--nodes=1-{request.take}", f"--exclude={path}"]

    def _resources(self, request: Request) -> List[str]:
        partition = self.terms.partition or request.partition or self._default_partition
        if partition not in self._limits:
            own = (
                self._call("scontrol", "--all", "show", "partition", partition) if partition else ""
            )
            self._limits[partition] = [own, self._call("scontrol", "show", "config")]
        sizes = [self._sizes[node] for node in request.nodes if node in self._sizes]
        return resource_flags(sizes, self._limits[partition], self.terms.options, request.gpus)

    def submit(self, request: Request) -> str:
        terms = self.terms
        if not self._sizes:
            self.nodes()
        optional = {
            "account": terms.account,
            "partition": terms.partition or request.partition,
            "qos": terms.qos,
            "reservation": terms.reservation,
            "constraint": request.feature,
            "delay-boot": _NEVER_BOOT_MINUTES if request.feature and not request.may_reboot else 0,
        }
        answer = self._call(
            "sbatch", "--parsable", "--exclusive", "--no-requeue", "--no-kill", "--export=ALL",
            "--chdir=/", "--output=/dev/null", f"--time={request.minutes}",
            *self._resources(request),
            *(f"--{key}={value}" for key, value in optional.items() if value),
            *terms.options, f"--job-name={request.name}", *self._placement(request),
            request.script,
        )  # fmt: skip
        # A site's submit filter may print lines of its own.
        ids = re.findall(r"(?m)^(\d+)(?:;\S+)?$", answer)
        if not ids:
            raise SchedulerError(f"sbatch printed no job id: {answer.strip()[:200]}")
        return str(ids[-1])

    def withdraw(self, job_id: str) -> None:
        call(["scancel", "--state=PENDING", job_id], self._environment, ["Invalid job id"])

    def _administer(self, *words: str) -> None:
        try:
            self._call("scontrol", *words)
        except SchedulerError as error:
            if re.search("Invalid user id|permission denied", str(error)):
                raise SchedulerError(
                    f"Slurm does not let {user()} change nodes; give that user AdminLevel=Admin, "
                    "or run the agent as the SlurmUser"
                ) from None
            raise

    def drain(self, node: str, reason: str) -> None:
        self._administer("update", f"NodeName={node}", "State=DRAIN", f"Reason={reason}")

    def resume(self, node: str) -> None:
        # RESUME would also bring back a node that has been set DOWN meanwhile.
        self._administer("update", f"NodeName={node}", "State=UNDRAIN")

    def reboot(self, node: str, reason: str) -> None:
        # Neither ASAP nor nextstate: both clear a drain that an administrator sets meanwhile.
        self._administer("reboot", f"reason={reason}", node)
