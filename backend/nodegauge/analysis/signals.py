"""What the examination of one series yields, before the series of a machine are put together."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from nodegauge.analysis.observations.clues import Clues
from nodegauge.analysis.observations.results import Lookup, Replacements
from nodegauge.analysis.observations.sensors import Sensors
from nodegauge.analysis.observations.standings import STANDINGS
from nodegauge.analysis.observations.topology import Topology
from nodegauge.model.finding import Cause
from nodegauge.model.kinds import Kind
from nodegauge.model.verdict import Policy

# The strength of a signal that its own detector has decided on.
CERTAIN = 100.0


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What is known of a machine beside the series at hand."""

    policy: Policy = field(default_factory=Policy)
    replaced: Replacements = field(default_factory=dict)
    sensors: Sensors = field(default_factory=Sensors)
    contexts: Lookup = lambda ids: [{} for _ in ids]
    topology: Callable[[], Topology] = Topology  # few machines need it, so it is read when asked


@dataclass(frozen=True, slots=True)
class Signal:
    """A fault as one series shows it. Times are seconds; `effect` is a difference of log speeds."""

    kind: Kind
    nodes: list[str]
    effect: float
    since: float | None = None
    until: float | None = None
    before: float | None = None  # the last result before it began, if one was seen
    through: float | None = None  # its last bad result; when a gradual change was complete
    doubt: float = 0.0  # how far off the date of a change may be
    strength: float = CERTAIN  # the log odds against chance, for accusations of single nodes
    occasions: int = 0  # that show it, for accusations of single nodes
    causes: list[Cause] = field(default_factory=list)
    clues: Clues = field(default_factory=Clues)
    part: str = ""
    of_parts: int = 1  # how many parts of the node were judged
    switch: str | None = None
    rack: str | None = None
    node_class: str = ""
    against: Literal["peers", "past"] = "peers"
    peers: int = 0
    reference: float | None = None  # a slow node's own healthy level, relative to its peers
    everywhere: bool = False  # a change that reached its whole class
    void: bool = False  # its results are 0
    replaced: bool = False  # it ended with a replacement, and not with a good result
    extremes: tuple[float, float] | None = None  # a group's least and largest effect
    reboot_interval: float | None = None
    # The nodes behind a slow switch; those in every run of a spell; the suspects to split off next.
    members: list[str] = field(default_factory=list)
    is_split: bool = False  # it is one run of a split, and sound if its `effect` is 0


@dataclass(frozen=True, slots=True)
class Call:
    """What the policy made of a node's result at `time`, knowing only the results up to then."""

    node: str
    time: float
    state: Literal["drain", "repaired", "clear"]
    since: float = 0.0
    effect: float = 0.0
    occasions: int = 0
    peers: int = 0
    paired: bool = False


@dataclass(slots=True)
class Detections:
    """What detectors add to. `probed` is when a probe with enough results last ran, and its pace.

    `calls` hold each node's drain, if it stands, and its latest repair. `topology` is the digest of
    the one that results of many nodes were placed by.
    """

    signals: list[Signal] = field(default_factory=list)
    standings: pl.DataFrame = field(default_factory=STANDINGS.to_frame)
    calls: list[Call] = field(default_factory=list)
    probed: tuple[float, float] | None = None
    topology: str | None = None
