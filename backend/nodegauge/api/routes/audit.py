"""What campaigns have done, and whom they have told."""

from dataclasses import replace
from urllib.parse import urlsplit

from fastapi import APIRouter

from nodegauge.api.access import Operator, Reader
from nodegauge.api.filters import NodeName
from nodegauge.api.paging import Cursor, Limit, Page, paged, read_cursor
from nodegauge.api.service import Db
from nodegauge.model.campaign import Alert
from nodegauge.store import alerts, audit
from nodegauge.store.audit import AuditEntry

router = APIRouter(tags=["campaigns"])


@router.get("/audit")
def list_audit_entries(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    node: NodeName | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[AuditEntry]:
    """Changes to campaigns, retests, drains, resumes and reboots; the newest first."""
    found = audit.page(db, caller.scope(machine), node, read_cursor(cursor, int), limit + 1)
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
