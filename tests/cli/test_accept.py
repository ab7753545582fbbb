import json

import pytest

from tests.acceptance.results import as_csv, fleet, row
from tests.manual import blocks, run
from tests.processes import nodegauge
from tests.programs import ROOT

TERMS = """machine: m
nodes: n[1-5]
clauses:
  - {benchmark: stream, metric: triad, tags: {memory_mode: flat}, at_least: 440 GB/s}
  - {benchmark: stream, metric: triad, spread_at_most: 30%, nodes: "n[1-4]"}
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "contract.yaml").write_text(TERMS)
    (tmp_path / "a.csv").write_bytes(as_csv(fleet([450, 400, 451, 449], memory_mode="flat")))
    return tmp_path / "contract.yaml", tmp_path / "a.csv"


def clauses(done):
    answer = json.loads(done.stdout)
    return [(one["passed"], one["failing"], one["unmeasured"]) for one in answer["clauses"]]


def test_the_exit_status_tells_a_pass_from_a_failure_and_from_faulty_terms(files, tmp_path):
    done = nodegauge("accept", *files, "--json", "--report", tmp_path / "out.html")
    assert (done.returncode, clauses(done)) == (1, [(False, ["n2"], ["n5"]), (True, [], [])])
    assert "m does not meet 1 of 2 clauses" in (tmp_path / "out.html").read_text()

    # Results without a machine are those of the terms.
    files[1].write_text(files[1].read_text().replace("\nm,", "\n,"))
    done = nodegauge("accept", *files, "--nodes", "n1,n3")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "PASS: m meets all 2 clauses.")

    files[0].write_text(TERMS.replace("flat", "cache"))
    done = nodegauge("accept", *files, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "tags: {memory_mode: flat}" in done.stderr


def test_with_no_file_it_asks_the_server_where_terms_can_be_drafted_and_stored(files, service):
    service.client.upload(files[1].read_bytes())
    server = {"NODEGAUGE_SERVER": service.url, "NODEGAUGE_TOKEN": service.token}
    done = nodegauge("accept", files[0], "--json", **server)
    assert (done.returncode, clauses(done)) == (1, [(False, ["n2"], ["n5"]), (True, [], [])])

    drafted = nodegauge("accept", "--draft", "--machine", "m", **server).stdout
    assert drafted == nodegauge("accept", "--draft", files[1]).stdout
    files[0].write_text(drafted)
    assert nodegauge("terms", "apply", files[0], **server).returncode == 0
    assert clauses(nodegauge("accept", "contract", "--json", **server)) == [(False, ["n2"], [])]
    assert "at_least: 422 GB/s" in nodegauge("terms", "show", "contract", **server).stdout
    nodegauge("terms", "delete", "contract", **server)
    assert nodegauge("terms", "list", **server).stdout == "There are none.\n"


def test_the_manuals_example_runs_as_written(tmp_path):
    page = ROOT / "docs/acceptance.md"
    (tmp_path / "contract.yaml").write_text(*blocks(page, "yaml"))
    nodes = [f"nid{number:05}" for number in range(1, 129)]
    rows = [row(node, 450, machine="theta", memory_mode="flat") for node in nodes]
    latency = {"benchmark": "memory-latency", "metric": "latency", "unit": "ns", "value": 140}
    (tmp_path / "results.csv").write_bytes(as_csv(rows + [one | latency for one in rows]))
    assert run(*blocks(page), tmp_path).startswith("PASS: theta meets all 3 clauses.")
