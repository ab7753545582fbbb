"""What a clause demands of each node, in base units and in words."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from nodegauge.acceptance.sources import TrialSource
from nodegauge.acceptance.trials import Scope, Trials, candidates, one_series
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.model import hostlist
from nodegauge.model.acceptance import TOLERANCE
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.terms import Amount, Baseline, Clause
from nodegauge.model.times import day_text, read_time, time_text
from nodegauge.model.units import for_people

# An earlier period without a start: several weekly rounds, and not yet another era of the machine.
EARLIER_PERIOD = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Limits:
    at_least: float | None
    at_most: float | None

    def margin(self, value: float) -> float:
        """How far within them a value is, as a share of the nearer one; negative beyond it."""
        ends = ((self.at_least, 1), (self.at_most, -1))
        return min(sign * (value - end) / (abs(end) or 1) for end, sign in ends if end is not None)

    def hold(self, value: float) -> bool:
        return self.margin(value) >= -TOLERANCE


@dataclass(slots=True)
class ShareBase:
    """The level that a share is taken of, for each node that has one."""

    words: str
    levels: Mapping[str, float]
    lacking: str = ""  # why a node has none
    notes: list[str] = field(default_factory=list)
    origins: set[str] = field(default_factory=set)


def check_units(clause: Clause, series: Series) -> None:
    name = f"{series.benchmark} {series.metric}"
    if clause.of:
        if not {"higher": clause.at_least, "lower": clause.at_most}.get(series.better, True):
            write = "at_least: 95%" if series.better == "higher" else "at_most: 105%"
            raise Refused(f"in {name}, {series.better} is better; write it like {write}")
        return
    for text in filter(None, (clause.at_least, clause.at_most)):
        if Amount.of(text).unit != series.unit:
            fix = "give the limit in that unit, with any prefix"
            if text.endswith("%"):
                fix = "say what it is a share of, as with of: class"
            raise Refused(f"{quoted(text)} does not fit {name}, which is in {series.unit}; {fix}")


def _medians(values: Mapping[str, list[float]], classes: Mapping[str, int]) -> dict[int, float]:
    """Of each class that is large enough to have one."""
    members = defaultdict(list)
    for node in values:
        members[classes[node]].append(node)
    return {
        number: statistics.median(value for node in nodes for value in values[node])
        for number, nodes in members.items()
        if len(nodes) >= FEWEST_PEERS
    }


def of_class(values: Mapping[str, list[float]], classes: Mapping[str, int]) -> ShareBase:
    medians = _medians(values, classes)
    levels = {node: medians[classes[node]] for node in values if classes[node] in medians}
    lacking = f"fewer than {FEWEST_PEERS} nodes of its class were measured"
    return ShareBase("its class's median", levels, lacking)


def baseline_of(clause: Clause, scope: Scope) -> Baseline | None:
    if clause.of != "before":
        return clause.of if isinstance(clause.of, Baseline) else None
    if not scope.since:
        raise Refused("of: before needs the since of the terms, which is where before ends")
    return Baseline(until=time_text(scope.since))


def _levels_there(
    source: TrialSource, there: Scope, clause: Clause, baseline: Baseline, ours: Series
) -> Trials:
    """With our very tags if it has those, so that like meets like."""
    tags = clause.tags if baseline.tags is None else baseline.tags
    found = candidates(source.series(there.machine), clause.benchmark, clause.metric, tags)
    if not (found := [one for one in found if one.unit == ours.unit]):
        raise Refused(f"its results are not in {ours.unit}")
    same = [one for one in found if one.tags == ours.tags and baseline.tags is None]
    trials = one_series(source, there, same, tags) if same else None
    trials = trials if trials and trials.of_node else one_series(source, there, found, tags)
    if not trials.of_node:
        raise Refused("it has no usable result")
    return trials


def of_baseline(
    source: TrialSource,
    scope: Scope,
    clause: Clause,
    baseline: Baseline,
    ours: Series,
    classes: Mapping[str, int],
) -> ShareBase:
    """Of another machine its median. Of an earlier period each node's own, or else its class's."""
    machine = source.machine(baseline.machine) if baseline.machine else scope.machine
    if not machine:
        raise Refused(f"of: there are no results of the machine {quoted(str(baseline.machine))}")
    since, until = (read_time(text) if text else None for text in (baseline.since, baseline.until))
    is_own = machine == scope.machine
    if is_own and not until:
        raise Refused("of: that is this machine; give the until of an earlier period")
    since = since or (until - EARLIER_PERIOD if until and is_own else None)
    when = "".join(f" {w} {day_text(t)}" for w, t in (("from", since), ("until", until)) if t)
    nodes = scope.nodes if is_own else None if clause.whole else set(source.nodes(machine)) or None
    try:
        there = Scope(machine, nodes, since, until)
        trials = _levels_there(source, there, clause, baseline, ours)
    except Refused as refusal:
        raise Refused(f"of: {machine}{when}: {refusal}") from None
    own = {n: statistics.median(t.value for t in runs) for n, runs in trials.of_node.items()}
    median, notes = statistics.median(own.values()), []
    if trials.series.tags != ours.tags:
        tags = ", ".join(f"{key}={value}" for key, value in sorted(trials.series.tags.items()))
        notes.append(f"The results that it is held against have other tags: {tags or 'none'}.")
    if not is_own:
        words = f"the median of {machine}{when} ({for_people(median, ours.unit)})"
        return ShareBase(words, dict.fromkeys(classes, median), "", notes, trials.origins)
    peers = _medians({node: [own[node]] for node in own if node in classes}, classes)
    new = [node for node in classes if node not in own and classes[node] in peers]
    if new:
        listed = hostlist.compress(new)
        notes.append(f"Without a result of that time, and held against their class's: {listed}.")
    levels = own | {node: peers[classes[node]] for node in new}
    lacking = "neither it nor its class has a result of the earlier period"
    return ShareBase(f"its own median{when}", levels, lacking, notes, trials.origins)


def limits_for(
    clause: Clause, reference: ShareBase | None, median: float
) -> Callable[[str], Limits]:
    """`median` is that of the nodes, for the spread."""
    floor, ceiling = (Amount.of(t).value if t else None for t in (clause.at_least, clause.at_most))
    room = abs(median) * Amount.of(clause.spread_at_most or "0").value

    def limits(node: str) -> Limits:
        factor = reference.levels[node] if reference else 1
        lows = [median - room] * bool(clause.spread_at_most)
        highs = [median + room] * bool(clause.spread_at_most)
        lows += [] if floor is None else [floor * factor]
        highs += [] if ceiling is None else [ceiling * factor]
        return Limits(max(lows, default=None), min(highs, default=None))

    return limits


def demand(clause: Clause, reference: ShareBase | None) -> str:
    ends = (("at least", clause.at_least), ("at most", clause.at_most))
    text = " and ".join(f"{words} {amount}" for words, amount in ends if amount)
    text += f" of {reference.words}" if reference else ""
    spread = clause.spread_at_most and f"within {clause.spread_at_most} of the nodes' median"
    return ", and ".join(filter(None, [text, spread]))
