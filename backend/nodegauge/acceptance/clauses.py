"""One clause held against each of its nodes."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.acceptance import limits as demands
from nodegauge.acceptance.limits import Limits, ShareBase
from nodegauge.acceptance.sources import TrialSource
from nodegauge.acceptance.trials import (
    BUSY,
    NAMELESS,
    WHOLE,
    Scope,
    Trial,
    Trials,
    by_part,
    candidates,
    classes,
    one_series,
)
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.model import hostlist
from nodegauge.model.acceptance import TOLERANCE, ClauseOutcome, Mark, told_apart
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted
from nodegauge.model.terms import Amount, Clause, Counts, Terms
from nodegauge.model.times import read_time

_LONGEST_HOSTLIST = 60


@dataclass(frozen=True, slots=True)
class _Rule:
    """Which of a part's runs counts. `sign` is 1 where more is better."""

    counts: Counts
    sign: int
    zero_is_void: bool

    def is_void(self, trial: Trial) -> bool:
        return self.zero_is_void and trial.value <= 0

    def pick(self, runs: Sequence[Trial]) -> Trial:
        """Always a run that took place: of two in the middle, the worse."""
        if self.counts == "latest":
            runs = [one for one in runs if one.time == runs[-1].time]
        ranked = sorted(runs, key=lambda one: (not self.is_void(one), self.sign * one.value))
        return ranked[{"worst": 0, "best": -1}.get(self.counts, (len(ranked) - 1) // 2)]


def _rule(clause: Clause, counts: Counts, series: Series) -> _Rule:
    is_lower = series.better == "lower" or (series.better == "neither" and not clause.at_least)
    zero_is_void = series.better != "neither" and JudgedSeries.of(series).is_void(np.zeros(1))[0]
    return _Rule(counts, -1 if is_lower else 1, bool(zero_is_void))


def _mark(node: str, parts: Mapping[str, list[Trial]], rule: _Rule, limits: Limits) -> Mark:
    def margin(trial: Trial) -> float:
        return -math.inf if rule.is_void(trial) else limits.margin(trial.value)

    worst = min(map(rule.pick, parts.values()), key=margin)
    runs = parts[worst.part]
    details = [
        worst.part,
        worst.among and f"on {worst.among}"[:_LONGEST_HOSTLIST],
        worst.obtained and f"with {worst.obtained}",
        "a result of 0" * rule.is_void(worst),
    ]
    return Mark(
        node,
        margin(worst) >= -TOLERANCE,
        worst.value,
        limits.at_least,
        limits.at_most,
        len(runs),
        max(sum(margin(one) < -TOLERANCE for one in own) for own in parts.values()),
        worst.time,
        ", ".join(filter(None, details)) or None,
    )


def _too_little(
    parts: Mapping[str, Mapping[str, list[Trial]]], kinds: Mapping[str, int], fewest_runs: int
) -> Iterator[tuple[str, str]]:
    """The nodes that lack runs, or parts that most of their class have, with the reason."""
    sizes = defaultdict(list)
    for node, own in parts.items():
        sizes[kinds[node]].append(len(own))
    usual = {kind: statistics.median_high(counts) for kind, counts in sizes.items()}
    for node, own in parts.items():
        if len(own) < usual[kinds[node]]:
            yield node, f"only {len(own)} of its class's {usual[kinds[node]]} parts were measured"
        elif (runs := min(map(len, own.values()))) < fewest_runs:
            yield node, f"only {runs} of the {fewest_runs} runs that are needed"


def _without_runs(node: str, trials: Trials, scope: Scope) -> str:
    for reason, counts in trials.left_out.items():
        if counts[node] and reason != NAMELESS:
            return f"its only results {'' if reason == BUSY else 'are '}{reason}"
    return "no result" + " in the period" * bool(scope.since or scope.until)


def _notes(trials: Trials, marks: Sequence[Mark]) -> Iterator[str]:
    for reason, counts in trials.left_out.items():
        if total := counts.total():
            where = f" ({hostlist.compress(counts)})" if WHOLE not in counts else ""
            joint = "that " * (reason == BUSY)
            yield f"Left out: {counted(total, 'result')} {joint}{reason}{where}."
    if strays := [n for n, own in trials.of_node.items() if any(one.obtained for one in own)]:
        yield f"Held to it, though they ran with other settings: {hostlist.compress(strays)}."
    if lucky := [one.node for one in marks if one.passed and one.missed_runs]:
        listed = "" if lucky == [WHOLE] else f": {hostlist.compress(lucky)}"
        yield f"Passed, but missed it in another run{listed}."


def _summary(marks: Sequence[Mark], nodes: int, needed: int, unit: str, whole: bool) -> str:
    if not marks:
        return "Not measured." if whole else f"None of {counted(nodes, 'node')} was measured."
    first, passing = marks[0], sum(one.passed for one in marks)
    value, limit = told_apart(first.value, first.limit, unit)
    detail = f" ({first.detail})" if first.detail else ""
    if whole:
        return f"{value}{detail} against {limit}."
    shares = f"{passing:,} of {counted(nodes, 'node')} pass{'es' * (passing == 1)}"
    shares += f", and {needed:,} must" * (needed < nodes)
    which = "The nearest to its limit" if first.passed else "The worst"
    return f"{shares}. {which} is {first.node}{detail}, with {value} against {limit}."


def _conditions(clause: Clause, terms: Terms) -> str:
    share, runs = clause.must_pass or terms.must_pass, clause.fewest_runs or terms.fewest_runs
    nodes = clause.nodes and hostlist.compress(hostlist.nodes_in(clause.nodes))
    if Amount.of(share).value < 1 and not clause.whole:
        nodes = f"{share} of {nodes or 'the nodes'}"
    return f", on {nodes}" * bool(nodes) + f", with {runs} runs or more" * (runs > 1)


def _narrowed(clause: Clause, scope: Scope, source: TrialSource) -> Scope:
    """A node that was not tested again must not pass by being compared with itself."""
    baseline = demands.baseline_of(clause, scope)
    if clause.nodes:
        scope = replace(scope, nodes=set(hostlist.nodes_in(clause.nodes)))
    if clause.whole:
        scope = replace(scope, nodes=None)
    elif not scope.nodes:
        raise Refused("no result names its node; for a result of the machine, write whole: true")
    if baseline and baseline.until:
        is_own = not baseline.machine or source.machine(baseline.machine) == scope.machine
        ends = read_time(baseline.until)
        return replace(scope, since=max(scope.since or ends, ends)) if is_own else scope
    return scope


def judge_clause(
    clause: Clause, terms: Terms, scope: Scope, source: TrialSource
) -> tuple[ClauseOutcome, Trials]:
    baseline, scope = demands.baseline_of(clause, scope), _narrowed(clause, scope, source)
    found = candidates(source.series(scope.machine), clause.benchmark, clause.metric, clause.tags)
    # A limit's unit tells series apart that have nothing else to.
    units = {Amount.of(t).unit for t in (clause.at_least, clause.at_most) if t and not clause.of}
    found = [one for one in found if one.unit in units] or found
    trials = one_series(source, scope, found, clause.tags)
    series, nodes = trials.series, [WHOLE] if scope.nodes is None else scope.nodes
    demands.check_units(clause, series)

    rule = _rule(clause, clause.counts or terms.counts, series)
    parts = {node: by_part(own) for node, own in trials.of_node.items()}
    kinds = classes(trials.of_node)
    lacking = {node: _without_runs(node, trials, scope) for node in nodes if node not in parts}
    lacking |= _too_little(parts, kinds, clause.fewest_runs or terms.fewest_runs)
    chosen = {n: list(map(rule.pick, own.values())) for n, own in parts.items()}
    measured = {n: [t.value for t in own if not rule.is_void(t)] for n, own in chosen.items()}
    values = {node: own for node, own in measured.items() if own and node not in lacking}
    median = statistics.median(v for own in values.values() for v in own) if values else None

    reference: ShareBase | None = demands.of_class(values, kinds) if clause.of == "class" else None
    if baseline:
        reference = demands.of_baseline(source, scope, clause, baseline, series, kinds)
    if reference:
        trials.origins |= reference.origins
        unheld = (node for node in parts if node not in reference.levels)
        lacking = {
            n: reference.lacking if measured[n] else "a result of 0" for n in unheld
        } | lacking
    if clause.spread_at_most and sum(map(len, values.values())) < 2:
        lacking = dict.fromkeys(parts, "a spread takes two nodes with a result") | lacking
    limits = demands.limits_for(clause, reference, median or 0)
    marks = [_mark(node, parts[node], rule, limits(node)) for node in parts if node not in lacking]
    marks.sort(key=lambda m: (m.passed, limits(m.node).margin(m.value), m.node))

    share = Amount.of(clause.must_pass or terms.must_pass).value
    needed = math.ceil(share * len(nodes) * (1 - TOLERANCE))
    reasons = defaultdict(list)
    for node, reason in lacking.items():
        reasons[reason].append(node)
    tags = ", ".join(f"{key}={value}" for key, value in clause.tags.items() if value)
    outcome = ClauseOutcome(
        passed=not lacking and sum(one.passed for one in marks) >= needed,
        failing=_in_order([one.node for one in marks if not one.passed]),
        unmeasured=_in_order(list(lacking)),
        name=clause.name,
        subject=f"{series.benchmark} {series.metric}" + f" ({tags})" * bool(tags),
        demand=demands.demand(clause, reference) + _conditions(clause, terms),
        summary=_summary(marks, len(nodes), needed, series.unit, clause.whole),
        benchmark=series.benchmark,
        metric=series.metric,
        tags=series.tags if trials.nodes else clause.tags,
        unit=series.unit,
        better=series.better,
        whole=clause.whole,
        counts=rule.counts,
        nodes=0 if clause.whole else len(nodes),
        median=median,
        reasons={reason: hostlist.compress(names) for reason, names in sorted(reasons.items())},
        notes=[*_notes(trials, marks), *(reference.notes if reference else ())],
        marks=marks,
    )
    return outcome, trials


def _in_order(nodes: list[str]) -> list[str]:
    return sorted((node for node in nodes if node != WHOLE), key=hostlist.natural_order)
