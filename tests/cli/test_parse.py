"""`nodegauge parse`."""

import json

from tests.formats.examples import HEADER, OUTPUTS, parsed
from tests.processes import nodegauge


def test_json_has_the_contracts_shape_and_can_be_read_again(tmp_path):
    (tmp_path / "job.out").write_bytes(OUTPUTS["hpl"])
    done = nodegauge("parse", tmp_path / "job.out", "--json", "--machine", "é", "--tag", "job=7")
    answer = json.loads(done.stdout)
    assert (answer["format"], answer["warnings"]) == ("hpl", [])
    first = answer["measurements"][0]
    assert first.pop("tags")["ranks"] == "8"
    assert first == {
        "machine": "é", "node": None, "time": "2026-03-02T10:00:00Z", "benchmark": "hpl",
        "metric": "flops", "value": 853.43e9, "unit": "flop/s", "better": "higher", "spread": None,
        "repetitions": None, "context": {"job": "7", "version": "2.3"},
        "resource": "processor", "quantity": "speed",
    }  # fmt: skip
    original = parsed(OUTPUTS["hpl"], machine="é", keys={"job": "7"})
    assert parsed(done.stdout).table.equals(original.table)


def test_the_table_is_for_people_and_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "t").write_text(
        f"{HEADER},x\nstream,triad,344000,MB/s,\x1b[2J\nstream,triad,?,s,\n"
    )
    done = nodegauge("parse", tmp_path / "t")
    assert done.stdout.splitlines()[1].split() == ["stream", "triad", "344", "GB/s", "x=?[2J"]
    assert done.stderr.startswith("warning: line 3 was left out")


def test_a_refused_or_missing_file_gives_status_2_and_one_line(tmp_path):
    (tmp_path / "notes").write_text("hello\n")
    for name, reason in (("notes", "format is not known"), ("none", "No such file")):
        done = nodegauge("parse", tmp_path / name, "--json")
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert reason in done.stderr
