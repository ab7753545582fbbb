"""Terms, and how a machine stands against them."""

from datetime import UTC, datetime

from fastapi import APIRouter, HTTPException
from sqlalchemy import Connection

from nodegauge.acceptance.campaign import terms_of
from nodegauge.acceptance.draft import draft
from nodegauge.acceptance.judge import judge, scope_of
from nodegauge.api.access import Admin, Caller, Reader
from nodegauge.api.paging import Id
from nodegauge.api.routes.campaigns import campaign_overview, found_campaign, machine_id_of
from nodegauge.api.routes.findings import Nodes
from nodegauge.api.service import Db
from nodegauge.model.acceptance import Acceptance, Draft
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.listing import Page
from nodegauge.model.terms import StoredTerms, Terms
from nodegauge.store.campaigning import campaigns, terms
from nodegauge.store.inventory import names

router = APIRouter(tags=["acceptance"])


def _in_scope(caller: Caller, given: Terms) -> Terms:
    for machine in given.other_machines:
        caller.scope(machine)
    return given.model_copy(update={"machine": caller.scope(given.machine)})


def _judged(db: Connection, caller: Caller, given: Terms) -> Acceptance:
    return judge(_in_scope(caller, given), terms.StoredSource(db, datetime.now(UTC)))


def _found(db: Connection, caller: Caller, terms_id: int) -> StoredTerms:
    stored = terms.get(db, terms_id)
    if stored is None or caller.machine not in (None, stored.machine):
        raise HTTPException(404, f"there are no terms {terms_id}")
    return stored


@router.post("/acceptances")
def hold_against_terms(given: Terms, caller: Reader, db: Db) -> Acceptance:
    """Nothing is stored. 422 for a clause that fits no series, or several unlike ones."""
    return _judged(db, caller, given)


@router.post("/terms")
def store_terms(given: Terms, caller: Admin, db: Db) -> StoredTerms:
    """In place of the machine's terms of that name. It need not have results yet."""
    given = _in_scope(caller, given)
    if not given.machine or not given.name:
        raise Refused("stored terms need a machine and a name")
    machine_id = names.machine_ids(db, [given.machine])[given.machine]
    return _found(db, caller, terms.save(db, machine_id, given.name, given))


@router.get("/terms")
def list_terms(caller: Reader, db: Db, machine: str | None = None) -> Page[StoredTerms]:
    machine = caller.scope(machine)
    return Page(items=terms.listing(db, (machine_id_of(db, machine) or 0) if machine else None))


@router.delete("/terms/{id}", status_code=204)
def delete_terms(id: Id, caller: Admin, db: Db) -> None:
    stored = _found(db, caller, id)
    machine_id = machine_id_of(db, stored.machine) or 0
    campaigns.lock(db, machine_id)
    for campaign in campaigns.listing(db, machine_id):
        if campaign.settings.get("terms") == stored.name:
            raise HTTPException(
                409, f"the campaign {quoted(campaign.name)} ends in these terms; delete it first"
            )
    terms.remove(db, id)


@router.get("/terms/{id}/acceptance")
def get_acceptance(id: Id, caller: Reader, db: Db) -> Acceptance:
    return _judged(db, caller, _found(db, caller, id).terms)


@router.get("/campaigns/{id}/acceptance")
def get_campaign_acceptance(id: Id, caller: Reader, db: Db) -> Acceptance:
    """By the results of its round: so far, or up to its end."""
    view = campaign_overview(db, found_campaign(db, caller, id))
    stored = terms.listing(db, view.campaign.machine_id)
    return _judged(db, caller, terms_of(view, stored, datetime.now(UTC)))


@router.get("/terms-draft")
def draft_terms(
    machine: str, caller: Reader, db: Db, node: Nodes = None, since: str | None = None
) -> Draft:
    """First terms from the machine's own results. `since` is a time, or an age such as `7d`."""
    source = terms.StoredSource(db, datetime.now(UTC))
    return draft(source, scope_of(source, caller.scope(machine), node, since, None))
