"""The parts of the service as separate processes, on a real PostgreSQL and Redis."""

import contextlib
import os
import signal

import psutil

from nodegauge.cli.database import transaction
from nodegauge.cli.host import postgres
from nodegauge.cli.host.folder import DataFolder
from nodegauge.cli.host.part import ServicePart
from nodegauge.client import Client
from nodegauge.store import schema, tokens
from nodegauge.store.database import open_engine
from tests.processes import NODEGAUGE, answers, clean_environment, eventually, free_port
from tests.programs import need


class Apart:
    """`parts` are postgres, redis, api, beat, and worker1 and so on."""

    def __init__(self, path, workers=2, worker=(NODEGAUGE, "worker"), serve=("--no-dashboard",)):
        self.folder = DataFolder(path)
        self.lock = self.folder.lock()
        self.port, self.redis_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.parts = {"postgres": postgres.part(self.folder)}
        self.sockets = postgres.socket_folder(self.folder)
        self.database_url = postgres.url(self.sockets)
        self.engine = open_engine(self.database_url)
        self.environment = clean_environment(
            NODEGAUGE_DATABASE_URL=self.database_url,
            NODEGAUGE_BROKER_URL=f"redis://127.0.0.1:{self.redis_port}/0",
            TMPDIR=path,
        )
        redis = [need("redis-server", "valkey-server"), "--bind", "127.0.0.1", "--save", ""]
        self.add("redis", *redis, "--port", self.redis_port)
        self.add("api", NODEGAUGE, "serve", "--port", self.port, *serve)
        self.add("beat", NODEGAUGE, "beat")
        for number in range(1, workers + 1):
            self.add(f"worker{number}", *worker)

    def add(self, name, *command):
        options = {"env": self.environment}
        self.parts[name] = ServicePart(
            name, list(map(str, command)), self.folder.log(name), options
        )

    def __enter__(self):
        postgres.start(self.parts["postgres"], self.sockets)
        with transaction(self.database_url) as connection:
            schema.migrate(connection)
            _, self.token = tokens.create(connection, "admin", "admin")
        self.client = Client(self.url, self.token)
        self.revive()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.engine.dispose()
        self.kill(*(name for name in self.parts if name != "postgres"))
        self.parts["postgres"].ask_to_stop()
        self.parts["postgres"].wait(60)
        self.lock.close()

    def family(self, name):
        process = psutil.Process(self.parts[name].process.pid)
        return [process, *process.children(recursive=True)]

    def kill(self, *names):
        for name in names:
            if self.parts[name].is_running:
                for process in self.family(name):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process.pid, signal.SIGKILL)
                self.parts[name].process.wait()

    def revive(self):
        if not self.parts["postgres"].is_running:
            postgres.start(self.parts["postgres"], self.sockets)
        for part in self.parts.values():
            if not part.is_running:
                part.start()
        eventually(lambda: answers(f"{self.url}/healthz"), progress=self._loaded)

    def _loaded(self):
        """Grows while the parts import their code, and rests once they run."""
        running = [part.process.pid for part in self.parts.values() if part.is_running]
        return sum(psutil.Process(pid).memory_info().rss >> 22 for pid in running)

    def query(self, statement):
        with self.engine.begin() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(statement)]

    def await_uploads(self, seconds=120):
        def pending():
            return self.query("SELECT id FROM uploads WHERE status = 'pending' ORDER BY id")

        eventually(lambda: not pending(), seconds, pending)
