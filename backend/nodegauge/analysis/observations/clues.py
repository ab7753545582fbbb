"""What was recorded of a fault's nodes beside their results, against their peers and their past."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, median, robust_sd
from nodegauge.analysis.observations.context import commonest
from nodegauge.analysis.observations.results import PASSING_KEYS, PLACES
from nodegauge.analysis.observations.sensors import Name, Sensors, in_contexts, number
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.model.state import ERROR_COUNTERS, LEGENDS, SIGNS, STATE_KEYS, compared

# A value is that of a group of nodes if so many of them have it. Peers agree on one from the
# second share on, and so many sound ones that have the same show that it is harmless.
OF_GROUP, OF_PEERS, HARMLESS = 0.7, 0.6, 2
# The collector always tells `cores`. Where it tells none of these devices, there are none.
DEVICES = ("gpus", "adapters")


class Specimen(NamedTuple):
    """A result. It is `earlier` if it is from before the fault, and its `own` if of a faulty node.

    A `twin` is a sound peer that was chosen for being set up like the faulty ones.
    """

    node: str
    time: float
    context: Mapping[str, str]
    own: bool
    earlier: bool = False
    twin: bool = False


@dataclass(frozen=True, slots=True)
class Gauge:
    """A sensor's medians. `spread` is between peers; `scatter` is from one run to the next."""

    name: Name
    value: float
    runs: int
    scatter: float | None
    past: float | None
    peers: float | None
    peers_past: float | None
    spread: float | None
    peers_scatter: float | None


@dataclass(frozen=True, slots=True)
class DifferingKey:
    """A context key in which the nodes differ from their peers, or from their past."""

    key: str
    value: str | None
    usual: str | None
    past: str | None
    sharing: int = 0  # the sound peers that have the same

    @property
    def is_new(self) -> bool:
        return self.past is not None and compared(self.key, self.value or "", self.past) != "same"

    @property
    def other(self) -> str:
        return (self.past if self.is_new else self.usual) or ""

    @property
    def is_less(self) -> bool:
        return compared(self.key, self.value or "", self.other) == "less"

    @property
    def can_explain(self) -> bool:
        """Not what the node had while it was still sound, nor what sound peers have."""
        return self.sharing < HARMLESS if self.is_new else self.past is None and not self.sharing


@dataclass(frozen=True, slots=True)
class Sign:
    """A reading that is 0 or absent in a calm run: in how many of the `runs` it was not."""

    key: str
    seen: int
    runs: int
    total: float
    latest: str
    peers_share: float
    past_share: float


@dataclass(frozen=True, slots=True)
class Clues:
    """`state` is the latest of the nodes' own, and `normal` are its keys that do not differ."""

    gauges: list[Gauge] = field(default_factory=list)
    facts: list[DifferingKey] = field(default_factory=list)
    signs: list[Sign] = field(default_factory=list)
    normal: list[str] = field(default_factory=list)
    state: dict[str, str] = field(default_factory=dict)

    def with_past_of(self, old: "Clues") -> "Clues":
        """For a fault whose beginning is no longer in view."""
        gauges, facts = {one.name: one for one in old.gauges}, {one.key: one for one in old.facts}
        return replace(
            self,
            gauges=[
                replace(one, past=was.past, peers_past=was.peers_past)
                if one.past is None and (was := gauges.get(one.name))
                else one
                for one in self.gauges
            ],
            facts=[
                replace(one, past=facts[one.key].past)
                if one.past is None and one.key in facts
                else one
                for one in self.facts
            ],
        )


def state_in(context: Mapping[str, str]) -> dict[str, str]:
    state = {k: v for k, v in context.items() if k not in PASSING_KEYS and k not in PLACES}
    return dict.fromkeys(DEVICES, "0") | state if "usable_cores" in state else state


def read_clues(series: JudgedSeries, samples: Sequence[Specimen], sensors: Sensors) -> Clues:
    """`samples` are in order of time."""
    fair = [one for one in samples if not one.twin]
    if not any(one.own and not one.earlier for one in fair):
        return Clues()
    figures = in_contexts([one.context for one in fair])
    figures |= sensors.beside(series, [s.node for s in fair], np.array([s.time for s in fair]))
    gauges = [_gauge(name, values, fair) for name, values in figures.items()]
    facts, normal, state = _facts(samples)
    signs = list(_signs(fair))
    counted = {key for one in fair if one.own for key in one.context} & {*SIGNS, *ERROR_COUNTERS}
    normal += sorted(counted - {sign.key.removeprefix("new_") for sign in signs} - {*SIGNS[1:]})
    return Clues(list(filter(None, gauges)), facts, signs, normal, state)


def _gauge(name: Name, values: Floats, samples: Sequence[Specimen]) -> Gauge | None:
    sides: dict[tuple[bool, bool], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for one, value in zip(samples, values.tolist(), strict=True):
        if not math.isnan(value):
            sides[one.own, one.earlier][one.node].append(value)
    if not (own := sides[True, False]):
        return None

    def levels(side: Mapping[str, list[float]]) -> Floats:
        return np.array([median(np.array(runs)) for runs in side.values()])

    def level(side: Mapping[str, list[float]]) -> float | None:
        return median(levels(side)) if side else None

    def scatter(side: Mapping[str, list[float]]) -> float | None:
        each = [np.std(runs, ddof=1) for runs in side.values() if runs[1:]]
        return median(np.array(each)) if each else None

    peers = sides[False, False]
    return Gauge(
        name,
        median(levels(own)),
        min(map(len, own.values())),
        scatter(own),
        level(sides[True, True]),
        level(peers),
        level(sides[False, True]),
        robust_sd(levels(peers)) if peers else None,
        scatter(peers),
    )


def _facts(samples: Sequence[Specimen]) -> tuple[list[DifferingKey], list[str], dict[str, str]]:
    def latest(own: bool, earlier: bool, twins: bool = False) -> list[dict[str, str]]:
        chosen = (s for s in samples if (s.own, s.earlier) == (own, earlier) and twins >= s.twin)
        return [state_in(context) for context in {s.node: s.context for s in chosen}.values()]

    now, before, peers = latest(True, False), latest(True, True), latest(False, False)
    sound = latest(False, False, twins=True)
    facts, normal = [], []
    for key in sorted(set[str]().union(*now) - set(LEGENDS)):
        past, usual = shared_value(key, before, OF_GROUP), shared_value(key, peers, OF_PEERS)
        values = [state[key] for state in now if key in state]
        # Nodes that each lost another amount have one fact between them.
        odd = [
            value
            for value in values
            if any(other and compared(key, value, other) != "same" for other in (past, usual))
        ]
        if len(odd) >= OF_GROUP * len(now):
            value = commonest(odd)[0]
            sharing = sum(compared(key, value, state.get(key, "")) == "same" for state in sound)
            facts.append(DifferingKey(key, value, usual, past, sharing))
        elif key in STATE_KEYS and (past or usual) and not odd:
            normal.append(key)
    kept = (*LEGENDS, "power_cap", "gpu_power_cap")
    return facts, normal, {key: now[-1][key] for key in kept if key in now[-1]}


def shared_value(key: str, states: Sequence[Mapping[str, str]], share: float) -> str | None:
    """The value that this share of those that tell the key have, if there is one."""
    return agreed(key, Counter(state[key] for state in states if key in state), share)


def agreed(key: str, counts: Mapping[str, int], share: float) -> str | None:
    value = min(counts, key=lambda text: (-counts[text], text), default=None)
    alike = sum(n for text, n in counts.items() if compared(key, text, value or "") == "same")
    return value if alike >= share * sum(counts.values()) else None


def _signs(samples: Sequence[Specimen]) -> Iterator[Sign]:
    given = set[str]().union(*(one.context for one in samples if one.own))
    for key in (*SIGNS, "busy", *ERROR_COUNTERS):
        if key not in given:
            continue
        sizes = _rises(key, samples) if key in ERROR_COUNTERS else _sizes(key, samples)
        told = [(one, size) for one, size in zip(samples, sizes, strict=True) if size is not None]
        now = [(one, size) for one, size in told if one.own and not one.earlier]
        if seen := [one for one, size in now if size]:
            peers = [bool(size) for one, size in told if not one.own]
            past = [bool(size) for one, size in told if one.own and one.earlier]
            shares = (sum(side) / max(len(side), 1) for side in (peers, past))
            total = sum(size for _, size in now)
            yield Sign(key, len(seen), len(now), total, seen[-1].context[key], *shares)


def _sizes(key: str, samples: Sequence[Specimen]) -> Iterator[float | None]:
    for one in samples:
        text = one.context.get(key, "0")
        size = number(text)
        yield float(text.lower() not in ("false", "no")) if math.isnan(size) else max(size, 0)


def _rises(key: str, samples: Sequence[Specimen]) -> Iterator[float | None]:
    """Of a total since the boot. A lower one than before is all new."""
    last: dict[str, float] = {}
    for one in samples:
        if math.isnan(total := number(one.context.get(key))):
            yield None
            continue
        before, last[one.node] = last.get(one.node), total
        yield None if before is None else total - before * (total >= before)
