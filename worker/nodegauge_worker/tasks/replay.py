"""Replay the policies of the machines that people ask about."""

import logging
import time

from nodegauge.analysis.replay import replay
from nodegauge.store.judging import examinations, replays
from nodegauge_worker.histories import Histories, read_machine
from nodegauge_worker.task import Site, Task

log = logging.getLogger(__name__)


def replay_due(site: Site) -> None:
    with site.engine.begin() as db:
        due = replays.due(db)
    for machine_id, name, judged_at in due:
        try:
            with site.engine.begin() as db:
                if not examinations.claim(db, machine_id, "replay"):
                    continue
                start, histories = time.monotonic(), Histories(db)
                every, _, setting = read_machine(db, machine_id, name)
                readers = ((series, histories.reader(key)) for key, series in every.items())
                found = replay(name, readers, setting)
                replays.save(
                    db, machine_id, judged_at, found, setting.policy, time.monotonic() - start
                )
        except Exception:
            log.exception("a replay failed", extra={"machine_id": machine_id})


TASKS = [Task("replay", replay_due, every=10)]
