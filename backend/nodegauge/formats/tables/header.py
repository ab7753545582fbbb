"""The header of a table in our own columns, with a row for each measurement."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from nodegauge.formats.tables.vocabulary import FIELD_NAMES
from nodegauge.model.state import LASTING_KEYS, READINGS
from nodegauge.model.traits import CHOICES

REQUIRED = ("benchmark", "metric", "value", "unit")
OF_THE_VALUE = tuple(f"value.{name}" for name in ("spread", "repetitions", *CHOICES))
FIELDS = (*REQUIRED, "machine", "node", "time", "date", *OF_THE_VALUE)
TAG_PREFIX = "tag."  # for a tag whose name is taken by a field
# A title, a note or a `sep=` line may stand above the header, but not a whole document.
ROWS_ABOVE_HEADER = 50
MOST_COLUMNS = 1_000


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
def unit_of_value(cell: str | None) -> str:
    """The unit in a heading such as `value (GB/s)`."""
    match = re.fullmatch(r"(?i)value ?[(\[](.{1,40})[)\]]", (cell or "").strip())
    return match[1] if match else ""


def is_taken(tag: str) -> bool:
    """Whether a column of this name would be read as something else, or run as a formula."""
    return (
        tag in (*FIELDS, *LASTING_KEYS, *READINGS)
        or tag.startswith((TAG_PREFIX, "unnamed:"))
        or not tag[0].isalnum()
        or plain_name(tag) != tag
    )


def is_header(cells: Sequence[str | None]) -> bool:
    names = set(map(plain_name, cells))
    has_unit = "value" in names and not names.isdisjoint(FIELD_NAMES["unit"])
    return {"benchmark", "metric"} <= names and (has_unit or any(map(unit_of_value, cells)))


# A spreadsheet runs a cell that starts like a formula, and we take # for a comment, unless an
# apostrophe stands before it.
FORMULA_START = r"'*[=+\-@\t\r#]"
_ESCAPED = re.compile(f"'{FORMULA_START}")


def unescaped(cell: str) -> str:
    return cell[1:] if _ESCAPED.match(cell) else cell
