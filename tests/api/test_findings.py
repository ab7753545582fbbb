from functools import cache

import pytest

from nodegauge.model.times import time_text
from nodegauge.simulator.network import PairSweeps, Probe
from tests.analysis.fleets import CALM, TRIAD, fleet, machine
from tests.tables import table, triad


@cache
def troubled():
    made = fleet()
    made.slow(3, -0.2, since=15)
    made.slow(4, -0.1, since=5, until=12)
    made.suspect(5, -0.3)
    made.measure([TRIAD])
    pairs = PairSweeps(made.machine, sweeps=2, peers=4, noise=CALM)
    pairs.slow_switch(2, -0.3)
    pairs.measure()
    probe = Probe(made.machine, 0.1, 4, CALM)
    probe.spell(-0.5, 20, 21)
    probe.measure("canary", [("latency", "s", 2e-6, 1)], {})
    return made.machine.csv()


def at(day):
    return time_text(machine().time(day))


@pytest.fixture
def api(api):
    api.upload(troubled())
    return api


def kinds(api, **filters):
    return [(one["kind"], *one["nodes"]) for one in api.items("findings", **filters)]


def test_open_findings_come_first_and_pages_and_filters_keep_that_order(api):
    everything = kinds(api)
    assert everything == [
        ("slow-switch",),
        ("slow-node", "n0004"),
        ("suspect-node", "n0006"),
        ("slow-node", "n0005"),
        ("contention",),
    ]
    paged, cursor = [], ""
    while cursor is not None:
        page = api.get("/api/v1/findings", params={"limit": 2, "cursor": cursor}).json()
        paged, cursor = paged + page["items"], page["next"]
    assert paged == api.items("findings", machine="", kind="")
    assert kinds(api, kind="slow-node") == everything[1:4:2]
    assert kinds(api, open="false") == everything[3:]
    assert kinds(api, node="n[0005-0006]") == everything[2:4]
    assert kinds(api, since=at(6), until=at(8)) == [everything[3]]
    assert kinds(api, machine="other") == []
    assert api.get("/api/v1/findings", params={"kind": "slow"}).status_code == 422


def test_marks_change_one_at_a_time_and_a_mute_runs_out(api):
    path = f"/api/v1/findings/{api.items('findings')[1]['id']}"
    api.patch(path, json={"acknowledged": True, "note": "<b>ticket 12</b>"})
    muted = api.patch(path, json={"muted_until": "2199-01-01"}).json()
    assert (muted["acknowledged"], muted["muted"], muted["note"]) == (
        True,
        True,
        "<b>ticket 12</b>",
    )
    assert kinds(api, muted="true") == [("slow-node", "n0004")]
    assert not api.patch(path, json={"muted_until": "2020-01-01"}).json()["muted"]
    assert api.patch(path, json={"note": None}).json()["note"] is None
    assert api.patch(path, json={"muted_until": "soon"}).status_code == 422
    assert api.patch(path, json={}, headers=api.token("read")).status_code == 403
    assert api.get(path, headers=api.token("admin", "other")).status_code == 404


def test_an_excluded_run_accuses_nobody_until_it_is_restored(api):
    (suspect,) = api.items("findings", kind="suspect-node")
    run = {"machine": "m", "node": "n0006", "time": suspect["since"], "reason": "a user was on it"}
    exclusion = api.post("/api/v1/exclusions", json=run).json()
    assert api.items("exclusions") == [run | {"id": exclusion["id"]}]
    assert kinds(api, kind="suspect-node") == []
    api.delete(f"/api/v1/exclusions/{exclusion['id']}")
    assert kinds(api, kind="suspect-node") == [("suspect-node", "n0006")]
    refusal = api.post("/api/v1/exclusions", json=run | {"time": "2020-01-01"})
    assert (refusal.status_code, "no run" in refusal.text) == (422, True)


def test_maintenance_is_offered_as_the_cause_of_what_began_with_it(api):
    event = {"machine": "m", "time": at(15.2), "note": "new fans"}
    recorded = api.post("/api/v1/events", json=event).json()
    api.post("/api/v1/events", json=event | {"node": "n0009", "note": "elsewhere"})
    causes = [one["causes"] for one in api.items("findings", kind="slow-node")]
    assert causes == [[{"key": "event", "before": None, "after": "new fans"}], []]
    api.delete(f"/api/v1/events/{recorded['id']}")
    assert api.items("findings", node="n0004")[0]["causes"] == []


def test_a_replacement_ends_a_nodes_finding_and_its_past(api):
    event = {"machine": "m", "time": at(30.5), "kind": "replacement"}
    assert api.post("/api/v1/events", json=event).status_code == 422
    api.post("/api/v1/events", json=event | {"node": "n0004"})
    assert [one["until"] for one in api.items("findings", node="n0004")] == [at(30.5)]

    # The new board is 4% slower than the old: within the fleet, but a drop if it were the same.
    made = fleet(seed=1)
    made.machine.name = "rebuilt"
    made.slow(7, -0.04, since=15)
    made.measure([TRIAD])
    api.upload(made.machine.csv())
    assert kinds(api, machine="rebuilt") == [("slow-node", "n0008")]
    api.post("/api/v1/events", json=event | {"machine": "rebuilt", "time": at(15), "node": "n0008"})
    assert kinds(api, machine="rebuilt") == []


def test_machines_and_nodes_say_how_they_stand(api):
    api.upload(b"machine,node,benchmark,metric,value,unit\nnew,n1,stream,triad,1,GB/s\n")
    states = {one["machine"]: one["state"] for one in api.items("assessments")}
    assert states == {"m": "attention", "new": "too-little-data"}
    (standing,) = api.items("standings", machine="m", node="n0004")
    assert (standing["metric"], standing["deviation"]) == ("triad", pytest.approx(-0.2, abs=0.03))


def explanation(api, **query):
    return api.get("/api/v1/explanation", params={"machine": "m", **query}).json()


def test_a_job_is_explained_by_what_touched_its_nodes_at_its_time(api):
    answer = explanation(api, node="n[0004-0005,0020],gone", since=at(20.2), until=at(20.6))
    assert {one["kind"] for one in answer["findings"]} == {"slow-switch", "slow-node", "contention"}
    assert answer["findings"][0]["summary"] in answer["summary"]
    assert answer["slowest"]["node"] == "n0004"
    assert answer["slowest"]["effect"] == pytest.approx(-0.2, abs=0.03)
    assert (answer["network"]["state"], answer["file_system"]["state"]) == ("congested", "unknown")
    assert answer["unmeasured"] == ["gone"]

    calm = explanation(api, node="n0004", since=at(10))
    assert (calm["findings"], calm["network"]["state"]) == ([], "normal")
    assert "within the usual spread" in calm["summary"]


def test_a_jobs_nodes_tell_its_machine_unless_two_have_them(api):
    asked = {"machine": "", "node": "n0004", "since": at(10)}
    assert explanation(api, **asked)["machine"] == "m"
    assert "check their names" in explanation(api, **asked | {"node": "gone"})["detail"]
    api.upload(table(triad(machine="theta", node="n0004")))
    assert '"m" and "theta" have such nodes' in explanation(api, **asked)["detail"]
    assert 'did you mean "theta"?' in explanation(api, **asked | {"machine": "thta"})["detail"]


@pytest.mark.parametrize("route", ["explanation", "events", "exclusions"])
def test_a_token_of_one_machine_is_offered_no_other_name(api, route):
    api.upload(table(triad(machine="secret-1", node="n1")))
    own, asked = api.token("admin", "secret-2"), {"machine": "secret-2", "node": "n1"}
    if route == "explanation":
        answer = api.get("/api/v1/explanation", params=asked | {"since": at(10)}, headers=own)
    else:
        why = {"kind": "maintenance"} if route == "events" else {"reason": "disturbed"}
        answer = api.post(f"/api/v1/{route}", json=asked | why | {"time": at(10)}, headers=own)
    assert 'there is no machine "secret-2"' in answer.json()["detail"]
    assert "secret-1" not in answer.text


def test_a_job_that_uploaded_results_is_found_by_its_id(api):
    run = api.items("measurements", node="n0004", benchmark="stream")[-1]
    answer = explanation(api, machine="", job=run["context"]["job"])
    assert (answer["machine"], answer["nodes"]) == ("m", ["n0004"])
    assert [one["kind"] for one in answer["findings"]] == ["slow-node"]
    assert "sacct" in explanation(api, job="1")["detail"]
    assert explanation(api, node="n0004")["status"] == 422
