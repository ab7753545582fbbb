"""Campaigns: making and steering them, and seeing how far they are."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from nodegauge.api.access import Admin, Caller, Operator, Reader
from nodegauge.api.paging import Cursor, Id, Limit, paged, read_cursor
from nodegauge.api.service import Db, Service, TheService, Wake
from nodegauge.api.suites import shipped_suites
from nodegauge.campaigns import alerting, life, notices
from nodegauge.campaigns.overview import Overview, overview
from nodegauge.campaigns.suites import check_suite
from nodegauge.model.campaign import ANY_SITE_SUITE, Campaign, OfferedSuite
from nodegauge.model.campaign_answer import (
    CampaignAnswer,
    JobEntry,
    RoundCoverage,
    RoundStanding,
    Status,
)
from nodegauge.model.campaign_spec import Notify, Spec
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.listing import Page
from nodegauge.store.campaigning import agents, alerts, audit, campaigns, jobs, remedies, terms
from nodegauge.store.inventory import names

router = APIRouter(tags=["campaigns"])


class CampaignChange(BaseModel, extra="forbid"):
    paused: bool


def machine_id_of(db: Connection, machine: str) -> int | None:
    return names.known_machines(db).get(machine, (None, ""))[0]


def found_campaign(
    db: Connection, caller: Caller, campaign_id: int, lock: bool = False
) -> Campaign:
    campaign = campaigns.get(db, campaign_id)
    if campaign and lock:
        campaigns.lock(db, campaign.machine_id)
        campaign = campaigns.get(db, campaign_id)
    if campaign is None or caller.machine not in (None, campaign.machine):
        raise HTTPException(404, f"there is no campaign {campaign_id}")
    return campaign


def campaign_overview(db: Connection, campaign: Campaign) -> Overview:
    nodes, progress = agents.nodes(db, campaign.machine_id), campaigns.progress(db, campaign.id)
    return overview(campaign, nodes, progress, jobs.open_jobs(db, campaign.id), datetime.now(UTC))


def _answer(db: Connection, caller: Caller, campaign_id: int) -> CampaignAnswer:
    campaign = found_campaign(db, caller, campaign_id)
    view = campaign_overview(db, campaign)
    spec, present = view.spec, agents.listing(db, campaign.machine_id)
    spent = jobs.spent_hours(db, campaign.id, view.round.since)
    told = notices.all_troubles(view, present, spent, alerts.failing(db, datetime.now(UTC)))
    fields: dict[str, Any] = dict(spec)
    if caller.role != "admin":  # a chat webhook's address is its password
        fields["notify"] = Notify(**spec.notify.model_dump(exclude={"email", "webhook"}))
    elif spec.notify.webhook:
        fields["webhook_secret"] = alerts.webhook_secret(db, spec.notify.webhook)
    return CampaignAnswer(
        **fields,
        **asdict(view.round),
        id=campaign.id,
        state=life.state_of(view),
        coverage=RoundCoverage(total=len(view.standings), **view.counts),
        jobs=len(view.jobs),
        node_hours=round(spent, 3),
        repeats=campaign.repeats,
        agent_seen_at=present[0].seen_at if present else None,
        troubles=told,
        destinations=len(spec.notify.destinations),
    )


def _suites(db: Connection, service: Service, machine_id: int | None) -> list[OfferedSuite]:
    offered = agents.suites(db, machine_id or 0) or shipped_suites(service.collector())
    return [suite for suite in offered if suite.name != ANY_SITE_SUITE]


def _check_terms(db: Connection, caller: Caller, machine_id: int, spec: Spec) -> None:
    wanted = spec.terms
    if isinstance(wanted, str):
        stored = {one.name: one.terms for one in terms.listing(db, machine_id)}
        if wanted not in stored:
            raise Refused(
                f"terms: this machine has no terms {quoted(wanted)}; "
                "store them with `nodegauge terms apply FILE`"
            )
        wanted = stored[wanted]
    for machine in wanted.other_machines if wanted else ():
        caller.scope(machine)


def _namesake(db: Connection, machine_id: int, name: str) -> Campaign | None:
    return next((one for one in campaigns.listing(db, machine_id) if one.name == name), None)


@router.post("/campaigns", status_code=201, responses={200: {"model": CampaignAnswer}})
def create_campaign(
    spec: Spec, caller: Admin, db: Db, wake: Wake, service: TheService, response: Response
) -> CampaignAnswer:
    """Make a campaign; its first round starts at once. The very same again gives 200 and its id."""
    machine_id = names.machine_ids(db, [caller.scope(spec.machine)])[spec.machine]
    campaigns.lock(db, machine_id)
    check_suite(spec, _suites(db, service, machine_id))
    _check_terms(db, caller, machine_id, spec)
    if existing := _namesake(db, machine_id, spec.name):
        if Spec.of(existing).settings != spec.settings:
            raise HTTPException(
                409,
                f"this machine has a campaign {quoted(spec.name)} already; choose another name, "
                f"or change it with PUT /api/v1/campaigns/{existing.id}",
            )
        response.status_code = 200
        return _answer(db, caller, existing.id)
    campaign_id = campaigns.create(db, machine_id, spec.name, spec.settings, datetime.now(UTC))
    audit.note(db, found_campaign(db, caller, campaign_id), str(caller.name), "created")
    wake("plan")
    return _answer(db, caller, campaign_id)


@router.get("/suites")
def list_suites(
    caller: Reader, db: Db, service: TheService, machine: str | None = None
) -> Page[OfferedSuite]:
    """As the machine's agents report them; until one has, those of this server's collector."""
    found = _suites(db, service, machine_id_of(db, caller.scope(machine) or ""))
    return Page(items=sorted(found, key=lambda suite: suite.name))


@router.get("/campaigns")
def list_campaigns(caller: Reader, db: Db, machine: str | None = None) -> Page[CampaignAnswer]:
    machine = caller.scope(machine)
    found = campaigns.listing(db, (machine_id_of(db, machine) or 0) if machine else None)
    return Page(items=[_answer(db, caller, campaign.id) for campaign in found])


@router.get("/campaigns/{id}")
def get_campaign(id: Id, caller: Reader, db: Db) -> CampaignAnswer:
    return _answer(db, caller, id)


@router.get("/campaigns/{id}/definition")
def get_campaign_definition(id: Id, caller: Admin, db: Db) -> Spec:
    """Just what PUT takes, to be changed and sent back."""
    return Spec.of(found_campaign(db, caller, id))


@router.post("/campaigns/{id}/alerts", status_code=202)
def send_test_alert(id: Id, caller: Operator, db: Db, wake: Wake) -> None:
    """Have a test alert sent to each of its addresses, now. GET /alerts tells what came of it."""
    campaign, now = found_campaign(db, caller, id), datetime.now(UTC)
    if not (destinations := Spec.of(campaign).notify.destinations):
        raise HTTPException(409, "it has no mail address and no webhook; an admin can give it one")
    notice = notices.trial(campaign, str(caller.name), now)
    alerts.add(
        db, campaign.machine_id, [alerting.alert_of(notice, one) for one in destinations], now
    )
    audit.note(db, campaign, str(caller.name), "sent a test alert")
    wake("alert")


@router.put("/campaigns/{id}")
def replace_campaign(
    id: Id, spec: Spec, caller: Admin, db: Db, wake: Wake, service: TheService
) -> CampaignAnswer:
    """Change a campaign. Its round goes on, unless what it measures changes."""
    campaign = found_campaign(db, caller, id, lock=True)
    if machine_id_of(db, spec.machine) != campaign.machine_id:
        raise HTTPException(409, "a campaign cannot move to another machine; make a new one")
    if spec.name != campaign.name and _namesake(db, campaign.machine_id, spec.name):
        raise HTTPException(409, f"this machine has a campaign {quoted(spec.name)} already")
    check_suite(spec, _suites(db, service, campaign.machine_id))
    _check_terms(db, caller, campaign.machine_id, spec)
    if life.differences(campaign, spec):
        after = life.changed(campaign, spec, datetime.now(UTC))
        campaigns.save(db, campaign, after)
        audit.note(db, after, str(caller.name), "changed", detail=life.change_text(campaign, spec))
        wake("plan")
    return _answer(db, caller, id)


@router.patch("/campaigns/{id}")
def pause_or_resume_campaign(
    id: Id, change: CampaignChange, caller: Operator, db: Db, wake: Wake
) -> CampaignAnswer:
    """A paused campaign withdraws its queued jobs and touches no node. It still sends alerts."""
    campaign = found_campaign(db, caller, id, lock=True)
    if change.paused != campaign.paused:
        campaigns.save(db, campaign, life.with_pause(campaign, change.paused))
        audit.note(db, campaign, str(caller.name), "paused" if change.paused else "unpaused")
        wake("plan")
    return _answer(db, caller, id)


@router.post("/campaigns/{id}/rounds", status_code=201)
def start_round(id: Id, caller: Operator, db: Db, wake: Wake) -> CampaignAnswer:
    """Start a new round now, also of a finished campaign. A paused one is resumed for it."""
    campaign = found_campaign(db, caller, id, lock=True)
    campaigns.save(db, campaign, life.restarted(campaign, datetime.now(UTC)))
    campaigns.save_progress(db, id, life.forgiven(campaigns.progress(db, id)))
    if campaign.paused:
        audit.note(db, campaign, str(caller.name), "unpaused", detail="to start a round")
    audit.note(db, campaign, str(caller.name), "started a round")
    wake("plan")
    return _answer(db, caller, id)


@router.delete("/campaigns/{id}", status_code=204)
def delete_campaign(id: Id, caller: Admin, db: Db, wake: Wake) -> None:
    """Its results and its audit log stay. Agents withdraw its queued jobs."""
    campaign = found_campaign(db, caller, id, lock=True)
    begun = remedies.listing(db, campaign.machine_id, datetime.now(UTC))
    if refusal := life.why_it_must_stay(campaign, begun):
        raise HTTPException(409, refusal)
    audit.note(db, campaign, str(caller.name), "deleted")
    campaigns.remove(db, id)
    wake("plan")


@router.get("/campaigns/{id}/nodes")
def list_campaign_nodes(
    id: Id,
    caller: Reader,
    db: Db,
    status: Annotated[list[Status], Query()] = [],  # noqa: B006 (FastAPI copies defaults)
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[RoundStanding]:
    """Where each node stands in the current round, and why."""
    after = read_cursor(cursor, str) or ""
    standings = campaign_overview(db, found_campaign(db, caller, id)).standings
    chosen = [s for s in standings if s.node > after and (not status or s.status in status)]
    chosen.sort(key=lambda standing: standing.node)
    return paged(chosen[: limit + 1], limit, lambda standing: standing.node)


@router.get("/campaigns/{id}/jobs")
def list_campaign_jobs(
    id: Id, caller: Reader, db: Db, limit: Limit = 100, cursor: Cursor = None
) -> Page[JobEntry]:
    """The newest first."""
    found = jobs.page(db, found_campaign(db, caller, id).id, read_cursor(cursor, int), limit + 1)
    return paged(found, limit, lambda job: job.id)
