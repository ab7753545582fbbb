"""Who ran beside a job."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodegauge.analysis.explain.job import AskedJob
from nodegauge.analysis.observations.topology import members
from nodegauge.model.batch_job import BatchJob
from nodegauge.model.explanation import Answer, Neighbour
from nodegauge.model.finding import Finding
from nodegauge.model.plurals import counted

MOST_NEIGHBOURS = 12


@dataclass(frozen=True, slots=True)
class Bystanders:
    """Of the `count` jobs of that time, its own among them: the largest, anywhere and near it."""

    jobs: Sequence[BatchJob]
    count: int


def rank(
    job: AskedJob, touching: Sequence[Finding], beside: Bystanders
) -> tuple[list[Neighbour], int]:
    """The likeliest to have mattered, and the number of all."""
    best_last = sorted((s for f in touching for s in f.suspects), key=lambda s: (s.named, s.fit))
    suspects = {(one.job.id, one.job.start): one for one in best_last}
    every = {(one.id, one.start): one for one in (*(s.job for s in best_last), *beside.jobs)}
    found, left_out, own = [], 0, set(job.nodes)
    for key, other in every.items():
        end, nodes = other.end or job.until, members(other.nodes)
        if other.start > job.until or end < job.since:
            continue
        on_its_nodes = not own.isdisjoint(nodes)
        # One that handed its nodes over, or took them over, did so within one second.
        in_turn = job.since < job.until and (end == job.since or other.start == job.until)
        is_itself = job.id in (other.id, other.alias) if job.id else own == set(nodes)
        if is_itself or (on_its_nodes and in_turn):
            left_out += 1
            continue
        near = not job.places.isdisjoint(job.topology.places(job.topology.crossed(nodes)))
        fit, named = (one.fit, one.named) if (one := suspects.get(key)) else (None, False)
        found.append(
            Neighbour(other, "node" if on_its_nodes else "switch" if near else None, fit, named)
        )
    found.sort(
        key=lambda n: (not n.named, n.shares != "node", -(n.fit or 0), not n.shares, -n.job.size)
    )
    return found[:MOST_NEIGHBOURS], max(beside.count - left_out, len(found))


def _who(job: BatchJob) -> str:
    return f"{job.id} ({', '.join(filter(None, [job.name, job.user, counted(job.size, 'node')]))})"


def answer(found: Sequence[Neighbour], count: int, is_blamed: bool) -> Answer:
    """`is_blamed` is whether the job itself accounts for a spell."""
    if not found and not is_blamed:
        return Answer("neighbours", "unknown", "No other job of that time is on record.")
    said = [f"{counted(count, 'other job')} ran beside it."] if found else []
    named = None if is_blamed else next((one for one in found if one.named), None)
    if is_blamed:
        said.append("This job itself accounts for the congestion.")
    elif named:
        said.append(f"The job {_who(named.job)} accounts for the congestion.")
    elif fitting := [one for one in found if one.fit]:
        best = max(fitting, key=lambda one: one.fit or 0)
        said.append(f"The job {_who(best.job)} fits the congestion best, which may be chance.")
    if sharing := next((one for one in found if one.shares == "node"), None):
        said.append(f"The job {_who(sharing.job)} shared a node with it.")
    elif near := [one.job for one in found if one.shares]:
        said.append(f"The largest on its switches was {_who(max(near, key=lambda j: j.size))}.")
    return Answer("neighbours", "bad" if named else "neutral", " ".join(said))
