def make(api, headers=None, **fields):
    return api.post("/api/v1/tokens", json={"name": "night shift"} | fields, headers=headers)


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_a_token_is_shown_once_and_works_until_it_is_revoked(api):
    made = make(api, role="operator", expires="90d").json()
    assert api.get("/api/v1/caller", headers=bearer(made["secret"])).json()["role"] == "operator"
    assert made["token"] in api.items("tokens")
    assert made["secret"] not in api.get("/api/v1/tokens").text
    api.delete(f"/api/v1/tokens/{made['token']['id']}")
    assert api.get("/api/v1/caller", headers=bearer(made["secret"])).status_code == 401
    for wrong in ({"name": " "}, {"expires": "soon"}, {"kind": "link", "expires": "1y"}):
        assert make(api, **wrong).status_code == 422


def test_a_session_from_a_link_is_listed_and_can_be_revoked(api):
    code = make(api, kind="link", role="operator").json()["secret"]
    session = api.get(f"/sign-in?code={code}", follow_redirects=False).cookies["nodegauge_session"]
    [listed] = [one for one in api.items("tokens") if one["kind"] == "session"]
    assert (listed["name"], listed["role"]) == ("night shift", "operator")
    api.delete(f"/api/v1/tokens/{listed['id']}")
    assert api.get("/api/v1/caller", headers=bearer(session)).status_code == 401
    assert [one["kind"] for one in api.items("tokens")] == ["token", "link"]


def test_an_admin_of_one_machine_stays_within_it_and_nobody_locks_themselves_out(api):
    limited, [own] = api.token("admin", "ours"), api.get("/api/v1/caller").json()["tokens"]
    assert make(api, limited, role="admin").json()["token"]["machine"] == "ours"
    assert make(api, limited, machine="other").status_code == 403
    assert {
        one["machine"] for one in api.get("/api/v1/tokens", headers=limited).json()["items"]
    } == {"ours"}
    assert api.delete(f"/api/v1/tokens/{own}", headers=limited).status_code == 404
    assert api.delete(f"/api/v1/tokens/{own}").status_code == 409
