"""Why was my job slow? Each module answers one part of that, and this one joins them."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodegauge.analysis.explain import advice, neighbours, nodes, resources, speed
from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.model.explanation import Answer, Explanation, NotGood
from nodegauge.model.finding import Finding, MarkedFinding
from nodegauge.model.hostlist import compress, expand, natural_order


@dataclass(frozen=True, slots=True)
class Hindsight:
    """All that was read for a job. `series` are the machine's."""

    touching: Sequence[MarkedFinding]
    series: Sequence[JudgedSeries]
    reported: Sequence[speed.Reported]
    lengths: Sequence[float]
    past: nodes.Past
    probes: Sequence[resources.Probed]
    beside: neighbours.Bystanders
    is_judged: bool


def _resource_of(finding: Finding, series: Sequence[JudgedSeries]) -> str | None:
    """The shared one that it is about, if any. An application's spell counts as the network's."""
    if finding.kind in ("slow-switch", "slow-nic"):
        return "network"
    names = [(one.benchmark, one.metric, one.tags) for one in finding.evidence[:1]]
    own = next((s.resource for s in series if (s.benchmark, s.metric, s.tags) in names), None)
    if finding.kind == "contention":
        return "storage" if own == "storage" else "network"
    return own if own in ("network", "storage") else None


def explain(job: AskedJob, known: Hindsight) -> Explanation:
    # What held back one of its nodes held back all of it, so the largest effect comes first.
    findings = sorted(known.touching, key=lambda one: (one.kind == "suspect-node", one.effect))
    usual = speed.against_usual(job, known.reported, known.lengths)
    not_good = nodes.not_good(job, findings, known.past)
    slowest, is_unusual = nodes.slowest_of(known.past.measured)
    (of_network, network_probes), (of_storage, storage_probes) = (
        (
            [one for one in findings if _resource_of(one, known.series) == which],
            [one for one in known.probes if one.series.resource == which],
        )
        for which in ("network", "storage")
    )
    switches = resources.switches(job, of_network, network_probes)
    network, on_network = resources.state(
        job, "network", of_network, network_probes, switches, known.past.later
    )
    storage, on_storage = resources.state(job, "file_system", of_storage, storage_probes)
    beside, count = neighbours.rank(job, findings, known.beside)
    answers = [
        speed.answer(job, usual),
        nodes.answer(job, not_good, slowest, is_unusual),
        on_network,
        on_storage,
        neighbours.answer(beside, count, job.is_blamed_in(findings)),
    ]
    answers = _with_likeliest(answers, findings)
    exclude = _to_exclude(job, findings, not_good)
    answers.append(advice.answer(job, answers, findings, not_good, exclude, known.is_judged))
    seen = {node for one in known.past.measured for node in one.own["node"]}
    return Explanation(
        machine=job.machine,
        job=job.id,
        nodes=job.nodes,
        since=job.since,
        until=job.until,
        summary=" ".join(answer.text for answer in answers),
        findings=findings,
        slowest=slowest,
        unmeasured=sorted(set(job.nodes) - seen, key=natural_order),
        network=network,
        file_system=storage,
        answers=answers,
        record=job.record,
        against_usual=usual,
        not_good=not_good,
        switches=switches,
        neighbours=beside,
        neighbour_count=count,
        exclude=exclude,
    )


def _with_likeliest(answers: list[Answer], findings: Sequence[Finding]) -> list[Answer]:
    """The likeliest reason is never left out: a change of the whole machine names no node."""
    if not findings or any(findings[0].summary in answer.text for answer in answers):
        return answers
    lead, of_nodes, *rest = answers
    return [lead, Answer("nodes", "bad", f"{findings[0].summary} {of_nodes.text}"), *rest]


def _to_exclude(
    job: AskedJob, findings: Sequence[Finding], not_good: Sequence[NotGood]
) -> str | None:
    """Its nodes that are still at fault, and the rest of any slow switch or set of suspects."""
    names = {node for one in not_good if one.lasts for node in expand(one.nodes)}
    for finding in (one for one in findings if one.until is None):
        if finding.kind == "slow-switch" and finding.switch in job.places:
            names.update(job.topology.under(finding.switch or ""))
        elif finding.kind == "slow-in-jobs":
            names.update(finding.nodes)
    return compress(names) or None
