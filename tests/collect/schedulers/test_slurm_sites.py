"""A real Slurm whose nodes claim 128 cores and four GPUs, under the limits that sites set."""

import re

import pytest

from nodegauge_collect.launch import Launcher, RankLayout
from nodegauge_collect.schedulers.interface import Request, Submission
from nodegauge_collect.schedulers.slurm import Slurm
from nodegauge_collect.schedulers.slurm_resources import NodeSize, read_size, resource_flags
from tests.collect.running import script
from tests.programs import ROOT
from tests.slurm_bed import eventually, slurm_bed, slurm_version

SHAPE = (
    "Sockets=2 CoresPerSocket=64 ThreadsPerCore=1 RealMemory=260000 MemSpecLimit=4000 Gres=gpu:4"
)
SITE = {
    "GresTypes": "gpu",
    "MaxMemPerNode": 250000,
    "DefMemPerCPU": 100,
    "EnforcePartLimits": "ALL",
    "JobSubmitPlugins": "lua",
}
FILES = {
    "gres.conf": "Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random\n",
    "job_submit.lua": """
        function slurm_job_submit(job)
            if job.tres_per_job or job.tres_per_node then return slurm.SUCCESS end
            slurm.log_user("ask for GPUs")
            return slurm.ERROR
        end
        function slurm_job_modify() return slurm.SUCCESS end""",
}
# Before 23.11, a site has to set the second for srun to inherit the first.
FOUR_CPUS_A_TASK = ["--cpus-per-task=4", "--export=ALL,SRUN_CPUS_PER_TASK=4"]


@pytest.fixture(scope="module")
def running_bed():
    with slurm_bed(site=SITE, shape=SHAPE, files=FILES) as bed:
        yield bed


def run_job(bed, tmp_path, command, options=()):
    """What the job was given, and the lines that it printed."""
    job = script(tmp_path / "job.sh", f"{command} >{tmp_path}/out; touch {tmp_path}/ended")
    request = Request("nodegauge-site", str(job), ["n1", "n2"], 5)
    job_id = Slurm(Submission(options=options), str(tmp_path)).submit(request)
    eventually((tmp_path / "ended").exists, 60)
    lines = (tmp_path / "out").read_text().splitlines()
    return bed.run("scontrol", "show", "job", job_id), lines


@pytest.mark.parametrize(
    ("limit", "megabytes"),
    [
        ("MaxMemPerNode=0", 250000),
        ("MaxMemPerNode=200000", 200000),
        ("MaxMemPerNode=300000", 256000),
        ("MaxMemPerCPU=1500", 128 * 1500),
        ("MaxMemPerCPU=4000", 256000),
    ],
)
def test_a_job_gets_all_the_memory_that_is_allowed_and_all_gpus(bed, tmp_path, limit, megabytes):
    bed.run("scontrol", "update", "PartitionName=main", limit)
    each = f"{Slurm.on_each_node} printenv SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE"
    record, lines = run_job(bed, tmp_path, each)
    assert sorted(lines) == ["128", "128", "4", "4"]
    amount, unit = re.search(r"\b(?:Alloc)?TRES=cpu=256,mem=([\d.]+)([MG])", record).groups()
    assert float(amount) * {"M": 1, "G": 1024}[unit] == 2 * megabytes


def test_the_sites_own_flags_for_gpus_and_memory_stand(bed, tmp_path):
    each = f"{Slurm.on_each_node} printenv SLURMD_NODENAME"
    record, lines = run_job(bed, tmp_path, each, ["--gpus=2", "--mem=1G"])
    assert sorted(lines) == ["n1", "n2"]
    assert "MinMemoryNode=1G" in record
    assert "TresPerNode" not in record


def test_steps_have_the_whole_node_whatever_cpus_per_task_they_inherit(bed, tmp_path):
    job = {"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "n[1-2]"}
    ranks = Launcher(None, [], "n1", job).launch(RankLayout(2, 1, 1), None, "").argv
    show = "printenv SLURM_CPUS_ON_NODE"
    script(tmp_path / "nodegauge-collect", show)
    example = f"PATH={tmp_path}:$PATH sh {ROOT}/examples/slurm-job.sh true"
    command = f"({Slurm.on_each_node} {show}; {' '.join(ranks)} {show}; {example})"
    assert run_job(bed, tmp_path, command, FOUR_CPUS_A_TASK)[1] == ["128"] * 6


def test_blocks_are_the_switches_of_a_real_block_topology(tmp_path, monkeypatch):
    if slurm_version() < "23.11":
        pytest.skip(f"Slurm {slurm_version()} has no block topology")
    blocks = "BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n[3-4]\nBlockSizes=2,4\n"
    site = {"TopologyPlugin": "topology/block"}
    with slurm_bed(site=site, files={"topology.conf": blocks}) as bed:
        monkeypatch.setenv("SLURM_CONF", bed.environment["SLURM_CONF"])
        nodes = Slurm(Submission(), str(tmp_path)).nodes()
    assert [node.switch for node in nodes] == ["b1", "b1", "b2", "b2"]


def test_a_nodes_size_leaves_out_what_the_system_keeps():
    record = """n1 Arch=x86_64 CoresPerSocket=96
   CPUAlloc=0 CPUEfctv=368 CPUTot=384 CPULoad=0.01
   Gres=gpu:a100:2(S:0,1),gpu:h100:3(S:2-3),shard:8,gpumem:80
   RealMemory=768000 AllocMem=0 FreeMem=700000
   CoreSpecCount=8 CPUSpecList=0-15 MemSpecLimit=8000"""
    assert read_size(record) == NodeSize(368, 760000, 5)


def test_a_job_of_unlike_nodes_asks_for_what_each_of_them_has():
    sizes = [NodeSize(128, 256000, 4), NodeSize(384, 384000, 0)]
    assert resource_flags(sizes, ["MaxMemPerCPU=4000"], ["--mem-bind=local"]) == [
        "--mem-per-cpu=1000M"
    ]
    unlimited = ["MaxMemPerNode=UNLIMITED", "MaxMemPerNode           = UNLIMITED"]
    assert resource_flags(sizes[:1], unlimited, []) == ["--mem=0", "--gres=gpu:4"]
