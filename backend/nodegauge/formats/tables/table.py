"""Reads a table, says how each column was taken, and asks for what cannot be told."""

import re
import statistics
from collections.abc import Sequence

from nodegauge.formats.reading import Gatherer
from nodegauge.formats.tables import fields, vocabulary
from nodegauge.formats.tables.guesses import UNITLESS
from nodegauge.formats.tables.habits import Unsettled
from nodegauge.formats.tables.header import plain_name
from nodegauge.formats.tables.headings import heading
from nodegauge.formats.tables.layout import Layout
from nodegauge.formats.tables.melting import (
    UNNAMED_BENCHMARK,
    Melting,
    header_of,
    results_of_spreads,
)
from nodegauge.formats.tables.rows import read_rows
from nodegauge.formats.tables.sheet import Sheet
from nodegauge.model.columns import HABITS, Column, ColumnsWanted, flag
from nodegauge.model.errors import quoted

_MOST_FLAGS = 40


def read_tables(format_: str, sheets: Sequence[Sheet], reading: Gatherer) -> None:
    """A document may hold tables of other things beside those of results."""
    wanting = []
    for sheet in sheets:
        try:
            read_table(format_, sheet, reading)
        except ColumnsWanted as wanted:
            wanting.append(wanted)
    if wanting and len(wanting) == len(sheets):
        raise max(wanting, key=lambda one: any(column.in_doubt for column in one.columns))
    for left_out in wanting:
        reading.warn(f"a table was left out: {left_out}")


def read_table(format_: str, sheet: Sheet, reading: Gatherer) -> None:
    layout = Layout(sheet, reading.choices, bool(reading.benchmark))
    columns = _columns(layout)
    if not layout.having("result") or not (layout.chosen or any(sheet.header)):
        raise ColumnsWanted(_request(layout, columns), columns)
    of_metrics = filter(layout.choice_for, layout.metrics if layout.unmatched else ())
    named = {plain_name(metric) for metric in of_metrics}
    unmatched = {name for name in layout.unmatched if plain_name(name) not in named}
    reading.note_columns(columns, reading.choices.keys() - unmatched)
    settled = dict(HABITS[use.habit] for use in layout.uses.values() if use.habit)
    table = sheet, header_of(layout)
    if not layout.is_ours or layout.chosen or named or layout.having("spread"):
        melting = Melting(layout, reading.benchmark)
        table = melting.table()
        _warn(layout, columns, reading)
        if melting.lacks_benchmark:
            reading.warn(
                f'the table names no benchmark, so its results are under "{UNNAMED_BENCHMARK}" '
                "with those of other such tables; give --benchmark NAME"
            )
    try:
        read_rows(format_, *table, settled, reading)
    except Unsettled as doubt:
        roles = ("date", "time") if doubt.field == "time" else ("result",)
        at, role = next((at, role) for role in roles for at in layout.having(role))
        habits = (word for word, (field, _) in HABITS.items() if field == doubt.field)
        flags = (flag(columns[at].name, f"{role},{word}") for word in habits)
        raise ColumnsWanted(f"{doubt} {' or '.join(flags)}", columns) from None


def _columns(layout: Layout) -> list[Column]:
    spreads, columns = results_of_spreads(layout) if layout.having("spread") else {}, []
    for at, use in layout.uses.items():
        name, example = layout.columns[at].name, layout.sample.example(at)
        if use.role == UNITLESS:
            unit, _, better = (use.unit or _likely_unit(name, layout.sample[at].numbers)).partition(
                ","
            )
            columns.append(Column(name, "result", use.key, unit, better, example, in_doubt=True))
        elif use.role == "spread":
            of = layout.columns[spreads[at]].name if at in spreads else ""
            columns.append(Column(name, "spread" if of else "skip", of, example=example))
        else:
            key = use.key if use.role in ("result", "tag", "context") else ""
            columns.append(Column(name, use.role, key, use.unit, use.better, example))
    return columns


def _likely_unit(name: str, numbers: list[float]) -> str:
    """A guess, only ever shown to the user. `1` is a bare number, which is not judged."""
    words = heading(name).words
    typical = statistics.median(numbers) if numbers else 0
    if words & {"latency", "lat", "rtt"}:
        return "s" if 0 < typical < 0.01 else "us"
    if words & vocabulary.TIMES:
        return "s"
    if words & (vocabulary.RATES - {"rate", "speed", "throughput"}):
        return "MB/s" if typical > 3000 else "GB/s"
    is_more = words & (vocabulary.RATES | {"score", "perf", "performance", "fom", "speedup"})
    return "1,higher" if is_more or "efficiency" in words else "1"


def _use_text(column: Column) -> str:
    unit = ",".join(filter(None, [column.unit, column.better]))
    return unit if column.use == "result" and unit else column.use


def _flags(columns: list[Column]) -> str:
    wanted = [column for column in columns if column.in_doubt]
    uses = {one.name: _use_text(one) for one in wanted}
    more = " and so on; NAME may hold a *" if len(uses) > _MOST_FLAGS else ""
    return " ".join(flag(*choice) for choice in list(uses.items())[:_MOST_FLAGS]) + more


def _request(layout: Layout, columns: list[Column]) -> str:
    where = f"line {max(1, layout.sheet.header_line)}: the table"
    unknown = "".join(f"; it has no column {quoted(name)}" for name in layout.unmatched)
    if not any(layout.sheet.header):
        flags = [
            flag(one.name, _use_text(one)) for one in columns[:_MOST_FLAGS] if one.use != "skip"
        ]
        return (
            f"{where} has no header{unknown}. Name its columns by number, and put the right unit "
            f"in place of each guess: {' '.join(flags)}"
        )
    if not any(column.in_doubt for column in columns):
        return (
            f"{where} has no column of results{unknown}; name one with its unit, as in "
            f"{flag(columns[-1].name, 'GB/s')}"
        )
    wanted = [column for column in columns if column.in_doubt]
    if len(wanted) == 1 and 1 < len(layout.metrics) <= _MOST_FLAGS:
        guesses = (_likely_unit(metric, []).partition(",") for metric in layout.metrics)
        wanted = [
            Column(metric, "result", "", unit, better, in_doubt=True)
            for metric, (unit, _, better) in zip(layout.metrics, guesses, strict=True)
        ]
        columns += wanted
    advice = f"Put the right one in place of each guess: {_flags(wanted)}"
    return f"{where} has no units{unknown}. {advice}"


def _warn_of_nodes(layout: Layout, reading: Gatherer) -> None:
    """Results without a node accuse nobody, so a tag that may hold the nodes is pointed out."""
    if layout.is_ours or layout.having("node") or any(one.node for one in layout.columns):
        return
    tags = [layout.columns[at] for at in layout.having("tag") if at not in layout.chosen]
    tags = [one for one in tags if one.seen.kind == "text"]
    names = (
        (one,)
        for one in tags
        if one.seen.are_nodes or not one.heading.words.isdisjoint(vocabulary.NODE_WORDS)
    )
    if found := next(fields.named_as_ends(tags), None) or next(names, None):
        flags = (flag(one.name, role) for one, role in zip(found, ("node", "peer"), strict=False))
        reading.warn(
            f"no column was taken as the node; if {quoted(found[0].name)} names nodes, "
            f"give {' '.join(flags)}"
        )


def _warn_of_failures(layout: Layout, reading: Gatherer) -> None:
    """Such a row is kept: FAIL as often means too slow, which is what we look for."""
    for column in (layout.columns[at] for at in layout.having("context") if not layout.is_ours):
        failed = (cell for cell in column.seen.cells if vocabulary.says_failed(column.key, cell))
        if cell := next(failed, None):
            reading.warn(
                f"rows with {quoted(cell)} under {quoted(column.name)} count like the others; "
                "if those runs were cut short or computed wrongly, remove them"
            )


def _warn(layout: Layout, columns: list[Column], reading: Gatherer) -> None:
    _warn_of_nodes(layout, reading)
    _warn_of_failures(layout, reading)
    for at, column in enumerate(columns):
        if column.in_doubt:
            reading.warn(
                f"the column {quoted(column.name)} was left out; if it is a result, give its unit "
                f"as in {_flags([column])}, and if a setting, {flag(column.name, 'tag')}"
            )
        # Many who write bandwidth_gbps mean bytes, above all for memory.
        elif at not in layout.chosen and re.fullmatch(r"[kmgt]bps|[KMGT]BPS", column.unit):
            prefix = column.unit[0].upper()
            taken, other = (
                ("bits", f"{prefix}B/s") if column.unit.islower() else ("bytes", f"{prefix}bit/s")
            )
            reading.warn(
                f"the column {quoted(column.name)} was taken as {taken} per second; "
                f"if that is wrong, give {flag(column.name, other)}"
            )
