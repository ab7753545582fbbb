"""Many measurements as one table."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import Any

import polars as pl

from nodegauge.model.measurement import SERIES_COLUMNS, Measurement, keys_text
from nodegauge.model.traits import CHOICES, guessed

# A table has a row per measurement. Tags and context are `keys_text` strings, so that equal sets
# are equal strings and can be grouped without being decoded.
TABLE_SCHEMA = pl.Schema(
    {
        "machine": pl.String(),
        "node": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        "benchmark": pl.String(),
        "metric": pl.String(),
        "value": pl.Float64(),
        "unit": pl.String(),
        "better": pl.String(),
        "tags": pl.String(),
        "context": pl.String(),
        "spread": pl.Float64(),
        "repetitions": pl.Int32(),
        "resource": pl.String(),
        "quantity": pl.String(),
    }
)


def to_table(measurements: Iterable[Measurement]) -> pl.DataFrame:
    rows = list(measurements)
    columns: dict[str, list[Any]] = {
        name: [getattr(row, name) for row in rows] for name in TABLE_SCHEMA
    }
    for name in ("tags", "context"):
        columns[name] = [keys_text(keys) for keys in columns[name]]
    return with_traits(pl.DataFrame(columns, schema=TABLE_SCHEMA))


def with_traits(table: pl.DataFrame) -> pl.DataFrame:
    """The table with the guess for every trait that it leaves open."""
    series = table.select(SERIES_COLUMNS)
    same = series.hash_rows()
    first = same.arg_unique()
    guesses = [guessed(*row) for row in series[first].iter_rows()]
    which = same.replace_strict(same[first], range(len(first)), return_dtype=pl.UInt32)
    known = pl.DataFrame(map(astuple, guesses), dict.fromkeys(CHOICES, pl.String), orient="row")
    return table.with_columns(table[name].fill_null(known[name].gather(which)) for name in CHOICES)


def from_table(table: pl.DataFrame) -> Iterator[Measurement]:
    for row in table.select(TABLE_SCHEMA.names()).iter_rows(named=True):
        row["tags"], row["context"] = json.loads(row["tags"]), json.loads(row["context"])
        yield Measurement(**row)


def context_value(key: str) -> pl.Expr:
    """A key's value in the column `context` of a table."""
    # Most contexts lack the key, and a text search is far cheaper than decoding JSON.
    holding = pl.when(pl.col("context").str.contains(f'"{key}":', literal=True)).then("context")
    return holding.str.json_path_match(f"$.{key}")
