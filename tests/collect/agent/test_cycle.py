"""The agent's own code against the real API, one look at a time."""

import gzip
import json
import os
import stat
from datetime import timedelta
from pathlib import Path

import pytest

from nodegauge_collect.agent import following
from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.agent.cycle import AgentCycle
from nodegauge_collect.agent.workdir import JobFolder, WorkDir
from nodegauge_collect.process import Stop
from nodegauge_collect.schedulers.interface import SchedulerError
from tests.collect import running
from tests.slurm_bed import eventually
from tests.stand_in_agent import start_campaign
from tests.tables import table, triad

ODD = "a'b\" $(touch hacked) `touch hacked`; --help %j é"


class Killed(BaseException):
    pass


class InProcess:
    url = "http://127.0.0.1:1"

    def __init__(self, api):
        self.api = api

    def request(self, method, path, body):
        response = self.api.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, path):
        return self.api.upload(Path(path).read_bytes())


@pytest.fixture
def new_agent(api, tmp_path, stand_in):
    def new_agent(scheduler="local", machine="m", folder="work", **settings):
        config = AgentConfig(**{"python": stand_in.python} | settings)
        return AgentCycle(
            InProcess(api), machine, scheduler, WorkDir(tmp_path / folder), config, Stop()
        )

    return new_agent


def look_until(agent, condition):
    return eventually(lambda: agent.look() or condition())


def nodes_of(api, path, status):
    return api.get(f"{path}/nodes", params={"status": status}).json()["items"]


def test_odd_names_reach_the_collector_as_text_and_tokens_reach_no_script(
    api, new_agent, stand_in, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("NODEGAUGE_TOKEN", "ng_of_the_agent")
    path = start_campaign(api, name=ODD, machine=ODD, sweep={"page_size": ["4KiB", "2MiB"]})
    agent = new_agent(machine=ODD, folder=ODD)
    agent.look()
    [job] = agent.work.jobs()
    token = job.read("token")
    assert stat.S_IMODE(Path(job.file("token")).stat().st_mode) == 0o600
    assert token not in job.read("node.sh") + job.read("job.sh")
    look_until(agent, lambda: nodes_of(api, path, "measured"))
    [run] = stand_in.runs()
    assert (run["machine"], run["tag"]) == (ODD, f"context.campaign={ODD}")
    assert run["set"] == "page_size=4KiB,2MiB"
    assert not any(secret in str(run) + capsys.readouterr().err for secret in (token, "ng_of_the"))
    assert [*tmp_path.rglob("hacked"), *tmp_path.rglob("token"), *agent.work.jobs()] == []


@pytest.mark.parametrize(
    ("owner", "method", "done"),
    [
        (AgentCycle, "_claim", True),
        (WorkDir, "new_job", True),
        (JobFolder, "write", True),
        (AgentCycle, "_start", True),
        (InProcess, "upload", False),
        (InProcess, "upload", True),
        (WorkDir, "close", False),
    ],
)
def test_a_kill_at_any_step_doubles_no_job_and_loses_no_result(
    api, new_agent, stand_in, monkeypatch, owner, method, done
):
    path, real = start_campaign(api), getattr(owner, method)

    def dying(*arguments):
        if done:
            real(*arguments)
        raise Killed

    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(owner, method, dying)
        look_until(new_agent(), lambda: False)
    monkeypatch.setattr(following, "GRACE_SECONDS", 0)
    monkeypatch.setattr("nodegauge.campaigns.coverage._FIRST_RETRY", timedelta(0))
    agent = new_agent()
    look_until(agent, lambda: nodes_of(api, path, "measured") and not agent.work.jobs())
    assert len(stand_in.runs()) == len(api.items("measurements")) == 1


def test_a_job_that_dies_or_is_refused_leaves_its_node_unknown_with_the_reason(
    api, new_agent, stand_in, bed
):
    stand_in.set_speed("n1", "die")
    path = start_campaign(api, nodes="n1")
    [node] = look_until(new_agent("slurm"), lambda: nodes_of(api, path, "unknown"))
    assert node["reason"] == "the job failed: Bus error"
    api.delete(path)
    path = start_campaign(api, nodes="n2")
    refusing = new_agent("slurm", options=["--constraint=absent"])
    [node] = look_until(refusing, lambda: nodes_of(api, path, "unknown"))
    assert node["reason"].startswith("the job was refused: sbatch: error:")


def test_a_job_behind_a_long_one_is_withdrawn_for_a_node_that_comes_free(api, new_agent, bed):
    blocker = bed.occupy("n1")
    bed.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=fan")
    path, agent = start_campaign(api, nodes="n[1-2]", max_jobs=1), new_agent("slurm")
    look_until(agent, lambda: "nodegauge-" in bed.run("squeue", "-t", "PENDING", "-o", "%j"))
    bed.run("scontrol", "update", "NodeName=n2", "State=RESUME")
    assert look_until(agent, lambda: nodes_of(api, path, "measured"))[0]["node"] == "n2"
    assert api.get(f"{path}/jobs").json()["items"][-1]["state"] == "withdrawn"
    bed.run("scancel", blocker)
    look_until(agent, lambda: len(nodes_of(api, path, "measured")) == 2)


def test_a_deleted_campaigns_queued_job_is_taken_back(api, new_agent, bed):
    bed.occupy("n1")
    path, agent = start_campaign(api, nodes="n1"), new_agent("slurm")
    look_until(agent, lambda: bed.run("squeue", "-h", "-t", "PENDING"))
    api.delete(path)
    look_until(
        agent, lambda: not bed.run("squeue", "-h", "-t", "PENDING") and not agent.work.jobs()
    )


def test_jobs_of_several_nodes_measure_each_or_all_together(api, new_agent, stand_in, bed):
    agent = new_agent("slurm")
    each = start_campaign(api, partition="main", nodes_per_job=3, max_jobs=1)
    look_until(agent, lambda: len(nodes_of(api, each, "measured")) == 3)
    assert sorted(run["node"] for run in stand_in.runs()) == ["n1", "n2", "n3"]
    together = start_campaign(api, name="links", suite="canary", partition="extra")
    look_until(agent, lambda: len(nodes_of(api, together, "measured")) == 2)
    [run] = stand_in.runs()[3:]
    assert run["environment"]["SLURM_JOB_NODELIST"] == "n[3-4]"


def test_results_that_nodes_left_in_the_spool_are_forwarded(api, new_agent):
    agent = new_agent()
    left = Path(agent.work.spool, "left.json.gz")
    left.write_bytes(gzip.compress(table(triad())))
    os.utime(left, (0, 0))
    agent.look()
    assert (len(api.items("measurements")), left.exists()) == (1, False)


def test_a_scheduler_that_is_away_is_reported_and_costs_no_job(api, new_agent, monkeypatch):
    path = start_campaign(api)
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(SchedulerError):
        new_agent("pbs").look()
    assert "cannot run qselect" in api.get(path).json()["troubles"][0]


def test_the_real_collector_retests_a_suspect_of_memory_by_numa_node(api, new_agent, monkeypatch):
    monkeypatch.setenv("NODEGAUGE_BUILD_DIR", str(running.BUILDS))
    path = start_campaign(api, kernels="stream", sweep={"working_set": "48MiB", "threads": 1})
    api.patch("/api/v1/policy", params={"machine": "m"}, json={"spacing": 1})
    agent = new_agent(python=None, nodes_upload=False, tags=["context.busy="])
    agent.build_kernels()
    look_until(agent, lambda: nodes_of(api, path, "measured"))
    own = api.items("measurements", metric="triad")[0]
    for number in range(8):
        faster = own | {"node": f"peer{number}", "value": own["value"] * (3 + number / 100)}
        kernels = [{"name": "stream", "measurements": [faster]}]
        result = {"format": "nodegauge-result", "version": 1, "machine": "m", "kernels": kernels}
        api.upload(json.dumps(result).encode())
    parts = look_until(agent, lambda: api.items("measurements", tag="scope=numa", metric="triad"))
    assert (parts[0]["tags"]["purpose"], parts[0]["context"]["socket"]) == ("narrowing", "0")
    assert len(api.items("measurements", tag="working_set=48MiB", metric="triad")) > 9
