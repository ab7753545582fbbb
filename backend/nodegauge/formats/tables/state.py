"""Columns such as `cores` or `power_cap`: a node's state, or the setting that a study swept."""

from dataclasses import replace

import polars as pl

from nodegauge.formats.tables.header import TAG_PREFIX, Header, plain_name
from nodegauge.formats.tables.sheet import Sheet
from nodegauge.model.state import LASTING_KEYS, READINGS

# A table's `processes` are its ranks.
_READ = frozenset(READINGS) - {"processes"}


def with_state(header: Header, sheet: Sheet) -> Header:
    """State is context. A column is a tag after all if most nodes have several values in it.

    Without nodes there is no state, and `tag.cores` is always a tag.
    """
    told = {
        key: at
        for key, at in header.tags.items()
        if key in (*LASTING_KEYS, *_READ) and key not in header.context
        if not plain_name(sheet.header[at]).startswith(TAG_PREFIX)
    }
    if not told or "node" not in header.fields:
        return header
    columns = {"node": header.fields["node"], **told}
    rows = pl.concat(
        pl.DataFrame({key: cells.columns[at] for key, at in columns.items()}).unique()
        for cells in sheet.batches()
    )
    several = rows.group_by("node").agg(pl.all().drop_nulls().n_unique() > 1)
    state = {k: at for k, at in told.items() if k in _READ or 2 * several[k].sum() <= len(several)}
    tags = {key: at for key, at in header.tags.items() if key not in state}
    return replace(header, tags=tags, context=header.context | state)
