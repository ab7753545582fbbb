"""Which of a job's nodes were not `good` at some time during it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
import polars as pl

from nodegauge.analysis.detectors.suspect_node import SUSPECT_GAP
from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.numerics.levels import USUAL_SPREAD
from nodegauge.analysis.numerics.robust import median, robust_sd
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.verdicts import SHORTEST_RECENT
from nodegauge.analysis.wording import relative
from nodegauge.model.explanation import Answer, NotGood, Slowest
from nodegauge.model.finding import Finding
from nodegauge.model.hostlist import compress, count, expand
from nodegauge.model.kinds import KINDS
from nodegauge.model.plurals import counted
from nodegauge.model.verdict import Verdict, VerdictName

# A node within so many of the fleet's spreads is not unusual.
USUAL_SDS = 3.5
_LONGEST_HOSTLIST = 60
_SAID_REASONS = 2

_Standing = tuple[VerdictName, str, bool]


@dataclass(frozen=True, slots=True)
class Measured:
    """One series: the job's `own` (node, time, value, cpu), and the `fleet` (value, cpu)."""

    series: JudgedSeries
    own: pl.DataFrame
    fleet: pl.DataFrame


@dataclass(frozen=True, slots=True)
class Past:
    """What is on record of a job's nodes. `verdicts` are as last judged, and have not expired.

    `later` are the findings that began after the job, and `next_test` the first result after it of
    each node that they name. `of_machine` are the summaries of the findings that name no node.
    """

    measured: Sequence[Measured]
    verdicts: Mapping[str, Verdict]
    later: Sequence[Finding]
    next_test: Mapping[str, datetime]
    of_machine: Collection[str]


def not_good(job: AskedJob, touching: Sequence[Finding], past: Past) -> list[NotGood]:
    """Verdicts have no history, so a node is `drain` only if it still is."""
    standing: dict[str, _Standing] = {}
    for finding in sorted(touching, key=lambda one: not KINDS[one.kind].of_one_node):
        for node in job.nodes_in(finding):
            now, lasts = past.verdicts.get(node), finding.until is None
            drains = lasts and now is not None and now.verdict == "drain"
            # A change that its verdict has accepted as the new level is no fault of a node.
            if not (finding.kind == "change" and lasts and now and now.verdict == "good"):
                standing.setdefault(node, ("drain" if drains else "watch", finding.summary, lasts))
    for finding in past.later:
        for node in set(finding.nodes).intersection(job.nodes):
            tested = past.next_test.get(node)
            if tested and finding.since and finding.since <= tested:
                reason = (
                    f"Its next test was slow, so it may have been slow already. {finding.summary}"
                )
                standing.setdefault(node, ("unknown", reason, finding.until is None))
    tested_at: dict[str, datetime] = {}
    for one in past.measured:
        for node, time in one.own["node", "time"].iter_rows():
            tested_at[node] = max(time, tested_at.get(node, time))
    for node in set(job.nodes) - standing.keys():
        if found := _by_verdict(job, past.verdicts.get(node), tested_at.get(node)):
            # No other node would do better while the whole machine is slow.
            standing[node] = found[0], found[1], found[2] and found[1] not in past.of_machine
    groups = defaultdict(list)
    for node in job.nodes:
        if node in standing:
            groups[standing[node]].append(node)
    order = sorted(
        groups, key=lambda key: (("drain", "watch", "unknown").index(key[0]), not key[2])
    )
    return [NotGood(compress(groups[key]), *key) for key in order]


def _by_verdict(job: AskedJob, now: Verdict | None, tested: datetime | None) -> _Standing | None:
    if now is None:
        return "unknown", "No result of it has been judged.", False
    if now.verdict != "good" and (now.since is None or now.since <= job.until):
        return now.verdict, now.reason, now.verdict != "unknown"
    recent = timedelta(seconds=SHORTEST_RECENT)
    if now.good_until and now.judged_at:
        recent = max(recent, now.good_until - now.judged_at)
    if tested is None or job.until - tested > recent:
        return "unknown", f"It had no test of its own in the {recent.days} days before.", False
    return None


def slowest_of(measured: Sequence[Measured]) -> tuple[Slowest | None, bool]:
    """The node furthest below its peers, and whether that is unusual."""
    ranked = [found for one in measured if (found := _slowest(one))]
    score, slowest = min(ranked, key=lambda pair: pair[0], default=(0.0, None))
    return slowest, score < -1


def _slowest(measured: Measured) -> tuple[float, Slowest] | None:
    """The node furthest below its peers, in units of what is usual in this series."""
    series, found = measured.series, []
    for (cpu,), own in measured.own.group_by("cpu"):
        fleet = series.speed(measured.fleet.filter(pl.col("cpu") == cpu)["value"].to_numpy())
        fleet = fleet[np.isfinite(fleet)]
        own_speed = series.speed(own["value"].to_numpy())
        if len(fleet) < FEWEST_PEERS or not np.isfinite(own_speed).any():
            continue
        at = int(np.argmin(np.where(np.isfinite(own_speed), own_speed, np.inf)))
        gap = float(own_speed[at]) - median(fleet)
        level = float(series.value(np.array([median(fleet)]))[0])
        names = series.benchmark, series.metric, series.unit, series.tags
        slowest = Slowest(
            own["node"][at], *names, own["value"][at], level, relative(gap), own["time"][at]
        )
        usual = max(SUSPECT_GAP, USUAL_SDS * max(robust_sd(fleet), USUAL_SPREAD))
        found.append((gap / usual, slowest))
    return min(found, key=lambda pair: pair[0], default=None)


def short(listed: str) -> str:
    return listed if len(listed) <= _LONGEST_HOSTLIST else counted(count(listed), "node")


def answer(
    job: AskedJob, found: Sequence[NotGood], slowest: Slowest | None, is_unusual: bool
) -> Answer:
    if not job.nodes:
        return Answer("nodes", "unknown", "Its results do not say which nodes it ran on.")
    at_fault = [one for one in found if one.verdict != "unknown"]
    faulty, unknown = (
        [
            node
            for one in found
            if (one.verdict == "unknown") == wanted
            for node in expand(one.nodes)
        ]
        for wanted in (False, True)
    )
    total, said = counted(len(job.nodes), "node"), []
    if faulty:
        verb = "were" if faulty[1:] else "was"
        said.append(f"Of its {total}, {short(compress(faulty))} {verb} not good.")
        said += [
            one.reason if one.nodes in one.reason else f"{short(one.nodes)}: {one.reason}"
            for one in at_fault[:_SAID_REASONS]
        ]
    if unknown:
        listed = compress(unknown)
        named = f" ({listed})" * (len(listed) <= _LONGEST_HOSTLIST)
        said.append(f"The state of {len(unknown):,} of its {total} is unknown{named}.")
        doubted = (one for one in found if one.verdict == "unknown" and one.lasts)
        said += [f"{short(one.nodes)}: {one.reason}" for one in doubted][:1]
    if good := len(job.nodes) - len(faulty) - len(unknown):
        which = f"The other {good:,}" if found else f"All of its {total}"
        said.append(
            f"{which} were good."
            if good > 1
            else f"{'The other' if found else 'Its node'} was good."
        )
    if slowest:
        side = "below" if slowest.effect < 0 else "above"
        remark = "" if is_unusual else ", which is within the usual spread"
        said.append(
            f"Its slowest tested node, {slowest.node}, was {abs(slowest.effect):.1%} "
            f"{side} the fleet in {slowest.benchmark} {slowest.metric}{remark}."
        )
    state: Literal["bad", "unknown", "good"] = (
        "bad" if faulty else "unknown" if unknown or is_unusual else "good"
    )
    return Answer("nodes", state, " ".join(said))
