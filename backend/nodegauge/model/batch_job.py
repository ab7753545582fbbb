"""The jobs of a machine's batch system, whoever submitted them."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

JOBS_PER_UPLOAD = 1_000_000
NODES_OF_JOBS = 20_000_000  # added up over the jobs of an upload, or of an agent's report

# For a user whose job is not on record. Its times name their zone, so that none is assumed.
SACCT_LINE = "SLURM_TIME_FORMAT=%FT%T%z sacct -X -n -P -o JobID,NodeList,Start,End -j JOBID"

# A job whose end nobody told is taken to run for at most this long after it was last heard of.
LONGEST_SILENCE = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class BatchJob:
    """One run of a job: one that was requeued has several. `end` is None while it runs."""

    machine: str | None
    id: str  # as its user knows it: 81273, 81270_3, 81273.server
    start: datetime
    end: datetime | None
    nodes: str  # a hostlist
    size: int  # the number of nodes
    state: str | None = None  # in Slurm's words
    partition: str | None = None
    name: str | None = None
    user: str | None = None
    alias: str | None = None  # the plain number that it has as well, if `id` is none
    origin: str | None = None  # "simulated", if it is

    def anonymous(self) -> Self:
        return replace(self, name=None, user=None)


@dataclass(frozen=True, slots=True)
class JobSettings:
    """Whether a machine's jobs are recorded, for how many seconds, and the zone of its clocks."""

    recording: bool = True
    keep: float | None = None
    time_zone: str | None = None
