"""From a table's text cells to measurements.

Whole columns go through polars. Python sees each distinct text once, so that the rules of
spelling live in the model alone, and a million rows cost little more than their few names.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial
from typing import Any

import polars as pl

from nodegauge.formats import names
from nodegauge.formats.over_limit import OverLimit, check_key_count, check_series_count
from nodegauge.formats.reading import MOST_REPETITIONS, Gatherer
from nodegauge.formats.tables import dates, keys, numbers, plain
from nodegauge.formats.tables.habits import Habits
from nodegauge.formats.tables.header import Header, unescaped
from nodegauge.formats.tables.sheet import Cells, Sheet
from nodegauge.model import limits, traits
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.measurement import keys_text
from nodegauge.model.measurements_table import TABLE_SCHEMA, with_traits

_PLAIN_NAME = r"^[A-Za-z][A-Za-z0-9._-]{0,99}[0-9]$"
_TEXT = pl.String()
_CONVERSIONS = pl.Schema(
    dict.fromkeys(("metric", "written", "fault", "unit"), _TEXT)
    | {"times": pl.Float64(), "over": pl.Float64()}
)


def read_rows(
    format_: str, sheet: Sheet, header: Header, settled: dict[str, bool], reading: Gatherer
) -> None:
    """`settled` has the habits that the user named."""

    def whole_column(field: str) -> Iterator[pl.DataFrame]:
        return (_Batch(sheet, header, cells).readings(field) for cells in sheet.batches())

    habits = Habits(sheet.likely_mark, whole_column, reading.warn, settled)
    for cells in sheet.batches():
        is_plain = sheet.likely_mark == "." and settled.get("value", True)
        table = plain.measurements(header, cells, reading) if is_plain else None
        if table is None:
            table = _Batch(sheet, header, cells).measurements(habits, reading)
        reading.add_table(format_, table)


class _Batch:
    """Some rows, and the first fault found in each."""

    def __init__(self, sheet: Sheet, header: Header, cells: Cells) -> None:
        self._sheet, self._header = sheet, header
        self._text: Callable[[str], str] = unescaped if sheet.escaped else str
        keep = _is_data(cells, header)
        self._lines = cells.lines.filter(keep)
        self._columns = [column.filter(keep) for column in cells.columns]
        self._unsplit = cells.faults
        self._faults = self._constant(None)

    def measurements(self, habits: Habits, reading: Gatherer) -> pl.DataFrame:
        defaults = reading.defaults
        if self._sheet.escaped:
            self._blame(self._columns[0].str.contains(r"^#(?:[^N]|$)"), "it is a comment")
        benchmarks = self._spelled(self._field("benchmark"), names.spell_benchmark)
        metrics = self._spelled(self._field("metric"), names.spell_metric)
        converted = self._conversions(metrics, reading)
        values = self._numbers("value", habits) * converted["times"] / converted["over"]
        self._faults = self._faults.fill_null(converted["fault"])
        if not (finite := values.is_finite().fill_null(False)).all():
            self._spelled(self._field("value").set(finite, "0"), _refuse_value)
        if self._sheet.is_melted:  # scripts write -1 where they have no time or rate
            is_directed = converted["unit"].str.contains(r"^s(/|$)|/s$")
            self._blame(is_directed & (values < 0), "it is negative")
        tags = self._members(self._header.tags, defaults.tags)
        context = self._members(self._header.context, defaults.context)
        if len(tags + context) > limits.KEYS_PER_MEASUREMENT:
            used = pl.select(pl.sum_horizontal(one.is_not_null() for one in tags + context).max())
            check_key_count(used.item() or 0)
        spread = self._numbers("value.spread", habits)
        repetitions = self._numbers("value.repetitions", habits)
        times = habits.settle("time", self.readings("time"))
        declared = {
            name: self._optional(f"value.{name}", partial(traits.spelled, name), None)
            for name in traits.CHOICES
        }
        columns = {
            "machine": self._optional("machine", names.spell_machine, defaults.machine),
            "node": self._optional("node", reading.node, defaults.node),
            "time": times.fill_null(pl.lit(defaults.time, dates.TIME)),
            "benchmark": benchmarks,
            "metric": metrics,
            "value": values,
            "unit": converted["unit"],
            "tags": self._joined(tags),
            "context": self._joined(context),
            "spread": _only(spread, spread.is_finite() & (spread >= 0)),
            "repetitions": _only(repetitions, repetitions.is_between(1, MOST_REPETITIONS)),
            **declared,
        }
        self._warn(reading)
        table = pl.DataFrame(columns).select(TABLE_SCHEMA.names()).filter(self._faults.is_null())
        undeclared = table["better"].is_null()
        table = with_traits(table.cast(TABLE_SCHEMA))
        lost = table.filter(undeclared & (pl.col("better") == "neither"))
        for metric, unit in lost.select("metric", "unit").unique(maintain_order=True).iter_rows():
            reading.warn_undirected(metric, unit)
        return table

    def readings(self, field: str) -> pl.DataFrame:
        """A column read both ways, for `Habits`."""
        cells = self._time_cells() if field == "time" else self._field(field)
        frame = pl.DataFrame({"line": self._lines, "cell": cells})
        if field != "time":
            tidy = pl.col("tidy")
            return frame.with_columns(tidy=numbers.tidy(pl.col("cell"))).with_columns(
                first=numbers.read(tidy, "."), second=numbers.read(tidy, ",")
            )
        first = second = dates.read_iso(cells)
        if first.null_count() > cells.null_count():
            others, both = _only(cells, first.is_null()), cache(_time_readings)
            first = first.fill_null(self._spelled(others, lambda cell: both(cell)[0], dates.TIME))
            second = second.fill_null(self._spelled(others, lambda cell: both(cell)[1], dates.TIME))
        return frame.with_columns(first=first, second=second)

    def _time_cells(self) -> pl.Series:
        time = self._field("time")
        if "date" not in self._header.fields:
            return time
        date = self._field("date").str.strip_chars().str.replace(r"[T ]00:00:00$", "")
        is_clock = time.str.contains(r"^\s*[0-9]{1,2}:[0-9]{2}")
        return (date + " " + time.str.strip_chars()).zip_with(is_clock, time.fill_null(date))

    def _numbers(self, field: str, habits: Habits) -> pl.Series:
        cells = self._field(field)
        direct = cells.cast(pl.Float64, strict=False)
        # Of what polars reads, only a cell with three decimals can mean something else.
        if direct.null_count() == cells.null_count() and (
            habits.expects_points or not cells.str.contains(r"\.[0-9]{3}$").any()
        ):
            return direct
        return habits.settle(field, self.readings(field))

    def _field(self, name: str) -> pl.Series:
        at = self._header.fields.get(name)
        return self._constant(None) if at is None else self._columns[at]

    def _constant(self, text: str | None) -> pl.Series:
        return pl.repeat(text, len(self._lines), dtype=_TEXT, eager=True)

    def _blame(self, rows: pl.Series, fault: str) -> None:
        self._faults = self._faults.set(rows.fill_null(False) & self._faults.is_null(), fault)

    def _spelled(
        self, cells: pl.Series, spell: Callable[[str], Any], kind: pl.DataType = _TEXT
    ) -> pl.Series:
        """`spell` of each cell. A refusal becomes the fault of that cell's rows."""
        cells = cells.fill_null("")
        distinct = cells.unique()
        spelled: list[Any] = []
        faults: list[str | None] = []
        for cell in distinct.to_list():
            try:
                spelled.append(spell(self._text(cell)))
                faults.append(None)
            except OverLimit:
                raise
            except Refused as refusal:
                spelled.append(None)
                faults.append(str(refusal))
        if any(faults):
            self._faults = self._faults.fill_null(_replaced(cells, distinct, faults, _TEXT))
        return _replaced(cells, distinct, spelled, kind)

    def _optional(
        self, name: str, spell: Callable[[str], str | None], hint: str | None
    ) -> pl.Series:
        if name not in self._header.fields:
            return self._constant(hint)
        cells = self._field(name)
        done = _only(cells, cells.str.contains(_PLAIN_NAME)) if name == "node" else None
        return self._spelled_unless(
            done, cells, lambda cell: hint if cell.strip() in keys.NOTHING else spell(cell)
        )

    def _spelled_unless(
        self, done: pl.Series | None, cells: pl.Series, spell: Callable[[str], str | None]
    ) -> pl.Series:
        """Most jobs, boots and nodes are right as written, and too many to show to Python."""
        if done is None:
            return self._spelled(cells, spell)
        if not done.has_nulls():
            return done
        return done.fill_null(self._spelled(_only(cells, done.is_null()), spell))

    def _conversions(self, metrics: pl.Series, reading: Gatherer) -> pl.DataFrame:
        written = self._field("unit").fill_null(self._header.unit)
        pairs = pl.DataFrame({"metric": metrics.fill_null(""), "written": written})
        distinct = pairs.unique(maintain_order=True)
        check_series_count(distinct.height)
        rows: list[tuple[object, ...]] = []
        for metric, unit in distinct.iter_rows():
            try:
                to = reading.unit(metric, self._text(unit))
            except Refused as refusal:
                rows.append((metric, unit, str(refusal), None, None, None))
            else:
                factor = float(to.factor.numerator), float(to.factor.denominator)
                rows.append((metric, unit, None, to.base, *factor))
        known = pl.DataFrame(rows, schema=_CONVERSIONS, orient="row")
        return pairs.join(known, on=["metric", "written"], how="left", maintain_order="left")

    def _members(self, columns: dict[str, int], hints: dict[str, str]) -> list[pl.Series]:
        """A `"key":"value"` column for each key, in the order of `keys_text`."""
        members = []
        for position, key in enumerate(sorted(columns | hints)):
            cells = self._columns[columns[key]] if key in columns else self._constant(None)
            if key not in hints and cells.null_count() == len(cells):
                continue
            spell = partial(keys.member, key, hints.get(key, ""), self._sheet.likely_mark is None)
            done = None
            if pattern := keys.as_written(key):
                done = keys_text({key: ""})[1:-2] + _only(cells, cells.str.contains(pattern)) + '"'
            members.append(self._spelled_unless(done, cells, spell).alias(str(position)))
        return members

    def _joined(self, members: list[pl.Series]) -> pl.Series:
        if not members:
            return self._constant("{}")
        inside = pl.concat_str(pl.all(), separator=",", ignore_nulls=True)
        return pl.DataFrame(members).select("{" + inside + "}").to_series()

    def _warn(self, reading: Gatherer) -> None:
        for position in self._header.unnamed:
            if position and (self._columns[position].str.strip_chars() != "").any():
                reading.warn(f"column {position + 1} has no name and was left out")
        bad = pl.DataFrame({"line": self._lines, "fault": self._faults}).drop_nulls()
        part = "a result in " * self._sheet.is_melted
        rows = [(line, part, fault) for line, fault in bad.head(limits.WARNINGS_PER_UPLOAD).rows()]
        shown = sorted([*rows, *((line, "", fault) for line, fault in self._unsplit)])
        for line, what, fault in shown:
            reading.warn(f"{what}line {line} was left out: {fault}")
        reading.warn_unshown(bad.height + len(self._unsplit) - len(shown))


def _is_data(cells: Cells, header: Header) -> pl.Series:
    """False for empty rows, and for the header again where tables were joined."""
    has_number = cells.columns[header.fields["value"]].cast(pl.Float64, strict=False).is_not_null()
    if has_number.all():
        return has_number
    frame = pl.DataFrame({str(at): column for at, column in enumerate(cells.columns)})
    empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    again = pl.all_horizontal(
        pl.col(str(header.fields[name])).str.contains(rf"(?i)^\s*{name}\s*$").fill_null(False)
        for name in ("benchmark", "metric")
    )
    return frame.select(~(empty | again)).to_series()


def _only(column: pl.Series, where: pl.Series) -> pl.Series:
    return column if where.all(ignore_nulls=False) else column.set(~where.fill_null(False), None)


def _replaced(cells: pl.Series, old: pl.Series, new: list[Any], kind: pl.DataType) -> pl.Series:
    if len(new) <= 1:
        return pl.repeat(new[0] if new else None, len(cells), dtype=kind, eager=True)
    return cells.replace_strict(old, pl.Series(new, dtype=kind), return_dtype=kind)


def _time_readings(cell: str) -> tuple[datetime | None, datetime | None]:
    return (None, None) if cell.strip() in keys.NOTHING else dates.readings(cell)


def _refuse_value(cell: str) -> None:
    if not cell.strip():
        raise Refused("it has no value")
    if cell != "0":
        raise Refused(f"the value {quoted(cell)} is not a finite number")
