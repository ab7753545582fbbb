"""A site's own programs in a suite, from its file to the server's measurements."""

import json
import shutil
import subprocess

import pytest

from nodegauge import formats
from nodegauge.model.measurement import Hints
from nodegauge.model.measurements_table import from_table
from nodegauge_collect import suites
from nodegauge_collect.agent.offers import offers
from nodegauge_collect.errors import Refused
from nodegauge_collect.site_runs import teams
from tests.collect.running import collect, environment, need_mpi
from tests.programs import ROOT, need

EXAMPLES = ROOT / "examples/suites"
OUTPUTS = ROOT / "tests/formats/outputs"


def suite_file(folder, *commands, **head):
    path = folder / "own.json"
    listed = [{"name": f"c{number}"} | one for number, one in enumerate(commands)]
    path.write_text(json.dumps(head | {"commands": listed}))
    return str(path)


def ran(suite, folder, *flags, **variables):
    """Each command's status and reason, and the measurements as the server reads them."""
    flags = ["--suite", suite, "--output", "-", "--node", "n1", "--scratch", folder, *flags]
    done = collect("run", *flags, **variables)
    assert done.stdout.startswith("{"), done.stderr
    statuses = [(run["status"], run["reason"]) for run in json.loads(done.stdout)["kernels"]]
    assert done.returncode == any(status in ("failed", "timeout") for status, _ in statuses)
    assert list(folder.glob("nodegauge-*")) == []
    return statuses, list(from_table(formats.parse(done.stdout.encode(), Hints()).table))


def test_each_command_has_its_own_setup_and_a_bad_one_costs_only_itself(tmp_path):
    shutil.copy(OUTPUTS / "hpl.txt", tmp_path / "a b.txt")
    (tmp_path / "old").touch()
    setup = ['cp "$NODEGAUGE_SUITE_DIR/a b.txt" "x y"', 'export FILE="x y"']
    path = suite_file(
        tmp_path,
        {"command": "cat $FILE", "setup": setup, "tags": {"build": "a"}},
        {"command": ["sh", "-c", 'echo "no[$FILE$NODEGAUGE_TOKEN]"; exit 3']},
        {"command": "true", "setup": ["echo no such module; false", "true"]},
        {"command": "sleep 600", "time_limit": "0.2s"},
        {"command": "absent"},
        {"command": "true", "output": "out"},
        {"command": "true", "output": "old", "setup": "cd $NODEGAUGE_SUITE_DIR"},
        {"command": "true", "nodes": 2},
        {"command": "true", "gpus": 64},
    )
    statuses, rows = ran(path, tmp_path, NODEGAUGE_TOKEN="secret")
    assert statuses[:6] == [
        ("ok", None),
        ("failed", "it ended with status 3. no[]"),
        ("failed", "its setup ended with status 1. no such module"),
        ("timeout", "it was ended at its time_limit of 0.2 s"),
        ("failed", "absent is no program here; give its path, or a setup"),
        ("failed", "it did not write out"),
    ]
    assert "earlier run's output" in statuses[6][1]
    assert [(status, reason[:12]) for status, reason in statuses[7:]] == [
        ("skipped", "it needs 2 n"),
        ("skipped", "it needs 64 "),
    ]
    assert {(one.benchmark, one.node, one.tags["build"]) for one in rows} == {
        ("hpl", "n1", "a"),
        ("c0", "n1", "a"),
    }
    assert all({"cores", "memory_size"} <= set(one.context) for one in rows)


def test_every_node_of_a_job_runs_a_command_of_fewer(tmp_path):
    launcher = "sh -c 'echo $0 >>%s/teams; exec \"$@\"' {hosts}" % tmp_path  # noqa: UP031
    command = {"command": "true", "nodes": 2, "ranks_per_node": 3, "launcher": launcher}
    path = suite_file(tmp_path, command, command | {"launcher": "env N={ranks}"})
    statuses, rows = ran(path, tmp_path, "--hosts", "n[1-5]")
    assert (tmp_path / "teams").read_text().split() == ["n1,n2", "n3,n4", "n4,n5"]
    assert [(one.node, one.tags["ranks"]) for one in rows] == [
        (team, "6") for team in ("n[1-2]", "n[3-4]", "n[4-5]")
    ]
    assert not any("cores" in one.context or "boot_id" in one.context for one in rows)
    assert statuses[3] == (
        "skipped",
        "the job has more nodes than it takes, so its launcher needs {hosts}",
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ({"command": "xhpl > out"}, "no shell reads the command"),
        ({"command": "xhpl 'a"}, "command: No closing quotation"),
        ({"command": []}, "the command is empty"),
        ({"command": "x", "node": 2}, "did you mean nodes"),
        ({"command": "x", "nodes": "4"}, "without quotes"),
        ({"command": "x", "time_limit": 30}, 'like "90s"'),
        ({"command": "x", "name": "stream"}, "name of a kernel"),
        ({"command": "x", "launcher": "srun"}, "give ranks_per_node"),
        ({}, "needs a name and a command"),
    ],
)
def test_a_wrong_command_is_refused_with_its_number_and_the_fix(tmp_path, command, message):
    with pytest.raises(Refused, match=f"own.json: command 2: .*{message}"):
        suites.load(suite_file(tmp_path, {"command": "true"}, command))


@pytest.mark.parametrize(
    ("head", "command", "size"),
    [
        ({}, {}, (1, 11)),
        ({"include": ["quick"]}, {"nodes": 4, "time_limit": "1h"}, (4, 65)),
        ({"nodes": 5}, {"nodes": 2}, (5, 31)),
        ({}, {"nodes": "all"}, (8, 11)),
        ({"include": ["canary"], "minutes": 7}, {}, (8, 7)),
        ({"kernels": [{"name": "pingpong"}]}, {}, (8, 25)),
        ({"kernels": [{"name": "pingpong", "placement": "intra-node"}]}, {}, (1, 25)),
    ],
)
def test_a_suite_that_does_not_say_spans_and_takes_what_it_holds(tmp_path, head, command, size):
    suite = suites.load(suite_file(tmp_path, {"command": "true"} | command, **head))
    assert (suite.nodes, suite.minutes) == size
    hosts = [f"n{number}" for number in range(suite.nodes)]
    covered = {host for team in teams(suite.commands[0], hosts) for host in team}
    assert covered == set(hosts if "nodes" in command else hosts[:1])


def test_an_agent_offers_names_and_sizes_but_no_command(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "broken.toml").write_text("nodes = ")
    offered = {one["name"]: one for one in offers(str(tmp_path), True)}
    assert [name for name, one in offered.items() if "problem" in one] == ["site/broken"]
    assert {name for name, one in offered.items() if one.get("nodes", 1) > 1} == {
        *("network", "canary", "full", "theta", "cori-mpi", "cori-io", "site/nccl", "site/perftest")
    }
    assert "all_reduce_perf" not in json.dumps(offered)
    [theta] = [one for one in offers(None, False) if one["name"] == "theta"]
    assert theta["nodes"] == 1 and "node by node" in theta["remark"]


def test_the_lammps_example_runs_on_all_cores(tmp_path):
    need("lmp"), need_mpi()
    statuses, rows = ran(EXAMPLES / "lammps.toml", tmp_path, CELLS=4)
    [rate] = [one for one in rows if one.metric == "step_rate"]
    assert (statuses, rate.node, rate.tags["atoms"]) == ([("ok", None)], "n1", "256")
    assert int(rate.tags["ranks"]) >= 2


def test_the_hpcc_example_gives_hpl_its_input_and_reads_its_file(tmp_path):
    need("hpcc"), need_mpi()
    statuses, rows = ran(EXAMPLES / "hpcc.toml", tmp_path, "--kernel", "hpcc", HPL_N=200)
    [flops] = [one for one in rows if one.metric == "hpl_flops"]
    assert (statuses, flops.node, flops.tags["matrix_size"]) == ([("ok", None)], "n1", "200")


@pytest.mark.parametrize(("ranks", "grid"), [(1, "1 1"), (7, "1 7"), (48, "6 8"), (64, "8 8")])
def test_hpls_grid_is_the_squarest(ranks, grid):
    argv = ["sh", EXAMPLES / "hpl-input.sh", "100"]
    printed = subprocess.check_output(argv, env=environment(NODEGAUGE_RANKS=ranks), text=True)
    assert printed.splitlines()[10:12] == grid.split()


@pytest.mark.parametrize(
    ("example", "program", "output", "benchmark"),
    [
        ("hpl", "xhpl", "hpl", "hpl"),
        ("nccl", "all_reduce_perf", "nccl", "collectives"),
        ("nvbandwidth", "nvbandwidth", "nvbandwidth", "nvbandwidth"),
    ],
)
def test_examples_whose_programs_cannot_be_installed_run_with_stand_ins(
    tmp_path, example, program, output, benchmark
):
    folder = shutil.copytree(EXAMPLES, tmp_path / "suites")
    path = folder / f"{example}.toml"
    path.write_text(path.read_text().replace("gpus = 4", "").replace('include = ["quick"]', ""))
    (folder / program).write_text(f"#!/bin/sh\ncat {OUTPUTS / output}.txt\n")
    (folder / program).chmod(0o755)
    search = f"{folder}:{environment()['PATH']}"
    statuses, rows = ran(path, tmp_path, "--launcher", "env", "--part", "alone", PATH=search)
    assert statuses == [("ok", None)]
    assert {one.node for one in rows if one.benchmark == benchmark} == {"n1"}


def test_the_perftest_script_serves_on_one_rank_and_connects_from_the_other():
    def rank(number):
        variables = environment(PMI_RANK=number, NODEGAUGE_HOSTS="a,b")
        argv = ["sh", EXAMPLES / "perftest.sh", "echo", "-F"]
        return subprocess.check_output(argv, env=variables, text=True)

    assert (rank(0), rank(1)) == ("", "-F a\n")
