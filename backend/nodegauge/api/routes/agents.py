"""What an agent calls. It reports, then claims the work that was planned from its report."""

from datetime import UTC, datetime

from fastapi import APIRouter
from sqlalchemy import Connection

from nodegauge.api.access import Agent
from nodegauge.api.service import Db, TheService, Wake
from nodegauge.api.suites import shipped_suites
from nodegauge.campaigns import claims, job_life, remedy_steps, retests
from nodegauge.model import campaign as records
from nodegauge.model.agent_messages import AgentIdentity, AgentReport, WorkClaim
from nodegauge.model.campaign_spec import Spec
from nodegauge.model.selection import Selection
from nodegauge.store import tokens
from nodegauge.store.campaigning import agents, audit, campaigns, jobs, remedies
from nodegauge.store.inventory import catalogue, names, places
from nodegauge.store.judging import events, findings

router = APIRouter(tags=["agents"])


def _record_jobs(db: Connection, machine_id: int, report: AgentReport, now: datetime) -> None:
    told = {one.name: job_life.in_our_names(one) for one in report.jobs}
    for job in jobs.of_machine(db, machine_id):
        if job.name in told and (
            after := job_life.reported(job, told[job.name], report.agent, now)
        ):
            (jobs.end if after.ended_at else jobs.save)(db, after)


def _record_steps(db: Connection, machine_id: int, report: AgentReport, now: datetime) -> None:
    by_id = {remedy.id: remedy for remedy in remedies.listing(db, machine_id, now)}
    for told in report.steps:
        remedy = by_id.pop(told.remedy, None)
        campaign = remedy and campaigns.get(db, remedy.campaign_id)
        if remedy and campaign and (after := remedy_steps.reported(remedy, told, now)):
            remedies.save(db, after)
            actor, action = f"agent on {report.host}", f"{told.step} {told.result}"
            audit.note(db, campaign, actor, action, remedy.node, told.detail or remedy.reason)


@router.post("/agents/reports", status_code=204)
def report_to_planner(
    report: AgentReport, caller: Agent, db: Db, wake: Wake, service: TheService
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
        _record_jobs(db, machine_id, report, now)
        _record_steps(db, machine_id, report, now)
    wake("plan")


def _narrowing(db: Connection, machine: str, node: str) -> list[str]:
    found = findings.listing(db, findings.FindingFilter(machine, nodes=[node], open=True))
    evidence = retests.against(one.finding for one in found)
    selections = (Selection(machine, benchmark=name) for name in {e.benchmark for e in evidence})
    series = [one for each in selections for one in catalogue.find_series(db, each)]
    return retests.narrowing(evidence, series)


def _claim_jobs(
    db: Connection,
    machine_id: int,
    agent: records.Agent,
    active: dict[int, Spec],
    ours: dict[str, str],
) -> WorkClaim:
    claim, now = WorkClaim(planned=True), datetime.now(UTC)
    for job in jobs.of_machine(db, machine_id):
        held, secret = job, None
        if claims.may_claim(job, agent, ours, active):
            machine, lifetime = active[job.campaign_id].machine, job_life.TOKEN_LIFETIME
            token, secret = tokens.create(db, f"job {job.id}", "upload", machine, lifetime, "job")
            held = job_life.claimed(job, agent.id, token.id, now)
            jobs.save(db, held)
        if held.withdrawing:
            claim.withdraw.append(job.name)
        if held.agent == agent.id:
            claim.open.append(job.name)
        if claims.is_to_submit(held, agent, active):
            spec, node = active[job.campaign_id], job.order.nodes[0]
            parts = _narrowing(db, spec.machine, node) if claims.narrows(job, spec) else []
            claim.submit.append(claims.job_order(job, spec, ours, secret, parts))
    return claim


@router.post("/agents/claims")
def claim_work(identity: AgentIdentity, caller: Agent, db: Db) -> WorkClaim:
    """A job goes to one agent only, and is listed for it until it reports the job."""
    known = names.known_machines(db).get(caller.scope(identity.machine))
    if not known:
        return WorkClaim(planned=False)
    machine_id = known[0]
    campaigns.lock(db, machine_id)
    agent = next((a for a in agents.listing(db, machine_id) if a.id == identity.agent), None)
    if not agent or agent.problem or not agents.is_planned(db, machine_id, agent.id):
        return WorkClaim(planned=False)
    active = {one.id: Spec.of(one) for one in campaigns.listing(db, machine_id) if not one.paused}
    ours = agents.scheduler_names(db, machine_id, agent.id)
    claim = _claim_jobs(db, machine_id, agent, active, ours)
    begun = remedies.listing(db, machine_id, datetime.now(UTC))
    claim.steps = remedy_steps.orders(begun, agent, ours, active)
    return claim
