"""The API in the test's own process. Tasks that a request wakes have run when it returns."""

from contextlib import contextmanager

from fastapi.testclient import TestClient

from nodegauge.api.app import create_app
from nodegauge.api.service import ApiConfig, Service
from nodegauge.cli import zipapp
from nodegauge.store import tokens
from nodegauge_worker import task as worker


class Api(TestClient):
    """An HTTP client with an admin token. Set `hold` to keep woken tasks from running."""

    def __init__(self, config, worker_config):
        self.woken = []
        self.hold = False
        self.service = Service(config, self.woken.append, zipapp.build)
        self.engine = self.service.engine
        self.site = worker.Site(self.engine, worker_config, self.woken.append)
        self.tasks = {task.name: task for task in worker.all_tasks()}
        super().__init__(create_app(self.service))
        self.headers.update(self.token("admin"))

    def token(self, role, machine=None, lifetime=None):
        """Headers that carry a new token."""
        with self.engine.begin() as connection:
            _, secret = tokens.create(connection, role, role, machine, lifetime)
        return {"Authorization": f"Bearer {secret}"}

    def work(self, *names):
        """Run these tasks, and all that have been woken, until none is."""
        self.woken.extend(names)
        while self.woken:
            name = self.woken.pop(0)
            if (
                name in self.tasks
                and name not in self.woken
                and self.tasks[name].run(self.site) is True
            ):
                self.woken.append(name)

    def request(self, *arguments, **options):
        response = super().request(*arguments, **options)
        if not self.hold:
            self.work()
        return response

    def upload(self, content, headers=None, **parameters):
        """Send a file, and give the upload as the API then shows it."""
        sent = self.post("/api/v1/uploads", content=content, params=parameters, headers=headers)
        assert sent.status_code in (200, 202), sent.text
        return self.get(f"/api/v1/uploads/{sent.json()['id']}").json()

    def items(self, resource, **parameters):
        response = self.get(f"/api/v1/{resource}", params=parameters)
        assert response.status_code == 200, response.text
        return response.json()["items"]


@contextmanager
def in_process_api(database_url, worker_config=None, **config):
    with Api(ApiConfig(database_url, **config), worker_config or worker.WorkerConfig()) as api:
        yield api
