"""Columns such as `cores` or `compiler`: a node's state, or the setting that a study swept."""

import polars as pl

from nodegauge.formats.tables.sheet import Sheet


def swept(sheet: Sheet, columns: list[int], node: int | None, time: int | None) -> set[int]:
    """The columns in which most nodes have several values. Without nodes, all rows are one's.

    With a `time`, a value that gives way to the next for good is an update and not a sweep.
    """
    if not columns:
        return set()
    wanted = {"node": node, "time": time} | {str(at): at for at in columns}
    parts = [
        pl.DataFrame(
            {name: cells.columns[at] for name, at in wanted.items() if at is not None}
        ).unique(maintain_order=True)
        for cells in sheet.batches()
    ]
    if not parts:
        return set()
    several = []
    for at in columns:
        cells = pl.col(str(at)).drop_nulls()
        varies = cells.n_unique() > 1
        if time is not None:
            returns = cells.rle_id().n_unique() > cells.n_unique()
            at_once = pl.struct("time", str(at)).n_unique() > pl.col("time").n_unique()
            varies &= returns | at_once
        several.append(varies.alias(str(at)))
    rows: pl.DataFrame = pl.concat(parts)
    nodes = rows.select(several) if node is None else rows.group_by("node").agg(several)
    return {at for at in columns if 2 * nodes[str(at)].sum() > nodes.height}
