"""A result of many cores takes one run and one measurement, and not one of each for every core."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl
from sqlalchemy import Connection, text

from nodegauge.store.tables.measurements import RUNS_PER_UPLOAD

# Fewer cores would save little.
FEWEST_CORES = 9
# Contexts are compact JSON of texts, in which a quote after a comma or brace can only begin a key.
_CORE = r'([{,]"core":")(0|[1-9]\d{0,3})"'


def _array(column: str) -> pl.Expr:
    texts = pl.col(column).cast(pl.String).fill_null("NULL")
    return "{" + texts.str.join(",") + "}"


def pack(runs: pl.DataFrame, rows: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """The ids of the runs that need no rows of their own, and what `core_values` takes for them.

    Those are runs in a row that differ only in `core`, and have their measurements in one order.
    """
    core = pl.col("context").str.extract(_CORE, 2)
    alike = pl.struct(
        "upload_id", "node_id", "time", "dated", pl.col("context").str.replace(_CORE, "$1")
    )
    step = pl.col("id").diff().drop_nulls()
    of_cores = (
        runs.filter(pl.col("context").str.contains('"core":"', literal=True))
        .select("id", core=core, result=alike.rle_id())
        .drop_nulls()
        .with_columns(count=pl.len().over("result"), stride=step.first().over("result"))
        .filter(pl.col("count") >= FEWEST_CORES, step.n_unique().over("result") == 1)
    )
    offset = pl.col("position") - pl.col("run_id") % RUNS_PER_UPLOAD
    packed = (
        rows.join(of_cores, left_on="run_id", right_on="id")
        .sort("run_id")
        .group_by("result", "series_id")
        .agg(
            pl.first("run_id", "stride"),
            cores=_array("core"),
            values=_array("value"),
            spreads=_array("spread"),
            repetitions=_array("repetitions"),
            is_regular=(pl.len() == pl.first("count")) & (offset.n_unique() == 1),
        )
        .filter(pl.col("is_regular").all().over("result"))
    )
    absorbed = of_cores.join(packed, "result", "semi").filter(~pl.col("result").is_first_distinct())
    return absorbed["id"], packed.drop("result", "is_regular")


def packed_series(connection: Connection, series_ids: Collection[int]) -> set[int]:
    query = """SELECT id FROM unnest(CAST(:ids AS integer[])) AS wanted (id), LATERAL (
        SELECT FROM core_values WHERE series_id = wanted.id ORDER BY run_id LIMIT 1) v"""
    return set(connection.scalars(text(query), {"ids": list(series_ids)}))


def source(connection: Connection, series_ids: Collection[int]) -> str:
    """The table or view that has every result of these series. The table is quicker."""
    return "each_measurement" if packed_series(connection, series_ids) else "measurements"


def of_runs(connection: Connection, run_ids: Sequence[int]) -> dict[int, list[tuple[int, int]]]:
    """The id and the core of each run that one of these stands for."""
    query = "SELECT run_id, stride, cores FROM core_values WHERE run_id = ANY(:ids)"
    return {
        first: [(first + at * stride, core) for at, core in enumerate(cores)]
        for first, stride, cores in connection.execute(text(query), {"ids": list(run_ids)})
    }


def with_core(context: Mapping[str, str], core: int | None) -> dict[str, str]:
    return dict(context) if core is None else {**context, "core": str(core)}
