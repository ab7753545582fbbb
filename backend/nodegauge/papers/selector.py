"""Which results a paper means: `NAME: BENCHMARK METRIC KEY=A|B KEY!=C KEY<D KEY>E`.

The name is optional, the benchmark may end in `*`, and the metric may be `A|B`. `KEY=*` asks for
any value and `KEY!=*` for none. A result without the key is below every bound.
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from nodegauge.model.tags import as_number, spell_value
from nodegauge.papers.results import SelectableResult

_CONDITION = re.compile(r"([\w*]+)(=|!=|<|>)(\S+)")
# Results of one core or NUMA node, and those made for a purpose, count only where they are named.
_SPECIAL = ("scope", "purpose")


@dataclass(frozen=True, slots=True)
class Condition:
    key: str
    operator: str
    values: tuple[str, ...]

    def holds(self, value: str | None) -> bool:
        if self.operator in ("<", ">"):
            ours, bound = (as_number(self.key, text) for text in (value or "", self.values[0]))
            if ours is None or bound is None:
                return value is None and self.operator == "<"
            return ours < bound if self.operator == "<" else ours > bound
        is_named = value is not None and (value in self.values or "*" in self.values)
        return is_named == (self.operator == "=")

    def __str__(self) -> str:
        if self.values == ("*",):
            return f"{'a' if self.operator == '=' else 'no'} tag {self.key}"
        return f"{self.key}{self.operator}{'|'.join(self.values)}"


@dataclass(frozen=True, slots=True)
class Selector:
    name: str
    benchmark: str
    metrics: tuple[str, ...]
    conditions: tuple[Condition, ...]

    def names(self, row: SelectableResult) -> bool:
        """Whether it is of this benchmark and metric, whatever its settings."""
        result = row.result
        return result.metric in self.metrics and fnmatchcase(result.benchmark, self.benchmark)

    def selects(self, row: SelectableResult) -> bool:
        named = {condition.key for condition in self.conditions}
        return (
            self.names(row)
            and all(key in named or key not in row.keys for key in _SPECIAL)
            and all(one.holds(row.get(one.key)) for one in self.conditions)
        )

    @property
    def fixed(self) -> dict[str, str]:
        """The keys that it holds to one value."""
        exact = (one for one in self.conditions if one.operator == "=" and len(one.values) == 1)
        return {one.key: one.values[0] for one in exact if one.values[0] != "*"}


@cache
def read_selector(text: str) -> Selector:
    name, _, rest = text.rpartition(": ")
    benchmark, metric, *words = rest.split()
    conditions = []
    for word in words:
        if not (match := _CONDITION.fullmatch(word)):
            raise ValueError(f'"{word}" in "{text}" is no condition such as KEY=VALUE')
        key, operator, values = match.groups()
        spelled = tuple(spell_value(key, value) for value in values.split("|"))
        conditions.append(Condition(key, operator, spelled))
    return Selector(name, benchmark, tuple(metric.split("|")), tuple(conditions))
