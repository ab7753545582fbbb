"""Measurements as JSON: one to a line, or a list as the API and `parse --json` give them."""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from nodegauge.formats.content import Content
from nodegauge.formats.documents import json_values
from nodegauge.formats.over_limit import OverLimit
from nodegauge.formats.tables import grid
from nodegauge.formats.tables.header import MOST_COLUMNS, REQUIRED, TAG_PREFIX, plain_name
from nodegauge.formats.tables.sheet import Cells, Sheet, cell_text
from nodegauge.model.errors import Refused
from nodegauge.model.tags import CONTEXT_PREFIX, spell_key, written_key

_ROWS_PER_BATCH = 10_000
_OF_THE_VALUE = ("spread", "repetitions", "better", "resource", "quantity")
_LISTS = ("measurements", "items")
_Row = dict[str, str | None]


def looks_like(content: Content) -> bool:
    start = re.sub(r"(?m)^\s{0,8}(?:#|//|```).*", "", content.opening).lstrip()
    words = [rf'(?i)"\s?{name}\s?"\s*:' for name in ("benchmark", "metric", "value")]
    return bool(re.match(r"(?:\[\s*)?\{", start)) and all(re.search(word, start) for word in words)


def flat_sheet(content: Content) -> Sheet | None:
    """Objects with keys of the user's own, if none of them holds another."""
    if not re.match(r"\s*(?:\[\s*)?\{", content.opening):
        return None
    try:
        items = list(itertools.islice(_items(content), grid.MOST_ROWS + 1))
    except OverLimit:
        raise
    except Refused:
        return None
    if len(items) > grid.MOST_ROWS:
        raise OverLimit(f"JSON in keys of your own may have {grid.MOST_ROWS:,} rows; split it")
    sheet = _sheet(items, ()) if items else None
    return sheet if sheet and sheet.header else None


def sheets(content: Content) -> Iterator[Sheet]:
    """Rows need not share their keys, so each batch is a table with a header of its own."""
    items = _items(content)
    while batch := list(itertools.islice(items, _ROWS_PER_BATCH)):
        yield _sheet(batch, REQUIRED)


def _items(content: Content) -> Iterator[tuple[int, object]]:
    """Each item with its line, or in a list, its place. A broken line gives its refusal."""
    first = content.opening.lstrip().partition("\n")[0].rstrip()
    in_a_list = first.startswith("[") or any(f'"{name}"' in first for name in _LISTS)
    if in_a_list or first == "{":
        yield from enumerate(_unwrapped(json_values(content.text())), start=1)
        return
    lines = (line for block in content.blocks() for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, start=1):
        if (text := line.strip(" \t\x1a,")) and not text.startswith(("#", "//", "```")):
            try:
                yield from ((number, item) for item in json_values(text))
            except OverLimit:
                raise
            except Refused:
                yield number, Refused("it is no whole JSON object")


def _unwrapped(documents: Iterable[object]) -> Iterator[object]:
    for document in documents:
        inside = document
        if isinstance(document, dict):
            inside = next((document[name] for name in _LISTS if name in document), [document])
        yield from inside if isinstance(inside, list) else [inside]


def _sheet(items: list[tuple[int, object]], required: tuple[str, ...]) -> Sheet:
    rows: list[tuple[int, _Row]] = []
    faults = []
    header = dict.fromkeys(required)
    for line, item in items:
        try:
            rows.append((line, _flat(item, bool(required))))
        except Refused as refusal:
            faults.append((line, str(refusal)))
            continue
        header.update(dict.fromkeys(rows[-1][1]))
        if len(header) > MOST_COLUMNS:
            raise OverLimit(f"line {line}: the table is over the limit of {MOST_COLUMNS:,} columns")
    cells = Cells.of(
        ((line, list(map(row.get, header))) for line, row in rows), len(header), faults
    )
    return Sheet(list(header), items[0][0], lambda: iter([cells]))


def _flat(item: object, is_ours: bool) -> _Row:
    if not isinstance(item, dict):
        raise item if isinstance(item, Refused) else Refused("it is no JSON object")
    nested = {group: item.get(group) for group in ("tags", "context")}
    is_nested = any(isinstance(keys, dict) for keys in nested.values())
    pairs = [
        (f"value.{name}" if name in _OF_THE_VALUE else name, value)
        for name, value in (
            (plain_name(key) if is_ours else key, value) for key, value in item.items()
        )
        if name not in nested or not (value is None or isinstance(value, dict))
        # Beside "tags", other fields such as the API's "upload" are no tags.
        if not is_nested or name in ("machine", "node", "time", *REQUIRED, *_OF_THE_VALUE)
    ]
    for group, keys in nested.items():
        if isinstance(keys, dict):
            pairs += [(_column(group, key), value) for key, value in keys.items()]
    if any(isinstance(value, dict | list) for _, value in pairs):
        raise Refused("a field holds a list or an object; it must be a text or a number")
    return {name: cell_text(value, name == "value") for name, value in pairs}


@lru_cache(maxsize=4096)
def _column(group: str, key: str) -> str:
    name, is_context = spell_key(CONTEXT_PREFIX + key if group == "context" else key)
    return written_key(name) if is_context else TAG_PREFIX + name
