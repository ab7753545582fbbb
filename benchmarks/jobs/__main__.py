"""python -m benchmarks.jobs [JOBS]: how long `GET /api/v1/jobs` takes among ten million."""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, Engine, text

from nodegauge.api.access import Caller
from nodegauge.api.routes.jobs import list_jobs
from nodegauge.cli.database import transaction
from nodegauge.cli.host import postgres
from nodegauge.cli.host.folder import DataFolder
from nodegauge.model.times import time_text
from nodegauge.store import schema
from nodegauge.store.database import open_engine
from nodegauge.store.inventory import names
from nodegauge.store.tables.batch_jobs import batch_jobs

NODES, DAYS, TRIES = 5000, 1000, 15
SEARCHES = [(1, 1), (64, 6), (1024, 24), (1, 720), (64, 720), (1, None), (64, None)]
START = datetime(2023, 1, 1, tzinfo=UTC)
# Most jobs have one node and last minutes. One in 200 has 128 nodes, and one in 97 lasts days.
FILL = f"""INSERT INTO batch_jobs
        (machine_id, start, id, "end", until, kind, size, nodes, members, sources, name, "user")
    SELECT :machine, start, n, start + lasts, start + lasts, n % 5000, size,
        format('n[%s-%s]', first + 1, first + size),
        CASE WHEN size = 1 THEN ARRAY['n' || first + 1]
            ELSE ARRAY(SELECT 'n' || first + k FROM generate_series(1, size) k) END, '{{0}}',
        'app' || n % 40, 'user' || n % 500
    FROM (SELECT generate_series(1, :jobs) AS n) numbers, LATERAL (SELECT
        CAST(:start AS timestamptz) + make_interval(secs => round(n * float8(:apart))) AS start,
        make_interval(mins => CASE WHEN n % 97 = 0 THEN 2000 + n % 5000 ELSE n % 180 END) AS lasts,
        CASE WHEN n % 200 = 0 THEN 128 WHEN n % 10 = 0 THEN 8 ELSE 1 END AS size,
        abs(hashint4(n) % {NODES - 128}) AS first OFFSET 0) drawn"""


@contextmanager
def database() -> Iterator[Engine]:
    with (
        tempfile.TemporaryDirectory() as name,
        (folder := DataFolder(Path(name))).lock() or nullcontext(),
    ):
        server, sockets = postgres.part(folder), postgres.socket_folder(folder)
        server.command += ["-c", "fsync=off", "-c", "maintenance_work_mem=512MB"]
        postgres.start(server, sockets)
        try:
            with transaction(postgres.url(sockets)) as connection:
                schema.migrate(connection)
            yield open_engine(postgres.url(sockets))
        finally:
            server.ask_to_stop()
            server.wait(120)


def fill(db: Connection, jobs: int) -> None:
    """The indexes are built afterwards, which is many times quicker."""
    db.execute(text("ALTER TABLE batch_jobs SET UNLOGGED"))
    for index in batch_jobs.indexes:
        index.drop(db)
    given = {"machine": names.machine_ids(db, ["big"])["big"], "jobs": jobs, "start": START}
    db.execute(text(FILL), given | {"apart": DAYS * 86400 / jobs})
    for index in batch_jobs.indexes:
        index.create(db)
    db.execute(text("ANALYZE batch_jobs"))


def search(db: Connection, nodes: int, hours: float | None) -> None:
    """Processor time is that of this process and of its PostgreSQL backend together."""
    dice, taken, found = random.Random(nodes), [], []
    schedule = Path(f"/proc/{db.scalar(text('SELECT pg_backend_pid()'))}/schedstat")

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + int(schedule.read_text().split()[0]) / 1e9

    for _ in range(TRIES):
        first, since = dice.randrange(1, NODES - nodes), START + timedelta(dice.uniform(0, DAYS))
        period = [time_text(since + timedelta(hours=h)) for h in (0, hours)] if hours else []
        before = clocks()
        page = list_jobs(
            Caller(None, "admin"), db, "big", f"n[{first}-{first + nodes - 1}]", *period
        )
        taken.append([1000 * (end - start) for start, end in zip(before, clocks(), strict=True)])
        found.append(len(page.items))
    wall, used = zip(*taken, strict=True)
    figures = (
        statistics.median(found),
        statistics.median(used),
        max(used),
        statistics.median(wall),
    )
    print(f"{nodes:6}{hours or 'all':>7}" + "".join(f"{one:12.0f}" for one in figures), flush=True)


with database() as engine:
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    with engine.begin() as connection:
        fill(connection, count)
    print(f"{count:,} jobs on {NODES:,} nodes in {DAYS:,} days; times in ms")
    print(
        f"{'nodes':>6}{'hours':>7}{'jobs found':>12}{'processor':>12}{'at most':>12}{'elapsed':>12}"
    )
    with engine.begin() as connection:
        connection.execute(text("SET max_parallel_workers_per_gather = 0"))
        for asked in SEARCHES * 2:  # the first time, each row is read for the first time
            search(connection, *asked)
    engine.dispose()
