"""Campaigns with every part a real process: Slurm, agents, API, worker, beat and a mail server."""

import contextlib
import random
import subprocess
import threading
import time

import psutil

from tests.processes import Up, clean_environment
from tests.programs import BIN
from tests.receivers import mail_server
from tests.slurm_bed import eventually


@contextlib.contextmanager
def agent(service, work_dir, *flags, scheduler="slurm"):
    argv = [BIN / "nodegauge-collect", "agent", "--server", service.url, "--machine", "m"]
    argv += ["--scheduler", scheduler, "--interval", "0.5", "--work-dir", work_dir, *flags]
    with subprocess.Popen(argv, env=clean_environment(NODEGAUGE_TOKEN=service.token)) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def watching_the_queue(bed):
    lengths, over = [], threading.Event()

    def watch():
        while not over.wait(0.1):
            lengths.append(bed.run("squeue", "-h", "-o", "%j").count("nodegauge-"))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield lengths
    finally:
        over.set()
        thread.join()


def start(service, **fields):
    fields = {"name": "c", "machine": "m", "suite": "quick", "every": "7d", "max_jobs": 2} | fields
    return f"/api/v1/campaigns/{service.client.post('/api/v1/campaigns', fields)['id']}"


def measured(service, path):
    return service.client.get(path)["coverage"]["measured"]


def test_the_real_collector_measures_every_node_within_the_limit(service, bed, tmp_path):
    (tmp_path / "brief.toml").write_text(
        'kernels = [{ name = "stream", threads = 1, working_set = "8MiB", seconds = 0.01 }]'
    )
    (tmp_path / "agent.toml").write_text('suites = "."')
    path = start(service, suite="site/brief")
    config = ("--config", tmp_path / "agent.toml")
    with watching_the_queue(bed) as lengths, agent(service, tmp_path / "w", *config) as process:
        eventually(lambda: measured(service, path) == 4, 240)
    assert (process.returncode, max(lengths)) == (0, 2)
    triads = list(service.client.measurements(machine="m", metric="triad"))
    # The nodes sent their results, and the agent sent them again.
    assert sorted({(m["node"], m["context"]["campaign"]) for m in triads}) == [
        (node, "c") for node in bed.nodes
    ]
    assert len(list(service.client.items("/api/v1/uploads"))) == 4


def kill_everything_and_restart(service):
    parent = psutil.Process(service.process.pid)
    for process in [parent, *parent.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    service.process.communicate()
    service.client.close()
    service.start()


def test_kills_and_a_second_agent_double_no_job_and_lose_no_result(
    service, bed, stand_in, tmp_path
):
    (tmp_path / "agent.toml").write_text(f'python = "{stand_in.python}"')
    config, rng = ("--config", tmp_path / "agent.toml"), random.Random(7)
    earlier = bed.run("squeue", "-h", "-t", "all", "-o", "%j").split()
    path = start(service)
    with watching_the_queue(bed) as lengths, agent(service, tmp_path / "steady", *config):
        for turn in range(6):
            with agent(service, tmp_path / rng.choice(["steady", "other"]), *config) as process:
                time.sleep(rng.uniform(0.4, 1.5))
                if turn == 3:
                    kill_everything_and_restart(service)
                    service.client.post(f"{path}/rounds")
                process.kill()
        with agent(service, tmp_path / "other", *config):
            eventually(
                lambda: measured(service, path) == 4 and not service.client.get(path)["jobs"], 240
            )
    service.settle()
    names = [
        n for n in bed.run("squeue", "-h", "-t", "all", "-o", "%j").split() if n not in earlier
    ]
    assert len(names) == len(set(names)) >= 4
    assert max(lengths) <= 2
    assert len(list(service.client.measurements(machine="m"))) == len(stand_in.runs())


def test_a_slow_node_is_drained_and_resumed_while_a_persons_drain_stays(
    postgres_programs, bed, stand_in, tmp_path
):
    settings = [f'python = "{stand_in.python}"', "drain = true", 'retest_command = "env N={node}"']
    (tmp_path / "agent.toml").write_text("\n".join(settings))
    stand_in.set_speed("n3", 0.4)
    with (
        mail_server() as mailbox,
        Up(tmp_path / "data", NODEGAUGE_SMTP_URL=mailbox.url) as service,
        agent(service, tmp_path / "w", "--config", tmp_path / "agent.toml"),
    ):
        remedies = {"drain": True, "max_share": 0.25, "retest_every": "1s"}
        start(service, max_jobs=4, remedies=remedies, notify={"email": "ops@example.org"})
        service.client.patch("/api/v1/policy", {"spacing": 1}, machine="m")
        eventually(lambda: bed.states()["n3"] == "drained" and mailbox.messages)
        assert bed.reason("n3").startswith("nodegauge: slow-node, 60% worse in stream triad")
        bed.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=new fan")
        stand_in.set_speed("n3", 1)
        eventually(lambda: bed.states()["n3"] == "idle")
        told = service.client.get("/api/v1/alerts")["items"]
    assert (bed.states()["n1"], bed.reason("n1")) == ("drained", "new fan")
    assert "n3 has been 60% slower" in mailbox.messages[0].get_content()
    assert "Being drained: n3" in [alert["subject"] for alert in told]
    assert told[0]["ends"]
