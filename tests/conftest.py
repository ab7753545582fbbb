"""Real parts for tests: a private PostgreSQL, the API in this process, and the whole service."""

import gc
import itertools
import uuid
from contextlib import closing

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from nodegauge.cli.database import transaction
from nodegauge.cli.host import postgres
from nodegauge.cli.host.folder import DataFolder
from nodegauge.model.errors import Refused
from nodegauge.store import schema
from nodegauge.store.database import open_engine
from tests.programs import missing

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Each process holds the whole product and all tests, which the default would search too often.
gc.set_threshold(50_000)


class Cluster:
    """A PostgreSQL server that hands out databases."""

    def __init__(self, sockets):
        self.sockets = sockets
        self.names = (f"test{number}" for number in itertools.count())

    def execute(self, statement):
        with psycopg.connect(postgres.url(self.sockets, "postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, migrated=True):
        name = next(self.names)
        self.execute(f"CREATE DATABASE {name} TEMPLATE {'nodegauge' if migrated else 'template0'}")
        return postgres.url(self.sockets, name)


@pytest.fixture(scope="session")
def postgres_programs():
    try:
        return postgres.find_programs()
    except Refused as refusal:
        missing(str(refusal))


@pytest.fixture(scope="session")
def cluster(postgres_programs, tmp_path_factory):
    folder = DataFolder(tmp_path_factory.mktemp("cluster"))
    with folder.lock():
        server = postgres.part(folder)
        server.command += ["-c", "fsync=off"]
        sockets = postgres.socket_folder(folder)
        postgres.start(server, sockets)
        try:
            with transaction(postgres.url(sockets)) as connection:
                schema.migrate(connection)
            yield Cluster(sockets)
        finally:
            server.ask_to_stop()
            server.wait(30)


@pytest.fixture
def database_url(cluster):
    url = cluster.new_database()
    yield url
    cluster.execute(f"DROP DATABASE {url.rpartition('=')[2]} WITH (FORCE)")


@pytest.fixture
def engine(database_url):
    engine = open_engine(database_url)
    yield engine
    engine.dispose()


@pytest.fixture
def api(database_url):
    from tests.in_process import in_process_api

    with in_process_api(database_url) as api:
        yield api


_LENDER, _BORROWING = pytest.StashKey(), pytest.StashKey()


@pytest.fixture(scope="session")
def lender(postgres_programs, tmp_path_factory, pytestconfig):
    from tests.lender import Lender

    with closing(Lender(lambda: tmp_path_factory.mktemp("lent"))) as lender:
        pytestconfig.stash[_LENDER] = lender
        yield lender


def pytest_runtest_setup(item):
    """Even an idle service takes processor time, so it ends with the files that borrow it."""
    stash = item.config.stash
    if _LENDER in stash and item.path not in stash[_BORROWING]:
        stash[_LENDER].close()


@pytest.fixture
def service(lender):
    with lender.lend() as service:
        yield service


@pytest.fixture
def own_service(postgres_programs, tmp_path):
    """For a test that stops the service, or looks for its folder."""
    from tests.processes import Up

    with Up(tmp_path / "data") as service:
        yield service


@pytest.fixture
def started(monkeypatch):
    """Gives the processes that the test has started, detached ones too. None outlives it."""
    from tests.processes import end_all, marked

    mark = f"STARTED_BY_{uuid.uuid4().hex}"
    monkeypatch.setenv(mark, "1")
    yield lambda: marked(mark)
    end_all(marked(mark))


# These take minutes, so they start first and no process is left alone with one at the end.
_LONGEST = ("site", "test_acceptance.py", "test_processes.py", "test_demo.py", "test_fuzzing.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A file's tests stay in one process. So do all that share the dashboard's filled service."""
    sharing = {item.path for item in items if "site" in item.fixturenames}

    def group(item):
        is_shared = item.path in sharing and item.path.parent.name == "dash"
        return "site" if is_shared else item.nodeid.partition("::")[0].replace("/", "-")

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    config.stash[_BORROWING] = {item.path for item in items if "lender" in item.fixturenames}
    borrowers = {group(item) for item in items if item.path in config.stash[_BORROWING]}
    items.sort(key=lambda item: (not group(item).endswith(_LONGEST), group(item) not in borrowers))
