"""The steps that agents take for remedies: which is due, and what its report does."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from nodegauge.model.agent_messages import RemedyStep, StepOrder, StepReport
from nodegauge.model.campaign import Agent, Remedy, RemedyState


def due(remedy: Remedy) -> RemedyStep | None:
    steps: dict[RemedyState, RemedyStep] = {"requested": remedy.kind, "releasing": "resume"}
    return steps.get(remedy.state)


def orders(
    remedies: Iterable[Remedy], agent: Agent, names: Mapping[str, str], active: Container[int]
) -> list[StepOrder]:
    """`names` are the agent's nodes as its scheduler calls them, `active` unpaused campaigns."""
    return [
        StepOrder(remedy.id, step, names[remedy.node], remedy.reason)
        for remedy in remedies
        if remedy.kind in agent.permits and remedy.node in names and remedy.campaign_id in active
        if (step := due(remedy))
    ]


def reported(remedy: Remedy, told: StepReport, now: datetime) -> Remedy | None:
    """None for a step that is not due, and for the same failure again."""
    if due(remedy) != told.step:
        return None
    if told.result == "failed":
        is_news = remedy.note != told.detail
        return replace(remedy, note=told.detail, changed_at=now) if is_news else None
    if told.result == "declined":
        return replace(remedy, state="overridden", note=told.detail, changed_at=now)
    state: RemedyState = "closed" if told.step == "resume" else "held"
    return replace(remedy, state=state, note=None, changed_at=now)
