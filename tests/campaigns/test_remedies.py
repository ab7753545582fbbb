from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from nodegauge.campaigns.remedies import MachineState, OpenFinding, begin, follow_up, reason_for
from nodegauge.model.campaign import Remedy, SchedulerNode
from nodegauge.model.campaign_spec import RemedySettings
from nodegauge.model.finding import Evidence, Finding
from nodegauge.model.verdict import Policy, Verdict
from nodegauge_collect.agent.steps import OUR_REASON

NOW = datetime(2026, 3, 7, tzinfo=UTC)
HOUR = timedelta(hours=1)
ALLOWED = RemedySettings(drain=True, reboot=True, max_share=0.2)
HELD = Remedy(1, 1, "n0", "f", "drain", "held", "nodegauge: slow", NOW - HOUR)


def found(kind="slow-node", nodes=("n0",), effect=-0.4, id="f", muted=False):
    evidence = [Evidence("stream", "triad", {}, effect, "B/s")]
    finding = Finding(kind, "m", list(nodes), None, NOW, None, effect, "s", "a", [], evidence)
    return OpenFinding(id, finding, muted)


def machine(
    *findings,
    n0=("idle", None),
    remedies=(),
    permitted=("drain", "reboot"),
    passed=None,
    verdict="drain",
):
    nodes = {f"n{number}": SchedulerNode(f"n{number}", "idle") for number in range(10)}
    nodes["n0"] = SchedulerNode("n0", *n0)
    verdicts = {node: Verdict("m", node, verdict, None, "") for node in nodes}
    passed_at = {"n0": passed} if passed else {}
    return MachineState(
        nodes, findings, remedies, frozenset(permitted), passed_at, verdicts, Policy()
    )


def begun(state, settings=ALLOWED, campaign=1):
    changes = begin(campaign, settings, set(state.nodes), state, NOW)
    return [(change.node, change.kind, change.state) for change in changes]


def followed(state):
    return [change.state for change in follow_up(1, ALLOWED, state, NOW)]


def test_a_confirmed_slow_node_is_drained_and_page_conflicts_get_a_reboot():
    state = machine(found(), found("page-conflicts", ["n1"], -0.1, "g"))
    assert begun(state) == [("n0", "drain", "requested"), ("n1", "reboot", "requested")]
    assert begun(state, RemedySettings()) == []


@pytest.mark.parametrize(
    "kind", ["suspect-node", "change", "contention", "split", "noisy-node", "slow-switch"]
)
def test_nothing_else_takes_a_node_out(kind):
    assert begun(machine(found(kind))) == []


def test_a_finding_without_the_verdict_drains_nobody():
    assert begun(machine(found(), verdict="watch")) == []


def test_a_drain_that_was_called_off_is_asked_for_again_when_the_verdict_returns():
    asked = replace(HELD, state="requested")
    [off] = follow_up(1, ALLOWED, machine(found(), remedies=[asked], verdict="watch"), NOW)
    dropped = replace(asked, state=off.state, note=off.note)
    assert begun(machine(found(), remedies=[dropped])) == [("n0", "drain", "requested")]


def test_a_muted_finding_and_another_campaigns_node_are_left_alone():
    assert begun(machine(found(muted=True))) == []
    assert list(begin(1, ALLOWED, {"n1"}, machine(found()), NOW)) == []


def test_the_share_holds_over_all_campaigns_and_goes_to_the_worst_nodes():
    findings = [found(nodes=[f"n{n}"], effect=-n / 10, id=f"f{n}") for n in (1, 2, 3)]
    state = machine(*findings, remedies=[replace(HELD, campaign_id=2)])
    assert [(node, state) for node, _, state in begun(state)] == [
        ("n3", "requested"),
        ("n2", "withheld"),
        ("n1", "withheld"),
    ]


@pytest.mark.parametrize(
    ("state", "settings", "note"),
    [
        (machine(found()), RemedySettings(drain=True, dry_run=True, max_share=1), "dry run"),
        (
            machine(found()),
            RemedySettings(drain=True),
            "max_share allows 0 of the machine's 10 nodes",
        ),
        (machine(found(), permitted=()), ALLOWED, "the agent's config does not allow a drain"),
        (machine(found(), n0=("drained", "fan")), ALLOWED, "it is drained already"),
    ],
)
def test_a_withheld_drain_says_why_once(state, settings, note):
    [change] = begin(1, settings, {"n0"}, state, NOW)
    assert change.state == "withheld"
    assert change.note.startswith(note)
    noted = replace(HELD, state="withheld", note=change.note)
    assert begun(replace(state, remedies=[noted]), settings) == []


def test_a_node_is_resumed_only_after_a_later_test_and_the_end_of_its_finding():
    ours = {"n0": ("drained", HELD.reason), "remedies": [HELD]}
    assert followed(machine(**ours, passed=NOW)) == ["releasing"]
    assert followed(machine(**ours)) == []
    assert followed(machine(**ours, passed=NOW - 2 * HOUR)) == []
    assert followed(machine(found(muted=True), **ours, passed=NOW)) == []
    assert followed(machine(found("suspect-node", id="g"), **ours, passed=NOW)) == []


@pytest.mark.parametrize("n0", [("drained", "waiting for a new DIMM"), ("idle", None)])
def test_what_a_person_reworded_or_undid_is_theirs(n0):
    assert followed(machine(n0=n0, remedies=[HELD], passed=NOW)) == ["overridden"]
    state = machine(found(), n0=n0, remedies=[replace(HELD, state="overridden")], passed=NOW)
    assert (followed(state), begun(state), begun(state, campaign=2)) == ([], [], [])


def test_a_node_that_is_down_for_repair_stays_ours():
    assert followed(machine(n0=("down", "Not responding"), remedies=[HELD], passed=NOW)) == []


def test_a_drain_that_landed_after_it_was_called_off_is_taken_back_on():
    assert followed(machine(remedies=[replace(HELD, state="requested")])) == ["overridden"]
    late = machine(n0=("drained", HELD.reason), remedies=[replace(HELD, state="overridden")])
    assert followed(late) == ["held"]


def test_a_node_is_rebooted_at_most_once_a_day():
    conflicts, done = found("page-conflicts"), replace(HELD, kind="reboot", state="closed")
    assert begun(machine(conflicts, remedies=[done])) == []
    assert begun(machine(conflicts, remedies=[replace(done, changed_at=NOW - 25 * HOUR)]))


def test_the_reason_is_readable_and_inert():
    finding = found().finding
    assert reason_for(finding, NOW) == (
        "nodegauge: slow-node, 40% worse in stream triad, confirmed 2026-03-07"
    )
    odd = replace(finding, evidence=[Evidence("$(id)\n'\"" * 30, "é", {}, -9, "s")])
    assert OUR_REASON.fullmatch(reason_for(odd, NOW))


def test_the_settings_say_whether_they_drain_and_that_a_dry_run_alone_does_nothing():
    assert RemedySettings().text == "Never drains a node."
    assert "logs nothing without drain" in RemedySettings(dry_run=True).text
    trial = RemedySettings(drain=True, dry_run=True, max_share=0.01)
    assert trial.text.startswith("Logs what it would drain: at most 1% of the machine")
