"""The statistics of series that the API answers with and the dashboard draws.

Values are in base units. A `deviation` or `effect` is the relative change in speed, so
negative means worse.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nodegauge.model.catalogue import Series
from nodegauge.model.units import Better


@dataclass(frozen=True, slots=True)
class Result:
    time: datetime
    node: str | None
    value: float


@dataclass(frozen=True, slots=True)
class Quantiles:
    min: float
    p01: float
    p05: float
    p25: float
    p50: float
    p75: float
    p95: float
    p99: float
    max: float


@dataclass(frozen=True, slots=True)
class Distribution:
    """`shares` of the results lie between consecutive `edges`, and `outliers` beyond the bulk.

    Unless it is `exact`, the quantiles come from a stratified sample of each day.
    """

    series: Series
    results: int
    exact: bool
    quantiles: Quantiles
    robust_cv: float | None
    edges: list[float]
    shares: list[float]
    outliers: list[Result]


@dataclass(frozen=True, slots=True)
class Source:
    """The spread that belongs to the node, part, boot, day or run, and its share of the variance.

    `cv` is a standard deviation of the logarithms, with every outlier in it.
    """

    name: str
    cv: float
    share: float


@dataclass(frozen=True, slots=True)
class Spread:
    """`results` are the positive ones that were used: all of them if it is `exact`."""

    series: Series
    results: int
    sources: list[Source]
    exact: bool = True


@dataclass(frozen=True, slots=True)
class Interval:
    time: datetime
    results: int
    quantiles: Quantiles
    min_node: str | None
    max_node: str | None


@dataclass(frozen=True, slots=True)
class Hour:
    """An hour of the week, in UTC. Monday is weekday 0."""

    weekday: int
    hour: int
    results: int
    median: float


@dataclass(frozen=True, slots=True)
class Timeline:
    """`step` is the length of an interval, in seconds."""

    series: Series
    results: int
    quantiles: Quantiles
    step: int
    intervals: list[Interval]
    week: list[Hour]


@dataclass(frozen=True, slots=True)
class Passage:
    """The results that went through one switch in the interval that begins at `time`."""

    switch: str
    time: datetime
    results: int
    median: float


@dataclass(frozen=True, slots=True)
class SwitchTimeline:
    """Of `switches` at a `height` above the leaves, the slowest; `heights` says how many there are.

    It rests on the latest `results`, whose `median` is given. `step` is in seconds.
    """

    series: Series
    height: int
    heights: int
    switches: int
    results: int
    median: float
    step: int
    passages: list[Passage]


@dataclass(frozen=True, slots=True)
class Level:
    """A node's latest result; that of its worst `part`, if it has sockets, devices or cores."""

    node: str
    time: datetime
    value: float
    deviation: float
    part: str | None = None


@dataclass(frozen=True, slots=True)
class Ranking:
    """Each node's latest result, worst first, of the results from `since` on."""

    series: Series
    since: datetime
    median: float
    robust_cv: float | None
    levels: list[Level]


@dataclass(frozen=True, slots=True)
class UptimeClass:
    uptime: float
    median: float
    fitted: float


@dataclass(frozen=True, slots=True)
class Aged:
    node: str | None
    uptime: float
    value: float


@dataclass(frozen=True, slots=True)
class Reboot:
    """A node's last result before a reboot and its first after, taken at `time`."""

    node: str
    time: datetime
    before: float
    after: float


@dataclass(frozen=True, slots=True)
class UptimeEffect:
    """What uptime costs. `loss` is that of the oldest class; None if it is within the noise.

    `reboot_interval` is the uptime at which the typical node has lost 5%.
    """

    series: Series
    fresh: float | None
    loss: float | None
    reboot_interval: float | None
    reboot_gain: float | None
    classes: list[UptimeClass]
    results: list[Aged]
    reboots: list[Reboot]


@dataclass(frozen=True, slots=True)
class Link:
    source: str
    target: str
    results: int
    median: float


@dataclass(frozen=True, slots=True)
class Links:
    """Pair results between switches, or nodes if no switch is known. Of many `ends`, the worst."""

    series: Series
    between: Literal["switch", "node"]
    ends: int
    median: float
    links: list[Link]


@dataclass(frozen=True, slots=True)
class Point:
    """The results at one value of the swept key. `tags` are those that move along with it.

    Many values of a context key are put in classes. `x` is then the middle value of its `span`.
    """

    x: str
    number: float | None
    tags: dict[str, str]
    results: int
    quantiles: Quantiles
    per_watt: float | None = None
    ideal: float | None = None
    efficiency: float | None = None
    span: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Fit:
    """value = slope * x + intercept, or with the square root of x."""

    form: Literal["linear", "sqrt"]
    slope: float
    intercept: float
    r_squared: float


@dataclass(frozen=True, slots=True)
class Split:
    ranks: int
    threads: int
    gain_over_worst: float


@dataclass(frozen=True, slots=True)
class Curve:
    """Results that differ in one key alone, and what follows from them.

    `best_split` is the best ranks x threads among this curve and those that differ only in these.
    `left_out` counts the results of its series that lack the key, or have one of its rarest values.
    Unless it is `exact`, it comes from a sample.
    """

    machine: str
    benchmark: str
    metric: str
    unit: str
    better: Better
    origin: str | None
    tags: dict[str, str]
    points: list[Point]
    half_bandwidth_size: float | None = None
    saturation: int | None = None
    fit: Fit | None = None
    best_split: Split | None = None
    left_out: int = 0
    exact: bool = True


@dataclass(frozen=True, slots=True)
class Ratio:
    """The median `value` over the median `against_value`, with a 95% interval given repeats.

    `unlike` names the tags in which the two series differ although nobody asked for it.
    """

    series: Series
    against: Series
    unlike: list[str]
    value: float
    against_value: float
    results: int
    against_results: int
    ratio: float
    low: float | None
    high: float | None
    effect: float
    verdict: Literal["better", "worse", "different", "unclear"]


@dataclass(frozen=True, slots=True)
class Difference:
    """The usual value of a context key on either side."""

    key: str
    value: str | None
    against_value: str | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """`ratios` starts with each metric's main series, and may hold fewer than all `pairs`.

    `undefined` of the rest have no ratio, since a median is not positive.
    """

    pairs: int
    ratios: list[Ratio]
    context: list[Difference]
    undefined: int = 0


@dataclass(frozen=True, slots=True)
class PartResult:
    time: datetime
    part: str | None
    value: float


@dataclass(frozen=True, slots=True)
class ContextChange:
    time: datetime
    key: str
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class History:
    """One node in one series. A reboot's time is that of the boot if the uptime is known."""

    series: Series
    results: list[PartResult]
    reboots: list[datetime]
    changes: list[ContextChange]


@dataclass(frozen=True, slots=True)
class SensorHistory:
    """A node's sensor beside a series: its worst part at each time, and the fleet's median."""

    name: str
    unit: str
    node: list[tuple[datetime, float]]
    fleet: list[tuple[datetime, float]]


@dataclass(frozen=True, slots=True)
class Reading:
    """A node's level in a series, beside the median level that so many `nodes` had then."""

    series: Series
    time: datetime
    value: float
    fleet: float
    deviation: float
    part: str | None = None
    nodes: int = 0
