"""A long series falls into blocks of occasions, so that new results cost a bounded amount.

A window is three blocks, and shares its last with the next. Where a block ends depends only on
its own results, so later ones never move it.
"""

from collections.abc import Callable

import numpy as np

from nodegauge.analysis.observations.results import Results

BLOCKS = 3
# A block holds so many occasions of each unit. In a large class it holds fewer, to stay near
# USUAL_BLOCK, but always enough to confirm a fault and to see it end.
MOST_PER_UNIT, FEWEST_PER_UNIT = 34, 12
SMALLEST_BLOCK, USUAL_BLOCK = 7_000, 100_000
# A guard for memory, in results. It takes over 30,000 units, or many results an hour, to reach it.
MOST_RESULTS = 400_000
# Rows are read with this much to spare, and again with this many times as many if that fell short.
SPARE, GROWTH = 1.1, 1.5

# The first so many results at or after a time, in order of time, with all that tie with the last.
Reader = Callable[[float, int], Results]


def read_window(
    read: Reader, start: float, expected: int, spacing: float
) -> tuple[Results, int, int]:
    """Results from `start` on, where the window's last block begins, and where that ends."""
    wanted = round(SPARE * max(expected, BLOCKS * SMALLEST_BLOCK))
    while True:
        rows = read(start, wanted)
        edges = [0]
        for _ in range(BLOCKS):
            edges.append(edges[-1] + _block_size(rows[edges[-1] :], spacing))
        if edges[-1] < len(rows) or len(rows) < wanted:
            return rows, edges[-2], edges[-1]
        wanted = round(max(GROWTH * len(rows), SPARE * BLOCKS * edges[1]))


def _block_size(rows: Results, spacing: float) -> int:
    if len(rows) <= SMALLEST_BLOCK:
        return len(rows)
    names, time = rows.runs.names, rows.time
    size = SMALLEST_BLOCK
    while size < len(rows):
        size = int(np.searchsorted(time, time[size - 1], "right"))
        block = rows[:size]
        # Lists of nodes are judged as one probe. Each of its results counts, as each pair does.
        single, whole = names.single[block.node], block.lag == 0
        unit = ((block.node * len(names.parts) + block.part) * single)[whole]
        alone = (single & (rows.runs.peer[block.at] == 0))[whole]
        slot = ((block.time - time[0]) // spacing).astype(np.int64)[whole][alone]
        keys = np.sort(unit[alone] * (int(slot.max(initial=0)) + 1) + slot)
        occasions = int(np.count_nonzero(np.diff(keys, prepend=-1)) + np.sum(~alone))
        units = int(np.count_nonzero(np.diff(np.sort(unit), prepend=-1)))
        per_unit = min(max(USUAL_BLOCK // max(units, 1), FEWEST_PER_UNIT), MOST_PER_UNIT)
        needed = max(units * per_unit, SMALLEST_BLOCK)
        if occasions >= needed or size >= MOST_RESULTS:
            return size
        size = min(max(size * needed // max(occasions, 1), size + 1), MOST_RESULTS)
    return len(rows)
