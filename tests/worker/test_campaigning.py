"""Campaigns from the server's side: real database, planner and analysis; a stand-in agent."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from nodegauge.store.tables.campaigns import agents, campaign_progress, campaigns, jobs, remedies
from tests.stand_in_agent import StandInAgent, start_campaign

DRAINS = {"drain": True, "max_share": 0.25, "retest_every": "1h"}
TOLD = {"email": "ops@example.org"}


def rewind(api, column, **span):
    """Make it so long ago."""
    with api.engine.begin() as db:
        db.execute(update(column.table).values({column: column - timedelta(**span)}))


def pass_hours(api, agent, hours):
    for _ in range(hours):
        agent.hours += 1
        for column in (campaigns.c.started_at, campaign_progress.c.measured_at):
            rewind(api, column, hours=1)
        agent.look(3)


def verdict(api, node):
    return api.items("verdicts", node=node)[0]["verdict"]


def statuses(api, path):
    nodes = api.get(f"{path}/nodes").json()["items"]
    return {node["node"]: (node["status"], node["reason"]) for node in nodes}


def actions(api, node):
    return [entry["action"] for entry in reversed(api.items("audit", node=node))]


def alerts(api):
    return [(each["key"].split()[0], each["ends"]) for each in reversed(api.items("alerts"))]


def test_every_node_is_measured_once_a_round_within_the_limit(api):
    path, agent = start_campaign(api), StandInAgent(api, count=6)
    agent.nodes["n5"] = {"state": "drained", "reason": "fan"}
    agent.nodes["n6"] = {"state": "reserved"}
    assert [len(agent.look()["open"]) for _ in range(4)] == [2, 2, 0, 0]
    coverage = {key: count for key, count in api.get(path).json()["coverage"].items() if count}
    assert coverage == {"total": 6, "measured": 4, "drained": 1, "reserved": 1}
    assert statuses(api, path)["n5"] == ("drained", "fan")
    for column in (campaigns.c.started_at, campaign_progress.c.measured_at):
        rewind(api, column, days=7)
    assert api.get(path).json()["coverage"]["measured"] == 0
    agent.look(3)
    assert len(agent.submitted) == 8


def test_a_node_counts_only_once_its_result_is_stored(api):
    path, agent = start_campaign(api), StandInAgent(api, count=2)
    first, second = agent.look()["submit"]
    api.hold = True
    uploads = [agent.measure("n1"), api.upload(b"no result at all", machine="m")["id"]]
    api.woken.clear()
    agent.report(
        {"name": job["name"], "state": "ended", "nodes": job["nodes"]}
        | {"outcomes": [{"node": job["nodes"][0], "upload": upload}]}
        for job, upload in zip((first, second), uploads, strict=True)
    )
    api.work()
    assert (api.get(path).json()["coverage"]["measured"], agent.claim()["submit"]) == (0, [])
    api.work("normalize")
    api.work("plan")
    assert statuses(api, path)["n1"] == ("measured", None)
    assert statuses(api, path)["n2"][1].startswith("the result is of no use")


def test_a_job_goes_to_one_of_two_agents_and_is_repeated_until_it_is_reported(api):
    start_campaign(api)
    first, second = StandInAgent(api), StandInAgent(api, id="bbbbbbbb")
    first.report()
    second.report()
    names = [job["name"] for job in first.claim()["submit"]]
    assert (len(names), second.claim()["submit"]) == (2, [])
    assert [job["name"] for job in first.claim()["submit"]] == names
    second.report([{"name": name, "state": "ended"} for name in names])
    first.report([{"name": name, "state": "queued"} for name in names])
    assert (first.claim()["open"], first.claim()["submit"]) == (names, [])


def test_the_jobs_of_an_agent_that_is_gone_free_their_slots(api):
    start_campaign(api)
    StandInAgent(api).look()
    successor = StandInAgent(api, id="bbbbbbbb")
    assert successor.look()["submit"] == []
    rewind(api, agents.c.seen_at, minutes=40)
    rewind(api, jobs.c.seen_at, minutes=40)
    assert len(successor.look()["submit"]) == 2


def test_nothing_is_handed_out_from_a_plan_older_than_the_report(api):
    start_campaign(api)
    agent = StandInAgent(api)
    agent.report()
    api.hold = True
    agent.report()
    assert agent.claim() == {
        "planned": False,
        "open": [],
        "submit": [],
        "withdraw": [],
        "steps": [],
    }


def test_a_pause_and_a_quiet_period_take_queued_jobs_back(api):
    path, agent = start_campaign(api), StandInAgent(api, count=1)
    agent.nodes["n1"] = {"state": "busy"}
    agent.look(2)
    api.patch(path, json={"paused": True})
    assert agent.look()["withdraw"] == [agent.submitted[0]["name"]]
    assert agent.look()["open"] == []
    assert api.get(f"{path}/jobs").json()["items"][0]["state"] == "withdrawn"
    assert statuses(api, path) == {"n1": ("waiting", None)}
    quiet = start_campaign(api, name="never", quiet="Mon-Sun")
    assert (agent.look()["submit"], api.get(quiet).json()["state"]) == ([], "quiet")
    api.patch(path, json={"paused": False})
    assert len(agent.look()["submit"]) == 1


def test_node_hours_end_a_round_early(api):
    path = start_campaign(api, max_node_hours=0.25, max_jobs=9)
    StandInAgent(api, count=9).look(4)
    campaign = api.get(path).json()
    assert (campaign["coverage"]["measured"], campaign["node_hours"]) == (3, 0.25)


def test_a_node_whose_jobs_die_is_unknown_then_failing_until_one_succeeds(api):
    path, agent = start_campaign(api, notify=TOLD), StandInAgent(api, count=1)
    agent.dying = {"n1"}
    agent.look(3)
    assert statuses(api, path) == {"n1": ("unknown", "it ran out of memory")}
    assert (len(agent.submitted), alerts(api)) == (1, [])
    for _ in range(2):
        rewind(api, campaign_progress.c.failed_at, hours=1)
        agent.look(2)
    assert statuses(api, path) == {"n1": ("failing", "it ran out of memory")}
    assert "keep failing on n1" in api.get(path).json()["troubles"][0]
    agent.dying = set()
    api.post(f"{path}/rounds")
    agent.look(2)
    assert statuses(api, path) == {"n1": ("measured", None)}
    assert alerts(api) == [("failing", False), ("failing", True)]


def test_a_silent_agent_and_a_stall_are_alerts_but_our_own_downtime_is_not(api):
    start_campaign(api, notify=TOLD | {"silent_after": "3m", "stalled_after": "7m"})
    agent = StandInAgent(api, count=1)
    agent.nodes["n1"] = {"state": "busy"}
    agent.look()

    def pass_time(**span):
        rewind(api, campaigns.c.planned_at, **span)
        rewind(api, agents.c.seen_at, **span)
        api.work("plan")

    pass_time(days=3)
    assert alerts(api) == []
    pass_time(minutes=2)
    assert alerts(api) == [("silent", False)]
    for _ in range(2):
        agent.look()
        pass_time(minutes=2)
    agent.nodes["n1"] = {"state": "idle"}
    agent.look()
    assert alerts(api)[1:] == [("silent", True), ("stalled", False), ("stalled", True)]


def test_a_one_off_campaign_ends_and_says_what_it_missed(api):
    path, agent = start_campaign(api, once=True, notify=TOLD), StandInAgent(api)
    agent.nodes["n4"] = {"state": "down"}
    agent.look(4)
    assert api.get(path).json()["state"] == "finished"
    [told] = api.items("alerts")
    assert "3 of 4 nodes measured, 0 open findings" in told["subject"]
    assert "Not measured (down): n4" in told["text"]


def test_one_bad_result_is_retested_and_cleared_without_a_word(api):
    start_campaign(api, max_jobs=8, notify=TOLD, remedies=DRAINS)
    agent = StandInAgent(api, count=8, permits=["drain"])
    agent.speed["n3"] = 0.5
    agent.look(2)
    assert [finding["kind"] for finding in api.items("findings")] == ["suspect-node"]
    agent.look(4)
    assert actions(api, "n3") == [], "a test so soon would be the same occasion"
    agent.speed["n3"] = 1
    pass_hours(api, agent, 3)
    assert (api.items("findings"), alerts(api)) == ([], [])
    assert actions(api, "n3") == ["retest"]


@pytest.mark.parametrize(("hours", "state"), [(2, "idle"), (3, "drained")])
def test_a_node_is_drained_at_its_fourth_occasion_and_not_before(api, hours, state):
    start_campaign(api, max_jobs=8, remedies=DRAINS)
    agent = StandInAgent(api, count=8, permits=["drain"])
    agent.speed["n3"] = 0.8
    agent.look(2)
    pass_hours(api, agent, hours)
    assert [one["kind"] for one in api.items("findings")] == ["slow-node"]
    agent.speed["n3"] = 1
    pass_hours(api, agent, 2)
    assert agent.nodes["n3"]["state"] == state
    assert verdict(api, "n3") == {"idle": "good", "drained": "drain"}[state]


def test_a_machines_policy_sets_how_many_occasions_it_takes(api):
    api.patch("/api/v1/policy", params={"machine": "m"}, json={"occasions": 2, "spacing": 1800})
    start_campaign(api, max_jobs=8, remedies=DRAINS)
    agent = StandInAgent(api, count=8, permits=["drain"])
    agent.speed["n3"] = 0.8
    agent.look(2)
    pass_hours(api, agent, 1)
    assert agent.nodes["n3"]["state"] == "drained"


def test_a_one_off_campaign_waits_for_its_retests(api):
    path, agent = start_campaign(api, once=True, max_jobs=8), StandInAgent(api, count=8)
    agent.speed["n3"] = 0.5
    agent.look(5)
    assert api.get(path).json()["state"] == "active"
    agent.speed["n3"] = 1
    pass_hours(api, agent, 1)
    assert api.get(path).json()["state"] == "finished"


def drain_n3(api, **remedies):
    path = start_campaign(api, max_jobs=8, notify=TOLD, remedies=DRAINS | remedies)
    agent = StandInAgent(api, count=8, permits=["drain", "probe"])
    agent.speed["n3"] = 0.5
    agent.look(2)
    pass_hours(api, agent, 3)
    return path, agent


def probe(api, agent, times):
    for _ in range(times):
        rewind(api, remedies.c.changed_at, hours=2)
        rewind(api, jobs.c.created_at, hours=2)
        agent.hours += 2
        agent.look(2)


def test_a_slow_node_is_confirmed_alerted_drained_and_resumed_after_repair(api):
    path, agent = drain_n3(api)
    assert agent.nodes["n3"]["reason"].startswith("nodegauge: slow-node, 50% worse in stream triad")
    assert api.items("alerts")[0]["subject"] == "Being drained: n3"
    assert api.delete(path).status_code == 409
    probe(api, agent, 2)
    assert agent.nodes["n3"]["state"] == "drained"
    agent.speed["n3"] = 1
    probe(api, agent, 5)
    assert agent.nodes["n3"] == {"state": "idle"}
    assert [action for action in actions(api, "n3") if action != "retest"] == [
        "drain requested",
        "drain done",
        "resume requested",
        "resume done",
    ]
    assert alerts(api) == [("finding", False), ("drain", False), ("finding", True)]


def test_a_drain_that_a_person_took_over_is_never_undone(api):
    _, agent = drain_n3(api)
    agent.nodes["n3"] = {"state": "drained", "reason": "ticket 7"}
    agent.look()
    agent.speed["n3"] = 1
    for _ in range(5):
        agent.hours += 1
        agent.measure("n3")
    agent.look(2)
    assert api.items("findings", open="true") == []
    assert agent.nodes["n3"] == {"state": "drained", "reason": "ticket 7"}
    assert actions(api, "n3")[-1] == "drain let go"


def test_a_dry_run_only_logs(api):
    _, agent = drain_n3(api, dry_run=True)
    assert agent.nodes["n3"] == {"state": "idle"}
    assert actions(api, "n3").count("drain withheld") == 1
    assert api.items("alerts")[0]["subject"] == "No drain (dry run): n3"
