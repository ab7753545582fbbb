from datetime import timedelta

import httpx
import oidc_provider_mock
import pytest

from nodegauge.api.service import Provider
from nodegauge.store import tokens
from tests.in_process import in_process_api
from tests.tables import table, triad


@pytest.fixture
def browser(api):
    del api.headers["Authorization"]
    api.follow_redirects = False
    return api


def new_secret(api, kind, lifetime=None, role="admin"):
    with api.engine.begin() as connection:
        return tokens.create(connection, "someone", role, None, lifetime, kind)


def who(browser):
    return browser.get("/api/v1/caller").json().get("role")


def test_a_link_opens_a_session_but_is_no_token(browser):
    _, code = new_secret(browser, "link", timedelta(hours=1))
    assert browser.get("/api/v1/caller", headers={"Authorization": f"Bearer {code}"}).is_error
    cookie = browser.get(f"/sign-in?code={code}").headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert code not in cookie
    assert who(browser) == "admin"


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/node?machine=a%20b&node=n1", "/node?machine=a%20b&node=n1"),
        ("//elsewhere.example/", "/"),
        ("/\\elsewhere.example/", "/"),
        ("/\t/elsewhere.example/", "/"),
        ("https://elsewhere.example/", "/"),
        ("/sign-out", "/"),
    ],
)
def test_signing_in_leads_to_the_page_that_was_asked_for_if_it_is_ours(browser, asked, reached):
    browser.get("/sign-in", params={"next": asked})
    assert browser.post("/sign-in", data={"token": "mistyped"}).status_code == 401
    secret = new_secret(browser, "token")[1]
    assert browser.post("/sign-in", data={"token": secret}).headers["location"] == reached
    assert browser.post("/sign-in", data={"token": secret}).headers["location"] == "/"


def test_an_old_link_and_a_token_in_an_address_open_nothing(browser):
    for kind, lifetime in (("link", timedelta(seconds=-1)), ("token", None)):
        assert browser.get(f"/sign-in?code={new_secret(browser, kind, lifetime)[1]}").is_error
    assert who(browser) is None


def test_a_session_has_its_tokens_role_and_ends_with_it(browser):
    token, secret = new_secret(browser, "token", role="read")
    assert browser.post("/sign-in", data={"token": f" {secret}\n"}).status_code == 303
    assert who(browser) == "read"
    with browser.engine.begin() as connection:
        tokens.revoke(connection, token.id)
    assert who(browser) is None


def test_signing_out_ends_the_session_on_the_server(browser):
    browser.post("/sign-in", data={"token": new_secret(browser, "token")[1]})
    session = browser.cookies["nodegauge_session"]
    browser.post("/sign-out")
    assert browser.get("/api/v1/caller", headers={"Authorization": f"Bearer {session}"}).is_error


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://testserver"}, 202),
        ({"Sec-Fetch-Site": "same-origin"}, 202),
    ],
)
def test_only_our_own_pages_can_write_with_a_session(browser, headers, status):
    browser.post("/sign-in", data={"token": new_secret(browser, "token")[1]})
    sent = browser.post("/api/v1/uploads", content=table(triad()), headers=headers)
    assert sent.status_code == status


@pytest.fixture(scope="module")
def issuer():
    with oidc_provider_mock.run_server_in_thread() as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for user, groups in {"operator": ["staff", "ops"], "user": ["staff"], "guest": []}.items():
            httpx.put(f"{url}/users/{user}", json={"groups": groups}).raise_for_status()
        yield url


@pytest.fixture
def site(database_url, issuer):
    provider = Provider(issuer, "nodegauge", "secret", {"ops": "admin", "staff": "read"})
    with in_process_api(database_url, provider=provider, public_url="http://testserver") as api:
        del api.headers["Authorization"]
        api.follow_redirects = False
        yield api


def visit_provider(site, user):
    there = site.get("/sign-in/provider").headers["location"]
    return httpx.post(there, data={"sub": user}).headers["location"]


@pytest.mark.parametrize(
    ("user", "role"), [("operator", "admin"), ("user", "read"), ("guest", None)]
)
def test_the_providers_groups_decide_the_role(site, user, role):
    assert "sign-in/provider" in site.get("/sign-in?next=/findings").text
    answer = site.get(visit_provider(site, user))
    assert who(site) == role
    assert answer.headers["location"] == "/findings" if role else "no group" in answer.text


def test_a_sign_in_cannot_be_finished_by_another_browser(site):
    back = httpx.URL(visit_provider(site, "operator"))
    site.cookies.clear()
    assert site.get(str(back)).status_code == 401
    own_state = httpx.URL(visit_provider(site, "guest")).params["state"]
    assert site.get(str(back.copy_set_param("state", own_state))).status_code == 403
    assert who(site) is None
