"""On a large machine one result updates its own node, and the rest follows in batches."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from nodegauge.store.judging.arrivals import Waiting
from nodegauge_worker.tasks import judge
from tests.worker.test_judge import as_analyzed, offline

HEADER = "machine,node,time,benchmark,metric,value,unit,core,cores,busy\n"
START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=9)
CORES = 12


def result(node, day, speed=1.0, slow_core=1.0, cores=CORES, busy=""):
    noise, start = random.Random(f"{node} {day}"), f"m,n{node},{START + timedelta(days=day)}"
    rows = [f"{start},stream,triad,{300 * speed * noise.gauss(1, 0.002)},GB/s,,{cores},{busy}\n"]
    for core in range(CORES):
        value = 40 * noise.gauss(1, 0.002) * (slow_core if core == 5 else 1)
        rows.append(f"{start},dgemm,flops,{value},Gflop/s,{core},{cores},{busy}\n")
    return "".join(rows)


HISTORY = "".join(result(node, day) for day in range(8) for node in range(12))


@pytest.fixture
def large(api, monkeypatch):
    """A machine that counts as large, and whose whole judgments wait until a test runs them."""
    api.upload((HEADER + HISTORY).encode())
    monkeypatch.setattr(judge, "LARGE_NODES", 10)
    api.whole = api.tasks.pop("judge-large")
    return api


def verdict(api, node):
    return api.items("verdicts", node=f"n{node}")[0]


def is_current(api):
    progress = api.get("/api/v1/progress").json()
    return progress["findings_until"] == progress["now"]


def test_a_sound_result_renews_its_node_and_keeps_nobody_waiting(large):
    before = verdict(large, 3)
    large.upload((HEADER + result(3, 8.5)).encode())
    after = verdict(large, 3)
    assert (after["verdict"], after["judged_at"] > before["judged_at"]) == ("good", True)
    assert is_current(large)
    assert large.items("assessments")[0]["state"] == "healthy"


@pytest.mark.parametrize("fault", [{"speed": 0.8}, {"slow_core": 0.8}])
def test_a_bad_result_makes_its_node_watched_at_once_and_the_batch_agrees(large, fault):
    large.upload((HEADER + result(3, 8.5, **fault)).encode())
    first = verdict(large, 3)
    assert (first["verdict"], first["retest"], is_current(large)) == ("watch", True, False)
    assert "20% slower than expected" in first["reason"]
    large.whole.run(large.site)
    assert (verdict(large, 3)["verdict"], is_current(large)) == ("watch", True)
    expected = offline((HEADER + HISTORY + result(3, 8.5, **fault)).encode())
    assert as_analyzed(large.items("findings")) == expected != []


@pytest.mark.parametrize("news", [{"cores": 6}, {"busy": "true"}, {"speed": 0}])
def test_what_no_band_can_judge_waits_for_the_batch(large, news):
    before = verdict(large, 3)
    large.upload((HEADER + result(3, 8.5, **news)).encode())
    assert (verdict(large, 3)["judged_at"], is_current(large)) == (before["judged_at"], False)


def test_an_exclusion_and_a_deletion_are_judged_without_further_results(large):
    large.tasks["judge-large"] = large.whole
    sent = large.upload((HEADER + result(3, 8.5, speed=0.8)).encode())
    run = {"machine": "m", "node": "n3", "time": verdict(large, 3)["measured_at"], "reason": "x"}
    excluded = large.post("/api/v1/exclusions", json=run).json()
    assert (verdict(large, 3)["verdict"], is_current(large)) == ("good", True)
    large.delete(f"/api/v1/exclusions/{excluded['id']}")
    assert (verdict(large, 3)["verdict"], is_current(large)) == ("watch", True)
    large.delete(f"/api/v1/uploads/{sent['id']}")
    assert (verdict(large, 3)["verdict"], is_current(large)) == ("good", True)


def test_sound_results_are_taken_in_once_the_machine_has_rested(large):
    def deferred():
        with large.engine.connect() as db:
            return db.scalar(text("SELECT count(*) FROM changes WHERE reader = 'later'"))

    large.upload((HEADER + result(3, 8.5)).encode())
    until = verdict(large, 3)["good_until"]
    with large.engine.begin() as db:
        db.execute(text("UPDATE assessments SET seconds = 100"))
    large.whole.run(large.site)
    assert deferred() == 2
    with large.engine.begin() as db:
        db.execute(text("UPDATE assessments SET judged_at = judged_at - interval '1 hour'"))
    large.whole.run(large.site)
    assert (deferred(), verdict(large, 3)["good_until"] > until) == (0, True)


@pytest.mark.parametrize(
    ("state", "rest"),
    [
        ({"unseen": 15, "results": 50_000}, 10),
        ({"unseen": 15}, 10),
        ({"unseen": 15, "results": 15, "corrected": True}, 10),
        ({"pressing": True}, 80),
        ({"deferred": True}, 460),
        ({"unseen": 15, "results": 50_000, "uploads": 4000}, 120),
    ],
)
def test_a_large_machine_rests_between_whole_judgments(state, rest):
    waiting = replace(Waiting(5000, 23, rest, 0, 0, False, 0, False), **state)
    assert judge.is_due(waiting)
    assert not judge.is_due(replace(waiting, rested=rest - 1))


def test_a_result_that_says_it_was_not_busy_is_glanced_at_like_any_other(large):
    before = verdict(large, 3)
    large.upload((HEADER + result(3, 8.5, busy="false")).encode())
    assert verdict(large, 3)["judged_at"] > before["judged_at"]
