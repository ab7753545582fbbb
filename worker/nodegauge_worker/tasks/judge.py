"""Keep every machine's findings and verdicts current.

A small machine is judged whole at every change. A large one's single results get a glance, and its
whole judgments come in batches, in a lane of their own so that they hold up no small machine.
"""

import logging
import time
from functools import partial

import polars as pl
import psycopg
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from nodegauge.analysis.findings import METHOD
from nodegauge.store.judging import arrivals, examinations, standings
from nodegauge.store.judging.arrivals import Waiting
from nodegauge_worker.glancing import glance_at
from nodegauge_worker.judging import judge_machine
from nodegauge_worker.task import Site, Task

log = logging.getLogger(__name__)

# A machine is large from so many nodes on, or while so many new results wait.
LARGE_NODES, LARGE_IMPORT = 200, 50_000
# More new results than this, about a hundred nodes' worth, go straight to a whole judgment.
MOST_GLANCED = 1500
# After a whole judgment a machine rests for so many times the processor time that it took beyond
# FREE_SECONDS: before a sweep or a correction, and before what a glance found.
REST_BEFORE_SWEEP, REST_BEFORE_NEWS, FREE_SECONDS = 0.5, 4, 3
# Results that held no news wait so many times its whole cost, and at least so many seconds.
REST_BEFORE_CALM, SHORTEST_CALM = 20, 30
# While more uploads than this are pending, it waits for them, but only so many seconds.
SWEEP_UPLOADS, LONGEST_WAIT = 200, 120


def _is_large(waiting: Waiting) -> bool:
    return waiting.nodes >= LARGE_NODES or waiting.results >= LARGE_IMPORT


def is_due(waiting: Waiting) -> bool:
    """Whether a large machine's next whole judgment is."""
    if waiting.uploads > SWEEP_UPLOADS and waiting.rested < LONGEST_WAIT:
        return False
    cost = max(waiting.seconds - FREE_SECONDS, 0)
    if waiting.corrected or (waiting.unseen and not 0 < waiting.results <= MOST_GLANCED):
        return waiting.rested >= REST_BEFORE_SWEEP * cost
    if waiting.pressing:
        return waiting.rested >= REST_BEFORE_NEWS * cost
    if waiting.deferred:
        return waiting.rested >= max(REST_BEFORE_CALM * waiting.seconds, SHORTEST_CALM)
    return not waiting.unseen  # it has another name or method, or has lost a series


def _judge_whole(connection: Connection, machine_id: int, name: str) -> bool:
    start = time.process_time()
    changed = judge_machine(connection, machine_id, name)
    standings.note_cost(connection, machine_id, time.process_time() - start)
    return changed


def _turn(connection: Connection, machine_id: int, large_lane: bool) -> list[str]:
    """Do this lane's part for one machine. Gives the tasks to wake."""
    waiting = arrivals.waiting(connection, machine_id, LARGE_IMPORT)
    if not _is_large(waiting):
        name = not large_lane and examinations.claim(connection, machine_id)
        return ["plan"] * bool(name and _judge_whole(connection, machine_id, name))
    if large_lane:
        name = is_due(waiting) and examinations.claim(connection, machine_id)
        return ["plan"] * bool(name and _judge_whole(connection, machine_id, name))
    changed = False
    if 0 < waiting.results <= MOST_GLANCED and (name := examinations.claim(connection, machine_id)):
        changed = glance_at(connection, machine_id, name)
        waiting = arrivals.waiting(connection, machine_id, LARGE_IMPORT)
    return ["plan"] * changed + ["judge-large"] * is_due(waiting)


def judge(site: Site, large_lane: bool) -> None:
    """One transaction per machine: its changes are taken exactly when its findings are written."""
    with site.engine.begin() as connection:
        behind = examinations.machines_behind(connection, METHOD)
    failure: BaseException | None = None
    for machine_id in behind:
        try:
            with site.engine.begin() as connection:
                woken = _turn(connection, machine_id, large_lane)
        except (Exception, pl.exceptions.PanicException) as error:
            # One machine's trouble must not keep the others from being judged.
            log.exception("judging a machine failed", extra={"machine_id": machine_id})
            failure = error
            if not isinstance(error, OperationalError | psycopg.OperationalError):
                with site.engine.begin() as connection:
                    examinations.note_failed_machine(connection, machine_id)
            continue
        for task in woken:
            site.send(task)
    if failure:
        raise failure


TASKS = [
    Task("judge", partial(judge, large_lane=False), every=5),
    Task("judge-large", partial(judge, large_lane=True), every=60),
]
