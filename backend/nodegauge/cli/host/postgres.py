"""A private PostgreSQL that listens only on a socket inside its own 0700 folder.

It refuses to run as root, and an unprivileged account may be unable to walk the path to its folder.
So it is handed the folder as an open file, /proc/self/fd/N, which also keeps the socket's path
under the kernel's 107 bytes.
"""

import contextlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import psycopg

from nodegauge.cli.host.folder import DataFolder
from nodegauge.cli.host.part import ServicePart
from nodegauge.model.errors import Refused

OLDEST_VERSION = 14
_USER = "nodegauge"
_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "usr/lib/postgresql[0-9]*/bin")
_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",  # only names the socket; set so that PGPORT does not
    "max_connections": "200",
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    # Index-only scans need a fresh visibility map, and measurements are only ever inserted.
    "autovacuum_vacuum_insert_scale_factor": "0.02",
    "autovacuum_naptime": "10s",
    # Under /dev/shm, a container's small limit would end large queries, and SIGKILL would litter.
    "dynamic_shared_memory_type": "mmap",
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",
}
# Each part enables the queue's notifications as it connects, and of two at once one would fail.
_NOTIFY_IN_TURN = """
ALTER FUNCTION pgmq.enable_notify_insert RENAME TO enable_notify_insert_unlocked;
CREATE FUNCTION pgmq.enable_notify_insert(queue_name text, throttle_interval_ms integer DEFAULT 250)
RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  PERFORM pgmq.acquire_queue_lock(queue_name);
  PERFORM pgmq.enable_notify_insert_unlocked(queue_name, throttle_interval_ms);
END $$"""


def _version(programs: Path) -> int:
    answer = subprocess.run(
        [programs / "pg_dump", "--version"], capture_output=True, text=True, check=False
    )
    return int(match[1]) if (match := re.search(r"\) (\d+)", answer.stdout)) else 0


def find_programs(needed: str = "initdb", version: int | None = None) -> Path:
    """The folder of the newest PostgreSQL's programs, or of that major version's."""
    places = [place for pattern in _PLACES for place in Path("/").glob(pattern)]
    if on_path := shutil.which(needed):
        places.append(Path(on_path).resolve().parent)
    versions = {_version(place): place for place in set(places) if (place / needed).exists()}
    if version is not None and version not in versions:
        raise Refused(
            f"the data was made by PostgreSQL {version}, which is not installed; "
            f"install it (`sudo apt-get install postgresql-{version}`), or restore a backup"
        )
    if max(versions, default=0) < OLDEST_VERSION:
        raise Refused(
            f"PostgreSQL {OLDEST_VERSION} or later is missing; install it with `sudo apt-get "
            "install postgresql`, `sudo dnf install postgresql-server` or "
            "`conda install postgresql`"
        )
    return versions[version or max(versions)]


def _account(folder: Path) -> dict[str, Any]:
    """Popen's options for running as the right account, to which the folder is given."""
    if os.geteuid() != 0:
        return {}
    if folder.stat().st_uid == 0:
        users = {user.pw_name: user for user in pwd.getpwall()}
        user = users.get("postgres") or pwd.getpwnam("nobody")
        for path in (folder, *folder.rglob("*")):  # a copy made by root is root's throughout
            os.lchown(path, user.pw_uid, user.pw_gid)
    return {"user": folder.stat().st_uid, "group": folder.stat().st_gid, "extra_groups": []}


def socket_folder(folder: DataFolder) -> str:
    """A short and plain path to the socket, for this process and its children."""
    if re.fullmatch(r"[\w./-]{1,90}", str(folder.database), re.ASCII):
        return str(folder.database)
    return f"/proc/{os.getpid()}/fd/{os.open(folder.database, os.O_PATH)}"


def url(sockets: str, database: str = "nodegauge", scheme: str = "postgresql") -> str:
    return f"{scheme}:///?host={sockets}&port=5432&user={_USER}&dbname={database}"


def _initialize(folder: DataFolder) -> None:
    # Made aside and renamed, so that an interruption leaves no half of a database.
    new = folder.database.with_suffix(".new")
    programs = find_programs()
    shutil.rmtree(new, ignore_errors=True)
    new.mkdir(mode=0o700)
    handle = os.open(new, os.O_RDONLY)
    flags = ["--auth=trust", "--encoding=UTF8", "--locale=C", "--data-checksums"]
    command = [str(programs / "initdb"), "-U", _USER, *flags, f"/proc/self/fd/{handle}"]
    initdb = ServicePart("initdb", command, folder.log("postgres"), _options(new, handle))
    initdb.start()
    initdb.wait(600)
    os.close(handle)
    if initdb.process is None or initdb.process.returncode:
        raise Refused(f"PostgreSQL cannot make its files in {folder.path}: {initdb.last_words()}")
    new.rename(folder.database)


def _options(path: Path, handle: int) -> dict[str, Any]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return {"pass_fds": [handle], "cwd": "/", "env": environment | {"LC_ALL": "C"}} | _account(path)


def _works_in(process: Path, folder: Path) -> bool:
    try:
        is_postgres = (process / "comm").read_text().strip() == "postgres"
        return is_postgres and (process / "cwd").samefile(folder)
    except OSError:
        return False


def _clear_stale_locks(folder: Path) -> None:
    """PostgreSQL believes its pid file while any process, even a zombie, has that number."""
    end = time.monotonic() + 60
    while any(_works_in(process, folder) for process in Path("/proc").glob("[0-9]*")):
        if time.monotonic() > end:
            raise Refused(f"another PostgreSQL still works in {folder}; stop it first")
        time.sleep(0.1)
    for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
        (folder / name).unlink(missing_ok=True)


def part(folder: DataFolder) -> ServicePart:
    """The server of a folder that we have locked; its files are made on first use."""
    if not folder.database.exists():
        _initialize(folder)
    if not (marker := folder.database / "PG_VERSION").exists():
        raise Refused(f"{folder.database} is not nodegauge's; choose another --data-dir")
    programs = find_programs(version=int(marker.read_text()))
    handle = os.open(folder.database, os.O_RDONLY)
    inside = f"/proc/self/fd/{handle}"
    # In the file and not as flags, so that a site's ALTER SYSTEM still wins.
    settings = "".join(f"{name} = '{value}'\n" for name, value in _SETTINGS.items())
    configuration = folder.database / "postgresql.conf"
    if configuration.read_text() != settings:
        configuration.write_text(settings)
    return ServicePart(
        "postgres",
        [str(programs / "postgres"), "-D", inside, "-k", inside],
        folder.log("postgres"),
        _options(folder.database, handle),
        prepare=lambda: _clear_stale_locks(folder.database),
        stop_signal=signal.SIGINT,  # its fast shutdown, which does not wait for clients
        orphan_signal=signal.SIGQUIT,
    )


def start(server: ServicePart, sockets: str) -> None:
    """Start the server, wait until it answers, and make our database if it is new."""
    server.start()
    while server.is_running:
        with (
            contextlib.suppress(psycopg.OperationalError),
            psycopg.connect(url(sockets, "postgres"), autocommit=True) as connection,
        ):
            if not connection.execute(
                "SELECT FROM pg_database WHERE datname = 'nodegauge'"
            ).rowcount:
                connection.execute("CREATE DATABASE nodegauge")
            return
        time.sleep(0.05)
    raise Refused(f"PostgreSQL did not start: {server.last_words()}")


def make_broker(sockets: str) -> str:
    """A fresh queue for Celery, and its URL. It holds only wake-ups, so none is ever kept."""
    from pgmq.install import install_pgmq_from_sql

    with psycopg.connect(url(sockets, "postgres"), autocommit=True) as connection:
        connection.execute("DROP DATABASE IF EXISTS broker WITH (FORCE)")
        connection.execute("CREATE DATABASE broker")
        connection.execute("ALTER DATABASE broker SET synchronous_commit = off")
    with psycopg.connect(url(sockets, "broker")) as connection:
        install_pgmq_from_sql(conn=connection)
        connection.execute(_NOTIFY_IN_TURN)
    return url(sockets, "broker", scheme="pgmq")
