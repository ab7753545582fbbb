import email.utils
import gzip
import json
import socket
import ssl
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import trustme

from nodegauge_collect import server as server_module
from nodegauge_collect.errors import Refused
from nodegauge_collect.node.identity import NodeIdentity
from nodegauge_collect.result import SuiteResult
from nodegauge_collect.server import Away, Denied, Server
from nodegauge_collect.spool import Spool
from tests.collect import running
from tests.collect.running import collect
from tests.collect.stand_in_server import HANG_UP, StandInServer, problem

RUN = ("run", "--kernel", "os-noise", *running.BRIEFLY)


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, which take no time."""
    taken = []
    clock = SimpleNamespace(monotonic=lambda: sum(taken), sleep=taken.append, time=time.time)
    monkeypatch.setattr(server_module, "time", clock)
    monkeypatch.setenv("no_proxy", "*")
    return taken


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path / "spool")
    for _ in range(3):
        spool.add(SuiteResult(NodeIdentity("theta", "../n/1", {}, {}), "quick"))
    return spool


@pytest.fixture
def nobody():
    """The address of a port that is ours, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_pauses_grow_and_differ_until_the_server_answers(spool, pauses):
    with StandInServer(problem(503), HANG_UP, problem(502), (200, {}, "<html>")) as stand_in:
        assert spool.send(Server(stand_in.url, "secret")) == (3, 0, None)
    assert all(0.25 * 2**n < pause < 0.5 * 2**n for n, pause in enumerate(pauses))
    assert len(pauses) == 4 and not spool.waiting()
    request = stand_in.requests[-1]
    assert request.headers["Authorization"] == "Bearer secret"
    assert request.headers["Content-Encoding"] == "gzip"
    assert json.loads(request.body)["machine"] == "theta"


def test_retry_after_is_honoured_in_seconds_and_as_a_date(spool, pauses):
    date = email.utils.formatdate(time.time() + 1000, usegmt=True)
    answers = [problem(429, Retry_After=text) for text in ("7", date, "soon")]
    with StandInServer(*answers) as stand_in:
        assert spool.send(Server(stand_in.url, "t", patience=2000)).sent == 3
    assert 7 < pauses[0] < 8 and 700 < pauses[1] < 1002 and pauses[2] < 3


def test_a_server_that_wants_us_back_tomorrow_is_not_asked_again(spool, pauses):
    with StandInServer(problem(503, Retry_After="86400")) as stand_in:
        assert isinstance(spool.send(Server(stand_in.url, "t")).problem, Away)
    assert (len(stand_in.requests), pauses, len(spool.waiting())) == (1, [], 3)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (problem(401, "The token has expired"), "401: The token has expired"),
        (problem(302, Location="/elsewhere"), "moved to /elsewhere"),
        ((404, {}, "<html>"), "404: Not Found"),
        ((200, {}, "{}"), "does not answer like a nodegauge server"),
    ],
)
def test_every_file_stays_when_the_fault_is_not_the_files(spool, pauses, answer, message):
    with StandInServer(answer) as stand_in:
        assert message in str(spool.send(Server(stand_in.url, "t")).problem)
    assert (len(stand_in.requests), len(spool.waiting())) == (1, 3)


def test_a_file_that_will_never_be_taken_is_set_aside_and_blocks_nothing(tmp_path, spool, pauses):
    with StandInServer(problem(413, "Too large"), problem(403)) as stand_in:
        sent, refused, trouble = spool.send(Server(stand_in.url, "t"))
    assert (sent, refused, type(trouble), len(spool.waiting())) == (1, 1, Denied, 1)
    kept, reason = sorted((tmp_path / "spool/refused").iterdir())
    assert gzip.decompress(kept.read_bytes()) and "Too large" in reason.read_text()


def test_a_spool_of_the_first_version_is_sent_but_no_half_written_file(tmp_path, pauses):
    name = "20260301T040000Z-1c1d6886-1c9c-4fc4-801f-381c84ac8d2e-nid00042.json.gz"
    (tmp_path / name).write_bytes(gzip.compress(b"old"))
    (tmp_path / ".0123456789abcdef.partial").write_bytes(b"\x1f")
    with StandInServer() as stand_in:
        assert Spool(tmp_path).send(Server(stand_in.url, "t")).sent == 1
    assert [request.body for request in stand_in.requests] == [b"old"]


@pytest.mark.parametrize("url", ["host:80", "file:///x", "http://", "http://h:x", "http://u:p@h"])
def test_an_address_that_is_none_is_refused(url):
    with pytest.raises(Refused, match="must look like"):
        Server(url, "t")


def test_a_run_succeeds_while_the_server_is_away_and_the_next_one_catches_up(tmp_path, nobody):
    flags = (*RUN, "--spool", tmp_path)
    done = collect(*flags, "--server", nobody, NODEGAUGE_TOKEN="t")
    assert done.returncode == 0 and f"kept in {tmp_path}" in done.stderr
    with StandInServer(problem(401)) as stand_in:
        assert collect(*flags, "--server", stand_in.url, NODEGAUGE_TOKEN="t").returncode == 1
        assert len(list(tmp_path.iterdir())) == 2
        done = collect(*flags, NODEGAUGE_SERVER=stand_in.url, NODEGAUGE_TOKEN="t")
    assert done.returncode == 0 and "Sent 3 results" in done.stderr
    assert not list(tmp_path.iterdir())


def test_any_file_goes_through_the_sites_proxy_with_what_it_does_not_say(tmp_path, nobody):
    (tmp_path / "job.out").write_text("Triad: 1")
    (tmp_path / "token").write_text("secret\r\n", "utf-8-sig")
    flags = ("job.out", "--machine", "a&b", "--tag", "k=v", "--token-file", "token")
    with StandInServer() as proxy:
        done = collect("upload", *flags, "--server", nobody, cwd=tmp_path, http_proxy=proxy.url)
    assert done.returncode == 0, done.stderr
    (request,) = proxy.requests
    assert request.path == f"{nobody}/api/v1/uploads?machine=a%26b&tag=k%3Dv"
    assert (request.body, request.headers["Authorization"]) == (b"Triad: 1", "Bearer secret")
    assert (tmp_path / "job.out").exists()


@pytest.mark.parametrize("python", [lambda: sys.executable, running.python36], ids=["new", "3.6"])
def test_a_sites_own_authority_is_trusted_only_when_named(tmp_path, spool, python):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with StandInServer(tls=tls) as stand_in:
        flags = ("upload", "--spool", spool.folder, "--server", stand_in.url)
        keywords = {"python": python(), "NODEGAUGE_TOKEN": "t"}
        done = collect(*flags, **keywords)
        assert (done.returncode, stand_in.requests) == (1, []) and "--ca-file" in done.stderr
        assert collect(*flags, "--ca-file", tmp_path / "ca.pem", **keywords).returncode == 0
    assert len(stand_in.requests) == 3


def test_the_servers_zipapp_measures_and_uploads_under_python_3_6(tmp_path, service):
    with (tmp_path / "collect.pyz").open("wb") as file:
        service.client.download("/api/v1/collector", file)
    argv = [running.python36(), tmp_path / "collect.pyz", "run", *running.BRIEFLY]
    argv += ["--machine", "théta", "--server", service.url, "--spool", tmp_path / "spool"]
    variables = {"PYTHONPATH": "", "LC_ALL": "C", "NODEGAUGE_TOKEN": service.token}
    subprocess.run(argv, env=running.environment(**variables), check=True)
    service.settle()
    (triad,) = service.client.measurements(machine="théta", benchmark="stream", metric="triad")
    assert triad["value"] > 0


PEAK = """
import sys
from nodegauge_collect.cli import main
main(sys.argv[1:])
sys.exit([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
"""


@pytest.mark.parametrize("python", [lambda: sys.executable, running.python36], ids=["new", "3.6"])
def test_the_collector_stays_under_30_mb_whatever_it_sends(tmp_path, python):
    flood = ("sh", "-c", "yes 'a line of a chatty program' | head -c 60000000")
    with StandInServer() as stand_in:
        sending = ("--server", stand_in.url, "--spool", tmp_path)
        for arguments in (("run", *running.BRIEFLY, *sending), ("wrap", *sending, "--", *flood)):
            done = subprocess.run(
                [python(), "-c", PEAK, *arguments],
                env=running.environment(NODEGAUGE_TOKEN="t"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=False,
            )
            assert int(done.stderr.split()[-1]) * 1024 < 30e6
    assert len(stand_in.requests) == 2
