"""A probe's results by the switches or groups that they went through, over time."""

import polars as pl

from nodegauge.analysis.observations.topology import Topology, members
from nodegauge.model.catalogue import Series
from nodegauge.model.statistics import Passage, SwitchTimeline
from nodegauge.statistics.timeline import step_for

# More rows and columns than these cannot be read.
MOST_SWITCHES, MOST_INTERVALS = 40, 100


def by_switch(
    series: Series, sample: pl.DataFrame, topology: Topology, height: int
) -> SwitchTimeline | None:
    """`sample` has time, value, node, peer, switch and peer_switch. None without two switches."""
    ends = sample["node", "peer", "switch", "peer_switch"].fill_null("").rows()
    topology = topology.with_spans((node, *named) for node, peer, *named in ends if not peer)
    crossed = {end: topology.crossed((*members(end[0]), end[1]), *end[2:]) for end in set(ends)}
    paths = set().union(*crossed.values())
    levels = [
        {path[-1 - up] for path in paths if len(path) > up}
        for up in range(max(map(len, paths), default=0))
    ]
    if not (heights := sum(len(level) > 1 for level in levels)):
        return None
    height = min(height, heights - 1)
    through = [sorted({p[-1 - height] for p in crossed[end] if len(p) > height}) for end in ends]
    seconds = sample["time"].dt.epoch("s").to_numpy()
    step = step_for(int(seconds.max() - seconds.min()), MOST_INTERVALS)
    cells = (
        sample.select(
            "value",
            switch=pl.Series(through, dtype=pl.List(pl.String)),
            time=pl.from_epoch(pl.Series(seconds // step * step)).dt.replace_time_zone("UTC"),
        )
        .explode("switch")
        .drop_nulls("switch")
        .group_by("switch", "time")
        .agg(results=pl.len(), median=pl.median("value"))
    )
    means = cells.group_by("switch").agg(pl.mean("median"))
    slowest = means.sort("median", "switch", descending=series.better == "lower")["switch"]
    kept = cells.filter(pl.col("switch").is_in(slowest.head(MOST_SWITCHES).implode()))
    passages = [Passage(*row) for row in kept.sort("switch", "time").iter_rows()]
    centre = sample.select(pl.median("value")).item()
    found = height, heights, len(slowest), sample.height, centre, step
    return SwitchTimeline(series, *found, passages)
