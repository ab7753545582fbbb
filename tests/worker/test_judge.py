import random
from dataclasses import fields

import pydantic_core
import pytest
from sqlalchemy import func, select

from nodegauge import formats
from nodegauge.analysis import windows
from nodegauge.analysis.analyze import analyze
from nodegauge.model.finding import Finding
from nodegauge.model.measurement import Hints
from nodegauge.simulator.network import Pairs, Probe
from nodegauge.store import evidence, examinations, names, standings
from nodegauge.store.tables.measurements import changes
from tests.analysis.fleets import CALM, DGEMM, TRIAD, fleet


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
    monkeypatch.setattr(windows, "RESULTS_PER_UNIT", 12)


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize("order", ["forward", "backward", "shuffled"])
def test_the_server_reaches_the_findings_of_analyze_in_any_order(api, order):
    made = fleet(size=24, days=100)
    made.slow(1, -0.04, since=10, cause=("bios", "2"))
    made.slow(2, -0.2, since=30, until=70)
    made.suspect(3, -0.3)
    made.change(-0.05, 55, cause=("kernel", "6"))
    made.measure([TRIAD, DGEMM])
    pairs = Pairs(made.machine, sweeps=10, peers=2, noise=CALM)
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
