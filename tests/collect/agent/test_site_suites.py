"""A site's suite in a campaign on a real Slurm: what each node runs alone, and what they share."""

from nodegauge_collect.agent.config import AgentConfig
from nodegauge_collect.agent.cycle import AgentCycle
from nodegauge_collect.agent.workdir import WorkDir
from nodegauge_collect.process import Stop
from tests.collect.agent.test_cycle import InProcess
from tests.slurm_bed import eventually
from tests.stand_in_agent import start_campaign

SUITE = """
nodes = 3

[[commands]]
name = "alone"
command = "true"

[[commands]]
name = "pair"
command = ["sh", "-c", 'touch "$NODEGAUGE_SUITE_DIR/$SLURMD_NODENAME of $NODEGAUGE_HOSTS"']
nodes = 2
ranks_per_node = 1
"""


def test_a_suite_that_spans_nodes_runs_on_each_and_then_on_them_together(api, bed, tmp_path):
    config = AgentConfig(suites=str(tmp_path), nodes_upload=False)
    agent = AgentCycle(InProcess(api), "m", "slurm", WorkDir(tmp_path / "work"), config, Stop())
    path = start_campaign(api, suite="site/own", once=True, nodes="n[1-3]")
    agent.look()
    assert "No agent has the suite site/own" in api.get(path).json()["troubles"][0]
    (tmp_path / "own.toml").write_text(SUITE.replace("= 3", "= 1"))
    agent.look()
    assert "a command needs 2; raise it" in api.get(path).json()["troubles"][0]
    assert api.get(f"{path}/jobs").json()["items"] == []

    (tmp_path / "own.toml").write_text(SUITE)
    agent.look()
    assert bed.run("squeue", "-h", "-t", "all", "-o", "%D %l").splitlines()[-1] == "3 31:00"
    eventually(lambda: agent.look() or api.get(path).json()["state"] == "finished", 280, pause=1)
    [job] = api.get(f"{path}/jobs").json()["items"]
    assert (job["state"], job["detail"]) == ("done", None)
    measured = sorted((one["benchmark"], one["node"]) for one in api.items("measurements"))
    assert measured == [
        *(("alone", node) for node in ("n1", "n2", "n3")),
        *(("pair", team) for team in ("n[1-2]", "n[2-3]")),
    ]
    ranks = sorted(path.name for path in tmp_path.glob("* of *"))
    assert ranks == ["n1 of n1,n2", "n2 of n1,n2", "n2 of n2,n3", "n3 of n2,n3"]


def test_a_suite_with_gpus_asks_the_scheduler_for_them(api, bed, tmp_path):
    (tmp_path / "own.toml").write_text('commands = [{ name = "a", command = "true", gpus = 4 }]')
    config = AgentConfig(suites=str(tmp_path))
    agent = AgentCycle(InProcess(api), "m", "slurm", WorkDir(tmp_path / "work"), config, Stop())
    path = start_campaign(api, suite="site/own", nodes="n1")
    agent.look()
    agent.look()
    [node] = api.get(f"{path}/nodes").json()["items"]
    assert "Invalid generic resource" in node["reason"]
