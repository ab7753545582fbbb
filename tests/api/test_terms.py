"""Terms on the server, and campaigns that end in them."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest
from pydantic_core import to_jsonable_python
from sqlalchemy import text

from nodegauge.acceptance.judge import judge
from tests.acceptance.results import TRIAD, as_csv, fleet, source, terms
from tests.stand_in_agent import StandInAgent, start_campaign

FLOOR = {"benchmark": "stream", "metric": "triad", "at_least": "90 GB/s"}


def test_the_server_agrees_with_the_files_and_leaves_out_excluded_runs(api):
    rows = [*fleet([450, 449, 448, 447]), *fleet([451, 300, 450], 2), *fleet([1], 3, busy="yes")]
    rows += fleet([100, 110], machine="old")
    given = terms(
        f"{TRIAD}, at_least: 440 GB/s",
        f"{TRIAD}, spread_at_most: 3%, counts: best",
        f"{TRIAD}, at_least: 400%, of: {{machine: old}}, fewest_runs: 2",
    )
    api.upload(as_csv(rows))
    answer = api.post("/api/v1/acceptances", json=given.model_dump()).json()
    assert answer["clauses"] == to_jsonable_python(judge(given, source(rows)).clauses)
    assert [one["failing"] for one in answer["clauses"]] == [["n2"], [], ["n2"]]

    api.post("/api/v1/exclusions", json={"machine": "m", "node": "n2", "time": rows[5]["time"]})
    first = api.post("/api/v1/acceptances", json=given.model_dump()).json()["clauses"][0]
    assert first["passed"] and "1 result excluded by an administrator (n2)" in str(first["notes"])
    limited = api.token("read", "m")
    assert (
        api.post("/api/v1/acceptances", json=given.model_dump(), headers=limited).status_code == 403
    )


def test_stored_terms_are_replaced_by_name_follow_a_rename_and_stay_while_a_campaign_needs_them(
    api,
):
    body = {"machine": "m", "name": "contract", "clauses": [FLOOR | {"at_least": "1 TB/s"}]}
    stored = api.post("/api/v1/terms", json=body).json()
    path = f"/api/v1/terms/{stored['id']}"
    assert "no results of the machine" in api.get(f"{path}/acceptance").json()["detail"]
    api.upload(as_csv(fleet([100, 100])))
    assert not api.get(f"{path}/acceptance").json()["passed"]
    assert api.post("/api/v1/terms", json=body | {"clauses": [FLOOR]}).json()["id"] == stored["id"]
    campaign = start_campaign(api, once=True, terms="contract")
    api.patch(
        "/api/v1/machines", params={"machine": "m"}, json={"name": "theta"}
    ).raise_for_status()
    assert api.get(f"{path}/acceptance").json()["summary"] == "theta meets its clause."
    assert api.delete(path).status_code == 409
    api.delete(campaign)
    assert (api.delete(path).status_code, api.items("terms")) == (204, [])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"once": True, "terms": "absent"}, "nodegauge terms apply"),
        ({"every": "7d", "terms": {"clauses": [FLOOR]}}, "once: true"),
        ({"once": True, "terms": {"machine": "x", "clauses": [FLOOR]}}, "another machine"),
    ],
)
def test_a_campaign_is_refused_terms_that_it_cannot_end_in(api, fields, message):
    body = {"name": "c", "machine": "m", "suite": "quick", "max_jobs": 1} | fields
    assert message in api.post("/api/v1/campaigns", json=body).json()["detail"]


def punctual_agent(api):
    agent = StandInAgent(api)
    agent.ticks = itertools.repeat(0)
    return agent


def to_its_end(api, agent, path):
    """Gives how often each node ran. Instead of waiting, it moves all that has happened back."""
    before = len(agent.submitted)
    for _ in range(30):
        agent.look()
        if api.get(path).json()["state"] == "finished":
            nodes = [job["nodes"][0] for job in agent.submitted[before:]]
            return {node: nodes.count(node) for node in sorted(set(nodes))}
        turn_back(api, timedelta(minutes=4))
    raise AssertionError(api.get(path).json())


def turn_back(api, span):
    with api.engine.begin() as db:
        for table, column in (
            ("campaigns", "started_at"),
            ("campaigns", "rests_until"),
            ("measurements", "time"),
            ("runs", "time"),
        ):
            db.execute(text(f"UPDATE {table} SET {column} = {column} - :span"), {"span": span})


def test_a_campaign_retests_failing_nodes_gives_up_and_passes_once_they_are_mended(api):
    agent = punctual_agent(api)
    agent.speed["n3"] = 0.5
    notify = {"email": "ops@example.org"}
    path = start_campaign(api, once=True, max_jobs=4, terms={"clauses": [FLOOR]}, notify=notify)
    api.tasks.pop("alert")
    assert to_its_end(api, agent, path) == {"n1": 1, "n2": 1, "n3": 3, "n4": 1}
    [clause] = api.get(f"{path}/acceptance").json()["clauses"]
    assert (clause["failing"], clause["marks"][0]["runs"]) == (["n3"], 3)
    [end] = [one for one in api.items("alerts") if "has finished" in one["subject"]]
    assert end["subject"].endswith("m does not meet its clause: 1 node fails")

    agent.speed["n3"] = 1
    turn_back(api, timedelta(hours=1))
    api.post(f"{path}/rounds")
    assert to_its_end(api, agent, path) == dict.fromkeys(agent.nodes, 1)
    later = datetime.now(UTC) + timedelta(seconds=1)
    api.upload(as_csv(fleet([1], time=later.isoformat())))
    assert api.get(f"{path}/acceptance").json()["passed"]


def test_a_retest_waits_and_ends_with_the_first_good_run(api):
    agent = punctual_agent(api)
    agent.speed["n2"] = 0.5
    path = start_campaign(api, once=True, max_jobs=4, terms={"clauses": [FLOOR]})
    agent.look(5)
    assert (len(agent.submitted), api.get(path).json()["repeats"]) == (4, 1)
    agent.speed.clear()
    assert to_its_end(api, agent, path) == {"n2": 1}
    [clause] = api.get(f"{path}/acceptance").json()["clauses"]
    assert clause["passed"] and clause["notes"] == ["Passed, but missed it in another run: n2."]


def test_it_runs_as_often_as_the_terms_ask_and_a_node_that_is_down_is_unmeasured(api):
    agent = punctual_agent(api)
    agent.nodes["n4"]["state"] = "down"
    wanted = {"fewest_runs": 2, "clauses": [FLOOR]}
    path = start_campaign(api, once=True, max_jobs=4, terms=wanted, retests=0)
    assert to_its_end(api, agent, path) == {"n1": 2, "n2": 2, "n3": 2}
    found = api.get(f"{path}/acceptance").json()
    assert (found["passed"], found["clauses"][0]["unmeasured"]) == (False, ["n4"])


def test_terms_that_fit_no_result_end_the_campaign_and_can_be_corrected_without_new_runs(api):
    agent = punctual_agent(api)
    fields = {"once": True, "max_jobs": 4, "terms": {"clauses": [FLOOR | {"metric": "tried"}]}}
    path = start_campaign(api, **fields)
    assert to_its_end(api, agent, path) == dict.fromkeys(agent.nodes, 1)
    assert "did you mean triad" in api.get(f"{path}/acceptance").json()["detail"]
    fields |= {"name": "weekly", "machine": "m", "suite": "quick", "terms": {"clauses": [FLOOR]}}
    api.put(path, json=fields).raise_for_status()
    assert to_its_end(api, agent, path) == {}
    assert api.get(f"{path}/acceptance").json()["passed"]
