"""The demo's service: `nodegauge up`, detached, plus an agent that measures this computer."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

from nodegauge.cli import zipapp
from nodegauge.cli.host.folder import DataFolder
from nodegauge.cli.host.part import ServicePart
from nodegauge.cli.host.supervisor import NODEGAUGE, running
from nodegauge.cli.listening import listen
from nodegauge.cli.settings import read_settings
from nodegauge.client import ApiError, Client
from nodegauge.model.errors import Refused

USUAL_PORT = 8050


def this_machine() -> str:
    return socket.gethostname().split(".")[0]


def collector(folder: DataFolder) -> list[str]:
    return [sys.executable, str(folder.path / "nodegauge-collect")]


def serve(folder: DataFolder, port: int) -> None:
    with running(folder, port, True, read_settings()) as service:
        command = [*collector(folder), "agent", "--scheduler", "local", "--interval", "5"]
        command += ["--server", service.url, "--token-file", str(folder.admin_token)]
        command += ["--machine", this_machine(), "--work-dir", str(folder.path / "agent")]
        agent = ServicePart("agent", command, folder.log("agent"))
        service.parts.append(agent)
        agent.start()
        service.tend_for_ever()


def _any_port() -> int:
    try:
        listen("127.0.0.1", USUAL_PORT).close()
    except Refused:
        return 0
    return USUAL_PORT


def start(folder: DataFolder, port: int | None) -> str:
    """The address of the folder's service, which is started unless it runs."""
    process = None
    if lock := folder.lock():
        with lock:
            folder.address.unlink(missing_ok=True)
            (folder.path / "nodegauge-collect").write_bytes(zipapp.build())
        flags = [
            "--data-dir",
            str(folder.path),
            "--port",
            str(_any_port() if port is None else port),
        ]
        with folder.log("demo").open("w") as log:
            process = subprocess.Popen(
                [*NODEGAUGE, "demo", "--serve", *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
    while process.poll() is None if process else folder.holder():
        with contextlib.suppress(FileNotFoundError, ApiError):
            url = folder.address.read_text().strip()
            with Client(url, timeout=2) as client:
                client.get("/healthz")
            return url
        time.sleep(0.2)
    lines = folder.log("demo").read_text().splitlines() or ["the service ended; run this again"]
    raise Refused(lines[-1].removeprefix("nodegauge: "))


def stop(folder: DataFolder) -> bool:
    """False if it was not running."""
    if not (process := folder.holder()):
        return False
    os.kill(process, signal.SIGTERM)
    while folder.holder():
        time.sleep(0.1)
    return True
