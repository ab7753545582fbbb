"""Many batch jobs as one table."""

from collections.abc import Iterable, Iterator

import polars as pl

from nodegauge.model.batch_job import LONGEST_SILENCE, BatchJob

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
