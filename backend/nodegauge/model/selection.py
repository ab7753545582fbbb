"""Which results are meant. Listings, exports, statistics and reports all take this one record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from nodegauge.model.catalogue import Series


@dataclass(frozen=True, slots=True)
class Period:
    """`since` is included and `until` is not."""

    since: datetime | None = None
    until: datetime | None = None

    def of(self, series: Series) -> "Period":
        """A published figure is dated by its upload, so it belongs to every period."""
        return Period() if series.origin == "published" else self


@dataclass(frozen=True, slots=True)
class Selection:
    """`node` is a hostlist, and also finds results of many nodes that hold one of its names."""

    machine: str | None = None
    node: str | None = None
    benchmark: str | None = None
    metric: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    context: Mapping[str, str] = field(default_factory=dict)
    since: datetime | None = None
    until: datetime | None = None
    upload: int | None = None
    series: Sequence[int] = ()  # ids

    @property
    def period(self) -> Period:
        return Period(self.since, self.until)
