"""What uptime costs in cache mode, and how often to reboot."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nodegauge.analysis.numerics.robust import MEDIAN_ERROR, Floats, group_medians, robust_sd
from nodegauge.model.units import Better

# The loss of the typical node at which a reboot is due.
TOLERATED_LOSS = 0.05
FEWEST_RESULTS = 12
MOST_CLASSES, FEWEST_IN_CLASS = 16, 4
# The oldest class must be this many times as old as the youngest.
LEAST_RANGE = 1.5
# The time constants that are tried: so many, between these multiples of the oldest uptime.
CONSTANTS, SHORTEST, LONGEST = 40, 0.01, 10.0
# A loss is clear if it is so many standard errors, and at least this large.
CLEAR_SDS, CLEAR_LOSS = 5.0, 0.01


@dataclass(frozen=True, slots=True)
class LossPoint:
    """The median and the fitted loss near one uptime (seconds), as shares of the fresh level."""

    uptime: float
    loss: float
    fitted: float


@dataclass(frozen=True, slots=True)
class UptimeLoss:
    """The fit loss = limit * (1 - exp(-uptime / time_constant)).

    `reboot_interval` is the uptime, in seconds, at which the typical node has lost 5%; None if
    that does not happen within the uptimes seen. `clear` says that the loss is beyond the noise.
    """

    fresh: float
    limit: float
    time_constant: float
    reboot_interval: float | None
    clear: bool
    points: list[LossPoint]

    def at(self, uptime: Floats) -> Floats:
        return -self.limit * np.expm1(-uptime / self.time_constant)


def loss_against_uptime(
    uptimes: ArrayLike, values: ArrayLike, better: Better = "higher"
) -> UptimeLoss | None:
    """Fit the medians of equally filled uptime classes. None with too few results or uptimes."""
    uptime, value = np.asarray(uptimes, np.float64), np.asarray(values, np.float64)
    usable = np.isfinite(uptime) & np.isfinite(value) & (uptime >= 0) & (value > 0)
    uptime, value = uptime[usable], value[usable]
    if len(uptime) < FEWEST_RESULTS:
        return None
    speed = 1 / value if better == "lower" else value
    wanted = min(len(uptime) // FEWEST_IN_CLASS, MOST_CLASSES)
    edges = np.quantile(uptime, np.linspace(0, 1, wanted + 1)[1:-1])
    group = np.unique(np.searchsorted(edges, uptime), return_inverse=True)[1]
    classes = int(group.max()) + 1
    x, y = group_medians(uptime, group, classes), group_medians(speed, group, classes)
    if x[-1] < LEAST_RANGE * x[0] or x[-1] == x[0]:
        return None
    counts = np.bincount(group)

    # For a given time constant the model is a line. A constant below the youngest class would
    # invent a fresh level that nobody measured.
    tried = np.geomspace(max(x[0], SHORTEST * x[-1]), LONGEST * x[-1], CONSTANTS)
    constants = tried if classes > 2 else x[-1:]
    shapes = -np.expm1(-x / constants[:, None])
    shape_means, mean = shapes @ counts / len(uptime), float(y @ counts) / len(uptime)
    centred = shapes - shape_means[:, None]
    spans = centred**2 @ counts
    slopes = centred @ (counts * (y - mean)) / spans
    best = int(np.argmax(slopes**2 * spans))
    constant, slope = float(constants[best]), float(slopes[best])
    fresh = mean - slope * float(shape_means[best])
    if not 0 < fresh < math.inf:
        return None
    limit = -slope / fresh
    error = MEDIAN_ERROR * robust_sd(speed - y[group]) / math.sqrt(spans[best])
    clear = -slope > CLEAR_SDS * error and limit * float(shapes[best, -1]) > CLEAR_LOSS
    interval = None
    if clear and limit > TOLERATED_LOSS:
        due = -constant * math.log1p(-TOLERATED_LOSS / limit)
        interval = due if due <= uptime.max() else None
    rows = np.column_stack([x, 1 - y / fresh, limit * shapes[best]]).tolist()
    level = 1 / fresh if better == "lower" else fresh
    return UptimeLoss(level, limit, constant, interval, clear, [LossPoint(*row) for row in rows])
