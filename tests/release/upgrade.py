"""`python -m tests.release.upgrade COMMIT` upgrades a running service of that release to this tree.

That release's collector, agent, commands and client then work with the new service. It needs the
git history, so it is run at a release and is no test.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from nodegauge import __version__
from tests.manual import blocks
from tests.processes import Up, clean_environment, eventually
from tests.programs import ROOT
from tests.release.record import STORED, fill, measure
from tests.tables import table, triad

PACKAGES = ("backend", "worker", "frontend", "collectors")
NODEGAUGE = (sys.executable, "-m", "nodegauge")


def _run(folder, variables, *command):
    environment = clean_environment(**variables)
    words = list(map(str, command))
    return subprocess.check_output(words, cwd=folder, env=environment, text=True)


def _stored(up):
    return {name: list(up.client.items(f"/api/v1/{name}")) for name in STORED}


def _check_kept(before, up):
    after = _stored(up)
    for name, items in before.items():
        for was, now in zip(items, after[name], strict=True):
            assert {key: now[key] for key in was} == was, name
    up.settle()
    [finding] = up.client.findings(kind="slow-node")
    assert (finding["nodes"], finding["note"]) == (["n0"], "fan ordered")
    [drained] = up.client.items("/api/v1/verdicts", verdict="drain")
    assert drained["node"] == "n0"
    print(f"The service kept {len(after['measurements'])} measurements, its note and its token.")


def _check_agent(up, run, collector):
    campaign = {"name": "once", "machine": "desk", "suite": "quick", "once": True, "max_jobs": 1}
    route = f"/api/v1/campaigns/{up.client.post('/api/v1/campaigns', campaign)['id']}"

    def is_finished():
        run(*collector, "agent", "--machine", "desk", "--scheduler", "local", "--once")
        return up.client.get(route)["state"] == "finished"

    eventually(is_finished, 600)
    assert up.client.get(route)["coverage"]["measured"] == 1
    print("Its agent carried a campaign to its end.")


def main(commit, folder):
    old = folder / "old"
    old.mkdir()
    tree = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", old], input=tree, check=True)
    old_code = {"PYTHONPATH": ":".join(str(old / package) for package in PACKAGES)}
    collector = (sys.executable, "-I", "-S", folder / "collector.pyz")

    with Up(folder / "data", command=(*NODEGAUGE, "up"), **old_code) as up:
        version = up.client.get("/openapi.json")["info"]["version"]
        assert version != __version__, "that commit is of this release"
        with collector[-1].open("wb") as file:
            up.client.download("/api/v1/collector", file)
        measure(collector, "--output", folder / "result.json")
        fill(up, folder / "result.json")
        before = _stored(up)
    measure(collector, "--server", up.url, "--spool", folder / "spool")  # it is away now
    print(f"Upgrading from {version} to {__version__}.")

    variables = {"NODEGAUGE_SERVER": up.url, "NODEGAUGE_TOKEN": up.token, "XDG_STATE_HOME": folder}

    def run(*command):
        return _run(folder, variables | old_code, *command)

    with Up(folder / "data", port=up.port) as up:
        _check_kept(before, up)
        assert version in run(*collector, "--version")
        run(*collector, "upload", "--spool", folder / "spool")
        up.settle()
        runs = up.client.items("/api/v1/runs", machine="example")
        assert len({one["upload"] for one in runs}) == 2
        print("Its collector sent what it had spooled meanwhile.")
        _check_agent(up, run, collector)

        assert version in run(*NODEGAUGE, "--version")
        assert "fan ordered" in run(*NODEGAUGE, "finding", "list", "--machine", "model")
        assert "weekly" in run(*NODEGAUGE, "campaign", "list")
        (folder / "job.out").write_bytes(table(triad(machine="theta")))
        [script] = blocks(old / "docs/api.md", "python")
        assert run(sys.executable, "-c", script).startswith("done\nn1 ")
        print("Its commands, and the client script of its manual, work.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        main(sys.argv[1], Path(scratch))
