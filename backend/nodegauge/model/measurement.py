"""One measured value, and what a sender says about a file of them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from nodegauge.model.traits import Quantity, Resource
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


# The one definition of which results of a machine are comparable.
SERIES_COLUMNS = ("benchmark", "metric", "unit", "tags")

# The machine of results that name none.
UNNAMED_MACHINE = "unnamed"

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def keys_text(keys: Mapping[str, str]) -> str:
    """Tags or context as compact JSON with sorted keys."""
    return _encode(keys)
