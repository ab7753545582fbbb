"""Excel workbooks: every sheet that holds a table of measurements."""

import io
import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

from nodegauge.formats.content import Content
from nodegauge.formats.tables import grid
from nodegauge.formats.tables.header import (
    MOST_COLUMNS,
    ROWS_ABOVE_HEADER,
    is_header,
    plain_name,
    unit_of_value,
)
from nodegauge.formats.tables.sheet import Cells, Sheet, cell_text, rows_per_batch
from nodegauge.model.errors import Refused

_EXCEL_ROWS = 1_048_576
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')
_Rows = Callable[[], Iterator[Sequence[object]]]


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def is_open_document(archive: zipfile.ZipFile) -> bool:
    return {"content.xml", "mimetype"} <= set(archive.namelist())


@contextmanager
def _any_damage() -> Iterator[None]:
    """openpyxl meets a damaged file with whatever exception comes up."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except Refused:
        raise
    except Exception:
        raise Refused("the workbook is damaged; save it again as .xlsx or CSV") from None


def sheets(content: Content) -> Iterator[tuple[str, list[Sheet]]]:
    """The tables of each sheet that is not empty, by its name."""
    import openpyxl  # takes a tenth of a second, which other formats need not pay

    with _any_damage():
        book = openpyxl.load_workbook(io.BytesIO(content.read()), read_only=True, data_only=True)
    theirs: list[grid.Row] = []
    for page in book.worksheets:
        page.reset_dimensions()  # some writers state a wrong size
        rows = partial(_unmerged_rows, page)
        with _any_damage():
            top = [
                [_text(cell) for cell in row] for row in itertools.islice(rows(), ROWS_ABOVE_HEADER)
            ]
        line = next((at for at, row in enumerate(top, start=1) if is_header(row)), None)
        if line:
            ours = Sheet(top[line - 1], line, partial(_batches, rows, top[line - 1], line))
            yield f"sheet {page.title}", [ours]
        elif any(map(any, top)):
            with _any_damage():
                own = list(grid.within_limit(_as_grid(rows), len(theirs)))
            if grid.sheets(own):
                theirs += [grid.Row(0, [page.title], "heading"), *own]
            else:
                yield f"sheet {page.title}", []
    if theirs:
        yield "", grid.sheets(theirs)


def _as_grid(rows: _Rows) -> Iterator[grid.Row]:
    for line, row in enumerate(itertools.islice(rows(), _EXCEL_ROWS), start=1):
        yield grid.Row(line, [(_text(cell) or "").strip() for cell in row])


def _unmerged_rows(page: Any) -> Iterator[Sequence[object]]:
    """A cell merged downwards, such as a machine's name, counts for each of its rows."""
    from openpyxl.utils import column_index_from_string

    ends: dict[int, dict[int, int]] = defaultdict(dict)  # first row, column, last row
    with page._get_source() as source:  # the streaming reader does not report merges
        for column, first, last in _MERGE.findall(source.read()):
            ends[int(first)][column_index_from_string(column.decode()) - 1] = int(last)
    merged: dict[int, tuple[int, object]] = {}
    for line, cells in enumerate(page.iter_rows(values_only=True), start=1):
        merged = {at: entry for at, entry in merged.items() if entry[0] >= line}
        row = dict(enumerate(cells)) | {at: value for at, (_, value) in merged.items()}
        merged |= {at: (last, row.get(at)) for at, last in ends.get(line, {}).items()}
        yield [row.get(at) for at in range(min(max(row, default=-1), MOST_COLUMNS) + 1)]


def _batches(rows: _Rows, header: list[str | None], header_line: int) -> Iterator[Cells]:
    value = next(
        at for at, name in enumerate(header) if plain_name(name) == "value" or unit_of_value(name)
    )
    numbered = itertools.islice(enumerate(rows(), start=1), header_line, _EXCEL_ROWS)
    while True:
        with _any_damage():
            batch = {
                line: [_text(cell, at == value) for at, cell in enumerate(row)]
                for line, row in itertools.islice(numbered, rows_per_batch(len(header)))
            }
        if not batch:
            return
        yield Cells.of(batch.items(), len(header))


def _text(cell: object, is_value: bool = False) -> str | None:
    if isinstance(cell, datetime):
        # A spreadsheet's days are floats, which miss a whole second by some microseconds.
        nearest = (cell + timedelta(microseconds=500_000)).replace(microsecond=0)
        return (nearest if abs(nearest - cell) < timedelta(milliseconds=2) else cell).isoformat()
    return cell.isoformat() if isinstance(cell, date | time) else cell_text(cell, is_value)
