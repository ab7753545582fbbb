import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg

from nodegauge.cli.host import postgres
from nodegauge_worker import broker


def test_parts_that_start_at_once_can_all_set_the_queue_up(cluster):
    postgres.make_broker(cluster.sockets)
    url, together = postgres.url(cluster.sockets, "broker"), threading.Barrier(8)

    def set_up(queue):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("SELECT pgmq.create(%s)", (queue,))
            together.wait(60)
            connection.execute("SELECT pgmq.enable_notify_insert(%s, 0)", (queue,))

    with ThreadPoolExecutor(8) as pool:
        for attempt in range(5):
            list(pool.map(set_up, [f"{broker.QUEUE}{attempt}"] * 8))
    with psycopg.connect(url) as connection:
        assert len(connection.execute("SELECT * FROM pgmq.notify_insert_throttle").fetchall()) == 5


def test_the_waker_leaves_the_transport_for_no_thread_to_import():
    script = (
        "import sys; from nodegauge_worker import broker; "
        "broker.Waker(broker.connect('pgmq:///?host=/nowhere')); "
        "print('kombu.transport.pgmq' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
