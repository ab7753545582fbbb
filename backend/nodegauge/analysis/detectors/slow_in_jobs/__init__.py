"""Nodes that slow the jobs that they are in.

`blame` finds them, and slow switches, among runs of many nodes. `splits` tells suspects apart.
"""

from dataclasses import replace

from nodegauge.analysis.detectors.slow_in_jobs.splits import narrow
from nodegauge.analysis.faults import Fault, Scene, Sighting, alike, overlap, span
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief
from nodegauge.model.plurals import counted

# A fault of a group explains slow jobs only if it loses this share of what they do.
EXPLAINS = 1 / 3


def _same(a: Signal, b: Signal) -> bool:
    return overlap(a, b) and not set(a.nodes).isdisjoint(b.nodes)


def _is_known(fault: Fault, scene: Scene) -> bool:
    """Whether a test of its own has already named one of the suspects, and still does."""
    return any(
        overlap(fault, other)
        and (other.until is None or fault.until is not None)
        and not (other.lead.everywhere or set(fault.nodes).isdisjoint(other.nodes))
        and other.lead.effect <= EXPLAINS * fault.lead.effect * bool(other.nodes[1:])
        for other in scene.faults
    )


def gather(scene: Scene) -> list[Fault]:
    splits = [one for one in scene.of("slow-in-jobs") if one.signal.is_split]
    faults = []
    for group in alike([s for s in scene.of("slow-in-jobs") if not s.signal.is_split], _same):
        if not (fault := scene.accusation("slow-in-jobs", group)):
            continue
        nodes = set(fault.lead.nodes)
        for one in fault.sightings:
            nodes = nodes.intersection(one.signal.nodes) or nodes
        since, until = span(fault)
        during = [one for one in splits if since <= span(one.signal)[0] < until]
        left = narrow(list(nodes), {one.series.key for one in group}, during, scene.occasions)
        lead = replace(fault.lead, nodes=left.suspects, members=left.next * (fault.until is None))
        sightings = [Sighting(fault.sightings[0].series, lead), *fault.sightings[1:]]
        fault = replace(fault, nodes=left.suspects, sightings=sightings)
        faults += [] if _is_known(fault, scene) else [fault]
    return faults


def words(brief: Brief) -> tuple[str, str]:
    fault, lead = brief.fault, brief.fault.lead
    verb = "were" if fault.until is not None else "are" if fault.since is None else "have been"
    summary = (
        f"Runs that include {brief.who} {verb} {brief.size} slower than others in {brief.where}"
        f"{brief.when}, going by {counted(lead.occasions, 'run')}."
    )
    if brief.nodes[1:]:
        summary += " These nodes ran together too often to tell which of them is at fault."
    if lead.switch:
        summary += f" The switch {lead.switch} would explain it as well."
    if fault.until is not None:
        return summary, brief.remedy("test it by itself, its network link too")
    if brief.nodes[1:]:
        return summary, "Test each by itself, or let a campaign of the suite canary split them."
    return summary, "Keep it out of jobs, and test it by itself, its network link too."
