"""Judging one machine: examine again what changed, then conclude."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl
import psycopg
from celery.exceptions import SoftTimeLimitExceeded
from pydantic import TypeAdapter
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from nodegauge.analysis import identity
from nodegauge.analysis.findings import METHOD, conclude, worst_standings
from nodegauge.analysis.history import (
    Carry,
    Examination,
    combined,
    examine_history,
    examine_undated,
)
from nodegauge.analysis.observations.sensors import is_sensor
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.sampling import PEERS_REACH
from nodegauge.analysis.signals import Call, Detections, Signal, Surroundings
from nodegauge.analysis.verdicts import Present, coverage, decide
from nodegauge.analysis.wording import series_name
from nodegauge.model.times import EARLIEST, LATEST
from nodegauge.store.inventory import lone_tags
from nodegauge.store.judging import evidence, examinations, findings, standings, verdicts
from nodegauge.store.judging.examinations import Span
from nodegauge_worker.attributing import attributed
from nodegauge_worker.histories import Histories, read_machine

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Latest:
    """What only a series' last window has, beside its standings."""

    calls: list[Call]
    probed: tuple[float, float] | None
    topology: str | None = None


_CARRY, _SIGNALS, _LATEST = TypeAdapter(Carry), TypeAdapter(list[Signal]), TypeAdapter(_Latest)


def judge_machine(connection: Connection, machine_id: int, name: str) -> bool:
    """Bring a claimed machine's findings and verdicts up to date. True if any changed."""
    changed = examinations.take_changes(connection, machine_id)
    every, recorded, setting = read_machine(connection, machine_id, name)
    stored = len(every)
    # Nothing can be judged in these, and there may be tens of thousands.
    lone = lone_tags.find(connection, machine_id)
    left_out = set[int]().union(*lone.values())
    every = {key: series for key, series in every.items() if key not in left_out}
    if examinations.forget_other_method(connection, machine_id, METHOD):
        changed = dict.fromkeys(every, (EARLIEST, LATEST))
    if sensed := [
        span[0] for key, span in changed.items() if key in every and is_sensor(every[key])
    ]:
        since = datetime.fromtimestamp(max(min(sensed).timestamp() - PEERS_REACH, 0), UTC)
        for key in examinations.with_signals(connection, machine_id, since.timestamp()):
            changed[key] = min(changed.get(key, (since,))[0], since), changed.get(key, (since,))[-1]
    for key, digest in examinations.topologies(connection, machine_id):
        if digest != setting.topology().digest:
            changed[key] = EARLIEST, LATEST
    histories = Histories(connection)
    for key, series in every.items():
        if key in changed and examinations.keep_series(connection, key):
            _examine_or_note(connection, histories, key, series, changed[key], setting)
    del histories

    conclusion = conclude(name, _reports(connection, machine_id, every), recorded, setting)
    conclusion = attributed(connection, machine_id, conclusion, every, changed, setting)
    old = sorted(findings.every_finding(connection, machine_id), key=lambda one: one.withdrawn)
    matches = identity.match([one.finding for one in old], conclusion.findings)
    now = datetime.now(UTC)
    accepted = [
        at
        for at, match in enumerate(matches)
        if match is not None
        and (old[match].marks.acknowledged or (old[match].marks.muted_until or now) > now)
    ]
    seen, known = examinations.nodes_of(connection, machine_id)
    present = Present(known, examinations.newest(connection, machine_id, now).timestamp(), accepted)
    if lone:
        reason = f"It has no result but with a value of the tag {min(lone)} that no other run has."
        present = replace(present, unmeasured=reason)
    failed = [
        series_name(every[key])
        for key in examinations.failed(connection, machine_id)
        if key in every
    ]
    covered = replace(coverage(conclusion, seen), failed_series=failed, lone_tags=list(lone))
    standings.save(
        connection, machine_id, name, METHOD, stored, covered, worst_standings(conclusion)
    )
    new = list(zip(conclusion.findings, matches, strict=True))
    found = findings.replace_all(connection, machine_id, old, new)
    return (
        verdicts.save(connection, machine_id, name, decide(conclusion, present, setting)) or found
    )


def _reports(
    connection: Connection, machine_id: int, every: dict[int, JudgedSeries]
) -> list[tuple[JudgedSeries, Detections]]:
    signals = examinations.signals_of(connection, machine_id)
    latest = examinations.latest_of(connection, machine_id)
    reports = []
    for key, series in every.items():
        own = [Detections(_SIGNALS.validate_json(text)) for text in signals.get(key, ())]
        for text, frame in latest.get(key, ()):
            last = _LATEST.validate_json(text)
            own.append(Detections([], pl.read_ipc(frame), last.calls, last.probed))
        reports += [(series, combined(own))] if own else []
    return reports


def _examine_or_note(
    db: Connection,
    histories: Histories,
    key: int,
    series: JudgedSeries,
    span: Span,
    setting: Surroundings,
) -> None:
    """A series that cannot be examined keeps what was known of it, and holds up no other."""
    span = examinations.with_failed_span(db, key, span)
    try:
        with db.begin_nested():
            _examine(db, histories, key, series, span, setting)
    except (OperationalError, psycopg.OperationalError, SoftTimeLimitExceeded):
        raise
    except (Exception, pl.exceptions.PanicException):
        log.exception("judging a series failed", extra={"series": key})
        examinations.note_failure(db, key, span)


def _examine(
    db: Connection,
    histories: Histories,
    key: int,
    series: JudgedSeries,
    span: Span,
    setting: Surroundings,
) -> None:
    def save(one: Examination) -> None:
        report, start = one.report, one.carry.start.time
        texts = _CARRY.dump_json(one.carry).decode(), _SIGNALS.dump_json(report.signals).decode()
        examinations.save(db, key, start, one.end, *texts)
        if one.end is None:
            latest = _LATEST.dump_json(
                _Latest(report.calls, report.probed, report.topology)
            ).decode()
            examinations.save_latest(db, key, start >= 0, latest, report.standings)

    had_undated = examinations.drop_undated(db, key)
    carry = examinations.reopen(db, key, span[0].timestamp())
    if not series.judged:
        return
    if had_undated or evidence.has_undated(db, key, *span):
        save(examine_undated(series, histories.undated(key, series), setting))
    histories.reduce(key, series, *span)
    start = _CARRY.validate_json(carry) if carry else Carry()
    for examination in examine_history(series, histories.reader(key), start, setting):
        save(examination)
