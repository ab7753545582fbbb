"""What a format makes of one run of a benchmark, before units and spellings are made one."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from nodegauge.model.traits import Quantity, Resource
from nodegauge.model.units import Better

# Tags and context as written (`context.NAME`). A value of None is an absent key.
Keys = dict[str, object]
# What a machine calls itself, and what Docker calls a container.
_NO_NODE = re.compile(r"localhost\b|127\.|[0-9a-f]{12}$")


@dataclass(slots=True)
class PrintedNumber:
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
class PrintedRun:
    """One run. With a `failure` it gives no measurement, only a warning.

    A `failed_check` is a failure that the program found in its own answers. It counts against the
    node, where a crash or a missing file may be anybody's fault.
    """

    benchmark: str
    line: int | None = None
    machine: str | None = None
    node: str | None = None
    time: datetime | None = None
    keys: Keys = field(default_factory=dict)
    figures: list[PrintedNumber] = field(default_factory=list)
    failure: str | None = None
    cut_off: bool = False
    remarks: list[str] = field(default_factory=list)
    resource: Resource | None = None
    failed_check: str | None = None
    one_node: bool = False  # it cannot have spanned nodes, though its program can
    remote: bool = False  # it was started on other nodes, so nothing around it names them
    unsized: bool = False  # its figures depend on the size of the job, which it does not print

    def tag(self, **tags: object) -> None:
        self.keys |= {key: value for key, value in tags.items() if value is not None}

    def note(self, **context: object) -> None:
        self.tag(**{f"context.{key}": value for key, value in context.items()})

    def add(self, metric: str, value: float | None, unit: str, /, **tags: object) -> None:
        """Add a figure, unless it is missing. Programs print 0 or -1 for "not measured"."""
        if value is not None and value > 0:
            self.figures.append(PrintedNumber(metric, value, unit, tags))

    def talked_to(self, host: str | None) -> None:
        """Note the other end. An address is no node's name, and `cn01-ib0` is a port of cn01."""
        if host and re.match(r"[A-Za-z][\w.-]*$", host) and not _NO_NODE.match(host):
            self.tag(peer=re.sub(r"-(?:ib|opa|hsn|eth)\d?$", "", short_host(host)))

    def ran_on(self, host: str | None, *, alone: bool) -> None:
        """Note the first rank's host. It is the node only if the run had no other."""
        name = short_host(host) if host and not _NO_NODE.match(host) else None
        if alone:
            self.node, self.one_node = name, True
        else:
            self.note(host=name)


def short_host(host: str) -> str:
    """A host as schedulers name it, without its domain."""
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]
