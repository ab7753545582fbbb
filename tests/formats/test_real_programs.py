"""Programs that can be installed are run, and what they print is read."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

import pytest

from nodegauge.model.errors import Refused
from tests.formats.examples import parsed, rows
from tests.programs import need


def run(*command, folder=None, **environment):
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=True,
    ).stdout


def test_dd(tmp_path):
    printed = run(need("dd"), "if=/dev/zero", f"of={tmp_path}/x", "bs=64k", "count=16", LC_ALL="C")
    rate, time = rows(printed)
    assert rate.value * time.value == pytest.approx(2**20)
    assert rate.tags["block_size"] == "64KiB"


def test_fios_text_agrees_with_its_json(tmp_path):
    options = ["--name=a", "--size=1m", "--rw=randrw", "--output-format=normal,json"]
    printed = run(need("fio"), *options, folder=tmp_path).decode()
    start, end = printed.index("{\n"), printed.rindex("\n}") + 2
    job = json.loads(printed[start:end])["jobs"][0]
    for content, tolerance in ((printed, 0), (printed[:start] + printed[end:], 0.01)):
        for side in ("read", "write"):
            found = parsed(content).table.filter(metric=side)["value"].to_list()
            assert found == [pytest.approx(job[side]["bw_bytes"], rel=tolerance)]


@pytest.mark.parametrize("version", [3, 4, 5])
def test_fios_terse_line_agrees_with_its_json(tmp_path, version):
    options = ["--name=a", "--size=1m", "--rw=randrw", "--output-format=terse,json"]
    printed = run(need("fio"), *options, f"--terse-version={version}", folder=tmp_path).decode()
    [line] = [line for line in printed.splitlines() if line.startswith(f"{version};fio-")]
    terse, full = (dict(parsed(text).table["metric", "value"].rows()) for text in (line, printed))
    assert len(terse) == parsed(printed).count == 8
    for metric, value in full.items():  # terse percentiles are whole microseconds
        assert terse[metric] == pytest.approx(value, rel=0.01, abs=1e-6 * metric.endswith("p99"))
    with pytest.raises(Refused, match="cut off"):
        parsed(line[:300])


def test_lammps(tmp_path):
    (tmp_path / "in").write_text(
        "lattice fcc 0.8\nregion box block 0 4 0 4 0 4\ncreate_box 1 box\ncreate_atoms 1 box\n"
        "mass 1 1\npair_style lj/cut 2.5\npair_coeff 1 1 1 1\nfix 1 all nve\nrun 20\n"
    )
    printed = run(need("lmp"), "-in", "in", folder=tmp_path, OMP_NUM_THREADS="1")
    for content in (printed, (tmp_path / "log.lammps").read_bytes()):
        found = {one.metric: one for one in rows(content)}
        assert found["time"].value * found["step_rate"].value == pytest.approx(20, rel=0.01)
        assert found["pair_time"].tags["atoms"] == "256"


def test_fio_through_its_server(tmp_path):
    (tmp_path / "job").write_text(f"[a]\nrw=write\nsize=1m\nnumjobs=2\ndirectory={tmp_path}\n")
    address = f"sock:{tmp_path}/socket"
    with serving(need("fio"), f"--server={address}", ready="listening"):
        printed = run(need("fio"), f"--client={address}", "job", folder=tmp_path)
    found = [one for one in rows(printed) if one.metric == "write"]
    assert [one.node for one in found] == [socket.gethostname().partition(".")[0]] * 2


@contextmanager
def serving(*command, ready):
    with subprocess.Popen(["stdbuf", "-oL", *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            while ready not in (line := server.stdout.readline()):
                assert line, "the server ended"
            yield server
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("options", "directions"),
    [
        ([], [None]),
        (["-P2", "-R"], ["in"]),
        (["-u"], [None]),
        (["--bidir"], ["out-of-both", "in-of-both"]),
    ],
)
def test_iperf3s_client_agrees_with_its_json(options, directions):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    client = [need("iperf3"), "-c", "127.0.0.1", "-p", port, "-t1", "-b400M", *options]
    found = []
    for form in ([], ["-J"]):
        with serving(need("iperf3"), "-s", "-1", "-B127.0.0.1", "-p", port, ready="listening"):
            printed = run(*client, *form)
        found.append([one for one in rows(printed) if one.metric == "bandwidth"])
        assert [one.tags.get("direction") for one in found[-1]] == directions
    assert [one.tags for one in found[0]] == [one.tags for one in found[1]]
    end = json.loads(printed)["end"]
    assert found[1][0].value == pytest.approx(end["sum_received"]["bits_per_second"] / 8)


def test_likwid_bench():
    printed = run(need("likwid-bench"), "-t", "triad", "-w", "N:2MB:1", "-i", "20")
    bandwidth, flops = rows(printed)
    assert bandwidth.value / flops.value == pytest.approx(32 / 2, rel=0.01)  # bytes to flops
    assert bandwidth.tags == {"test": "triad", "threads": "1", "working_set": "2MB"}


def test_gromacs(tmp_path):
    gmx = need("gmx")
    run(gmx, "solvate", "-cs", "spc216", "-box", "2.2", "-o", "conf.gro", folder=tmp_path)
    waters = (tmp_path / "conf.gro").read_text().count(" OW")
    (tmp_path / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
        f"[ system ]\nwater\n[ molecules ]\nSOL {waters}\n"
    )
    (tmp_path / "grompp.mdp").write_text("nsteps=200\ndt=0.001\nrcoulomb=0.8\nrvdw=0.8\n")
    run(gmx, "grompp", "-maxwarn", "3", folder=tmp_path)
    printed = run(gmx, "mdrun", "-nt", "1", folder=tmp_path, OMP_NUM_THREADS="1")
    for content in (printed, (tmp_path / "md.log").read_bytes()):
        speed, time = rows(content)
        assert speed.value * time.value / 86400 == pytest.approx(201e-6, rel=0.05)  # ns
        assert (time.tags["steps"], time.tags["ranks"]) == ("200", "1")
    assert speed.tags["atoms"] == str(3 * waters)
