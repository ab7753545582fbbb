"""The dashboard acts with its viewer's rights, and has none of its own."""

import base64
import re
from datetime import timedelta

import pytest
from sqlalchemy import text

from nodegauge.cli.database import transaction
from nodegauge.store import tokens
from nodegauge_dash.page import all_pages
from tests.dash.callbacks import Viewer
from tests.tables import table, triad

OWN, OTHER = "simulated-gpu", "simulated-cluster"
# Whether each kind of viewer may read OWN, read OTHER, upload to OTHER, and mark its findings.
RIGHTS = {
    "none": (False, False, False, False),
    "expired": (False, False, False, False),
    "revoked": (False, False, False, False),
    "upload": (False, False, True, False),
    "read": (True, True, False, False),
    "one-machine": (True, False, False, False),
    "operator": (True, True, True, True),
    "admin": (True, True, True, True),
}


@pytest.fixture(scope="module", params=RIGHTS)
def viewer(request, site):
    kind = request.param
    with transaction(site.database_url) as connection:
        role = kind if kind in ("read", "upload", "operator") else "admin"
        machine = OWN if kind == "one-machine" else None
        token, secret = tokens.create(connection, f"as-{kind}", role, machine, timedelta(days=1))
        if kind == "revoked":
            tokens.revoke(connection, token.id)
        if kind == "expired":
            end = "UPDATE tokens SET expires_at = now() - interval '1 second' WHERE id = :id"
            connection.execute(text(end), {"id": token.id})
    made = Viewer(site.url, None if kind == "none" else secret)
    made.kind = kind
    made.reads_own, made.reads_other, made.uploads, made.marks = RIGHTS[kind]
    return made


def test_every_callback_of_every_page_shows_and_changes_only_what_the_viewer_may(site, viewer):
    finding = next(site.client.findings(machine=OTHER, kind="slow-node"))
    [node] = finding["nodes"]
    note, name = f"by {viewer.kind}", f"{viewer.kind}.csv"
    file = table(f"{OTHER},,2026-01-01,rights,{viewer.kind.replace('-', '_')},1,s")
    answers = []
    for path in all_pages():
        address = f"{site.url}{path}?node={node}"
        known = {
            "address.href": address,
            "drawn.data": {"href": f"{address}&machine={OTHER}", "details": True},
            "submitted.data": {"action": "mark", "fields": {"ids": finding["id"], "note": note}},
        }
        if path == "/uploads":
            content = f"data:;base64,{base64.b64encode(file).decode()}"
            known["upload-waiting.data"] = [{"name": name, "size": len(file), "content": content}]
            known["upload-store.n_clicks"] = 1
        for callback in viewer.callbacks:
            answer = viewer.call(callback, known)
            assert answer.status_code in (200, 204), (path, callback["output"])
            answers.append(answer.text)
    # None of these stands in a request, so an answer that holds one has read it.
    seen = "".join(answers)
    assert (OWN in seen) == viewer.reads_own
    assert ("simulated-manycore" in seen) == viewer.reads_other
    assert bool(set(re.findall(r"cn\d{4}", seen)) - {node}) == viewer.reads_other
    assert (finding["advice"][:30] in seen) == viewer.reads_other
    assert (site.client.get(f"/api/v1/findings/{finding['id']}")["note"] == note) == viewer.marks
    # A one-machine token may send a file, which is refused once it turns out to be another's.
    sent = [one["id"] for one in site.client.items("/api/v1/uploads") if one["name"] == name]
    assert any(site.client.wait(one)["status"] == "done" for one in sent) == viewer.uploads


def test_every_action_needs_an_operator_of_that_machine(site, viewer):
    finding = list(site.client.findings(machine=OTHER, kind="slow-node"))[-1]
    run = next(site.client.items("/api/v1/runs", machine=OTHER, node=finding["nodes"][0], limit=1))
    address = f"/api/v1/findings/{finding['id']}"
    viewer.act("/findings", "mark", ids=finding["id"], step="acknowledged")
    viewer.act("/findings", "mark", ids=finding["id"], step="mute", **{"for": "1d"})
    marked = site.client.get(address)
    assert (marked["acknowledged"], marked["muted"]) == (viewer.marks, viewer.marks)
    site.client.patch(address, {"acknowledged": False, "muted_until": None})

    def excluded():
        return [one["id"] for one in site.client.items("/api/v1/exclusions", machine=OTHER)]

    named = {key: run[key] for key in ("machine", "node", "time")}
    viewer.act("/node", "exclude", **named)
    assert bool(excluded()) == viewer.marks
    exclusion = (
        excluded() or [site.client.post("/api/v1/exclusions", named | {"reason": "test"})["id"]]
    )[0]
    viewer.act("/node", "restore", id=str(exclusion))
    assert bool(excluded()) != viewer.marks
    if excluded():
        site.client.delete(f"/api/v1/exclusions/{exclusion}")


def test_downloads_need_the_right_to_read_that_machine(viewer):
    chart = {"page": "/variability", "chart": "distributions", "search": f"machine={OTHER}"}
    assert viewer.http.get("/chart.csv", params=chart).is_success == viewer.reads_other
    assert viewer.http.get("/report.html?machine=single").is_success == viewer.reads_other


def test_another_site_cannot_use_the_viewers_session(admin):
    values = {"address.href": f"{admin.url}/"}
    for origin, status in (("cross-site", 403), ("same-site", 403), ("same-origin", 200)):
        answer = admin.call(
            admin.triggered_by("address"), values, headers={"Sec-Fetch-Site": origin}
        )
        assert answer.status_code == status
    assert admin.http.post("/_dash-update-component", content=table(triad())).status_code == 403
