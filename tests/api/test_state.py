"""A node's state and sensors, from the upload to the routes."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from nodegauge.simulator.causes import SIMULATED, Causes
from tests.analysis.fleets import DGEMM, TRIAD, fleet
from tests.worker.test_judge import as_analyzed, in_pieces, offline

START = datetime(2026, 3, 2, tzinfo=UTC)
HEADER = "machine,node,time,benchmark,metric,value,unit,socket,cores,governor,temperature"


def rows(in_context):
    """n3 runs hot from day 6, on its second socket."""
    for node in range(9):
        for day in range(12):
            for socket in (0, 1):
                degrees = 90 if (node, socket) == (3, 1) and day >= 6 else 60 + node + socket
                run = f"m,n{node},{(START + timedelta(days=day)).isoformat()}"
                state = f"{socket},64,performance"
                yield f"{run},dgemm,flops,2,Tflop/s,{state},{degrees if in_context else ''}"
                if not in_context:
                    yield f"{run},bmc,temperature,{degrees},degC,{state},"


def upload(api, in_context=True):
    api.upload("\n".join([HEADER, *rows(in_context)]).encode())


@pytest.mark.parametrize("in_context", [True, False])
def test_sensors_come_beside_a_series_with_the_fleets_median(api, in_context):
    upload(api, in_context)
    (sensor,) = api.items("statistics/sensors", machine="m", benchmark="dgemm", node="n3")
    assert (sensor["name"], sensor["unit"]) == ("temperature", "degC")
    assert [value for _, value in sensor["node"]] == [64] * 6 + [90] * 6
    assert len(sensor["fleet"]) == 12
    assert [value for _, value in sensor["fleet"]] == [65] * 6 + [66] * 6
    assert api.items("statistics/sensors", machine="m", benchmark="dgemm", node="absent") == []


def test_state_is_stored_once_and_served_with_every_run(api):
    upload(api)
    with api.engine.connect() as db:
        assert db.scalars(text("SELECT keys FROM states")).all() == [
            {"cores": "64", "governor": "performance"}
        ]
        assert db.scalar(text("SELECT count(*) FROM runs WHERE context ? 'governor'")) == 0
    served = [*api.items("runs", limit=500), *api.items("measurements")]
    assert {one["context"]["governor"] for one in served} == {"performance"}


def test_the_server_diagnoses_as_analyze_does(api):
    made = fleet(size=40, days=24)
    causes = Causes(made)
    planted = [name for name in SIMULATED if name != "link-degraded"]
    for node, name in enumerate(planted):
        causes.slow(4 * node, name, -0.1 - 0.02 * node, 6 + node)
    causes.odd(39, "link-degraded", 15)
    causes.record()
    made.measure([TRIAD, DGEMM])
    csv = made.machine.csv()
    for piece in in_pieces(csv, 3):
        api.upload(piece)
    expected = offline(csv)
    assert {one["diagnosis"] for one in expected} == set(SIMULATED)
    assert as_analyzed(api.items("findings")) == expected
