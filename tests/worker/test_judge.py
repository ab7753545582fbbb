import random
from dataclasses import fields

import pydantic_core
import pytest
from sqlalchemy import func, select, text

from nodegauge import formats
from nodegauge.analysis.analyze import analyze
from nodegauge.analysis.observations import windows
from nodegauge.model.finding import Finding
from nodegauge.model.measurement import Hints
from nodegauge.simulator.network import PairSweeps, Probe
from nodegauge.store.inventory import names
from nodegauge.store.judging import evidence, examinations, standings
from nodegauge.store.tables.measurements import changes
from nodegauge_worker import judging
from tests.analysis.fleets import CALM, DGEMM, TRIAD, fleet
from tests.tables import table


def in_pieces(csv, count):
    header, *lines = csv.splitlines(keepends=True)
    size = -(-len(lines) // count)
    return [header + b"".join(lines[at : at + size]) for at in range(0, len(lines), size)]


def as_analyzed(findings):
    kept = [{field.name: one[field.name] for field in fields(Finding)} for one in findings]
    return sorted(kept, key=lambda one: one["summary"])


def offline(*files):
    (conclusion,) = analyze(formats.parse(b"".join(files), Hints()).table)
    return as_analyzed(pydantic_core.to_jsonable_python(conclusion.findings))


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(windows, "SMALLEST_BLOCK", 100)
    monkeypatch.setattr(windows, "MOST_PER_UNIT", 12)


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize("order", ["forward", "backward", "shuffled"])
def test_the_server_reaches_the_findings_of_analyze_in_any_order(api, order):
    made = fleet(size=24, days=100)
    made.slow(1, -0.04, since=10, cause=("bios", "2"))
    made.slow(2, -0.2, since=30, until=70)
    made.suspect(3, -0.3)
    made.change(-0.05, 55, cause=("kernel", "6"))
    made.measure([TRIAD, DGEMM])
    pairs = PairSweeps(made.machine, sweeps=10, peers=2, noise=CALM)
    pairs.slow_nic(7, -0.4, since=50)
    pairs.measure()
    probe = Probe(made.machine, 0.25, 4, CALM)
    probe.spell(-0.5, 40, 42)
    probe.measure("canary", [("latency", "s", 2e-6, 1)], {})
    csv = made.machine.csv()
    pieces = in_pieces(csv, 7)
    if order == "shuffled":
        random.Random(1).shuffle(pieces)
    for piece in pieces[:: -1 if order == "backward" else 1]:
        api.upload(piece)
    expected = offline(csv)
    assert len({one["kind"] for one in expected}) == 5
    assert as_analyzed(api.items("findings")) == expected
    # By the server's clock these results are old, so only what is not good can be the same.
    (analysis,) = analyze(formats.parse(csv, Hints()).table)
    troubled = [one for one in analysis.verdicts if one.verdict != "good"]
    assert api.items("verdicts", verdict="watch,drain") == pydantic_core.to_jsonable_python(
        troubled
    )


def test_results_without_a_time_are_judged_as_analyze_judges_them(api):
    header = b"machine,node,benchmark,metric,value,unit\n"
    sweeps = [
        b"".join(
            b"m,n%d,stream,triad,%f,GB/s\n" % (n, 99 + n / 9 + turn - 30 * (n == 4))
            for n in range(9)
        )
        for turn in (0, 0.1, 0.2)
    ]
    for sweep in sweeps:
        api.upload(header + sweep)
    (expected,) = offline(header, *sweeps)
    assert (expected["kind"], expected["since"]) == ("slow-node", None)
    assert as_analyzed(api.items("findings")) == [expected]


@pytest.mark.usefixtures("small_windows")
def test_new_results_make_the_judge_read_one_window_and_not_the_history(api, monkeypatch):
    made = fleet(size=10, days=400)
    made.measure([TRIAD])
    *history, latest = in_pieces(made.machine.csv(), 400)
    api.upload(history[0] + b"".join(piece.split(b"\n", 1)[1] for piece in history[1:]))
    read, dated = [], evidence.dated
    monkeypatch.setattr(evidence, "dated", lambda *query: read.append(dated(*query)) or read[-1])
    api.upload(latest)
    assert 0 < sum(rows.height for rows in read) <= 2 * 3 * 120


def test_a_finding_keeps_its_id_and_marks_from_suspect_to_repaired(api):
    made = fleet(size=12, days=20)
    made.slow(3, -0.2, since=10, until=16)
    made.measure([TRIAD])
    history = []
    for day, sweep in enumerate(in_pieces(made.machine.csv(), 20)):
        api.upload(sweep)
        findings = api.items("findings")
        if day == 10:
            api.patch(f"/api/v1/findings/{findings[0]['id']}", json={"note": "asked the vendor"})
        history += [(one["id"], one["kind"], bool(one["until"])) for one in findings]
    first = history[0][0]
    assert list(dict.fromkeys(history)) == [
        (first, "suspect-node", False),
        (first, "slow-node", False),
        (first, "slow-node", True),
    ]
    api.post("/api/v1/reprocessings", json={})
    assert [(one["id"], one["note"]) for one in api.items("findings")] == [
        (first, "asked the vendor")
    ]


def slow_fleet(api):
    made = fleet(size=12, days=20)
    made.slow(3, -0.2, since=10)
    made.measure([TRIAD])
    return api.upload(made.machine.csv())


def test_findings_follow_a_rename_and_go_with_their_upload(api):
    upload = slow_fleet(api)
    (before,) = api.items("findings")
    api.patch("/api/v1/machines", params={"machine": "m"}, json={"name": "renamed"})
    (after,) = api.items("findings", machine="renamed")
    assert (after["id"], after["machine"]) == (before["id"], "renamed")
    api.delete(f"/api/v1/uploads/{upload['id']}")
    api.work("judge")
    assert api.items("findings") == []


def test_a_machine_that_another_worker_is_judging_is_left_for_later(api):
    with api.engine.begin() as connection:
        machine_id = names.machine_ids(connection, ["m"])["m"]
    with api.engine.begin() as other_worker:
        assert examinations.claim(other_worker, machine_id) == "m"
        slow_fleet(api)
        assert api.items("findings") == []
        assert api.items("assessments")[0]["state"] == "pending"
    api.work("judge")
    assert len(api.items("findings")) == 1
    with api.engine.begin() as connection:
        assert connection.scalar(select(func.count()).where(changes.c.reader == "findings")) == 0


def test_a_slow_nodes_band_is_that_of_its_healthy_past(api):
    slow_fleet(api)
    values = [one["value"] for one in api.items("measurements", node="n0004")]
    with api.engine.begin() as connection:
        machine_id = names.machine_ids(connection, ["m"])["m"]
        (band,) = standings.bands(connection, machine_id, "n0004")
        assert standings.bands(connection, machine_id, "elsewhere") == []
    assert max(values[10:]) < band.limit < min(values[:10])
    assert band.expected == pytest.approx(values[0], rel=0.02)


@pytest.mark.usefixtures("small_windows")
def test_a_series_of_many_cores_is_read_reduced_and_keeps_its_slow_cores(api, monkeypatch):
    made = fleet(size=12, days=60, parts=("core", 32))
    made.slow(3, -0.2, since=5, part=7)
    made.measure([DGEMM])
    csv = made.machine.csv()
    *history, latest = in_pieces(csv, 60)
    api.upload(history[0] + b"".join(piece.split(b"\n", 1)[1] for piece in history[1:]))
    read, dated = [], evidence.dated
    monkeypatch.setattr(evidence, "dated", lambda *query: read.append(dated(*query)) or read[-1])
    sent = api.upload(latest)
    assert sum(rows.height for rows in read) == 12 * 32
    (finding,) = api.items("findings")
    assert (finding["parts"], finding["until"]) == (["core 7"], None)
    assert as_analyzed([finding]) == offline(csv)
    api.delete(f"/api/v1/uploads/{sent['id']}")
    api.work("judge")
    assert api.items("verdicts", node="n0001")[0]["measured_at"] < "2025-12-31"


def test_sensors_that_come_after_a_fault_still_reach_its_finding(api):
    slow_fleet(api)
    runs = api.items("measurements", since="2025-12-31")
    rows = (
        f"m,{r['node']},{r['time']},bmc,inlet,{40 if r['node'] == 'n0004' else 20},degC"
        for r in runs
    )
    api.upload(table(*rows))
    (reading,) = api.items("findings")[0]["sensors"]
    assert (reading["metric"], reading["value"], reading["peers"]) == ("inlet", 40, 20)


def test_a_new_method_judges_again_from_measurements_and_keeps_ids_and_marks(api):
    slow_fleet(api)
    marks = {"note": "ticket 7", "muted_until": "2199-01-01T00:00:00Z"}
    before = api.patch(f"/api/v1/findings/{api.items('findings')[0]['id']}", json=marks).json()
    with api.engine.begin() as connection:
        connection.execute(text("UPDATE examinations SET carry = 'x', signals = 'unreadable'"))
        connection.execute(text("UPDATE assessments SET method = method - 1"))
        connection.execute(text("DELETE FROM verdicts; DELETE FROM upload_parts"))
    api.work("judge")
    assert api.items("findings") == [before]
    assert api.items("verdicts", verdict="drain")[0]["node"] == "n0004"


def test_a_series_that_raises_holds_up_no_other_and_is_told_of_until_it_is_judged(api, monkeypatch):
    made = fleet(size=12, days=20)
    made.slow(3, -0.2, since=10)
    made.measure([TRIAD, DGEMM])
    examine = judging.examine_history

    def faulty(series, *more):
        return examine(series, *more) if series.benchmark == "stream" else 1 / 0

    with monkeypatch.context() as patch:
        patch.setattr(judging, "examine_history", faulty)
        api.upload(made.machine.csv())
    assert len(api.items("findings")[0]["evidence"]) == 1
    assert api.items("assessments")[0]["failed_series"] == ["dgemm flops"]
    api.post("/api/v1/reprocessings", json={})
    assert len(api.items("findings")[0]["evidence"]) == 2
    assert api.items("assessments")[0]["failed_series"] == []
