"""Tables in a user's own columns, as text: between separators, drawn with bars, or aligned."""

import csv
import html
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from nodegauge.formats.content import Content
from nodegauge.formats.tables import delimited, grid
from nodegauge.formats.tables.grid import Row
from nodegauge.formats.tables.headings import is_unit
from nodegauge.formats.tables.numbers import Mark
from nodegauge.formats.tables.samples import is_figure, kind_of
from nodegauge.formats.tables.sheet import Sheet

_LINES_TRIED = 300
# Any log has some lines that happen to align. A table is most of its file.
_LEAST_SHARE, _LEAST_SHARE_SEPARATED = 0.6, 0.15
_SMALL = 300_000  # characters, up to which a CSV may hold several tables
_BARS = re.compile(r"(?<!\\)[|│┃║]")
_RULE = re.compile(r"(?=.*[-=─━═])[-=+|:\s\u2500-\u257f]{3,}")
_MARKUP = re.compile(r"\*\*|__(?=\W|$)|(?<!\w)__|`|</?(?:b|i|em|strong|code|sub|sup)>|\\(?=[|_*])")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()]{0,500}\)")
_TRAILING_NOTE = re.compile(r"(?<=[\w%)])\s*[*†‡\u2600-\u27bf\U0001f300-\U0001faff]+\ufe0f?$")


def sheets(content: Content) -> list[Sheet]:
    lines = _lines(content.opening)
    if any(_is_rule_between_bars(lines, at) for at in range(1, len(lines))):
        return grid.sheets(grid.within_limit(_drawn(_all_lines(content))))
    first = lines[:_LINES_TRIED]
    fits = {
        mark: _fit(_aligned(first) if mark == " " else _separated(first, mark), first)
        for mark in "\t;|, "
        if mark in content.opening
    }
    fits = {
        mark: (has_header, share)
        for mark, (has_header, share) in fits.items()
        if share >= (_LEAST_SHARE_SEPARATED if has_header and mark != " " else _LEAST_SHARE)
    }
    if not fits:
        return []
    separator = max(
        fits, key=lambda mark: (fits[mark][0], mark != " " and fits[mark][1] > 0.5, fits[mark][1])
    )
    if separator == " ":
        return grid.sheets(grid.within_limit(_aligned(_all_lines(content))))
    mark: Mark | None = None if separator == ";" else "."
    if len(start := next(content.blocks())) <= _SMALL:
        rows = list(_separated(_lines(start), separator))
        if rows[1:] and not start.endswith("\n") and len(rows[-1].cells) < len(rows[-2].cells):
            rows[-1] = rows[-1]._replace(known="broken")  # cut off, maybe inside a number
        return grid.sheets(rows, mark)
    table = max(grid.tables(_separated(first, separator)), key=lambda one: len(one.rows))
    header = grid.header_for(table)
    batches = partial(delimited.rows_below, content, separator, table.line, len(header))
    return [Sheet(header, table.line, batches, mark, escaped=True)]


def _lines(text: str) -> list[str]:
    return [line.rstrip("\n\x1a") for line in io.StringIO(text, newline=None)]


def _all_lines(content: Content) -> list[str]:
    lines = (line for block in content.blocks() for line in _lines(block))
    return [row.cells[0] for row in grid.within_limit(Row(0, [line]) for line in lines)]


def _fit(rows: Iterable[Row], lines: list[str]) -> tuple[bool, float]:
    """Whether the rows make a table with a header, and the share of the lines that fit it."""
    found = [table for table in grid.tables(rows) if len(grid.header_for(table)) > 1]
    headed = [table for table in found if table.header]
    fitting = 0
    for table in headed or filter(_has_a_column_of_figures, found):
        width = len(grid.header_for(table))
        fitting += bool(table.header) + sum(
            len(row.cells) >= max(2, width - 1) and not any(row.cells[width:]) and not row.known
            for row in table.rows
        )
    said = sum(bool(line.strip(" \t,;")) and not _is_note(line) for line in lines)
    return bool(headed), min(1, fitting / max(1, said)) * (fitting > 1)


def _has_a_column_of_figures(table: grid.Table) -> bool:
    rows = [row.cells for row in table.rows if not row.known]
    places = Counter(at for cells in rows for at, cell in enumerate(cells) if is_figure(cell))
    return max(places.values(), default=0) > max(1, 0.8 * len(rows))


def _is_note(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "```")) or bool(_RULE.fullmatch(line.strip()))


def _separated(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any("\n" in cell and cell.count(separator) >= 2 for cell in row):
                yield from (Row(at, ["?"], "broken") for at in range(start, reader.line_num + 1))
            elif cells and cells[0].startswith("#") and any(map(is_figure, cells)):
                yield Row(start, cells, "" if cells[0][1:].isdigit() else "broken")
            elif not _RULE.fullmatch("".join(cells)):
                yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error:
        yield Row(start, ["?"], "broken")


def _is_rule_between_bars(lines: list[str], at: int) -> bool:
    """Whether this line rules off a header, as in Markdown and in JUBE's tables."""
    if not _RULE.fullmatch(lines[at].strip()) or not 0 < at < len(lines) - 1:
        return False
    return all(
        _BARS.search(line) and not _RULE.fullmatch(line.strip())
        for line in lines[at - 1 : at + 2 : 2]
    )


def _plain(text: str) -> str:
    text = re.sub(r"<br ?/?>", " ", _LINK.sub(r"\1", _MARKUP.sub("", text)))
    return _TRAILING_NOTE.sub("", " ".join(html.unescape(text).split())).strip("*")


def _drawn(lines: list[str]) -> Iterator[Row]:
    inside = False
    last: list[str] = []
    for at, line in enumerate(lines):
        text = line.strip().removeprefix("> ")
        if _RULE.fullmatch(text) or text.startswith("```"):
            continue
        is_header = not inside and at + 1 < len(lines) and _is_rule_between_bars(lines, at + 1)
        inside = is_header or (inside and bool(_BARS.search(text)))
        if not inside:
            if text:
                yield Row(
                    at + 1, [_plain(text.lstrip("# "))], "heading" if text[0] == "#" else "title"
                )
            continue
        cells = _BARS.split(text)
        cells = [_plain(cell) for cell in cells[not cells[0] : len(cells) - (not cells[-1])]]
        if not cells:
            continue
        if is_header:
            last = []
            # The units may stand under the rule, so the header takes the rule's line.
            yield Row(at + 2, cells, "header")
            continue
        # Empty cells at the start of a row continue those above.
        if any(map(is_figure, cells)):
            empty = min(len(last), next(at for at, cell in enumerate(cells) if cell))
            cells[:empty] = last[:empty]
        last = cells
        yield Row(at + 1, cells)


def _words(line: str) -> list[str]:
    """Split at any space, but for those before a unit, in a time, and around a ±."""
    cells: list[str] = []
    for word in re.findall(r'"[^"]*"|[(\[][^()\[\]]*[)\]]|\S+', line):
        last = cells[-1] if cells else ""
        is_its_unit = is_figure(last) and not is_figure(word) and word != "-" and is_unit(word)
        is_its_clock = kind_of(last)[0] == "date" and re.match(r"\d\d?:\d\d", word)
        is_bracket = word[0] in "([" and last and not last.endswith((")", "]"))
        if (
            is_its_unit
            or is_its_clock
            or is_bracket
            or (is_figure(last) and word == "±")
            or last[-1:] == "±"
        ):
            cells[-1] += f" {word}"
        else:
            cells.append(word.strip('"'))
    return cells


def _aligned(lines: list[str]) -> Iterator[Row]:
    """A line is split at wide gaps or at any, whichever gives as many cells as most rows have."""
    ways = [
        [re.split(r"\s{2,}|\t", text), _words(text), text.split()]
        for text in (line.strip().lstrip("#").strip()[:5000] for line in lines)
    ]
    is_data = [
        not _is_note(line) and 2 * sum(map(is_figure, way[1])) >= min(2, len(way[1])) > 0
        for line, way in zip(lines, ways, strict=True)
    ]
    widths = Counter(len(way[1]) for way, data in zip(ways, is_data, strict=True) if data)
    wide = Counter(len(way[0]) for way, data in zip(ways, is_data, strict=True) if data)
    wide.pop(1, None)
    width = max(
        wide.most_common(1) + widths.most_common(1), key=lambda one: one[1], default=(0, 0)
    )[0]
    for at, (line, way) in enumerate(zip(lines, ways, strict=True), start=1):
        cells = next((cells for cells in way if len(cells) == width), None)
        if not way[2] or _RULE.fullmatch(line.strip()) or line.startswith("```"):
            continue
        if cells and not (_is_note(line) and any(map(is_figure, cells))):
            yield Row(at, cells)
        else:
            yield Row(at, [line.strip("# ")], "broken" if is_data[at - 1] else "title")
