"""Why a node is slow, and what shows it."""

from dataclasses import dataclass
from typing import Literal

Diagnosis = Literal[
    "cores-lost",
    "memory-lost",
    "stray-process",
    "link-degraded",
    "power-cap",
    "cooling",
    "memory-errors",
    "clock",
    "configuration",
]

# With their labels. Where several hold, an earlier one can bring about a later one, and so leads.
DIAGNOSES: dict[Diagnosis, str] = {
    "cores-lost": "cores or devices lost",
    "memory-lost": "memory lost",
    "stray-process": "stray process",
    "link-degraded": "degraded link",
    "power-cap": "power cap",
    "cooling": "cooling",
    "memory-errors": "memory errors",
    "clock": "low clock",
    "configuration": "configuration",
}


@dataclass(frozen=True, slots=True)
class OddKey:
    """A context key's `value` on a node, what is `usual` in its class, and its own `past` one."""

    key: str
    value: str | None
    usual: str | None
    past: str | None = None


@dataclass(frozen=True, slots=True)
class SensorReading:
    """A sensor of a finding's nodes at their latest bad results, and of the others then.

    `past` is theirs before it began. A reading from the results' own context has no `benchmark`.
    """

    benchmark: str
    metric: str
    unit: str
    value: float
    peers: float | None
    past: float | None = None
