"""Bring the summaries behind the pages up to date with the measurements."""

from nodegauge.store.results import summaries
from nodegauge_worker.task import Site, Task


def summarize(site: Site) -> bool:
    with site.engine.begin() as connection:
        return summaries.catch_up(connection) == summaries.SERIES_PER_BATCH


TASKS = [Task("summarize", summarize, every=summaries.LARGE_SERIES_REST.total_seconds())]
