"""A campaign's own life: its state, its clocks, its end, and what people's changes reset."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

from nodegauge.campaigns.overview import Overview
from nodegauge.campaigns.remedies import held_drained
from nodegauge.campaigns.suites import can_run
from nodegauge.model import hostlist
from nodegauge.model.campaign import Agent, Campaign, Progress, Remedy
from nodegauge.model.campaign_answer import CampaignState
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.times import read_duration

# A longer gap between two passes was our own downtime, which counts against nobody.
_LONGEST_GAP_SECONDS = 120
_WHAT_IT_MEASURES = frozenset({"suite", "kernels", "sweep"})

Move = Literal["stand down", "finish", "plan", "wait"]


def state_of(view: Overview) -> CampaignState:
    if view.campaign.finished_at:
        return "finished"
    return "paused" if view.campaign.paused else "quiet" if view.quiet else "active"


def keep_time(
    view: Overview, present: Sequence[Agent], any_result: bool, now: datetime
) -> Campaign:
    """Advance the clocks that tell of a silent agent and of a stalled campaign."""
    campaign = view.campaign
    last_pass = campaign.planned_at or campaign.started_at
    gap = min(max(0, (now - last_pass).total_seconds()), _LONGEST_GAP_SECONDS)
    heard = any(agent.seen_at >= last_pass and not agent.problem for agent in present)
    silent = 0 if heard else campaign.silent_seconds + gap
    stalled = campaign.stalled_seconds + gap * (view.is_active and not view.quiet)
    if any_result or (view.standings and not view.outstanding):
        stalled = 0
    return replace(campaign, planned_at=now, silent_seconds=silent, stalled_seconds=stalled)


def is_through(view: Overview) -> bool:
    """Nodes out of service do not hold a one-off campaign up, unless there are no others."""
    tried = view.counts["measured"] + view.counts["failing"]
    return view.spec.once and tried > 0 and not view.outstanding and not view.jobs


def next_move(view: Overview, judged: bool, in_doubt: bool, awaited: bool, now: datetime) -> Move:
    """It finishes only when every result has been read and judged, and no retest is left."""
    if state_of(view) != "active":
        return "stand down"
    if is_through(view) and judged and not in_doubt and not awaited:
        return "finish"
    return "plan" if can_run(view.spec) and now >= (view.campaign.rests_until or now) else "wait"


def finished(campaign: Campaign, now: datetime) -> Campaign:
    return replace(campaign, finished_at=now)


def repeating(
    view: Overview, nodes: Container[str], now: datetime
) -> tuple[Campaign, dict[tuple[str, str], Progress]]:
    """After a rest, these nodes are due as if they had not been measured."""
    due = {
        (target.node.name, target.memory_mode): replace(target.progress, measured_at=None)
        for target in view.targets
        if target.node.name in nodes
    }
    rests_until = now + read_duration(view.spec.retest_after)
    return replace(view.campaign, repeats=view.campaign.repeats + 1, rests_until=rests_until), due


def differences(campaign: Campaign, spec: Spec) -> list[str]:
    before = Spec.of(campaign).settings | {"name": campaign.name}
    after = spec.settings | {"name": spec.name}
    return [key for key in after if after[key] != before[key]]


def change_text(campaign: Campaign, spec: Spec) -> str:
    """For the audit log. Only remedies show their values: a webhook's address is its password."""
    before, after = dict(Spec.of(campaign).remedies), dict(spec.remedies)
    remedies = [
        f"remedies.{key} from {before[key]} to {value}".lower()
        for key, value in after.items()
        if value != before[key]
    ]
    others = [key for key in differences(campaign, spec) if key != "remedies"]
    return ", ".join(others + remedies)


def changed(campaign: Campaign, spec: Spec, now: datetime) -> Campaign:
    """Its round goes on, unless what it measures changes."""
    keys = set(differences(campaign, spec))
    after = replace(campaign, name=spec.name, settings=spec.settings, finished_at=None)
    if keys & _WHAT_IT_MEASURES:
        after = replace(after, started_at=now, benchmarks=())
    if keys & {*_WHAT_IT_MEASURES, "terms"}:
        after = replace(after, repeats=0, rests_until=None)
    return after


def with_pause(campaign: Campaign, paused: bool) -> Campaign:
    return replace(campaign, paused=paused, stalled_seconds=0)


def restarted(campaign: Campaign, now: datetime) -> Campaign:
    return replace(
        campaign, started_at=now, finished_at=None, paused=False, repeats=0, rests_until=None
    )


def forgiven(progress: Mapping[tuple[str, str], Progress]) -> dict[tuple[str, str], Progress]:
    """A round that somebody starts tries the failing nodes again at once."""
    failed = {key: one for key, one in progress.items() if one.failures}
    return {key: replace(one, failed_at=None, failures=0) for key, one in failed.items()}


def why_it_must_stay(campaign: Campaign, remedies: Iterable[Remedy]) -> str | None:
    if not (held := held_drained(campaign.id, remedies)):
        return None
    return (
        f"it holds {hostlist.compress(held)} drained, and nobody else would resume them; "
        "resume them, or drain them with a reason of your own"
    )
