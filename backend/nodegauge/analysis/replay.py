"""Which nodes a policy would have drained, and when, knowing only the results up to each moment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

import numpy as np

from nodegauge.analysis.drains import may_drain
from nodegauge.analysis.history import Start, calls_in, windows
from nodegauge.analysis.observations.results import DAY, Results
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.windows import Reader
from nodegauge.analysis.signals import Call, Surroundings
from nodegauge.analysis.verdicts import drain_reason
from nodegauge.model.verdict import Drain, Replay

YEAR = 365.25 * DAY


def replay(
    machine: str, histories: Iterable[tuple[JudgedSeries, Reader]], setting: Surroundings
) -> Replay:
    calls: dict[str, list[tuple[JudgedSeries, Call]]] = defaultdict(list)
    spans: dict[str, tuple[float, float]] = {}
    for series, read in histories:
        if not series.judged or not may_drain(series, paired=False):
            continue
        drained: set[str] = set()
        for window in windows(read, Start(), setting):
            _extend(spans, window.rows)
            for call in calls_in(series, window, setting, every=True):
                if call.state == "drain":
                    drained.add(call.node)
                if call.node in drained or call.state == "repaired":
                    calls[call.node].append((series, call))
    drains = [
        drain
        for node, own in calls.items()
        for drain in _spells(machine, node, own, setting.replaced.get(node, ()))
    ]
    seconds = sum(last - first for first, last in spans.values())
    return Replay(sorted(drains, key=lambda one: (one.time, one.node)), round(seconds / YEAR, 4))


def _extend(spans: dict[str, tuple[float, float]], rows: Results) -> None:
    names = rows.runs.names
    first, last = np.full((2, len(names.nodes)), np.nan)
    first[rows.node[::-1]], last[rows.node] = rows.time[::-1], rows.time
    for code in np.flatnonzero(~np.isnan(last) & names.single).tolist():
        since, until = spans.get(names.nodes[code], (np.inf, -np.inf))
        spans[names.nodes[code]] = min(since, first[code]), max(until, last[code])


def _spells(
    machine: str, node: str, calls: list[tuple[JudgedSeries, Call]], replaced: Sequence[float]
) -> Iterator[Drain]:
    """A node is drained while any series says so, and no repair or replacement came after it."""
    news: list[tuple[float, tuple[JudgedSeries, Call] | None]] = [(time, None) for time in replaced]
    news += [(call.time, (series, call)) for series, call in calls]
    standing: dict[object, tuple[JudgedSeries, Call]] = {}
    began = None
    for time, at_once in groupby(sorted(news, key=lambda one: one[0]), lambda one: one[0]):
        moment = datetime.fromtimestamp(time, UTC)
        told = [said for _, said in at_once]
        if any(said is None or said[1].state == "repaired" for said in told):
            standing.clear()
        for series, call in filter(None, told):
            standing[series.key, call.paired] = series, call
        standing = {key: said for key, said in standing.items() if said[1].state == "drain"}
        if standing and not began:
            began = moment, drain_reason(*min(standing.values(), key=lambda s: s[1].effect))
        elif began and not standing:
            yield Drain(machine, node, began[0], moment, began[1])
            began = None
    if began:
        yield Drain(machine, node, began[0], None, began[1])
