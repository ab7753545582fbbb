"""Planning campaigns, following repairs, and sending alerts."""

import logging
from datetime import UTC, datetime

from sqlalchemy.exc import OperationalError

from nodegauge.campaigns import outbox
from nodegauge.store.campaigning import agents, alerts, campaigns
from nodegauge_worker.campaigning.repairing import follow_repairs
from nodegauge_worker.campaigning.sending import send_due
from nodegauge_worker.campaigning.steering import steer
from nodegauge_worker.task import Site, Task

log = logging.getLogger(__name__)
# httpx would log each webhook's address, which is its password.
logging.getLogger("httpx").setLevel(logging.WARNING)


def plan(site: Site) -> None:
    with site.engine.begin() as db:
        planned = {campaign.machine_id for campaign in campaigns.listing(db)}
        machine_ids = sorted(planned | agents.waiting_machines(db))
    for machine_id in machine_ids:
        try:
            with site.engine.begin() as db:
                campaigns.lock(db, machine_id)
                has_alerts = steer(db, machine_id, site.config.public_url, datetime.now(UTC))
        except OperationalError:
            raise
        except Exception:
            # One machine's fault must not stop the campaigns of the others.
            log.exception("planning failed", extra={"machine_id": machine_id})
            continue
        if has_alerts:
            site.send("alert")
    with site.engine.begin() as db:
        follow_repairs(db, datetime.now(UTC))
    with site.engine.begin() as db:
        if failing := alerts.failing(db, datetime.now(UTC)):
            for destination in outbox.abandoned(failing, campaigns.listing(db)):
                alerts.drop_failed(db, destination)


def alert(site: Site) -> None:
    send_due(site, datetime.now(UTC))


TASKS = [Task("plan", plan, every=10, time_limit=300), Task("alert", alert, every=10)]
