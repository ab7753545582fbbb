"""The closed loop with nothing simulated: Slurm, the kernels, a CPU limit, a mail server.

`python -m benchmarks.campaigns.closed_loop`, as root. It needs a writable cgroup file system and is
no part of `make bench`. The nodes share this host's cores, so they are measured one at a time.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.processes import Up, clean_environment
from tests.programs import BIN
from tests.receivers import mail_server
from tests.slurm_bed import eventually, slurm_bed

# Arithmetic in the cache, since the memory is shared with whatever else the host runs. A repetition
# outlasts the quota, so the median cannot fall between two throttlings.
SUITE = 'kernels = [{ name = "dgemm", threads = 1, size = 768, seconds = 0.3 }]'
# Each node would take the others' work for a stranger's, and n4's partition would set it apart.
CONFIG = 'suites = "."\ndrain = true\ntags = ["context.busy=", "context.partition="]'
PERIOD = 5000  # microseconds
# Shares of a core: n3 has its own until it is repaired, n2 through its first test and two retests.
FAULTY, DISTURBED, DISTURBED_TESTS = 0.2, 0.7, 3
SPACING, PATIENCE = 15, 400  # seconds
UNIFIED = Path("/sys/fs/cgroup/cgroup.controllers").exists()
CGROUPS = Path("/sys/fs/cgroup" if UNIFIED else "/sys/fs/cgroup/cpu")


def obstacle():
    """Why this host cannot run the loop, if it cannot."""
    if os.geteuid() or not os.access(CGROUPS, os.W_OK):
        return "it needs root and a writable cgroup file system"
    path = f"{os.environ['PATH']}:/usr/sbin"
    missing = [name for name in ("slurmd", "munged") if not shutil.which(name, path=path)]
    return f"it needs {' and '.join(missing)}" if missing else None


@contextlib.contextmanager
def cpu_limit(pid, share):
    """Throttle a process, and all that it starts from now on."""
    group = CGROUPS / f"nodegauge-slow-{pid}"
    quota = round(share * PERIOD)
    group.mkdir()
    try:
        if UNIFIED:
            (group / "cpu.max").write_text(f"{quota} {PERIOD}")
        else:
            (group / "cpu.cfs_period_us").write_text(str(PERIOD))
            (group / "cpu.cfs_quota_us").write_text(str(quota))
        (group / "cgroup.procs").write_text(str(pid))
        yield
    finally:
        while members := (group / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                (CGROUPS / "cgroup.procs").write_text(members[0])
        group.rmdir()


def slurmd_of(node):
    children = psutil.Process().children(recursive=True)
    return next(child.pid for child in children if child.cmdline()[-2:] == ["-N", node])


def run(folder, bed, service, mailbox):
    start = time.monotonic()

    def reach(what, condition):
        eventually(condition, PATIENCE, pause=1)
        print(f"{time.monotonic() - start:5.0f} s  {what}", flush=True)

    def verdict(node):
        items = service.client.get("/api/v1/verdicts", machine="bed")["items"]
        return next((one["verdict"] for one in items if one["node"] == node), None)

    def tests(node):
        return len({row["time"] for row in service.client.measurements(machine="bed", node=node)})

    def mails_of_n3():
        return [mail for mail in mailbox.messages if "n3 " in mail.get_body().get_content()]

    campaign = {"name": "c", "machine": "bed", "suite": "site/brief", "every": "7d", "max_jobs": 1}
    campaign |= {"remedies": {"drain": True, "max_share": 0.25}, "notify": {"email": "a@b.example"}}
    service.client.patch("/api/v1/policy", {"spacing": SPACING}, machine="bed")
    with cpu_limit(slurmd_of("n3"), FAULTY):
        with cpu_limit(slurmd_of("n2"), DISTURBED):
            service.client.post("/api/v1/campaigns", campaign)
            reach("n3 is to watch", lambda: verdict("n3") == "watch")
            reach("n2 is to watch", lambda: verdict("n2") == "watch")
            # On a noisy host its first retest may clear it, and then no other follows.
            reach(
                "n2 was retested; its limit ends",
                lambda: tests("n2") >= DISTURBED_TESTS or verdict("n2") == "good",
            )
        reach("n2 is good", lambda: verdict("n2") == "good")
        reach("n3's verdict is drain", lambda: verdict("n3") == "drain")
        reach("n3 is drained", lambda: bed.states()["n3"] == "drained")
        reach("an e-mail names n3", mails_of_n3)
        print(f"         {bed.reason('n3')}\n         {mails_of_n3()[0]['Subject']}")
        bed.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=new fan")
    print(f"{time.monotonic() - start:5.0f} s  n3 is repaired; n1 is drained by hand", flush=True)
    (folder / "token").write_text(service.new_token("upload", "bed"))
    bed.hook(
        "health",
        f"export PATH={shlex.quote(os.environ['PATH'])}\n"
        f'case "$SLURMD_NODENAME" in n3) flock -n {folder} {BIN}/nodegauge-collect check '
        f"--machine bed --suite {folder}/brief.toml --tag context.busy= --interval 5 "
        "--tag context.partition= "
        f"--server {service.url} --token-file {folder}/token --state-dir {folder}/check "
        f"--spool {folder / 'work/spool'} --build-dir {folder / 'work/builds'} "
        f">>{folder}/checks; esac",
    )
    reach("n3 is resumed", lambda: bed.states()["n3"] == "idle")
    reach(
        "the e-mail of its end has come",
        lambda: any("Ended" in mail.as_string() for mail in mails_of_n3()),
    )
    assert bed.states() == {"n1": "drained", "n2": "idle", "n3": "idle", "n4": "idle"}
    audit = service.client.get("/api/v1/audit")["items"]
    assert {entry["action"] for entry in audit if entry["node"] == "n2"} == {"retest"}
    print("         n2 was never drained")
    print(f"         n1 stays drained: {bed.reason('n1')}")
    print(f"         the last passive check: {(folder / 'checks').read_text().splitlines()[-1]}")


@contextlib.contextmanager
def running_agent(folder, bed, service):
    argv = [BIN / "nodegauge-collect", "agent", "--server", service.url, "--machine", "bed"]
    argv += ["--scheduler", "slurm", "--interval", "1", "--work-dir", folder / "work"]
    argv += ["--config", folder / "agent.toml"]
    environment = clean_environment(NODEGAUGE_TOKEN=service.token, **bed.environment)
    with subprocess.Popen(argv, env=environment, stderr=subprocess.DEVNULL) as agent:
        try:
            yield
        finally:
            agent.terminate()


def main():
    if reason := obstacle():
        print(f"The closed loop on a real Slurm is skipped: {reason}.")
        return
    print(f"The closed loop on a real Slurm: n3 gets {FAULTY:.0%} of a core, n2 {DISTURBED:.0%}.")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "brief.toml").write_text(SUITE)
        (folder / "agent.toml").write_text(CONFIG)
        bed, mailbox = stack.enter_context(slurm_bed()), stack.enter_context(mail_server())
        service = stack.enter_context(Up(folder / "data", NODEGAUGE_SMTP_URL=mailbox.url))
        stack.enter_context(running_agent(folder, bed, service))
        try:
            run(folder, bed, service, mailbox)
        finally:
            for entry in reversed(service.client.get("/api/v1/audit")["items"]):
                print(f"audit: {entry['action']} {entry['node'] or ''}")
            for row in service.client.measurements(machine="bed", metric="flops"):
                if "core" not in row["context"]:
                    print(f"dgemm: {row['time']} {row['node']} {row['value'] / 1e9:5.1f} Gflop/s")


if __name__ == "__main__":
    main()
