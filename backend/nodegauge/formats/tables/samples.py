"""What the first rows of a table show of its columns."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import polars as pl

from nodegauge.formats.tables import dates, keys, vocabulary
from nodegauge.formats.tables.amounts import AMOUNT, DOUBTED, DURATIONS, REMARKED
from nodegauge.formats.tables.headings import is_unit
from nodegauge.formats.tables.sheet import Sheet
from nodegauge.model import units
from nodegauge.model.errors import Refused

Kind = Literal["empty", "number", "amount", "duration", "date", "text"]

_ROWS = 400
NO_RESULT = keys.NOTHING | {"---", "na", "none", "?"}
_AMOUNT = re.compile(AMOUNT)
_DURATION = [re.compile(form) for form in DURATIONS]
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?(?![\d.])|20\d{6}[T_ -]?\d{4}"
    r"|.*[A-Za-z]{3}.* 20\d\d\b"
)
# From 2001 to 2039, in seconds or finer.
_EPOCH = re.compile(r"(1\d|2[01])\d{8}((\d{3}){0,3}|\.\d+)")


def _unremarked(cell: str) -> str:
    found = re.match(REMARKED, cell) if cell.endswith(")") and len(cell) < 200 else None
    return found[1] if found and not re.search(DOUBTED, cell) else cell


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> tuple[Kind, str]:
    """What a cell without outer spaces holds, and its unit."""
    if cell in NO_RESULT:
        return "empty", ""
    if len(cell := _unremarked(cell)) > 60:
        return "text", ""
    if _DATE.match(cell):
        try:
            dates.readings(cell)
        except Refused:
            pass
        else:
            return "date", ""
    if any(form.match(cell) for form in _DURATION):
        return "duration", "s"
    if (found := _AMOUNT.match(" ".join(cell.split()))) and cell.count(".") <= 1 + 2 * (
        "," in cell or bool(found["deviation"])
    ):
        unit = found["unit"] or found["last_unit"] or ""
        if not unit or (unit == "%" and not found["unit"]):
            return "number", ""
        if is_unit(unit):
            return "amount", unit
    return "text", ""


def is_figure(cell: str | None) -> bool:
    """Whether a cell belongs in a row of results, and not in a header as `64 KB` may."""
    kind, unit = kind_of((cell or "").strip())
    return kind in ("number", "duration") or (
        kind == "amount" and units.conversion(unit).base != "B"
    )


@dataclass(frozen=True)
class Seen:
    """The filled cells of one column."""

    cells: list[str]

    @cached_property
    def kind(self) -> Kind:
        """A column of figures may say "failed" in half of its cells."""
        kinds = Counter(kind_of(cell)[0] for cell in self.cells)
        if 2 * kinds.pop("text", 0) > len(self.cells):
            return "text"
        return kinds.most_common(1)[0][0] if kinds else "empty"

    @property
    def unit(self) -> str:
        found = Counter(kind_of(cell)[1] for cell in self.cells if kind_of(cell)[0] == self.kind)
        return found.most_common(1)[0][0] if found else ""

    @property
    def are_figures(self) -> bool:
        return self.kind in ("number", "amount", "duration")

    @property
    def are_nearly_figures(self) -> bool:
        """Such as `184.7k`, `3:37` or `215-225 MB/s`."""
        return 2 * sum(bool(re.match(r"[~≈<>]? ?\d", c)) for c in self.cells) > len(self.cells)

    @property
    def are_counted(self) -> bool:
        """Such as `3`, `r3` or `Repeat 3`, but for a few."""
        counted = (re.search(r"\d", cell) and cell.count(" ") < 2 for cell in self.cells)
        return 4 * sum(map(bool, counted)) >= 3 * len(self.cells)

    @property
    def are_outcomes(self) -> bool:
        words = (re.sub(r"\W", "", cell).lower() for cell in self.cells)
        return bool(self.cells) and all(word in vocabulary.OUTCOMES for word in words)

    @cached_property
    def are_pairs(self) -> bool:
        """Whether each cell names both ends, as `cn01 -> cn02` does."""
        found = [re.match(vocabulary.BOTH_ENDS, cell) for cell in self.cells]
        ends = [end for one in found if one for end in one.groups()]
        return bool(ends) and all(found) and all(map(vocabulary.is_node_name, ends))

    @property
    def are_times(self) -> bool:
        return self.kind == "date" or bool(self.cells and all(map(_EPOCH.fullmatch, self.cells)))

    @property
    def are_nodes(self) -> bool:
        names = set(self.cells)
        found = sum(vocabulary.is_node_name(re.sub(r"\[(\d+)[-,\d]*\]", r"\1", n)) for n in names)
        return 2 * found > len(names)

    @cached_property
    def numbers(self) -> list[float]:
        found = (_AMOUNT.match(cell) for cell in map(_unremarked, self.cells) if len(cell) <= 60)
        texts = (re.sub(r"[ ']|,(?=.*\.)", "", one["number"]) for one in found if one)
        texts = (text.replace(",", ".") for text in texts)
        return [float(text) for text in texts if re.fullmatch(r"\d+(\.\d*)?([eE].\d?)?", text)]

    @property
    def look_chosen(self) -> bool:
        """People choose round numbers, and use each several times. Measurements scatter."""
        distinct = set(self.numbers)
        repeats = 2 if all(number.is_integer() for number in distinct) else 4
        return self.are_round or 0 < repeats * len(distinct) <= len(self.cells)

    @property
    def are_round(self) -> bool:
        return bool(self.numbers) and all(map(_is_round, self.numbers))

    @property
    def are_steps(self) -> bool:
        """Several of 0, 1, 2, 5, 10, 15, 20 and so on, which a clock would hardly give."""
        return len(self.numbers) > 2 and all(n in (1, 2) or n % 5 == 0 for n in self.numbers)

    @property
    def are_distinct(self) -> bool:
        return len(set(self.cells)) == len(self.cells)


def _is_round(number: float) -> bool:
    whole = int(number)
    is_binary = number == whole > 0 and whole // (whole & -whole) < 16
    return is_binary or (float(f"{number:.2g}") == number and (number == whole or number < 1))


class ColumnSample:
    """Nothing is read until it is asked for: most headers in our own words need no sample."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self.header = sheet, sheet.header
        self._seen: dict[int, Seen] = {}

    @cached_property
    def columns(self) -> list[pl.Series]:
        """The first batch."""
        first = next((cells for cells in self._sheet.batches() if len(cells.lines)), None)
        empty = [pl.Series([], dtype=pl.String)] * len(self._sheet.header)
        return list(first.columns) if first else empty

    def __getitem__(self, at: int) -> Seen:
        if at not in self._seen:
            column = self.columns[at].drop_nulls()
            # From all over the batch, but not in step with a pattern of its rows.
            some = column if len(column) <= _ROWS else column.sample(_ROWS, seed=0)
            cells = (cell.strip() for cell in [*column.head(1), *some[1:]])
            name = (self._sheet.header[at] or "").strip()
            unfilled = NO_RESULT if is_figure(name) else NO_RESULT | {name}
            self._seen[at] = Seen([cell for cell in cells if cell not in unfilled])
        return self._seen[at]

    def is_plain(self, at: int) -> bool:
        """Whether the column has only bare numbers, which need not be taken apart."""
        column = self.columns[at]
        return column.cast(pl.Float64, strict=False).null_count() == column.null_count()

    def example(self, at: int) -> str:
        cells = self.columns[at].head(20).to_list() if "columns" in vars(self) else []
        return next((cell.strip()[:40] for cell in cells if cell and cell.strip()), "")
