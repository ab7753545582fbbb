"""Which series of two selections belong side by side, and how they differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import polars as pl

from nodegauge.model.catalogue import Series
from nodegauge.model.hostlist import natural_order
from nodegauge.model.measurement import keys_text
from nodegauge.model.prominence import main_of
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
# These are choices between ways of working. Each choice that both sides made gets a comparison.
_SETTING_KEYS = ("memory_mode", "memory", "stores", "programming_mode")
# Of the series of one side, quantity and setting, the fullest so many can be the nearest.
_CANDIDATES = 40


@dataclass(frozen=True, slots=True)
class Pair:
    series: Series
    against: Series
    unlike: list[str]


def _quantity(series: Series, varied: Collection[str]) -> tuple[str, ...]:
    # A latency's working set decides which cache it measures, unless that is named.
    sized = series.unit == "s" and "level" not in series.tags
    keys = (_QUANTITY_KEYS | ({"working_set"} if sized else set())) - set(varied)
    tags = {key: value for key, value in series.tags.items() if key in keys}
    return series.benchmark, series.metric, series.unit, keys_text(tags)


def _settings(series: Series, varied: Collection[str]) -> tuple[str | None, ...]:
    return tuple(series.tags.get(key) for key in _SETTING_KEYS if key not in varied)


def _shared_setting(pair: Pair, varied: Collection[str]) -> tuple[str | None, ...] | None:
    """The choices that both name; None if they chose differently."""
    both = list(zip(_settings(pair.series, varied), _settings(pair.against, varied), strict=True))
    if any(ours and theirs and ours != theirs for ours, theirs in both):
        return None
    return tuple(ours and theirs for ours, theirs in both)


def _candidates(series: Sequence[Series], varied: Collection[str]) -> Iterator[Series]:
    taken: Counter[tuple[str | None, ...]] = Counter()
    for one in series:
        taken[setting := _settings(one, varied)] += 1
        if taken[setting] <= _CANDIDATES:
            yield one


def _nearness(pair: Pair, varied: Collection[str]) -> tuple[int, ...]:
    """A fleet's series comes before one node's, then most tags equal, then fewest at odds."""
    ours, theirs = pair.series, pair.against
    common = (ours.tags.keys() & theirs.tags.keys()) - set(varied)
    at_odds = len(common.intersection(pair.unlike))
    width = (max(ours.nodes, 1) * max(theirs.nodes, 1)).bit_length()
    return width, len(common) - at_odds, -at_odds


def _choices(
    ours: Sequence[Series], theirs: Sequence[Series], varied: Collection[str]
) -> list[list[Pair]]:
    """For series of one quantity, each comparison to make as the pairs that suit it equally."""

    def identity(one: Series) -> str:
        return keys_text({key: value for key, value in one.tags.items() if key not in varied})

    partners = {identity(other): other for other in reversed(theirs)}
    alike = [Pair(one, partners[key], []) for one in ours if (key := identity(one)) in partners]
    settled = {_shared_setting(pair, varied) for pair in alike}
    paired = {pair.series.id for pair in alike}, {pair.against.id for pair in alike}
    left, right = (
        list(_candidates([one for one in side if one.id not in taken], varied))
        for side, taken in zip((ours, theirs), paired, strict=True)
    )
    near: dict[tuple[str | None, ...] | None, list[Pair]] = defaultdict(list)
    for one, other in product(left, right):
        keys = (one.tags.keys() | other.tags.keys()) - set(varied)
        pair = Pair(one, other, sorted(k for k in keys if one.tags.get(k) != other.tags.get(k)))
        near[_shared_setting(pair, varied)].append(pair)
    chosen = {key: near[key] for key in near if key is not None and key not in settled}
    # Series that share no setting are compared only for want of any that do.
    groups = [group for key, group in chosen.items() if any(key)]
    if not alike and not groups:
        groups = list(chosen.values() or near.values())
    found = [[pair] for pair in alike]
    for group in groups:
        nearness = [_nearness(pair, varied) for pair in group]
        best = max(nearness)
        found.append([pair for pair, its in zip(group, nearness, strict=True) if its == best])
    return found


def _order(pair: Pair) -> tuple[int, list[tuple[int, int, str]]]:
    fewer = min(pair.series.results, pair.against.results)
    return -fewer, natural_order(keys_text(pair.series.tags))


def pairs(
    ours: Sequence[Series],
    theirs: Sequence[Series],
    varied: Collection[str],
    one_per_metric: bool,
    levels_of: Callable[[list[Series]], Mapping[int, float]] = lambda _: {},
) -> list[Pair]:
    """Series whose tags agree but for the `varied` ones, or else the nearest of each quantity.

    Where the tags cannot decide, each side is shown at its best, by what `levels_of` says. Both
    sides have their fullest series first. The answer starts with each metric's main pair.
    """
    sides: dict[tuple[str, ...], tuple[list[Series], list[Series]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((ours, theirs)):
        for one in members:
            sides[_quantity(one, varied)][side].append(one)
    choices = [tied for left, right in sides.values() for tied in _choices(left, right, varied)]
    doubtful = (pair for tied in choices if tied[1:] for pair in tied)
    levels = levels_of(list({s.id: s for p in doubtful for s in (p.series, p.against)}.values()))

    def merit(pair: Pair) -> list[float]:
        sign = -1 if pair.series.better == "lower" else 1
        return [sign * levels.get(one.id, 0) for one in (pair.series, pair.against)]

    of_metric: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
    for pair in sorted((max(tied, key=merit) for tied in choices), key=_order):
        of_metric[pair.series.benchmark, pair.series.metric, pair.series.unit].append(pair)
    firsts: list[Pair] = []
    others: list[Pair] = []
    for found in of_metric.values():
        alike = [pair for pair in found if not pair.unlike] or found
        main = main_of([pair.series for pair in alike])
        firsts.append(next(pair for pair in alike if pair.series is main))
        others += [] if one_per_metric else [pair for pair in found if pair is not firsts[-1]]
    return sorted(firsts, key=_order) + sorted(others, key=_order)


def _sample(frame: pl.DataFrame) -> Sample:
    even = weighted.evened(frame)
    single = even.select(weighted.ONE_NODE.fill_null(False).all()).item()
    nodes = even["node"].hash().to_numpy() if single else None
    days = even["time"].dt.epoch("d").to_numpy()
    return Sample(even["value"].to_numpy(), nodes, days, weighted.median(frame))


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
        round(ours["weight"].sum()),
        round(theirs["weight"].sum()),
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
