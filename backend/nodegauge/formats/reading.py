"""What has been read of one upload so far. Every measurement passes through here."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

import polars as pl

from nodegauge.formats import names
from nodegauge.formats.over_limit import OverLimit, check_count, check_key_count, check_series_count
from nodegauge.formats.parsed import Parsed, ParsedPart
from nodegauge.formats.run import PrintedNumber, PrintedRun
from nodegauge.formats.splits import PEERS, split_warnings
from nodegauge.formats.tables.vocabulary import is_incidental
from nodegauge.model import hostlist, limits, times, traits, units
from nodegauge.model.batch_job import JOBS_PER_UPLOAD, NODES_OF_JOBS
from nodegauge.model.columns import Column, Use, flag
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.jobs_table import JOBS_SCHEMA, each_once
from nodegauge.model.measurement import SERIES_COLUMNS, Hints, keys_text
from nodegauge.model.measurements_table import TABLE_SCHEMA
from nodegauge.model.tags import sort_keys, spell_key

MOST_REPETITIONS = 2**31 - 1
_NO_JOBS = JOBS_SCHEMA.to_frame()
_MOST_COLUMNS_NOTED = 1_000
_ROWS_PER_PART = 25_000
_ROWS_UNCOMPRESSED = 100_000


@dataclass(frozen=True, slots=True)
class Defaults:
    """Hints, checked and in our spelling."""

    machine: str | None
    node: str | None
    time: datetime | None
    tags: dict[str, str]
    context: dict[str, str]

    @classmethod
    def of(cls, hints: Hints) -> "Defaults":
        return cls(
            names.spell_machine(hints.machine or ""),
            names.spell_node(hints.node or ""),
            hints.time and _checked_time(hints.time),
            *sort_keys(hints.keys),
        )

    def under(self, run: PrintedRun) -> "Defaults":
        """What a run says about itself, with these for what it lacks."""
        tags, context = sort_keys(run.keys)
        return Defaults(
            names.spell_machine(run.machine or "") or self.machine,
            run.node or self.node,
            _checked_time(run.time) if run.time else self.time,
            self.tags | tags,
            self.context | context,
        )


class Gatherer:
    """Gathers measurements and warnings, fills in the hints and holds the limits."""

    def __init__(self, hints: Hints) -> None:
        self.defaults = Defaults.of(hints)
        self.benchmark = names.spell_benchmark(hints.benchmark) if hints.benchmark else None
        self.choices = {name: Use.read(use) for name, use in hints.columns.items()}
        self._unmatched = set(self.choices)
        self._columns: dict[Column, None] = {}
        self._given_tags = list(self.defaults.tags)
        self.formats: Counter[str] = Counter()  # with the measurements of each
        self.failed_runs = 0
        self.failed_checks = 0  # each is kept as a measurement, though it is no result
        self.archived_files = 0
        self.compresses = True
        self.count = 0
        self._member = ""
        self.warnings: dict[str, None] = {}
        self._unshown = 0
        self._parts: list[ParsedPart] = []
        self._rows: list[tuple[object, ...]] = []
        self._series: set[tuple[object, ...]] = set()
        self._nodes: dict[str, str | None] = {}
        self._hosts: dict[str, str] = {}  # with their domains
        self._listed_nodes = 0
        self._jobs: list[pl.DataFrame] = []
        self._job_count = self._nodes_of_jobs = 0

    def warn(self, message: str) -> None:
        if len(self.warnings) < limits.WARNINGS_PER_UPLOAD - 1:
            text = f"{self._member}: {message}" if self._member else message
            printable = "".join(c if c.isprintable() else " " for c in text[:500])
            self.warnings[printable] = None
        else:
            self._unshown += 1

    @contextmanager
    def member(self, name: str) -> Iterator[None]:
        """Read a part of the upload. If it is refused, none of it stays, and the rest goes on."""
        self._flush()
        outer, count, parts, formats = (
            self._member,
            self.count,
            len(self._parts),
            self.formats.copy(),
        )
        listings = len(self._jobs)
        self._member = f"{outer}/{name}"[-150:] if outer else name[-150:]
        try:
            yield
        except OverLimit:
            raise
        except Refused as refusal:
            self.count, self.formats, self._rows = count, formats, []
            del self._parts[parts:], self._jobs[listings:]
            self.warn(str(refusal))
        finally:
            self._member = outer

    def warn_undirected(self, metric: str, unit: str) -> None:
        if unit not in traits.SENSORS:
            self.warn(
                f"{quoted(metric)} will not be judged, since nothing tells which way is better; "
                f"give {flag(metric, 'result,higher')} or lower, or use nodegauge series correct"
            )

    def note_columns(self, columns: Iterable[Column], matched: Iterable[str]) -> None:
        """How a table was taken, and which of the user's choices it had a use for."""
        known = {replace(column, example="") for column in self._columns}
        new = [column for column in columns if replace(column, example="") not in known]
        self._columns |= dict.fromkeys(new[: max(0, _MOST_COLUMNS_NOTED - len(known))])
        self._unmatched.difference_update(matched)

    def warn_unshown(self, count: int) -> None:
        """Count warnings that are not worth wording, since so many went before."""
        self._unshown += count

    def node(self, text: str) -> str | None:
        """A node in our spelling. Expanding a hostlist is costly, so each is expanded once."""
        if "[" not in text:
            name = names.spell_node(text)
            if name and "." in text and "." not in name:
                self._check_domain(name, text.strip())
            return name
        if text not in self._nodes:
            self._listed_nodes += names.listed_nodes(text)
            if self._listed_nodes > limits.MEASUREMENTS_PER_UPLOAD:
                raise OverLimit(
                    f"the hostlists of this file add up to more than the limit of "
                    f"{limits.MEASUREMENTS_PER_UPLOAD:,} nodes; split the file"
                )
            self._nodes[text] = names.spell_node(text)
        return self._nodes[text]

    def _check_domain(self, name: str, host: str) -> None:
        if (other := self._hosts.setdefault(name, host)).lower() != host.lower():
            both = " and ".join(map(quoted, sorted((other, host))))
            self.warn(f"{both} are taken as one node; if they are two, name their machines")

    def unit(self, metric: str, unit: str) -> units.Conversion:
        conversion = names.base_unit(metric, unit)
        if not conversion.known:
            self.warn(f"the unit {quoted(unit)} is not known; its values are kept as given")
        return conversion

    def add_table(self, format_: str, table: pl.DataFrame) -> None:
        """Take finished rows, with `TABLE_SCHEMA`."""
        self._count(table.height)
        self.formats[format_] += table.height
        series = table.select(SERIES_COLUMNS).unique() if table.height > 1000 else table
        self._series.update(zip(*(series[name].to_list() for name in SERIES_COLUMNS), strict=True))
        check_series_count(len(self._series))
        self._flush()
        self._keep(table)

    def count_job(self, nodes: int) -> None:
        self._job_count, self._nodes_of_jobs = self._job_count + 1, self._nodes_of_jobs + nodes
        if self._job_count > JOBS_PER_UPLOAD or self._nodes_of_jobs > NODES_OF_JOBS:
            raise OverLimit(
                f"the file is over the limit of {JOBS_PER_UPLOAD:,} jobs, or of "
                f"{NODES_OF_JOBS:,} nodes in all of them; split it"
            )

    def add_jobs(self, format_: str, table: pl.DataFrame) -> None:
        """Take rows with `JOBS_SCHEMA` that `count_job` has counted."""
        self.formats[format_] += table.height
        self._jobs.append(table)

    def _all_jobs(self) -> pl.DataFrame:
        """Slurm's name of a cluster gives way to the sender's, unless the file has several."""
        jobs, given = pl.concat(self._jobs), pl.lit(self.defaults.machine, pl.String)
        several = jobs["machine"].drop_nulls().n_unique() > 1
        machine = pl.coalesce("machine", given) if several else pl.coalesce(given, "machine")
        return each_once(jobs.with_columns(machine=machine))

    def add_run(self, format_: str, run: PrintedRun) -> None:
        before = self.count
        self._add_run(run)
        self.formats[format_] += self.count - before

    def _add_run(self, run: PrintedRun) -> None:
        where = f"line {run.line}: " if run.line else ""
        name = run.keys.get("program", run.benchmark)
        for remark in run.remarks:
            self.warn(where + remark)
        if run.failed_check or run.failure:
            self.failed_runs += 1
            self.warn(f"{where}{name} gave no result: {run.failed_check or run.failure}")
            node = run.node or self.defaults.node
            if not (run.failed_check and node) or hostlist.is_many(node):
                return
            run = _as_evidence(run, run.failed_check)
            self.failed_checks += 1
        elif run.cut_off:
            rest = "what is whole was kept" if run.figures else "it gave no result"
            self.warn(f"{where}this run of {name} is cut off; {rest}")
        try:
            self._add_figures(run, where)
        except OverLimit:
            raise
        except Refused as refusal:
            self.warn(f"{where}{refusal}")

    def _add_figures(self, run: PrintedRun, where: str) -> None:
        run.node = self.node(run.node or "")
        scope = self.defaults.under(run)
        head = scope.machine, scope.node, scope.time, names.spell_benchmark(run.benchmark)
        tags, context = scope.tags, scope.context
        series_tags, context_text = keys_text(tags), keys_text(context)
        last_tags: dict[str, str] = {}
        for figure in run.figures:
            try:
                metric, value, unit = self._in_base_units(figure)
                own_tags, own_context, dropped = _sorted(
                    tuple((k, v if v is None else str(v)) for k, v in figure.keys.items())
                )
                check_key_count(len(tags | own_tags) + len(context | own_context))
            except OverLimit:
                raise
            except Refused as refusal:
                self.warn(f"{where}{quoted(figure.metric)} of {head[3]} was left out: {refusal}")
                continue
            if own_tags != last_tags:
                last_tags, series_tags = own_tags, keys_text(tags | own_tags)
            circumstances = context_text
            if figure.keys:
                # A row about another node takes back the context that it would inherit.
                kept = (
                    {k: v for k, v in context.items() if k not in dropped} if dropped else context
                )
                circumstances = keys_text(kept | own_context)
            self._count(1)
            self._series.add((head[3], metric, unit, series_tags))
            check_series_count(len(self._series))
            guess = traits.guessed(head[3], metric, unit, series_tags)
            resource = figure.resource or run.resource
            resource = traits.narrowed(resource, tags | own_tags) if resource else guess.resource
            what = metric, value, unit, figure.better or guess.better, series_tags, circumstances
            self._rows.append(
                (*head, *what, *_scatter(figure), resource, figure.quantity or guess.quantity)
            )
        if len(self._rows) >= _ROWS_PER_PART:
            self._flush()

    def _in_base_units(self, figure: PrintedNumber) -> tuple[str, float, str]:
        metric = names.spell_metric(figure.metric)
        conversion = self.unit(metric, figure.unit)
        value = conversion.apply(figure.value)
        if not math.isfinite(value):
            raise Refused(f"{figure.value} is not a finite number")
        return metric, value, conversion.base

    def _count(self, rows: int) -> None:
        self.count += rows
        check_count(self.count)

    def _flush(self) -> None:
        if self._rows:
            columns = dict(zip(TABLE_SCHEMA, zip(*self._rows, strict=True), strict=True))
            self._keep(pl.DataFrame(columns, schema=TABLE_SCHEMA))
            self._rows = []

    def _keep(self, table: pl.DataFrame) -> None:
        empty = {column.name: column.null_count() for column in table}
        if self.compresses and self.count > _ROWS_UNCOMPRESSED and table.height:
            self._parts.append(
                ParsedPart(table.write_ipc(None, compression="lz4").getvalue(), empty)
            )
        elif table.height:
            self._parts.append(ParsedPart(table, empty))

    def finish(self) -> Parsed:
        self._flush()
        if self.count:
            self._warn_of_labels()
        warnings = list(self.warnings)
        jobs = self._all_jobs() if self._jobs else _NO_JOBS
        if not self.count and not jobs.height:
            reasons = "; ".join(warnings[:3]) or "it ends before its first one"
            more = f"; and {len(warnings) + self._unshown - 3:,} more" if warnings[3:] else ""
            kind = f"this {next(iter(self.formats))} file" if len(self.formats) == 1 else "the file"
            raise Refused(f"{kind} holds no result: {reasons}{more}")
        if self._unshown:
            warnings.append(f"and {self._unshown:,} more warnings")
        commonest = self.formats.most_common(1)[0][0]
        is_archive, columns = self.archived_files > 1, list(self._columns)
        return Parsed(commonest, self.count, warnings, self._parts, is_archive, jobs, columns)

    def _warn_of_labels(self) -> None:
        for name in sorted(self._unmatched) if self._columns else ():
            self.warn(f"there is no column {quoted(name)}, so nothing was done with it")
        for key in filter(is_incidental, self._given_tags):
            self.warn(
                f"the tag {quoted(key)} keeps these results apart from those with another value; "
                f"if it does not change what is measured, name it context.{key}"
            )
        is_parted = len({series[:3] for series in self._series}) < len(self._series)
        if is_parted and (len(self._parts) > 1 or _has_several_runs(self._parts[0].rows())):
            for warning in split_warnings(part.rows() for part in self._parts):
                self.warn(warning)


def _has_several_runs(table: pl.DataFrame) -> bool:
    return max(table["node"].n_unique(), table["time"].n_unique()) >= PEERS


# Every node's result has the same keys on each of its cores.
@lru_cache(maxsize=512)
def _sorted(
    keys: tuple[tuple[str, str | None], ...],
) -> tuple[dict[str, str], dict[str, str], set[str]]:
    """A figure's own tags and context, and the keys that it gives as empty."""
    return *sort_keys(dict(keys)), {spell_key(key)[0] for key, text in keys if text == ""}


def _as_evidence(run: PrintedRun, reason: str) -> PrintedRun:
    """What stays of a run that failed its check: that it did, on which node, and when."""
    context = {key: value for key, value in run.keys.items() if spell_key(key)[1]}
    said = "".join(c for c in reason if c.isprintable())[: limits.VALUE_CHARACTERS]
    figures = [PrintedNumber(traits.FAILED_CHECK, 1, "1")]
    return replace(run, keys=context | {"context.failed": said}, figures=figures)


def _checked_time(time: datetime) -> datetime:
    return times.read_time(time.isoformat())


def _scatter(figure: PrintedNumber) -> tuple[float | None, int | None]:
    spread, repetitions = figure.spread, figure.repetitions
    return (
        spread if spread is not None and 0 <= spread < math.inf else None,
        repetitions if repetitions is not None and 0 < repetitions <= MOST_REPETITIONS else None,
    )
