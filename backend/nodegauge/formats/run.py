"""What a format makes of one run of a benchmark, before units and spellings are made one."""

from dataclasses import dataclass, field
from datetime import datetime

from nodegauge.model.traits import Quantity, Resource
from nodegauge.model.units import Better

# Tags and context as written (`context.NAME`). A value of None is an absent key.
Keys = dict[str, object]


@dataclass(slots=True)
class Figure:
    """A number as the file gives it."""

    metric: str
    value: float
    unit: str
    keys: Keys = field(default_factory=dict)
    better: Better | None = None
    spread: float | None = None
    repetitions: int | None = None
    resource: Resource | None = None  # where it is not that of its run
    quantity: Quantity | None = None


@dataclass(slots=True)
class Run:
    """One run. With a `failure` it gives no measurement, only a warning."""

    benchmark: str
    line: int | None = None
    machine: str | None = None
    node: str | None = None
    time: datetime | None = None
    keys: Keys = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    failure: str | None = None
    cut_off: bool = False
    remarks: list[str] = field(default_factory=list)
    resource: Resource | None = None

    def tag(self, **tags: object) -> None:
        self.keys |= {key: value for key, value in tags.items() if value is not None}

    def note(self, **context: object) -> None:
        self.tag(**{f"context.{key}": value for key, value in context.items()})

    def add(self, metric: str, value: float | None, unit: str, /, **tags: object) -> None:
        """Add a figure, unless it is missing. Programs print 0 or -1 for "not measured"."""
        if value is not None and value > 0:
            self.figures.append(Figure(metric, value, unit, tags))

    def ran_on(self, host: str | None, *, alone: bool) -> None:
        """Note the first rank's host. It is the node only if the run had no other."""
        name = short_host(host) if host else None
        if alone:
            self.node = name
        else:
            self.note(host=name)


def short_host(host: str) -> str:
    """A host as schedulers name it, without its domain."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]
