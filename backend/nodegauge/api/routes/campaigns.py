"""Campaigns: making and steering them, and seeing how far they are."""

from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from nodegauge.api.access import Admin, Caller, Operator, Reader
from nodegauge.api.paging import Cursor, Id, Limit, paged, read_cursor
from nodegauge.api.service import Db, Service, TheService, Wake
from nodegauge.api.suites import shipped_suites
from nodegauge.campaigns import notices
from nodegauge.campaigns.coverage import Standing, Status
from nodegauge.campaigns.overview import Overview, affordable_nodes, mismatches, overview, troubles
from nodegauge.campaigns.spec import Notify, Spec
from nodegauge.campaigns.suites import check_suite
from nodegauge.model import hostlist
from nodegauge.model.campaign import ANY_SITE_SUITE, Campaign, OfferedSuite
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.listing import Page
from nodegauge.store.campaigning import agents, alerts, audit, campaigns, jobs, remedies, terms
from nodegauge.store.campaigning.jobs import JobEntry
from nodegauge.store.inventory import names

router = APIRouter(tags=["campaigns"])


State = Literal["active", "quiet", "paused", "finished"]


class RoundCoverage(BaseModel):
    """Nodes, in the current round. The others add up to `total`."""

    total: int
    measured: int = 0
    running: int = 0
    queued: int = 0
    waiting: int = 0
    unknown: int = 0
    failing: int = 0
    reserved: int = 0
    drained: int = 0
    down: int = 0


class CampaignAnswer(Spec):
    id: int
    state: State
    since: datetime = Field(description="The start of the current round")
    until: datetime | None = Field(None, description="Its end")
    coverage: RoundCoverage
    jobs: int = Field(description="Queued and running")
    node_hours: float = Field(description="Used in the current round")
    repeats: int = Field(0, description="How often the nodes that miss its terms became due again")
    agent_seen_at: datetime | None = None
    troubles: list[str]
    destinations: int = Field(description="How many addresses its alerts go to")
    webhook_secret: str | None = Field(None, description="For administrators, as is `notify`")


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
    out_of_hours = affordable_nodes(spec, spent, view.jobs) == 0
    told = [f"{n.subject}. {n.text}" for n in troubles(view, present, out_of_hours) if n.news]
    told += [text for text in mismatches(view, present) if not any(text in one for one in told)]
    failing = alerts.failing(db, datetime.now(UTC))
    told += [f"{n.subject}. {n.text}" for n in notices.undelivered(view, failing)]
    fields: dict[str, Any] = dict(spec)
    if caller.role != "admin":  # a chat webhook's address is its password
        fields["notify"] = Notify(**spec.notify.model_dump(exclude={"email", "webhook"}))
    elif spec.notify.webhook:
        fields["webhook_secret"] = alerts.webhook_secret(db, spec.notify.webhook)
    states: dict[State, object] = {
        "finished": campaign.finished_at,
        "paused": campaign.paused,
        "quiet": view.quiet,
    }
    return CampaignAnswer(
        **fields,
        **asdict(view.round),
        id=campaign.id,
        state=next((state for state, holds in states.items() if holds), "active"),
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
    alerts.add(db, campaign.machine_id, notice, destinations, now)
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
    before = Spec.of(campaign).settings | {"name": campaign.name}
    after = spec.settings | {"name": spec.name}
    if changed := [key for key in after if after[key] != before[key]]:
        campaigns.change(db, id, name=spec.name, settings=spec.settings, finished_at=None)
        if not {"suite", "kernels", "sweep"}.isdisjoint(changed):
            campaigns.change(db, id, started_at=datetime.now(UTC), benchmarks=[])
        if not {"suite", "kernels", "sweep", "terms"}.isdisjoint(changed):
            campaigns.change(db, id, repeats=0, rests_until=None)
        renamed = replace(campaign, name=spec.name)
        audit.note(db, renamed, str(caller.name), "changed", detail=", ".join(changed))
        wake("plan")
    return _answer(db, caller, id)


@router.patch("/campaigns/{id}")
def pause_or_resume_campaign(
    id: Id, change: CampaignChange, caller: Operator, db: Db, wake: Wake
) -> CampaignAnswer:
    """A paused campaign withdraws its queued jobs and touches no node. It still sends alerts."""
    campaign = found_campaign(db, caller, id, lock=True)
    if change.paused != campaign.paused:
        campaigns.change(db, id, paused=change.paused, stalled_seconds=0)
        audit.note(db, campaign, str(caller.name), "paused" if change.paused else "unpaused")
        wake("plan")
    return _answer(db, caller, id)


@router.post("/campaigns/{id}/rounds", status_code=201)
def start_round(id: Id, caller: Operator, db: Db, wake: Wake) -> CampaignAnswer:
    """Start a new round now, also of a finished campaign. A paused one is resumed for it."""
    campaign = found_campaign(db, caller, id, lock=True)
    campaigns.change(db, id, started_at=datetime.now(UTC), finished_at=None, paused=False)
    campaigns.change(db, id, repeats=0, rests_until=None)
    retried = {
        key: replace(progress, failed_at=None, failures=0)
        for key, progress in campaigns.progress(db, id).items()
        if progress.failures
    }
    campaigns.save_progress(db, id, retried)
    if campaign.paused:
        audit.note(db, campaign, str(caller.name), "unpaused", detail="to start a round")
    audit.note(db, campaign, str(caller.name), "started a round")
    wake("plan")
    return _answer(db, caller, id)


@router.delete("/campaigns/{id}", status_code=204)
def delete_campaign(id: Id, caller: Admin, db: Db, wake: Wake) -> None:
    """Its results and its audit log stay. Agents withdraw its queued jobs."""
    campaign = found_campaign(db, caller, id, lock=True)
    held = [
        remedy.node
        for remedy in remedies.listing(db, campaign.machine_id, datetime.now(UTC))
        if remedy.campaign_id == id
        and remedy.kind == "drain"
        and remedy.state in ("requested", "held", "releasing")
    ]
    if held:
        raise HTTPException(
            409,
            f"it holds {hostlist.compress(held)} drained, and nobody else would resume them; "
            "resume them, or drain them with a reason of your own",
        )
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
) -> Page[Standing]:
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
