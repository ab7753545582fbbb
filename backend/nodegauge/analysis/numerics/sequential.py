"""Evidence that accumulates over a run of observations, as the log odds against chance."""

import math

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Mask

# About one run in a hundred is disturbed, and few lose more than a tenth. That counts as so many
# observations, which matters only while there are few real ones.
USUAL_DISTURBED = 0.01
USUAL_DEPTH = 0.1
USUAL_WEIGHT = 100
# However calm the record, a disturbance is never taken to be rarer than this share of the usual.
CALMEST = 1 / 3
# A chance nearer to 1 would make one good observation count for too much.
LARGEST_CHANCE = 0.9


class Tail:
    """The share of healthy observations that fall more than a given depth below their level."""

    def __init__(self, deviations: Floats) -> None:
        self._count = len(deviations)
        self._low = np.sort(deviations[deviations < 0])

    def chance(self, depth: float) -> float:
        usual = USUAL_DISTURBED * USUAL_DEPTH / max(depth, USUAL_DEPTH)
        seen = int(np.searchsorted(self._low, -depth))
        return max((seen + USUAL_WEIGHT * usual) / (self._count + USUAL_WEIGHT), CALMEST * usual)


def share_of(hits: float, trials: float) -> float:
    """How often something happens, drawn towards the usual share of disturbances."""
    return (hits + USUAL_WEIGHT * USUAL_DISTURBED) / (trials + USUAL_WEIGHT)


def log_odds(bad: Mask, chances: Floats | float) -> float:
    """The likelihood ratio of "bad this often" to "bad by these chances", as a logarithm."""
    share = float(bad.mean())
    chances = np.minimum(chances, LARGEST_CHANCE)
    if share <= np.mean(chances):
        return 0.0
    good = (math.log1p(-share) if share < 1 else 0) - np.log1p(-chances)
    return float(np.sum(np.where(bad, math.log(share) - np.log(chances), good)))


def best_stretch(scores: Floats) -> tuple[int, int]:
    """The start and end of the stretch with the highest sum: where Page's CUSUM peaks."""
    sums = np.concatenate([[0.0], np.cumsum(scores)])
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return int(np.argmin(sums[: end + 1])), end


def bridged(mask: Mask, gap: int) -> Mask:
    """The mask with holes of up to `gap` filled."""
    here = np.arange(len(mask))
    last = np.maximum.accumulate(np.where(mask, here, -len(mask) - gap))
    following = np.minimum.accumulate(np.where(mask, here, 2 * len(mask) + gap)[::-1])[::-1]
    return np.asarray(following - last <= gap + 1)
