"""The shape of a series, its outliers, and where its spread comes from."""

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import MAD_TO_SD, Floats, Ints
from nodegauge.model.catalogue import PART_KEYS, Series
from nodegauge.model.statistics import Distribution, Result, Spread
from nodegauge.statistics import weighted
from nodegauge.statistics.variability import sources

BINS = 48
# Tukey's fence for results that are "far out", in interquartile ranges.
FENCE = 3
# With no more results than this there is no shape to show, and each is listed.
FEW_RESULTS = 12
MOST_OUTLIERS = 120

SPREAD_KEYS = ("boot_id", *PART_KEYS)


def apart(values: Floats, most: int) -> Ints:
    """Indexes of about `most` values, such that every other lies right beside one of them.

    Half of the places are spaced by value and half by its logarithm, to suit either kind of axis.
    """
    if len(values) <= most:
        return np.arange(len(values))
    order = np.argsort(values)
    kept = [order[-1:]]
    for position in (values[order] / 2, np.log(np.maximum(values[order], 1e-300))):
        places = (position - position[0]) / (np.ptp(position) or 1) * (most // 2 - 1)
        kept.append(order[np.unique(places.astype(np.int64), return_index=True)[1]])
    return np.unique(np.concatenate(kept))


def distribution(series: Series, sample: pl.DataFrame) -> Distribution:
    values, weights = sample["value"].to_numpy(), sample["weight"].to_numpy()
    marks = weighted.quantiles(values, weights)
    results = round(weights.sum())
    scatter = MAD_TO_SD * weighted.quantiles(np.abs(values - marks.p50), weights).p50
    robust_cv = scatter / abs(marks.p50) if marks.p50 and results >= 3 else None

    reach = FENCE * (marks.p75 - marks.p25)
    bulk = (values >= min(marks.p05, marks.p25 - reach)) & (
        values <= max(marks.p95, marks.p75 + reach)
    )
    edges: list[float] = []
    shares: list[float] = []
    if results <= FEW_RESULTS:
        bulk[:] = False
    elif np.ptp(values[bulk]) > 1e-9 * np.abs(values[bulk]).max():
        # Bins that hold a handful each would show noise as shape.
        bins = min(BINS, round(2 * len(values) ** 0.4))
        counts, limits = np.histogram(values[bulk], bins, weights=weights[bulk])
        edges, shares = limits.tolist(), (counts / weights.sum()).tolist()

    beyond = sample.filter(~bulk).select("time", "node", "value")
    shown = beyond[apart(beyond["value"].to_numpy(), MOST_OUTLIERS)].sort("value")
    outliers = [Result(*row) for row in shown.iter_rows()]
    exact = results == len(values)
    return Distribution(series, results, exact, marks, robust_cv, edges, shares, outliers)


def spread(series: Series, sample: pl.DataFrame) -> Spread:
    """A job's hostlist is no node."""
    positive = sample.filter(pl.col("value") > 0)
    parts = pl.concat_str(
        [pl.col(f"context.{key}").fill_null("") for key in PART_KEYS], separator=" "
    )
    labels = positive.select(
        node=pl.when(weighted.ONE_NODE).then("node").fill_null("").rank("dense"),
        boot=pl.col("context.boot_id").fill_null("").rank("dense"),
        day=pl.col("time").dt.epoch("d"),
        part=parts.rank("dense"),
    )
    found = sources(positive["value"].to_numpy(), *(column.to_numpy() for column in labels))
    return Spread(series, positive.height, found, sample["weight"].max() == 1)
