"""What each column of a table holds: as the user says, else by its heading and its cells."""

import fnmatch
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from nodegauge.formats.over_limit import OverLimit
from nodegauge.formats.tables import fields, state, vocabulary
from nodegauge.formats.tables.guesses import STATE, UNITLESS, guess
from nodegauge.formats.tables.header import (
    FIELDS,
    MOST_COLUMNS,
    OF_THE_VALUE,
    is_header,
    plain_name,
)
from nodegauge.formats.tables.headings import heading
from nodegauge.formats.tables.samples import ColumnSample
from nodegauge.formats.tables.sheet import Sheet
from nodegauge.formats.tables.source import SourceColumn
from nodegauge.model import units
from nodegauge.model.columns import Use
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.state import LASTING_KEYS
from nodegauge.model.tags import spell_key

_EXPORTED = frozenset(OF_THE_VALUE[:3])
_MANY_TIMES = ("result", "spread", "skip", UNITLESS)
# An efficiency above this is in per cent.
_LARGEST_SHARE = 10


class Layout:
    """`uses` has one for each of `columns`, by position."""

    def __init__(self, sheet: Sheet, choices: Mapping[str, Use], has_benchmark: bool) -> None:
        if len(sheet.header) > MOST_COLUMNS:
            raise OverLimit(
                f"line {sheet.header_line}: the table is over the limit of {MOST_COLUMNS:,} columns"
            )
        self.sheet, self.sample, self.is_ours = sheet, ColumnSample(sheet), is_header(sheet.header)
        self.columns = [
            SourceColumn(at, cell or "", self.sample, self.is_ours)
            for at, cell in enumerate(sheet.header)
        ]
        self.uses: dict[int, Use] = {}
        self.unmatched = dict(choices)
        self._choose(choices)
        self.chosen = frozenset(self.uses)
        is_export = _EXPORTED.issubset(column.plain for column in self.columns)
        self._offer(fields.by_name(self.columns))
        if not is_export:
            self._find_pair()
        if not self.is_ours:
            self._offer(fields.by_cells(self._open()))
        has_nodes = self.field("node") is not None
        self.uses |= {column.at: guess(column, has_nodes, is_export) for column in self._open()}
        self.uses = dict(sorted(self.uses.items()))
        self._settle_state()
        if not self.is_ours:
            self._find_names(has_benchmark)
            self._find_units()
            self._part_namesakes()
        self._settle_keys()

    def having(self, role: str) -> list[int]:
        return [at for at, use in self.uses.items() if use.role == role]

    def field(self, role: str) -> int | None:
        return next(iter(self.having(role)), None)

    def unit_column(self, at: int) -> int | None:
        """The column that gives this result's unit: `time_unit` serves `real_time`."""
        columns, words = self.having("unit"), self.columns[at].heading.words
        own = [one for one in columns if words.issuperset(self.uses[one].key.split("_"))]
        return next(iter(own or [one for one in columns if not self.uses[one].key]), None)

    @cached_property
    def metrics(self) -> list[str]:
        """The distinct cells of the column of metrics."""
        if (at := self.field("metric")) is None:
            return []
        cells = self.sample.columns[at].drop_nulls().str.strip_chars().unique(maintain_order=True)
        return list(filter(None, cells))

    def choice_for(self, metric: str) -> Use | None:
        """A choice may name a cell of the column of metrics, as if it were a column."""
        wanted = plain_name(metric)
        named = (use for name, use in self.unmatched.items() if plain_name(name) == wanted)
        return next((use for use in named if use.role == "result"), None)

    def _open(self) -> list[SourceColumn]:
        return [column for column in self.columns if column.at not in self.uses]

    def _offer(self, candidates: Iterable[tuple[SourceColumn, Use]]) -> None:
        for column, use in candidates:
            is_taken = any((one.role, one.key) == (use.role, use.key) for one in self.uses.values())
            if column.at not in self.uses and not is_taken:
                self.uses[column.at] = use

    def _choose(self, choices: Mapping[str, Use]) -> None:
        """A column is named by its heading, with or without the unit, a pattern or its number."""
        for name, use in sorted(choices.items(), key=lambda choice: "*" not in choice[0]):
            plain, pattern = plain_name(name), name.lower().replace("[", "[[]")
            found = (
                [one for one in self.columns if name == one.name]
                or [one for one in self.columns if fnmatch.fnmatch(one.name.lower(), pattern)]
                or [one for one in self.columns if plain and plain in (one.plain, one.key)]
                or [one for one in self.columns if plain and plain == one.heading.name]
                or [one for one in self.columns if name == str(one.at + 1)]
            )
            for column in found:
                self.unmatched.pop(name, None)
                self.uses[column.at] = _completed(use, column)

    def _find_pair(self) -> None:
        node = self.field("node")
        free = [one for one in self.columns if one.at not in self.uses or one.at == node]
        for near, far in fields.pairs(free):
            if node in (None, near.at) and not self.having("peer"):
                self.uses[near.at], self.uses[far.at] = Use("node"), Use("peer")

    def _settle_state(self) -> None:
        """State is context, but what each node was run with in several ways is a tag."""
        either, node = self.having(STATE), self.field("node")
        if not either:
            return
        time = next(iter(self.having("date") + self.having("time")), None)
        lasting = [at for at in either if self.is_ours and self.uses[at].key in LASTING_KEYS]
        varied = state.swept(self.sheet, [at for at in either if at not in lasting], node, time)
        # Without nodes, a table in our columns has no state.
        varied |= set(lasting) if node is None else state.swept(self.sheet, lasting, node, None)
        has_more = node is not None or bool(self.having("tag"))
        for at in either:
            column = self.columns[at]
            # `kernel` is Linux's, unless it names the loop that was timed.
            is_loop = column.key == "kernel" and not any(c[0].isdigit() for c in column.seen.cells)
            is_size = node is None and column.key in vocabulary.SETTINGS
            is_label = has_more and vocabulary.is_label(column.key) and column.seen.are_distinct
            if (at in varied and not is_label) or is_loop or is_size:
                self.uses[at] = Use("tag", "routine" if is_loop else column.key)
            else:
                self.uses[at] = replace(self.uses[at], role="context")

    def _find_names(self, has_benchmark: bool) -> None:
        """The columns that name what a row measured."""
        tags = [self.columns[at] for at in self.having("tag") if at not in self.chosen]
        if not self.having("result") and not self.having(UNITLESS):
            for last in [one for one in tags if one.seen.kind == "number"][-1:]:
                if not last.heading.words & vocabulary.SETTINGS:
                    self.uses[last.at] = Use(UNITLESS, last.metric)
        unitless = self.having(UNITLESS)
        is_long = not any(self.uses[at].key for at in (*self.having("result"), *unitless))
        for column in (one for one in tags if one.seen.kind == "text"):
            cells, name = column.seen.cells, column.heading.name
            with_units = sum(bool(units.direction(heading(cell).unit)) for cell in cells)
            gives_units = unitless and not self.having("result") and 2 * with_units > len(cells)
            is_metric = gives_units or (is_long and name in vocabulary.METRIC_NAMES)
            is_program = name in vocabulary.PROGRAM_NAMES and not has_benchmark
            for role, fits in (("metric", is_metric), ("benchmark", is_program)):
                if fits and not self.having(role) and self.uses[column.at].role == "tag":
                    self.uses[column.at] = Use(role)

    def _find_units(self) -> None:
        """For results whose unit stands elsewhere, or that need none."""
        unitless = self.having(UNITLESS)
        in_metrics = any(heading(cell).unit or self.choice_for(cell) for cell in self.metrics)
        for at in unitless:
            use, column = self.uses[at], self.unit_column(at)
            is_value = not use.key or self.columns[at].heading.words <= vocabulary.STATISTICS
            is_only = is_value or len(unitless) == 1
            is_served = column is not None and (is_only or self.uses[column].key)
            if is_served or (in_metrics and is_only):
                self.uses[at] = Use("result", use.key)
        for at in self.having(UNITLESS) if self.having("result") else ():
            words, numbers = self.columns[at].heading.words, self.columns[at].seen.numbers
            if words & vocabulary.BARE_NUMBERS:
                is_percent = "efficiency" in words and max(numbers, default=0) > _LARGEST_SHARE
                self.uses[at] = Use("result", self.uses[at].key, "%" if is_percent else "1")

    def _part_namesakes(self) -> None:
        """`time_ms` beside `time_s` would count each run twice; `run_1` and `run_2` do not."""
        series = {
            column.at: (self.uses[column.at].key, units.conversion(self.uses[column.at].unit).base)
            for column in (self.columns[at] for at in self.having("result"))
            if not (column.node or column.is_numbered)
            and column.heading.name == vocabulary.without_counter(column.heading.name)
        }
        counts = Counter(series.values())
        keys = Counter(self.columns[at].key for at in series)
        for at in (at for at, one in series.items() if counts[one] > 1):
            key = self.columns[at].key
            self.uses[at] = replace(self.uses[at], key=key if keys[key] == 1 else f"{key}_{at + 1}")

    def _settle_keys(self) -> None:
        """Give context our own names where they are free, and refuse a name that is used twice."""
        taken = {use.key for use in self.uses.values() if use.role in ("tag", "context")}
        for at, use in self.uses.items():
            ours = vocabulary.CONTEXT_NAMES.get(use.key, use.key)
            if use.role == "context" and ours not in taken and not self.columns[at].is_prefixed:
                self.uses[at] = replace(use, key=ours)
                taken.add(ours)
            elif use.role == "tag" and spell_key(use.key)[1]:  # it would be context in any filter
                self.uses[at] = replace(use, key=f"{use.key}_used")
        found: set[tuple[str, str]] = set()
        for at, use in self.uses.items():
            name = self.columns[at].plain
            is_field = self.is_ours and not self.chosen and use.role == "tag" and name in FIELDS
            if is_field or ((use.role, use.key) in found and use.role not in _MANY_TIMES):
                twice = f"named {quoted(name)}; rename one" if use.key else f"the {use.role}"
                raise Refused(f"line {self.sheet.header_line}: two columns are {twice}")
            found.add((use.role, use.key))


def _completed(use: Use, column: SourceColumn) -> Use:
    """What the user left open is taken from the heading."""
    if use.role == "result":
        return replace(use, key=use.key or column.metric, unit=use.unit or column.heading.unit)
    if use.role in ("tag", "context"):
        return replace(use, key=spell_key(use.key)[0] if use.key else column.key)
    return replace(use, key="", unit=column.heading.unit if use.role == "spread" else "")
