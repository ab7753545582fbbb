import gzip
import json
import socket
import stat
import subprocess
import sys

import httpx
import psutil
import pytest

from nodegauge.cli.host import postgres
from nodegauge.client import ApiError, Client
from nodegauge.model.errors import Refused
from tests.processes import Up, answers, clean_environment, eventually, nodegauge
from tests.tables import table, triad


@pytest.fixture(scope="module")
def up(postgres_programs, tmp_path_factory):
    # Spaces, and too long for a socket's path.
    with Up(tmp_path_factory.mktemp("up") / ("my data " + "x" * 80)) as service:
        yield service


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_port_serves_the_api_its_description_and_the_dashboard(up):
    assert stat.S_IMODE((up.data_dir / "admin-token").stat().st_mode) == 0o600
    for path in ("/healthz", "/openapi.json", "/docs", "/docs/files/swagger-ui.css", "/"):
        assert answers(up.url + path), path
    assert httpx.get(f"{up.url}/api/v1/measurements").status_code == 401
    assert httpx.get(f"{up.url}/api/v2/anything").json()["status"] == 404
    with httpx.Client(follow_redirects=True) as browser:
        browser.get(up.sign_in_link)
        assert browser.get(f"{up.url}/api/v1/caller").json()["role"] == "admin"


def test_the_served_collector_measures_this_computer_into_the_database(up, tmp_path):
    collector = tmp_path / "nodegauge-collect"
    collector.write_bytes(up.client.get("/api/v1/collector"))
    flags = ["--kernel", "stream", "--threads", "1", "--server", up.url, "--machine", "here"]
    subprocess.run(
        [sys.executable, "-S", collector, "run", *flags, "--spool", tmp_path / "spool"],
        env=clean_environment(NODEGAUGE_TOKEN=up.new_token("upload", "here")),
        cwd=tmp_path,
        check=True,
    )
    triads = eventually(lambda: list(up.client.measurements(machine="here", metric="triad")))
    assert triads[0]["value"] > 1e8
    assert triads[0]["tags"]["threads"] == "1"


def test_a_taken_port_or_folder_is_one_line(up, tmp_path):
    same_folder = nodegauge("up", "--data-dir", up.data_dir, "--port", 0)
    same_port = nodegauge("up", "--data-dir", tmp_path, "--port", up.port)
    for result, fix in ((same_folder, "--data-dir"), (same_port, "--port")):
        assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
        assert fix in result.stderr
    assert answers(f"{up.url}/healthz")


def test_a_missing_postgresql_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr(postgres, "_PLACES", ())
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Refused, match="apt-get install postgresql"):
        postgres.find_programs()


def test_tokens_are_made_used_and_revoked_from_the_command_line(up):
    def token(*words):
        return nodegauge("token", *words, "--data-dir", up.data_dir)

    secret = token("create", "cron", "--role", "upload", "--machine", "m", "--expires", "1d").stdout
    with Client(up.url, secret.strip()) as client:
        caller = client.get("/api/v1/caller")
        assert (caller["name"], caller["role"], caller["machine"]) == ("cron", "upload", "m")
        assert token("revoke", "cron").returncode == 0
        with pytest.raises(ApiError, match="revoked"):
            client.upload(table(triad()))
    assert "revoked" in token("list").stdout
    assert token("revoke", "cron").returncode == 2
    assert httpx.get(token("link").stdout.strip()).status_code == 303


def test_a_connection_cut_in_the_middle_of_an_upload_stores_nothing(up):
    body = table(*(triad(value, machine="cut") for value in range(1, 2000)))
    for encoding, sent in (("identity", body), ("gzip", gzip.compress(body))):
        head = (
            f"POST /api/v1/uploads?machine=cut HTTP/1.1\r\nHost: x\r\nContent-Encoding: {encoding}"
            f"\r\nAuthorization: Bearer {up.token}\r\nContent-Length: {len(sent)}\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", up.port)) as connection:
            connection.sendall(head.encode() + sent[: len(sent) // 2])
    whole = up.client.wait(up.client.upload(body, machine="cut")["id"])
    assert up.client.get("/api/v1/uploads", machine="cut")["items"] == [whole]
    assert whole["measurements"] == 1999


def test_commands_look_after_uploads_and_machines_of_the_local_service(up):
    def run(*words):
        result = nodegauge(*words, NODEGAUGE_DATA_DIR=up.data_dir)
        assert result.returncode == 0, result.stderr
        return result.stdout

    upload = up.client.wait(up.client.upload(table(triad(machine="old")), name="old.csv")["id"])
    run("machine", "rename", "old", "new")
    assert "1 uploads" in run("reprocess", "--machine", "new")
    assert "done old.csv 1 new" in " ".join(run("upload", "list").split())
    assert " new\n" in run("machine", "list")
    run("upload", "delete", upload["id"])
    assert list(up.client.measurements(machine="new")) == []


def test_doctor_is_content_until_something_is_wrong(up):
    assert nodegauge("doctor", "--data-dir", up.data_dir).returncode == 0
    misspelled = nodegauge("doctor", "--data-dir", up.data_dir, NODEGAUGE_KEEP_UPLOAD="1y")
    assert misspelled.returncode == 1
    assert "did you mean NODEGAUGE_KEEP_UPLOADS?" in misspelled.stdout


def test_logs_are_json_with_the_uploads_id_and_no_secret(up):
    upload = up.client.wait(up.client.upload(table(triad(machine="logged")))["id"])
    httpx.get(up.sign_in_link)

    def mentions(part):
        lines = (up.data_dir / "logs" / f"{part}.log").read_text().splitlines()
        return any(json.loads(line).get("upload") == upload["id"] for line in lines)

    assert eventually(lambda: mentions("api") and mentions("worker"))
    everything = "".join(log.read_text() for log in (up.data_dir / "logs").iterdir())
    assert up.token not in everything
    assert up.sign_in_link.partition("code=")[2] not in everything


def test_dead_parts_come_back_and_after_sigkill_so_does_everything(up):
    up.client.wait(up.client.upload(table(triad(1, machine="kept")))["id"])
    supervisor = psutil.Process(up.process.pid)
    for child in supervisor.children():
        child.kill()
    eventually(lambda: answers(f"{up.url}/healthz"))
    up.client.wait(up.client.upload(table(triad(2, machine="kept")))["id"], timeout=120)

    family, token = supervisor.children(recursive=True), up.token
    supervisor.kill()
    up.stop()
    assert eventually(lambda: all(map(is_gone, family)))
    up.start()
    assert up.token == token
    assert [m["value"] for m in up.client.measurements(machine="kept")] == [1e9, 2e9]


def test_sigterm_stops_every_process_and_a_backup_then_restores_whole(up, tmp_path):
    up.client.wait(up.client.upload(table(triad(7, machine="saved")))["id"])
    up.settle()
    resources = ("measurements", "uploads", "runs", "findings", "machines")
    before = [list(up.client.items(f"/api/v1/{name}")) for name in resources]
    file = tmp_path / "backup.dump"
    assert nodegauge("backup", file, "--data-dir", up.data_dir).returncode == 0
    assert "not empty" in nodegauge("restore", file, "--data-dir", up.data_dir).stderr

    family = psutil.Process(up.process.pid).children(recursive=True)
    up.stop()
    assert up.process.returncode == 0
    assert eventually(lambda: all(map(is_gone, family)), 10)

    (cut := tmp_path / "cut.dump").write_bytes(file.read_bytes()[:-200])
    assert nodegauge("restore", cut, "--data-dir", tmp_path / "new").returncode == 2
    assert nodegauge("restore", file, "--data-dir", tmp_path / "new").returncode == 0
    with Up(tmp_path / "new") as restored, Client(restored.url, up.token) as client:
        assert [list(client.items(f"/api/v1/{name}")) for name in resources] == before
        assert client.upload(table(triad(7, machine="saved")))["status"] == "done"
