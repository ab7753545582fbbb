"""What has been done, and who has been told."""

from dataclasses import replace
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Query

from nodegauge.api.access import Operator, Reader
from nodegauge.api.filters import NodeName
from nodegauge.api.paging import Cursor, Limit, paged, read_cursor
from nodegauge.api.service import Db
from nodegauge.model.campaign import Alert
from nodegauge.model.listing import Page
from nodegauge.model.repair import AuditEntry
from nodegauge.store.campaigning import alerts, audit

router = APIRouter(tags=["campaigns"])


@router.get("/audit")
def list_audit_entries(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    node: NodeName | None = None,
    finding: Annotated[int | None, Query(ge=0, lt=2**63, description="Its thread")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[AuditEntry]:
    """What people and campaigns did to campaigns, findings and nodes; the newest first."""
    found = audit.page(
        db, caller.scope(machine), node, finding, read_cursor(cursor, int), limit + 1
    )
    return paged(found, limit, lambda entry: entry.id)


@router.get("/alerts")
def list_alerts(
    caller: Operator, db: Db, machine: str | None = None, limit: Limit = 100, cursor: Cursor = None
) -> Page[Alert]:
    """Alerts, sent or not; the newest first. Of a webhook's address only the host is shown."""
    found = [
        replace(alert, address=str(urlsplit(alert.address).hostname))
        if alert.channel == "webhook"
        else alert
        for alert in alerts.page(db, caller.scope(machine), read_cursor(cursor, int), limit + 1)
    ]
    return paged(found, limit, lambda alert: alert.id)
