"""Finding the tables among rows of cells: their headers, their units, and the titles above them."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nodegauge.formats.over_limit import OverLimit
from nodegauge.formats.tables import vocabulary
from nodegauge.formats.tables.headings import heading, is_unit
from nodegauge.formats.tables.numbers import Mark
from nodegauge.formats.tables.samples import NO_RESULT, is_figure, kind_of
from nodegauge.formats.tables.sheet import Cells, Sheet, check_cell_count, rows_per_batch

# These rows are all in memory at once. A larger CSV is one table, and is read piece by piece.
MOST_ROWS = 200_000
_MOST_CELLS = 20 * MOST_ROWS
MOST_TABLES = 100
_LONGEST_HEADING = 120
_MOST_ROWS_BETWEEN = 5  # from a header down to the first figure
SECTION = "section"


class Row(NamedTuple):
    """`known` is what the container can tell. A `heading` stands above the titles that follow."""

    line: int
    cells: list[str]
    known: Literal["", "header", "body", "title", "heading", "broken"] = ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass
class Table:
    header: list[str] | None
    line: int  # the last one above its rows
    title: str
    rows: list[Row] = field(default_factory=list)


def within_limit(rows: Iterable[Row], before: int = 0) -> Iterator[Row]:
    cells = 0
    for count, row in enumerate(rows, start=before):
        cells += len(row.cells)
        if count >= MOST_ROWS or cells > _MOST_CELLS:
            raise OverLimit(f"such a table may have {MOST_ROWS:,} rows; save it as CSV")
        yield row


def _is_data(row: Row) -> bool:
    return row.known == "body" or (not row.known and any(map(is_figure, row.cells)))


def _has_numbers_as_headings(row: Row) -> bool:
    """As in `size,1,2,4,8` above a column for each number of threads."""
    first, *rest = row.cells
    counts = [int(cell) for cell in rest if cell.isdecimal() and len(cell) < 19]
    ascends = len(counts) == len(rest) > 1 and counts == sorted(set(counts))
    return ascends and kind_of(first)[0] in ("text", "empty") and not first[-1:].isdigit()


def _may_head(row: Row, data: Row) -> bool:
    filled = row.filled
    is_wide = len(filled) >= max(1, len(data.filled) - 1, 2 * (len(data.filled) > 2))
    is_wide |= 3 * len(filled) >= 2 * len(data.filled) and len(row.cells) >= len(data.cells)
    has_room = len(row.cells) >= len(_trimmed(data.cells)) - 1 and len(row.cells) > 1
    is_title = len(filled) == 1 and bool(row.cells[0])
    is_short = all(len(cell) <= _LONGEST_HEADING for cell in filled)
    return is_wide and has_room and is_short and not is_title and not _is_like(row, data)


def _is_like(row: Row, data: Row) -> bool:
    """A run that failed has no figure, but a node or a date where the next run has one."""
    if sum(bool(re.fullmatch(r"(?i)(node|host|n)[012]", cell)) for cell in row.cells) > 1:
        return False  # the headings of a pair's ends
    return any(
        all(map(vocabulary.is_node_name, cells)) or all(kind_of(c)[0] == "date" for c in cells)
        for cells in zip(row.cells, data.cells, strict=False)
    )


def _is_under_whole_header(above: list[Row], at: int) -> bool:
    """A header that is ruled off goes on below the rule only where it spans columns."""
    known = next((row for row in reversed(above[:at]) if row.known), None)
    if not known or known.known != "header" or not above[at].cells[0]:
        return False
    return len(set(known.filled)) == len(known.cells)


def _trimmed(cells: list[str]) -> list[str]:
    return list(itertools.dropwhile(lambda cell: not cell, reversed(cells)))[::-1]


def _are_units(row: Row) -> bool:
    cells = [cell.lstrip("#").strip(" ()[]") for cell in row.filled]
    return bool(cells) and 3 * sum(map(is_unit, cells)) > 2 * len(cells)


def _header(
    above: list[Row], data: Row, current: Table | None
) -> tuple[list[str], int, int] | None:
    """The header among the rows of text above a row of data, and its first and last of them."""
    for at in reversed(range(max(0, len(above) - _MOST_ROWS_BETWEEN), len(above))):
        row = above[at]
        before = above[at - 1] if at and above[at - 1].line == row.line - 1 else None
        if before and _are_units(row) and (before.known == "header" or _may_head(before, data)):
            pairs = itertools.zip_longest(before.cells, row.cells, fillvalue="")
            cells = [
                f"{name} ({unit.strip('#()[] ')})" if name and unit.strip("#") else name or unit
                for name, unit in pairs
            ]
            return cells, at - 1, at
        if row.known == "header" or (not row.known and _may_head(row, data)):
            if not row.known and current and current.header and not _is_new(row, current):
                continue
            if not row.known and _is_under_whole_header(above, at):
                continue
            if before and len(set(row.filled)) < len(row.filled) and len(before.filled) > 1:
                groups = itertools.accumulate(before.cells, _or_last)
                pairs = itertools.zip_longest(groups, row.cells, fillvalue="")
                return [f"{group} {name}".strip() for group, name in pairs], at - 1, at
            return row.cells, at, at
    return None


def _or_last(last: str, cell: str) -> str:
    return cell or last


def _is_new(row: Row, table: Table) -> bool:
    """Whether a row of text amid a table is a header, and not a run that failed."""
    filled = row.filled
    if len(set(filled)) < len(filled) or not NO_RESULT.isdisjoint(filled):
        return row.cells == table.header
    follows_gap = row.line > table.rows[-1].line + 1
    shares = not set(filled).isdisjoint(table.header or ())
    names = (cell for cell in filled[1:] if not re.match(r"[~≈<>]?[\d.,]+[ –-]", cell))
    return follows_gap or shares or any(heading(cell).unit for cell in names)


def tables(rows: Iterable[Row]) -> list[Table]:
    found: list[Table] = []
    above: list[Row] = []
    chapter = ""

    def keep(rest: list[Row]) -> None:
        if found:
            found[-1].rows += [
                r for r in rest if r.known == "broken" or (not r.known and r.filled[1:])
            ]

    for row in (row for row in rows if row.filled):
        is_first = not found or not found[-1].header
        if not _is_data(row) or (
            is_first
            and not row.known
            and not _header(above, row, None)
            and _has_numbers_as_headings(row)
        ):
            above.append(row)
            continue
        if not above and found:
            found[-1].rows.append(row)
            continue
        chapters = [one.cells[0] for one in above if one.known == "heading"]
        current = found[-1] if found and not chapters else None
        header, start, end = _header(above, row, current) or (None, len(above), len(above))
        titles = [one.filled[0] for one in above[:start] if _is_title(one)]
        chapter = chapters[-1] if chapters else chapter
        if above and above[start - 1].known == "heading":
            titles = []
        title = ": ".join(filter(None, [chapter, *titles[-1:]])).strip("#=-*: ")[:100]
        keep(above[:start])
        runs = [one for one in above[end + 1 :] if above[start].known or _is_like(one, row)]
        if header or not current or titles:
            line = (runs[0].line - 1 if runs else above[-1].line) if header else row.line - 1
            same = current.header if current else None
            found.append(Table(header or same, line, title))
        keep([one._replace(known="") for one in runs])
        found[-1].rows.append(row)
        above = []
    keep(above)
    return found


def _is_title(row: Row) -> bool:
    is_alone = not row.known and len(row.filled) == 1 and bool(row.cells[0])
    return row.known == "title" or is_alone


def header_for(table: Table) -> list[str]:
    """A heading for each column. R writes none above the names of its rows."""
    widths = [len(_trimmed(row.cells)) for row in table.rows[:50] if row.known != "broken"]
    if not table.header:
        return [""] * max(widths, default=0)
    header = _trimmed(table.header)
    has_row_names = all(width == len(header) + 1 for width in widths)
    has_row_names &= header == table.header and table.rows[0].cells[0] == "1"
    return ["", *header] if has_row_names else table.header


def _unfolded(table: Table) -> Table:
    """A long list of nodes may stand in blocks side by side, each under the same headings."""
    header = table.header or []
    starts = [at for at, name in enumerate(header) if name and name == header[0]]
    blocks = [slice(*ends) for ends in itertools.pairwise([*starts, len(header)])]
    names = {tuple(_trimmed(header[block])) for block in blocks}
    if len(blocks) < 2 or len(names) > 1 or len(one := list(names.pop())) < 2:
        return table
    if vocabulary.NODE_WORDS.isdisjoint(word for name in one for word in heading(name).words):
        return table
    rows = (
        row._replace(cells=row.cells[block][: len(one)])
        for row in table.rows
        for block in blocks[: 1 if row.known == "broken" else None]
    )
    return Table(one, table.line, table.title, [row for row in rows if row.filled])


def _with_a_row_a_day(table: Table) -> Table:
    """Where each day has a column, only the title can say what was measured."""
    header = table.header or []
    days = [at for at, name in enumerate(header) if kind_of(name)[0] == "date"]
    if len(days) < 2:
        return table
    others = [at for at, name in enumerate(header) if at not in days and (name or at < days[0])]
    if len(table.rows) * len(days) * (len(others) + 2) > _MOST_CELLS:
        raise OverLimit("the table is too large for a column for each day; give each day its row")
    named = [part for part in table.title.split(": ") if heading(part).unit]
    rows = [row for row in table.rows if row.known == "broken"]
    for row in (row for row in table.rows if row.known != "broken"):
        cells = row.cells + [""] * (len(header) - len(row.cells))
        kept = [cells[at] for at in others]
        rows += [row._replace(cells=[*kept, header[at], cells[at]]) for at in days if cells[at]]
    names = [*(header[at] for at in others), "date", named[-1] if named else "value"]
    return Table(names, table.line, "" if named else table.title, rows or table.rows)


def sheets(rows: Iterable[Row], likely_mark: Mark | None = ".") -> list[Sheet]:
    """Tables with one header are one sheet. Their titles, if they differ, are its last column."""
    found = [_with_a_row_a_day(_unfolded(table)) for table in tables(rows)]
    found = [table for table in found if table.header] or sorted(found, key=_size)[-1:]
    has_sections = len({table.title for table in found}) > 1
    alike: dict[tuple[str, ...], list[Table]] = {}
    for table in found:
        alike.setdefault(tuple(header_for(table)), []).append(table)
    if len(alike) > MOST_TABLES:
        raise OverLimit(f"the file is over the limit of {MOST_TABLES} different tables; split it")
    return [_sheet(list(header), same, has_sections, likely_mark) for header, same in alike.items()]


def _size(table: Table) -> int:
    return len(table.rows)


def _sheet(header: list[str], same: list[Table], has_sections: bool, mark: Mark | None) -> Sheet:
    titled = [(row, table.title) for table in same for row in table.rows]
    check_cell_count(len(titled), len(header))
    step = max(1, rows_per_batch(len(header) + 1))
    has_sections &= SECTION not in map(str.lower, header)

    def batches() -> Iterator[Cells]:
        for start in range(0, len(titled), step):
            rows, faults = [], []
            for row, title in titled[start : start + step]:
                if row.known == "broken":
                    faults.append((row.line, "its cells do not fit the header's columns"))
                    continue
                cells = [cell or None for cell in row.cells] + [None] * (
                    len(header) - len(row.cells)
                )
                cells[len(header) : len(header)] = [title or None] * has_sections
                rows.append((row.line, cells))
            yield Cells.of(rows, len(header) + has_sections, faults)

    return Sheet([*header, *[SECTION] * has_sections], same[0].line, batches, mark, escaped=True)
