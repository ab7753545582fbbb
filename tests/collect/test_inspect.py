import json
import os
import pty
import subprocess
import sys
import tarfile

import pytest

from tests.collect import equipment, running
from tests.collect.equipment import FAULTS
from tests.collect.running import collect
from tests.programs import corpus


def inspected(root, *flags, **keywords):
    done = collect("inspect", "--root", root, *flags, PATH="", **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def changes(root, plant):
    def keys():
        found = json.loads(inspected(root, "--json"))
        return found["context"] | found["state"] | found["readings"]

    before = keys()
    plant(root)
    return dict(keys().items() - before.items())


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_alone_shows_and_nothing_else_changes(tmp_path, fault):
    plant, shown = FAULTS[fault]
    assert changes(equipment.sound_node(tmp_path), plant) == shown
    lines = [line.split()[:2] for line in inspected(tmp_path, "--text").splitlines()]
    assert all([key, value] in lines for key, value in shown.items())


@pytest.mark.corpus
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_shows_in_a_captured_xeon(tmp_path, fault):
    """The captures hold processors and memory only, so the sound equipment is added first."""
    with tarfile.open(corpus() / "sysfs/xeon-optane-memory-mode-snc2.tar.gz") as archive:
        archive.extractall(tmp_path, filter="tar")
    plant, shown = FAULTS[fault]
    if "memory_size" in shown:
        shown = {"memory_size": "1423GiB", "numa_memory": "370GiB,308GiB,372GiB,372GiB"}
    assert changes(equipment.equip(tmp_path), plant) == shown


@pytest.mark.parametrize("python", [lambda: sys.executable, running.python36], ids=["new", "3.6"])
def test_text_gives_units_in_any_locale(tmp_path, python):
    flags = ("--text", "--tag", "gpu_clock_limit=1410000000,705000000", "--tag", "queue=débogage")
    # pyenv's shim needs a PATH, which `inspected` empties to hide any GPU's tool.
    asked = [python(), "-c", "import sys; print(sys.executable)"]
    real = subprocess.check_output(asked, text=True).strip()
    text = inspected(equipment.sound_node(tmp_path), *flags, python=real, LC_ALL="C")
    assert all(part in text for part in ("61 degC", "250 W", "1.41 GHz, 705 MHz", "bogage"))


@pytest.mark.parametrize(("flags", "start"), [([], b"n1 of theta"), (["--json"], b"{")])
def test_a_terminal_gets_text_unless_it_asks_for_json(tmp_path, flags, start):
    ours, theirs = pty.openpty()
    argv = running.command("inspect", "--root", tmp_path, "--node=n1", "--machine=theta", *flags)
    subprocess.run(argv, stdout=theirs, env=running.environment(), check=True)
    assert os.read(ours, 4096).startswith(start)
    os.close(ours)
    os.close(theirs)


def test_context_overrides_or_removes_state_and_a_tag_stays_a_tag(tmp_path):
    given = ["cores=96", "power_cap=", "gpu=A100", "context.turbo=off", "dimms=", "gpus=4"]
    flags = [f"--tag={pair}" for pair in [*given, "context.gpu_driver=550", "temperature="]]
    found = json.loads(inspected(equipment.sound_node(tmp_path), *flags, SLURM_JOB_PARTITION="big"))
    assert found["tags"] == {"memory_mode": "flat", "gpus": "4"} and found["readings"] == {}
    assert found["state"]["gpus"] == "1"
    context = {key: found["context"].get(key) for key in ("cores", "power_cap", "gpu", "partition")}
    assert context == {"cores": "96", "power_cap": None, "gpu": "A100", "partition": "big"}
    assert [found["state"].get(k) for k in ("turbo", "dimms", "gpu_driver")] == ["off", None, "550"]
    assert not set(found["state"]) & set(found["context"])


def test_a_real_cpuset_and_huge_pages_switched_off_for_a_job_show():
    disable = "import ctypes, os, sys; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)"
    narrow = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    prefix = [sys.executable, "-c", f"{disable}; {narrow}; os.execv(sys.argv[1], sys.argv[1:])"]
    state = json.loads(inspected("/", prefix=prefix))["state"]
    assert (state["usable_cores"], state["huge_pages"]) == ("1", "never")
