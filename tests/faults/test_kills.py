import random

import pytest
import redis

from tests.apart import Apart
from tests.faults.senders import Senders
from tests.processes import eventually

# Each wait ends when progress does, so the clock is only a last resort.
pytestmark = [pytest.mark.timeout(3600), pytest.mark.usefixtures("started")]


def test_what_was_acknowledged_is_stored_exactly_once_whatever_is_killed(
    postgres_programs, tmp_path
):
    chance = random.Random(8)
    with Apart(tmp_path) as site:
        victims = [["api"], ["worker1"], ["beat"], ["postgres"], ["redis"], list(site.parts)]
        chance.shuffle(victims)
        with Senders(site.url, site.token) as senders:
            for names in victims:
                senders.await_more(chance.randint(20, 60))
                site.kill(*names)
                site.revive()
            senders.await_more(20)
            redis.Redis("127.0.0.1", site.redis_port).flushall()
            senders.await_more(20)
        senders.assert_each_is_stored_once(site.database_url)
        assert site.query("SELECT sum(deadlocks) FROM pg_stat_database") == [(0,)]


def test_two_workers_share_a_backlog_that_built_up_without_a_broker(postgres_programs, tmp_path):
    with Apart(tmp_path) as site:

        def done_by(worker):
            return site.folder.log(worker).read_text().count('"upload done"')

        site.kill("redis")
        with Senders(site.url, site.token, count=16) as senders:
            senders.await_more(500)
        assert senders.refusals == []
        site.revive()
        senders.assert_each_is_stored_once(site.database_url)
        eventually(lambda: done_by("worker1") + done_by("worker2") == len(senders.acknowledged))
        assert site.query("SELECT sum(deadlocks) FROM pg_stat_database") == [(0,)]
