"""What the agent refuses, whatever a server or a config file says."""

import pytest

from nodegauge_collect.agent.config import AgentConfig, read_config
from nodegauge_collect.agent.orders import read_order
from nodegauge_collect.agent.steps import take_step
from nodegauge_collect.agent.workdir import WorkDir
from nodegauge_collect.errors import Refused
from nodegauge_collect.schedulers.interface import NodeReport, Submission
from nodegauge_collect.schedulers.local import Local

NODES = {"n1": NodeReport("n1", "idle", None, ["main"], ["flat", "cache"], ["flat"])}
ORDER = {
    "name": "nodegauge-0123456789ab",
    "campaign": "c",
    "nodes": ["n1"],
    "minutes": 5,
    "suite": "quick",
    "kernels": [],
    "options": {},
} | dict.fromkeys(["take", "together", "probe", "partition", "feature", "may_reboot", "token"])
OURS = "nodegauge: slow-node, 40% worse"


@pytest.mark.parametrize(
    "change",
    [
        {"suite": "/etc/passwd"},
        {"suite": "site/../mine"},
        {"suite": "site/absent"},
        {"kernels": ["stream; id"]},
        {"options": {"launcher": ["id"]}},
        {"options": {"threads": ["$(id)"]}},
        {"nodes": ["--wrap=id"]},
        {"nodes": []},
        {"partition": "other"},
        {"feature": "cache"},
        {"minutes": "5 --uid=0"},
        {"take": 2},
        {"probe": True},
        {"options": None, "kernels": 7},
    ],
)
def test_an_order_that_is_more_than_names_and_checked_values_is_refused(change, tmp_path):
    config = AgentConfig(suites=str(tmp_path))
    (tmp_path / "mine.toml").write_text('kernels = [{ name = "stream" }]')
    assert read_order(ORDER | {"suite": "site/mine"}, NODES, config).suite.endswith("/mine.toml")
    with pytest.raises(Refused):
        read_order(ORDER | change, NODES, config)


def test_a_retest_leaves_out_a_narrowing_suite_that_the_agent_lacks():
    order = ORDER | {"narrowing": ["gpu-parts", "memory-parts", "./mine.toml"]}
    assert read_order(order, NODES, AgentConfig()).narrowing == ["memory-parts"]
    assert read_order(ORDER, NODES, AgentConfig()).narrowing == []


@pytest.mark.parametrize(
    ("before", "step", "reason", "allowed", "result", "after"),
    [
        (None, "drain", OURS, True, "done", OURS),
        (OURS, "drain", OURS, True, "done", OURS),
        (None, "drain", OURS, False, "declined", None),
        ("ticket 7", "drain", OURS, True, "declined", "ticket 7"),
        (OURS, "resume", OURS, True, "done", None),
        (OURS + ", ticket 7", "resume", OURS, True, "declined", OURS + ", ticket 7"),
        ("ticket 7", "resume", "ticket 7", True, "declined", "ticket 7"),
        (None, "reboot", OURS, True, "failed", None),
    ],
)
def test_the_agent_has_the_last_word_on_a_node(
    tmp_path, before, step, reason, allowed, result, after
):
    scheduler = Local(Submission(), str(tmp_path))
    node = scheduler.nodes()[0].name
    if before:
        scheduler.drain(node, before)
    order = {"remedy": 1, "step": step, "node": node, "reason": reason}
    told = take_step(order, scheduler, AgentConfig(drain=allowed, reboot=allowed), str(tmp_path))
    assert (told["result"], scheduler.nodes()[0].reason) == (result, after)


def test_only_a_drained_and_empty_node_is_tested_past_the_scheduler():
    probe, config = ORDER | {"probe": True}, AgentConfig(retest_command=["ssh", "{node}"])
    assert read_order(probe, {"n1": NodeReport("n1", "drained")}, config).probe
    for node in (NodeReport("n1", "busy"), NodeReport("n1", "drained", occupied=True)):
        with pytest.raises(Refused, match="drained and empty"):
            read_order(probe, {"n1": node}, config)


def test_a_repeated_step_reboots_once(tmp_path):
    scheduler, reboots = Local(Submission(), str(tmp_path)), []
    scheduler.reboot = lambda node, reason: reboots.append(node)
    order = {"remedy": 1, "step": "reboot", "node": scheduler.nodes()[0].name, "reason": OURS}
    results = [
        take_step(order, scheduler, AgentConfig(reboot=True), str(tmp_path)) for _ in range(2)
    ]
    assert ([told["result"] for told in results], len(reboots)) == (["done", "done"], 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('acount = "x"', "did you mean account"),
        ('drain = "no"', "true or false, without quotes"),
        ('retest_command = "ssh"', "must name the node"),
        ('tags = ["room"]', "not KEY=VALUE"),
        ("options = [1]", "a list of words"),
        ("account = ", "line 1"),
    ],
)
def test_a_bad_config_is_refused_with_the_fix(tmp_path, text, message):
    (tmp_path / "agent.toml").write_text(text)
    with pytest.raises(Refused, match=f"agent.toml: .*{message}"):
        read_config(str(tmp_path / "agent.toml"))


def test_a_job_that_has_ended_never_gets_a_folder_again(tmp_path):
    work = WorkDir(tmp_path)
    job = work.new_job(ORDER["name"])
    assert work.new_job(job.name) is None
    work.close(job)
    assert (work.new_job(job.name), work.jobs()) == (None, [])


def test_two_machines_cannot_share_a_work_dir(tmp_path):
    work = WorkDir(tmp_path)
    assert work.agent_id("one") == WorkDir(tmp_path).agent_id("one")
    work.new_job(ORDER["name"])
    with pytest.raises(Refused, match="holds jobs of the machine one"):
        work.agent_id("two")
