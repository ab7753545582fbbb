"""Which row is a table's header, and what its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from nodegauge.formats.reading import OverLimit
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.state import LASTING_KEYS, READINGS
from nodegauge.model.tags import spell_key
from nodegauge.model.traits import CHOICES, SENSORS

REQUIRED = ("benchmark", "metric", "value", "unit")
_OF_THE_VALUE = (f"value.{name}" for name in ("spread", "repetitions", *CHOICES))
_OPTIONAL = ("machine", "node", "time", "date", *_OF_THE_VALUE)
FIELDS = (*REQUIRED, *_OPTIONAL)
TAG_PREFIX = "tag."  # for a tag whose name is taken by a field
# A title, a note or a `sep=` line may stand above the header, but not a whole document.
ROWS_ABOVE_HEADER = 50
MOST_COLUMNS = 1_000

# Other names count only where the table lacks ours, since any other column is a tag.
_OTHER_NAMES = {
    "machine": ("cluster", "system"),
    "node": ("host", "hostname", "node_name", "nodename", "nodelist"),
    "time": ("timestamp", "datetime", "date_time", "time_(utc)", "time_utc"),
    "unit": ("units",),
}


@dataclass(frozen=True, slots=True)
class Header:
    """Column positions by meaning."""

    fields: dict[str, int]
    tags: dict[str, int]
    context: dict[str, int]
    unnamed: list[int]
    unit: str  # for rows without one, from a header such as "value (GB/s)"


@lru_cache(maxsize=4096)
def plain_name(cell: str | None) -> str:
    return re.sub(r"[\s-]+", "_", (cell or "").strip(" \t\xa0\u200b#*:\"'").lower())


@lru_cache(maxsize=4096)
def _unit_in(cell: str | None) -> str:
    match = re.fullmatch(r"(?i)value ?[(\[](.{1,40})[)\]]", (cell or "").strip())
    return match[1] if match else ""


def _fields(cells: Sequence[str | None]) -> dict[str, int]:
    plain = ["value" if _unit_in(cell) else plain_name(cell) for cell in cells]
    fields = {}
    for name in FIELDS:
        for spelling in (name, *_OTHER_NAMES.get(name, ())):
            if spelling in plain:
                fields[name] = plain.index(spelling)
                break
    return fields


def is_taken(tag: str) -> bool:
    """Whether a column of this name would be read as something else, or run as a formula."""
    return (
        tag in (*FIELDS, *LASTING_KEYS, *READINGS)
        or tag.startswith((TAG_PREFIX, "unnamed:"))
        or not tag[0].isalnum()
        or plain_name(tag) != tag
    )


def _missing(cells: Sequence[str | None]) -> list[str]:
    given = {*_fields(cells), "unit"} if any(map(_unit_in, cells)) else _fields(cells).keys()
    return [name for name in REQUIRED if name not in given]


def is_header(cells: Sequence[str | None]) -> bool:
    return not _missing(cells)


def is_meant_as_header(cells: Sequence[str | None]) -> bool:
    """Whether a row that lacks a column is near enough to a header to be told which."""
    return len(_missing(cells)) <= 2 and len(_fields(cells)) >= 3


def lacking(cells: Sequence[str | None], line: int) -> str:
    return (
        f"line {line}: the table has no column {' or '.join(_missing(cells))}; it needs benchmark, "
        "metric, value and unit, and may have machine, node, time and a column per tag"
    )


def read_header(cells: Sequence[str | None], line: int) -> Header:
    if len(cells) > MOST_COLUMNS:
        raise OverLimit(f"line {line}: the table is over the limit of {MOST_COLUMNS:,} columns")
    header = Header(_fields(cells), {}, {}, [], "".join(map(_unit_in, cells)))
    if not is_header(cells):
        raise Refused(lacking(cells, line))
    for position, cell in enumerate(cells):
        plain = plain_name(cell)
        if position in header.fields.values():
            continue
        # R and pandas number their rows in a column without a name.
        if not plain or re.fullmatch(r"unnamed:_\d+", plain):
            header.unnamed.append(position)
            continue
        key, is_context = spell_key(unescaped(cell or "").strip().removeprefix(TAG_PREFIX))
        columns = header.context if is_context or plain in SENSORS.values() else header.tags
        if key in columns or plain in FIELDS:
            raise Refused(f"line {line}: two columns are named {quoted(plain)}; rename one")
        columns[key] = position
    return header


# A spreadsheet runs a cell that starts like a formula, and we take # for a comment, unless an
# apostrophe stands before it.
FORMULA_START = r"'*[=+\-@\t\r#]"
_ESCAPED = re.compile(f"'{FORMULA_START}")


def unescaped(cell: str) -> str:
    return cell[1:] if _ESCAPED.match(cell) else cell
