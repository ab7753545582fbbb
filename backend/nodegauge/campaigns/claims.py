"""Which agent gets which job, and what it is told of it."""

from collections.abc import Container, Mapping

from nodegauge.model.agent_messages import JobOrder
from nodegauge.model.campaign import Agent, StoredJob
from nodegauge.model.campaign_spec import Spec


def may_claim(job: StoredJob, agent: Agent, nodes: Container[str], active: Container[int]) -> bool:
    """`nodes` are those that the agent reports, `active` the campaigns that are not paused."""
    permitted = job.order.purpose != "probe" or "probe" in agent.permits
    is_free = job.state == "planned" and job.campaign_id in active
    return is_free and permitted and all(node in nodes for node in job.order.nodes)


def is_to_submit(job: StoredJob, agent: Agent, active: Container[int]) -> bool:
    """Until its agent reports it, since the answer to a claim may be lost."""
    unsent = job.state == "claimed" and not job.withdrawing
    return unsent and job.agent == agent.id and job.campaign_id in active


def narrows(job: StoredJob, spec: Spec) -> bool:
    """Whether it also measures its node part by part."""
    return job.order.purpose == "retest" and not spec.is_network


def job_order(
    job: StoredJob, spec: Spec, names: Mapping[str, str], token: str | None, narrowing: list[str]
) -> JobOrder:
    """`names` are the agent's nodes as its scheduler calls them."""
    order = job.order
    return JobOrder(
        name=job.name,
        campaign=spec.name,
        nodes=[names.get(node, node) for node in order.nodes],
        take=order.take,
        together=spec.is_network,
        probe=order.purpose == "probe",
        split=order.purpose == "split",
        partition=order.partition,
        feature=order.memory_mode or None,
        may_reboot=spec.reboot_for_modes,
        minutes=spec.job_minutes,
        suite=spec.suite,
        kernels=spec.kernels,
        options=spec.sweep.options,
        token=token,
        narrowing=narrowing,
    )
