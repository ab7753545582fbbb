"""There may be no Docker engine, so the file's own commands and settings run as local processes."""

import json
import os
import re
import subprocess

import psycopg
import pytest

from nodegauge.cli.host import postgres
from nodegauge.cli.host.folder import DataFolder
from nodegauge.cli.host.part import ServicePart
from nodegauge.client import Client
from tests.processes import clean_environment, eventually, free_port
from tests.programs import BIN, ROOT, need
from tests.tables import table, triad

PASSWORDS = {"POSTGRES_PASSWORD": "first7secret", "REDIS_PASSWORD": "second7secret"}


def configuration(**variables):
    command = [need("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    environment = clean_environment(**variables)
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )


def test_there_is_no_default_password_and_no_root():
    for name, value in PASSWORDS.items():
        assert "put a password in .env" in configuration(**{name: value}).stderr
    for name, service in json.loads(configuration(**PASSWORDS).stdout)["services"].items():
        assert service["user"] not in ("root", "0")
        assert name == "migrate" or service["healthcheck"]["test"]


def test_one_service_builds_the_image_and_the_others_wait_for_it():
    services = json.loads(configuration(**PASSWORDS).stdout)["services"]
    assert [name for name, service in services.items() if "build" in service] == ["migrate"]
    for name in ("api", "dashboard", "worker", "beat"):
        assert services[name]["image"] == services["migrate"]["image"]
        assert services[name]["pull_policy"] == "never"
        assert "migrate" in services[name]["depends_on"]


@pytest.fixture
def services():
    """The services, with every host name made loopback and every port a free one."""
    text = configuration(**PASSWORDS).stdout.replace("$$", "$")
    text = re.sub(r"(?<=[@/])(postgres|redis|api|localhost)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
    text = text.replace("redis-server - ", "redis-server - --bind 127.0.0.1 ")
    ports = {port: str(free_port()) for port in ("5432", "6379", "8050", "8051")}
    text = re.sub(r"\b(5432|6379|805[01])\b", lambda match: ports[match[0]], text)
    return json.loads(text)["services"], ports


def start_postgres(folder, service, port):
    """As the image does, ask for a password over TCP."""
    server = postgres.part(folder)
    server.command += [*service["command"][1:], "-h", "127.0.0.1", "-p", port]
    rules = "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
    (folder.database / "pg_hba.conf").write_text(rules)
    server.start()
    return server


def test_its_commands_make_a_working_service(services, postgres_programs, tmp_path):
    need("redis-server")
    services, ports = services
    folder, parts = DataFolder(tmp_path), []

    def environment(name):
        given = {key: value for key, value in services[name]["environment"].items() if value}
        return clean_environment(**given, PATH=f"{BIN}:{postgres_programs}:{os.environ['PATH']}")

    def run(name, *command):
        return subprocess.run(
            command, env=environment(name), capture_output=True, text=True, check=False
        )

    def is_healthy(name):
        kind, *command = services[name]["healthcheck"]["test"]
        return run(name, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).returncode == 0

    def start(name):
        options = {"env": environment(name), "cwd": tmp_path}
        parts.append(ServicePart(name, services[name]["command"], folder.log(name), options))
        parts[-1].start()

    with folder.lock():
        try:
            parts.append(start_postgres(folder, services["postgres"], ports["5432"]))
            eventually(lambda: is_healthy("postgres"))
            made = services["postgres"]["environment"]
            local = {
                "host": postgres.socket_folder(folder),
                "port": ports["5432"],
                "user": "nodegauge",
            }
            with psycopg.connect(dbname="postgres", autocommit=True, **local) as connection:
                connection.execute(
                    f"ALTER USER {made['POSTGRES_USER']} PASSWORD '{made['POSTGRES_PASSWORD']}'"
                )
                connection.execute(f"CREATE DATABASE {made['POSTGRES_DB']}")
            assert "nodegauge migrate" in run("api", *services["api"]["command"]).stderr
            assert run("migrate", *services["migrate"]["command"]).returncode == 0
            start("redis")
            eventually(lambda: is_healthy("redis"))
            start("api")
            start("dashboard")
            eventually(lambda: is_healthy("api") and is_healthy("dashboard"))
            assert not is_healthy("worker")
            start("worker")
            start("beat")
            eventually(lambda: is_healthy("worker") and is_healthy("beat"))

            token = run(
                "api", "nodegauge", "token", "create", "first", "--role", "admin"
            ).stdout.strip()
            with Client(f"http://127.0.0.1:{ports['8051']}", token) as api:
                assert api.wait(api.upload(table(triad()))["id"])["status"] == "done"
            with Client(f"http://127.0.0.1:{ports['8050']}", token) as dashboard:
                assert [m["value"] for m in dashboard.measurements()] == [1e11]
                assert b"_dash" in dashboard.get("/variability")
            assert run("api", "nodegauge", "backup", tmp_path / "backup").returncode == 0
            doctor = run("api", "nodegauge", "doctor")
            assert doctor.returncode == 0, doctor.stdout
        finally:
            for part in reversed(parts):
                if part.name == "postgres":
                    part.ask_to_stop()
                part.wait(30 if part.name == "postgres" else 0)
