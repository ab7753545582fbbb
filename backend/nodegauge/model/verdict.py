"""What to do about each node, the policy that decides it, and what it would have decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import accumulate
from typing import Literal, Self

from nodegauge.model.diagnosis import Diagnosis, OddKey
from nodegauge.model.errors import Refused
from nodegauge.model.times import day_text, span_text

VerdictName = Literal["good", "watch", "drain", "unknown"]
VERDICTS: tuple[VerdictName, ...] = ("good", "watch", "drain", "unknown")

MOST_OCCASIONS = 12
LONGEST_SPACING = 7 * 86400
# No finding is smaller.
LEAST_LOSS = 0.02
NEVER_MEASURED = "It has never been measured by itself."


@dataclass(frozen=True, slots=True)
class Policy:
    """A machine's settings. Results less than `spacing` seconds apart are one occasion."""

    smallest_loss: float = 0.06
    occasions: int = 4
    spacing: float = 3600.0

    def __post_init__(self) -> None:
        if not LEAST_LOSS <= self.smallest_loss < 1:
            raise Refused(f"the smallest loss is from {LEAST_LOSS:.0%} to under 100%, as in 6%")
        if not 2 <= self.occasions <= MOST_OCCASIONS:
            raise Refused(f"a drain takes 2 to {MOST_OCCASIONS} occasions: one test proves nothing")
        if not 1 <= self.spacing <= LONGEST_SPACING:
            raise Refused("the spacing of occasions is from a second to a week, as in 1h")

    @property
    def text(self) -> str:
        loss, apart = round(self.smallest_loss * 100, 6), span_text(self.spacing)
        return f"a loss of {loss:g}% or more on {self.occasions} occasions, at least {apart} apart"


@dataclass(frozen=True, slots=True)
class Verdict:
    """`judged_at` is the node's latest result that could be judged, `measured_at` its latest."""

    machine: str
    node: str
    verdict: VerdictName
    since: datetime | None
    reason: str
    measured_at: datetime | None = None
    judged_at: datetime | None = None
    good_until: datetime | None = None  # without new results it is unknown from then on
    retest: bool = False  # whether one more occasion could change the verdict
    diagnosis: Diagnosis | None = None
    differences: list[OddKey] = field(default_factory=list)  # of its state from its class's

    def at(self, now: datetime) -> Self:
        if self.verdict != "good" or self.good_until is None or now <= self.good_until:
            return self
        reason = "Its results are too old."
        if self.judged_at:
            reason = (
                f"Not measured in everything lately; last judged on {day_text(self.judged_at)}."
            )
        return replace(self, verdict="unknown", since=self.good_until, reason=reason)


@dataclass(frozen=True, slots=True)
class Drain:
    """A spell in which a node's verdict would have been `drain`; `until` is None if it still is."""

    machine: str
    node: str
    time: datetime
    until: datetime | None
    reason: str


def most_at_once(drains: Sequence[Drain]) -> int:
    """How many nodes these drains keep out at their peak, which `max_share` must allow."""
    steps = [(one.time, 1) for one in drains] + [(one.until, -1) for one in drains if one.until]
    return max(accumulate(step for _, step in sorted(steps)), default=0)


@dataclass(frozen=True, slots=True)
class Replay:
    """`node_years` adds up each node's time from its first dated result to its last."""

    drains: list[Drain]
    node_years: float


@dataclass(frozen=True, slots=True)
class StoredReplay:
    """The server's latest replay. It is `current` until results or the policy change."""

    machine: str
    drains: list[Drain]
    node_years: float
    policy: Policy
    made_at: datetime | None  # None until the first one is done
    current: bool
