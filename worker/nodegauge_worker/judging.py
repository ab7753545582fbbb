"""Judging one machine: examine again what changed, then conclude."""

from collections.abc import Mapping
from dataclasses import fields
from datetime import UTC, datetime

import numpy as np
import polars as pl
from pydantic import TypeAdapter
from sqlalchemy import Connection

from nodegauge.analysis import identity
from nodegauge.analysis.conclude import conclude
from nodegauge.analysis.numerics.robust import Ints
from nodegauge.analysis.panel import Replacements
from nodegauge.analysis.results import STRUCTURAL_KEYS, Results, Runs, Series, read_runs
from nodegauge.analysis.signals import Report, Signal, Standings
from nodegauge.analysis.windows import Carry, Examination, examine_undated, examine_windows
from nodegauge.model.finding import Event
from nodegauge.store import events, evidence, examinations, findings, standings

_CARRY = TypeAdapter(Carry)
_SIGNALS = TypeAdapter(list[Signal])
_MOST_CONTEXTS = 20_000


class _RunCache:
    """The series of one benchmark share their runs, which cost far more to read than values."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._frame = evidence.runs(connection, np.zeros(0, np.int64), STRUCTURAL_KEYS)
        self._runs: Runs | None = None
        self._contexts: dict[int, Mapping[str, str]] = {}

    def results(self, rows: pl.DataFrame) -> Results:
        """Rows of `run` and `value`, in order of time."""
        ids = rows["run"].to_numpy()
        wanted = np.unique(ids)
        missing = np.setdiff1d(wanted, self._frame["id"].to_numpy(), assume_unique=True)
        if len(missing) or not self._runs:
            kept = self._frame.filter(np.isin(self._frame["id"].to_numpy(), wanted))
            self._frame, self._runs = kept, None
            fetched = evidence.runs(self._connection, missing, STRUCTURAL_KEYS)
            self._frame = pl.concat([kept, fetched]).sort("id")
            self._runs = read_runs(self._frame, self._lookup)
        # An upload may have been deleted since its values were read; its change row is on the way.
        present = np.isin(ids, self._runs.id)
        at = np.searchsorted(self._runs.id, ids[present])
        results = Results(self._runs, at, rows["value"].to_numpy()[present])
        return results[np.argsort(results.time, kind="stable")]

    def _lookup(self, ids: Ints) -> list[Mapping[str, str]]:
        if len(self._contexts) > _MOST_CONTEXTS:
            self._contexts.clear()
        if missing := {run for run in ids.tolist() if run not in self._contexts}:
            self._contexts |= evidence.contexts(self._connection, np.array(sorted(missing)))
        return [self._contexts.get(run, {}) for run in ids.tolist()]


def judge_machine(connection: Connection, machine_id: int, name: str) -> bool:
    """Bring a claimed machine's findings up to date. True if any changed."""
    changed = examinations.take_changes(connection, machine_id)
    recorded = [stored.event for stored in events.list_events(connection, name)]
    every = {
        row.id: Series(row.benchmark, row.metric, row.unit, row.better, row.tags, row.origin)
        for row in examinations.series_of(connection, machine_id)
    }
    cache, replaced = _RunCache(connection), _replacements(recorded)
    for series_id, series in every.items():
        if (
            series_id in changed
            and series.judged
            and examinations.keep_series(connection, series_id)
        ):
            _examine(connection, cache, series_id, series, changed[series_id], replaced)
    del cache

    stored = examinations.of_machine(connection, machine_id)
    per_node = examinations.standings_of(connection, machine_id)
    reports = [
        (
            series,
            Report(
                [signal for _, text in windows for signal in _SIGNALS.validate_json(text)],
                Standings(**per_node.get(series_id, {})),
                any(judged for judged, _ in windows),
            ),
        )
        for series_id, series in every.items()
        if (windows := stored.get(series_id))
    ]
    conclusion = conclude(name, reports, recorded, examinations.nodes_seen(connection, machine_id))
    standings.save(connection, machine_id, len(every), conclusion.assessment, conclusion.standings)
    old = sorted(findings.every_finding(connection, machine_id), key=lambda one: one.withdrawn)
    matches = identity.match([one.finding for one in old], conclusion.findings)
    new = list(zip(conclusion.findings, matches, strict=True))
    return findings.replace_all(connection, machine_id, old, new)


def _replacements(recorded: list[Event]) -> Replacements:
    times: dict[str, list[float]] = {}
    for event in recorded:
        for node in event.nodes if event.kind == "replacement" else ():
            times.setdefault(node, []).append(event.time.timestamp())
    return times


def _examine(
    connection: Connection,
    cache: _RunCache,
    series_id: int,
    series: Series,
    span: tuple[datetime, datetime],
    replaced: Replacements,
) -> None:
    def read(start: float, count: int) -> Results:
        since = datetime.fromtimestamp(start, UTC)
        return cache.results(evidence.dated(connection, series_id, since, count))

    def save(one: Examination) -> None:
        report = one.report
        texts = _CARRY.dump_json(one.carry).decode(), _SIGNALS.dump_json(report.signals).decode()
        stored = examinations.Stored(one.carry.start, one.end, report.judged, *texts)
        arrays = {field.name: getattr(report.standings, field.name) for field in fields(Standings)}
        examinations.save(connection, series_id, stored, arrays)

    had_undated = examinations.drop_undated(connection, series_id)
    if had_undated or evidence.has_undated(connection, series_id, *span):
        save(examine_undated(series, cache.results(evidence.undated(connection, series_id))))
    carry = examinations.reopen(connection, series_id, span[0].timestamp())
    start = _CARRY.validate_json(carry) if carry else Carry()
    for examination in examine_windows(series, read, start, replaced):
        save(examination)
