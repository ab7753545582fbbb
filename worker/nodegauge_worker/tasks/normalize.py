"""Turning pending uploads into measurements: a batch, and its new status, in one transaction."""

import contextlib
import logging
import time
from dataclasses import replace
from functools import partial

import polars as pl
import psycopg
from celery.exceptions import SoftTimeLimitExceeded
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, OperationalError

from nodegauge import formats
from nodegauge.model.errors import Refused
from nodegauge.store.incoming import backlog, ingest
from nodegauge.store.incoming.backlog import PendingUpload, UploadOutcome
from nodegauge.store.inventory import names, pruning
from nodegauge.store.workload import batch_jobs, job_settings
from nodegauge_worker.reading import ReadUpload, pieces, read
from nodegauge_worker.recording import JobRecording, NotRecorded, store_jobs
from nodegauge_worker.repeats import Repeats
from nodegauge_worker.task import Site, Task

log = logging.getLogger(__name__)

# Enough that a few restarts of the worker do not set a sound file aside.
MOST_TRIES = 5
# A task ends after this and wakes itself, so that its time limit is about one file.
_TURN_SECONDS = 5
# A batch takes no further file after this; the rest wait for the next one.
_BATCH_SECONDS = 2
_AGAIN = "the file is kept, and `nodegauge reprocess` reads it again"


def _failure(claim: PendingUpload, reason: str) -> UploadOutcome:
    if claim.stored or claim.jobs:  # what an earlier parser read is better than nothing
        warning = f"reading it again failed, so the earlier measurements stay: {reason}"
        earlier = claim.machines, claim.format, claim.stored
        return UploadOutcome(claim.id, "done", *earlier, [warning], jobs=claim.jobs)
    return UploadOutcome(claim.id, "rejected", claim.machines, error=reason)


def _read_all(
    connection: Connection, site: Site, claims: list[PendingUpload]
) -> tuple[list[UploadOutcome], list[ReadUpload]]:
    contents = backlog.contents(connection, [claim.id for claim in claims])
    present = {name: found[1] for name, found in names.known_machines(connection).items()}
    recording = JobRecording(job_settings.by_name(connection), present)
    recipes = formats.load_recipes(site.config.recipes)
    dated = partial(backlog.has_dated_history, connection)
    repeats = Repeats(connection, claims, recipes)
    outcomes: list[UploadOutcome] = []
    readings = []
    end = time.monotonic() + _BATCH_SECONDS
    for claim in claims:
        if outcomes and time.monotonic() > end:
            break
        try:
            if claim.tries >= MOST_TRIES:
                raise Refused(f"set aside: reading it failed {claim.tries} times; {_AGAIN}")
            content = contents.pop(claim.id)
            outcome, reading = read(claim, content, recipes, recording, dated)
            if not (outcome := repeats.outcome(claim, content, outcome)).repeats:
                readings.append(reading)
            if not outcome.measurements and sum(map(len, reading.jobs)) < outcome.jobs:
                backlog.drop_contents(connection, [claim.id])
        except NotRecorded as refusal:
            outcome = _failure(claim, str(refusal))
            backlog.drop_contents(connection, [claim.id])
        except Refused as refusal:
            outcome = _failure(claim, str(refusal))
        except SoftTimeLimitExceeded:
            if len(claims) > 1:
                raise  # each of them gets the whole time, alone
            outcome = _failure(claim, f"set aside: reading it took too long; {_AGAIN}")
        except DBAPIError:
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            log.exception("a parser failed", extra={"upload": claim.id})
            outcome = _failure(claim, f"a fault in nodegauge ({type(error).__name__}); {_AGAIN}")
        outcomes.append(outcome)
    return outcomes, readings


def _store(connection: Connection, site: Site, claims: list[PendingUpload]) -> list[UploadOutcome]:
    names.hold(connection)
    outcomes, readings = _read_all(connection, site, claims)
    if replaced := [reading.claim.id for reading in readings if reading.claim.stored]:
        ingest.remove(connection, replaced)
    ingest.write(connection, pieces(readings), min(claim.received_at for claim in claims))
    if replaced := [reading.claim.id for reading in readings if reading.claim.jobs]:
        batch_jobs.remove_uploads(connection, replaced)
    for reading in readings:
        store_jobs(connection, reading.claim.id, reading.jobs)
    # A machine may have been renamed while a large file was stored.
    present = {name: found[1] for name, found in names.known_machines(connection).items()}
    outcomes = [
        replace(one, machines=sorted({present.get(name, name) for name in one.machines}))
        for one in outcomes
    ]
    backlog.settle(connection, outcomes)
    backlog.forget_tries(connection, [claim.id for claim in claims])
    return outcomes


def _normalize_batch(site: Site, large: bool) -> bool:
    """False if there was nothing to do."""
    ids: list[int] = []
    try:
        with site.engine.begin() as connection:
            if not (claims := backlog.claim(connection, large)):
                return False
            with site.engine.begin() as aside:
                backlog.count_try(aside, [claim.id for claim in claims])
            ids = [claim.id for claim in claims]
            outcomes = _store(connection, site, claims)
    except (OperationalError, psycopg.OperationalError):
        # A database that is away or full is no fault of the files.
        with contextlib.suppress(OperationalError), site.engine.begin() as aside:
            backlog.count_try(aside, ids, -1)
        raise
    if read_again := {name for claim in claims if claim.stored for name in claim.machines}:
        with site.engine.begin() as connection:
            pruning.ask(connection, read_again)
            pruning.prune(connection)
    for one in outcomes:
        facts = {"upload": one.id, "measurements": one.measurements, "error": one.error}
        log.info("upload %s", one.status, extra=facts)
    return True


def normalize(site: Site, large: bool) -> bool:
    end = time.monotonic() + _TURN_SECONDS
    if not _normalize_batch(site, large):
        return False
    while time.monotonic() < end and _normalize_batch(site, large):
        pass
    site.send("judge")
    site.send("summarize")
    return time.monotonic() >= end


TASKS = [
    Task("normalize", partial(normalize, large=False), every=3, time_limit=60),
    Task("normalize-large", partial(normalize, large=True), every=3, time_limit=600),
]
