from dataclasses import replace
from datetime import UTC, datetime

import pytest

from nodegauge.campaigns.remedy_steps import orders, reported
from nodegauge.model.agent_messages import StepOrder, StepReport
from nodegauge.model.campaign import Agent, Remedy

NOW = datetime(2026, 3, 2, tzinfo=UTC)
DRAIN = Remedy(1, 7, "a", "9", "drain", "requested", "slow", NOW)


@pytest.mark.parametrize(
    ("before", "step", "result", "after"),
    [
        ("requested", "drain", "done", "held"),
        ("requested", "drain", "declined", "overridden"),
        ("requested", "drain", "failed", "requested"),
        ("releasing", "resume", "done", "closed"),
        ("requested", "resume", "done", None),
        ("held", "drain", "done", None),
    ],
)
def test_a_report_moves_a_remedy_only_by_the_step_that_is_due(before, step, result, after):
    moved = reported(replace(DRAIN, state=before), StepReport(1, step, result, "why"), NOW)
    assert (moved and moved.state) == after


def test_the_same_failure_is_noted_once():
    failure = StepReport(1, "drain", "failed", "why")
    assert reported(reported(DRAIN, failure, NOW), failure, NOW) is None


def test_a_step_takes_a_permit_the_node_and_an_active_campaign():
    agent, names = Agent("ours", "login1", "slurm", True, ["drain"], None, NOW), {"a": "a.site"}
    assert orders([DRAIN], agent, names, {7}) == [StepOrder(1, "drain", "a.site", "slow")]
    assert not orders([DRAIN], replace(agent, permits=[]), names, {7})
    assert not orders([DRAIN], agent, {}, {7})
    assert not orders([DRAIN], agent, names, set())
