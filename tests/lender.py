"""One running service that tests borrow in turn, since a start costs more than most tests."""

from contextlib import contextmanager, suppress

from nodegauge.cli.database import transaction
from nodegauge.client import Client
from nodegauge.model.errors import Refused
from tests.processes import Up, eventually

_DATA_TABLES = """
SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables
WHERE schemaname = 'public' AND tablename NOT IN ('alembic_version', 'heartbeats')"""


class Lender:
    def __init__(self, new_folder):
        self.new_folder = new_folder
        self.idle = None

    @contextmanager
    def lend(self):
        """The service with an empty database. The borrower must leave it running."""
        service, self.idle = self.idle, None
        is_used = service is not None
        service = service or Up(self.new_folder() / "data").start()
        try:
            if is_used:
                _empty(service)
            yield service
        except BaseException:
            service.stop()
            raise
        self.close()
        self.idle = service

    def close(self):
        if self.idle:
            self.idle.stop()
            self.idle = None


def _empty(service):
    def truncated():
        # Yields to a worker that holds a lock, which would otherwise end in a deadlock.
        with suppress(Refused), transaction(service.database_url) as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '500ms'")
            tables = connection.exec_driver_sql(_DATA_TABLES).scalar()
            connection.exec_driver_sql(f"TRUNCATE {tables} RESTART IDENTITY")
            return True

    service.settle()
    eventually(truncated)
    service.token = service.new_token("admin")
    (service.data_dir / "admin-token").write_text(service.token)
    service.client.close()
    service.client = Client(service.url, service.token)
