"""Which nodes a campaign tests again, and when: each retest must be an occasion of its own."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from nodegauge.campaigns.remedies import MachineState
from nodegauge.model.catalogue import Series
from nodegauge.model.finding import Evidence, Finding
from nodegauge.model.kinds import KINDS
from nodegauge.model.times import EARLIEST
from nodegauge.model.traits import Resource
from nodegauge.model.verdict import Policy

# An intermittent fault takes this many retests more than the occasions that a drain needs.
FURTHER_RETESTS = 1
SHORTEST_COUNT = timedelta(hours=12)
# The collector's suites that measure a resource part by part.
NARROWING: dict[Resource, str] = {"memory": "memory-parts", "processor": "core-parts"}


@dataclass(frozen=True, slots=True)
class Retests:
    """`pending` are all that are still to be tested again, and `due` those whose time has come."""

    pending: frozenset[str] = frozenset()
    due: frozenset[str] = frozenset()


def most_retests(policy: Policy) -> int:
    return policy.occasions + FURTHER_RETESTS


def counted_for(policy: Policy) -> timedelta:
    """Where results decide nothing, a node gets `most_retests` within this time and no more."""
    return max(SHORTEST_COUNT, timedelta(seconds=2 * most_retests(policy) * policy.spacing))


def in_doubt(machine: MachineState, benchmarks: Collection[str]) -> set[str]:
    """The nodes whose verdict or repair one more occasion of these benchmarks could change."""
    doubted = {node for node, verdict in machine.verdicts.items() if verdict.retest}
    named, helped = set[str](), set[str]()
    for found in machine.findings:
        if KINDS[found.finding.kind].of_one_node:
            named.update(found.finding.nodes)
            shows = not benchmarks or any(e.benchmark in benchmarks for e in found.finding.evidence)
            helped.update(found.finding.nodes if shows and not found.muted else ())
    repaired = {
        node
        for finding in machine.repaired
        if not benchmarks
        or not finding.evidence
        or any(one.benchmark in benchmarks for one in finding.evidence)
        for node in finding.nodes
    }
    return doubted - (named - helped) | repaired


def against(findings: Iterable[Finding]) -> list[Evidence]:
    """Where the open findings of a node show it to be slow by itself."""
    own = (one for one in findings if one.kind in ("suspect-node", "slow-node"))
    return [evidence for one in own for evidence in one.evidence if evidence.effect < 0]


def narrowing(evidence: Collection[Evidence], series: Iterable[Series]) -> list[str]:
    """The suites that a retest adds to the campaign's own, so that its finding can name a part."""
    slow = {one.resource for one in series if any(each.is_of(one) for each in evidence)}
    return [suite for resource, suite in NARROWING.items() if resource in slow]


def retests(
    machine: MachineState,
    doubted: Collection[str],
    done: Mapping[str, int],
    measured: Mapping[str, datetime],
    now: datetime,
) -> Retests:
    """`measured` is by the server's clock. A node's own counts unless it is ahead of that."""
    pending = {node for node in doubted if done.get(node, 0) < most_retests(machine.policy)}
    rested = now - timedelta(seconds=machine.policy.spacing)

    def last_test(node: str) -> datetime:
        verdict = machine.verdicts.get(node)
        own = (verdict.measured_at if verdict else None) or EARLIEST
        return max(measured.get(node, EARLIEST), own if own <= now else EARLIEST)

    return Retests(frozenset(pending), frozenset(n for n in pending if last_test(n) <= rested))
