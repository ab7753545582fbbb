"""The jobs that ran during a spell, by how well each fits it in time and place."""

from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.neighbours.record import Record
from nodegauge.analysis.numerics.robust import Floats, Ints

# A job counts this much less if it shares no switch with the probe, and again if it has one node,
# which hardly loads a network. Routes are adaptive, so a distant job is not ruled out.
ELSEWHERE = 0.5
# The place is looked up for so many of those that fit best in time.
PLACED = 100


@dataclass(frozen=True, slots=True)
class RankedJobs:
    """Rows of the record's jobs, the best first."""

    jobs: Ints
    fit: Floats
    shares: dict[int, bool]


def rank(record: Record, spell: int, is_network: bool) -> RankedJobs:
    start, end = record.spells[spell].tolist()
    began, ended = (record.jobs[name].to_numpy() for name in ("began", "ended"))
    jobs = np.flatnonzero((began <= record.time[end - 1]) & (ended >= record.time[start]))
    first, last, size = record.first[jobs], record.last[jobs], record.jobs["size"].to_numpy()[jobs]
    common = np.minimum(last, end) - np.maximum(first, start)
    fit = common / (last - first + end - start - common)
    score, shares = fit * np.where(is_network & (size == 1), ELSEWHERE, 1), dict[int, bool]()
    if any(places := record.places[start:end]):
        score *= ELSEWHERE
        for at in np.lexsort((-size, -score))[:PLACED].tolist():
            own = record.places_of(int(jobs[at]))
            near = np.mean([not own.isdisjoint(there) for there in places if there])
            score[at] *= 1 + (1 / ELSEWHERE - 1) * near
            shares |= {int(jobs[at]): bool(near)} if own else {}
    order = np.lexsort((-size, -score))
    return RankedJobs(jobs[order], fit[order], shares)
