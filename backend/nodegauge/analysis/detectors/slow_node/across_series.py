"""Slow nodes that no series shows alone: small losses that agree, and results with other tags."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import polars as pl

from nodegauge.analysis.faults import Sighting
from nodegauge.analysis.numerics.levels import healthy_among
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.occasions import outlasts_disturbance
from nodegauge.analysis.observations.references import gap_limit
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import CERTAIN, Signal
from nodegauge.model.finding import Cause
from nodegauge.model.verdict import LEAST_LOSS

# Tags that say what a run got, when it asked for all cores or for huge pages.
OBTAINED_TAGS = ("threads", "ranks", "ranks_per_node", "page_size", "working_set", "vector_path")
# A node has left a series once most of its peers have a result this many paces later than its own.
MISSED = 0.75
FEWEST_POOLED = 2


def pooled(
    every: Sequence[JudgedSeries], standings: pl.DataFrame, needed: float, named: Collection[str]
) -> Iterator[Sighting]:
    """Each node's mean over the series of one resource, against the same means of its class.

    The spread of those means says how far the series really are independent.
    """
    resources = pl.Series(
        [s.resource if s.quantity == "speed" else None for s in every], dtype=pl.String
    )
    rows = standings.with_columns(resource=resources.gather(standings["series"]))
    rows = rows.filter("judged").drop_nulls(["resource", "lasting"])
    for group in rows.partition_by("resource", "node_class"):
        count = group["series"].n_unique()
        nodes = group.group_by("node").agg(pl.mean("lasting"), pl.len()).sort("node")
        nodes = nodes.filter(2 * pl.col("len") > count)
        if count < FEWEST_POOLED or nodes.height < FEWEST_PEERS:
            continue
        healthy = healthy_among(nodes["lasting"].to_numpy())
        limit = healthy.centre - max(float(gap_limit(healthy, needed)), LEAST_LOSS)
        behind = nodes.filter(pl.col("lasting") < limit, ~pl.col("node").is_in(list(named)))
        for row in group.join(behind, on="node", how="semi").iter_rows(named=True):
            if row["deviation"] < -LEAST_LOSS / 2:
                yield Sighting(
                    every[row["series"]], _signal(row, row["deviation"], nodes.height - 1)
                )


def _signal(row: dict[str, float | str], effect: float, peers: int) -> Signal:
    first, time = (None if row[key] is None else float(row[key]) for key in ("first", "time"))
    occasions = int(row["occasions"])
    return Signal(
        "slow-node",
        [str(row["node"])],
        effect,
        first,
        through=time,
        occasions=occasions,
        peers=peers,
    )


def strays(
    every: Sequence[JudgedSeries], standings: pl.DataFrame, spacing: float
) -> Iterator[Sighting]:
    """Nodes whose results went into another series than their class's, against that class."""
    families = defaultdict(list)
    for index, series in enumerate(every):
        asked = sorted(item for item in series.tags.items() if item[0] not in OBTAINED_TAGS)
        families[series.benchmark, series.metric, series.unit, *asked].append(index)
    family = {
        index: members[0] for members in families.values() for index in members if members[1:]
    }
    rows = standings.filter(pl.col("series").is_in(list(family))).drop_nulls("speed")
    # A test of each socket by itself is no test of the whole node that got fewer cores.
    by_part = pl.col("weak_part").is_not_null().mean().over("series") > 1 / 2
    rows = rows.with_columns(
        by_part=by_part, family=pl.col("series").replace_strict(family, return_dtype=pl.Int64)
    )
    rows = rows.filter(pl.len().over("family", "by_part", "node_class") > FEWEST_PEERS)
    for group in rows.partition_by("family", "by_part", "node_class"):
        sizes = dict(group.group_by("series").len().sort("series").iter_rows())
        main = max(sizes, key=sizes.__getitem__)
        if sizes[main] >= FEWEST_PEERS:
            yield from _left(every, group, main, sizes, spacing)


def _left(
    every: Sequence[JudgedSeries],
    group: pl.DataFrame,
    main: int,
    sizes: dict[int, int],
    spacing: float,
) -> Iterator[Sighting]:
    home = group.filter(series=main)
    last_home = dict(home.select("node", "time").iter_rows())
    level, tolerance, time, pace = home.select(
        (pl.col("speed") - pl.col("deviation")).median(),
        pl.col("tolerance", "time", "pace").median(),
    ).row(0)
    away = group.filter(pl.col("series") != main).sort("time", "speed").unique("node", keep="last")
    for row in away.sort("node").iter_rows(named=True):
        before, effect = last_home.get(row["node"]), row["speed"] - level
        if row["node"] not in last_home:
            left = sizes[row["series"]] < FEWEST_PEERS
        else:
            left = bool(before and row["time"] and 2 * sizes[row["series"]] < sizes[main])
            left = left and row["time"] > before and time - before > max(MISSED * pace, spacing)
        if not left or effect > -tolerance:
            continue
        usual, got = every[main].tags, every[row["series"]].tags
        since = row["first"] and max(row["first"], before or 0)
        lasts = outlasts_disturbance(since or math.nan, row["time"] or math.nan, spacing)
        sure = lasts and row["occasions"] > 1
        yield Sighting(
            every[row["series"]],
            Signal(
                "slow-node" if sure else "suspect-node",
                [row["node"]],
                effect,
                since,
                before=before,
                through=row["time"],
                strength=CERTAIN * sure,
                occasions=int(row["occasions"]),
                causes=[
                    Cause(key, usual.get(key), got.get(key))
                    for key in OBTAINED_TAGS
                    if usual.get(key) != got.get(key)
                ],
                peers=len(last_home.keys() - {row["node"]}),
            ),
        )
