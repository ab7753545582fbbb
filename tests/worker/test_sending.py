import base64
import hmac
import json
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from nodegauge.campaigns.messages import signature_headers
from nodegauge.campaigns.outbox import GATHER
from nodegauge.model.campaign import Notice
from nodegauge.store.campaigning import alerts
from nodegauge.store.inventory import names
from nodegauge_worker.campaigning.sending import post, send_due
from nodegauge_worker.task import Site, WorkerConfig
from tests.receivers import mail_server, webhook_receiver

NOW = datetime(2026, 3, 7, tzinfo=UTC)
MAIL = ("email", "ops@example.org")
ODD = "<!channel> @all ```<b>&amp; [x](http://y) $(id) =?utf-8?q?z?=\r\nBcc: thief@example.org"


def tell(engine, destination, *keys, machine="m"):
    with engine.begin() as db:
        notices = [Notice(key, f"{key} is slow", f"Look at {key}.") for key in keys]
        post(db, names.machine_ids(db, [machine])[machine], {destination: notices}, NOW)


def send(engine, smtp_url=None, after=timedelta(0)):
    config = WorkerConfig(
        smtp_url=smtp_url, mail_from="gauge@example.org", public_url="https://g.example"
    )
    send_due(Site(engine, config, print), NOW + after)


def errors(engine):
    with engine.begin() as db:
        return [alert.error for alert in alerts.page(db, None, None, 99) if not alert.sent_at]


def test_a_finding_is_told_once_and_once_more_when_it_ends(engine):
    with mail_server() as mailbox:
        for minute, keys in enumerate([["n1"], ["n1"], [], []]):
            tell(engine, MAIL, *keys)
            send(engine, mailbox.url, timedelta(minutes=minute))
    assert [message["Subject"] for message in mailbox.messages] == [
        "[nodegauge] m: n1 is slow",
        "[nodegauge] m: Ended: n1 is slow",
    ]
    assert (
        "Look at n1.\n\nhttps://g.example/campaigns?machine=m" in mailbox.messages[0].get_content()
    )


def test_alerts_that_come_together_go_together(engine):
    keys = [f"n{number}" for number in range(41)]
    with mail_server() as mailbox:
        for count in (1, 20, 41):
            tell(engine, MAIL, *keys[:count])
            send(engine, mailbox.url)
        send(engine, mailbox.url, GATHER)
    assert [message["Subject"] for message in mailbox.messages][1:] == [
        "[nodegauge] m: alerts, 40 new"
    ]
    assert all(f"{key} is slow" in mailbox.messages[1].get_content() for key in keys[1:])


def test_an_alert_waits_out_a_missing_setting_an_outage_and_a_refusal(engine):
    tell(engine, MAIL, "n1")
    send(engine)
    assert "set NODEGAUGE_SMTP_URL" in errors(engine)[0]
    with mail_server() as stopped:
        pass
    send(engine, stopped.url, timedelta(hours=1))
    assert "refused" in errors(engine)[0]
    with mail_server() as mailbox:
        mailbox.answer = "451 try later"
        send(engine, mailbox.url, timedelta(hours=2))
        mailbox.answer = "250 OK"
        send(engine, mailbox.url, timedelta(hours=2, seconds=1))
        assert "try later" in errors(engine)[0]
        send(engine, mailbox.url, timedelta(hours=3))
    assert (len(mailbox.messages), errors(engine)) == (1, [])


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_a_password_goes_only_to_a_trusted_server_over_tls(engine, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"me", b"p@ss"))

    tell(engine, MAIL, "n1")
    with mail_server(
        tls_context=context, authenticator=authenticator, auth_required=True
    ) as mailbox:
        place = f"me:p%40ss@127.0.0.1:{mailbox.port}"
        send(engine, f"smtp://{place}")
        assert "begin it with smtp+starttls" in errors(engine)[0]
        send(engine, f"smtp+starttls://{place}", timedelta(hours=1))
        assert "CERTIFICATE_VERIFY_FAILED" in errors(engine)[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        send(engine, f"smtp+starttls://{place}", timedelta(hours=2))
    assert len(mailbox.messages) == 1


def test_a_webhook_is_signed_retried_under_one_id_and_follows_no_redirect(engine):
    with webhook_receiver() as hook:
        tell(engine, ("webhook", hook.url), "n1")
        for hour, hook.status in enumerate([307, 500, 200, 200]):
            send(engine, after=timedelta(hours=hour))
    assert [request.path for request in hook.requests] == ["/hooks/KEY"] * 3
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 1
    with engine.begin() as db:
        key = base64.b64decode(alerts.webhook_secret(db, hook.url).removeprefix("whsec_"))
    headers, body = hook.requests[-1].headers, hook.requests[-1].body
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{signature}"
    assert "m: n1 is slow" in json.loads(body)["text"]


def test_the_signature_matches_the_published_example_of_standard_webhooks():
    headers = signature_headers(
        b'{"test": 2432232314}',
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        datetime.fromtimestamp(1614265330, UTC),
    )
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_names_with_markup_stay_text(engine):
    with mail_server() as mailbox, webhook_receiver() as hook:
        tell(engine, MAIL, ODD, machine=ODD)
        tell(engine, ("webhook", hook.url), ODD, machine=ODD + "2")
        send(engine, mailbox.url)
    [message] = mailbox.messages
    assert (mailbox.recipients, message["Bcc"]) == (["ops@example.org"], None)
    assert message.get_content_type() == "text/plain"
    assert "<b>&amp; [x](http://y) $(id) = ?utf-8" in message["Subject"]
    assert ODD.replace("\r\n", "  ") in message.get_content()
    body = json.loads(hook.requests[0].body)
    _, quoted, link = body["text"].split("```")
    assert not any(trigger in quoted + link for trigger in ("<", ">", "@all", "&amp;"))
    assert body["alerts"][0]["subject"] == f"{ODD} is slow"
