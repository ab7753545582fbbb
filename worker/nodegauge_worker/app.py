"""The Celery worker and beat."""

import fcntl
import logging
import tempfile
import time
from functools import partial
from pathlib import Path

import psycopg
from celery import Celery, signals
from sqlalchemy.exc import OperationalError

from nodegauge.store.database import first_line, open_engine
from nodegauge_worker import broker
from nodegauge_worker.task import Site, Task, WorkerConfig, all_tasks

log = logging.getLogger(__name__)

# A process that has grown past this is replaced after its task, which returns the memory.
_RECYCLE_KIB = 280_000
# A task that was woken while it ran goes again at once if it is quick. A slow one waits for beat,
# so that a burst of uploads is judged in a few rounds and leaves the processor to the burst.
_QUICK_SECONDS = 2


def _run_alone(task: Task, site: Site, locks: Path) -> None:
    again = locks / f"{task.name}.again"
    locks.mkdir(mode=0o700, exist_ok=True)  # a cleaner of old temporary files may have come by
    with (locks / task.name).open("w") as lock:
        again.touch()
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        again.unlink()
        started = time.monotonic()
        try:
            more = task.run(site) is True
        except (OperationalError, psycopg.OperationalError) as error:
            log.warning("the task must wait", extra={"task": task.name, "cause": first_line(error)})
            return
    if more or (again.exists() and time.monotonic() - started < _QUICK_SECONDS):
        site.send(task.name)


def _keep_our_logging(**_: object) -> None:
    """Celery leaves logging alone when its set-up signal has a receiver."""


def run_worker(database_url: str, broker_url: str, config: WorkerConfig) -> int:
    app = broker.connect(broker_url)
    tasks = all_tasks()

    def send(name: str) -> None:
        broker.send(app, name)

    def start_all(**_: object) -> None:
        for task in tasks:
            send(task.name)

    # The engine connects on first use, which is after the fork.
    site = Site(open_engine(database_url), config, send)
    signals.setup_logging.connect(_keep_our_logging)
    signals.worker_ready.connect(start_all)
    with tempfile.TemporaryDirectory(prefix="nodegauge-worker-") as locks:
        for task in tasks:
            _register(app, task, partial(_run_alone, task, site, Path(locks)))
        worker = app.Worker(
            # A process for every task and one to spare: no task ever waits behind another.
            concurrency=len(tasks) + 1,
            prefetch_multiplier=16,
            max_memory_per_child=_RECYCLE_KIB,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            redirect_stdouts=False,
            quiet=True,
        )
        worker.start()
    return int(worker.exitcode or 0)


def _register(app: Celery, task: Task, run: partial[None]) -> None:
    def call() -> None:
        run()

    limits = {"soft_time_limit": task.time_limit, "time_limit": task.time_limit * 1.2}
    app.task(name=task.name, shared=False, **limits)(call)


def run_beat(broker_url: str) -> None:
    app = broker.connect(broker_url)
    options = {"expires": broker.STALE_SECONDS}
    app.conf.beat_schedule = {
        task.name: {"task": task.name, "schedule": task.every, "options": options}
        for task in all_tasks()
    }
    signals.setup_logging.connect(_keep_our_logging)
    # The default scheduler keeps a file, which SIGKILL can corrupt; this one needs no memory.
    app.Beat(scheduler="celery.beat:Scheduler", redirect_stdouts=False, quiet=True).run()
