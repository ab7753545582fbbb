import json
import time

import pytest

from nodegauge_collect.schedulers.interface import NodeReport, Request, Submission
from nodegauge_collect.schedulers.pbs import Pbs
from tests.slurm_bed import eventually

HOSTS = """\
a1
     state = free
     queue = knl
     current_aoe = flat
     resources_available.aoe = flat,cache
     resources_available.switch = leaf3,spine1

a2
     state = free
     jobs = 17.server/0, 17.server/1
     resources_available.switch = <various>

a3
     state = state-unknown,down,offline
     comment = node down: communication closed

a4
     state = resv-exclusive
     resv = R12.server, R14.server

a5
     state = offline,job-busy
     comment = disk = bad

"""


def test_hosts_are_read_from_the_long_format(pbs_commands, tmp_path):
    (pbs_commands / "pbsnodes").write_text(f"#!/bin/sh\ncat <<'END'\n{HOSTS}END\n")
    nodes = Pbs(Submission(), str(tmp_path)).nodes()
    assert nodes[0] == NodeReport("a1", "idle", None, ["knl"], ["flat", "cache"], ["flat"], "leaf3")
    assert [(node.state, node.reason, node.switch) for node in nodes[1:]] == [
        ("busy", None, None),
        ("down", "node down: communication closed", None),
        ("reserved", None, None),
        ("drained", "disk = bad", None),
    ]
    inside = Pbs(Submission(reservation="R14"), str(tmp_path)).nodes()
    assert [node.name for node in inside if node.state == "idle"] == ["a4"]


def test_a_job_asks_for_whole_hosts_on_the_sites_terms(pbs_commands, tmp_path):
    (tmp_path / "job.sh").touch()
    request = Request("nodegauge-1", str(tmp_path / "job.sh"), ["p1", "p2"], 90, feature="flat")
    job = Pbs(Submission(account="ops", partition="debug"), str(tmp_path)).submit(request)
    argv = " ".join(json.loads((pbs_commands / "state.json").read_text())["jobs"][job]["argv"])
    whole = "ncpus=4:mem=8123456kb:mpiprocs=4:aoe=flat"
    assert f"-l select=1:host=p1:{whole}+1:host=p2:{whole} " in argv
    assert "-l walltime=01:30:00 -q debug -A ops " in argv


def test_a_node_with_a_fully_qualified_name_is_asked_for_by_its_host_resource(
    pbs_commands, tmp_path
):
    name = "x3001.hsn.example.org"
    (pbs_commands / "state.json").write_text(
        json.dumps({"count": 0, "jobs": {}, "hosts": {name: {}}})
    )
    pbs, script = Pbs(Submission(), str(tmp_path)), tmp_path / "job.sh"
    script.write_text(f"for _ in $(seq 600); do [ -e {tmp_path}/go ] || sleep 0.1; done")
    pbs.submit(Request("nodegauge-1", str(script), [name], 5))
    [entry] = pbs.jobs()
    (tmp_path / "go").touch()
    assert (entry.state, entry.nodes) == ("running", [name])


@pytest.mark.parametrize("has_history", [True, False])
def test_everybodys_jobs_are_listed_and_the_history_tells_their_ends(
    pbs_commands, tmp_path, monkeypatch, has_history
):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    if not has_history:
        (pbs_commands / "no-history").touch()
    pbs, script = Pbs(Submission(), str(tmp_path)), tmp_path / "job.sh"
    script.write_text(f"for _ in $(seq 600); do [ -e {tmp_path}/go ] || sleep 0.1; done")
    key = pbs.submit(Request("climate", str(script), ["p1", "p2"], 5))
    [job] = pbs.started_jobs()
    assert job[2:] == (None, "p[1-2]", "RUNNING", "workq", "climate", "ada", "1")
    assert abs(job.start - time.time()) < 3600

    (tmp_path / "go").touch()
    eventually(lambda: not pbs.started_jobs())
    ended = pbs.accounted_jobs(0, [key])
    if has_history:
        assert [(one.id, one.state, one.end >= job.start) for one in ended] == [
            (key, "COMPLETED", True)
        ]
    else:
        assert ended is None
