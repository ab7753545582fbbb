"""A clause's series, and each node's runs in it."""

import json
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from nodegauge.acceptance.sources import Tags, TrialSource, members
from nodegauge.analysis.detectors.slow_node.across_series import OBTAINED_TAGS
from nodegauge.analysis.observations.classes import find_classes, is_crowd
from nodegauge.analysis.observations.results import (
    CLASS_KEYS,
    STRUCTURAL_KEYS,
    Results,
    read_runs,
)
from nodegauge.formats.names import spell_benchmark, spell_metric
from nodegauge.model.busy import is_busy
from nodegauge.model.catalogue import PART_KEYS, Series
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.measurement import Measurement
from nodegauge.model.sections import hint
from nodegauge.model.tags import spell_key
from nodegauge.model.times import EARLIEST

# Each takes some 200 bytes and 30 microseconds of a request.
MOST_RESULTS = 2_000_000
MOST_LISTED = 20
WHOLE = ""  # stands for the node where a clause is about the whole machine


class Trial(NamedTuple):
    """One run of a node, or of a part of it."""

    time: datetime | None
    value: float
    part: str
    peer: bool
    among: str | None  # the hostlist, if the result is of many nodes
    obtained: str | None  # the tags in which its series strays from the clause's
    hardware: tuple[str | None, ...]


@dataclass(frozen=True, slots=True)
class Scope:
    """Whose results, and of when. With no `nodes`, any count, and all as the whole machine's."""

    machine: str
    nodes: Collection[str] | None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(slots=True)
class Trials:
    """`left_out` has, by the reason, how many results each node lost for it."""

    series: Series
    of_node: dict[str, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    left_out: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    origins: set[str] = field(default_factory=set)

    @property
    def nodes(self) -> set[str]:
        return {*self.of_node, *self.left_out.get(BUSY, ())}


BUSY = "ran beside other work"
EXCLUDED = "excluded by an administrator"
UNDATED = "without a time"
NAMELESS = "without a node"


def flow(keys: Mapping[str, str]) -> str:
    """Tags as a clause has them. Only what YAML reads as text, or as the same number, is bare."""

    def written(text: str) -> str:
        plain = re.fullmatch(r"[1-9]\d*|(\d+(\.\d+)?[KMGT]i?B)|[A-Za-z][\w.-]*", text, re.ASCII)
        special = text.lower() in ("on", "off", "yes", "no", "true", "false", "null")
        return text if plain and not special else json.dumps(text)

    pairs = (f"{written(k)}: {written(v) if v else 'null'}" for k, v in keys.items())
    return "{" + ", ".join(pairs) + "}"


def _listed(series: Sequence[Series]) -> str:
    """Each by the tags that tell it from the others."""
    keys = sorted({key for one in series for key in one.tags})
    telling = [key for key in keys if len({one.tags.get(key) for one in series}) > 1] or keys
    with_unit = len({one.unit for one in series}) > 1
    lines = [
        f"\n  tags: {flow({key: one.tags.get(key, '') for key in telling})}"
        + f" in {one.unit}" * with_unit
        for one in series[:MOST_LISTED]
    ]
    more = f"\n  and {len(series) - MOST_LISTED:,} more" * (len(series) > MOST_LISTED)
    return "".join(lines) + more


def candidates(every: Sequence[Series], benchmark: str, metric: str, tags: Tags) -> list[Series]:
    """The series that these names and tags fit; at least one."""
    benchmark, metric = spell_benchmark(benchmark), spell_metric(metric)
    if not (named := [one for one in every if one.benchmark == benchmark]):
        known = sorted({one.benchmark for one in every})
        raise Refused(f"there is no benchmark {quoted(benchmark)}; {_choices(benchmark, known)}")
    if not (measured := [one for one in named if one.metric == metric]):
        known = sorted({one.metric for one in named})
        raise Refused(f"{benchmark} has no metric {quoted(metric)}; {_choices(metric, known)}")
    # What only retests of suspects measure counts only if it is asked for.
    wanted = {"purpose": ""} if any(o.tags.get("purpose") == "narrowing" for o in measured) else {}
    wanted |= {key: value for key, value in tags.items() if not spell_key(key)[1]}
    fitting = [one for one in measured if all(one.tags.get(k, "") == v for k, v in wanted.items())]
    if not fitting:
        raise Refused(
            f"no series of {benchmark} {metric} has the tags {flow(tags)}; there are:"
            + _listed(measured)
        )
    return fitting


def _choices(word: str, known: list[str]) -> str:
    listed = ", ".join(known[:MOST_LISTED]) + ", ..." * (len(known) > MOST_LISTED)
    advice = hint(word, known)
    return f"{advice} There are: {listed}" if advice.endswith("?") else f"there are: {listed}"


def read_trials(source: TrialSource, scope: Scope, series: Series, tags: Tags) -> Trials:
    """A result of many nodes is a run of each of them."""
    found, excluded = Trials(series), source.excluded(scope.machine)
    context = {spell_key(key)[0]: value for key, value in tags.items() if spell_key(key)[1]}
    named: dict[str | None, list[str]] = {}
    kinds: dict[tuple[str | None, ...], tuple[str | None, ...]] = {}
    for count, one in enumerate(source.results(series, scope.since, scope.until)):
        if count == MOST_RESULTS:
            raise Refused(f"it has over {MOST_RESULTS:,} results; give the terms a since, like 7d")
        if any(one.context.get(key, "") != value for key, value in context.items()):
            continue
        if one.node not in named:
            ours = [n for n in members(one.node or "") if scope.nodes and n in scope.nodes]
            named[one.node] = [WHOLE] if scope.nodes is None else ours
        nodes = named[one.node]
        if not nodes and not one.node:
            found.left_out[NAMELESS][WHOLE] += 1
        elif reason := _unusable(one, scope, excluded):
            found.left_out[reason].update(nodes)
        elif nodes:
            part = ", ".join(f"{key} {one.context[key]}" for key in PART_KEYS if key in one.context)
            kind = tuple(map(one.context.get, CLASS_KEYS))
            among = one.node if one.node not in nodes else None
            facts = part, "peer" in one.context, among, None, kinds.setdefault(kind, kind)
            trial = Trial(one.time, one.value, *facts)
            for node in nodes:
                found.of_node[node].append(trial)
            if (origin := one.context.get("origin")) in ("simulated", "published"):
                found.origins.add(str(origin))
    return found


def _unusable(
    one: Measurement, scope: Scope, excluded: Collection[tuple[str | None, datetime | None]]
) -> str | None:
    if (one.node, one.time) in excluded:
        return EXCLUDED
    if one.time is None and (scope.since or scope.until):
        return UNDATED
    return BUSY if is_busy(one.context) else None


def _strays(main: Trials, others: Sequence[Trials]) -> bool:
    """Whether the others are only what a few nodes obtained, as fewer threads on fewer cores."""

    def asked(series: Series) -> tuple[str, Tags]:
        return series.unit, {k: v for k, v in series.tags.items() if k not in OBTAINED_TAGS}

    count = len({node for one in others for node in one.nodes})
    if 2 * count > len(main.nodes) or is_crowd(count, len(main.nodes)):
        return False
    if any(asked(one.series) != asked(main.series) for one in others):
        return False
    # A node that has two of them at one moment ran a sweep.
    moments = Counter(
        moment
        for one in (main, *others)
        for moment in {(node, trial.time) for node, own in one.of_node.items() for trial in own}
    )
    return max(moments.values(), default=1) == 1


def one_series(source: TrialSource, scope: Scope, series: Sequence[Series], tags: Tags) -> Trials:
    """Series that have nothing in the scope do not make a clause ambiguous."""
    every = [read_trials(source, scope, one, tags) for one in series]
    used = [one for one in every if one.nodes] or every[:1]
    main, *others = sorted(used, key=lambda one: -len(one.nodes))
    if others and not _strays(main, others):
        name = f"{main.series.benchmark} {main.series.metric}"
        raise Refused(
            f"{name} has {len(used):,} unlike series; give the clause the tags of one:"
            + _listed([one.series for one in used])
        )
    for other in others:
        obtained = sorted(other.series.tags.items() - main.series.tags.items())
        text = ", ".join(f"{key}={value}" for key, value in obtained) or "other tags"
        for node, own in other.of_node.items():
            main.of_node[node] += [trial._replace(obtained=text) for trial in own]
        for reason, counts in other.left_out.items():
            main.left_out[reason].update(counts)
    return main


def by_part(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    """Each part's runs in order of time. One that was sent twice counts once.

    A node's results with many peers are one run, and their median: one bad peer is not its fault.
    """
    runs: dict[object, list[Trial]] = defaultdict(list)
    for number, one in enumerate(trials):
        same = None if one.peer else one.value if one.time else number
        runs[one.part, one.time, same].append(one)
    parts = defaultdict(list)
    for first, *rest in sorted(runs.values(), key=lambda run: run[0].time or EARLIEST):
        value = statistics.median(one.value for one in (first, *rest))
        parts[first.part].append(first._replace(value=value) if rest else first)
    return parts


def classes(of_node: Mapping[str, Sequence[Trial]]) -> dict[str, int]:
    """A number for each node's class, as the analysis would have it from these runs."""
    seen = [
        (node, *hardware)
        for node, own in of_node.items()
        for hardware in dict.fromkeys(
            trial.hardware for trial in sorted(own, key=lambda one: one.time or EARLIEST)
        )
    ]
    if not seen:
        return {}
    frame = pl.DataFrame(seen, dict.fromkeys(["node", *CLASS_KEYS], pl.String), orient="row")
    absent = {key: pl.lit(None, pl.String) for key in STRUCTURAL_KEYS if key not in CLASS_KEYS}
    runs = read_runs(
        frame.with_row_index("id").with_columns(time=0, setup=0, **absent), _no_context
    )
    rows = Results.of(runs, np.arange(len(seen)), np.ones(len(seen)))
    return dict(zip(frame["node"], find_classes(rows, [], 0, {}).now.tolist(), strict=True))


def _no_context(_: object) -> list[Mapping[str, str]]:
    return []
