"""What a table's column is used for: as it is reported, and as a user says it."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.tags import checked_text
from nodegauge.model.traits import CHOICES

# Each use, and what it is called in a sentence.
USES = {
    "result": "a result",
    "node": "the node",
    "peer": "the other node of a pair",
    "machine": "the machine",
    "time": "the time",
    "date": "the day",
    "benchmark": "the benchmark",
    "metric": "the metric",
    "unit": "the unit",
    "tag": "a tag",
    "context": "context",
    "spread": "the standard deviation",
    "skip": "left out",
}
# For cells with two readings: what each word settles, and whether the first reading holds.
HABITS = {
    "decimal-point": ("value", True),
    "decimal-comma": ("value", False),
    "day-first": ("time", True),
    "month-first": ("time", False),
}


@dataclass(frozen=True, slots=True)
class Use:
    """`key` names the metric, tag or context. A result without a `unit` finds one in each row."""

    role: str
    key: str = ""
    unit: str = ""
    better: str = ""
    habit: str = ""

    @classmethod
    def read(cls, text: str) -> "Use":
        """From `node`, `tag`, `context.bios`, `GB/s`, `1,higher` or `triad (GB/s)`."""
        named = re.fullmatch(r"([^(]+)\((.*)\)", text.strip())
        first, *details = (part.strip() for part in (named[2] if named else text).split(","))
        better = next((word for word in details if word in CHOICES["better"]), "")
        habit = next((word for word in details if word in HABITS), "")
        if not first or set(details) - {better, habit}:
            raise Refused(
                f"{quoted(text)} is no use of a column; write a unit such as GB/s or 1,higher, "
                f"or one of {', '.join(USES)}"
            )
        role, _, key = first.partition(".")
        role = "result" if first.lower() == "value" else role.lower()
        if named or role not in USES:
            return cls("result", named[1].strip() if named else "", first, better, habit)
        return cls(role, key, "", better, habit)


@dataclass(frozen=True, slots=True)
class Column:
    """How a column was taken. With `in_doubt`, `unit` is a guess and the column was not read."""

    name: str
    use: str
    key: str = ""
    unit: str = ""
    better: str = ""
    example: str = ""
    in_doubt: bool = False

    @property
    def meaning(self) -> str:
        if self.in_doubt:
            return "left out: its unit is not known"
        if self.use == "result":
            unit = {"": "", "1": ", a bare number"}.get(self.unit, f" in {self.unit}")
            return f"the result {self.key}{unit}" if self.key else f"the value{unit}"
        return USES.get(self.use, self.use) + (f" ({self.key})" if self.key else "")


class ColumnsWanted(Refused):
    """A table that can be read once the user says more of its columns."""

    def __init__(self, message: str, columns: Sequence[Column]) -> None:
        super().__init__(message)
        self.columns = columns


def read_choices(pairs: Iterable[str]) -> dict[str, str]:
    """`NAME=USE` arguments as a mapping. A column's name may itself hold `=`."""
    choices = {}
    for pair in pairs:
        name, _, use = checked_text(pair, "the column", 500).rpartition("=")
        if not name.strip():
            raise Refused(f"the column {quoted(pair)} is not NAME=USE, as in triad=GB/s")
        Use.read(use)
        choices[name.strip()] = use.strip()
    return choices


def flag(name: str, use: str) -> str:
    """A choice as it is typed in a shell."""
    return f"--column {shlex.quote(f'{name}={use}')}"
