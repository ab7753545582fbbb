"""The heartbeat, and forgetting what has expired or is unused."""

from datetime import UTC, datetime

from nodegauge.store import health, tokens
from nodegauge.store.incoming import uploads
from nodegauge.store.inventory import pruning
from nodegauge.store.workload import batch_jobs
from nodegauge_worker.task import Site, Task

_BATCH = 10_000


def heartbeat(site: Site) -> None:
    with site.engine.begin() as connection:
        health.beat(connection)
    with site.engine.begin() as connection:
        pruned = pruning.prune(connection)
    if pruned:
        site.send("judge")


def expire(site: Site) -> bool:
    with site.engine.begin() as connection:
        tokens.forget_expired(connection)
        age = site.config.keep_uploads
        files = 0 if age is None else uploads.drop_old_contents(connection, age, _BATCH)
        jobs = batch_jobs.forget_expired(connection, datetime.now(UTC), _BATCH)
    if jobs:
        site.send("judge")
    return max(files, jobs) >= _BATCH


TASKS = [
    Task("heartbeat", heartbeat, every=health.HEARTBEAT_EVERY.total_seconds()),
    Task("expire", expire, every=6 * 3600),
]
