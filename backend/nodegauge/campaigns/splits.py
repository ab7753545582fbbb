"""The jobs that tell suspects apart: some of them, filled up with nodes that nothing accuses.

The finding says which suspects to run next. Each split waits for the result of the last.
"""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from nodegauge.campaigns.coverage import Target
from nodegauge.campaigns.remedies import MachineState
from nodegauge.campaigns.retests import most_retests
from nodegauge.model.campaign import Order
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.finding import Finding
from nodegauge.model.times import EARLIEST


@dataclass(frozen=True, slots=True)
class Stock:
    """`taken` nodes have a job out or a result on its way. `done` counts their recent splits."""

    targets: Sequence[Target]
    taken: Collection[str]
    done: Mapping[str, int]


def suspects(machine: MachineState) -> set[str]:
    found = (one.finding for one in machine.findings)
    return {node for one in found if one.kind == "slow-in-jobs" for node in one.nodes}


def pending(spec: Spec, machine: MachineState, stock: Stock) -> list[tuple[Finding, list[Target]]]:
    """The findings that this campaign can split, each with the suspects to run."""
    most = most_retests(machine.policy) + spec.job_nodes.bit_length()
    usable = {t.node.name: t for t in reversed(stock.targets) if t.node.takes_jobs}
    found = []
    for one in machine.findings if spec.is_network else ():
        names = [n for n in one.finding.to_split if n in usable and stock.done.get(n, 0) < most]
        if names and not one.muted:
            chosen = [usable[name] for name in names]
            chosen = [target for target in chosen if _fits(target, chosen[0], spec)]
            found.append((one.finding, chosen[: spec.job_nodes]))
    return found


def _fits(target: Target, lead: Target, spec: Spec) -> bool:
    partition = spec.partition or next(iter(lead.node.partitions), None)
    in_reach = partition is None or partition in target.node.partitions
    return in_reach and target.memory_mode == lead.memory_mode


def orders(spec: Spec, machine: MachineState, stock: Stock, now: datetime) -> Iterator[Order]:
    """A split is as large as the campaign's other jobs, so that their results are its baseline."""
    rng = random.Random(now.isoformat())
    unfit = {
        node for one in machine.findings if one.finding.effect < 0 for node in one.finding.nodes
    }
    unfit.update(stock.taken)
    rested = now - timedelta(seconds=machine.policy.spacing)
    for finding, chosen in pending(spec, machine, stock):
        lead = chosen[0]
        # Confirming the last suspect takes occasions. Halving needs no pause.
        is_early = not finding.nodes[1:] and (lead.progress.measured_at or EARLIEST) > rested
        if is_early or any(node in stock.taken for node in finding.nodes):
            continue
        sound = [
            target
            for target in stock.targets
            if target.node.takes_jobs and target.node.name not in unfit
            if _fits(target, lead, spec) and target.may_retry(now)
        ]
        rng.shuffle(sound)
        sound.sort(key=lambda target: target.node.state != "idle")
        names = tuple(target.node.name for target in [*chosen, *sound][: spec.job_nodes])
        if len(names) == spec.job_nodes:
            unfit.update(names)
            partition = spec.partition or next(iter(lead.node.partitions), None)
            yield Order(names, None, "split", partition, lead.memory_mode)
