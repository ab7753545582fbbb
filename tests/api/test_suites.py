"""The server knows of a suite only what agents report."""

import pytest

from tests.stand_in_agent import StandInAgent, start_campaign

BIG = {"name": "site/big", "nodes": 4, "fewest_nodes": 4, "minutes": 90, "each_node": True}
BIG |= {"kernels": ["hpl", "stream"], "alone": ["stream"]}


def submitted(api, suites, count=6, **fields):
    agent = StandInAgent(api, count)
    start_campaign(api, **fields)
    agent.report(suites=suites)
    return [(len(job["nodes"]), job["together"], job["minutes"]) for job in agent.claim()["submit"]]


@pytest.mark.parametrize(
    ("fields", "jobs"),
    [
        ({}, [(4, True, 90)]),
        ({"nodes_per_job": 6, "time_limit": "2h"}, [(6, True, 120)]),
        ({"kernels": ["stream"]}, [(1, False, 90)] * 2),
        ({"nodes_per_job": 1}, [(1, False, 90)] * 2),
        ({"nodes_per_job": 2}, []),
    ],
)
def test_jobs_have_the_size_and_time_that_the_agent_reports(api, fields, jobs):
    assert submitted(api, [BIG], suite="site/big", **fields) == jobs


@pytest.mark.parametrize(
    ("suite", "job"),
    [("cori-mpi", (6, True, 45)), ("theta", (1, False, 45)), ("site/own", (1, False, 15))],
)
def test_an_agent_that_reports_no_suites_runs_only_what_it_can_together(api, suite, job):
    assert submitted(api, None, suite=suite)[0] == job


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"suite": "big"}, 'there is no suite "big"'),
        ({"kernels": ["hlp"]}, "did you mean hpl"),
        ({"nodes_per_job": 3}, "needs at least 4 nodes"),
        ({"max_node_hours": 5}, "one job alone may take 6"),
    ],
)
def test_a_campaign_that_does_not_fit_the_reported_suite_is_refused(api, fields, message):
    StandInAgent(api).report(suites=[BIG])
    assert [one["name"] for one in api.items("suites", machine="m")] == ["site/big"]
    body = {"name": "c", "machine": "m", "suite": "site/big", "once": True, "max_jobs": 1}
    assert message in api.post("/api/v1/campaigns", json=body | fields).json()["detail"]
