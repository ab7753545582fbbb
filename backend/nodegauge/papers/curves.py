"""From results to the curves of one plot. A point never pools two series."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from nodegauge.model.hostlist import natural_order
from nodegauge.model.measurement import keys_text
from nodegauge.model.tags import as_number
from nodegauge.papers.outline import Drawing
from nodegauge.papers.results import SelectableResult, usable

# The tags that move when a key does, as the ranks do with the nodes.
FOLLOWERS = {
    "nodes": ("ranks", "placement", "peers", "threads_per_core"),
    "ranks": ("nodes", "ranks_per_node", "placement"),
    "ranks_per_node": ("ranks", "peers"),
    "threads": ("threads_per_core",),
    "threads_per_core": ("threads",),
    "placement": ("nodes", "ranks_per_node"),
    "level": ("working_set", "memory"),
    "cpu_frequency": ("purpose",),
}
# These keep curves apart in every plot. `result` is the name of the selector.
ALWAYS_BY = ("hardware", "memory_mode", "result")

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


@dataclass(frozen=True, slots=True)
class SweptCurve:
    """One curve: the keys that tell it from the others, and its results at each x, in order."""

    keys: dict[str, str]
    cells: dict[str, list[SelectableResult]]

    @property
    def rows(self) -> list[SelectableResult]:
        return [row for cell in self.cells.values() for row in cell]

    @property
    def unit(self) -> str:
        return self.rows[0].result.unit

    @property
    def medians(self) -> dict[str, float]:
        return {x: median_of(cell) for x, cell in self.cells.items()}

    @property
    def speeds(self) -> dict[str, float]:
        """The medians on a scale where more is better."""
        is_cost = self.rows[0].result.better == "lower"
        return {x: 1 / v if is_cost else v for x, v in self.medians.items() if v > 0}

    def numbers(self, x: str) -> list[float]:
        return [as_number(x, text) or 0 for text in self.cells]

    def through_every_result(self, x: str) -> tuple[list[float], list[float]]:
        numbers = np.repeat(self.numbers(x), [len(cell) for cell in self.cells.values()])
        return numbers.tolist(), [row.result.value for row in self.rows]


def median_of(rows: Sequence[SelectableResult]) -> float:
    return float(np.median([row.result.value for row in rows]))


def preference(rows: Sequence[SelectableResult]) -> tuple[object, ...]:
    """Among equals: results without other work, then the most of the machine, then the latest."""
    quiet = not all(row.is_busy for row in rows)
    cpus, moment = max(row.cpus for row in rows), max(row.moment for row in rows)
    return quiet, cpus, moment, max(row.series for row in rows)


def _one_series(rows: Sequence[SelectableResult]) -> list[SelectableResult]:
    return usable(max(grouped(rows, lambda row: row.series).values(), key=preference))


def _one_setting(
    rows: Sequence[SelectableResult], keys: Sequence[str], along: Sequence[str], same: Sequence[str]
) -> list[SelectableResult]:
    """The results at those other tags that give the most points."""
    named = [factor for key in (*keys, *same) for factor in key.split("*")]
    free = {*named, *along, *(follower for key in named for follower in FOLLOWERS.get(key, ()))}

    def setting(row: SelectableResult) -> tuple[str | None, ...]:
        result = row.result
        tags = {key: value for key, value in result.tags.items() if key not in free}
        benchmark = None if "benchmark" in free else result.benchmark
        return benchmark, result.metric, result.unit, keys_text(tags), *map(row.get, same)

    def fullness(group: list[SelectableResult]) -> tuple[object, ...]:
        return len({tuple(map(row.get, keys)) for row in group}), *preference(group)

    return max(grouped(rows, setting).values(), key=fullness)


def _place(key: str, value: str) -> tuple[float, object]:
    return as_number(key, value) or 0, natural_order(value)


def find_sweeps(
    rows: Sequence[SelectableResult],
    x: str,
    by: Sequence[str] = (),
    along: Sequence[str] = (),
    same: Sequence[str] = (),
) -> list[SweptCurve]:
    found = []
    rows = [row for row in rows if row.get(x) is not None]
    apart = [key for key in ALWAYS_BY if key != x]
    for group in grouped(rows, lambda row: tuple(map(row.get, apart))).values():
        keys = [*apart, *by]
        chosen = _one_setting(group, [x, *by], along, same)
        lines = grouped(chosen, lambda row: tuple(row.get(key) or "" for key in keys))  # noqa: B023
        for values in sorted(lines, key=lambda line: list(map(_place, keys, line))):
            cells = grouped(lines[values], lambda row: row.get(x) or "")
            order = sorted(cells, key=lambda text: _place(x, text))
            named = {key: value for key, value in zip(keys, values, strict=True) if value}
            found.append(SweptCurve(named, {text: _one_series(cells[text]) for text in order}))
    return found


def sweeps_for(drawing: Drawing, rows: Sequence[SelectableResult]) -> tuple[str, list[SweptCurve]]:
    """The first x along which the results make a curve, and those curves; else none."""
    selected = [
        row.having(result=selector.name)
        for selector in drawing.draw
        for row in rows
        if selector.selects(row)
    ]
    fewest = {"order": 1, "line": 3}.get(drawing.reading, 2)
    for x in drawing.x:
        sweeps = find_sweeps(selected, x, drawing.by, drawing.along, drawing.same)
        if long := [sweep for sweep in sweeps if len(sweep.cells) >= fewest]:
            # A lone run of an application is another problem, and no point of these curves.
            return x, long if drawing.reading in ("weak", "strong", "split") else sweeps
    return drawing.x[0], []


def pairs_in(sweeps: Sequence[SweptCurve], key: str) -> list[tuple[SweptCurve, SweptCurve]]:
    """Curves that differ in this key alone, each after its baseline.

    That is the smallest of numbers, the earlier software or boot, and otherwise the first.
    """

    def rest(sweep: SweptCurve) -> str:
        return keys_text({name: value for name, value in sweep.keys.items() if name != key})

    pairs = []
    for group in grouped((one for one in sweeps if key in one.keys), rest).values():
        if key in ("software", "boot"):
            group.sort(key=lambda one: min(row.moment for row in one.rows))
        pairs += [(group[0], one) for one in group[1:] if group[0].speeds.keys() & one.speeds]
    return pairs


def gains(baseline: SweptCurve, other: SweptCurve) -> dict[str, float]:
    """How many times as fast as the baseline it is, at each x that both have."""
    base = baseline.speeds
    return {x: speed / base[x] for x, speed in other.speeds.items() if x in base}
