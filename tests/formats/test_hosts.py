"""A run is put on its own node or on none, whatever stands around it."""

import json
import random
import re

import pytest

from nodegauge.analysis.analyze import analyze
from tests.formats.examples import OUTPUTS, output, parsed, prefixed, rows


def stream(rate):
    return output("stream").replace("91333.4", f"{rate}.0")


def placed(layout, **hints):
    """The node of each STREAM run; `@` in the layout stands for one."""
    parts = layout.split("@\n")
    text = "".join(part + stream(at + 1) for at, part in enumerate(parts[:-1])) + parts[-1]
    found = {one.value: one.node for one in rows(text, **hints) if one.metric == "triad"}
    return [found[rate] for rate in sorted(found)]


HEADINGS = [
    "=== {} ===",
    "##### {}.hpc.example.org #####",
    "--- STREAM on {} ---",
    "==> {}.out <==",
    "Results for {}:",
    "{}:",
    "Testing node {}...",
    "Hostname: {}",
    "Node: {}",
    "== Host = {} ==",
    "Running on {}",
    "Running on hosts: {}",
    "SLURM_JOB_NODELIST={}",
    "exec_host={}/0*64",
    "{} | CHANGED | rc=0 >>",
    "ok: [{}] =>\n  out.stdout: |-",
    "[3] 04:00:00 [SUCCESS] root@{}:22",
    "----------------\n{}\n----------------",
    "+ ssh {} ./stream",
    "+ srun -N1 -w {} ./stream",
    "[ada@login1 ~]$ ssh {} ./stream",
    "[ada@{} bench]$ ./stream",
]


@pytest.mark.parametrize("heading", HEADINGS)
@pytest.mark.parametrize("banner", ["", "Hostname: login1\n", "Hostname: tarn3\n"])
def test_each_turn_of_a_loop_has_its_node(heading, banner):
    nodes = ["cn01", "cn02", "r1n7"]
    assert placed(banner + "".join(f"{heading.format(node)}\n@\n" for node in nodes)) == nodes


@pytest.mark.parametrize(
    ("layout", "nodes"),
    [
        ("Hostname: login1\n@\n", [None]),
        ("Hostname: tarn-ln-login02\n@\n", [None]),
        ("Hostname: tarn3\nsrun: job 7 queued and waiting for resources\n@\n", [None]),
        ("Hostname: mom1\nNodelist: cn01\n@\n", ["cn01"]),
        ("Nodelist: cn01\nHostname: mom1\n@\n", ["cn01"]),
        ("Nodelist: cn[01-02]\nHostname: cn01\n@\n", [None]),
        ("SLURM_NNODES=2\nHostname: cn01\n@\n", [None]),
        ("Nodelist: cn[01-02]\nHost: cn01\n@\nHost: cn02\n@\n", ["cn01", "cn02"]),
        ("Nodelist: cn[01-02]\n=== cn02 ===\n@\n", ["cn02"]),
        ("---------------\ncn[01-02] (2)\n---------------\n@\n", [None]),
        # One node's repeats, and labels that are no nodes
        ("Hostname: cn01\n@\n@\n@\n", ["cn01"] * 3),
        ("Host: cn01\n@\n@\nHost: cn02\n@\n@\n", ["cn01", "cn01", "cn02", "cn02"]),
        ("Hostname: cn01\n=== gpu0 ===\n@\n=== run2 ===\n@\n", ["cn01", "cn01"]),
        ("Nodelist: cn01\n=== mesh12 ===\n@\n", ["cn01"]),
        # A turn whose name is missing or in an unknown form
        ("=== cn01 ===\n@\n@\n=== cn03 ===\n@\n", ["cn01", None, "cn03"]),
        ("Hostname: cn01\n@\nHostname:\n@\n", ["cn01", None]),
        ("Hostname: cn01\n@\nand now cn02, second of two\n@\n", ["cn01", None]),
        ("cn01 | UNREACHABLE! => {}\ncn02 | CHANGED | rc=0 >>\n@\n", ["cn02"]),
        ("Job ID: 1\nHostname: cn01\n@\nJob ID: 2\n@\n", ["cn01", None]),
        ("Hostname: cn01\nJob ID: 1\n@\nHostname: cn02\nJob ID: 2\n@\n", ["cn01", "cn02"]),
        # Names below their runs
        ("@\nNodelist: cn01\n", ["cn01"]),
        ("@\nJob ID: 1\nNodelist: cn01\n@\nJob ID: 2\nNodelist: cn02\n", ["cn01", "cn02"]),
        ("@\nHost: cn01\n@\nHost: cn02\n", ["cn01", "cn02"]),
        ("@\nNodelist: cn01\n@\n", [None, None]),
        ("@\n@\nNodelist: cn02\n@\nNodelist: cn03\n", [None, "cn02", "cn03"]),
        ("Running on cn01\n@\nNodelist: cn01\n@\nNodelist: cn02\n", ["cn01", "cn02"]),
        ("Node: cn01\n@\n= Epilog =\nNode: cn01\n@\n= Epilog =\nNode: cn02\n", ["cn01", "cn02"]),
        ("Host: cn01\n@\nHost: cn02\nSegmentation fault\n", ["cn01"]),
        ("Host: cn01\n@\nNodelist: cn02\n", [None]),
    ],
)
def test_a_name_reaches_only_its_own_runs(layout, nodes):
    assert placed(layout) == nodes


def test_no_mix_of_lost_names_and_crashed_turns_gives_a_wrong_node():
    chance = random.Random(15)
    for _ in range(60):
        heading, nodes = chance.choice(HEADINGS), [f"cn{n:02}" for n in range(1, 8)]
        nameless, crashed = chance.sample(nodes[1:], 2)
        if nodes.index(crashed) + 1 == nodes.index(nameless):
            continue  # together they look like one sound turn
        turns = [
            f"{heading.format(node)}\n" * (node != nameless) + "@\n" * (node != crashed)
            for node in nodes
        ]
        expected = [None if node == nameless else node for node in nodes if node != crashed]
        assert placed("".join(turns)) == expected, turns


def test_an_epilogue_gives_its_job_too():
    text = stream(1) + "Job ID: 41\nNodelist: cn01\n" + stream(2) + "Job ID: 42\nNodelist: cn02\n"
    assert {(one.node, one.context["job"]) for one in rows(text)} == {
        ("cn01", "41"),
        ("cn02", "42"),
    }


NAME_THEIR_NODES = ("reframe", "superbench", "nccl", "nvbandwidth-json", "ior-json")


@pytest.mark.parametrize("name", [n for n in OUTPUTS if not n.startswith(NAME_THEIR_NODES)])
def test_every_program_in_a_loop_gives_each_turn_the_same_results(name):
    nodes = ["cn01", "cn02", "cn03"]
    alone = parsed(output(name)).table
    text = "".join(f"SLURM_JOB_NODELIST={node}\n{output(name)}" for node in nodes)
    table = parsed(re.sub(r"pid=\d+", lambda pid: f"pid={pid.start()}", text)).table
    if alone["node"].null_count():
        assert dict(table["node"].value_counts().rows()) == dict.fromkeys(nodes, alone.height)
    else:
        assert table.height == 3 * alone.height


def test_ranks_on_several_nodes_do_not_take_the_scripts_host():
    text = "Hostname: cn01\n" + prefixed(stream(1), "0: ") + prefixed(stream(2), "1: ")
    assert {one.node for one in rows(text)} == {None}
    assert {one.node for one in rows("SLURM_NNODES=1\n" + text)} == {"cn01"}


@pytest.mark.parametrize(
    ("above", "grid", "keys", "node"),
    [
        ("Hostname: cn01\n", "1     1", {}, "cn01"),
        ("Hostname: cn01\n", "2     4", {}, None),
        ("Hostname: cn01\n", "2     4", {"nodes": "1"}, "cn01"),
        ("Hostname: cn01\nSLURM_NNODES=1\n", "2     4", {}, "cn01"),
        ("Hostname: cn01\n+ srun -N 1 -n 8 xhpl\n", "2     4", {}, "cn01"),
        ("Nodelist: cn01\n", "2     4", {}, "cn01"),
        ("cn01 | CHANGED | rc=0 >>\n", "2     4", {}, "cn01"),
        ("Hostname: cn01\nRunning on hosts: cn01 cn02\n", "2     4", {}, "cn[01-02]"),
    ],
)
def test_hpl_has_its_host_where_it_ran_on_one_node(above, grid, keys, node):
    reading = parsed(above + output("hpl").replace("2     4", grid), keys=keys)
    assert set(reading.table["node"]) == {node}
    assert ["tag nodes=1" in warning for warning in reading.warnings] == [True] * (node is None)


@pytest.mark.parametrize(
    ("file", "node"),
    [
        ("{}.out:", "cn0"),
        ("{}.out:27:", "cn0"),
        ("results/{}/stream.log:", "cn0"),
        ("./stream_{}.txt:", "cn0"),
        ("stream-{}.o4711:", "cn0"),
        ("{}:", "cn0"),
        ("slurm-47{1}.out:", None),
        ("run{1}/a100.txt:", None),
    ],
)
def test_an_excerpt_by_grep_has_the_node_that_its_file_is_named_after(file, node):
    row = "Triad:         {}.0     0.009700     0.009600     0.009900\n"
    text = "".join(file.format(f"cn0{n}", n) + row.format(n) for n in (1, 2))
    assert [(one.node, one.value) for one in rows("Hostname: cn09\n" + text)] == [
        (node and f"{node}{n}", n * 1e6) for n in (1, 2)
    ]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("WR11C2R4       20000   256     2     4     6.25     8.5343e+02", 853.43e9),
        ("# Avg bus bandwidth    : 190.5 ", 190.5e9),
        ("Performance:       48.000        0.500", 48),
        ("      Elapsed time (sec):      318.250", 318.25),
        ("ALL Reads        :\t250000.5", 250000.5e6),
    ],
)
def test_grep_finds_other_programs_figures(line, value):
    first = rows(f"cn01.log:{line}\ncn02.log:{line}\n")[0]
    assert first.value == pytest.approx(value)
    assert first.node == (None if "bus" in line else "cn01")  # a collective may have had peers


def test_the_clients_of_one_server_are_compared_with_each_other():
    turns = [f"=== cn0{n} ===\n" + output("iperf3") for n in range(1, 7)]
    turns[4] = turns[4].replace("8.00 Gbits", "4.00 Gbits")
    [analysis] = analyze(parsed("".join(turns)).table)
    assert [finding.nodes for finding in analysis.findings] == [["cn05"]]
    assert rows(turns[0] + turns[1])[0].context == {"server": "n02"}
    assert rows(turns[0] + turns[1].replace("n02-ib0", "n03"))[0].context == {"peer": "n02"}


def fio_clients(*clients):
    jobs = [
        {"jobname": name, "groupid": 0, "error": 0, "hostname": host, "write": {"bw_bytes": rate}}
        for name, host, rate in clients
    ]
    plans = "".join(
        f"<{host}> w: (g=0): rw=write, bs=(R) 4096B-4096B, ioengine=psync, iodepth=1\n"
        for _, host, _ in clients
    )
    return plans + json.dumps({"fio version": "fio-3.36", "client_stats": jobs}, indent=2)


def test_fios_clients_are_nodes_and_their_sum_is_none():
    text = fio_clients(("w", "io1", 700), ("w", "io2", 350), ("All clients", "io2", 1050))
    reading = parsed("Hostname: cn09\n" + text)
    assert reading.table["node", "value"].rows() == [("io1", 700), ("io2", 350)]
    assert reading.warnings == []


def test_fios_text_names_a_lone_client_and_no_other():
    one, two = (f"hostname=io{n}, be=0, 64-bit, os=Linux\n" for n in (1, 2))
    assert {row.node for row in rows("Hostname: cn09\n" + one + output("fio"))} == {"io1"}
    assert {row.node for row in rows("Hostname: cn09\n" + one + two + output("fio"))} == {None}
