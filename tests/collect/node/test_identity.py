import json

import pytest

from nodegauge.model import tags
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.identity import CONTEXT_KEYS, identify, short_host_name
from nodegauge_collect.node.sysfs import Root
from tests.collect import machines
from tests.collect.running import collect


@pytest.fixture
def root(tmp_path):
    machines.machine(tmp_path, machines.XEON, [machines.Numa(96, (0,))])
    files = {
        "proc/sys/kernel/random/boot_id": "5f0c",
        "proc/sys/kernel/osrelease": "6.1.0",
        "proc/uptime": "86400.25 99.0",
        "proc/cray_xt/cname": "c12-3c0s4n1",
        "sys/class/dmi/id/bios_version": "2.3\n\0",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_setspeed": "<unsupported>",
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq": 1_300_000,
    }
    return machines.write(tmp_path, files)


def identity(root, **environ):
    return identify(read_hardware(Root(str(root))), environ)


def test_a_slurm_job_names_machine_node_job_and_switch(root):
    found = identity(
        root,
        SLURM_CLUSTER_NAME="theta",
        SLURMD_NODENAME="nid00042",
        SLURM_JOB_ID="81273",
        SLURM_TOPOLOGY_ADDR="spine.s12.nid00042",
        SLURM_TOPOLOGY_ADDR_PATTERN="switch.switch.node",
    )
    assert found[:3] == ("theta", "nid00042", {"memory_mode": "flat"})
    assert found.context == {
        "job": "81273",
        "boot_id": "5f0c",
        "uptime": "86400",
        "cpu": "Xeon Gold",
        "cpu_frequency": "1300000000",
        "kernel": "6.1.0",
        "bios": "2.3",
        "microcode": "0x5",
        "switch": "s12",
        "switch_path": "spine.s12",
        "rack": "c12-3",
    }


@pytest.mark.parametrize(
    ("address", "pattern", "switch"),
    [
        ("s12.n1.example.org", "switch.node", "s12"),
        ("n1.example.org", "node", None),
        ("b3.n1", "block.node", "b3"),
    ],
)
def test_only_what_slurm_calls_a_switch_or_a_block_is_one(root, address, pattern, switch):
    found = identity(root, SLURM_TOPOLOGY_ADDR=address, SLURM_TOPOLOGY_ADDR_PATTERN=pattern)
    assert found.context.get("switch") == switch


def test_the_machine_is_the_schedulers_cluster_or_else_the_host(root):
    assert identity(root).machine == short_host_name()
    assert identity(root, PBS_JOBID="77.polaris.example.org").machine == "polaris"
    machines.write(root, {"etc/slurm/slurm.conf": "#ClusterName=old\nClusterName=Cori # ours"})
    assert identity(root).machine == "cori"


def test_tags_override_add_and_remove(root):
    given = ["Memory Mode=cache", "bios=", "rack=r7", "context.note=a=b", "queue=débogage"]
    done = collect("inspect", "--root", root, *(f"--tag={pair}" for pair in given))
    found = json.loads(done.stdout)
    assert found["tags"] == {"memory_mode": "cache", "queue": "débogage"}
    assert [found["context"].get(key) for key in ("bios", "rack", "note")] == [None, "r7", "a=b"]


def test_collector_and_server_agree_on_what_is_context():
    assert CONTEXT_KEYS == tags.CONTEXT_KEYS
