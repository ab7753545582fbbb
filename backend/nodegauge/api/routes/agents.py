"""What an agent calls. It reports, then claims the work that was planned from its report."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints, model_validator
from sqlalchemy import Connection

from nodegauge.api.access import Agent
from nodegauge.api.service import Db, TheService, Wake
from nodegauge.api.suites import shipped_suites
from nodegauge.campaigns import retests
from nodegauge.campaigns.spec import Spec
from nodegauge.model import campaign as records
from nodegauge.model import limits
from nodegauge.model.campaign import Campaign, JobReport, NodeGroup, OfferedSuite, Remedy
from nodegauge.model.errors import Refused
from nodegauge.model.hostlist import short_name
from nodegauge.model.sections import Name
from nodegauge.model.selection import Selection
from nodegauge.store.campaigning import agents, audit, campaigns, jobs, remedies
from nodegauge.store.campaigning.jobs import Handout
from nodegauge.store.inventory import catalogue, names, places
from nodegauge.store.judging import events, findings

router = APIRouter(tags=["agents"])

Step = Literal["drain", "reboot", "resume"]
Text = Annotated[str, StringConstraints(max_length=limits.VALUE_CHARACTERS)]


@dataclass(frozen=True, slots=True)
class StepReport:
    """`declined`: the node is somebody else's now. `failed`: worth another try."""

    remedy: int
    step: Step
    result: Literal["done", "declined", "failed"]
    detail: Text | None = None


class AgentIdentity(BaseModel):
    """Unknown fields are ignored, so that a newer agent can work with this server."""

    machine: Name
    agent: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{8,64}$")]


class Report(AgentIdentity):
    host: Text
    scheduler: Text
    pools: bool
    permits: list[Text] = Field(max_length=16)
    problem: Text | None = Field(None, description="Why there are no nodes and jobs to report")
    nodes: list[NodeGroup] = []
    jobs: list[JobReport] = []
    steps: list[StepReport] = []
    suites: list[OfferedSuite] | None = Field(None, max_length=1000)

    @model_validator(mode="after")
    def _within_limits(self) -> "Report":
        named = [name for group in self.nodes for name in group.names]
        if len(named) > limits.HOSTLIST_NODES:
            raise Refused(f"the report is over the limit of {limits.HOSTLIST_NODES:,} nodes")
        if not all(
            0 < len(name.encode(errors="replace")) <= limits.NAME_CHARACTERS for name in named
        ):
            raise Refused(f"a node's name must have 1 to {limits.NAME_CHARACTERS} characters")
        if not all(0 <= job.seconds < 1e9 for job in self.jobs):
            raise Refused("a job's seconds must be between 0 and 1e9")
        outcomes = [outcome for job in self.jobs for outcome in job.outcomes]
        uploads = [upload or 0 for one in outcomes for upload in (one.upload, one.across)]
        if not all(0 <= upload < 2**63 for upload in uploads):
            raise Refused("an outcome's upload must be the id of one")
        sizes = [n for s in self.suites or () for n in (s.nodes, s.fewest_nodes, s.minutes)]
        if not all(0 < size < 1e6 for size in sizes):
            raise Refused("a suite's nodes and minutes must be between 1 and a million")
        return self


@dataclass(frozen=True, slots=True)
class JobOrder:
    """Names and checked values only. The agent alone makes a command line of them."""

    name: str
    campaign: str
    nodes: list[str]
    take: int | None
    together: bool
    probe: bool
    split: bool
    partition: str | None
    feature: str | None
    may_reboot: bool
    minutes: int
    suite: str
    kernels: list[str]
    options: dict[str, list[str]]
    token: str | None
    narrowing: list[str] = field(default_factory=list)  # an agent leaves out those that it lacks


@dataclass(frozen=True, slots=True)
class StepOrder:
    remedy: int
    step: Step
    node: str
    reason: str


@dataclass(slots=True)
class Claim:
    """Until `planned`, the agent's last report has not been planned from, and nothing is given."""

    planned: bool
    open: list[str] = field(default_factory=list)  # this agent's jobs that have not ended
    submit: list[JobOrder] = field(default_factory=list)
    withdraw: list[str] = field(default_factory=list)
    steps: list[StepOrder] = field(default_factory=list)


def _in_our_names(job: JobReport) -> JobReport:
    outcomes = tuple(replace(one, node=short_name(one.node)) for one in job.outcomes)
    return replace(job, nodes=tuple(map(short_name, job.nodes)), outcomes=outcomes)


def _step_due(remedy: Remedy) -> Step | None:
    due: dict[str, Step] = {"requested": remedy.kind, "releasing": "resume"}
    return due.get(remedy.state)


def _record_steps(db: Connection, machine_id: int, report: Report, now: datetime) -> None:
    by_id = {remedy.id: remedy for remedy in remedies.listing(db, machine_id, now)}
    for told in report.steps:
        remedy = by_id.pop(told.remedy, None)
        campaign = remedy and campaigns.get(db, remedy.campaign_id)
        if not remedy or not campaign or _step_due(remedy) != told.step:
            continue
        if told.result == "failed":
            if remedy.note == told.detail:
                continue
            remedies.move(db, remedy, remedy.state, told.detail, now)
        elif told.result == "declined":
            remedies.move(db, remedy, "overridden", told.detail, now)
        else:
            remedies.move(db, remedy, "closed" if told.step == "resume" else "held", None, now)
        actor, action = f"agent on {report.host}", f"{told.step} {told.result}"
        audit.note(db, campaign, actor, action, remedy.node, told.detail or remedy.reason)


@router.post("/agents/reports", status_code=204)
def report_to_planner(
    report: Report, caller: Agent, db: Db, wake: Wake, service: TheService
) -> None:
    """The scheduler's nodes, our jobs in it, and what came of the last claim's steps."""
    machine_id = names.machine_ids(db, [caller.scope(report.machine)])[report.machine]
    campaigns.lock(db, machine_id)
    now = datetime.now(UTC)
    agent = records.Agent(
        report.agent,
        report.host,
        report.scheduler,
        report.pools,
        report.permits,
        report.problem,
        now,
    )
    placed = places.reported(db, machine_id)
    suites = report.suites or shipped_suites(service.collector())
    agents.record(db, machine_id, agent, report.nodes, suites)
    if places.reported(db, machine_id) != placed:
        events.conclude_again(db, machine_id)
        wake("judge")
    if not report.problem:
        jobs.record(db, machine_id, report.agent, list(map(_in_our_names, report.jobs)), now)
        _record_steps(db, machine_id, report, now)
    wake("plan")


def _narrowing(db: Connection, machine: str, node: str) -> list[str]:
    found = findings.listing(db, findings.FindingFilter(machine, nodes=[node], open=True))
    evidence = retests.against(one.finding for one in found)
    selections = (Selection(machine, benchmark=name) for name in {e.benchmark for e in evidence})
    series = [one for each in selections for one in catalogue.find_series(db, each)]
    return retests.narrowing(evidence, series)


def _job_order(db: Connection, handout: Handout, spec: Spec, token: str | None) -> JobOrder:
    order = handout.job.order
    narrows = order.purpose == "retest" and not spec.is_network
    return JobOrder(
        name=handout.name,
        campaign=spec.name,
        nodes=list(order.nodes),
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
        narrowing=_narrowing(db, spec.machine, order.nodes[0]) if narrows else [],
    )


def _claim_jobs(
    db: Connection,
    machine_id: int,
    agent: records.Agent,
    active: dict[int, Campaign],
    ours: set[str],
) -> Claim:
    claim, now = Claim(planned=True), datetime.now(UTC)
    specs = {campaign_id: Spec.of(campaign) for campaign_id, campaign in active.items()}
    for handout in jobs.handouts(db, machine_id):
        job, token = handout.job, None
        fits = ours.issuperset(job.order.nodes) and (
            job.order.purpose != "probe" or "probe" in agent.permits
        )
        if job.state == "planned" and fits and handout.campaign_id in active:
            token = jobs.claim(db, job.id, agent.id, active[handout.campaign_id].machine, now)
        if job.withdrawing:
            claim.withdraw.append(handout.name)
        if token or handout.agent == agent.id:
            claim.open.append(handout.name)
            unsent = job.state in ("planned", "claimed") and not job.withdrawing
            if unsent and handout.campaign_id in active:
                claim.submit.append(_job_order(db, handout, specs[handout.campaign_id], token))
    return claim


@router.post("/agents/claims")
def claim_work(identity: AgentIdentity, caller: Agent, db: Db) -> Claim:
    """A job goes to one agent only, and is listed for it until it reports the job."""
    known = names.known_machines(db).get(caller.scope(identity.machine))
    if not known:
        return Claim(planned=False)
    machine_id = known[0]
    campaigns.lock(db, machine_id)
    agent = next((a for a in agents.listing(db, machine_id) if a.id == identity.agent), None)
    if not agent or agent.problem or not agents.is_planned(db, machine_id, agent.id):
        return Claim(planned=False)
    active = {one.id: one for one in campaigns.listing(db, machine_id) if not one.paused}
    ours = agents.scheduler_names(db, machine_id, agent.id)
    claim = _claim_jobs(db, machine_id, agent, active, set(ours))
    claim.submit = [
        replace(order, nodes=[ours.get(node, node) for node in order.nodes])
        for order in claim.submit
    ]
    for remedy in remedies.listing(db, machine_id, datetime.now(UTC)):
        step = _step_due(remedy)
        able = remedy.kind in agent.permits and remedy.node in ours
        if step and able and remedy.campaign_id in active:
            claim.steps.append(StepOrder(remedy.id, step, ours[remedy.node], remedy.reason))
    return claim
