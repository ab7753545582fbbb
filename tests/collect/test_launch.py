import json
import os
import shlex

import pytest

from nodegauge_collect.errors import Refused
from nodegauge_collect.launch import Launcher, RankLayout, job_hosts
from nodegauge_collect.switches import read_topology
from tests.collect import running
from tests.collect.running import Measured, script
from tests.programs import need
from tests.slurm_bed import slurm_bed

JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "n[1-3]"}


@pytest.fixture(autouse=True)
def launchers(tmp_path, monkeypatch, request):
    if "real" not in request.node.name:
        script(tmp_path / "mpirun", "echo 'mpirun (Open MPI) 4.1'")
        script(tmp_path / "mpirun.mpich", "echo HYDRA")
        script(tmp_path / "srun", "echo pmi2 pmix")
        script(tmp_path / "aprun", "")
        monkeypatch.setenv("PATH", str(tmp_path))


def started(layout, given=None, hosts=(), environ=JOB, mpicc="/opt/mpicc", mpi="Open MPI"):
    launch = Launcher(given, hosts, "n2", environ).launch(layout, mpicc, mpi)
    return " ".join([os.path.basename(launch.argv[0]), *launch.argv[1:]]), launch.environment


def test_a_slurm_job_of_many_nodes_goes_through_srun_with_the_mpis_plugin():
    line, _ = started(RankLayout(2, 4, 8))
    assert line.startswith(
        "srun --mpi=pmix --nodes=2 --ntasks=8 --ntasks-per-node=4 --nodelist=n[1-2] "
    )
    assert "--mpi=pmi2" in started(RankLayout(2, 1, 1), mpi="MPICH")[0]
    assert "--mpi" not in started(RankLayout(2, 1, 1), environ=JOB | {"SLURM_MPI_TYPE": "x"})[0]


def test_a_host_outside_the_job_is_reached_past_the_scheduler():
    line, environment = started(RankLayout(2, 1, 1), hosts=["n9", "n2"])
    assert line.startswith("mpirun -n 2 --host n2:1,n9:1 ")
    assert "SLURM_JOB_ID" not in environment


def test_ranks_on_this_node_start_without_the_scheduler():
    line, environment = started(RankLayout(1, 2, 1))
    assert line == "mpirun -n 2 --host localhost:2 --bind-to none"
    assert "SLURM_JOB_ID" not in environment


def test_each_mpi_gets_its_own_launcher_and_flags():
    where = {"hosts": ["a", "b"], "environ": {}}
    assert "--host a:3,b:3" in started(RankLayout(2, 3, 1), **where)[0]
    line, _ = started(RankLayout(2, 3, 1), mpicc="/opt/mpicc.mpich", **where)
    assert line == "mpirun.mpich -n 6 -hosts a,b -ppn 3"


def test_a_given_launcher_is_filled_in_or_left_as_it_is():
    template = "aprun -n {ranks} -N {ranks_per_node} -d {threads} -L {hosts}"
    assert started(RankLayout(2, 3, 4), template)[0] == "aprun -n 6 -N 3 -d 4 -L n2,n1"
    for whole in ("mpirun -np 4", "mpirun -H a,b", "srun -N2", "srun --ntasks=4", "aprun"):
        assert started(RankLayout(2, 3, 4), whole)[0] == whole
    assert started(RankLayout(2, 1, 1), "mpirun --mca a b")[0].startswith("mpirun --mca a b -n 2")
    for wrong in ("no-such-launcher", "mpirun 'open"):
        with pytest.raises(Refused, match="launcher"):
            started(RankLayout(1, 2, 1), wrong)


def test_an_epilog_or_one_task_of_many_minds_only_its_own_node(tmp_path):
    assert job_hosts(JOB) == ["n1", "n2", "n3"]
    assert job_hosts(JOB | {"SLURM_SCRIPT_CONTEXT": "epilog_slurmd"}) == []
    assert job_hosts(JOB | {"SLURM_STEP_NUM_TASKS": "3"}) == []
    (tmp_path / "nodes").write_text("a\na\nb\n")
    assert job_hosts({"PBS_NODEFILE": str(tmp_path / "nodes")}) == ["a", "b"]
    assert job_hosts({"LSB_MCPU_HOSTS": "a 4 b 4"}) == ["a", "b"]


def test_a_node_belongs_to_its_leaf_switch():
    text = """SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=a,b
        switchname=a nodes=n[1-2]  # Nodes=n9
        SwitchName=b Level=0 Nodes=n3"""
    assert read_topology(text) == {"n1": "a", "n2": "a", "n3": "b"}


def test_in_a_block_topology_a_node_belongs_to_its_base_block():
    text = """AggregatedBlock=b1,b2 BlockIndex=3 Nodes=n[1-3] BlockSize=4
        BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2
        BlockName=b2 Nodes=n3
        BlockName=b3 BlockIndex=2 Nodes=(null) BlockSize=2
        BlockSizes=2,4"""
    assert read_topology(text) == {"n1": "b1", "n2": "b1", "n3": "b2"}


def test_in_a_real_slurm_job_pairs_finds_its_nodes_and_switches(tmp_path):
    output = tmp_path / "pairs.json"
    argv = running.command("run", "--kernel", "pairs", *running.BRIEFLY, "--output", output)
    # PMIx, and so Open MPI, cannot tell apart nodes that share one /tmp.
    ours = running.environment(MPICC=need("mpicc.mpich")).items() - os.environ.items()
    line = shlex.join(["env", *(f"{key}={value}" for key, value in ours), *argv])
    with slurm_bed() as bed:
        bed.run("sbatch", "--wait", "-N3", "-o", tmp_path / "log", "--wrap", line, check=False)
    result = Measured(json.loads(output.read_text()))
    assert result.verdicts() == [("ok", None)]
    assert result.document["machine"] == "bed"
    links = {
        (row.get("node", "n1"), *(row["context"][key] for key in ("switch", "peer", "peer_switch")))
        for row in result.rows("pairs", "bandwidth")
    }
    assert {("n1", "left", "n2", "left"), ("n3", "right", "n2", "left")} < links
