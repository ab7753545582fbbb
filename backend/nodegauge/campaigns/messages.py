"""Alerts as an e-mail or a webhook's body. Whatever they quote stays plain text in both."""

import base64
import hashlib
import hmac
import json
import re
from collections.abc import Sequence
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from urllib.parse import urlencode

from nodegauge.model.campaign import Alert

# A chat message may have 16,383 characters in Mattermost, and nobody reads that many.
_MOST_CHARACTERS = 12_000
_SUBJECT_CHARACTERS = 200
_ZERO_WIDTH_SPACE = "\u200b"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _headline(alert: Alert) -> str:
    return _one_line(f"{alert.machine}: {'Ended: ' if alert.ends else ''}{alert.subject}")


def _title(alerts: Sequence[Alert]) -> str:
    if len(alerts) == 1:
        return _headline(alerts[0])
    ended = sum(alert.ends for alert in alerts)
    machines = ", ".join(sorted({alert.machine for alert in alerts}))
    counts = [f"{len(alerts) - ended} new"] * (ended < len(alerts)) + [f"{ended} ended"] * bool(
        ended
    )
    return _one_line(f"{machines}: alerts, {' and '.join(counts)}")


def _body(alerts: Sequence[Alert], most: int) -> str:
    paragraphs: list[str] = []
    room = most
    for alert in alerts:
        lines = [_headline(alert), *(f"  {_one_line(line)}" for line in alert.text.splitlines())]
        paragraph = "\n".join(lines)[:most]
        if (room := room - len(paragraph)) < 0:
            paragraphs.append(f"... and {len(alerts) - len(paragraphs)} more.")
            break
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def _link(alerts: Sequence[Alert], public_url: str | None) -> str:
    """To the finding, if they tell of one alone."""
    page, query = "campaigns", {"machine": alerts[0].machine}
    if all(alert.key.startswith(("finding ", "drain ", "digest ")) for alert in alerts):
        page = "findings"
    if len(alerts) == 1 and alerts[0].key.startswith("finding "):
        query["id"] = alerts[0].key.removeprefix("finding ")
    return f"\n\n{public_url.rstrip('/')}/{page}?{urlencode(query)}" if public_url else ""


def message_id(alerts: Sequence[Alert]) -> str:
    """The same when the same alerts are sent again, so that a receiver can drop the repeat."""
    parts = " ".join(f"{alert.id}@{alert.created_at.timestamp()}" for alert in alerts)
    return hashlib.sha256(parts.encode()).hexdigest()[:32]


def as_email(
    alerts: Sequence[Alert], sender: str, public_url: str | None, now: datetime
) -> EmailMessage:
    message = EmailMessage()
    # "=?" would begin an encoded word, which the reader's program decodes into other text.
    subject = _title(alerts)[:_SUBJECT_CHARACTERS].replace("=?", "= ?")
    message["Subject"] = f"[nodegauge] {subject}"
    message["From"] = sender
    message["To"] = alerts[0].address
    message["Date"] = format_datetime(now)
    domain = parseaddr(sender)[1].partition("@")[2] or "nodegauge"
    message["Message-ID"] = f"<{message_id(alerts)}@{domain}>"
    message["Auto-Submitted"] = "auto-generated"
    body = _body(alerts, 20 * _MOST_CHARACTERS) + _link(alerts, public_url)
    message.set_content(body, cte="quoted-printable")
    return message


def as_webhook(alerts: Sequence[Alert], public_url: str | None) -> bytes:
    """Slack and Mattermost show `text` and ignore `alerts`, which is for programs."""
    # Both leave a code block unformatted. Links and mentions in angle brackets work even there,
    # and the two differ on entities, so such brackets and other triggers are broken up instead.
    inert = re.sub(r"([`@&])", rf"\1{_ZERO_WIDTH_SPACE}", _body(alerts, _MOST_CHARACTERS))
    inert = inert.replace("<", "\u2039").replace(">", "\u203a")
    listed = [
        {
            "key": alert.key,
            "state": "ended" if alert.ends else "open",
            "machine": alert.machine,
            "subject": alert.subject,
            "text": alert.text,
        }
        for alert in alerts
    ]
    text = f"```\n{inert}\n```{_link(alerts, public_url)}"
    return json.dumps({"text": text, "alerts": listed}).encode()


def signature_headers(body: bytes, secret: str, identity: str, now: datetime) -> dict[str, str]:
    """As the Standard Webhooks specification has them, so that its libraries can verify."""
    timestamp = str(int(now.timestamp()))
    key = base64.b64decode(secret.removeprefix("whsec_"))
    mac = hmac.digest(key, f"{identity}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": identity,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(mac).decode()}",
    }
