"""The walk-through "Accept a new cluster" on a real Slurm, with a real HPL.

One of four nodes is given the reference BLAS, which is over ten times slower than OpenBLAS.
"""

import glob
import re
import shutil
import subprocess

import pytest

from tests.collect.running import BUILDS
from tests.manual import blocks, run
from tests.processes import clean_environment
from tests.programs import BIN, ROOT, missing, need

PAGE = ROOT / "docs/accept-a-cluster.md"
# The four nodes are this one computer: they take turns, and each would find the others' work.
SMALLER = {
    "n[1-128]": "n[1-4]",
    "max_jobs: 128": "max_jobs: 1",
    "10m": "1s",
    "440 GB/s": "10 MB/s",
    "2.5 Tflop/s": "10 Mflop/s",
    "95%": "33%",
    'HPL_N=160000"': 'HPL_N=800; . {folder}/faults"\ntags = ["context.busy="]',
    'ranks_per_node = "all"': "ranks_per_node = 1",
}


def smaller(text, folder):
    pattern = "|".join(map(re.escape, SMALLER))
    return re.sub(pattern, lambda found: SMALLER[found[0]].format(folder=folder), text)


@pytest.mark.timeout(1500)
def test_the_walk_through_fails_the_slow_node_and_passes_once_it_is_mended(service, bed, tmp_path):
    need("hpcc")
    slow = glob.glob("/usr/lib/*/blas") or missing("the reference BLAS is not installed")
    bed.run("scontrol", "update", "PartitionName=main", "Nodes=n[1-4]")  # so they are one class
    faults = tmp_path / "faults"
    faults.write_text(f'[ "$SLURMD_NODENAME" != n3 ] || export LD_LIBRARY_PATH={slow[0]}')
    shutil.copytree(ROOT / "examples/suites", tmp_path / "suites")
    for name, text in (
        ("suites/hpcc.toml", (tmp_path / "suites/hpcc.toml").read_text()),
        ("agent.toml", *blocks(PAGE, "toml")),
        ("acceptance.yaml", *blocks(PAGE, "yaml")),
    ):
        (tmp_path / name).write_text(smaller(text, tmp_path))
    variables = {"NODEGAUGE_SERVER": service.url, "NODEGAUGE_TOKEN": service.token}
    variables |= {"NODEGAUGE_BUILD_DIR": BUILDS, "OMPI_MCA_mpi_yield_when_idle": 1}
    plan, start, first, again, keep = blocks(PAGE)
    assert "hpcc" in run(plan, tmp_path)

    argv = ["sh", "-c", f"exec {BIN}/{start.strip()} --interval 4"]
    with subprocess.Popen(argv, cwd=tmp_path, env=clean_environment(**variables)) as agent:
        try:
            printed = run(first.strip() + " 2>&1 || echo status $?", tmp_path, **variables)
            print(printed)
            shutil.copy(tmp_path / "acceptance.html", tmp_path / "failed.html")
            faults.write_text("")
            print(mended := run(again, tmp_path, **variables))
        finally:
            agent.terminate()

    assert "FAIL: nova does not meet 1 of 3 clauses: 1 node fails." in printed
    assert "Failing: n3\n" in printed and printed.endswith("status 1\n")
    assert re.search(r"n3.*3 of 3", (tmp_path / "failed.html").read_text())
    assert "PASS: nova meets all 3 clauses." in mended
    assert "Pass: nova meets all 3 clauses." in (tmp_path / "acceptance.html").read_text()
    results = list(service.client.measurements(machine="nova", metric="hpl_flops"))
    assert {one["node"] for one in results} == set(bed.nodes)
    assert all({"job", "cores", "memory_size"} <= set(one["context"]) for one in results)
    assert run(keep, tmp_path, **variables) == "Stored the terms delivered of nova.\n"
