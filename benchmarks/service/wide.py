"""Nodes of 128 cores: a sweep, single results on a long history, and the disk that they take"""

import asyncio
import gzip
import time
from datetime import UTC, datetime, timedelta

import psutil
import psycopg

from benchmarks.service.inputs import CORES, collector_results
from benchmarks.service.load import send_all
from tests.processes import Up, eventually

SIZES, DAYS, SLOW, SINGLES, STEADY_SECONDS = (500, 5000), 30, 20, 25, 120
LONE_UPLOADS = 1250
TABLES = ("measurements", "core_values", "reduced_results", "runs", "states", "uploads")

# Earlier sweeps are copies of the first, with new noise, since sending them would take an hour.
_COPIES = """
CREATE TEMP TABLE copies AS SELECT d * interval '1 day' AS age, d::int8 << 40 AS shift
  FROM generate_series(1, {days}) d;
INSERT INTO runs SELECT id + shift, upload_id, time - age, node_id, dated, shift::text,
  context || jsonb_build_object('job', shift::text), state FROM copies, runs;
INSERT INTO measurements SELECT time - age, value * (1 + (random() - 0.5) / 100), run_id + shift,
  series_id, node_id, position, spread, repetitions FROM copies, measurements;
INSERT INTO core_values SELECT run_id + shift, series_id, stride, cores, "values", spreads,
  repetitions FROM copies, core_values;
INSERT INTO changes (series_id, since, until, reader) SELECT id, now() - interval '99 days', now(),
  unnest(ARRAY['findings', 'summaries']) FROM series;
ANALYZE"""


def _processor_seconds(up):
    """Of the service and of PostgreSQL, with their processes that have ended."""
    total, root = 0.0, psutil.Process(up.process.pid)
    for process in [root, *root.children(recursive=True)]:
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue
    return total


class _Clock:
    def __init__(self, up):
        self._up, self._start = up, (time.perf_counter(), _processor_seconds(up))

    def read(self):
        return time.perf_counter() - self._start[0], _processor_seconds(self._up) - self._start[1]


def _sweep(up, database, size, slow):
    files = collector_results(size, time=datetime.now(UTC) - timedelta(hours=9), slow=slow)
    clock = _Clock(up)
    asyncio.run(send_all(up.port, up.token, files))
    up.settle(1800)
    wall, used = clock.read()
    found = {
        node
        for finding in up.client.findings()
        for node in finding["nodes"] * (finding["parts"] == ["core 7"])
    }
    watched = up.client.get("/api/v1/verdicts", verdict="watch", limit=10_000)["items"]
    planted = {f"n{node:05}" for node in slow}
    (ranking,) = up.client.get("/api/v1/statistics/rankings", tag="scope=core")["items"]
    print(f"  {size:,} nodes: a sweep stored and judged in {wall:.0f} s, {used:.0f} processor s")
    print(
        f"    {len(found & planted)} of {len(slow)} slow cores named; "
        f"{len({one['node'] for one in watched} - planted)} other nodes watched; "
        f"{len(ranking['levels']):,} nodes in the ranking of cores"
    )
    database.execute("VACUUM")
    query = "SELECT pg_total_relation_size(name) FROM unnest(%s::regclass[]) name"
    *kept, file = (row[0] / size for row in database.execute(query, ([*TABLES, "upload_parts"],)))
    print(f"    disk for a result: {sum(kept):,.0f} B (aim 12,000), and {file:,.0f} B for its file")


def _singles(up, database, size):
    def judged_at(node):
        query = "SELECT judged_at FROM verdicts WHERE node = %s"
        return database.execute(query, (f"n{node:05}",)).fetchone()

    good = up.client.get("/api/v1/verdicts", verdict="good", limit=10_000)["items"]
    nodes = [int(one["node"][1:]) for one in good]
    clock = _Clock(up)
    time.sleep(10)
    idle = clock.read()[1] / clock.read()[0]
    costs = []
    for node in nodes[:SINGLES]:
        (file,) = _again(size, [node])
        before, clock = judged_at(node), _Clock(up)
        asyncio.run(send_all(up.port, up.token, [file], 1))
        eventually(lambda: judged_at(node) != before, 900)  # noqa: B023
        wall, used = clock.read()
        costs.append(used - idle * wall)
    median = sorted(costs)[SINGLES // 2]
    print(f"    one result to its node's verdict: {median:.2f} processor s (aim 0.2)")
    files, clock = _again(size, nodes[SINGLES : SINGLES + STEADY_SECONDS]), _Clock(up)
    for second, file in enumerate(files):
        time.sleep(max(second - clock.read()[0], 0))
        asyncio.run(send_all(up.port, up.token, [file], 1))
    wall, used = clock.read()
    print(f"    a result a second keeps {used / wall:.2f} cores busy (aim 0.5; idle {idle:.2f})")


def _again(size, nodes):
    """The nodes' results of the sweep once more, as of now."""
    return collector_results(size, time=datetime.now(UTC), only=set(nodes), job=1)


def _lone_tag(folder):
    files = [gzip.decompress(file) for file in collector_results(LONE_UPLOADS)]
    mark = b'"tags": {"memory_mode"'
    files = [
        gzip.compress(file.replace(mark, b'"tags": {"run": "%d", "memory_mode"' % at, 1), 1)
        for at, file in enumerate(files)
    ]
    with Up(folder) as up:
        clock = _Clock(up)
        asyncio.run(send_all(up.port, up.token, files))
        up.settle(1800)
        print(
            f"  {LONE_UPLOADS:,} uploads with a tag of their own: {clock.read()[1]:.0f} processor s"
        )
        print(f"    {up.client.get('/api/v1/assessments')['items'][0]['summary']}")


def measure(folder, sizes=SIZES):
    print(f"  Figures are simulated from this computer's result; each node has {CORES} cores.")
    for size in sizes:
        slow = set(range(3, size, size // SLOW))
        with Up(folder / str(size)) as up, psycopg.connect(up.database_url, autocommit=True) as db:
            _sweep(up, db, size, slow)
            clock = _Clock(up)
            db.execute(_COPIES.format(days=DAYS - 1))
            up.settle(3600)
            drains = up.client.get("/api/v1/verdicts", verdict="watch,drain", limit=10_000)["items"]
            still = len({int(one["node"][1:]) for one in drains} & slow)
            print(
                f"    {DAYS} days judged in {clock.read()[1]:.0f} processor s; {still} still slow"
            )
            _singles(up, db, size)
    _lone_tag(folder / "lone")
