"""A node's new results against its stored bands, ahead of its machine's next whole judgment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.wording import series_name
from nodegauge.model.verdict import Policy, Verdict


@dataclass(frozen=True, slots=True)
class NewResult:
    """The worst part of a node in a series. It is `plain` if its context holds no news.

    `expected` and `limit` are the node's band, if it has one.
    """

    series: JudgedSeries
    time: datetime
    value: float
    expected: float | None
    limit: float | None
    plain: bool


def _loss(one: NewResult) -> float:
    """How much slower than expected it is, if it lies beyond its band."""
    value, expected, limit = one.series.speed(np.array([one.value, one.expected, one.limit]))
    return -math.expm1(value - expected) if value < limit else 0.0


def _has_band(one: NewResult) -> bool:
    return one.limit is not None and not one.series.is_void(np.array([one.value]))[0]


def glance(
    verdict: Verdict, results: Sequence[NewResult], policy: Policy, now: datetime
) -> tuple[Verdict, bool]:
    """The verdict for now, and whether the whole judgment may change more than figures in it.

    Only `good` is renewed or taken away here. The rest takes a look at the whole class.
    """
    newest = max(one.time for one in results)
    last = verdict.measured_at
    if last is None or min(one.time for one in results) < last:
        return verdict, True
    judged = [one for one in results if one.series.judged]
    is_good = verdict.at(now).verdict == "good" and all(one.plain for one in results)
    if not is_good or not all(map(_has_band, judged)):
        return replace(verdict, measured_at=newest), True
    renewed = replace(
        verdict, measured_at=newest, judged_at=newest if judged else verdict.judged_at
    )
    if not (worst := max(judged, key=_loss, default=None)) or not _loss(worst):
        return renewed, False
    # The best of an occasion counts, so a good result of the same one clears it.
    if (worst.time - last).total_seconds() < policy.spacing:
        return renewed, True
    reason = (
        f"Its latest result is {_loss(worst):.0%} slower than expected in "
        f"{series_name(worst.series)}, and is not confirmed."
    )
    watched = replace(renewed, verdict="watch", since=worst.time, reason=reason, retest=True)
    return replace(watched, good_until=None), True
