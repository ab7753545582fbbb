"""The applications, or single jobs, whose runs account for spells beyond chance.

A spell's fit with an application is the share of results that it and the runs touching it have in
common. That is held against the fit that the spell would have had at any other time, which gives a
ratio whose mean by chance is 1; it always is 1 for an application that always runs. The ratios of
all spells multiply to an e-value, and the candidates share one budget of false names.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy.special import logsumexp

from nodegauge.analysis.neighbours.record import Record
from nodegauge.analysis.numerics.robust import Floats, Ints, Mask
from nodegauge.analysis.observations.results import DAY, HOUR

# By Markov's inequality an innocent is named on at most this share of machines. In simulation it
# is far fewer.
FALSE_NAMES = 0.1
# A run accounts for a spell only if it covers this share of it, and fits it this well.
COVERS, LEAST_FIT = 0.5, 0.25
# Fits count by these powers: the first allows for loose edges, the second rewards exact ones.
POWERS = np.array([3, 12])
# The shares of all spells that one application may have caused. It may also have caused just one.
SHARES = np.array([0.2, 0.6, 0.95])
# Jobs and congestion both follow the working day, so a spell is also moved only to about the same
# hour of other days. Not so if this share of an application's own time lies in spells.
SAME_HOURS, MOSTLY = 2 * HOUR, 0.6
# This share of the budget is for one odd run of an application that is harmless otherwise.
SINGLE_JOBS = 0.1
# Nobody is named while another would account for the same spells within these log odds.
RIVALS_WITHIN = 2.0
# So many jobs are tried for each spell, those that fit it best.
TRIED = 20


@dataclass(frozen=True, slots=True)
class Culprit:
    """`jobs` are rows of the record's, and `spells` the positions of those that they cover."""

    jobs: Ints
    spells: list[int]


@dataclass(slots=True)
class _Candidate:
    """`ratios` has a row for each way to interfere, and a column for each spell."""

    jobs: Ints
    weight: float
    ratios: Floats
    covers: Mask
    odds: float = field(default=0.0)


def _running(record: Record, jobs: Ints) -> Mask:
    size = len(record.time) + 1
    steps = np.bincount(record.first[jobs], minlength=size)
    steps -= np.bincount(record.last[jobs], minlength=size)
    return np.asarray(np.cumsum(steps)[:-1] > 0)


def _running_beside(record: Record, jobs: Ints) -> Mask:
    """Where one of the jobs shared a switch with the probe."""
    beside = np.zeros(len(record.time), dtype=bool)
    for job in jobs[record.last[jobs] > record.first[jobs]].tolist():
        own, during = record.places_of(job), slice(record.first[job], record.last[job])
        beside[during] |= [not own.isdisjoint(places) for places in record.places[during]]
    return beside


def _ratios(record: Record, running: Mask) -> tuple[Floats, Mask]:
    """For each spell, how much better it fits than by chance, and whether it is covered."""
    here, (starts, ends) = np.arange(len(running)), record.spells.T
    sums = np.concatenate([[0], np.cumsum(running)])
    # How far the run at each result reaches before it, and beyond it.
    back = (here - 1 - np.maximum.accumulate(np.where(running, -1, here))) * running
    ahead = (
        np.minimum.accumulate(np.where(running, len(here), here)[::-1])[::-1] - here - 1
    ) * running

    def fits(start: Ints, length: Ints | int) -> Floats:
        union = length + back[start] + ahead[start + length - 1]
        return np.asarray((sums[start + length] - sums[start]) / union)

    inside = sums[ends] - sums[starts]
    covers, ratios = inside >= COVERS * (ends - starts), np.zeros(len(starts))
    observed, is_mostly = fits(starts, ends - starts), inside.sum() >= MOSTLY * running.sum()
    for spell in np.flatnonzero(covers & (observed >= LEAST_FIT)).tolist():
        start, length = int(starts[spell]), int(ends[spell] - starts[spell])
        elsewhere = fits(here[: len(here) - length + 1], length)
        worth = np.where(elsewhere >= LEAST_FIT, elsewhere, 0) ** POWERS[:, None]
        usual = worth.mean(axis=1)
        if not is_mostly:
            later = (record.time[: len(elsewhere)] - record.time[start] + SAME_HOURS) % DAY
            usual = np.maximum(usual, worth[:, later <= 2 * SAME_HOURS].mean(axis=1))
        ratios[spell] = np.mean(worth[:, start] / usual)
    return ratios, covers


def _log_e_value(ratios: Floats) -> float:
    some = np.log1p(SHARES[:, None, None] * (ratios - 1)).sum(axis=2)
    with np.errstate(divide="ignore"):
        ways = np.vstack([some, np.log(ratios.mean(axis=1))])
    return float(logsumexp(ways)) - math.log(ways.size)


def _weights(sizes: Floats) -> Floats:
    """Half of the budget is shared evenly, and half by size: more nodes make more traffic."""
    return np.asarray((1 / len(sizes) + sizes / sizes.sum()) / 2)


def _candidate(record: Record, jobs: Ints, weight: float) -> _Candidate:
    """It may congest the whole network, or only the switches that it is on."""
    running = _running(record, jobs)
    ratios, covers = _ratios(record, running)
    ways = [ratios]
    if any(record.places) and not np.array_equal(near := _running_beside(record, jobs), running):
        ways.append(_ratios(record, near)[0])
    return _Candidate(jobs, weight, np.array(ways), covers)


def _candidates(record: Record, ranked: list[Ints]) -> list[_Candidate]:
    jobs = record.jobs.with_row_index().filter(record.last > record.first)
    if not jobs.height:
        return []
    nameless = pl.when(pl.col("name").is_null()).then("index").alias("alone")
    groups = jobs.group_by("name", nameless, maintain_order=True).agg("index", pl.mean("size"))
    weights = (1 - SINGLE_JOBS) * _weights(groups["size"].to_numpy())
    tried = pl.Series(np.concatenate([best[:TRIED] for best in ranked]), dtype=pl.UInt32)
    wanted = groups["index"].list.eval(pl.element().is_in(tried.implode())).list.any()
    found, of_several = [], set[int]()
    for at in wanted.arg_true():
        own = groups["index"][at].to_numpy().astype(np.int64)
        found.append(_candidate(record, own, float(weights[at])))
        of_several.update(own.tolist() if len(own) > 1 else ())
    alone = np.zeros(record.jobs.height)
    alone[jobs["index"].to_numpy()] = SINGLE_JOBS * _weights(jobs["size"].to_numpy().astype(float))
    for job in sorted({int(best[0]) for best in ranked if len(best)} & of_several):
        found.append(_candidate(record, np.array([job]), float(alone[job])))
    return found


def find_culprits(record: Record, ranked: list[Ints]) -> list[Culprit]:
    """`ranked` has each spell's jobs, the best first. Whoever is named takes its spells away."""
    known = np.flatnonzero(record.spells[:, 0] < record.spells[:, 1])
    if not len(known):
        return []
    record = replace(record, spells=record.spells[known])
    candidates, found = _candidates(record, [ranked[spell] for spell in known]), []
    left = np.ones(len(known), dtype=bool)
    while candidates and left.any():
        for one in candidates:
            one.odds = _log_e_value(one.ratios[:, left]) + math.log(one.weight)
        best, *candidates = sorted(candidates, key=lambda one: -one.odds)
        if best.odds < -math.log(FALSE_NAMES):
            break
        taken = best.covers & left
        is_disputed = any(
            one.odds > best.odds - RIVALS_WITHIN
            and np.sum(one.covers & taken) > COVERS * taken.sum()
            and not np.isin(one.jobs, best.jobs).any()
            for one in candidates
        )
        if not is_disputed:
            found.append(Culprit(best.jobs, known[taken].tolist()))
        left &= ~taken
    return found
