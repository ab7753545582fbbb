"""A series, and the scale on which its values are compared."""

import math
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Mask, median
from nodegauge.model.measurement import keys_text
from nodegauge.model.traits import Quantity, Resource
from nodegauge.model.units import Better

# Trailing zeros may be chance, so a value is taken to have at least this many digits.
FEWEST_DIGITS = 2
# With more digits than this, rounding is far below any noise.
MOST_DIGITS = 4
_LARGEST_LOG = 700


@dataclass(frozen=True, slots=True)
class JudgedSeries:
    benchmark: str
    metric: str
    unit: str
    tags: dict[str, str]
    better: Better
    resource: Resource
    quantity: Quantity
    origin: str | None = None

    @classmethod
    def of(cls, row: object) -> "JudgedSeries":
        """From anything that has these fields."""
        return cls(*(getattr(row, name) for name in cls.__slots__))

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.benchmark, self.metric, self.unit, keys_text(self.tags)

    @property
    def judged(self) -> bool:
        """A sensor only explains, except for the clock: work follows it. In a sweep of
        the clock, a node is slowed on purpose."""
        if self.tags.get("purpose") == "clock-sweep":
            return False
        return self.better != "neither" and (self.quantity != "sensor" or self.unit == "Hz")

    @property
    def narrows(self) -> bool:
        """Only suspects have it, and only while they are. It names a part, and accuses nobody."""
        return self.tags.get("purpose") == "narrowing"

    @property
    def is_shared(self) -> bool:
        """Whether other nodes' work reaches what it exercises."""
        return self.resource in ("network", "storage")

    @property
    def is_own(self) -> bool:
        return self.resource in ("processor", "memory", "gpu")

    @property
    def feels_memory(self) -> bool:
        return self.resource in ("memory", "application")

    @property
    def in_cache_mode(self) -> bool:
        return self.tags.get("memory_mode") in ("cache", "hybrid")

    def speed(self, values: Floats) -> Floats:
        """Values on a scale where more is better and differences are relative; else not finite.

        Jitter is a share of the run time already: from 0.1% to 0.3% costs 0.2%, not threefold.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log1p(values) if self.quantity == "jitter" else np.log(values)
        return -logs if self.better == "lower" else logs

    def value(self, speeds: Floats) -> Floats:
        logs = np.clip(-speeds if self.better == "lower" else speeds, -_LARGEST_LOG, _LARGEST_LOG)
        return np.expm1(logs) if self.quantity == "jitter" else np.exp(logs)

    def is_void(self, values: Floats) -> Mask:
        """A rate or a run time of 0 is no measurement, but a test that failed."""
        possible = self.quantity == "jitter" or (self.better == "lower" and self.unit != "s")
        return (values <= 0) & (not possible)

    def rounding(self, values: Floats) -> float:
        """The step between the values that could have been written, as a difference of speeds."""
        typical = median(values)
        if not 0 < typical < math.inf or self.quantity == "jitter":
            return 0.0
        digits = math.ceil(math.log10(typical))
        steps = [10.0 ** (digits - kept) for kept in range(FEWEST_DIGITS, MOST_DIGITS + 1)]
        whole_seconds = [1.0] if self.unit == "s" and steps[0] < 1 <= typical else []
        tried = np.array(whole_seconds + steps)
        with np.errstate(all="ignore"):
            multiples = values / tried[:, None]
            fitting = tried[np.abs(multiples - np.rint(multiples)).max(axis=1) < 1e-6]
        return math.log1p(fitting[0] / typical) if len(fitting) else 0.0
