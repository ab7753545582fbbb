"""Real fleets, against what their sources or their numbers say of them."""

import json
from datetime import UTC, date, datetime, timedelta
from functools import cache

import polars as pl
import pytest

from nodegauge import formats
from nodegauge.analysis.analyze import analyze, replay_table
from nodegauge.model.measurement import Hints
from tests.analysis.fleets import findings_of
from tests.programs import corpus

pytestmark = pytest.mark.corpus

COOLING_FAULT = ["dahu-13", "dahu-14", "dahu-15", "dahu-16"]


@cache
def table(name):
    return formats.parse((corpus() / "fleets" / f"{name}.csv").read_bytes(), Hints()).table


def before(name, *day):
    return findings_of(table(name).filter(pl.col("time") < datetime(*day, tzinfo=UTC)))


def of_kind(findings, kind):
    return [finding for finding in findings if finding.kind == kind]


def nodes(findings):
    return sorted(node for finding in findings for node in finding.nodes)


def test_dahus_cooling_fault_is_exactly_four_slow_nodes():
    findings = before("dahu-dgemm", 2019, 11, 27)
    assert nodes(of_kind(findings, "slow-node")) == nodes(findings) == COOLING_FAULT
    assert {finding.until for finding in findings} == {None}


def test_dahus_findings_end_with_the_repair():
    findings = findings_of(table("dahu-dgemm"))
    assert nodes(findings) == COOLING_FAULT
    assert {finding.until and finding.until.date() for finding in findings} == {date(2019, 11, 27)}


def test_dahu_26_is_the_one_slow_node_after_the_bios_update():
    (finding,) = before("dahu-sensors", 2020, 5, 18)
    assert (finding.kind, finding.nodes, finding.until) == ("slow-node", ["dahu-26"], None)
    assert finding.since.date() == date(2020, 4, 2)


def test_dahus_sensors_tell_its_cooling_fault_from_its_low_clock():
    findings = findings_of(pl.concat([table("dahu-dgemm"), table("dahu-sensors")]))
    said = {tuple(one.nodes): one.diagnosis for one in findings if one.kind != "change"}
    assert said[tuple(COOLING_FAULT)] == "cooling"
    assert said["dahu-26",] in ("clock", "power-cap")


def test_dahus_two_updates_are_changes_and_its_one_run_faults_confirm_no_node():
    findings = findings_of(table("dahu-sensors"))
    assert nodes(of_kind(findings, "slow-node")) == ["dahu-26"]
    changes = {finding.since.date(): finding.effect for finding in of_kind(findings, "change")}
    (bios,) = (day for day in changes if abs(day - date(2020, 12, 15)) <= timedelta(days=1))
    assert changes[bios] == pytest.approx(0.007, abs=0.002)
    assert changes[date(2021, 3, 1)] == pytest.approx(-0.21, abs=0.01)
    assert len(changes) <= 5


@pytest.mark.parametrize("alone", [True, False])
def test_taccs_slow_gpus_are_named(alone):
    rows = table("tacc-gpu")
    findings = findings_of(rows.filter(benchmark="sgemm") if alone else rows)
    findings = [f for f in findings if any(one.benchmark == "sgemm" for one in f.evidence)]
    parts = {finding.nodes[0]: finding.parts for finding in of_kind(findings, "slow-node")}
    assert "device GPU-8bd5126e" in parts["c008-011"]
    assert "device GPU-01f6142b" in parts["c005-010"]
    assert len(findings) <= 4


def test_the_pair_sweeps_accuse_nobody():
    assert findings_of(table("stackhpc-pairs")) == []


@pytest.mark.parametrize(
    ("machine", "benchmark", "tags", "first", "last", "effect"),
    [
        ("cori", "hacc", {"operation": "write"}, (3, 21), (3, 25), 214 / 331 - 1),
        ("cori", "hacc", {"operation": "write"}, (8, 8), (8, 11), 366 / 214 - 1),
        ("cori", "vpic", {"operation": "write"}, (3, 21), (3, 25), 50 / 22 - 1),
        ("cori", "vpic", {"operation": "write"}, (8, 8), (8, 11), 23 / 50 - 1),
        ("cori", "ior", {"operation": "read", "access": "shared"}, (8, 8), (8, 11), 10 / 71 - 1),
        *(
            ("edison", "ior", {"operation": "read", "file_system": name}, (7, 10), (8, 4), -0.86)
            for name in ("scratch1", "scratch2", "scratch3")
        ),
    ],
)
def test_the_steps_of_nersc_file_systems_are_found(machine, benchmark, tags, first, last, effect):
    effects = [
        one.effect
        for finding in of_kind(io_findings(), "change")
        if finding.machine == machine
        if date(2017, *first) <= finding.since.date() <= date(2017, *last)
        for one in finding.evidence
        if one.benchmark == benchmark and tags.items() <= one.tags.items()
    ]
    assert any(1 + found == pytest.approx(1 + effect, rel=0.15) for found in effects)


@cache
def io_findings():
    return findings_of(table("tokio-io"))


def test_a_year_of_forty_io_series_gives_findings_that_a_person_would_read():
    assert len(io_findings()) <= 60


def test_azure_is_no_flood():
    short = findings_of(table("azure-short"))
    assert {finding.kind for finding in short} == {"suspect-node"}
    assert len(short) <= 30
    assert len(findings_of(table("azure-long"))) <= 6


def test_superbenchs_broken_nodes_come_first_and_the_loopbacks_tail_drains_nobody():
    theirs = json.loads((corpus() / "fleets" / "superbench-a100-verdicts.json").read_text())
    broken = {node for node, said in theirs.items() if (said["worst"] or 0) < -0.2}
    (analysis,) = analyze(table("superbench-a100"))
    given = {one.node: one.verdict for one in analysis.verdicts}
    assert len(broken) == 21
    assert {given[node] for node in broken} <= {"watch", "drain"}
    assert {node for node, verdict in given.items() if verdict == "drain"} <= broken
    assert set(analysis.findings[0].nodes) <= broken
    parts = {f.nodes[0]: f.parts for f in analysis.findings if len(f.nodes) == 1}
    assert parts["turin717700001H"] == ["device 4", "device 5"]
    assert parts["turin9344000030"] == ["device 7"]


@pytest.mark.parametrize("name", ["azure-cpu-westus2", "starpu-spotrf"])
def test_wandering_levels_leave_no_slow_node_open(name):
    assert all(finding.until for finding in of_kind(findings_of(table(name)), "slow-node"))


def test_starpus_fall_of_2019_is_found():
    changes = of_kind(findings_of(table("starpu-spotrf")), "change")
    assert any(one.since.year == 2019 and one.effect < -0.1 for one in changes)


def test_replayed_dahu_drains_its_worst_node_and_none_of_its_one_run_faults():
    drains = replay_table(pl.concat([table("dahu-dgemm"), table("dahu-sensors")])).drains
    assert "dahu-15" in {one.node for one in drains} <= set(COOLING_FAULT)
    assert max(one.until for one in drains).date() <= date(2019, 11, 27)


@pytest.mark.parametrize(
    ("name", "day", "faulty"),
    [("dahu-dgemm", (2019, 10, 24), COOLING_FAULT), ("dahu-sensors", (2020, 4, 10), ["dahu-26"])],
)
def test_dahus_lasting_faults_are_watched_within_days(name, day, faulty):
    (analysis,) = analyze(table(name).filter(pl.col("time") < datetime(*day, tzinfo=UTC)))
    assert [one.node for one in analysis.verdicts if one.verdict != "good"] == faulty


def test_coris_file_system_has_spells_on_the_first_of_a_month():
    spells = [one for one in of_kind(io_findings(), "contention") if one.machine == "cori"]
    firsts = [one for one in spells if one.since.day == 1]
    assert len(firsts) >= 5 and {one.recurs for one in firsts} == {"on the 1st of a month"}
