"""`python -m tests.release.record` keeps what this version offers and stores, for later ones."""

import json
import subprocess
import tempfile
from pathlib import Path

from nodegauge import __version__
from nodegauge.cli import backup
from tests.api.two_machines import TIME, campaign, terms
from tests.processes import Up, clean_environment
from tests.programs import BIN
from tests.release import surface
from tests.tables import table

RELEASES = Path(__file__).parent
COLLECTOR = [BIN / "nodegauge-collect"]
# What people sent and said. What derives from it may be concluded better by a later version.
STORED = ("measurements", "uploads", "events", "exclusions")


def measure(collector, *flags):
    """A real result, with nothing in it that names the computer."""
    command = [*collector, "run", "--kernel", "stream", "--threads", "1"]
    command += ["--machine", "example", "--node", "n1", "--tag", "kernel=6.1", "--tag", "boot_id=1"]
    subprocess.run([*command, *flags], env=clean_environment(NODEGAUGE_TOKEN="none"), check=True)


def fill(up, result):
    """With what every release can store."""
    rows = [
        f"model,n{node},2026-03-{day:02},stream,triad,"
        f"{(50 if node == 0 else 100) + (node + day) % 3 / 10},GB/s,simulated"
        for node in range(6)
        for day in range(1, 7)
    ]
    for content in (result.read_bytes(), table(*rows, keys="context.origin"), b"unreadable"):
        up.client.upload(content)
    up.settle()
    up.client.post("/api/v1/events", {"machine": "model", "time": TIME, "note": "new cables"})
    up.client.post("/api/v1/exclusions", {"machine": "model", "node": "n1", "time": TIME})
    up.client.post("/api/v1/campaigns", campaign("model", "weekly"))
    up.settle()
    [finding] = up.client.findings(kind="slow-node")
    up.client.patch(
        f"/api/v1/findings/{finding['id']}", {"acknowledged": True, "note": "fan ordered"}
    )


def _fill_the_rest(up):
    """A result of many cores with a node's state, a batch job, terms, a correction and a policy."""
    cores = [
        f"wide,n1,2026-03-01,dgemm,flops,{40 + core / 10},Gflop/s,{core},12,simulated"
        for core in range(12)
    ]
    up.client.upload(table(*cores, keys="core,context.cores,context.origin"))
    job = f"JobID|JobName|Start|End|NodeList\n3|solver|{TIME}|2026-03-02T00:00:00Z|n1"
    up.client.upload(job.encode(), machine="model", tag={"context.origin": "simulated"})
    up.settle()
    up.client.post("/api/v1/terms", terms("model", "contract"))
    correction = {"machine": "wide", "benchmark": "dgemm", "resource": "gpu"}
    up.client.put("/api/v1/corrections", correction)
    up.client.patch("/api/v1/policy", {"occasions": 5}, machine="wide")
    up.settle()


def main():
    folder = RELEASES / __version__
    folder.mkdir()
    (folder / "openapi.json").write_text(json.dumps(surface.openapi(), indent=1) + "\n")
    (folder / "commands.json").write_text(json.dumps(surface.commands(), indent=1) + "\n")
    measure(COLLECTOR, "--output", folder / "result.json")
    with tempfile.TemporaryDirectory() as scratch:
        with Up(scratch) as up:
            fill(up, folder / "result.json")
            _fill_the_rest(up)
            names = (*STORED, "terms", "jobs", "corrections")
            stored = {name: list(up.client.items(f"/api/v1/{name}")) for name in names}
            (folder / "stored.json").write_text(json.dumps(stored) + "\n")
            backup.write(up.database_url, folder / "database.dump")
        measure(COLLECTOR, "--server", up.url, "--spool", folder / "spool")  # it is away now


if __name__ == "__main__":
    main()
