"""What the agent needs of a batch system. tests/collect/schedulers holds each one to it."""

import abc
import os
import pwd
import subprocess
from typing import Dict, List, NamedTuple, Optional, Sequence

# A controller that takes longer than this is overloaded, and is better asked again later.
COMMAND_SECONDS = 60


class SchedulerError(Exception):
    """The scheduler refused, or could not be reached."""


class NoAnswer(SchedulerError):
    """A command timed out, so it may or may not have taken effect."""


class NodeReport(NamedTuple):
    name: str
    state: str  # idle, busy, reserved, drained or down
    reason: Optional[str] = None
    partitions: Sequence[str] = ()  # the default one first
    features: Sequence[str] = ()
    active_features: Sequence[str] = ()
    switch: Optional[str] = None
    occupied: bool = False  # a drained node that still runs a job
    switch_path: Sequence[str] = ()  # the switches and blocks that it is under, the top one first


class Request(NamedTuple):
    """A job for whole nodes. With `take` it runs on any 1 to `take` of them, else on them all."""

    name: str
    script: str  # a path
    nodes: Sequence[str]
    minutes: int
    take: Optional[int] = None
    partition: Optional[str] = None
    feature: Optional[str] = None
    may_reboot: bool = False  # to get the feature
    gpus: int = 0  # of each node


class QueuedJob(NamedTuple):
    """A job as the scheduler lists it. Some forget a job as soon as it has ended."""

    name: str
    id: str
    state: str  # queued, running or ended
    nodes: Sequence[str] = ()
    detail: Optional[str] = None  # why it waits, or how it ended if not well


class BatchJob(NamedTuple):
    """Anybody's job that has started. Times are seconds since 1970; `end` is None while it runs."""

    id: str
    start: int
    end: Optional[int]
    nodes: str  # a hostlist
    state: str  # in Slurm's words
    partition: Optional[str]
    name: Optional[str]
    user: Optional[str]
    alias: Optional[str] = None  # the plain number that it has as well, if `id` is none


class Submission(NamedTuple):
    """How this site wants jobs submitted. They come from the agent's config, never the server."""

    account: Optional[str] = None
    partition: Optional[str] = None
    qos: Optional[str] = None
    reservation: Optional[str] = None
    options: Sequence[str] = ()


class Scheduler(abc.ABC):
    # Whether a request may have `take`. The scripts of such jobs need two pieces of shell text:
    # the name of the node that they run on, and a prefix that runs a command once on each node.
    pools = False
    node_name = ""
    on_each_node = ""

    def __init__(self, terms: Submission, folder: str) -> None:
        """`folder` is for whatever the scheduler has to keep between runs of the agent."""
        self.terms = terms
        self.folder = folder

    @abc.abstractmethod
    def nodes(self) -> List[NodeReport]: ...

    @abc.abstractmethod
    def jobs(self) -> List[QueuedJob]:
        """This user's jobs."""

    def accounted_jobs(self, since: float, running: Sequence[str]) -> Optional[List[BatchJob]]:
        """All that ran at some time since then; None without accounting.

        `running` are the ids of those that ran at the last look.
        """
        return None

    def started_jobs(self) -> Optional[List[BatchJob]]:
        """All that the queue still shows; None if this scheduler has no jobs but ours."""
        return None

    @abc.abstractmethod
    def submit(self, request: Request) -> str:
        """Returns the job's id. The job must never be run again by the scheduler itself."""

    @abc.abstractmethod
    def withdraw(self, job_id: str) -> None:
        """Remove a job unless it has started."""

    @abc.abstractmethod
    def drain(self, node: str, reason: str) -> None: ...

    @abc.abstractmethod
    def resume(self, node: str) -> None: ...

    def reboot(self, node: str, reason: str) -> None:
        """Have a node rebooted once it is idle."""
        raise SchedulerError("this scheduler has no command that reboots a node")


def user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def clean_environment() -> Dict[str, str]:
    """The environment for jobs, which must not inherit the agent's token."""
    secret = ("NODEGAUGE_TOKEN", "NODEGAUGE_TOKEN_FILE", "CREDENTIALS_DIRECTORY")
    return {key: value for key, value in os.environ.items() if key not in secret}


def call(argv: Sequence[str], environment: Dict[str, str], tolerated: Sequence[str] = ()) -> str:
    """A command's output. It may fail only with errors that each hold one of `tolerated`."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            timeout=COMMAND_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"{argv[0]} gave no answer in {COMMAND_SECONDS} s") from None
    except OSError as error:
        raise SchedulerError(
            f"cannot run {argv[0]} ({error.strerror}); put the scheduler's commands on PATH"
        ) from None
    errors = done.stderr.decode("utf-8", "replace").strip().splitlines()
    harmless = errors and all(any(text in line for text in tolerated) for line in errors)
    if done.returncode and not harmless:
        message = " ".join(errors) or f"{argv[0]} ended with status {done.returncode}"
        lost = done.returncode < 0 or "timed out" in message.lower()
        raise (NoAnswer if lost else SchedulerError)(message[:500])
    return done.stdout.decode("utf-8", "replace")
