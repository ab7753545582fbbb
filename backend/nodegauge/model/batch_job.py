"""The jobs of a machine's batch system, whoever submitted them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import polars as pl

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


_TIME = pl.Datetime("us", "UTC")
JOBS_SCHEMA = pl.Schema(
    dict.fromkeys(BatchJob.__slots__, pl.String())
    | {"start": _TIME, "end": _TIME, "size": pl.Int32()}
)


def jobs_table(jobs: Iterable[BatchJob]) -> pl.DataFrame:
    rows = list(jobs)
    return pl.DataFrame({key: [getattr(j, key) for j in rows] for key in JOBS_SCHEMA}, JOBS_SCHEMA)


def jobs_in(table: pl.DataFrame) -> Iterator[BatchJob]:
    return (BatchJob(*row) for row in table.select(JOBS_SCHEMA.names()).iter_rows())


def believed_until() -> pl.Expr:
    """Each job's end. One without was last heard of at the latest time that its table names."""
    heard = pl.max_horizontal(pl.max("start"), pl.max("end"))
    return pl.col("end").fill_null(heard + LONGEST_SILENCE)


def each_once(table: pl.DataFrame) -> pl.DataFrame:
    """Listings overlap. Of two lines about one run, that which knows its end counts."""
    ordered = table.sort(pl.col("end").is_not_null(), maintain_order=True)
    return ordered.unique(["machine", "id", "start"], keep="last").sort("start", "id")
