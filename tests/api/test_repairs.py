"""A repair from its finding to its passed test, with the thread that it leaves."""

from datetime import UTC, datetime

import pytest

from nodegauge.store import tokens
from tests import racks
from tests.stand_in_agent import StandInAgent, start_campaign


@pytest.fixture
def path(api):
    api.upload(racks.history("m", {3: 0.8, 6: 0.9}))
    [finding] = api.items("findings", node="n003")
    return f"/api/v1/findings/{finding['id']}"


def person(api, name):
    with api.engine.begin() as connection:
        return {"Authorization": f"Bearer {tokens.create(connection, name, 'operator')[1]}"}


def thread(api, path):
    entries = api.items("audit", finding=path.rpartition("/")[2])[::-1]
    return [(one["actor"], one["action"], one["detail"]) for one in entries]


def state(api, path):
    return api.get(path, params={"withdrawn": True}).json()["repair"]


def test_a_repair_is_sent_back_by_a_failed_test_and_closed_by_a_passed_one(api, path):
    early, late = person(api, "early shift"), person(api, "late shift")
    api.patch(path, json={"acknowledged": True, "note": "fan?"}, headers=early)
    assert state(api, path) == "acknowledged"
    begun = {"repair": "in-repair", "owner": "vendor", "ticket": "T-7", "note": "it is the fan"}
    assert api.patch(path, json=begun, headers=late).json()["note"] == "it is the fan"
    assert api.patch(path, json={"repair": "closed"}).status_code == 422
    api.patch(path, json={"repair": "awaiting-test"}, headers=late)
    assert state(api, path) == "awaiting-test"

    api.upload(racks.retest("m", 3, speed=0.8))
    assert state(api, path) == "in-repair"
    api.patch(path, json={"repair": "awaiting-test"}, headers=late)
    assert state(api, path) == "awaiting-test", "the failed test is not held against it again"
    for hours in (2, 4, 6):
        api.upload(racks.retest("m", 3, hours=hours))
        assert (state(api, path) == "closed") == bool(api.get(path).json()["until"])
    told = thread(api, path)
    assert [(actor, action) for actor, action, _ in told] == [
        ("early shift", "acknowledged"),
        ("early shift", "note"),
        *(("late shift", action) for action in ("in repair", "owner", "ticket", "note")),
        ("late shift", "waiting for its test"),
        ("planner", "failed its test"),
        ("late shift", "waiting for its test"),
        ("planner", "closed by a passed test"),
    ]
    assert [detail for _, action, detail in told if action == "note"] == ["fan?", "it is the fan"]
    assert "GB/s in stream triad" in told[-1][2]
    week = api.get("/api/v1/digest", params={"machine": "m"}).json()
    assert week["repaired"] == [path.rpartition("/")[2]]


def test_a_replacement_ends_the_finding_but_only_a_test_ends_the_repair(api, path):
    api.patch(path, json={"repair": "awaiting-test"})
    event = {"machine": "m", "node": "n003", "kind": "replacement"}
    api.post("/api/v1/events", json=event | {"time": datetime.now(UTC).isoformat()})
    api.work("plan")
    [waiting] = api.items("findings", repair="awaiting-test")
    assert waiting["until"]
    api.upload(racks.retest("m", 4))
    assert state(api, path) == "awaiting-test"
    api.upload(racks.retest("m", 3))
    assert state(api, path) == "closed"
    assert "replacement" in [one["action"] for one in api.items("audit", node="n003")]


def test_a_closed_repair_opens_again_when_its_proof_is_deleted(api, path):
    api.patch(path, json={"repair": "awaiting-test"})
    uploads = [api.upload(racks.retest("m", 3, hours=hours))["id"] for hours in (0, 2, 4)]
    assert state(api, path) == "closed"
    for upload in uploads:
        api.delete(f"/api/v1/uploads/{upload}")
    assert state(api, path) == "open"
    assert thread(api, path)[-1][2].startswith("The fault is back")


def test_an_excluded_run_is_no_test_of_a_repair(api, path):
    api.patch(path, json={"repair": "awaiting-test"})
    plan = api.tasks.pop("plan")
    sent = api.upload(racks.retest("m", 3, speed=0.8))
    [run, *_] = api.items("runs", machine="m", node="n003")
    assert run["upload"] == sent["id"]
    api.post("/api/v1/exclusions", json={key: run[key] for key in ("machine", "node", "time")})
    api.tasks["plan"] = plan
    api.work("plan")
    assert state(api, path) == "awaiting-test"


def test_a_repair_outlives_a_finding_whose_results_are_excluded(api, path):
    api.patch(path, json={"repair": "in-repair"})
    api.hold = True
    for run in api.items("runs", machine="m", node="n003")[:5]:
        api.post("/api/v1/exclusions", json={key: run[key] for key in ("machine", "node", "time")})
    assert api.get("/api/v1/progress").json()["revising"] == ["m"]
    api.work()
    assert api.get("/api/v1/progress").json()["revising"] == []
    assert api.get(path).status_code == 404
    assert [one["withdrawn"] for one in api.items("findings", repair="in-repair")] == [True]
    assert api.patch(path, json={"repair": "open"}).is_success
    assert api.items("findings", repair="in-repair") == []


def test_a_campaign_tests_a_node_that_waits_for_it(api, path):
    api.patch("/api/v1/policy", params={"machine": "m"}, json={"spacing": 1})
    agent = StandInAgent(api, count=0)
    agent.nodes = {"n003": {"state": "idle"}}
    agent.speed["n003"] = 0.8
    start_campaign(api)
    agent.look(4)
    before = len(agent.submitted)
    api.patch(path, json={"repair": "awaiting-test"})
    api.work("plan")
    deadline = datetime.now(UTC).timestamp() + 30
    while len(agent.submitted) == before:
        assert datetime.now(UTC).timestamp() < deadline
        agent.look()
    assert (before, agent.submitted[-1]["nodes"]) == (1, ["n003"])


def test_many_findings_are_marked_all_or_none(api, path):
    ids = [one["id"] for one in api.items("findings")]
    assert len(ids) == 2
    refused = api.patch("/api/v1/findings", json={"ids": [*ids, "99"], "acknowledged": True})
    assert (refused.status_code, '"99"' in refused.json()["detail"]) == (404, True)
    others = api.token("operator", "other")
    assert api.patch("/api/v1/findings", json={"ids": ids}, headers=others).status_code == 404
    assert api.items("findings", repair="acknowledged") == api.items("audit") == []
    marks = {"ids": ids[::-1] + ids, "muted_until": "2199-01-01", "note": "rack is being moved"}
    marked = api.patch("/api/v1/findings", json=marks).json()["items"]
    assert [(one["id"], one["muted"]) for one in marked] == [(one, True) for one in ids[::-1]]
    assert sorted(one["action"] for one in api.items("audit")) == ["muted"] * 2 + ["note"] * 2
