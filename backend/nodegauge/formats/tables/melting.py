"""A table with a column for each result becomes one with a row for each."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from nodegauge.formats.tables import amounts, vocabulary
from nodegauge.formats.tables.header import OF_THE_VALUE, Header
from nodegauge.formats.tables.headings import heading, is_unit
from nodegauge.formats.tables.layout import Layout
from nodegauge.formats.tables.samples import NO_RESULT, Seen, is_figure
from nodegauge.formats.tables.sheet import Cells, Sheet, rows_per_batch
from nodegauge.formats.tables.source import whole_metric
from nodegauge.model import units

UNNAMED_BENCHMARK = "unnamed"
_TEXT = pl.String()
_NOTHING = pl.lit(None, _TEXT)
# A column of the long table: its group (field, tag or context) and its name there.
_Place = tuple[str, str]
_COUNT_OF_NODES = r"(?i)^([0-9]+) (?:node|host)s?$"
_NODE, _PEER = ("field", "node"), ("context", "peer")


def header_of(layout: Layout) -> Header:
    """Where things stand in a table that has a row for each result already."""
    header = Header({}, {}, {}, [], "")
    for at, use in layout.uses.items():
        if use.role in ("tag", "context"):
            (header.tags if use.role == "tag" else header.context)[use.key] = at
        elif use.role == "peer":
            header.context["peer"] = at
        elif use.role == "result":
            header = replace(header, fields=header.fields | {"value": at}, unit=use.unit)
        elif use.role == "skip":
            header.unnamed.append(at)
        else:
            header.fields[use.role] = at
    return header


def results_of_spreads(layout: Layout) -> dict[int, int]:
    """The result of each standard deviation: the one of its name, else the nearest before it."""
    results, found = layout.having("result"), {}
    filler = vocabulary.DEVIATIONS | {"", "dev", "st", "standard"}
    for at in layout.having("spread"):
        wanted = layout.columns[at].heading.words - filler
        near = sorted(results, key=lambda one: (one > at, abs(one - at)))
        words = {one: layout.columns[one].heading.words - filler for one in near}
        named = [one for one in near if words[one] - vocabulary.STATISTICS == wanted]
        central = [one for one in named if words[one] & {"mean", "avg", "average"}]
        if fitting := central or named or near[: not wanted]:
            found[at] = fitting[0]
    return found


class Melting:
    def __init__(self, layout: Layout, benchmark: str | None) -> None:
        self._layout, self._benchmark = layout, benchmark
        self._is_named = bool(benchmark or layout.having("benchmark"))
        self._spreads = {result: at for at, result in results_of_spreads(layout).items()}
        self._results = {
            at: self._circumstances(at) | self._figure(at) for at in layout.having("result")
        }
        self._places = list(dict.fromkeys(place for one in self._results.values() for place in one))

    @property
    def lacks_benchmark(self) -> bool:
        keys = self._layout.metrics or [self._layout.uses[at].key for at in self._results]
        return any(self._split(key)[0] == UNNAMED_BENCHMARK for key in keys)

    def table(self) -> tuple[Sheet, Header]:
        groups: dict[str, dict[str, int]] = {"first": {}, "field": {}, "tag": {}, "context": {}}
        for at, (group, name) in enumerate(self._places):
            groups[group][name] = at
        names = [name for _, name in self._places]
        sheet = replace(self._layout.sheet, header=names, batches=self._batches, is_melted=True)
        return sheet, Header(groups["field"], groups["tag"], groups["context"], [], "")

    def _circumstances(self, at: int) -> dict[_Place, pl.Expr]:
        layout, column = self._layout, self._layout.columns[at]
        # By the first cell a comment is known, unless it numbers its row: #1, #2.
        found = {("first", ""): pl.col("0").str.replace(r"^#[0-9]+$", "")}
        for other, use in layout.uses.items():
            if use.role in ("machine", "node", "time", "date", *OF_THE_VALUE):
                found["field", use.role] = pl.col(str(other))
            elif use.role in ("tag", "context", "peer"):
                found[(use.role, use.key) if use.key else _PEER] = pl.col(str(other))
        if (nodes := layout.field("node")) is not None and not layout.is_ours:
            inside = _in_node_cells(nodes, layout.columns[nodes].seen).items()
            found |= {place: one for place, one in inside if place == _NODE or place not in found}
        if (peers := layout.field("peer")) is not None and not layout.is_ours:
            found |= _without_remark(peers, layout.columns[peers].seen, _PEER)
        if column.node and not layout.uses[at].key:
            found[_PEER if _NODE in found else _NODE] = pl.lit(column.node)
        elif column.is_numbered and not layout.uses[at].key:
            is_corner = layout.uses[0].role == "metric" and layout.columns[0].key != "metric"
            found["tag", layout.columns[0].key if is_corner else "column"] = pl.lit(column.name)
        if _PEER in found and not layout.is_ours:
            found.setdefault(("field", "value.resource"), pl.lit("network"))
        return found

    def _figure(self, at: int) -> dict[_Place, pl.Expr]:
        layout, use = self._layout, self._layout.uses[at]
        value, own_unit, found = pl.col(str(at)), _NOTHING, {}
        if not layout.sample.is_plain(at):
            number, unit, spread = amounts.parts(
                amounts.written_out(_cell(at), use.unit, layout.columns[at].name)
            )
            base = units.conversion(use.unit).base if use.unit else None

            def if_fitting(unit: str) -> str | None:
                return (
                    unit if is_unit(unit) and base in (None, units.conversion(unit).base) else None
                )

            own_unit = _mapped(unit, if_fitting)
            fits = unit.is_null() | own_unit.is_not_null()
            value = pl.coalesce(pl.when(fits).then(number), value)
            found["value.spread"] = amounts.as_text(spread)
            # "FAILED" is to be refused as no number, and not for its lack of a unit.
            is_word = ~_cell(at).str.contains("[0-9]")
            own_unit = pl.when(is_word).then(pl.lit("1/s")).otherwise(own_unit)
        if at in self._spreads:
            spread_at = self._spreads[at]
            written = layout.uses[spread_at].unit or layout.columns[spread_at].seen.unit
            spread = amounts.relative(_cell(spread_at), written, value, use.unit)
            found["value.spread"] = amounts.as_text(spread)
        named = self._series(at)
        column = layout.unit_column(at)
        sources = [own_unit, named["unit"], pl.lit(use.unit or None, _TEXT)]
        found |= named | {
            "value": value,
            "unit": pl.coalesce(*sources, _NOTHING if column is None else _cell(column)),
            "value.better": pl.lit(use.better) if use.better else named["value.better"],
        }
        return {
            ("field", name): one
            for name, one in found.items()
            if not layout.having(name) or name not in OF_THE_VALUE
        }

    def _split(self, name: str) -> tuple[str, str]:
        """`stream_triad` names a benchmark and its metric."""
        first, _, rest = name.lower().replace(" ", "_").partition("_")
        if self._is_named:
            return "", name
        return (first, rest) if first in vocabulary.BENCHMARKS else (UNNAMED_BENCHMARK, name)

    def _series(self, at: int) -> dict[str, pl.Expr]:
        """Benchmark and metric, and the unit and direction that a metric's cell holds."""
        layout, use = self._layout, self._layout.uses[at]
        named, metrics = layout.field("benchmark"), layout.field("metric")
        unit = use.unit or layout.columns[at].seen.unit
        has_unit = unit or layout.unit_column(at) is not None

        def of_cell(cell: str) -> tuple[str | None, ...]:
            own, choice = heading(cell), layout.choice_for(cell)
            name = cell if not own.unit or layout.is_ours else own.name
            written = choice.unit if choice else "" if has_unit else own.unit
            benchmark, metric = self._split("_".join(filter(None, [name, use.key])))
            if not layout.is_ours and (cell or metrics is None):
                metric = whole_metric(metric, written or unit)
            return benchmark, metric, written or None, (choice or own).better or None

        def part(index: int) -> pl.Expr:
            if metrics is None:
                return pl.lit(of_cell("")[index], _TEXT)
            return _mapped(_cell(metrics).fill_null(""), lambda cell: of_cell(cell)[index])

        given = pl.lit(self._benchmark, _TEXT) if named is None else _cell(named)
        benchmark = pl.coalesce(given, part(0))
        return {"benchmark": benchmark, "metric": part(1), "unit": part(2), "value.better": part(3)}

    def _batches(self) -> Iterator[Cells]:
        step = max(1, rows_per_batch(len(self._places)) // len(self._results))
        is_summary = self._is_summary()
        for cells in self._layout.sheet.batches():
            frame = pl.DataFrame({str(at): one for at, one in enumerate(cells.columns)})
            frame = frame.with_columns(line=cells.lines)
            summaries = frame.filter(is_summary)["line"]
            faults = [*cells.faults, *((line, "it sums up other rows") for line in summaries)]
            frame = frame.filter(~is_summary)
            for start in range(0, max(1, frame.height), step):
                part = frame.slice(start, step)
                melted = pl.concat(self._rows(part, at) for at in self._results)
                melted = melted.sort("line", maintain_order=True)
                yield Cells(melted["line"], melted.drop("line").get_columns(), faults)
                faults = []

    def _rows(self, frame: pl.DataFrame, at: int) -> pl.DataFrame:
        own, cell, column = self._results[at], _cell(at).fill_null(""), self._layout.columns[at]
        is_filled = ~cell.is_in(NO_RESULT) | column.is_ours
        if not is_figure(column.name):
            again = unicodedata.normalize("NFKC", column.name)
            is_filled &= cell != again  # the header again, where tables were joined
        if column.node and _PEER in own:
            is_filled &= own[_PEER].ne_missing(own[_NODE])  # a matrix's diagonal
        columns = (own.get(place, _NOTHING).alias(str(n)) for n, place in enumerate(self._places))
        return frame.filter(is_filled).select("line", *columns)

    def _is_summary(self) -> pl.Expr:
        """Rows such as "Average", where a node, a time, a run or a number should stand."""
        layout = self._layout
        labels = [at for at, use in layout.uses.items() if use.role in ("node", "time", "date")]
        first = layout.uses[0].role
        if first == "context" or (first != "metric" and layout.columns[0].seen.are_figures):
            labels.append(0)
        said = (_cell(at).str.to_lowercase().str.strip_chars(":.") for at in labels)
        summaries = (one.is_in(vocabulary.SUMMARIES).fill_null(False) for one in said)
        return pl.any_horizontal(pl.col("line").is_null(), *summaries)


def _in_node_cells(at: int, seen: Seen) -> dict[_Place, pl.Expr]:
    """What stands beside a node's name: its peer or a remark. `8 nodes` is no name."""
    cell = _cell(at)
    if seen.are_pairs:
        near, far = (cell.str.extract(vocabulary.BOTH_ENDS, end) for end in (1, 2))
        return {_NODE: pl.coalesce(near, cell), _PEER: far}
    if any(re.match(_COUNT_OF_NODES, one) for one in seen.cells):
        count = cell.str.extract(_COUNT_OF_NODES)
        return {_NODE: pl.when(count.is_null()).then(cell), ("tag", "nodes"): count}
    return _without_remark(at, seen, _NODE)


def _without_remark(at: int, seen: Seen, place: _Place) -> dict[_Place, pl.Expr]:
    """`cn01 (new cable)` is cn01, but `Mac (M1)` needs its brackets."""
    if not any(one.endswith(")") for one in seen.cells):
        return {}

    def part(text: str, index: int) -> str | None:
        found = re.fullmatch(r"(\S+) \((.+)\)", text)
        if found and (found[1] in seen.cells or vocabulary.is_node_name(found[1])):
            return found[index]
        return found[index] if found and re.match(r"[a-z][a-z-]*[\d.]", found[1]) else None

    return {
        place: pl.coalesce(_mapped(_cell(at), lambda text: part(text, 1)), _cell(at)),
        ("context", f"{place[1]}_remark"): _mapped(_cell(at), lambda text: part(text, 2)),
    }


def _cell(at: int) -> pl.Expr:
    return pl.col(str(at)).str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars()


def _mapped(cells: pl.Expr, function: Callable[[str], str | None]) -> pl.Expr:
    """Python sees each distinct text once."""

    def of_all(column: pl.Series) -> pl.Series:
        distinct = column.drop_nulls().unique()
        found = pl.Series(list(map(function, distinct)), dtype=_TEXT)
        return column.replace_strict(distinct, found, default=None, return_dtype=_TEXT)

    return cells.map_batches(of_all, _TEXT)
