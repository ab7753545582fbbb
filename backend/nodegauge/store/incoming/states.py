"""A node's state is stored once, and not in the context of each of its runs."""

import hashlib
import json
from uuid import UUID

import polars as pl
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.state import LASTING_KEYS
from nodegauge.store.tables.measurements import states

# Contexts are compact JSON of texts, in which a quote after a comma can only begin a key.
_MEMBER = rf''',"(?:{"|".join(LASTING_KEYS)})":"(?:[^"\\]|\\.)*"'''


def set_apart(connection: Connection, runs: pl.DataFrame) -> pl.DataFrame:
    """The runs with the digest of their `state`, which is stored, and a `context` without it."""
    if not runs["context"].str.contains_any([f'"{key}":' for key in LASTING_KEYS]).any():
        return runs
    members = "," + runs["context"].str.strip_prefix("{")
    state = members.str.extract_all(_MEMBER).list.join("")
    digests = {
        text: str(UUID(bytes=hashlib.sha256(text.encode()).digest()[:16]))
        for text in state.unique().sort()
        if text
    }
    if rows := [
        {"digest": d, "keys": json.loads(f"{{{text[1:]}}}")} for text, d in digests.items()
    ]:
        connection.execute(insert(states).on_conflict_do_nothing(), rows)
    return runs.with_columns(
        context="{" + members.str.replace_all(_MEMBER, "").str.strip_prefix(","),
        state=state.replace_strict(digests, default=None, return_dtype=pl.String),
    )
