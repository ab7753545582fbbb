"""Why was my job slow? What was known of its nodes, the network and the file system."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from nodegauge.analysis.detectors.suspect_node import SUSPECT_GAP
from nodegauge.analysis.numerics.levels import USUAL_SPREAD
from nodegauge.analysis.numerics.robust import median, robust_sd
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.analysis.observations.series import Series
from nodegauge.analysis.wording import counted, relative
from nodegauge.model.explanation import Explanation, Resource, Slowest
from nodegauge.model.finding import Finding, MarkedFinding
from nodegauge.model.hostlist import natural_order

# A change explains a job that ran so soon after it; later it is just how the machine is.
CHANGE_MATTERS = timedelta(days=30)
# A probe this near a job still says how the network or file system was.
PROBE_REACH = timedelta(hours=6)
# A node within so many of the fleet's spreads is not unusual.
USUAL_SDS = 3.5


@dataclass(frozen=True, slots=True)
class Job:
    machine: str
    id: str | None
    nodes: list[str]
    switches: set[str]
    since: datetime
    until: datetime


@dataclass(frozen=True, slots=True)
class Measured:
    """One series: the job's `own` (node, time, value, cpu), and the `fleet` (value, cpu)."""

    series: Series
    own: pl.DataFrame
    fleet: pl.DataFrame


def touches(finding: Finding, job: Job) -> bool:
    if (finding.since and finding.since > job.until) or (
        finding.until and finding.until <= job.since
    ):
        return False
    if finding.kind == "slow-switch":
        return finding.switch in job.switches
    if finding.kind == "change":
        recent = finding.since is not None and job.since - finding.since <= CHANGE_MATTERS
        if finding.effect > 0 or not recent:
            return False
    return not finding.nodes or not set(finding.nodes).isdisjoint(job.nodes)


def explain(
    job: Job,
    touching: Sequence[MarkedFinding],
    measured: Sequence[Measured],
    probes: Sequence[tuple[Series, int]],
) -> Explanation:
    """`probes` has each shared series, and counts its results around the time of the job."""
    ranked = [found for one in measured if (found := _slowest(one))]
    score, slowest = min(ranked, key=lambda pair: pair[0], default=(0.0, None))
    seen = {node for one in measured for node in one.own["node"]}
    unmeasured = sorted(set(job.nodes) - seen, key=natural_order)
    spells = [finding for finding in touching if finding.kind == "contention"]
    network, storage = (_resource(spells, probes, which) for which in ("network", "storage"))

    # What held back one of its nodes held back all of it, so the largest effect comes first.
    findings = sorted(touching, key=lambda one: (one.kind == "suspect-node", one.effect))
    if findings:
        said = [f"{counted(len(findings), 'finding')} touched this job. {findings[0].summary}"]
    else:
        said = ["No finding touched this job."]
    if slowest:
        side = "below" if slowest.effect < 0 else "above"
        unusual = "" if score < -1 else ", which is within the usual spread"
        said.append(
            f"Its slowest node, {slowest.node}, was {abs(slowest.effect):.1%} "
            f"{side} the fleet in {slowest.benchmark} {slowest.metric}{unusual}."
        )
    if unmeasured:
        said.append(
            f"Too little data on {len(unmeasured):,} of its {counted(len(job.nodes), 'node')}."
        )
    for name, resource in (("network", network), ("file system", storage)):
        state = "not probed" if resource.state == "unknown" else resource.state
        said.append(f"The {name} was {state}.")
    return Explanation(
        machine=job.machine,
        job=job.id,
        nodes=job.nodes,
        since=job.since,
        until=job.until,
        summary=" ".join(said),
        findings=findings,
        slowest=slowest,
        unmeasured=unmeasured,
        network=network,
        file_system=storage,
    )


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


def _resource(
    spells: Sequence[Finding], probes: Sequence[tuple[Series, int]], which: str
) -> Resource:
    """An application's spell counts as the network's."""
    results = sum(count for series, count in probes if series.resource == which)
    of_storage = [(s.benchmark, s.metric, s.tags) for s, _ in probes if s.resource == "storage"]
    effects = [
        spell.effect
        for spell in spells
        for lead in spell.evidence[:1]
        if ((lead.benchmark, lead.metric, lead.tags) in of_storage) == (which == "storage")
    ]
    if effects:
        return Resource("congested", min(effects), results)
    return Resource("normal" if results else "unknown", None, results)
