"""What is normal for a node, and the results that are held against it."""

from dataclasses import dataclass
from datetime import datetime

from nodegauge.model.units import Better


@dataclass(frozen=True, slots=True)
class Band:
    """What is normal for one node in one series. Beyond `limit` it would be a suspect.

    Where devices or cores are measured, it holds for each of them.
    """

    benchmark: str
    metric: str
    unit: str
    tags: dict[str, str]
    better: Better
    expected: float
    limit: float


@dataclass(frozen=True, slots=True)
class RetestResult:
    benchmark: str
    metric: str
    unit: str
    tags: dict[str, str]
    value: float
    time: datetime
