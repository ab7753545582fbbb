"""Cells with two readings, such as 1,234 or 03/04/2026, and how the rest of a column decides."""

from collections.abc import Callable, Iterable

import polars as pl

from nodegauge.formats.tables.numbers import Mark
from nodegauge.model.errors import Refused, quoted


class Unsettled(Refused):
    """A cell with two readings. The message ends where the user's choice is to be named."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Habits:
    """A table's decimal mark and date order, from the first rows that can be read only one way.

    A column comes as a frame: `line`, `cell`, and its readings `first` (decimal point, or day
    first) and `second`, each null where it does not fit.
    """

    def __init__(
        self,
        likely_mark: Mark | None,
        whole_column: Callable[[str], Iterable[pl.DataFrame]],
        warn: Callable[[str], None],
        settled: dict[str, bool],
    ) -> None:
        self._likely_mark, self._whole_column, self._warn = likely_mark, whole_column, warn
        self._first_holds = dict(settled)
        self.expects_points = likely_mark == "." and settled.get("value", True)

    def settle(self, field: str, readings: pl.DataFrame) -> pl.Series:
        """The one reading of each cell."""
        in_doubt = readings.filter(pl.col("first") != pl.col("second"))
        if in_doubt.height and field not in self._first_holds:
            everywhere = filter(None, map(_votes, self._whole_column(field)))
            votes = _votes(readings) or next(everywhere, set())
            if field.startswith("value.") and len(votes) != 1:  # not worth a refusal
                votes = {self._first_holds.get("value", self._likely_mark == ".")}
            line, cell = in_doubt.select("line", "cell").row(0)
            self._first_holds[field] = (
                votes.pop() if len(votes) == 1 else self._presume(field, line, cell, bool(votes))
            )
        order = ["first", "second"] if self._first_holds.get(field, True) else ["second", "first"]
        return readings.select(pl.coalesce(order)).to_series()

    def _presume(self, field: str, line: int, cell: str, mixed: bool) -> bool:
        if field == "time":
            raise Unsettled(
                f"line {line}: the date {quoted(cell)} may be day first or month first, and the "
                "other rows do not settle it; write dates like 2026-03-01, or give",
                field,
            )
        mark = "," if "," in cell else "."
        doubt = f"line {line}: in the value {quoted(cell)}, {quoted(mark)} may mark decimals or "
        if mixed or self._likely_mark not in (mark, None):
            raise Unsettled(f"{doubt}thousands, and the other rows do not settle it; give", field)
        if self._likely_mark is None:
            other = "decimal-point" if mark == "," else "decimal-comma"
            self._warn(
                f"{doubt}thousands; it was read as decimals. If that is wrong, give "
                f"--column NAME=result,{other} for its column"
            )
        return mark == "."


def _votes(readings: pl.DataFrame) -> set[bool]:
    one_way = readings.filter(pl.col("first").is_null() != pl.col("second").is_null())
    return set(one_way["second"].is_null().unique())
