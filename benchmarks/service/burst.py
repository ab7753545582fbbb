"""10,000 collectors at once, on `nodegauge up`, while someone reads"""

import asyncio
import multiprocessing
import random
import resource
import time

import psycopg
import uvloop

from benchmarks.service.inputs import collector_results
from benchmarks.service.load import once
from nodegauge.client import Client
from tests.processes import Up

COLLECTORS = 10_000
MOST_TRIES = 60
READS = (
    ("/api/v1/measurements", {"machine": "bench", "metric": "triad", "limit": 100}),
    ("/api/v1/findings", {}),
)


async def _collector(up, file):
    """Connects within the first second, and comes back as it is told to. Gives its tries."""
    await asyncio.sleep(random.random())
    for tries in range(1, MOST_TRIES + 1):
        try:
            status, later = await once(up.port, up.token, "/api/v1/uploads", file)
        except (OSError, asyncio.IncompleteReadError):
            status, later = None, 2
        if status in (200, 202):
            return tries
        await asyncio.sleep(later + random.random())
    raise AssertionError("a collector gave up")


async def _burst(up, files):
    return await asyncio.gather(*(_collector(up, file) for file in files))


def _read(url, token, is_over, answers):
    """In a process of its own, so that its times are the server's and not the senders'."""
    waits = []
    with Client(url, token) as client:
        while not is_over.wait(0.2) and len(waits) < 3000:
            path, query = READS[len(waits) % len(READS)]
            started = time.perf_counter()
            client.get(path, **query)
            waits.append(time.perf_counter() - started)
    answers.put(sorted(waits))


def measure(folder):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    files, processes = collector_results(COLLECTORS), multiprocessing.get_context("fork")
    is_over, answers = processes.Event(), processes.Queue()
    with Up(folder) as up, psycopg.connect(up.database_url, autocommit=True) as database:
        reading = (up.url, up.new_token("read"), is_over, answers)
        processes.Process(target=_read, args=reading, daemon=True).start()
        time.sleep(1)
        started = time.perf_counter()
        tries = uvloop.run(_burst(up, files))
        acknowledged = time.perf_counter() - started
        up.settle(600)
        judged = time.perf_counter() - started
        is_over.set()
        waits = answers.get(timeout=120)
        counts = "SELECT count(*), sum(measurements) FROM uploads WHERE status = 'done'"
        done, measurements = database.execute(counts).fetchone()
        stored = database.execute("SELECT count(*) FROM each_measurement").fetchone()[0]
        assert (done, stored) == (COLLECTORS, measurements)
        print(f"  all acknowledged after {acknowledged:.0f} s, in at most {max(tries)} tries")
        print(f"  all stored once ({stored:,} rows) and judged after {judged:.0f} s (target 120)")
        print(
            f"  {len(waits)} reads: median {waits[len(waits) // 2] * 1e3:.0f} ms, "
            f"slowest {waits[-1] * 1e3:.0f} ms (target 1,000)"
        )
