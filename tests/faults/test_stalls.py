"""A database, a sender or a backup that stops in mid-air."""

import contextlib
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import psycopg
import pytest

from nodegauge.api.gate import UPLOADS_AT_ONCE
from tests.api.test_under_strain import one
from tests.processes import NODEGAUGE, Up, answers, clean_environment, eventually, nodegauge


@pytest.fixture(scope="module")
def up(postgres_programs, tmp_path_factory):
    with Up(tmp_path_factory.mktemp("stalls") / "data") as service:
        yield service


def request(up, method, path, content=None):
    headers = {"Authorization": f"Bearer {up.token}"}
    options = {"content": content, "headers": headers, "timeout": 120, "trust_env": False}
    return httpx.request(method, up.url + path, **options)


def test_a_paused_database_gives_503_and_the_service_goes_on_after_it(up):
    every = psutil.Process(up.process.pid).children(recursive=True)
    paused = [process for process in every if process.name() == "postgres"]
    asked = [("GET", "/healthz"), ("GET", "/metrics"), ("POST", "/api/v1/uploads", one())]
    try:
        for process in paused:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        with ThreadPoolExecutor() as pool:
            waiting = list(pool.map(lambda how: request(up, *how), asked))
        later = request(up, "GET", "/api/v1/findings")
    finally:
        for process in paused:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
    assert [(a.status_code, "retry-after" in a.headers) for a in [*waiting, later]] == [
        (503, True)
    ] * 4
    eventually(lambda: answers(f"{up.url}/healthz"))
    assert up.client.wait(up.client.upload(one())["id"])["measurements"] == 1
    assert len(list(up.client.measurements())) == 1


def test_senders_that_stall_lock_nobody_out(up):
    head = f"POST /api/v1/uploads HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {up.token}\r\n"
    with contextlib.ExitStack() as stack:
        for _ in range(UPLOADS_AT_ONCE):
            sender = stack.enter_context(socket.create_connection(("127.0.0.1", up.port)))
            sender.sendall(f"{head}Content-Length: 9999\r\n\r\nmachine,".encode())
        # Behind them in the server's queue, so that all of them have their places.
        eventually(lambda: answers(f"{up.url}/healthz"))
        eventually(lambda: request(up, "POST", "/api/v1/uploads", one(day=2)).is_success, 50)


def test_two_backups_to_one_path_both_end_whole_and_a_killed_one_leaves_no_dump(up, tmp_path):
    arguments = ["backup", tmp_path / "b", "--data-dir", up.data_dir]
    with ThreadPoolExecutor() as pool:
        assert [done.returncode for done in pool.map(lambda _: nodegauge(*arguments), "ab")] == [
            0,
            0,
        ]
    assert [file.name for file in tmp_path.iterdir()] == ["b"]
    with psycopg.connect(up.database_url) as holder:
        holder.execute("LOCK TABLE events")
        with subprocess.Popen([NODEGAUGE, *arguments], env=clean_environment()) as backup:

            def dumps():
                children = psutil.Process(backup.pid).children()
                return [one for one in children if "--format=custom" in one.cmdline()]

            (dump,) = eventually(dumps)
            backup.kill()
        eventually(lambda: not dump.is_running() or dump.status() == psutil.STATUS_ZOMBIE)
