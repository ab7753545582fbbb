"""Everybody's jobs, from a real Slurm through the agent to the real API."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.agent.cycle import AgentCycle
from nodegauge_collect.agent.workdir import WorkDir
from nodegauge_collect.process import Stop
from tests.collect.agent.test_cycle import InProcess
from tests.slurm_bed import eventually, slurm_bed

ODD = "a|b\n9|9|x|main|RUNNING|1|2|n1|forged"


@pytest.fixture(scope="module", params=["queue", "accounting"])
def any_bed(request):
    with slurm_bed(accounting=request.param == "accounting") as bed:
        yield bed


@pytest.fixture
def new_agent(any_bed, api, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", any_bed.environment["SLURM_CONF"])
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    yield lambda **settings: AgentCycle(
        InProcess(api), "m", "slurm", WorkDir(tmp_path / "work"), AgentConfig(**settings), Stop()
    )
    any_bed.reset()


def submit(bed, *flags, command="true"):
    return bed.run("sbatch", "--parsable", "-o", "/dev/null", *flags, "--wrap", command)


def test_a_job_that_never_heard_of_us_is_recorded_and_explained(any_bed, new_agent, api, tmp_path):
    agent = new_agent()

    def recorded():
        agent.look()
        return {job["id"]: job for job in api.items("jobs")}

    long = submit(any_bed, "-w", "n[1-2]", "-N2", "-J", "climate", command="sleep 900")
    array = submit(any_bed, "-w", "n3", "--array=4-5", "-J", ODD)
    eventually(lambda: recorded().get(f"{array}_5", {}).get("end") and long in recorded())
    jobs = recorded()
    assert set(jobs) == {long, f"{array}_4", f"{array}_5"}
    wanted = {
        "name": "climate",
        "user": "root",
        "partition": "main",
        "nodes": "n[1-2]",
        "end": None,
    }
    assert jobs[long].items() >= (wanted | {"state": "RUNNING", "size": 2}).items()
    age = datetime.now(UTC) - datetime.fromisoformat(jobs[long]["start"])
    assert timedelta() <= age < timedelta(hours=1)
    state = json.loads((tmp_path / "work" / "workload.json").read_text())
    assert ("accounted" in state) == any_bed.accounting

    any_bed.run("scancel", long)
    eventually(lambda: recorded()[long]["state"] == "CANCELLED")
    answer = api.get("/api/v1/explanation", params={"job": long}).json()
    assert (answer["machine"], answer["nodes"]) == ("m", ["n1", "n2"])
    assert [(one["nodes"], one["verdict"]) for one in answer["not_good"]] == [("n[1-2]", "unknown")]
    assert answer["switches"] == [{"name": "left", "state": "unknown", "effect": None}]
    assert f"{array}_5" in [one["job"]["id"] for one in answer["neighbours"]]

    # Slurm's own files describe the same runs, so importing them adds none.
    before = recorded()
    any_bed.environment["TZ"] = "America/Denver"
    files = [((any_bed.folder / "completed.log").read_bytes(), time_zone_of_this_host())]
    if any_bed.accounting:
        listed = any_bed.run("sacct", "-aP", "-o", "JobID,JobName,State,Start,End,NodeList")
        files.append((listed.encode(), "America/Denver"))
    for content, zone in files:
        assert api.upload(content, machine="m", tag=f"time_zone={zone}")["jobs"] >= 1
    runs = [(job["id"], job["start"]) for job in api.items("jobs")]
    assert runs == [(job["id"], job["start"]) for job in before.values()]


def time_zone_of_this_host():
    return os.path.realpath("/etc/localtime").partition("zoneinfo/")[2] or "UTC"


def test_either_side_can_switch_recording_off(any_bed, new_agent, api):
    any_bed.occupy("n1")
    new_agent(record_jobs=False).look()
    api.patch("/api/v1/job-settings", params={"machine": "m"}, json={"recording": False})
    new_agent().look()
    assert api.items("jobs") == []


def test_a_node_is_reported_with_its_whole_path(any_bed, new_agent):
    paths = {node.name: tuple(node.switch_path) for node in new_agent().scheduler.nodes()}
    assert (paths["n1"], paths["n4"]) == (("top", "left"), ("top", "right"))
