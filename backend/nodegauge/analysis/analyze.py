"""The whole analysis of a table in memory. The worker takes the same steps, a few at a time."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from nodegauge.analysis.assessment import assess
from nodegauge.analysis.findings import conclude
from nodegauge.analysis.fleets import SUSPICION_LASTS, WRONG_CLOCKS
from nodegauge.analysis.history import Carry, combined, examine_history, examine_undated
from nodegauge.analysis.neighbours.attribution import (
    Sources,
    attribute,
    spells_of,
    with_attributions,
)
from nodegauge.analysis.numerics.robust import Floats, Ints
from nodegauge.analysis.observations.cores import reduce_cores
from nodegauge.analysis.observations.results import (
    NOT_SETUP,
    STRUCTURAL_KEYS,
    Results,
    Runs,
    read_runs,
)
from nodegauge.analysis.observations.sensors import Near, Sensors, is_sensor, near_in
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.topology import Topology
from nodegauge.analysis.replay import replay
from nodegauge.analysis.signals import Detections, Surroundings
from nodegauge.analysis.verdicts import Present, coverage, decide
from nodegauge.analysis.wording import instant
from nodegauge.model import hostlist
from nodegauge.model.finding import Assessment, Finding
from nodegauge.model.jobs_table import JOBS_SCHEMA, believed_until
from nodegauge.model.measurement import SERIES_COLUMNS, UNNAMED_MACHINE
from nodegauge.model.measurements_table import context_value
from nodegauge.model.traits import CHOICES, guessed
from nodegauge.model.verdict import Policy, Replay, Verdict

# numpy lets go of the interpreter only for long arrays, so shorter series gain nothing by threads.
_LONG_SERIES, _MOST_THREADS = 20_000, 4
_TEXT = r'"(?:[^"\\]|\\.)*"'


@dataclass(frozen=True, slots=True)
class Analysis:
    findings: list[Finding]
    verdicts: list[Verdict]
    assessment: Assessment


@dataclass(frozen=True)
class _Measured:
    """One series of a table."""

    series: JudgedSeries
    rows: Results

    @cached_property
    def reduced(self) -> Results:
        return reduce_cores(self.series, self.rows) if self.series.judged else self.rows

    @cached_property
    def dated(self) -> Results:
        dated = self.reduced[~np.isnan(self.reduced.time)]
        return dated[np.argsort(dated.time, kind="stable")]

    def read(self, start: float, count: int) -> Results:
        time = self.dated.time
        first = int(np.searchsorted(time, start))
        if first + count >= len(time):
            return self.dated[first:]
        return self.dated[first : int(np.searchsorted(time, time[first + count - 1], "right"))]

    @cached_property
    def _near(self) -> Near:
        return near_in(self.rows)

    def near(self, nodes: Sequence[str], times: Floats) -> tuple[Ints, Floats, Floats]:
        return self._near(nodes, times)

    def report(self, setting: Surroundings) -> tuple[JudgedSeries, Detections]:
        undated = self.reduced[np.isnan(self.reduced.time)]
        examinations = [examine_undated(self.series, undated, setting)] if len(undated) else []
        if len(self.dated):
            examinations += examine_history(self.series, self.read, Carry(), setting)
        return self.series, combined([examination.report for examination in examinations])


def analyze(
    table: pl.DataFrame,
    policy: Policy | None = None,
    clock: datetime | None = None,
    jobs: pl.DataFrame | None = None,
) -> list[Analysis]:
    """Of each machine, in order of their names. The `clock` only tells dates that cannot be.

    Batch `jobs` that name no machine are those of the only one.
    """
    machines = list(_machines(table))
    jobs = JOBS_SCHEMA.to_frame() if jobs is None else jobs
    owner = pl.col("machine").fill_null(machines[0][0] if len(machines) == 1 else UNNAMED_MACHINE)
    return [
        _machine(name, *_read(rows), jobs.filter(owner == name), policy or Policy(), clock)
        for name, rows in machines
    ]


def replay_table(table: pl.DataFrame, policy: Policy | None = None) -> Replay:
    replays = [
        replay(name, [(m.series, m.read) for m in _read(rows)[1]], Surroundings(policy or Policy()))
        for name, rows in _machines(table)
    ]
    drains = [drain for one in replays for drain in one.drains]
    return Replay(drains, round(sum(one.node_years for one in replays), 4))


def _machines(table: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    table = table.with_columns(pl.col("machine").fill_null(UNNAMED_MACHINE))
    if table["machine"].n_unique() == 1:
        yield table["machine"][0], table
        return
    for (name,), rows in sorted(table.partition_by("machine", as_dict=True).items()):
        yield str(name), rows


def _machine(
    name: str,
    runs: Runs,
    every: list[_Measured],
    jobs: pl.DataFrame,
    policy: Policy,
    clock: datetime | None,
) -> Analysis:
    sensors = Sensors([(one.series, one.near) for one in every if is_sensor(one.series)])
    setting = Surroundings(
        policy, {}, sensors, runs.names.lookup, cache(partial(Topology.of, runs))
    )
    judged = [one for one in every if one.series.judged]
    is_long = sum(len(one.rows) for one in judged) > _LONG_SERIES * len(judged)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS) if is_long else 1) as pool:
        reports = list(pool.map(partial(_Measured.report, setting=setting), judged))
    conclusion = conclude(name, reports, [], setting)
    readers = {one.series.key: one.read for one in judged}
    sources = Sources(
        lambda series, since, count: readers[series.key](since, count),
        partial(_jobs_between, jobs),
        setting.topology,
    )
    conclusion = with_attributions(conclusion, attribute(spells_of(conclusion), sources))

    names, newest = runs.names, _newest(runs, clock)
    measured = np.flatnonzero(np.bincount(runs.node))
    known = {node for code in measured.tolist() if code for node in _members(names.nodes[code])}
    now = instant(newest)
    verdicts = decide(conclusion, Present(known, newest), setting)
    verdicts = [one.at(now) if now else replace(one, good_until=None) for one in verdicts]
    counts = Counter[str](one.verdict for one in verdicts)
    holding = [finding for finding in conclusion.findings if finding.until is None]
    covered = coverage(conclusion, int(names.single[measured].sum()))
    return Analysis(
        conclusion.findings, verdicts, assess(name, holding, counts, covered, policy, now)
    )


def _jobs_between(jobs: pl.DataFrame, since: float, until: float, count: int) -> pl.DataFrame:
    during = jobs.filter(pl.col("start") <= instant(until), believed_until() >= instant(since))
    return during.sort("start", "id").tail(count)


def _members(node: str) -> list[str]:
    return hostlist.expand(node) if hostlist.is_many(node) else [node]


def _newest(runs: Runs, clock: datetime | None) -> float | None:
    """One node whose clock is years ahead must not make all the others look forgotten."""
    latest = np.full(len(runs.names.nodes), np.nan)
    np.fmax.at(latest, runs.node, runs.time)
    if not len(latest := latest[~np.isnan(latest)]):
        return None
    credible = np.quantile(latest, 1 - WRONG_CLOCKS, method="lower") + SUSPICION_LASTS
    return float(latest[latest <= max(credible, clock.timestamp() if clock else np.inf)].max())


def _read(table: pl.DataFrame) -> tuple[Runs, list[_Measured]]:
    table = table.with_row_index("row")
    # Most of a table's rows share their run with the row before, or with one of another series.
    same = table.select("context", "node", "time").hash_rows()
    first = table.select(pl.first("row").over(same)).to_series()
    is_first = (first == table["row"]).to_numpy()
    run = (np.cumsum(is_first) - 1)[first.to_numpy()]
    distinct = table.select("node", "context", pl.col("time").dt.epoch("us"), id="row").filter(
        is_first
    )
    texts = table["context"]
    frame = _with_context(distinct)
    runs = read_runs(frame, lambda ids: from_json(f"[{','.join(texts.gather(ids).to_list())}]"))

    same = table.select(*SERIES_COLUMNS, *CHOICES).hash_rows()
    declared = table.select("row", same=same).group_by("same", maintain_order=True).agg("row")
    declared = table[declared["row"].list.first()].with_columns(declared["row"])
    groups = (
        declared.group_by(SERIES_COLUMNS)
        .agg(pl.col("row").explode().sort(), *CHOICES)
        .sort(SERIES_COLUMNS)
    )
    values, every = table["value"].to_numpy(), []
    for group, rows in zip(groups.drop("row").iter_rows(named=True), groups["row"], strict=True):
        at: Ints = rows.to_numpy().astype(np.int64)
        origin = frame["origin"].gather(run[at]).max() if frame["origin"].count() else None
        series = _series(group | {"origin": origin})
        every.append(_Measured(series, Results.of(runs, run[at], values[at])))
    return runs, every


def _series(group: dict[str, Any]) -> JudgedSeries:
    """As on the server, the last word that is not the guess declares a trait."""
    benchmark, metric, unit, tags = (group[name] for name in SERIES_COLUMNS)
    traits = asdict(guessed(benchmark, metric, unit, tags))
    for name, guess in traits.items():
        traits[name] = next((word for word in group[name][::-1] if word != guess), guess)
    return JudgedSeries(benchmark, metric, unit, json.loads(tags), origin=group["origin"], **traits)


def _with_context(runs: pl.DataFrame) -> pl.DataFrame:
    """Contexts are compact JSON. Unless one holds an escape, plain searches find a value."""
    context = pl.col("context")
    keys = (*STRUCTURAL_KEYS, "origin")
    marks = ["\\", *(f'"{key}":"' for key in keys)]
    given = set(runs["context"].str.extract_many(marks).explode().unique())

    def value(key: str) -> pl.Expr:
        if f'"{key}":"' not in given:
            return pl.lit(None, pl.String)
        if "\\" in given:
            return context_value(key)
        return context.str.split_exact(f'"{key}":"', 1).struct[1].str.split_exact('"', 1).struct[0]

    passing = f'"(?:{"|".join(map(re.escape, NOT_SETUP))})":{_TEXT},?'
    setup = context.str.replace_all(passing, "").str.strip_chars_end(",}")
    frame = runs.with_columns(
        *(value(key).alias(key) for key in keys), setup=setup.hash().reinterpret(signed=True)
    )
    origin = pl.col("origin")
    return frame.with_columns(pl.when(origin.is_in(["simulated", "published"])).then(origin))
