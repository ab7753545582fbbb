"""Checks of an installation. Each says what it found, and how to mend it."""

import difflib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, text

from nodegauge.api import oidc
from nodegauge.cli.database import database_url, transaction
from nodegauge.cli.host.folder import DataFolder
from nodegauge.cli.host.postgres import OLDEST_VERSION
from nodegauge.cli.settings import PREFIX, Settings, read_settings
from nodegauge.client import ApiError, Client
from nodegauge.formats import load_recipes
from nodegauge.model.errors import Refused
from nodegauge.model.units import for_people
from nodegauge.store import health, schema
from nodegauge.store.judging import examinations
from nodegauge_worker import broker

_LONG_WAIT = timedelta(minutes=15)
_LITTLE_DISK = 2 * 2**30  # PostgreSQL's log alone may grow to this


@dataclass(frozen=True, slots=True)
class Check:
    subject: str
    found: str
    fix: str | None = None  # None if all is well


def _settings(settings: Settings) -> Iterator[Check]:
    known = [PREFIX + name.upper() for name in Settings.model_fields]
    for name in os.environ:
        meant = difflib.get_close_matches(name, known, n=1, cutoff=0.92)
        if meant and name not in known:
            yield Check("settings", f"{name} is no setting", f"did you mean {meant[0]}?")
    if settings.recipes:
        try:
            yield Check("recipes", f"{len(load_recipes(settings.recipes))} loaded")
        except Refused as refusal:
            yield Check("recipes", "they cannot be loaded", str(refusal))
    if settings.oidc_issuer:
        try:
            oidc.discover(settings.oidc_issuer)
            yield Check("sign-on", "the provider answers")
        except Refused as refusal:
            yield Check("sign-on", str(refusal), f"check {PREFIX}OIDC_ISSUER")


def _postgres(connection: Connection) -> Iterator[Check]:
    version = (connection.dialect.server_version_info or (0,))[0]
    is_old = int(version) < OLDEST_VERSION
    yield Check("database", f"PostgreSQL {version}", "upgrade PostgreSQL" if is_old else None)
    for name, needed in (("fsync", "on"), ("autovacuum", "on"), ("server_encoding", "UTF8")):
        if (found := connection.scalar(text(f"SHOW {name}"))) != needed:
            yield Check("database", f"{name} is {found}", f"set {name} to {needed}")
    skew = abs(connection.scalar(text("SELECT clock_timestamp()")) - datetime.now(UTC))
    # Two hosts may err in opposite ways, and Celery drops a wake-up that looks a minute old.
    if skew > timedelta(seconds=20):
        yield Check("clock", f"{skew} from the database's", "run a time service on both hosts")


def _work(connection: Connection) -> Iterator[Check]:
    if health.workers_answer(connection):
        yield Check("workers", "they answer beat")
    else:
        fix = "start `nodegauge up`, or `nodegauge worker` and `nodegauge beat` on one broker"
        yield Check("workers", "none has answered in the last minute", fix)
    now = health.read(connection)
    found = f"{now.pending:,} pending, {now.rejected:,} rejected"
    if now.oldest_pending > _LONG_WAIT:
        minutes = now.oldest_pending // timedelta(minutes=1)
        yield Check("uploads", f"{found}; one has waited {minutes} min", "start more workers")
    else:
        yield Check("uploads", found)
    for machine, count in examinations.failure_counts(connection).items():
        fix = "the worker's log says why; `nodegauge reprocess` tries them again"
        yield Check("findings", f"{count:,} series of {machine} could not be judged", fix)


def _broker(settings: Settings) -> Check:
    try:
        with broker.connect(settings.need_broker()).connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Refused as refusal:
        return Check("broker", "none is named", str(refusal))
    except Exception as error:  # each transport raises its own kinds
        return Check("broker", str(error), f"start Redis or Valkey, or correct {PREFIX}BROKER_URL")
    return Check("broker", "it answers")


def _server(url: str) -> Check:
    try:
        with Client(url, timeout=10) as client:
            client.get("/healthz", workers=False)
    except ApiError as error:
        return Check("server", str(error), "start it, and check any proxy before it")
    return Check("server", f"{url} answers")


def _folder(folder: DataFolder) -> Iterator[Check]:
    free = shutil.disk_usage(folder.path).free
    fix = f"free some space, or set {PREFIX}KEEP_UPLOADS" if free < _LITTLE_DISK else None
    yield Check("disk", f"{for_people(free, 'B')} free", fix)
    if folder.holder() and folder.address.exists():
        yield _server(folder.address.read_text().strip())
    else:
        yield Check("server", "it is not running", f"nodegauge up --data-dir {folder.path}")


def examine(data_dir: Path | None) -> Iterator[Check]:
    subject = "settings"
    try:
        settings = read_settings()
        yield from _settings(settings)
        folder = DataFolder.at(data_dir)
        if settings.database_url and not data_dir:
            yield _broker(settings)
        elif folder.database.exists():
            yield from _folder(folder)
        if settings.public_url:
            yield _server(settings.public_url)
        subject = "database"
        with database_url(data_dir) as url, transaction(url) as connection:
            yield from _postgres(connection)
            schema.check(connection)
            yield from _work(connection)
    except Refused as refusal:
        yield Check(subject, "not usable", str(refusal))
