"""Senders that keep count of what the server acknowledged."""

import itertools
import threading
import time

import httpx

from nodegauge.cli.database import transaction
from tests.processes import eventually
from tests.tables import table

ROWS = 6


def numbered_file(number):
    """A file all of whose values are its number."""
    row = f"load,n{number % 8},{1_770_000_000 + number},sensor,{{}},{number},W"
    return table(*(row.format(f"m{index}") for index in range(ROWS)))


class Senders:
    """Each sends file after file, and like a collector repeats one until it is acknowledged."""

    def __init__(self, url, token, count=3, most=20_000):
        self.acknowledged = {}
        self.refusals = []
        self._url, self._headers = url, {"Authorization": f"Bearer {token}"}
        self._numbers = itertools.islice(itertools.count(1), most)
        self._gives_up = False
        self._wanted = True
        self._threads = [threading.Thread(target=self._send, daemon=True) for _ in range(count)]

    def _send(self):
        with httpx.Client(base_url=self._url, headers=self._headers, timeout=30) as client:
            while self._wanted and (number := next(self._numbers, None)):
                while number not in self.acknowledged and not self._gives_up:
                    time.sleep(0.05)
                    try:
                        answer = client.post("/api/v1/uploads", content=numbered_file(number))
                    except httpx.TransportError:
                        continue
                    if answer.is_success:
                        self.acknowledged[number] = answer.json()["id"]
                    else:
                        self.refusals.append(answer)

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self._wanted = False
        try:
            if not failure:
                self._await(lambda: not any(thread.is_alive() for thread in self._threads))
        finally:
            self._gives_up = True
            for thread in self._threads:
                thread.join()

    def _await(self, condition):
        eventually(condition, progress=lambda: len(self.acknowledged))

    def await_more(self, count):
        goal = len(self.acknowledged) + count
        self._await(lambda: len(self.acknowledged) >= goal)

    def assert_each_is_stored_once(self, database_url):
        def ask(query):
            with transaction(database_url) as connection:
                return sorted(map(tuple, connection.exec_driver_sql(query)))

        def pending():
            return ask("SELECT id FROM uploads WHERE status = 'pending'")

        eventually(lambda: not pending(), progress=pending)
        stored = ask(
            "SELECT value, upload_id, count(*) FROM measurements"
            " LEFT JOIN runs ON runs.id = run_id GROUP BY 1, 2"
        )
        assert stored == sorted((n, upload, ROWS) for n, upload in self.acknowledged.items())
        assert ask("SELECT status, count(*) FROM uploads GROUP BY 1") == [("done", len(stored))]
        assert ask("SELECT count(*) FROM runs") == [(len(stored),)]
        for refusal in self.refusals:
            assert refusal.status_code in (429, 503), refusal.text
            assert "retry-after" in refusal.headers
