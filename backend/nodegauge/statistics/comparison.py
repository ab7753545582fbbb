"""Which series of two selections belong side by side, and how they differ."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from nodegauge.model.catalogue import Series
from nodegauge.model.hostlist import natural_order
from nodegauge.model.measurement import keys_text
from nodegauge.model.statistics import Difference, Ratio
from nodegauge.statistics import weighted
from nodegauge.statistics.nodes import PASSING_KEYS
from nodegauge.statistics.ratios import Sample, compare

# These say which quantity was measured. Series that differ in one are never set side by side,
# whereas other threads or another page size still make a comparison, marked as unlike.
_QUANTITY_KEYS = frozenset(
    {"message_size", "level", "operation", "construct", "schedule", "placement", "load"}
    | {"io_mode", "access", "scaling"}
)
_CANDIDATES = 40


@dataclass(frozen=True, slots=True)
class Pair:
    series: Series
    against: Series
    unlike: list[str]


def _nearest(
    ours: Sequence[Series], theirs: Sequence[Series], varied: Collection[str]
) -> Pair | None:
    best: tuple[tuple[int, ...], Pair] | None = None
    for one in ours[:_CANDIDATES]:
        # A latency's working set decides which cache it measures.
        fixed = _QUANTITY_KEYS | ({"working_set"} if one.unit == "s" else set())
        for other in theirs[:_CANDIDATES]:
            keys = (one.tags.keys() | other.tags.keys()) - set(varied)
            unlike = sorted(key for key in keys if one.tags.get(key) != other.tags.get(key))
            if one.id == other.id or fixed.intersection(unlike):
                continue
            clashes = sum(key in one.tags and key in other.tags for key in unlike)
            merit = (one.nodes + other.nodes, len(keys) - len(unlike), -clashes, -len(unlike))
            if best is None or merit > best[0]:
                best = merit, Pair(one, other, unlike)
    return best[1] if best else None


def _scarcity(pair: Pair) -> tuple[int, list[tuple[int, int, str]]]:
    return -min(pair.series.results, pair.against.results), natural_order(
        keys_text(pair.series.tags)
    )


def pairs(
    ours: Sequence[Series], theirs: Sequence[Series], varied: Collection[str], one_per_metric: bool
) -> list[Pair]:
    """Series whose tags agree but for the `varied` ones; for a metric with none, the nearest two.

    Both sides have the series with the most results first. The answer starts with the fullest
    pair of each metric.
    """
    sides: dict[tuple[str, ...], tuple[list[Series], list[Series]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((ours, theirs)):
        for one in members:
            sides[one.benchmark, one.metric, one.unit][side].append(one)

    def identity(one: Series) -> str:
        return keys_text({key: value for key, value in one.tags.items() if key not in varied})

    firsts: list[Pair] = []
    others: list[Pair] = []
    for left, right in sides.values():
        partners = {identity(other): other for other in reversed(right)}
        alike = [Pair(one, partners[key], []) for one in left if (key := identity(one)) in partners]
        if not alike and (nearest := _nearest(left, right, varied)):
            alike = [nearest]
        alike.sort(key=_scarcity)
        firsts += alike[:1]
        others += [] if one_per_metric else alike[1:]
    return sorted(firsts, key=_scarcity) + sorted(others, key=_scarcity)


def _sample(frame: pl.DataFrame) -> Sample:
    single = frame.select(weighted.ONE_NODE.fill_null(False).all()).item()
    nodes = frame["node"].to_numpy() if single else None
    return Sample(frame["value"].to_numpy(), nodes, frame["time"].dt.epoch("d").to_numpy())


def ratio(pair: Pair, ours: pl.DataFrame, theirs: pl.DataFrame) -> Ratio | None:
    same_machine = pair.series.machine == pair.against.machine
    found = compare(_sample(theirs), _sample(ours), pair.series.better, same_machine=same_machine)
    if found is None:
        return None
    return Ratio(
        pair.series,
        pair.against,
        pair.unlike,
        found.other,
        found.baseline,
        ours.height,
        theirs.height,
        found.ratio,
        found.low,
        found.high,
        found.effect,
        found.verdict,
    )


def differences(
    ours: Sequence[Mapping[str, str]], theirs: Sequence[Mapping[str, str]]
) -> list[Difference]:
    """The context keys whose usual value differs. A key without a usual value says nothing."""

    def usual(contexts: Sequence[Mapping[str, str]], key: str) -> tuple[str | None, bool]:
        counts = Counter(context[key] for context in contexts if key in context)
        value, count = counts.most_common(1)[0] if counts else (None, 0)
        return value, 2 * count >= counts.total()

    keys = {key for context in (*ours, *theirs) for key in context}
    found = []
    for key in sorted(keys - PASSING_KEYS - {"rack", "switch"}):
        (value, clear), (against, also_clear) = usual(ours, key), usual(theirs, key)
        if clear and also_clear and value != against:
            found.append(Difference(key, value, against))
    return found
