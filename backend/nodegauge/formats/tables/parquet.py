"""Parquet, as `nodegauge export` or pandas writes it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl

from nodegauge.formats.archives import Allowance
from nodegauge.formats.content import Content
from nodegauge.formats.over_limit import OverLimit, check_count
from nodegauge.formats.tables.sheet import Cells, Sheet, check_cell_count, rows_per_batch
from nodegauge.model import limits
from nodegauge.model.errors import Refused

MAGIC = b"PAR1"
# One long text in a dictionary can stand in every row, at no cost in the file.
_BATCH_BYTES = 64 * limits.MIB


@contextmanager
def _any_damage() -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except (Exception, pl.exceptions.PanicException):
        raise Refused("the Parquet file is damaged, or has columns that are not plain") from None


def sheet(content: Content, allowance: Allowance) -> Sheet:
    data = content.read()
    with _any_damage():
        rows = _checked_rows(data, allowance)
        header = list(pl.read_parquet_schema(io.BytesIO(data)))
    check_cell_count(rows, len(header))
    return Sheet(header, 1, partial(_batches, data, rows, rows_per_batch(len(header) or 1)))


def _batches(data: bytes, rows: int, step: int) -> Iterator[Cells]:
    for start in range(0, rows, step):
        with _any_damage():
            frame = pl.scan_parquet(data).slice(start, step).collect()
            columns = [_as_text(column) for column in frame]
        if sum(column.str.len_bytes().cast(pl.Int64).sum() for column in columns) > _BATCH_BYTES:
            raise OverLimit(f"cells are over the limit of {limits.VALUE_CHARACTERS:,} characters")
        yield Cells(pl.int_range(start + 1, start + 1 + frame.height, eager=True), columns)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():  # pandas makes floats of counts with gaps
        return column.cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _checked_rows(data: bytes, allowance: Allowance) -> int:
    """The count of rows, once the pages' own headers show that they fit the limits.

    Polars would unpack a page of any size, and does not tell their sizes.
    """
    footer = _Thrift(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little")).struct()
    rows = sum(group[3] for group in footer[4])
    check_count(max(rows, footer[3]))
    for group in footer[4]:
        for chunk in (column[3] for column in group[1]):
            check_count(chunk[5])
            pages = _Thrift(data, chunk.get(11) or chunk[9])
            end = pages.position + chunk[7]
            while pages.position < end:
                page = pages.struct()
                for kind in (5, 7, 8):  # data, dictionary and newer data pages count their values
                    check_count(page.get(kind, {1: 0})[1])
                allowance.take_bytes(max(page[2], 64))
                pages.position += page[3]
    return int(rows)


class _Thrift:
    """Just enough of Thrift's compact protocol: structs become dictionaries by field number."""

    def __init__(self, data: bytes, position: int) -> None:
        self._data, self.position = data, position
        self._items = 0

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError

    def struct(self) -> dict[int, Any]:
        fields: dict[int, Any] = {}
        number = 0
        while head := self._byte():
            number = number + (head >> 4) if head >> 4 else self._varint() >> 1
            fields[number] = head & 15 == 1 if head & 15 < 3 else self._value(head & 15)
        return fields

    def _value(self, kind: int) -> Any:
        self._items += 1
        if self._items > limits.MEASUREMENTS_PER_UPLOAD or kind > 12 or kind == 11:
            raise ValueError
        if kind <= 3:
            return self._byte()
        if kind <= 6:
            value = self._varint()
            # Sizes and offsets are never negative; one that is reads as too large.
            return value >> 1 if value % 2 == 0 else 2**63
        if kind <= 8:
            size = 8 if kind == 7 else self._varint()
            self.position += size
            return None
        if kind == 12:
            return self.struct()
        head = self._byte()
        return [self._value(head & 15) for _ in range(head >> 4 if head < 0xF0 else self._varint())]
