"""The service as real processes."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

from nodegauge.cli.database import current_database
from nodegauge.cli.host import postgres
from nodegauge.cli.host.folder import DataFolder
from nodegauge.client import Client
from nodegauge.store import health, tokens
from nodegauge.store.database import open_engine

NODEGAUGE = str(Path(sys.executable).parent / "nodegauge")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=120, progress=lambda: None):
    """The first true answer of `condition`. The time counts anew whenever `progress` changes."""
    end, seen = time.monotonic() + seconds, progress()
    while not (answer := condition()):
        if (now := progress()) != seen:
            end, seen = time.monotonic() + seconds, now
        assert time.monotonic() < end, f"no progress within {seconds} s: {condition}"
        time.sleep(0.1)
    return answer


def marked(mark):
    """The processes that inherited this variable of the environment."""
    found = psutil.process_iter(["environ"])
    return [one for one in found if mark in (one.info["environ"] or ())]


def end_all(processes):
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                end(process)
        _, processes = psutil.wait_procs(processes, 30)


def answers(url):
    try:
        return httpx.get(url, timeout=5, trust_env=False, verify=False).status_code == 200
    except httpx.HTTPError:
        return False


def clean_environment(**variables):
    """Our environment without any setting of nodegauge's, plus these."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NODEGAUGE_")}
    return kept | {name: str(value) for name, value in variables.items()}


def nodegauge(*arguments, **variables):
    return subprocess.run(
        [NODEGAUGE, *map(str, arguments)],
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
        check=False,
    )


class Up:
    """`nodegauge up`, healthy inside a `with` block: `url`, `token`, `client`, `sign_in_link`."""

    def __init__(self, data_dir, *flags, command=(NODEGAUGE, "up"), port=None, **variables):
        self.data_dir = Path(data_dir)
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [*command, "--data-dir", str(data_dir), "--port", str(self.port), *flags]
        self.environment = clean_environment(**variables)

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.printed = ""
        for line in self.process.stdout:
            self.printed += line
            if "Ctrl-C" in line:
                break
        else:
            raise AssertionError(f"the service did not start: {self.printed}")
        self.sign_in_link = next(word for word in self.printed.split() if "/sign-in" in word)
        self.token = (self.data_dir / "admin-token").read_text().strip()
        self.client = Client(self.url, self.token)
        self.database_url = postgres.url(postgres.socket_folder(DataFolder(self.data_dir)))
        return self

    __enter__ = start

    def stop(self):
        self.process.terminate()
        self.printed += self.process.communicate(timeout=120)[0]
        self.client.close()

    def __exit__(self, *_):
        if not self.process.stdout.closed:
            self.stop()

    def new_token(self, role, machine=None, lifetime=None):
        with current_database(self.data_dir) as connection:
            return tokens.create(connection, role, role, machine, lifetime)[1]

    def settle(self, seconds=180):
        """Wait until every upload is read, judged and summarized."""

        def waiting():
            with engine.begin() as connection:
                now = health.read(connection)
            return now.pending, now.series_behind

        engine = open_engine(self.database_url)
        try:
            eventually(lambda: not any(waiting()), seconds, waiting)
        finally:
            engine.dispose()
