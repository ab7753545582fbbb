"""CSV with any separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl

from nodegauge.formats.content import Content
from nodegauge.formats.tables.header import ROWS_ABOVE_HEADER, is_header
from nodegauge.formats.tables.numbers import Mark
from nodegauge.formats.tables.sheet import Cells, Sheet, check_cell_count, rows_per_batch
from nodegauge.model import limits
from nodegauge.model.errors import Refused

_SEPARATORS = ",;\t|:^~!\x1f\x01 "
_SMALL = 2_000  # characters, which Python splits before polars has started

csv.field_size_limit(limits.LINE_BYTES)


def find_sheet(content: Content) -> Sheet | None:
    """A table in our own columns."""
    lines = io.StringIO(content.opening, newline=None)
    for number, line in enumerate(itertools.islice(lines, ROWS_ABOVE_HEADER), start=1):
        if "value" not in line.lower() and "metric" not in line.lower():
            continue
        for separator in _SEPARATORS:
            cells = csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True)
            if is_header(header := next(cells)):
                batches = partial(rows_below, content, separator, number, len(header))
                likely_mark: Mark | None = None if separator == ";" else "."
                return Sheet(header, number, batches, likely_mark, escaped=True)
    return None


def rows_below(content: Content, separator: str, header_line: int, width: int) -> Iterator[Cells]:
    line, unfinished = header_line + 1, ""
    blocks = content.blocks()
    below_header = "".join(next(blocks, "").split("\n", header_line)[header_line:])
    for block in _of_few_lines(itertools.chain([below_header], blocks), rows_per_batch(width)):
        check_cell_count(line, width)
        text = unfinished + block.removesuffix("\x1a")
        cells, unfinished = _split_quickly(text, separator, line, width), ""
        if cells is None:
            cells, unfinished = _split_with_care(text, separator, line, width)
        line += text.count("\n") - unfinished.count("\n")
        yield cells
    if unfinished:
        raise Refused(f"line {line}: a quote is opened and never closed; the file may be cut off")


def _of_few_lines(blocks: Iterable[str], most: int) -> Iterator[str]:
    """Short rows under a wide header take far more memory as cells than as text."""
    for block in blocks:
        if block.count("\n") <= most:
            yield block
        else:
            yield from re.findall(rf"(?:.*+\n){{1,{most}}}+|.+", block)


def _split_quickly(text: str, separator: str, line: int, width: int) -> Cells | None:
    """Polars splits a block if each line is plainly one row, so that rows know their lines."""
    if len(text) < _SMALL or separator == " " or f'{separator} "' in text or text.count('"') % 2:
        return None
    schema = {str(position): pl.String() for position in range(width)}
    try:
        frame = pl.read_csv(text.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != text.count("\n") + (not text.endswith("\n")):
        return None
    lines = pl.int_range(line, line + frame.height, eager=True)
    return Cells(lines, frame.rechunk().get_columns())


def _split_with_care(text: str, separator: str, line: int, width: int) -> tuple[Cells, str]:
    """The rows of a block, and the start of a row that goes on in the next."""
    lines = io.StringIO(text, newline="\n").readlines()
    reader = csv.reader(itertools.chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    rows: dict[int, list[str | None]] = {}
    done = 0
    try:
        for row in reader:
            if reader.line_num > len(lines):
                break
            rows[line + done], done = list(row), reader.line_num
            _check_quotes(row, line + done - 1, separator, width)
    except csv.Error:
        raise Refused(f"line {line + done}: a quote is opened and never closed") from None
    return Cells.of(rows.items(), width), "".join(lines[done:])


def _check_quotes(row: list[str], last_line: int, separator: str, width: int) -> None:
    """A cell may hold a line break, but one that holds whole rows has lost its closing quote."""
    for cell in row:
        if "\n" in cell and cell.count(separator) >= width - 1:
            line = last_line - sum(cell.count("\n") for cell in row)
            raise Refused(f"line {line}: a quote is opened and not closed in its row")
