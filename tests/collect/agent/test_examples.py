"""The files in examples/ as they stand, but for their paths, on a real Slurm."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from nodegauge_collect.build import Builds
from nodegauge_collect.spool import Spool
from tests.collect.running import script
from tests.processes import clean_environment
from tests.programs import BIN, ROOT, need
from tests.slurm_bed import eventually

# The examples run `quick`. Here that is one small kernel, to spare the test's time.
COLLECT = """#!/bin/sh
case $1 in run|check) set -- "$@" --suite {folder}/brief.toml; esac
exec {bin}/nodegauge-collect "$@"
"""
BRIEF = 'kernels = [{ name = "stream", threads = 1, working_set = "8MiB", seconds = 0.01 }]'


@pytest.fixture(scope="module")
def service(lender):
    with lender.lend() as service:
        yield service


@pytest.fixture
def installed(tmp_path):
    (tmp_path / "brief.toml").write_text(BRIEF)
    (tmp_path / "nodegauge-collect").write_text(COLLECT.format(folder=tmp_path, bin=BIN))
    (tmp_path / "nodegauge-collect").chmod(0o755)
    # Slurm's PATH for its hooks comes from the example; the compiler may lie elsewhere here.
    path = f"PATH=/usr/local/bin:{os.environ['PATH']}:"
    for example in (ROOT / "examples").glob("*.*"):
        text = example.read_text().replace("PATH=/usr/local/bin:", path)
        places = "/etc/nodegauge|/usr/local/bin|/var/lib/nodegauge-check"
        (tmp_path / example.name).write_text(re.sub(places, str(tmp_path), text))
    return tmp_path


def measured_nodes(service, machine):
    return sorted({m["node"] for m in service.client.measurements(machine=machine)})


def test_the_check_runs_after_a_job_and_on_a_drained_node_and_drains_none(service, bed, installed):
    subprocess.run([BIN / "nodegauge-collect", "build"], check=True, capture_output=True)
    (installed / "upload-token").write_text(service.new_token("upload"))
    places = f"SLURM_CONF={bed.environment['SLURM_CONF']} XDG_STATE_HOME={installed}"
    places += f" NODEGAUGE_BUILD_DIR={Path(Builds().folder).parent}"
    bed.hook("epilog", f"exec env {places} sh {installed}/slurm-check.sh")
    bed.hook("health", f"exec env {places} sh {installed}/slurm-check.sh")
    for node, server in (("n1", service.url), ("n2", "http://127.0.0.1:1")):
        (installed / "check.env").write_text(f"NODEGAUGE_SERVER={server}\nMACHINE=epilog\n")
        bed.run("sbatch", "-w", node, "-o", "/dev/null", "--wrap", "true")
        eventually(lambda: (installed / f"{node}.verdict").exists() and bed.all_idle())  # noqa: B023
    bed.run("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=slow")
    eventually(lambda: Spool(installed / "nodegauge/spool").waiting("n3"))
    # On a loaded host even the server that is there may be too slow; the spool has the rest.
    spool = ["upload", "--server", service.url, "--spool", installed / "nodegauge/spool"]
    variables = clean_environment(NODEGAUGE_TOKEN=service.token)
    subprocess.run([BIN / "nodegauge-collect", *spool], env=variables, check=True)
    eventually(lambda: measured_nodes(service, "epilog") == ["n1", "n2", "n3"])


def test_the_epilog_asks_the_controller_nothing_and_spares_a_running_job(bed, installed):
    (installed / "check.env").write_text(f"PATH={installed}:$PATH\n")
    for name in ("squeue", "sinfo", "scontrol", "nodegauge-collect"):
        script(installed / name, f"echo {name} >>{installed}/calls")
    bed.hook("epilog", f"sh {installed}/slurm-check.sh; touch {installed}/$SLURM_JOB_ID.ended")
    # The bed's nodes see each other's processes, so this is a job that shares the node.
    other = bed.occupy("n2")
    eventually(lambda: f"slurmstepd: [{other}.batch]" in bed.run("ps", "-eo", "args="))
    job = bed.run("sbatch", "--parsable", "-w", "n1", "-o", "/dev/null", "--wrap", "true")
    eventually((installed / f"{job}.ended").exists)
    assert not (installed / "calls").exists()
    bed.run("scancel", other)
    eventually((installed / f"{other}.ended").exists)
    assert (installed / "calls").read_text() == "nodegauge-collect\n"


def test_the_job_script_measures_its_nodes_and_runs_the_application(service, bed, installed):
    variables = f"NODEGAUGE_SERVER={service.url},NODEGAUGE_TOKEN={service.new_token('upload')}"
    bed.run(
        "sbatch", "--wait", "-w", "n[1-2]", "-o", f"{installed}/out",
        f"--export=ALL,PATH={installed}:/usr/bin:/bin,{variables}",
        f"{installed}/slurm-job.sh", "echo", "the application",
    )  # fmt: skip
    assert (installed / "out").read_text().count("the application") == 2
    eventually(lambda: measured_nodes(service, "bed") == ["n1", "n2"])


def test_the_units_command_runs_an_agent_with_the_example_config(service, bed, installed):
    unit = installed / "nodegauge-agent.service"
    verified = subprocess.run(
        [need("systemd-analyze"), "verify", "--man=no", unit], capture_output=True, check=False
    )
    assert (verified.returncode, b"nodegauge" in verified.stderr) == (0, False), verified.stderr
    command = re.search(r"ExecStart=(.*)", unit.read_text().replace("\\\n", ""))[1]
    (installed / "agent-token").write_text(service.new_token("agent", "unit"))
    fields = {"name": "c", "machine": "unit", "suite": "quick", "every": "7d", "max_jobs": 1}
    service.client.post("/api/v1/campaigns", fields | {"nodes": "n1"})
    bed.occupy("n1")
    environment = clean_environment(NODEGAUGE_SERVER=service.url, XDG_STATE_HOME=installed)
    with subprocess.Popen(
        shlex.split(command.replace("${MACHINE}", "unit")), env=environment
    ) as agent:
        try:
            queued = eventually(lambda: bed.run("squeue", "-h", "-t", "PENDING", "-o", "%k"), 240)
        finally:
            agent.terminate()
    assert (agent.returncode, queued) == (0, "nodegauge")
