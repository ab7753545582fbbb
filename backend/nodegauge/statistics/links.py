"""Pair results as a matrix of switches."""

import polars as pl

from nodegauge.analysis.numerics.robust import median
from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import Link, Links
from nodegauge.statistics import weighted

PAIR_KEYS = ("peer", "switch", "peer_switch")
# A matrix wider than this cannot be read.
MOST_ENDS = 64
# Of each link: enough to outvote a disturbed run, few enough to show a fault of last week.
LATEST_RESULTS = 3


def _worst_ends(cells: pl.DataFrame) -> pl.Series:
    """Half for being slow throughout, and half for having the slowest single links."""
    ends = cells.unpivot(["source", "target"], index="deviation", value_name="end")
    scores = ends.group_by("end").agg(usual=pl.median("deviation"), worst=pl.min("deviation"))
    place = pl.min_horizontal(pl.col("usual").rank(), pl.col("worst").rank())
    return scores.sort(place, "end")["end"]


def links(series: Series, sample: pl.DataFrame) -> Links | None:
    pairs = sample.rename({f"context.{key}": key for key in PAIR_KEYS}).drop_nulls(["node", "peer"])
    # A receiver's switch that the result does not name is known from when it was a sender.
    senders = pairs.drop_nulls("switch").unique("node", keep="first")
    of_peer = pl.col("peer").replace_strict(
        senders["node"], senders["switch"], default=None, return_dtype=pl.String
    )
    ends = pairs.select(
        "time", "value", source="switch", target=pl.coalesce("peer_switch", of_peer)
    )
    ends = ends.drop_nulls()
    by_switch = ends["source"].n_unique() > 1
    if not by_switch:
        ends = pairs.select("time", "value", source="node", target="peer")
    if ends.is_empty():
        return None
    ends = ends.sort("time", "value").group_by("source", "target").tail(LATEST_RESULTS)
    centre = median(ends["value"].to_numpy())
    cells = ends.group_by("source", "target").agg(results=pl.len(), median=pl.median("value"))
    deviation = weighted.deviation(cells["median"].to_numpy(), centre, series.better)
    worst = _worst_ends(cells.with_columns(deviation=deviation))
    kept = worst.head(MOST_ENDS).to_list()
    cells = cells.filter(pl.col("source").is_in(kept), pl.col("target").is_in(kept))
    found = [Link(*row) for row in cells.sort("source", "target").iter_rows()]
    return Links(series, "switch" if by_switch else "node", len(worst), centre, found)
