"""A machine's series and their results, read from the database as the analysis takes them."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import numpy as np
import polars as pl
from sqlalchemy import Connection

from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.analysis.observations.cores import MOST_PARTS, reduce_cores
from nodegauge.analysis.observations.results import (
    NOT_SETUP,
    STRUCTURAL_KEYS,
    Results,
    Runs,
    read_runs,
)
from nodegauge.analysis.observations.sensors import REACH, Sensors, is_sensor
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.topology import Topology
from nodegauge.analysis.observations.windows import Reader
from nodegauge.analysis.signals import Surroundings
from nodegauge.model.catalogue import PART_KEYS
from nodegauge.model.finding import Event
from nodegauge.model.times import EARLIEST, LATEST
from nodegauge.store.inventory import places
from nodegauge.store.judging import events, evidence, examinations, verdicts

_MOST_CONTEXTS = 20_000
_PIECE_ROWS = 150_000


def read_machine(
    db: Connection, machine_id: int, name: str
) -> tuple[dict[int, JudgedSeries], list[Event], Surroundings]:
    every = {row.id: JudgedSeries.of(row) for row in examinations.series_of(db, machine_id)}
    recorded = [stored.event for stored in events.list_events(db, name)]
    replaced: dict[str, list[float]] = {}
    for event in recorded:
        for node in event.nodes if event.kind == "replacement" else ():
            replaced.setdefault(node, []).append(event.time.timestamp())
    sensors = Sensors([(s, partial(_near, db, key)) for key, s in every.items() if is_sensor(s)])
    policy = verdicts.policy_of(db, machine_id)
    topology = cache(
        lambda: Topology.told(places.named(db, machine_id), places.reported(db, machine_id))
    )
    return (
        every,
        recorded,
        Surroundings(policy, replaced, sensors, partial(_contexts, db), topology),
    )


def _near(
    db: Connection, series_id: int, nodes: Sequence[str], times: Floats
) -> tuple[Ints, Floats, Floats]:
    moments = [None if math.isnan(time) else time for time in times.tolist()]
    found = np.array(evidence.readings(db, series_id, nodes, moments, REACH)).reshape(-1, 3)
    return found[:, 0].astype(np.int64), found[:, 1], found[:, 2]


def _contexts(db: Connection, ids: Ints) -> list[Mapping[str, str]]:
    found = evidence.contexts(db, ids)
    return [found.get(run, {}) for run in ids.tolist()]


def _with_all_keys(runs: pl.DataFrame) -> pl.DataFrame:
    absent = (key for key in STRUCTURAL_KEYS if key not in runs)
    return runs.with_columns(pl.lit(None, pl.String).alias(key) for key in absent)


class Histories:
    """The series of one benchmark share their runs, which cost far more to read than values."""

    def __init__(self, connection: Connection, keys: Sequence[str] = STRUCTURAL_KEYS) -> None:
        self._connection, self._keys = connection, keys
        self._frame = self._fetch(np.zeros(0, np.int64))
        self._runs: Runs | None = None
        self._cores = np.zeros(0, np.int16)  # of each of the runs of the last results
        self._contexts: dict[int, Mapping[str, str]] = {}

    def reader(self, series_id: int) -> Reader:
        def read(start: float, count: int) -> Results:
            db, since = self._connection, datetime.fromtimestamp(start, UTC)
            if evidence.is_reduced(db, series_id):
                return self._results(evidence.reduced(db, series_id, since, count))
            return self._results(evidence.dated(db, series_id, since, LATEST, count))

        return read

    def undated(self, series_id: int, series: JudgedSeries) -> Results:
        return reduce_cores(series, self._results(evidence.undated(self._connection, series_id)))

    def reduce(
        self, series_id: int, series: JudgedSeries, since: datetime, until: datetime
    ) -> None:
        """Keep a series of many cores reduced, so that a window reads few rows for each result."""
        db = self._connection
        if not evidence.is_reduced(db, series_id):
            if not evidence.has_many_at_once(db, series_id, since, until, MOST_PARTS):
                return
            since, until = EARLIEST, LATEST
        evidence.drop_reduced(db, series_id, since, until)
        parts = Histories(db, PART_KEYS)
        while len(rows := parts._results(evidence.dated(db, series_id, since, until, _PIECE_ROWS))):
            few = reduce_cores(series, rows)
            columns = {"value": few.value, "scatter": few.scatter, "lag": few.lag}
            time = pl.Series(np.rint(few.time * 1e6).astype(np.int64)).cast(
                pl.Datetime("us", "UTC")
            )
            core = parts._cores[few.at]
            frame = pl.DataFrame({"time": time, "run_id": few.runs.id[few.at], **columns})
            frame = frame.with_columns(core=pl.Series(core).replace(evidence.NO_CORE, None))
            evidence.add_reduced(db, series_id, frame)
            since = datetime.fromtimestamp(rows.time[-1], UTC) + timedelta(microseconds=1)

    def _fetch(self, ids: Ints) -> pl.DataFrame:
        wanted = NOT_SETUP if self._keys == STRUCTURAL_KEYS else None
        return evidence.runs(self._connection, ids, self._keys, wanted)

    def _results(self, rows: pl.DataFrame) -> Results:
        """In order of time."""
        ids = rows["run"].to_numpy()
        wanted = np.unique(ids)
        missing = np.setdiff1d(wanted, self._frame["id"].to_numpy(), assume_unique=True)
        if len(missing):
            kept = self._frame.filter(np.isin(self._frame["id"].to_numpy(), wanted))
            self._frame, self._runs = kept, None
            self._frame = pl.concat([kept, self._fetch(missing)], how="diagonal").sort("id")
        # An upload may have been deleted since its values were read; its change row is on the way.
        known = self._frame["id"].to_numpy()
        rows = rows.filter(np.isin(ids, known))
        runs, at = self._with_cores(np.searchsorted(known, rows["run"].to_numpy()), rows["core"])
        results = Results(runs, at, *(rows[n].to_numpy() for n in ("value", "scatter", "lag")))
        return results[np.argsort(results.time, kind="stable")]

    def _with_cores(self, at: Ints, core: pl.Series) -> tuple[Runs, Ints]:
        """The runs, and each row's place in them. One that stands for many cores becomes many."""
        if (core == evidence.NO_CORE).all():
            self._runs = self._runs or read_runs(_with_all_keys(self._frame), self._lookup)
            self._cores = np.full(self._frame.height, evidence.NO_CORE, np.int16)
            return self._runs, at
        self._cores = core.to_numpy()
        own = core.replace(evidence.NO_CORE, None).cast(pl.String)
        frame = _with_all_keys(self._frame[at]).with_columns(core=pl.coalesce(own, "core"))
        return read_runs(frame, self._lookup), np.arange(len(at))

    def _lookup(self, ids: Ints) -> list[Mapping[str, str]]:
        if len(self._contexts) > _MOST_CONTEXTS:
            self._contexts.clear()
        if missing := {run for run in ids.tolist() if run not in self._contexts}:
            self._contexts |= evidence.contexts(self._connection, np.array(sorted(missing)))
        return [self._contexts.get(run, {}) for run in ids.tolist()]
