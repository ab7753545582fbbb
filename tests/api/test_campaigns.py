import pytest

from tests.stand_in_agent import StandInAgent, start_campaign
from tests.tables import table, triad

FIVE = {"name": "weekly", "machine": "m", "suite": "quick", "every": "7d", "max_jobs": 20}
HOOK = {"webhook": "https://chat.example.org/hooks/KEY", "email": "ops@example.org"}


def test_five_fields_make_a_campaign_and_the_same_again_make_no_other(api):
    made = api.post("/api/v1/campaigns", json=FIVE)
    assert (made.status_code, made.json()["state"]) == (201, "active")
    assert FIVE.items() <= made.json().items()
    again = api.post("/api/v1/campaigns", json=FIVE)
    assert (again.status_code, again.json()["id"]) == (200, made.json()["id"])
    assert api.post("/api/v1/campaigns", json=FIVE | {"max_jobs": 3}).status_code == 409
    assert len(api.items("campaigns", machine="m")) == 1
    assert api.items("campaigns", machine="other") == []


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        ({"command": "rm -rf /"}, 'there is no field "command"'),
        ({"suite": "quick; reboot"}, "is not one word"),
        ({"every": "soon"}, "every: "),
        ({"max_jobs": 0}, "max_jobs: "),
        ({"name": "a\nb"}, "name: "),
    ],
)
def test_a_bad_campaign_is_refused_with_its_field(api, change, detail):
    response = api.post("/api/v1/campaigns", json=FIVE | change)
    assert response.status_code == 422
    assert detail in response.json()["detail"]


def test_only_an_administrator_sets_or_sees_a_webhooks_address(api):
    path = start_campaign(api, notify=HOOK)
    assert api.get(path).json()["notify"]["webhook"] == HOOK["webhook"]
    assert api.get(path).json()["webhook_secret"].startswith("whsec_")
    body = FIVE | {"notify": {"webhook": "https://elsewhere.example.org/"}}
    for role in ("read", "upload", "agent"):
        headers = api.token(role)
        assert api.post("/api/v1/campaigns", json=body, headers=headers).status_code == 403
        assert api.put(path, json=body, headers=headers).status_code == 403
        assert api.get("/api/v1/alerts", headers=headers).status_code == 403
        for route in (path, "/api/v1/campaigns", "/api/v1/audit"):
            shown = api.get(route, headers=headers).text
            assert "example.org" not in shown
            assert "whsec_" not in shown


@pytest.mark.parametrize("limit", [1, 2, 3, 100])
def test_nodes_that_only_an_agent_has_seen_are_listed_after_the_measured_ones(api, limit):
    start_campaign(api)
    StandInAgent(api).look()
    api.upload(table(triad(machine="m", node="n3"), triad(machine="m", node="spare")))
    listed, cursor = [], {}
    while cursor is not None:
        page = api.get("/api/v1/nodes", params={"machine": "m", "limit": limit} | cursor).json()
        listed += [node["name"] for node in page["items"]]
        cursor = page["next"] and {"cursor": page["next"]}
    assert (sorted(listed[:2]), listed[2:]) == (["n3", "spare"], ["n1", "n2", "n4"])


def test_a_token_of_one_machine_reaches_no_other(api):
    path, agent, other = start_campaign(api), StandInAgent(api), api.token("admin", "other")
    agent.look()
    for route in (path, f"{path}/nodes", f"{path}/jobs"):
        assert api.get(route, headers=other).status_code == 404
    assert api.patch(path, json={"paused": True}, headers=other).status_code == 404
    assert api.post("/api/v1/campaigns", json=FIVE, headers=other).status_code == 403
    assert api.post("/api/v1/agents/claims", json=agent.identity, headers=other).status_code == 403
    assert api.get("/api/v1/audit", headers=other).json()["items"] == []


def test_a_jobs_token_can_only_upload_and_ends_with_the_job(api):
    start_campaign(api)
    agent = StandInAgent(api, count=1)
    headers = {"Authorization": f"Bearer {agent.look()['submit'][0]['token']}"}
    assert api.get("/api/v1/caller", headers=headers).json()["machine"] == "m"
    assert api.get("/api/v1/measurements", headers=headers).status_code == 403
    agent.look()
    assert api.post("/api/v1/uploads", content=b"late", headers=headers).status_code == 401


def test_a_change_keeps_the_round_unless_it_changes_what_is_measured(api):
    path = start_campaign(api)
    StandInAgent(api).look(3)
    assert api.put(path, json=FIVE).json()["coverage"]["measured"] == 4
    assert api.put(path, json=FIVE | {"suite": "node"}).json()["coverage"]["measured"] == 0
    assert api.put(path, json=FIVE | {"machine": "other"}).status_code == 409
    assert api.delete(path).status_code == 204
    assert [(entry["action"], entry["detail"]) for entry in api.items("audit")] == [
        ("deleted", None),
        ("changed", "suite"),
        ("changed", "max_jobs"),
        ("created", None),
    ]


def test_settings_that_cannot_take_effect_are_pointed_out(api):
    path = start_campaign(api, remedies={"drain": True}, sweep={"memory_mode": "cache"})
    StandInAgent(api).look()
    assert api.get(path).json()["troubles"] == [
        "No node of the machine fits its nodes, partition and memory modes.",
        "It cannot drain a node until the agent's config has drain = true.",
        "Its max_share allows none of the machine's 4 nodes to be out.",
    ]


def test_nodes_and_jobs_come_in_pages(api):
    path = start_campaign(api)
    StandInAgent(api).look(3)
    for route, key in (("nodes", "node"), ("jobs", "id")):
        first = api.get(f"{path}/{route}", params={"limit": 3}).json()
        rest = api.get(f"{path}/{route}", params={"cursor": first["next"]}).json()
        assert len({item[key] for item in first["items"] + rest["items"]}) == 4


def test_a_campaign_follows_its_machine_through_a_rename(api):
    path, agent = start_campaign(api), StandInAgent(api)
    agent.look(2)
    api.patch("/api/v1/machines", params={"machine": "m"}, json={"name": "new"})
    agent.identity["machine"] = "new"
    agent.look()
    campaign = api.get(path).json()
    assert (campaign["machine"], campaign["coverage"]["measured"]) == ("new", 4)


def test_the_log_says_when_draining_was_switched_on(api):
    spec = {"name": "c", "machine": "m", "suite": "quick", "every": "7d", "max_jobs": 2}
    made = api.post("/api/v1/campaigns", json=spec | {"remedies": {"dry_run": True}}).json()
    api.put(f"/api/v1/campaigns/{made['id']}", json=spec | {"remedies": {"drain": True}})
    assert api.items("audit")[0]["detail"] == (
        "remedies.drain from false to true, remedies.dry_run from true to false"
    )
