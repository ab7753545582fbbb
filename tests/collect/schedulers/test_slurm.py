import os

import pytest

from nodegauge_collect.schedulers.interface import Request, SchedulerError, Submission
from nodegauge_collect.schedulers.slurm import Slurm, _state
from tests.programs import need
from tests.slurm_bed import eventually


def recording_script(tmp_path):
    (tmp_path / "each.sh").write_text(f"touch {tmp_path}/ran-{Slurm.node_name}\n")
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n{Slurm.on_each_node} sh {tmp_path}/each.sh\n")
    return str(tmp_path / "job.sh")


def ran_on(tmp_path):
    return sorted(path.name.removeprefix("ran-") for path in tmp_path.glob("ran-*"))


def test_nodes_come_with_partitions_features_and_switches(bed, tmp_path):
    nodes = Slurm(Submission(), str(tmp_path)).nodes()
    assert [(n.name, n.partitions, n.active_features, n.switch) for n in nodes] == [
        ("n1", ["main"], ["flat"], "left"),
        ("n2", ["main"], ["cache"], "left"),
        ("n3", ["main", "extra"], ["flat"], "right"),
        ("n4", ["extra"], ["cache"], "right"),
    ]
    confined = Slurm(Submission(partition="extra"), str(tmp_path)).nodes()
    assert [node.name for node in confined] == ["n3", "n4"]


@pytest.fixture
def as_nobody(bed, tmp_path, monkeypatch):
    wrapper = tmp_path / "scontrol"
    wrapper.write_text(
        f"#!/bin/sh\nexec {need('setpriv')} --reuid=65534 --regid=65534 --clear-groups "
        f'{need("scontrol")} "$@"\n'
    )
    wrapper.chmod(0o755)
    bed.run("scontrol", "update", "PartitionName=extra", "Hidden=YES")
    with monkeypatch.context() as patched:
        patched.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        yield
    bed.run("scontrol", "update", "PartitionName=extra", "Hidden=NO")


def test_an_ordinary_user_finds_a_hidden_partition_and_learns_why_a_drain_fails(
    as_nobody, tmp_path
):
    slurm = Slurm(Submission(partition="extra"), str(tmp_path))
    assert [node.name for node in slurm.nodes()] == ["n3", "n4"]
    with pytest.raises(SchedulerError, match="AdminLevel"):
        slurm.drain("n3", "nodegauge: slow-node")
    with pytest.raises(SchedulerError, match=r"no partition extr; .* one of main, extra"):
        Slurm(Submission(partition="extr"), str(tmp_path)).nodes()


def test_nodes_out_of_service_are_told_apart(bed, tmp_path):
    reason = "ticket [7] State=IDLE | <b>fan</b>"
    bed.run("scontrol", "update", "NodeName=n1", "State=DRAIN", f"Reason={reason}")
    bed.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=no power")
    bed.run(
        "scontrol", "create", "reservation", "ReservationName=work", "Nodes=n3", "Users=root",
        "StartTime=now", "Duration=10", "Flags=MAINT",
    )  # fmt: skip
    try:
        slurm = Slurm(Submission(), str(tmp_path))
        eventually(lambda: slurm.nodes()[2].state == "reserved")
        assert [node[1:3] for node in slurm.nodes()] == [
            ("drained", reason),
            ("down", "no power"),
            ("reserved", None),
            ("idle", None),
        ]
        inside = Slurm(Submission(reservation="work"), str(tmp_path))
        assert [node.state for node in inside.nodes()][2:] == ["idle", "reserved"]
        inside.submit(Request("nodegauge-r", recording_script(tmp_path), ["n3"], 1))
        eventually(lambda: ran_on(tmp_path) == ["n3"] and not bed.run("squeue", "-h"))
    finally:
        bed.run("scontrol", "delete", "ReservationName=work")


def test_a_pool_job_runs_on_whichever_of_its_nodes_comes_free(bed, tmp_path):
    slurm = Slurm(Submission(), str(tmp_path))
    blockers = [bed.occupy("n1"), bed.occupy("n2")]
    slurm.submit(Request("nodegauge-pool", recording_script(tmp_path), ["n1", "n2"], 1, take=2))
    bed.run("scancel", blockers[1])
    assert eventually(lambda: ran_on(tmp_path)) == ["n2"]


def test_a_job_of_several_nodes_runs_once_on_each(bed, tmp_path):
    request = Request("nodegauge-two", recording_script(tmp_path), ["n3", "n4"], 1, 2, "extra")
    Slurm(Submission(), str(tmp_path)).submit(request)
    eventually(lambda: ran_on(tmp_path) == ["n3", "n4"])


def test_a_memory_mode_is_a_constraint_that_causes_no_reboot(bed, tmp_path):
    slurm, script = Slurm(Submission(), str(tmp_path)), recording_script(tmp_path)
    job = slurm.submit(Request("nodegauge-mode", script, ["n2"], 1, feature="cache"))
    assert "Features=cache DelayBoot=365-00:00:00" in bed.run("scontrol", "show", "job", job)
    with pytest.raises(SchedulerError, match="not available"):
        slurm.submit(Request("nodegauge-mode", script, ["n1"], 1, feature="cache"))


def test_a_reboot_waits_for_the_running_job_and_does_not_drain(bed, tmp_path):
    slurm = Slurm(Submission(), str(tmp_path))
    bed.occupy("n1")
    slurm.reboot("n1", "nodegauge: page-conflicts")
    try:
        assert "State=ALLOCATED+REBOOT_REQUESTED " in bed.run("scontrol", "show", "node", "n1")
    finally:
        bed.run("scontrol", "cancel_reboot", "n1")


def test_a_users_squeue_settings_hide_no_job(bed, tmp_path, monkeypatch):
    job = bed.occupy("n1")
    monkeypatch.setenv("SQUEUE_NAMES", "other")
    assert job in [entry.id for entry in Slurm(Submission(), str(tmp_path)).jobs()]
    monkeypatch.delenv("SQUEUE_NAMES")


@pytest.mark.parametrize(
    ("written", "state"),
    [
        ("IDLE+PLANNED", "idle"),
        ("IDLE+POWERED_DOWN", "idle"),
        ("IDLE+CLOUD+POWERED_DOWN", "down"),
        ("IDLE+COMPLETING", "busy"),
        ("MIXED", "busy"),
        ("ALLOCATED+DRAIN", "drained"),
        ("ALLOCATED+RESERVED", "reserved"),
        ("IDLE*+DRAIN", "down"),
        ("DOWN+DRAIN+REBOOT_ISSUED", "down"),
    ],
)
def test_state_flags(written, state):
    assert _state(written, None) == state
