"""A real PgBouncer with its default settings, before a database whose defaults are not ours."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import text

from nodegauge.cli import backup
from nodegauge.cli.database import transaction
from nodegauge.model.errors import Refused
from nodegauge.store import schema
from tests.in_process import in_process_api
from tests.processes import eventually, free_port
from tests.programs import need
from tests.tables import table, triad

FOREIGN = {"jit": "on", "timezone": "'Asia/Tokyo'", "synchronous_commit": "off"}


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def pgbouncer(url, mode):
    target, port = conninfo_to_dict(url), free_port()
    sockets = os.stat(target["host"])
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        # It refuses to run as root, and the database's socket is private.
        folder, descriptor = Path(name), os.open(target["host"], os.O_RDONLY)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{target["user"]}" ""\n')
        (folder / "ini").write_text(
            f"[databases]\nsite = host=/proc/self/fd/{descriptor} dbname={target['dbname']}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = users\npool_mode = {mode}\nserver_round_robin = 1\n"
        )
        command = [need("pgbouncer"), "--quiet", "ini"]
        owner = {"user": sockets.st_uid} if os.geteuid() == 0 else {}
        with subprocess.Popen(command, cwd=folder, pass_fds=[descriptor], **owner) as process:
            os.close(descriptor)
            try:
                eventually(lambda: listens(port), 30)
                yield f"postgresql://{target['user']}@127.0.0.1:{port}/site"
            finally:
                process.kill()


@pytest.fixture(params=["session", "transaction"])
def pooled(request, cluster):
    url = cluster.new_database(migrated=False)
    for key, value in FOREIGN.items():
        cluster.execute(f"ALTER DATABASE {conninfo_to_dict(url)['dbname']} SET {key} = {value}")
    with pgbouncer(url, request.param) as pooled:
        # Three sessions at once, so that there are several to take turns.
        with contextlib.ExitStack() as stack:
            for _ in range(3):
                stack.enter_context(psycopg.connect(pooled)).execute("SELECT")
        yield pooled


def test_the_service_migrates_stores_and_judges_with_its_own_settings(pooled, tmp_path):
    with transaction(pooled) as connection:
        schema.migrate(connection)
        connection.execute(
            text("""CREATE FUNCTION durable() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN ASSERT current_setting('synchronous_commit') = 'on'; RETURN NULL; END $$;
                CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON uploads
                DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION durable()""")
        )
    with in_process_api(pooled) as api:
        api.hold = True
        for number in range(12):  # psycopg prepares a statement at its sixth use
            api.upload(table(triad(node=f"n{number}")))
        api.work()
        assert len(api.items("measurements")) == len(api.items("verdicts")) == 12
        for _ in range(3):
            with api.engine.begin() as connection:
                settings = text("SELECT current_setting('jit'), current_setting('timezone')")
                assert connection.execute(settings).one() == ("off", "UTC")
    with pytest.raises(Refused, match="PostgreSQL itself"):
        backup.write(pooled, tmp_path / "backup")
