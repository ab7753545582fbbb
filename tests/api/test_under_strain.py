"""What one slow client, long import or odd upload must not do to everybody else."""

import contextlib
from datetime import UTC, datetime

import pytest
from sqlalchemy import text

from nodegauge.model.times import time_text
from nodegauge.store.incoming import backlog
from nodegauge.store.inventory import lone_tags, names
from nodegauge_worker import judging
from tests.analysis.fleets import TRIAD, fleet

HEADER = "machine,node,time,benchmark,metric,value,unit"


def one(machine="m", node="n1", day=1, metric="triad"):
    return (
        f"{HEADER}\n{machine},{node},2026-03-{day:02}T00:00:00Z,stream,{metric},300,GB/s".encode()
    )


def slow_fleet():
    made = fleet(size=12, days=10)
    made.slow(3, -0.3, since=2)
    made.measure([TRIAD])
    return made.machine.csv()


def test_deleting_and_renaming_wait_for_no_import_and_unused_names_go_later(api):
    api.upload(one())
    gone = api.upload(one(node="n2", metric="copy"))
    with api.engine.begin() as importing:
        names.hold(importing)
        api.delete(f"/api/v1/uploads/{gone['id']}").raise_for_status()
        api.patch("/api/v1/machines?machine=m", json={"name": "k"}).raise_for_status()
        assert api.upload(one(day=2))["machines"] == ["k"]
        assert [series["metric"] for series in api.items("series")] == ["triad"]
    api.work("heartbeat")
    assert [verdict["node"] for verdict in api.items("verdicts")] == ["n1"]
    assert api.items("machines")[0]["series"] == 1


def test_one_machines_backlog_holds_up_no_other(api, monkeypatch):
    monkeypatch.setattr(backlog, "_BATCH_UPLOADS", 3)
    api.hold = True
    for day in range(1, 9):
        api.upload(one(day=day), machine="m")
    last = api.upload(one("other"), machine="other")
    with api.engine.begin() as db:
        assert last["id"] in [claim.id for claim in backlog.claim(db, large=False)]


def test_every_route_knows_a_machine_by_its_former_name(api):
    api.upload(slow_fleet())
    api.patch("/api/v1/machines?machine=m", json={"name": "k"}).raise_for_status()
    routes = api.get("/openapi.json").json()["paths"]
    asked = {
        "node": "n0004",
        "x": "bios",
        "since": "2020-01-01",
        "until": time_text(datetime.now(UTC)),
    }
    compared = 0
    for path, methods in routes.items():
        takes = {one["name"] for one in methods.get("get", {}).get("parameters", [])}
        if "machine" in takes and "{" not in path and not path.endswith(("progress", "replay")):
            given = {name: value for name, value in asked.items() if name in takes}
            old, new = (api.get(path, params=given | {"machine": name}) for name in "mk")
            assert (path, old.status_code, old.content) == (path, new.status_code, new.content)
            compared += b"n0004" in new.content
    assert compared >= 8


def test_an_exclusion_outlives_the_deletion_of_its_upload(api):
    first = api.upload(one())
    run = {"machine": "m", "node": "n1", "time": "2026-03-01T00:00:00Z", "reason": "a test"}
    api.post("/api/v1/exclusions", json=run).raise_for_status()
    api.delete(f"/api/v1/uploads/{first['id']}").raise_for_status()
    api.upload(one())
    assert [exclusion["reason"] for exclusion in api.items("exclusions")] == ["a test"]
    assert api.items("statistics/distributions") == []


def test_a_tag_that_is_unique_per_run_is_named_and_costs_no_examinations(api, monkeypatch):
    monkeypatch.setattr(lone_tags, "LONE_RUNS", 5)
    api.upload(slow_fleet())
    api.hold = True
    for node in range(5):
        api.upload(one(node=f"x{node}"), tag=[f"run_name=r{node}", "size=7"])
    api.work()
    (assessment,) = api.items("assessments")
    assert "the tag run_name are left out" in assessment["summary"]
    assert "context.run_name" in assessment["summary"] and "size" not in assessment["summary"]
    assert "run_name" in api.items("verdicts", node="x0")[0]["reason"]
    assert [finding["nodes"] for finding in api.items("findings")] == [["n0004"]]
    with api.engine.connect() as db:
        assert db.scalar(text("SELECT count(*) FROM examinations")) == 1


@pytest.mark.parametrize("broken", ["examine_history", "conclude"])
def test_what_cannot_be_judged_shows_until_reprocess_clears_it(api, monkeypatch, broken):
    def failed():
        gauge = api.get("/metrics").text.split("\nnodegauge_series_failed ")[1].split()[0]
        return len(api.items("assessments")[0]["failed_series"]), float(gauge)

    api.upload(one())
    api.hold = True
    with monkeypatch.context() as patch:
        patch.setattr(judging, broken, lambda *_: 1 / 0)
        api.upload(one(day=2))
        api.tasks["normalize"].run(api.site)
        with contextlib.suppress(ZeroDivisionError):
            api.tasks["judge"].run(api.site)
        assert failed() == (1, 1)
    api.woken.clear()
    with api.engine.begin() as db:
        db.execute(text("DELETE FROM upload_parts"))
    api.post("/api/v1/reprocessings", json={}).raise_for_status()
    api.work()
    assert failed() == (0, 0)
