from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from nodegauge.campaigns import claims, job_life
from nodegauge.model.campaign import Agent, JobReport, JobUpload, Order, Outcome, StoredJob

NOW = datetime(2026, 3, 2, tzinfo=UTC)
AGENT = Agent("ours", "login1", "slurm", True, [], None, NOW)
PLANNED = StoredJob(1, "job", 7, Order(("a", "b"), take=1), "planned", NOW)
CLAIMED = job_life.claimed(PLANNED, "ours", 5, NOW)


def told(job, state, agent="ours", **more):
    return job_life.reported(job, JobReport("job", state, **more), agent, NOW)


def test_a_job_goes_to_one_agent_that_has_its_nodes_while_its_campaign_is_active():
    assert claims.may_claim(PLANNED, AGENT, {"a", "b"}, {7})
    assert not claims.may_claim(PLANNED, AGENT, {"a"}, {7})
    assert not claims.may_claim(PLANNED, AGENT, {"a", "b"}, set())
    assert not claims.may_claim(CLAIMED, AGENT, {"a", "b"}, {7})


def test_a_probe_takes_a_permit():
    probe = replace(PLANNED, order=Order(("a",), purpose="probe"))
    assert not claims.may_claim(probe, AGENT, {"a"}, {7})
    assert claims.may_claim(probe, replace(AGENT, permits=["probe"]), {"a"}, {7})


def test_its_agent_is_told_to_submit_it_until_it_is_reported_or_withdrawn():
    assert claims.is_to_submit(CLAIMED, AGENT, {7})
    assert not claims.is_to_submit(CLAIMED, replace(AGENT, id="other"), {7})
    assert not claims.is_to_submit(told(CLAIMED, "queued"), AGENT, {7})
    assert not claims.is_to_submit(replace(CLAIMED, withdrawing="why"), AGENT, {7})


def test_a_running_pool_keeps_the_nodes_that_it_got_and_never_goes_back():
    running = told(CLAIMED, "running", nodes=("b", "stranger"))
    assert running.order == Order(("b",))
    assert told(running, "queued").state == "running"


def test_only_its_own_agent_ends_a_job():
    assert told(PLANNED, "queued") is None
    assert told(CLAIMED, "ended", "other") is None
    done = told(CLAIMED, "ended", nodes=("a",), seconds=60, outcomes=(Outcome("a", 3),))
    assert (done.state, done.node_seconds, done.settled) == ("done", 60, False)


def test_a_job_is_withdrawn_only_if_it_never_started():
    leaving = replace(CLAIMED, withdrawing="why")
    gone = told(leaving, "ended")
    assert (gone.state, gone.detail, gone.settled) == ("withdrawn", "why", True)
    assert told(leaving, "ended", nodes=("a",)).state == "failed"


def test_a_job_is_lost_when_neither_it_nor_its_agent_has_long_been_seen():
    late = NOW + job_life.LOST_AFTER + timedelta(seconds=1)
    assert job_life.lost(CLAIMED, NOW, late, late).state == "failed"
    assert not job_life.lost(CLAIMED, NOW, NOW + job_life.LOST_AFTER, late)
    assert not job_life.lost(CLAIMED, late, late, late)
    assert not job_life.lost(PLANNED, None, late, late)


@pytest.mark.parametrize(
    ("uploads", "state", "detail"),
    [
        ({3: JobUpload("stored", 9)}, "done", None),
        ({3: JobUpload("rejected", 0, "empty")}, "failed", "the result is of no use: empty"),
        ({}, "failed", "the result is of no use: it has been deleted"),
    ],
)
def test_the_upload_decides_how_a_job_is_settled(uploads, state, detail):
    done = told(CLAIMED, "ended", nodes=("a",), outcomes=(Outcome("a", 3, across=4),))
    assert job_life.is_awaited(done, uploads | {4: JobUpload("pending", None)})
    assert not job_life.is_awaited(done, uploads)
    settled = job_life.settled(done, job_life.final_outcomes(done, uploads))
    assert (settled.state, settled.detail, settled.settled) == (state, detail, True)
