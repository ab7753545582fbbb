"""Quantiles of a sample whose rows may each stand for many results."""

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.model.statistics import Quantiles
from nodegauge.model.units import Better

SHARES = np.array([0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1])

# True of a result that belongs to exactly one node.
ONE_NODE = ~pl.col("node").str.contains(r"[\[,]")


def group_quantiles(values: Floats, weights: Floats, groups: Ints, shares: Floats) -> Floats:
    """A row of quantiles for each of the groups 0, 1, ..., none of which is empty.

    With weights of 1 they are numpy's.
    """
    order = np.argsort(values)
    order = order[np.argsort(groups[order], kind="stable")]
    totals = np.bincount(groups, weights)
    # Each value stands at the middle of the ranks that it covers.
    ranks = np.cumsum(weights[order]) - (weights[order] + 1) / 2
    ends = np.cumsum(np.bincount(groups))
    first, last = ranks[np.r_[0, ends[:-1]], None], ranks[ends - 1, None]
    wanted = (np.cumsum(totals) - totals)[:, None] + shares * (totals[:, None] - 1)
    return np.asarray(np.interp(np.clip(wanted, first, last), ranks, values[order]))


def quantiles(values: Floats, weights: Floats | None = None) -> Quantiles:
    weights = np.ones(len(values)) if weights is None else weights
    row = group_quantiles(values, weights, np.zeros(len(values), np.int64), SHARES)[0]
    return Quantiles(*row.tolist())


def median(sample: pl.DataFrame) -> float:
    """The median of the results that a sample stands for. Each result counts once."""
    return quantiles(sample["value"].to_numpy(), sample["weight"].to_numpy()).p50


def evened(sample: pl.DataFrame) -> pl.DataFrame:
    """Rows that each stand for as many results, for methods that know no weights."""
    reached = (pl.col("weight").cum_sum() / pl.col("weight").max()).floor()
    return sample.filter(reached > reached.shift(fill_value=0))


def deviation(values: Floats, centre: float, better: Better) -> Floats:
    """The change in speed against the centre, as in findings: twice the time is -0.5."""
    over, under = (centre, values) if better == "lower" else (values, centre)
    with np.errstate(all="ignore"):
        change = np.asarray((over - under) / np.abs(under), np.float64)
    return np.clip(np.where(np.asarray(under) == 0, 0, change), -1e30, 1e30)
