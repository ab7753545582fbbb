"""Backups are PostgreSQL's own archives, so they stay readable without nodegauge."""

import os
import secrets
import signal
import subprocess
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import inspect, text

from nodegauge.cli.database import transaction
from nodegauge.cli.host.part import end_with_parent
from nodegauge.cli.host.postgres import find_programs
from nodegauge.model.errors import Refused
from nodegauge.store import schema
from nodegauge.store.database import conninfo, driver, is_pooled


def _run(program: str, url: str, *arguments: str) -> None:
    with transaction(url) as connection:
        # These programs empty their session's search path, and would hand it on to the service.
        if is_pooled(driver(connection), connection.scalar(text("SELECT pg_backend_pid()"))):
            raise Refused(
                f"{program} cannot work through a pooler such as PgBouncer; "
                "for this command, let NODEGAUGE_DATABASE_URL name PostgreSQL itself"
            )
        version = (connection.dialect.server_version_info or (0,))[0]
    try:
        # A newer pg_dump works too, but writes what this server's own pg_restore cannot read.
        programs = find_programs(program, int(version))
    except Refused:
        programs = find_programs(program)
    target = conninfo_to_dict(conninfo(url))
    password = target.pop("password", None)  # anyone on the host can read a command line
    done = subprocess.run(
        [
            programs / program,
            "--no-password",
            f"--dbname={make_conninfo('', **target)}",
            *arguments,
        ],
        env=os.environ | ({"PGPASSWORD": str(password)} if password else {}),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        preexec_fn=lambda: end_with_parent(signal.SIGTERM),
    )
    if done.returncode:
        raise Refused(" ".join(done.stderr.split()))


def write(url: str, file: Path) -> None:
    """A consistent copy of a database in use. An earlier file is replaced only by a whole one."""
    partial = file.with_name(f"{file.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.touch(mode=0o600, exist_ok=False)
        _run("pg_dump", url, "--format=custom", "--compress=1", f"--file={partial}")
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def restore(url: str, file: Path) -> None:
    """Fill an empty database, wholly or not at all, and bring it to this version."""
    with transaction(url) as connection:
        if inspect(connection).get_table_names():
            raise Refused(
                "the database is not empty, and a restore overwrites nothing; "
                "give a new --data-dir, or the URL of a newly created database"
            )
    flags = ["--single-transaction", "--no-owner", "--no-privileges"]
    _run("pg_restore", url, *flags, str(file.absolute()))
    with transaction(url) as connection:
        schema.migrate(connection)
        connection.execute(text("ANALYZE"))
