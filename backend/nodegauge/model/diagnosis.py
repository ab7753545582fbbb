"""Why a node is slow, and what shows it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from nodegauge.model.vocabularies import meanings

# With their labels. Where several hold, an earlier one can bring about a later one, and so leads.
_Diagnoses = (
    Annotated[Literal["cores-lost"], "cores or devices lost"]
    | Annotated[Literal["memory-lost"], "memory lost"]
    | Annotated[Literal["stray-process"], "stray process"]
    | Annotated[Literal["link-degraded"], "degraded link"]
    | Annotated[Literal["power-cap"], "power cap"]
    | Annotated[Literal["cooling"], "cooling"]
    | Annotated[Literal["memory-errors"], "memory errors"]
    | Annotated[Literal["clock"], "low clock"]
    | Annotated[Literal["configuration"], "configuration"]
)
DIAGNOSES: "dict[Diagnosis, str]" = meanings(_Diagnoses)

if TYPE_CHECKING:
    Diagnosis = _Diagnoses
else:
    Diagnosis = Literal[*DIAGNOSES]  # one enum in OpenAPI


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
