"""Test alerts, addresses that fail, and the weekly digest, with real receivers."""

import json

from nodegauge_worker.task import WorkerConfig
from tests import racks
from tests.in_process import in_process_api
from tests.receivers import mail_server, webhook_receiver
from tests.stand_in_agent import StandInAgent, start_campaign


def test_a_failing_webhook_is_a_trouble_that_is_mailed_and_that_a_test_alert_clears(database_url):
    with (
        mail_server() as mail,
        webhook_receiver() as hook,
        in_process_api(database_url, WorkerConfig(smtp_url=mail.url)) as api,
    ):
        path = start_campaign(api, notify={"webhook": hook.url, "email": "ops@example.org"})
        hook.status = 500
        assert api.post(f"{path}/alerts", headers=api.token("operator")).status_code == 202
        assert "A test alert" in mail.messages[0]["Subject"]
        seen = api.get(path, headers=api.token("read"))
        assert "do not reach its webhook" in seen.json()["troubles"][0]
        assert "KEY" not in seen.text
        assert "nodegauge_alert_addresses_failing 1.0" in api.get("/metrics").text
        api.work("plan")
        told = [one["channel"] for one in api.items("alerts") if "do not reach" in one["subject"]]
        assert told == ["email"]

        hook.status = 200
        api.post(f"{path}/alerts")
        assert len(hook.requests) == 2, "a test waits neither for a retry nor for other alerts"
        assert api.get(path).json()["troubles"] == []
        assert api.post(start_campaign(api, name="mute") + "/alerts").status_code == 409


def test_an_address_that_is_taken_out_fails_no_more(api):
    with webhook_receiver() as hook:
        hook.status = 404
        path = start_campaign(api, notify={"webhook": hook.url})
        api.post(f"{path}/alerts")
        api.work("plan")
    assert [one["error"] for one in api.items("alerts")] == ["the webhook answered 404"]
    api.put(path, json=api.get(f"{path}/definition").json() | {"notify": {}})
    assert api.items("alerts") == []


def test_each_address_gets_the_weeks_digest_once(api):
    api.upload(racks.history("m", {}))
    with webhook_receiver() as hook:
        for name in ("one", "two"):
            start_campaign(api, name=name, notify={"webhook": hook.url, "digest": True})
        api.work("plan", "alert")
    [sent] = json.loads(hook.requests[0].body)["alerts"]
    assert sent["subject"] == "Digest: 0 broke, 0 repaired, 0.0 node-hours lost to slow nodes"
    assert "Nodes now: 12 good" in sent["text"]
    assert len(api.items("alerts")) == 1


def test_a_node_whose_result_is_deleted_is_measured_again(api):
    agent, path = StandInAgent(api, count=2), start_campaign(api)
    agent.look(3)
    assert api.get(path).json()["coverage"]["measured"] == 2
    [run] = api.items("runs", node="n1")
    api.delete(f"/api/v1/uploads/{run['upload']}")
    assert api.get(path).json()["coverage"]["measured"] == 1
    agent.look(3)
    assert [job["nodes"] for job in agent.submitted[2:]] == [["n1"]]
    assert api.get(path).json()["coverage"]["measured"] == 2
