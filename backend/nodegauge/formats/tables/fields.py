"""The columns that say where and when a row was measured, and in what unit."""

import re
from collections.abc import Iterator, Sequence

from nodegauge.formats.tables import vocabulary
from nodegauge.formats.tables.header import OF_THE_VALUE, unit_of_value
from nodegauge.formats.tables.source import SourceColumn
from nodegauge.model import units
from nodegauge.model.columns import Use

_FIRST_SPREADSHEET_DAY = 20_000  # in 1954; a smaller number under "date" is none


def by_name(columns: Sequence[SourceColumn]) -> Iterator[tuple[SourceColumn, Use]]:
    """Candidates, the best first. In a user's own table, `time` may be a result."""
    named = {column.plain: column for column in reversed(columns)}
    for role, spellings in vocabulary.FIELD_NAMES.items():
        for column in (named[name] for name in spellings if name in named):
            if column.is_ours or _fits(role, column, set(named)):
                yield column, Use(role)
    for column in columns:
        unit = unit_of_value(column.written)
        if column.plain in OF_THE_VALUE:
            yield column, Use(column.plain)
        elif column.is_ours and (unit or column.plain == "value"):
            yield column, Use("result", unit=unit)


def _fits(role: str, column: SourceColumn, beside: set[str]) -> bool:
    seen = column.seen
    if role == "time":
        is_clock = all(re.match(r"\d\d?:\d\d", cell) for cell in seen.cells)
        return seen.are_times or (is_clock and "date" in beside)
    if role == "node":  # 1, 2, 4, 8 are counts
        counts = (n.is_integer() and int(n).bit_count() == 1 for n in seen.numbers)
        return seen.kind != "number" or not all(counts)
    if role == "machine" and seen.are_nodes:
        return not beside.isdisjoint(vocabulary.FIELD_NAMES["node"])
    if role == "date":
        is_serial = min(seen.numbers, default=0) > _FIRST_SPREADSHEET_DAY
        return is_serial if seen.kind == "number" else seen.kind != "text"
    return not seen.are_figures or set(seen.cells) == {"1"}


def named_as_ends(columns: Sequence[SourceColumn]) -> Iterator[tuple[SourceColumn, SourceColumn]]:
    """Columns such as `src` and `dst`, or `host1` and `host2`."""
    ends = {
        re.sub(r"_?(host_?name|node_?name|node|host)_?", "", column.plain): column
        for column in columns
        if column.plain
    }
    return ((ends[a], ends[b]) for a, b in vocabulary.PAIRS if a in ends and b in ends)


def pairs(columns: Sequence[SourceColumn]) -> Iterator[tuple[SourceColumn, SourceColumn]]:
    """The ends that surely hold nodes."""
    for near, far in named_as_ends(columns):
        cells = near.seen.cells + far.seen.cells
        # Bare numbers are ranks or GPUs, and words without one are such as "host" and "device".
        name = "[A-Za-z]" if re.search("node|host", near.plain + far.plain) else r"[A-Za-z].*\d"
        is_device = any(re.fullmatch(r"(?i)(gpu|cpu|numa|cuda).?\d", cell) for cell in cells)
        if cells and not is_device and all(re.match(rf"{name}|\d+\.\d+\.", c) for c in cells):
            yield near, far


def by_cells(columns: Sequence[SourceColumn]) -> Iterator[tuple[SourceColumn, Use]]:
    for column in columns:
        name, seen = column.heading.name, column.seen
        is_stamp = re.search(r"stamp|epoch|date|start|^ts$|^when$|unix", name)
        if seen.kind == "date" or (is_stamp and seen.are_times):
            yield column, Use("time")
        elif seen.kind != "text":
            continue
        elif (
            name in vocabulary.MORE_NODE_NAMES
            or seen.are_pairs
            or (name in vocabulary.MAY_NAME_NODES and seen.are_nodes)
        ):
            yield column, Use("node")
        elif (not name or name.endswith(("_unit", "_units"))) and all(
            units.conversion(cell).known for cell in seen.cells
        ):
            yield column, Use("unit", name.rpartition("_")[0])
