"""Which of a metric's series stands for it, where there is room for only one."""

from collections.abc import Iterable, Sequence

from nodegauge.model.catalogue import Series
from nodegauge.model.hostlist import natural_order
from nodegauge.model.measurement import keys_text
from nodegauge.model.tags import as_number

# Series with this share of the most nodes and results were measured as thoroughly.
AS_FULL = 0.5
# Of the levels of a memory hierarchy, main memory says most about a node.
_CACHES = ("L1", "L2", "L3", "L4")


def _telling(series: Series) -> tuple[object, ...]:
    """A rate is quoted for its largest messages, a latency for its smallest; both at full scale."""
    numbers = {key: as_number(key, value) or 0 for key, value in sorted(series.tags.items())}
    size = numbers.pop("message_size", 0)
    per_message = series.unit in ("s", "1/s")
    return (
        series.tags.get("level") in _CACHES,
        series.tags.get("placement") == "intra-node",
        size if per_message else -size,
        sorted(-number for number in numbers.values() if number) or [0],
        -series.results,
        natural_order(keys_text(series.tags)),
    )


def main_of(series: Sequence[Series]) -> Series:
    """Of series of one metric: among the fullest, the one that an evaluation would quote."""
    nodes = max(one.nodes for one in series)
    wide = [one for one in series if one.nodes >= AS_FULL * nodes]
    results = max(one.results for one in wide)
    return min((one for one in wide if one.results >= AS_FULL * results), key=_telling)


def main_ones(series: Iterable[Series], *, of_each_setting: bool = False) -> list[Series]:
    """One for each metric; or for each of its settings too, the tags that are not numbers."""
    groups: dict[tuple[str, ...], list[Series]] = {}
    for one in series:
        words = {key: value for key, value in one.tags.items() if as_number(key, value) is None}
        setting = keys_text(words) if of_each_setting else ""
        groups.setdefault((one.benchmark, one.metric, one.unit, setting), []).append(one)
    return [main_of(members) for members in groups.values()]
