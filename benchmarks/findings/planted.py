"""Faults planted on this computer, from the real collector to the Node page.

The computer stands in turn for every node of a small machine. It must be otherwise idle.
"""

import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.dash.callbacks import Viewer, of_class, texts
from tests.processes import Up
from tests.programs import BIN

SUITE = """kernels = [
    { name = "stream", stores = "streaming", seconds = 0.2 },
    { name = "dgemm", size = 384, seconds = 0.2 },
]"""
SOUND, ROUNDS = 6, 3
PR_SET_THP_DISABLE = 41


def half_the_cpus() -> None:
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, allowed[: len(allowed) // 2])


def no_huge_pages() -> None:
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


@contextlib.contextmanager
def stray_process():
    with subprocess.Popen(["sha1sum", "/dev/zero"]) as stray:
        try:
            yield
        finally:
            stray.kill()


# By node: what runs beside the collector, what is done to it, and the diagnosis that must follow.
NODES = {f"n{n}": (contextlib.nullcontext, None, None) for n in range(SOUND)} | {
    "stray": (stray_process, None, "stray-process"),
    "halved": (contextlib.nullcontext, half_the_cpus, "cores-lost"),
    "small-pages": (contextlib.nullcontext, no_huge_pages, "configuration"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "brief.toml").write_text(SUITE)
        for turn in range(ROUNDS):
            for node, (beside, done, _) in NODES.items():
                command = [BIN / "nodegauge-collect", "run", "--suite", folder / "brief.toml"]
                command += ["--machine", "here", "--node", node]
                command += ["--output", folder / f"{turn}-{node}.json"]
                with beside():
                    run = subprocess.run(command, preexec_fn=done, check=False, capture_output=True)
                if run.returncode:
                    sys.exit(f"As {node}, the collector said: {(run.stdout + run.stderr).decode()}")
        with Up(folder / "data") as up:
            for file in sorted(folder.glob("*.json")):
                up.client.upload(file.read_bytes())
            up.settle()
            up.client.patch("/api/v1/policy", {"spacing": 5}, machine="here")
            up.settle()
            viewer = Viewer(up.url, up.token)
            for verdict in up.client.get("/api/v1/verdicts")["items"]:
                node, said = verdict["node"], verdict["diagnosis"]
                page = viewer.page(f"/node?machine=here&node={node}")
                mark = "right" if said == NODES[node][2] else "WRONG"
                print(f"{mark}  {texts(of_class(page, 'answer'))}")
