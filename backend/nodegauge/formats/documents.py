"""JSON as formats meet it: amid other output, and with fields that may be anything."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nodegauge.formats.over_limit import OverLimit
from nodegauge.formats.section import Passage, number
from nodegauge.model import limits
from nodegauge.model.errors import Refused

_DECODER = json.JSONDecoder(strict=False)
_C_SPELLING = re.compile(r": -?(?:nan|inf)\b")
_VALUE_START = re.compile(r"[^\s\ufeff\x1a]")


def json_at(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON value that starts here, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        raise Refused(f"the JSON is broken or cut off at its line {error.lineno}") from None
    except ValueError:
        raise Refused("a number in the JSON has thousands of digits") from None
    level = [value]
    for _ in range(limits.JSON_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return value, end
    raise _too_deep()


def json_values(text: str) -> Iterator[Any]:
    """The JSON values of a text that holds one or more, and nothing else."""
    position = 0
    while start := _VALUE_START.search(text, position):
        value, position = json_at(text, start.start())
        yield value


def _too_deep() -> OverLimit:
    return OverLimit(f"the JSON is nested deeper than the limit of {limits.JSON_NESTING} levels")


@dataclass(frozen=True, slots=True)
class JsonValue:
    """A JSON value. Asking for what it is not gives nothing, never an error."""

    value: object

    def __getitem__(self, key: str | int) -> "JsonValue":
        if isinstance(self.value, dict):
            return JsonValue(self.value.get(key))
        if isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            return JsonValue(self.value[key])
        return JsonValue(None)

    def __iter__(self) -> Iterator["JsonValue"]:
        return map(JsonValue, self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    def items(self) -> Iterator[tuple[str, "JsonValue"]]:
        pairs = self.value.items() if isinstance(self.value, dict) else ()
        return ((key, JsonValue(value)) for key, value in pairs)

    @property
    def text(self) -> str | None:
        return str(self.value) if isinstance(self.value, str | int | float) else None

    @property
    def number(self) -> float | None:
        return number(self.text)


def document(section: Passage) -> JsonValue | None:
    """The JSON object with which a section starts; None if it is cut off or broken."""
    try:
        return JsonValue(json_at(_C_SPELLING.sub(": null", section.text))[0])
    except OverLimit:
        raise
    except Refused:
        return None
