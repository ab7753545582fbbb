from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.limits import cpu_quota, memory_left
from nodegauge_collect.node.sysfs import Root
from tests.collect.machines import GIB, write

PLENTY = {"proc/meminfo": "MemAvailable: 104857600 kB"}


def test_the_tightest_version_2_group_above_us_decides(tmp_path):
    files = {
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/memory.max": 4 * GIB,
        "sys/fs/cgroup/job/memory.current": 3 * GIB,
        "sys/fs/cgroup/job/memory.stat": f"anon 1\ninactive_file {2 * GIB}",
        "sys/fs/cgroup/job/cpu.max": "150000 100000",
        "sys/fs/cgroup/job/step/memory.max": "max",
        "sys/fs/cgroup/job/step/cpu.max": "max 100000",
    }
    root = Root(str(write(tmp_path, PLENTY | files)))
    assert (memory_left(root), cpu_quota(root)) == (3 * GIB, 1.5)
    assert read_hardware(root).cores == 1


def test_version_1_groups_count_too(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/job\n2:cpu,cpuacct:/job\n1:pids:/other",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": 2 * GIB,
        "sys/fs/cgroup/memory/job/memory.usage_in_bytes": GIB,
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": -1,
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000,
        "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us": 400000,
        "sys/fs/cgroup/cpu/job/cpu.cfs_period_us": 100000,
    }
    root = Root(str(write(tmp_path, PLENTY | files)))
    assert (memory_left(root), cpu_quota(root)) == (GIB, 4)


def test_with_no_group_the_nodes_free_memory_is_the_limit(tmp_path):
    root = Root(str(write(tmp_path, PLENTY)))
    assert (memory_left(root), cpu_quota(root)) == (100 * GIB, None)
