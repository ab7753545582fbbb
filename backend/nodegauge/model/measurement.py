"""One measured value, and the table that holds many of them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from nodegauge.model.traits import CHOICES, Quantity, Resource, guessed
from nodegauge.model.units import Better


@dataclass(frozen=True, slots=True)
class Measurement:
    """A value in base units. Those of one benchmark, metric and tags form a series."""

    machine: str | None
    node: str | None
    time: datetime | None
    benchmark: str
    metric: str
    value: float
    unit: str
    better: Better
    tags: dict[str, str] = field(default_factory=dict)
    context: dict[str, str] = field(default_factory=dict)
    spread: float | None = None  # of the repetitions behind the value, relative to it
    repetitions: int | None = None
    # With `better`, the traits of its series.
    resource: Resource | None = field(default=None, compare=False)
    quantity: Quantity | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Hints:
    """What the sender says about a file. It fills what the file lacks."""

    machine: str | None = None
    node: str | None = None
    time: datetime | None = None
    format: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict)  # tags and context, as written
    # For a table: its benchmark, and the uses of its columns by their names.
    benchmark: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


def as_parameters(labels: Mapping[str, Any]) -> dict[str, Any]:
    """An upload's `labels` as the parameters that would give them."""
    names = {"keys": "tag", "columns": "column"}
    return {names.get(name, name): value for name, value in labels.items()}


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

# The one definition of which results of a machine are comparable.
SERIES_COLUMNS = ("benchmark", "metric", "unit", "tags")

# The machine of results that name none.
UNNAMED_MACHINE = "unnamed"

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def keys_text(keys: Mapping[str, str]) -> str:
    """Tags or context as compact JSON with sorted keys."""
    return _encode(keys)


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
