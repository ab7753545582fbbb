"""Which results count, as SQL. `m` is a measurement, and `r` a run.

An excluded result counts nowhere. A busy one is drawn, but says nothing of its node.
"""

from nodegauge.model.busy import BUSY_WORDS


def included(row: str) -> str:
    """OFFSET 0 keeps it to one probe of an index for each row, whatever the planner believes."""
    return f"""(NOT EXISTS (SELECT FROM exclusions) OR NOT EXISTS (
        SELECT FROM exclusions x
        WHERE x.node_id = {row}.node_id AND x.time = {row}.time OFFSET 0))"""


INCLUDED = included("m")
# What a node did by itself: beside no other work, and with no peer.
OF_THE_NODE = f"""({included("r")} AND NOT r.context ? 'peer'
    AND lower(coalesce(r.context ->> 'busy', '')) NOT IN {BUSY_WORDS})"""
