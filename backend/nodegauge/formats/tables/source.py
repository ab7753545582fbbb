"""A column as its maker wrote it: all that there is to go by."""

import re
from dataclasses import dataclass
from functools import cached_property

from nodegauge.formats.tables import vocabulary
from nodegauge.formats.tables.header import TAG_PREFIX, plain_name, unescaped
from nodegauge.formats.tables.headings import Heading, heading
from nodegauge.formats.tables.samples import ColumnSample, Seen
from nodegauge.model import units
from nodegauge.model.tags import CONTEXT_PREFIX, SIZE_KEYS, spell_key
from nodegauge.model.traits import SENSORS

_SIZE = re.compile(r"[kmgt]?i?b?|gpu|node|core")
_NAMED_BY_UNIT = SENSORS | {"s": "time", "B/s": "bandwidth", "flop/s": "flops", "J": "energy"}


@dataclass(frozen=True)
class SourceColumn:
    at: int
    written: str
    sample: ColumnSample
    is_ours: bool  # its table has the columns benchmark, metric, value and unit

    @property
    def name(self) -> str:
        """What the user calls it."""
        return " ".join(self.written.split()) or str(self.at + 1)

    @cached_property
    def plain(self) -> str:
        name = plain_name(self.written)
        return "" if re.fullmatch(r"unnamed:_\d+", name) else name  # as pandas writes no name

    @cached_property
    def heading(self) -> Heading:
        own = heading(self.written if self.plain and not self.is_numbered else "")
        if own.unit and not self.is_ours and self.seen.kind == "amount":
            bases = {units.conversion(unit).base for unit in (own.unit, self.seen.unit)}
            if len(bases) > 1:  # "% of 25 GB/s": the cells know better
                return Heading(re.sub(r"[\W_]+", "_", self.plain).strip("_"))
        return own

    @property
    def seen(self) -> Seen:
        return self.sample[self.at]

    @property
    def is_prefixed(self) -> bool:
        return self.plain.startswith((TAG_PREFIX, CONTEXT_PREFIX))

    @cached_property
    def _spelled(self) -> tuple[str, bool]:
        text, own = unescaped(self.written).strip(), self.heading
        if self.is_ours or self.is_prefixed:
            text = text.removeprefix(TAG_PREFIX)
        elif own.name in SIZE_KEYS and own.unit.lower() in ("b", "byte", "bytes"):
            text = own.name
        else:
            text = re.sub(r"[\W_]+", "_", self.plain).strip("_")[:100]
        return spell_key(text or f"column_{self.at + 1}")

    @property
    def key(self) -> str:
        """Its name as a tag or as context."""
        return self._spelled[0]

    @property
    def is_context(self) -> bool:
        return self._spelled[1]

    @property
    def node(self) -> str | None:
        """The node whose results it holds, where each node has a column."""
        name = re.sub(r" ?[(\[].*", "", self.name)
        return name if vocabulary.is_node_name(name) else None

    @property
    def is_numbered(self) -> bool:
        """Whether its heading is a setting's value, as in `1,2,4,8`, `16 MB` or `2 GPUs`."""
        found = re.fullmatch(r"\d+_?([a-z]*)", self.plain)
        return bool(found and (found[1] in vocabulary.SETTINGS or _SIZE.fullmatch(found[1])))

    @property
    def metric(self) -> str:
        """Empty where the heading names none, such as `Result`, `GB/s` or `cn01`."""
        name = self.heading.name
        if "=" not in self.written:  # `repeat=10` is a setting, and not the tenth repeat
            name = vocabulary.without_counter(name)
        if self.node or self.is_numbered or name in vocabulary.VALUE_NAMES:
            name = ""
        return f"{name}_iops".lstrip("_") if "iops" in self.heading.unit.lower() else name


def whole_metric(name: str, unit: str) -> str:
    """A name that says what was measured: `median` in ms is `time_median`."""
    if not set(name.split("_")) <= vocabulary.STATISTICS | {"", "total"}:
        return name
    base = units.conversion(unit).base if unit else ""
    by_direction = {"higher": "rate", "lower": "cost"}.get(units.direction(base) or "", "result")
    return f"{_NAMED_BY_UNIT.get(base, by_direction)}_{name}".rstrip("_")
