"""Keep every machine's findings current."""

import logging

import polars as pl

from nodegauge.analysis.findings import METHOD
from nodegauge.store import examinations
from nodegauge_worker.judging import judge_machine
from nodegauge_worker.task import Site, Task

log = logging.getLogger(__name__)


def judge(site: Site) -> None:
    """One transaction per machine: its changes are taken exactly when its findings are written."""
    with site.engine.begin() as connection:
        behind = examinations.machines_behind(connection, METHOD)
    failure: BaseException | None = None
    for machine_id in behind:
        try:
            with site.engine.begin() as connection:
                name = examinations.claim(connection, machine_id)
                changed = name is not None and judge_machine(connection, machine_id, name)
        except (Exception, pl.exceptions.PanicException) as error:
            # One machine's trouble must not keep the others from being judged.
            log.exception("judging a machine failed", extra={"machine_id": machine_id})
            failure = error
            continue
        if changed:
            site.send("plan")
    if failure:
        raise failure


TASKS = [Task("judge", judge, every=10)]
