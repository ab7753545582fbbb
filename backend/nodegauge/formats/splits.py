"""Tags that part results which belong together, so that a slow node has nothing to stand beside."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from nodegauge.formats.tables import vocabulary
from nodegauge.model.columns import flag
from nodegauge.model.errors import quoted

# As many as the analysis needs to judge a node by its peers, and by its past.
PEERS, OCCASIONS = 3, 4
_METRIC = ["machine", "benchmark", "metric", "unit"]


def split_warnings(batches: Iterable[pl.DataFrame]) -> Iterator[str]:
    spans = [pl.col("first").min(), pl.col("last").max()]
    parts = [
        batch.filter(~pl.col("node").str.contains(r"[\[,]"))
        .group_by(*_METRIC, "tags", "node")
        .agg(first=pl.col("time").min(), last=pl.col("time").max())
        for batch in batches
    ]
    rows = pl.concat(parts).group_by(*_METRIC, "tags", "node").agg(spans)
    rows = rows.filter(pl.col("tags").n_unique().over(_METRIC) > 1).with_columns(
        peers=pl.len().over(*_METRIC, "tags"), has_past=pl.col("first") < pl.col("last")
    )
    of_node = [*_METRIC, "node"]
    rows = rows.with_columns(
        alone=(pl.col("node").n_unique().over(_METRIC) >= PEERS)
        & (pl.col("peers").max().over(of_node) < PEERS),
        new=(pl.col("first").n_unique().over(of_node) >= OCCASIONS)
        & ~pl.col("has_past").any().over(of_node),
    )
    left: dict[tuple[str, str], set[str]] = defaultdict(set)
    troubled = rows.filter((pl.col("alone") | pl.col("new")).any().over(_METRIC))
    for _, metric in troubled.group_by(_METRIC):
        for key, lack, node in _blamed(metric):
            left[key, lack].add(node)
    for (key, lack), nodes in sorted(left.items()):
        others = f" and {len(nodes) - 1:,} more" * (len(nodes) > 1)
        yield (
            f"the tag {quoted(key)} leaves {quoted(min(nodes))}{others} without {lack}; if it does "
            f"not change what is measured, give {flag(key, 'context')}, or name it context.{key}"
        )


def _blamed(metric: pl.DataFrame) -> Iterator[tuple[str, str, str]]:
    """Each tag, what it takes away, and from which node."""
    tags = {text: json.loads(text) for text in metric["tags"].unique()}
    for key in {key for one in tags.values() for key in one}:
        values = {text: one.get(key, "") for text, one in tags.items()}
        rows = metric.with_columns(value=pl.col("tags").replace_strict(values))
        rare = pl.col("node").n_unique().over("value") < PEERS
        for node in rows.filter(rare & pl.col("alone"))["node"].unique():
            yield key, "peers", node
        # A sweep through sizes or threads takes its time, and is no history.
        if vocabulary.SETTINGS.isdisjoint(key.split("_")):
            once = (pl.col("first").n_unique().over("node", "value") == 1).all().over("node")
            for node in rows.filter(once & pl.col("new"))["node"].unique():
                yield key, "a past", node
