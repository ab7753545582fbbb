"""A verdict for every node. `good` is a claim: whatever is left out of the statistics denies it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nodegauge.analysis.detectors.busy_node import SMALLEST_LOSS
from nodegauge.analysis.detectors.slow_node.across_series import MISSED
from nodegauge.analysis.drains import GROSS, HOLDS, MORE
from nodegauge.analysis.failed_checks import standing_failures
from nodegauge.analysis.faults import Fault
from nodegauge.analysis.findings import Conclusion
from nodegauge.analysis.observations.results import DAY
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Call, Surroundings
from nodegauge.analysis.wording import day, instant, lasting, percent, series_name
from nodegauge.model.diagnosis import DIAGNOSES
from nodegauge.model.finding import Coverage, Finding
from nodegauge.model.hostlist import natural_order
from nodegauge.model.kinds import KINDS
from nodegauge.model.plurals import counted
from nodegauge.model.verdict import NEVER_MEASURED, Policy, Verdict

# A result is recent for so many of its series' paces, within these bounds.
RECENT_PACES, SHORTEST_RECENT, LONGEST_RECENT = 4, 14 * DAY, 180 * DAY
# Other work on a node is a reason to watch it from so many occasions in a row on.
BUSY_OCCASIONS = 2
# A confirmed loss of this share of the policy's may yet prove to be large enough for a drain.
NEAR_DRAIN = 0.8
_NAMED_TESTS = 3


@dataclass(frozen=True, slots=True)
class Present:
    """`newest` is the time of the machine's newest result; if none has one, of their arrival."""

    nodes: Collection[str]  # all that the machine is known to have
    newest: float | None
    accepted: Collection[int] = ()  # the findings that people acknowledged or muted, by position
    unmeasured: str = NEVER_MEASURED  # what is said of a node that no series has


def _recent_for(pace: pl.Expr) -> pl.Expr:
    return (RECENT_PACES * pace).clip(SHORTEST_RECENT, LONGEST_RECENT)


def coverage(conclusion: Conclusion, seen: int) -> Coverage:
    """`seen` is the number of nodes that have a result of their own."""
    judged = conclusion.standings.filter("judged")["node"].n_unique()
    probes = pl.DataFrame(conclusion.probed, {"time": float, "pace": float}, orient="row")
    until = probes.select((pl.col("time") + _recent_for(pl.col("pace"))).max()).item()
    return Coverage(max(seen, judged), judged, instant(until))


def drain_reason(series: JudgedSeries, call: Call) -> str:
    peers = counted(call.peers, "peer")
    return (
        f"{percent(call.effect)} behind its {peers} in {series_name(series)}, "
        f"in its last {call.occasions} tests over {lasting(call.time - call.since)}."
    )


def decide(conclusion: Conclusion, present: Present, setting: Surroundings) -> list[Verdict]:
    """In the order of the nodes' names. Staleness is left to `Verdict.at`."""
    records = _records(conclusion, present, setting)
    failed_checks = standing_failures(conclusion, present.newest, setting)
    touching = _touching(conclusion, present, setting.policy)
    verdicts = []
    for node in sorted({*present.nodes, *records, *conclusion.drains}, key=natural_order):
        record = records.get(node, {})
        verdict = Verdict(conclusion.machine, node, "unknown", None, present.unmeasured)
        if record:
            verdict = _by_results(verdict, record, conclusion, setting)
        if state := conclusion.states.get(node):
            verdict = replace(verdict, differences=state.differences)
        replaced = max(setting.replaced.get(node, ()), default=None)
        if replaced is not None and (record.get("measured") or 0) < replaced:
            reason = f"Its hardware was replaced on {day(replaced)}, and is not tested yet."
            verdict = replace(verdict, verdict="unknown", since=instant(replaced), reason=reason)
            verdict = replace(verdict, diagnosis=None)
        elif found := touching.get(node):
            finding, retest = found
            verdict = replace(
                verdict, verdict="watch", since=finding.since, reason=finding.summary, retest=retest
            )
            verdict = replace(verdict, diagnosis=finding.diagnosis)
        if failure := failed_checks.get(node):
            also = f" {verdict.reason}" * (verdict.verdict == "watch")
            verdict = replace(verdict, verdict="watch", since=failure.since)
            verdict = replace(verdict, reason=failure.reason + also)
        if drain := conclusion.drains.get(node):
            since = verdict.since or instant(drain[1].since)
            reason = drain_reason(*drain)
            if verdict.diagnosis:
                reason += f" Diagnosis: {DIAGNOSES[verdict.diagnosis]}."
            reason += f" {failure.reason}" if failure else ""
            verdict = replace(verdict, verdict="drain", since=since, reason=reason, retest=False)
        verdicts.append(verdict if verdict.verdict == "good" else replace(verdict, good_until=None))
    return verdicts


def _touching(
    conclusion: Conclusion, present: Present, policy: Policy
) -> dict[str, tuple[Finding, bool]]:
    """For each node the open finding that says most of it, and whether to test it again."""
    found: dict[str, tuple[Finding, bool]] = {}
    pairs = list(enumerate(zip(conclusion.findings, conclusion.faults, strict=True)))
    for at, (finding, fault) in sorted(pairs, key=lambda x: _telling_first(x[1][0])):
        if finding.until or (finding.effect >= 0 and finding.kind != "odd-node"):
            continue
        # A class's new level is its reference, once the loss is small or people have accepted it.
        small = -finding.effect < policy.smallest_loss
        if fault.lead.everywhere and (small or at in present.accepted):
            continue
        if finding.kind == "change" and -finding.effect < HOLDS * policy.smallest_loss:
            continue
        nodes: Iterable[str] = fault.nodes
        if fault.kind == "slow-switch":
            nodes = {*conclusion.standings.filter(switch=finding.switch)["node"]}.union(
                *(one.signal.members for one in fault.sightings)
            )
        undecided = _undecided(fault, policy)
        if fault.kind == "slow-in-jobs":
            tested = conclusion.standings.filter("judged", pl.col("time") >= (fault.since or 0))
            undecided = set(fault.nodes).difference(tested["node"])
        for node in nodes:
            first, retest = found.get(node, (finding, False))
            # A difference in its state is certain, and one bad test is not.
            if finding.kind == "odd-node" and first.kind == "suspect-node" and not first.diagnosis:
                first = finding
            found[node] = first, retest or node in undecided
    return found


def _telling_first(finding: Finding) -> tuple[bool, bool]:
    return finding.kind == "odd-node", not KINDS[finding.kind].of_one_node


def _undecided(fault: Fault, policy: Policy) -> set[str]:
    """The nodes whose loss has not had all the occasions that a drain could take."""
    worst = min(fault.lead.extremes or [fault.lead.effect])
    large = -math.expm1(worst) >= NEAR_DRAIN * policy.smallest_loss
    if fault.kind != "suspect-node" and not (large and KINDS[fault.kind].remedy == "drain"):
        return set()
    signals = [s.signal for s in fault.sightings if s.signal.until is None]
    signals = [one for one in signals if len(one.nodes) == 1]
    return {s.nodes[0] for s in signals if s.occasions < policy.occasions + MORE}


def _records(
    conclusion: Conclusion, present: Present, setting: Surroundings
) -> dict[str, dict[str, Any]]:
    """What each node's standings in all series come to. A `test` is a benchmark's metric."""
    rows = conclusion.standings
    if not rows.height:
        return {}
    time, newest, spacing = pl.col("time"), present.newest or 0.0, setting.policy.spacing
    tests = pl.Series([f"{series.benchmark} {series.metric}" for series in conclusion.series])
    replaced = {node: max(times) for node, times in setting.replaced.items()}
    since = pl.col("node").replace_strict(replaced, default=None, return_dtype=pl.Float64)
    checks = [at for at, series in enumerate(conclusion.series) if series.quantity == "check"]
    is_dated = rows["measured"].count() > 0
    has_peers = pl.col("peers").fill_null(1) > 0
    # However wide or noisy its class is, half of the level on each recent occasion is not near it.
    tolerance = pl.when(pl.col("lasting") < -GROSS).then(GROSS).otherwise("tolerance")
    tolerance = pl.max_horizontal(tolerance, -math.log1p(-setting.policy.smallest_loss))
    rows = rows.with_columns(
        test=tests.gather(rows["series"]),
        node_class=pl.col("node_class").sort_by("measured").drop_nulls().last().over("node"),
    ).with_columns(
        # Its own past will do only where no peers are to be had under other tags.
        usable=pl.col("judged")
        & (has_peers | ~(has_peers & pl.col("judged")).any().over("test", "node_class"))
        & (time >= since.fill_null(0) if is_dated else since.is_null()).fill_null(False),
        until=time.fill_null(newest) + _recent_for(pl.col("pace").fill_null(0)),
        behind=pl.coalesce("lasting", "deviation") < -tolerance,
    )
    judged, until = time.filter("usable").max(), pl.col("until")
    of_tests = rows.group_by("node", "node_class", "test").agg(
        judged.alias("time"), until.filter("usable").max(), pl.max("measured", "pace")
    )
    # Its latest results went where nobody's can be compared, while its peers were tested again.
    passed_by = time.median().over("test", "node_class") - time > MISSED * pl.col("pace")
    left = (passed_by & (pl.col("measured") > time + spacing)).fill_null(False)
    recent = (until >= newest).fill_null(False)
    of_tests = of_tests.with_columns(
        required=2 * recent.sum().over("test", "node_class")
        > pl.col("node").filter(recent).n_unique().over("node_class"),
        until=pl.when(~left).then(until),
        left=left,
    )
    required = of_tests.filter("required").select("node_class", "test").unique()
    wanted = (
        of_tests.select("node", "node_class")
        .unique()
        .join(required, "node_class", nulls_equal=True)
    )
    wanted = wanted.join(of_tests, on=["node", "test"], how="left")
    needs = wanted.group_by("node").agg(
        lacks=pl.col("test").filter(~recent).sort(),
        all_until=until.min(),
        left=pl.col("left").any(),
    )
    worst = pl.col("usable") & pl.col("behind") & pl.col("limit").is_not_null() & (until >= newest)
    latest = pl.col("measured").fill_null(0) > pl.col("measured").max().fill_null(0) - spacing
    busy = pl.col("busy").is_not_null() & (until >= newest).fill_null(True) & latest
    of_nodes = (
        rows.sort("deviation", "series")
        .group_by("node")
        .agg(
            judged.alias("judged"),
            until.filter("usable").max(),
            (until.filter("usable").max() < newest).alias("stale"),
            pl.max("measured"),
            pl.col("first").filter("usable").min(),
            pl.col("failed").filter(latest & ~pl.col("series").is_in(checks)).max(),
            pl.col("busy").filter(busy).max(),
            pl.col("run").filter(busy).max(),
            pl.col("busy_loss", "busy_since").filter(busy).min(),
            pl.col("series", "deviation").filter(worst).first(),
            tests=pl.col("test").filter("usable").n_unique(),
            peers=(has_peers & pl.col("usable")).any(),
            undated=pl.col("measured").count() == 0,
            is_dated=pl.lit(is_dated),
        )
    )
    return {row["node"]: row for row in of_nodes.join(needs, "node", "left").iter_rows(named=True)}


def _by_results(
    verdict: Verdict, record: dict[str, Any], conclusion: Conclusion, setting: Surroundings
) -> Verdict:
    """The verdict of a node that no finding names."""
    measured = instant(record["measured"])
    verdict = replace(verdict, measured_at=measured, judged_at=instant(record["judged"]))
    if record["failed"]:
        reason = f"In its latest run {record['failed']} failed or ran out of time."
        return replace(verdict, verdict="watch", since=measured, reason=reason)
    if busy := int(record["busy"] or 0):
        loss = record["busy_loss"] or 0
        slower = f", and it was {percent(loss)} slower" * (loss < -SMALLEST_LOSS)
        tests = f"last {busy} tests" if busy > 1 else "latest test"
        (context,) = setting.contexts(np.array([record["run"]]))
        named = f" ({context['processes']})" if "processes" in context else ""
        reason = f"Other work{named} ran on it in its {tests}{slower}."
        since = instant(record["busy_since"])
        if slower or busy >= BUSY_OCCASIONS:
            retest = busy < setting.policy.occasions
            verdict = replace(verdict, diagnosis="stray-process")
            return replace(verdict, verdict="watch", since=since, reason=reason, retest=retest)
        if record["until"] is None:
            return replace(verdict, since=since, reason=f"{reason} Nothing else can be judged.")
    if record["series"] is not None:
        where = series_name(conclusion.series[record["series"]])
        reason = f"It is {percent(record['deviation'])} behind the best of its class in {where}."
        return replace(verdict, verdict="watch", reason=reason)
    if reason := _why_unknown(record):
        return replace(verdict, since=verdict.judged_at, reason=reason)
    level = "its peers'" if record["peers"] else "its own usual"
    reason = f"Near {level} level in {counted(record['tests'], 'metric')}."
    return replace(
        verdict,
        verdict="good",
        since=instant(record["first"]),
        reason=reason + " Its results have no date." * record["undated"],
        good_until=instant(record["all_until"] or record["until"]),
    )


def _why_unknown(record: dict[str, Any]) -> str:
    if record["undated"] and record["is_dated"]:
        return "Its only results have no date, so they may be old."
    if record["left"] and record["lacks"]:
        return f"Its latest results in {_listed(record['lacks'])} have tags that no peer has."
    if record["until"] is None:
        return "Too little to judge it by: that takes two peers, or four occasions of its own."
    if record["lacks"] and record["stale"] and record["judged"]:
        return f"Not measured lately; last judged on {day(record['judged'])}."
    if record["lacks"]:
        return f"No recent, usable result in {_listed(record['lacks'])}, which its peers have."
    return ""


def _listed(tests: list[str]) -> str:
    more = f" and {len(tests) - _NAMED_TESTS} more" if tests[_NAMED_TESTS:] else ""
    return ", ".join(tests[:_NAMED_TESTS]) + more
