import json
import subprocess
import sys

import pytest

from nodegauge.formats import parse
from nodegauge.model.measurement import Hints
from nodegauge.model.measurements_table import from_table
from nodegauge_collect.node.identity import NodeIdentity
from nodegauge_collect.wrapping import HEAD_BYTES, TAIL_BYTES, program_name, with_layout
from tests.collect import equipment, running
from tests.collect.running import collect, script


def wrap(tmp_path, text, *flags, **keywords):
    done = collect("wrap", "--output", tmp_path / "out", *flags, "--", "sh", "-c", text, **keywords)
    return done, json.loads((tmp_path / "out").read_text())["command"]


@pytest.mark.parametrize("python", [lambda: sys.executable, running.python36], ids=["new", "3.6"])
def test_output_and_status_pass_through_and_are_recorded(tmp_path, python):
    text = r"""printf 'half '; echo '"warned"' >&2; printf 'a line\n\377\0é'; exit 3"""
    done, command = wrap(tmp_path, text, python=python())
    assert (done.returncode, command["exit_status"]) == (3, 3)
    assert done.stdout == "half a line\n\ufffd\0é" and done.stderr.startswith('"warned"\n')
    assert sorted(command["output"].split("\n")) == ['"warned"', "half a line", "\ufffd\0é"]


def test_a_wrapped_benchmark_gives_its_figures_with_this_nodes_tags(tmp_path):
    text = "LC_ALL=C dd if=/dev/zero of=copy bs=1M count=2"
    flags = ("--machine", "theta", "--tag", "disk=local", "--benchmark", "copying")
    wrap(tmp_path, text, *flags, cwd=tmp_path)
    rows = list(from_table(parse((tmp_path / "out").read_bytes(), Hints()).table))
    assert {"file-io", "copying"} == {row.benchmark for row in rows}
    for row in rows:
        assert (row.machine, row.tags["disk"]) == ("theta", "local") and "boot_id" in row.context


def test_of_a_flood_both_ends_are_kept(tmp_path):
    done, command = wrap(tmp_path, "echo first; yes step | head -c 20000000; echo last")
    output = command["output"]
    assert len(done.stdout) == 20_000_011
    assert output.startswith("first\n") and output.endswith("step\nlast\n") and "left out" in output
    assert len(output) < HEAD_BYTES + 2 * TAIL_BYTES


def test_sigterm_reaches_the_command_and_its_last_words_are_kept(tmp_path):
    text = "trap 'echo saved; exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    argv = running.command("wrap", "--output", tmp_path / "out", "--", "sh", "-c", text)
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env=running.environment()) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait() == 9
    assert json.loads((tmp_path / "out").read_text())["command"]["output"] == "ready\nsaved\n"


@pytest.mark.parametrize(
    ("argv", "message"), [([], "name the command"), (["absent"], "no program")]
)
def test_what_cannot_be_run_is_refused(argv, message):
    done = collect("wrap", "--", *argv)
    assert done.returncode == 2 and message in done.stderr


JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "n[1-4]", "SLURM_NTASKS": "64"}


@pytest.mark.parametrize(
    ("line", "node", "tags"),
    [
        ("srun solver -n 5", "n[1-4]", {"ranks": "64", "nodes": "4"}),
        ("srun -N4 --ntasks=8 solver", "n[1-4]", {"ranks": "8", "nodes": "4"}),
        ("mpirun -np 2 solver", "n1", {"ranks": "2"}),
        ("solver -n 5", "n1", {}),
    ],
)
def test_ranks_and_nodes_are_taken_only_where_certain(tmp_path, monkeypatch, line, node, tags):
    script(tmp_path / "solver", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    environ = JOB | {"OMP_NUM_THREADS": "4"}
    identity = with_layout(NodeIdentity("m", "n1", {}, {}), line.split(), environ)
    assert (identity.node, identity.tags) == (node, tags | {"threads": "4"})
    assert program_name(line.split()) == "solver"


def test_a_command_gets_the_state_and_what_happened_while_it_ran(tmp_path):
    root = equipment.sound_node(tmp_path / "root")
    _, command = wrap(tmp_path, f"echo 3 > {root}/{equipment.EDAC}/mc0/ce_count", "--root", root)
    state = json.loads((tmp_path / "out").read_text())["state"]
    assert state["turbo"] == "on" and "usable_cores" not in state
    assert [command["readings"][key] for key in ("temperature", "new_memory_errors")] == ["61", "3"]


@pytest.mark.parametrize("hosts", ["far[1-4]", "far1"])
def test_a_job_on_other_nodes_gets_nothing_of_this_one(tmp_path, hosts):
    flags = ("--root", equipment.sound_node(tmp_path / "root"), "--output", tmp_path / "out")
    argv, given = (script(tmp_path / "srun", ""), "true"), ("--tag=context.gpus=4", "--tag=smt=on")
    collect("wrap", *flags, *given, "--", *argv, **JOB | {"SLURM_JOB_NODELIST": hosts})
    document = json.loads((tmp_path / "out").read_text())
    assert (document["node"], document["state"]) == (hosts, {"gpus": "4"})
    assert document["command"]["readings"] == {} and "memory_size" not in document["context"]
