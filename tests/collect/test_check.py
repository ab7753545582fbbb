"""The passive check with the real kernels. Its bands come from a small web server."""

import contextlib
import gzip
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nodegauge_collect import checking, cli
from nodegauge_collect.measuring import Bench
from nodegauge_collect.spool import Spool

BRIEF = 'kernels = [{ name = "stream", threads = 1, working_set = "8MiB", seconds = 0.01 }]'


@contextlib.contextmanager
def serving(bands):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"items": bands, "id": 1}).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NODEGAUGE_TOKEN", "ng_test")
    monkeypatch.setattr(checking, "SERVER_SECONDS", 60)
    (tmp_path / "brief.toml").write_text(BRIEF)

    def check(*flags, server="", busy=""):
        argv = [
            "check",
            f"--suite={tmp_path}/brief.toml",
            f"--state-dir={tmp_path}",
            "--interval=0",
        ]
        argv += [f"--spool={tmp_path}/spool", f"--server={server}", "--machine=m", "--node=n1"]
        monkeypatch.setattr("nodegauge_collect.node.activity.Watch.saw_other_work", lambda _: busy)
        status = cli.main([*argv, *flags])
        return status, capsys.readouterr().out.strip()

    return check


@pytest.fixture
def band(api, check, tmp_path):
    """The server's own band for this node's triad, once three like it have been measured too."""
    assert check() == (0, "unknown: there is no band for this node yet")
    [path] = Spool(tmp_path / "spool").waiting()
    with gzip.open(path) as file:
        result = json.load(file)
    for node in ("n1", "n2", "n3", "n4"):
        api.upload(json.dumps(result | {"node": node}).encode())
    asked = api.get("/api/v1/bands?machine=m&node=n1", headers=api.token("upload", "m"))
    return next(each for each in asked.json()["items"] if each["metric"] == "triad")


def test_pass_fail_and_unknown_are_told_apart(check, band, tmp_path):
    assert band["limit"] < band["expected"]
    easy, impossible = band | {"limit": 1}, band | {"limit": 1e15, "expected": 2e15}
    with serving([easy]) as url:
        assert check(server=url) == (0, "pass: within the band in 1 series")
        assert Spool(tmp_path / "spool").waiting() == []
    with serving([impossible]) as url:
        status, said = check(server=url)
        assert (status, said[:22], said[-15:]) == (1, "fail: stream triad is ", ", not 2000 TB/s")
        assert check(server=url, busy=True) == (0, "unknown: other work ran on the node")
        assert check("--strict", server=url, busy=True)[0] == 3
    assert check(server=url)[0] == 1  # by the cached band, as the server is gone


def test_a_bad_result_that_does_not_repeat_passes(check, band, monkeypatch):
    real, factors = Bench.measure, [1, 0]

    def disturbed_once(bench, suite):
        result, factor = real(bench, suite), factors.pop()
        rows = result.runs[0].measurements
        rows[:] = [row._replace(value=row.value * factor) for row in rows]
        return result

    monkeypatch.setattr(Bench, "measure", disturbed_once)
    with serving([band | {"limit": 1}]) as url:
        assert check(server=url) == (0, "pass: a bad result did not repeat")


@pytest.mark.parametrize(("part", "count"), [("device", 4), ("core", 32)])
def test_one_slow_part_fails_its_node_until_it_is_repaired(
    api, check, tmp_path, monkeypatch, part, count
):
    real, speeds = Bench.measure, {}

    def of_each_part(bench, suite):
        result = real(bench, suite)
        rows = result.runs[0].measurements
        triad = next(row for row in rows if row.metric == "triad")
        rows[:] = [
            triad._replace(value=(1.0123e11 + 1e7 * n) * speeds.get(n, 1), context={part: str(n)})
            for n in range(count)
        ]
        return result

    monkeypatch.setattr(Bench, "measure", of_each_part)
    check()
    [path] = Spool(tmp_path / "spool").waiting()
    with gzip.open(path) as file:
        result = json.load(file)
    for node in ("n1", "n2", "n3", "n4"):
        api.upload(json.dumps(result | {"node": node}).encode())
    with serving(api.items("bands", machine="m", node="n1")) as url:
        speeds[2] = 0.8
        status, said = check(server=url)
        assert (status, said.partition(" is ")[0]) == (1, f"fail: stream triad of {part} 2")
        assert "more" not in said
        speeds.clear()
        assert check(server=url) == (0, "pass: within the band in 1 series")


def test_a_server_that_never_answers_fails_no_node_and_loses_no_result(
    check, tmp_path, monkeypatch
):
    monkeypatch.setattr(checking, "SERVER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        status, said = check(server=f"http://127.0.0.1:{mute.getsockname()[1]}")
    assert (status, said[:8], len(Spool(tmp_path / "spool").waiting())) == (0, "unknown:", 1)


def test_it_measures_at_most_once_per_interval(check, tmp_path):
    check("--interval=3600")
    assert check("--interval=3600")[1].endswith(" min ago)")
    assert len(Spool(tmp_path / "spool").waiting()) == 1


def test_a_fault_of_the_set_up_is_unknown(check, tmp_path):
    status, said = check("--token-file=/absent", server="http://127.0.0.1:1")
    assert (status, said[:35]) == (0, "unknown: cannot read the token file")
    (tmp_path / "n1.verdict").write_text("{")
    (tmp_path / "n1.band").write_text('{"time": "x"}')
    assert check("--interval=3600") == (0, "unknown: there is no band for this node yet")
