import math
from datetime import UTC, datetime, timedelta

import pydantic_core
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.findings.scoring import score, table_of, usual_gap
from nodegauge import formats
from nodegauge.analysis.analyze import analyze
from nodegauge.model.kinds import KINDS
from nodegauge.model.measurement import Hints, Measurement
from nodegauge.model.measurements_table import to_table
from nodegauge.simulator.demo import demo_machines, demo_tables
from nodegauge.simulator.scenarios import END, SCENARIOS, simulate
from tests.analysis.coverage import without_own_tests
from tests.analysis.fleets import findings_of, fleet, measured


def test_the_demo_shows_every_kind_and_all_that_was_planted():
    kinds = set()
    for machine in demo_machines(datetime(2026, 5, 17, 9, 30, tzinfo=UTC)):
        findings = findings_of(table_of(machine))
        result = score(machine.planted, findings, timedelta(days=5))
        assert (result.missed, result.false) == ([], [])
        assert {finding.origin for finding in findings} == {"simulated"}
        kinds |= {finding.kind for finding in findings}
    assert without_own_tests(KINDS.keys() - kinds) == []


def test_the_demos_spells_have_their_culprits():
    cluster = demo_machines(END)[0]
    (analysis,) = analyze(table_of(cluster), jobs=formats.parse(cluster.jobs, Hints()).jobs)
    spells = [one for one in analysis.findings if one.kind == "contention"]
    best = [(one.suspects[0].job.name, one.suspects[0].named) for one in spells]
    assert best.count(("fft3d", True)) == 3 and ("checkpoint", False) in best


def test_the_demo_is_the_same_for_the_same_moment():
    assert demo_tables(END) == demo_tables(END)


def test_nine_in_ten_planted_faults_are_found_in_every_kind_of_scenario():
    results = []
    for name in SCENARIOS:
        machine = simulate(name, seed=2)
        table = table_of(machine)
        results.append(score(machine.planted, findings_of(table), usual_gap(table)))
    found, missed = (sum(len(getattr(r, what)) for r in results) for what in ("found", "missed"))
    assert found >= 9 * missed
    assert sum(len(result.false) for result in results) <= 1


def test_neither_the_order_of_rows_nor_the_machines_name_matters():
    made = fleet(uneven=True)
    made.slow(3, -0.1, since=12)
    made.change(-0.03, 20, cause=("kernel", "6"))
    table = measured(made)
    expected = repr(findings_of(table))
    assert "slow-node" in expected
    assert repr(findings_of(table.sample(fraction=1, shuffle=True, seed=1))) == expected
    renamed = findings_of(table.with_columns(table["machine"].replace("m", "dahu")))
    assert repr(renamed).replace("dahu", "m") == expected


@st.composite
def odd_tables(draw):
    """Few distinct values of everything, so that ties, constants and empty groups abound."""

    def some(values):
        return st.sampled_from(draw(st.lists(values, min_size=1, max_size=12)))

    nodes = some(st.sampled_from([None, "n[1-2]", *(f"n{at}" for at in range(12))]))
    values = some(st.sampled_from([0, -1, 1e-300, 1e300, 0.5, 0.9, 1, 1.001, 1.01, 2]))
    hours = draw(st.sampled_from([st.none(), st.integers(0, 3), st.integers(0, 3000)]))
    context = {
        "peer": st.sampled_from(["n0", "n1", "n2", "n3", 'a"b']),
        "switch": st.sampled_from("ab"),
        "socket": st.sampled_from("01"),
        "boot_id": st.sampled_from("abc"),
        "uptime": st.sampled_from(["0", "1e400", "soon", "50", "90000", "900000"]),
        "bios": st.sampled_from("12"),
    }
    keys = draw(st.sets(st.sampled_from(sorted(context)), max_size=3))
    contexts = st.fixed_dictionaries({key: context[key] for key in sorted(keys)})
    rows = draw(st.lists(st.tuples(nodes, hours, values, contexts), min_size=12, max_size=60))
    benchmark = draw(st.sampled_from(["stream", "canary", "os-noise", "other"]))
    unit, better = draw(st.sampled_from([("B/s", "higher"), ("s", "lower"), ("1", "lower")]))
    tags = draw(st.sampled_from([{}, {"memory_mode": "cache"}]))
    return to_table(
        Measurement("m", node, time, benchmark, "x", value, unit, better, tags, around)
        for node, hour, value, around in rows
        for time in [None if hour is None else END + timedelta(hours=hour)]
    )


@settings(max_examples=150)
@given(odd_tables())
def test_any_table_gives_well_formed_findings(table):
    (conclusion,) = analyze(table)
    assert b"NaN" not in pydantic_core.to_json(conclusion)
    for finding in conclusion.findings:
        assert -1 <= finding.effect < math.inf
        assert finding.until is None or finding.since <= finding.until
