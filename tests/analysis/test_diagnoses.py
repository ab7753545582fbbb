"""A cause is named only with its proof."""

import numpy as np
import pytest

from benchmarks.findings.diagnoses import outcomes
from nodegauge.model.diagnosis import DIAGNOSES, OddKey
from nodegauge.model.measurement import Measurement
from nodegauge.simulator.causes import SIMULATED, Causes
from tests.analysis.coverage import without_own_tests
from tests.analysis.fleets import DGEMM, TRIAD, fleet, found
from tests.analysis.situations import analyzed, daily, given, kinds, reason

SOUND = {"cores": 64, "memory_size": "256GiB", "governor": "performance", "pcie_width": 16}


def with_fault(told, loss=-0.2, since=10, nodes=(3,), sound=SOUND, size=24):
    def faulty(node, day):
        return node in nodes and day > since

    return analyzed(
        daily(
            size,
            20,
            lambda n, d: loss * faulty(n, d),
            lambda n, d: sound | (told if faulty(n, d) else {}),
        )
    )


def diagnosis_of(analysis, node=3):
    return next(one.diagnosis for one in analysis.verdicts if one.node == f"n{node}")


def test_each_planted_cause_is_named_and_none_is_made_up():
    pairs = outcomes(2)
    assert {planted for planted, _ in pairs} == {*SIMULATED, None}
    assert without_own_tests(DIAGNOSES.keys() - SIMULATED) == []
    assert [said for _, said in pairs] == [planted for planted, _ in pairs]


@pytest.mark.parametrize("since", [10, 0])
@pytest.mark.parametrize(
    ("told", "diagnosis", "proof"),
    [
        ({"cores": 32}, "cores-lost", "cores 32 against 64"),
        ({"memory_size": "192GiB"}, "memory-lost", "memory_size 192GiB against 256GiB"),
        ({"governor": "powersave"}, "clock", "governor powersave against performance"),
        ({"temperature": 93}, "cooling", "temperature 93 °C against 71 °C"),
        ({"power_cap": 120}, "power-cap", "power_cap 120 W against 240 W"),
        ({"huge_pages": "never"}, "configuration", "huge_pages never against always"),
    ],
)
def test_a_diagnosis_states_its_evidence(told, diagnosis, proof, since):
    sound = SOUND | {"temperature": 71, "power_cap": 240, "huge_pages": "always"}
    analysis = with_fault(told, since=since, sound=sound)
    (finding,) = analysis.findings
    assert (finding.diagnosis, diagnosis_of(analysis)) == (diagnosis, diagnosis)
    assert finding.proof[0].startswith(proof)
    assert DIAGNOSES[diagnosis] in reason(analysis, 3).lower()


def test_without_evidence_there_is_no_diagnosis_but_a_list_of_what_was_checked():
    (finding,) = with_fault({}, sound=SOUND | {"temperature": 71}).findings
    assert (finding.diagnosis, finding.proof) == (None, [])
    assert set(finding.checked) == {*SOUND, "temperature"}


def test_a_hot_node_that_is_as_fast_as_ever_is_good():
    analysis = with_fault({"temperature": 95}, loss=0, sound={"temperature": 70})
    assert (kinds(analysis), given(analysis, "watch", "drain")) == ([], [])


def test_a_few_degrees_under_an_unchanged_clock_are_no_cause():
    sound = {"temperature": 70, "frequency": 2.4e9}
    assert diagnosis_of(with_fault({"temperature": 75}, sound=sound)) is None
    assert diagnosis_of(with_fault({"temperature": 75, "frequency": 2e9}, sound=sound)) == "cooling"


def test_a_slow_node_that_is_cooler_has_a_low_clock():
    sound = {"temperature": 70, "frequency": 2400}
    assert diagnosis_of(with_fault({"temperature": 60, "frequency": 1900}, sound=sound)) == "clock"


def test_what_a_node_had_while_it_was_sound_is_no_cause():
    rows = daily(
        24,
        20,
        lambda node, day: -0.2 * (node == 3 and day > 10),
        lambda node, _: {"temperature": 85 if node == 3 else 70, "bios": 2 if node == 3 else 1},
    )
    assert [one.diagnosis for one in analyzed(rows).findings] == [None]


def test_a_narrow_link_does_not_explain_slow_memory():
    analysis = with_fault({"pcie_width": 4})
    by_kind = {one.kind: one.diagnosis for one in analysis.findings}
    assert by_kind == {"slow-node": None, "odd-node": "link-degraded"}


@pytest.mark.parametrize(
    ("told", "diagnosis"),
    [
        ({"pcie_width": 4}, "link-degraded"),
        ({"memory_size": "192GiB"}, "memory-lost"),
        ({"cores": 48}, "cores-lost"),
        ({"governor": "powersave"}, "clock"),
    ],
)
def test_a_node_unlike_its_class_is_watched_though_no_result_shows_it(told, diagnosis):
    analysis = with_fault(told, loss=0)
    ((key, value),) = told.items()
    assert (kinds(analysis), given(analysis, "watch")) == (["odd-node"], [3])
    assert diagnosis_of(analysis) == diagnosis
    assert f"{key} {value} against {SOUND[key]}" in reason(analysis, 3)
    assert analysis.verdicts[3].differences == [OddKey(key, str(value), str(SOUND[key]))]


def test_the_memory_that_firmware_keeps_is_no_difference():
    assert given(with_fault({"memory_size": "255GiB"}, loss=0), "watch") == []


@pytest.mark.parametrize(("per_day", "watched"), [(0, []), (200, [3])])
def test_errors_count_when_they_mount_and_not_when_they_are_old(per_day, watched):
    def keys(node, day):
        return {"memory_errors": (5000 + per_day * int(day)) * (node == 3)}

    analysis = analyzed(daily(24, 20, keys=keys))
    assert given(analysis, "watch") == watched
    assert diagnosis_of(analysis) == ("memory-errors" if watched else None)


def test_nodes_that_slow_down_together_in_a_rack_are_one_finding():
    made = fleet(size=64, days=30)
    made.label("rack", "r1")
    made.label("rack", "r2", made.rows(range(16, 32)))
    causes = Causes(made)
    causes.hot_rack(range(16, 32), -0.08, -0.25, 20)
    causes.record()
    (finding,) = found(made, [TRIAD, DGEMM])
    assert (finding.kind, finding.diagnosis, finding.rack) == ("slow-group", "cooling", "r2")
    assert len(finding.nodes) == 16


def test_nodes_that_slow_down_weeks_apart_stay_findings_of_their_own():
    def faulty(node, day):
        return day > {3: 8, 9: 20, 15: 32}.get(node, np.inf)

    rows = daily(
        24,
        44,
        lambda n, d: -0.2 * faulty(n, d),
        lambda n, d: {"temperature": 70 + 25 * faulty(n, d)},
    )
    assert [(f.kind, f.diagnosis) for f in analyzed(rows).findings] == [
        ("slow-node", "cooling")
    ] * 3


def test_a_sensor_series_under_any_name_is_evidence():
    rows = daily(24, 20, lambda node, day: -0.2 * (node == 3 and day > 10))
    for one in list(rows):
        hot = one.node == "n3" and one.value < 2.7e11
        sensor = {"benchmark": "bmc", "metric": "t", "unit": "degC", "better": "neither"}
        rows.append(
            Measurement("m", one.node, one.time, value=70 + 20 * hot, tags={}, context={}, **sensor)
        )
    assert diagnosis_of(analyzed(rows)) == "cooling"


def test_one_disturbed_run_does_not_hide_that_a_node_is_unlike_its_class():
    rows = daily(
        12,
        8,
        lambda node, day: -0.3 * (node == 3 and day > 7),
        lambda node, _: {"huge_pages": "never" if node == 3 else "always"},
    )
    analysis = analyzed(rows)
    assert sorted(kinds(analysis)) == ["odd-node", "suspect-node"]
    assert (diagnosis_of(analysis), analysis.verdicts[3].retest) == ("configuration", True)
