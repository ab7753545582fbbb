"""Among levels that should be alike: the best well-supported one, and whether there are two."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from nodegauge.analysis.numerics.robust import Floats, Mask, median, robust_sd
from nodegauge.analysis.numerics.segments import prefix_sums

# The best level must be reached by this share of all, and by at least two.
SUPPORT = 0.2
# Healthy levels differ by a lasting 1 to 2%. A few cannot show that by themselves, so the figure
# counts as this many further ones.
USUAL_SPREAD = 0.015
USUAL_SPREAD_WEIGHT = 10
# The widest lasting spread of like hardware. What is beyond it and the noise is faults.
WIDEST_SPREAD = 0.15
# A level belongs to the healthy ones unless it is less likely than this among them.
BELONGING = 5e-4
# Fewer steps between repeats tell nothing of the noise.
FEWEST_JUMPS = 3
MOST_ROUNDS = 60
LEAST_CHANCE = 1e-40

# Halves of one normal population lie 2.4 of their own spreads apart, and small ones by chance
# more. Two populations need this, plus the second figure over the root of their number.
POPULATIONS_APART = 3.3, 14.0
# The smaller population is at most so many times as wide as the larger, or this share of the gap.
WIDER, NARROW = 2.0, 1 / 8
# The middle of the gap is at most this full, against the centre of the thinner population.
FULLEST_GAP = 0.75


@dataclass(frozen=True, slots=True)
class Healthy:
    """The healthy levels: their centre, the spread to expect of one more, and its freedom."""

    centre: float
    sd: float
    freedom: int

    def reach(self, strength: float, extra_variance: Floats | float = 0.0) -> Floats:
        """How far below the centre one falls at these log odds against it."""
        sds = -special.stdtrit(self.freedom, math.exp(-strength))
        return np.asarray(sds * np.sqrt(self.sd**2 + extra_variance))

    def strength(self, level: float) -> float:
        chance = float(special.stdtr(self.freedom, (level - self.centre) / self.sd))
        return -math.log(max(chance, LEAST_CHANCE))


def healthy_among(levels: Floats, noise: float = 0.0, most_noise: float = math.inf) -> Healthy:
    """Start at the best well-supported level, and take in what is within reach until none is.

    So faults beyond a gap stay out however many they are, and a long tail without a gap comes in
    and widens the spread. `noise` is the error of one level, and `most_noise` the most that repeats
    allow it to be. There must be two levels or more.
    """
    ordered = np.sort(levels)
    anchor = float(ordered[-1 - max(1, int(SUPPORT * len(ordered))) * (len(ordered) > 2)])
    ordered = ordered - anchor
    sums, squares = prefix_sums(ordered), prefix_sums(ordered**2)
    prior = USUAL_SPREAD**2 + noise**2

    def scatter(low: int, high: int, centre: float) -> float:
        total = float(sums[high] - sums[low])
        return max(
            float(squares[high] - squares[low]) - centre * (2 * total - centre * (high - low)), 0
        )

    def spread(squared: float, count: int) -> float:
        pooled = (squared + USUAL_SPREAD_WEIGHT * prior) / (count - 1 + USUAL_SPREAD_WEIGHT)
        return math.sqrt(max(pooled, squared / max(count - 1, 1)) * (1 + 1 / count))

    centre, sd, freedom, low, high = 0.0, math.sqrt(prior), USUAL_SPREAD_WEIGHT, 0, 0
    for _ in range(MOST_ROUNDS):
        reach = -float(special.stdtrit(freedom, BELONGING)) * sd
        inside = ordered.searchsorted([centre - reach, centre + reach]).tolist()
        if inside == [low, high]:
            break
        low, high = inside
        centre = float(ordered[(low + high - 1) // 2] + ordered[(low + high) // 2]) / 2
        sd, freedom = spread(scatter(low, high, centre), high - low), high - low - 1
        freedom += USUAL_SPREAD_WEIGHT
    # Only the lower side matters for an accusation, and it may be the wider.
    lower = 2 * scatter(low, (low + high) // 2, centre)
    widest = math.hypot(WIDEST_SPREAD, max(noise, most_noise))
    return Healthy(anchor + centre, min(max(sd, spread(lower, high - low)), widest), freedom)


def most_noise(jumps: Floats) -> float:
    """A bound on the noise of one result, from the steps between repeats, of suspects too."""
    if len(jumps) < FEWEST_JUMPS:
        return math.inf
    return math.sqrt(float(np.mean(jumps**2)) / 2)


def two_groups(levels: Floats, fewest: int) -> Mask | None:
    """The lower of two tight groups with a clear gap between them, each of at least `fewest`."""
    count = len(levels)
    if count < 2 * fewest:
        return None
    ordered = np.sort(levels)
    # A few wild levels beyond either group must not become a group themselves.
    trimmed = np.clip(ordered, ordered[fewest // 2], ordered[-1 - fewest // 2])
    sizes = np.arange(fewest, count - fewest + 1)
    sums = np.cumsum(trimmed - trimmed.mean())[sizes - 1]
    cut = int(sizes[np.argmax(sums**2 / (sizes * (count - sizes)))])
    low, high = ordered[:cut], ordered[cut:]
    gap = median(high) - median(low)
    spreads = robust_sd(low), robust_sd(high)
    larger, smaller = spreads if cut > count / 2 else spreads[::-1]
    needed = POPULATIONS_APART[0] + POPULATIONS_APART[1] / math.sqrt(count)
    spread = math.sqrt((cut * spreads[0] ** 2 + (count - cut) * spreads[1] ** 2) / count)
    if gap <= needed * spread or smaller > max(WIDER * larger, NARROW * gap):
        return None

    def near(level: float) -> int:
        return int(np.sum(np.abs(levels - level) < NARROW * gap))

    middle = (median(high) + median(low)) / 2
    thin = near(middle) <= FULLEST_GAP * min(near(median(low)), near(median(high)))
    return levels < middle if thin else None
