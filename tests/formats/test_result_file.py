"""The collector's result file, and the output of a command that it wrapped."""

import json
from datetime import UTC, datetime

import pytest

from nodegauge.model.errors import Refused
from nodegauge.model.measurement import Measurement
from tests.formats.examples import output, parsed, rows

TRIAD = {"metric": "triad", "value": 3.4e11, "unit": "B/s"}
ENVELOPE = {
    "format": "nodegauge-result",
    "version": 1,
    "machine": "theta",
    "node": "nid7",
    "time": "2026-03-01T04:00:00Z",
    "tags": {"memory_mode": "Cache"},
    "context": {"bios": "2.1", "busy": True},
}
WHEN = datetime(2026, 3, 1, 4, tzinfo=UTC)


def result_file(*measurements, kernels=(), **fields):
    stream = {"name": "stream", "status": "ok", "measurements": measurements or [TRIAD]}
    return json.dumps(ENVELOPE | {"kernels": [stream, *kernels]} | fields, indent=1)


def wrapped(text=None, **fields):
    command = {
        "benchmark": "job",
        "exit_status": 0,
        "seconds": 12.5,
        "output": text or output("hpl"),
    }
    return json.dumps(ENVELOPE | {"command": command | fields}, indent=1)


def test_a_measurement_inherits_from_the_file_and_hints_fill_the_rest():
    content = result_file(
        TRIAD | {"spread": 0.004, "repetitions": 12, "tags": {"threads": 63}}, news=1
    )
    assert rows(content, machine="other", keys={"memory_mode": "flat", "rack": "r1"}) == [
        Measurement(
            "theta",
            "nid7",
            WHEN,
            "stream",
            "triad",
            3.4e11,
            "B/s",
            "higher",
            {"memory_mode": "cache", "threads": "63"},
            {"bios": "2.1", "busy": "true", "rack": "r1"},
            0.004,
            12,
        )
    ]


def test_a_measurement_may_be_about_other_nodes():
    (one,) = rows(
        result_file(TRIAD | {"benchmark": "pairs", "node": "n2,n1", "context": {"bios": ""}})
    )
    assert (one.benchmark, one.node, one.context) == ("pairs", "n[1-2]", {"busy": "true"})


def test_a_kernel_that_is_not_ok_is_a_warning_and_a_failed_one_no_result():
    reading = parsed(
        result_file(
            kernels=[
                {"name": "offload", "status": "skipped", "reason": "no device"},
                {
                    "name": "dgemm",
                    "status": "failed",
                    "reason": "wrong sum",
                    "measurements": [TRIAD],
                },
                {"name": "ring", "status": "timeout", "measurements": [TRIAD]},
            ]
        )
    )
    assert reading.table["benchmark"].to_list() == ["stream", "ring"]
    assert reading.warnings == [
        "offload was skipped: no device",
        "dgemm failed: wrong sum",
        "ring ran out of time",
    ]


@pytest.mark.parametrize("value", [None, float("nan"), float("inf")])
def test_a_value_that_is_no_number_is_left_out_with_a_warning(value):
    reading = parsed(result_file(TRIAD, TRIAD | {"value": value}))
    assert reading.count == 1
    assert "not a finite number" in reading.warnings[0]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (result_file(version=2), "has version 2.*upgrade nodegauge"),
        (
            result_file({"metric": "triad", "unit": "s"}),
            "damaged at 'kernels.0.measurements.0.value'",
        ),
        (result_file()[:-20], "broken or cut off"),
        (result_file(time="9999-01-01"), "outside 1970 to 2200"),
        (result_file(node="n[1-999999]"), "limit of 200,000 nodes"),
        (result_file(tags={f"k{n}": "v" for n in range(129)}), "the limit is 128"),
        (result_file()[:-1] + ',"x":' + "[" * 70 + "]" * 70 + "}", "limit of 64 levels"),
        (result_file()[:-1] + ',"x":' + "[" * 100_000, "limit of 64 levels"),
    ],
    ids=range(8),
)
def test_a_faulty_file_is_refused_with_its_cause(content, reason):
    with pytest.raises(Refused, match=reason):
        parsed(content)


def test_result_files_joined_by_cat_are_all_read():
    assert parsed(result_file() + "\n" + result_file()).count == 2


def test_wrapped_output_is_read_in_the_collectors_circumstances():
    *own, timed = rows(wrapped())
    assert (timed.benchmark, timed.metric, timed.value) == ("job", "wall_time", 12.5)
    assert len(own) == 4
    for one in own:
        assert (one.machine, one.node, one.time, one.benchmark) == ("theta", "nid7", WHEN, "hpl")
        assert (one.tags["memory_mode"], one.context["bios"]) == ("cache", "2.1")


def test_output_in_no_known_format_still_gives_the_wall_time():
    reading = parsed(wrapped("hello\n"))
    assert (reading.table["metric"].to_list(), reading.warnings) == (["wall_time"], [])
    assert parsed(wrapped("hello\n", format="osu")).warnings == [
        "output: the file holds no output of osu"
    ]


def test_a_failed_command_gives_no_result():
    with pytest.raises(Refused, match="job gave no result"):
        parsed(wrapped(exit_status=1))
