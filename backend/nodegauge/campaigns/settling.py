"""What a campaign's ended jobs add to its progress."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from nodegauge.campaigns import job_life
from nodegauge.campaigns.coverage import after_job
from nodegauge.model.campaign import Campaign, JobUpload, Progress, StoredJob


@dataclass(frozen=True, slots=True)
class Settled:
    campaign: Campaign
    jobs: list[StoredJob]
    progress: dict[tuple[str, str], Progress]
    changed: dict[tuple[str, str], Progress]
    awaited: frozenset[str]  # nodes whose results have yet to be read
    any_result: bool


def settle(
    campaign: Campaign,
    before: Mapping[tuple[str, str], Progress],
    ended: Iterable[StoredJob],
    uploads: Mapping[int, JobUpload],
) -> Settled:
    """Count the ended jobs whose uploads have been read."""
    progress, changed, done = dict(before), {}, []
    awaited: set[str] = set()
    benchmarks, any_result = set(campaign.benchmarks), False
    for job in ended:
        if not job.ended_at or job_life.is_awaited(job, uploads):
            awaited.update(job.order.nodes)
            continue
        outcomes, started = job_life.final_outcomes(job, uploads), job.order.take is None
        for outcome in outcomes:
            key = (outcome.node, job.order.memory_mode)
            earlier = progress.get(key, Progress())
            progress[key] = changed[key] = after_job(earlier, outcome, started, job.ended_at)
            benchmarks.update(outcome.benchmarks)
            any_result |= outcome.upload is not None
        done.append(job_life.settled(job, outcomes))
    campaign = replace(campaign, benchmarks=tuple(sorted(benchmarks)))
    return Settled(campaign, done, progress, changed, frozenset(awaited), any_result)
