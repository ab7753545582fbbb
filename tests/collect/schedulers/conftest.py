import os
import sys
from pathlib import Path

import pytest

from nodegauge_collect.schedulers import SCHEDULERS
from nodegauge_collect.schedulers.interface import Submission
from tests.slurm_bed import slurm_bed


@pytest.fixture(scope="package")
def running_bed():
    with slurm_bed() as bed:
        yield bed


@pytest.fixture
def bed(running_bed, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", running_bed.environment["SLURM_CONF"])
    yield running_bed
    running_bed.reset()


@pytest.fixture
def pbs_commands(tmp_path, monkeypatch):
    folder = tmp_path / "pbs"
    folder.mkdir()
    stand_in = Path(__file__).with_name("pbs_stand_in.py")
    for name in ("qsub", "qselect", "qstat", "qdel", "pbsnodes"):
        (folder / name).write_text(f'#!/bin/sh\nexec {sys.executable} -S {stand_in} {name} "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("PBS_STAND_IN", str(folder))
    return folder


@pytest.fixture(params=sorted(SCHEDULERS))
def scheduler(request, tmp_path, monkeypatch):
    monkeypatch.setenv("NODEGAUGE_TOKEN", "the agent's secret")
    if fixture := {"slurm": "bed", "pbs": "pbs_commands"}.get(request.param):
        request.getfixturevalue(fixture)
    return SCHEDULERS[request.param](Submission(), str(tmp_path / "scheduler"))
