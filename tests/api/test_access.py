"""Every route in the OpenAPI description, with every kind of caller."""

import re
from datetime import timedelta

import pytest

from nodegauge.store import tokens
from tests.api.two_machines import TIME, campaign, fill, terms
from tests.in_process import in_process_api
from tests.tables import table, triad

ROLES = ("read", "upload", "agent", "operator", "admin")
OPERATORS = ("operator", "admin")
# Otherwise, reading is for all roles but upload, and anything else for admin alone.
EXCEPTIONS = {
    "GET /healthz": (None, *ROLES),
    "GET /api/v1/collector": (None, *ROLES),
    "GET /api/v1/caller": ROLES,
    "GET /api/v1/bands": ROLES,
    "GET /api/v1/uploads/{id}": ROLES,
    "POST /api/v1/uploads": ("upload", "agent", *OPERATORS),
    "POST /api/v1/previews": ("upload", "agent", *OPERATORS),
    "POST /api/v1/acceptances": ("read", "agent", *OPERATORS),
    "POST /api/v1/agents/reports": ("agent", "admin"),
    "POST /api/v1/agents/jobs": ("agent", "admin"),
    "POST /api/v1/agents/claims": ("agent", "admin"),
    "GET /api/v1/alerts": OPERATORS,
    "GET /api/v1/tokens": ("admin",),
    "GET /api/v1/campaigns/{id}/definition": ("admin",),
    "POST /api/v1/campaigns/{id}/alerts": OPERATORS,
    "PATCH /api/v1/findings": OPERATORS,
    "PATCH /api/v1/findings/{id}": OPERATORS,
    "PATCH /api/v1/campaigns/{id}": OPERATORS,
    "POST /api/v1/campaigns/{id}/rounds": OPERATORS,
    "POST /api/v1/events": OPERATORS,
    "POST /api/v1/exclusions": OPERATORS,
    "DELETE /api/v1/exclusions/{id}": OPERATORS,
}


def allowed(method, path):
    usual = ("read", "agent", *OPERATORS) if method == "GET" else ("admin",)
    return EXCEPTIONS.get(f"{method} {path}", usual)


def operations(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [(method.upper(), path, paths[path][method]) for path in paths for method in paths[path]]


def bodies(machine):
    agent = {"machine": machine, "agent": "a" * 32}
    return {
        "reprocessings": {"uploads": [1]},
        "reports": agent | {"host": "login", "scheduler": "slurm", "pools": [], "permits": []},
        "claims": agent,
        "jobs": {"machine": machine, "jobs": [], "whole": True},
        "job-settings": {"keep": "1s"},
        "terms": terms(machine, "changed"),
        "acceptances": terms(machine, "changed"),
        "POST campaigns": campaign(machine, "new"),
        "PUT campaigns": campaign(machine, "changed"),
        "PATCH campaigns": {"paused": True},
        "events": {"machine": machine, "time": TIME},
        "exclusions": {"machine": machine, "node": "hidden2", "time": TIME},
        "findings": {"acknowledged": True},
        "machines": {"name": "renamed"},
        "policy": {"occasions": 3},
        "corrections": {"machine": machine, "benchmark": "hidden-stream", "better": "lower"},
    }


def call(api, method, path, operation, headers, item=999, **query):
    known = {parameter["name"]: parameter for parameter in operation.get("parameters", [])}
    required = {"machine": "ours", "node": "open1", "x": "threads"}
    query = {name: required[name] for name in required if known.get(name, {}).get("required")} | {
        name: value for name, value in query.items() if name in known
    }
    resource = re.sub(r"/\{\w+\}$", "", path).rpartition("/")[2]
    some = bodies("other" if item == 1 else "ours")
    body = {"json": some.get(f"{method} {resource}") or some.get(resource)}
    if method == "POST" and resource in ("uploads", "previews"):
        body = {"content": table(triad(machine="other" if resource == "uploads" else "ours"))}
    url = re.sub(r"\{\w+\}", str(item), path)
    return api.request(
        method, url, params=query, headers=headers, **(body if "requestBody" in operation else {})
    )


@pytest.mark.parametrize("public_read", [False, True])
def test_each_route_admits_exactly_the_roles_that_it_is_for(database_url, public_read):
    with in_process_api(database_url, public_read=public_read) as api:
        api.work("heartbeat")
        api.hold = True
        del api.headers["Authorization"]
        with api.engine.begin() as connection:
            revoked, secret = tokens.create(connection, "revoked", "admin")
            tokens.revoke(connection, revoked.id)
        callers = {role: api.token(role) for role in ROLES} | {
            None: {},
            "expired": api.token("admin", lifetime=timedelta(seconds=-1)),
            "revoked": {"Authorization": f"Bearer {secret}"},
        }
        assert len(operations(api)) > 40
        for method, path, operation in operations(api):
            admitted = set(allowed(method, path))
            if None in admitted:
                admitted = set(callers)
            elif public_read and "read" in admitted:
                admitted |= {None, "upload"}
            for caller, headers in callers.items():
                status = call(api, method, path, operation, headers).status_code
                if caller in admitted:
                    assert status not in (401, 403, 500), (method, path, caller)
                else:
                    assert status == (403 if caller in ROLES else 401), (method, path, caller)


def test_a_token_of_one_machine_neither_sees_nor_changes_another(api):
    fill(api)

    def others_state():
        kinds = (
            "findings",
            "campaigns",
            "events",
            "exclusions",
            "uploads",
            "measurements",
            "audit",
            "verdicts",
            "corrections",
            "terms",
            "jobs",
        )
        return [api.items(kind, machine="other") for kind in kinds]

    before, limited = others_state(), api.token("admin", "ours")
    series = [one["id"] for one in api.items("series", machine="other")]
    attempts = [
        {},
        {"machine": "other", "node": "hidden0", "job": "3"},
        {"against": "other"},
        {"series": series, "upload": 1, "job": "3"},
        {"benchmark": "hidden-stream", "metric": "triad", "node": "hidden0", "since": TIME},
    ]
    seen_by_admin = 0
    for method, path, operation in operations(api):
        for query in attempts:
            answer = call(api, method, path, operation, limited, item=1, **query)
            assert answer.status_code != 500
            if "since" not in query or path != "/api/v1/explanation":  # it repeats the question
                assert not re.search('hidden[1-7]|hidden"|"other"', answer.text), (path, query)
            else:
                assert "hidden-stream" not in answer.text
            if method == "GET":
                seen_by_admin += "hidden" in call(api, method, path, operation, {}, 1, **query).text
    api.work()
    assert others_state() == before
    assert seen_by_admin > 40, "the same requests must be able to show what is hidden"
