"""Sending what is in the outbox. An alert is marked only after it went, so none is lost."""

import logging
import smtplib
import socket
import ssl
from collections.abc import Sequence
from datetime import datetime
from urllib.parse import unquote, urlsplit

import httpx
from sqlalchemy import Connection

from nodegauge.campaigns import alerting, messages, outbox
from nodegauge.model.campaign import GIVE_UP_AFTER, Alert
from nodegauge.model.errors import Refused
from nodegauge.store.campaigning import alerts
from nodegauge_worker.task import Site, WorkerConfig

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 15
_SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


def _send_email(batch: Sequence[Alert], config: WorkerConfig, now: datetime) -> None:
    url = urlsplit(config.smtp_url or "")
    if url.scheme not in _SMTP_PORTS or not url.hostname:
        raise Refused("set NODEGAUGE_SMTP_URL for the worker, like smtp://mail.example.org:25")
    if url.username and url.scheme == "smtp":
        raise Refused("NODEGAUGE_SMTP_URL has a password, so begin it with smtp+starttls or smtps")
    sender = config.mail_from or f"nodegauge@{socket.gethostname()}"
    message = messages.as_email(batch, sender, config.public_url, now)
    address, me = (url.hostname, url.port or _SMTP_PORTS[url.scheme]), socket.gethostname()
    with (
        smtplib.SMTP_SSL(
            *address, me, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
        if url.scheme == "smtps"
        else smtplib.SMTP(*address, me, timeout=_TIMEOUT_SECONDS)
    ) as smtp:
        if url.scheme == "smtp+starttls":
            smtp.starttls(context=ssl.create_default_context())
        if url.username:
            smtp.login(unquote(url.username), unquote(url.password or ""))
        smtp.send_message(message)


def _send_webhook(batch: Sequence[Alert], secret: str, config: WorkerConfig, now: datetime) -> None:
    body, address = messages.as_webhook(batch, config.public_url), batch[0].address
    headers = messages.signature_headers(body, secret, messages.message_id(batch), now)
    # No redirect is followed, and the answer's body is neither read nor shown to anybody.
    with httpx.stream(
        "POST",
        address,
        content=body,
        headers=headers | {"Content-Type": "application/json"},
        timeout=_TIMEOUT_SECONDS,
        verify=ssl.create_default_context(),
        trust_env=urlsplit(address).hostname not in ("127.0.0.1", "localhost", "::1"),
    ) as response:
        if not response.is_success:
            raise Refused(f"the webhook answered {response.status_code}")


def post(db: Connection, machine_id: int, notices: alerting.Notices, now: datetime) -> bool:
    """Put what is new or over in the outbox. True if there was any."""
    still_open = alerts.still_open(db, machine_id)
    earlier = alerts.with_keys(db, machine_id, alerting.told_only_once(notices))
    over, new = alerting.reconcile(notices, still_open, earlier)
    alerts.close(db, over)
    alerts.add(db, machine_id, new, now)
    return bool(new)


def send_due(site: Site, now: datetime) -> None:
    since = now - GIVE_UP_AFTER
    with site.engine.begin() as db:
        due = [backlog for backlog in alerts.backlogs(db, since) if outbox.is_due(backlog, now)]
        secrets = {
            address: alerts.webhook_secret(db, address)
            for channel, address in (backlog.destination for backlog in due)
            if channel == "webhook"
        }
    for backlog in due:
        channel, address = backlog.destination
        with site.engine.begin() as db:
            if not (batch := alerts.take(db, backlog.destination, since, outbox.MOST_IN_A_MESSAGE)):
                continue
            error = None
            try:
                if channel == "email":
                    _send_email(batch, site.config, now)
                else:
                    _send_webhook(batch, secrets[address], site.config, now)
            except (OSError, ValueError, httpx.HTTPError, httpx.InvalidURL) as failure:
                error = (str(failure) or type(failure).__name__).replace("\0", "")[:500]
                log.warning("an alert must wait", extra={"channel": channel, "cause": error})
            alerts.record_try(db, batch, error, now)
