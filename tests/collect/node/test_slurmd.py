"""Control groups here are plain files under a root of the test's; only the affinity is real."""

import json
import os

import pytest

from nodegauge_collect.errors import Refused
from nodegauge_collect.node.slurmd import take_the_jobs_share
from nodegauge_collect.node.sysfs import Root
from tests.collect import running
from tests.programs import need, need_root

EPILOG = {"SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "7", "SLURM_SCRIPT_CONTEXT": "epilog_slurmd"}
HEALTH_CHECK = {"SLURMD_NODENAME": "n1"}
JOB = {"SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "7"}
SERVICE = "system.slice/slurmd.service"


@pytest.fixture
def hook(tmp_path, monkeypatch):
    """Runs on a node of 128 cores. Gives the CPUs afterwards, and the groups that were joined."""

    def hook(environ, cpus, groups, files):
        affinity = [set(cpus)]
        monkeypatch.setattr(os, "geteuid", lambda: 0)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: affinity[-1])
        monkeypatch.setattr(os, "sched_setaffinity", lambda _, wanted: affinity.append(wanted))
        tree = {"proc/self/cgroup": groups, "sys/devices/system/cpu/online": "0-127"}
        for path, text in (tree | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        take_the_jobs_share(Root(str(tmp_path)), environ)
        return affinity[-1], sorted(path.parent.name for path in tmp_path.rglob("cgroup.procs"))

    return hook


@pytest.mark.parametrize("environ", [EPILOG, HEALTH_CHECK])
@pytest.mark.parametrize(
    ("groups", "files", "joined"),
    [
        (f"0::/{SERVICE}", {f"{SERVICE}/cpuset.cpus": "124-127"}, ["cgroup"]),
        (
            f"4:memory:/slurm/system\n3:cpuset:/slurm/system\n1:name=systemd:/{SERVICE}",
            {"cpuset/slurm/system/cpuset.cpus": "124-127", "memory/slurm/system/tasks": ""},
            ["cpuset", "memory"],
        ),
        (f"0::/{SERVICE}", {f"{SERVICE}/memory.max": "max"}, []),
    ],
)
def test_a_hook_moves_from_the_systems_cores_to_the_jobs(hook, environ, groups, files, joined):
    assert hook(environ, range(124, 128), groups, files) == (set(range(124)), joined)


def test_a_hook_on_the_jobs_cores_leaves_only_the_daemons_memory_limit(hook):
    files = {f"{SERVICE}/memory.max": "2147483648"}
    assert hook(EPILOG, range(124), f"0::/{SERVICE}", files) == (set(range(124)), ["cgroup"])


@pytest.mark.parametrize("environ", [JOB, JOB | {"SLURM_SCRIPT_CONTEXT": "epilog_task"}, {}])
def test_whatever_is_no_hook_stays_where_it_was_put(hook, environ):
    files = {f"{SERVICE}/cpuset.cpus": "0-3"}
    assert hook(environ, range(4), f"0::/{SERVICE}", files) == (set(range(4)), [])


def test_a_group_that_is_not_slurms_is_never_left(hook):
    assert hook(EPILOG, range(128), "0::/pod", {"pod/memory.max": "1000"})[1] == []


def test_a_hook_that_cannot_leave_measures_nothing(hook):
    with pytest.raises(Refused, match="slurmd is held to"):
        hook(EPILOG, range(4), "4:memory:/slurm/system", {})


def test_a_real_epilog_measures_the_other_cores_and_gives_mpi_a_home(tmp_path):
    need_root()
    running.need_mpi()
    first, *others = sorted(os.sched_getaffinity(0))
    # As Open MPI 5 does, which Debian does not have yet.
    mpirun = running.script(tmp_path / "launcher", '[ -d "$HOME" ] || exit 1; exec mpirun "$@"')
    launcher = f"--launcher={mpirun} -n 2 --oversubscribe --bind-to none"
    done = running.collect(
        "run", "--kernel=dgemm", "--kernel=pingpong", launcher, "--output=-", *running.BRIEFLY,
        *running.sets(size=96, message_size=8),
        prefix=["env", "-u", "HOME", need("taskset"), "-c", str(first)], **EPILOG,
    )  # fmt: skip
    result = running.Measured(json.loads(done.stdout))
    assert result.verdicts() == [("ok", None)] * 2
    cores = {row["context"].get("core") for row in result.rows("dgemm")} - {None}
    assert cores
    assert cores <= set(map(str, others))
