"""From an upload's bytes to the table that is stored, with what only the server knows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from nodegauge import formats
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.measurement import UNNAMED_MACHINE
from nodegauge.model.measurements_table import TABLE_SCHEMA
from nodegauge.model.times import EARLIEST, time_text
from nodegauge.store.incoming.backlog import PendingUpload, UploadOutcome
from nodegauge_worker.recording import JobRecording

_COLLECTORS_FORMAT = "nodegauge"
_PIECE_ROWS = 100_000
# A clock may be ahead by a time zone, but not by more.
_CLOCK_SLACK = timedelta(days=1)
# No collector existed before this, so an earlier result was stamped by a clock that was reset.
_FIRST_COLLECTOR = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class ReadUpload:
    claim: PendingUpload
    parsed: formats.Parsed
    has_wrong_clock: bool
    is_fresh: bool = False  # results without a time were taken when they arrived
    jobs: list[pl.DataFrame] = field(default_factory=list)  # those to record, by machine


def _possible_times(claim: PendingUpload, parsed: formats.Parsed) -> tuple[datetime, datetime]:
    earliest = _FIRST_COLLECTOR if parsed.format == _COLLECTORS_FORMAT else EARLIEST
    return earliest, claim.received_at + _CLOCK_SLACK


def _as_stored(batches: list[tuple[PendingUpload, int, pl.DataFrame]]) -> pl.DataFrame:
    """Batches, each with its upload and its first row's position there, as one table."""
    claims, starts, tables = zip(*batches, strict=True)
    heights = [table.height for table in tables]
    owner = np.arange(len(tables)).repeat(heights)
    shift = np.array(starts) - (np.cumsum(heights) - heights)
    received = pl.Series([claim.received_at for claim in claims], dtype=TABLE_SCHEMA["time"])
    joined: pl.DataFrame = pl.concat(tables, rechunk=True)
    return joined.with_columns(
        machine=pl.col("machine").fill_null(UNNAMED_MACHINE),
        time=pl.col("time").fill_null(received.gather(owner)),
        dated=pl.col("time").is_not_null(),
        upload_id=pl.Series([claim.id for claim in claims]).gather(owner),
        position=pl.Series(np.arange(len(owner)) + shift[owner], dtype=pl.Int32),
    )


def pieces(readings: Sequence[ReadUpload]) -> Iterator[pl.DataFrame]:
    """What `ingest` takes: small uploads joined and large ones cut, at about _PIECE_ROWS."""
    waiting, rows = [], 0
    for reading in readings:
        claim, position = reading.claim, 0
        for batch in reading.parsed.batches():
            table = batch
            if reading.has_wrong_clock:
                is_wrong = ~pl.col("time").is_between(*_possible_times(claim, reading.parsed))
                time = pl.when(is_wrong).then(pl.lit(claim.received_at)).otherwise("time")
                table = batch.with_columns(time=time)
            if reading.is_fresh:
                table = table.with_columns(pl.col("time").fill_null(pl.lit(claim.received_at)))
            waiting.append((claim, position, table))
            position, rows = position + table.height, rows + table.height
            if rows >= _PIECE_ROWS:
                yield _as_stored(waiting)
                waiting, rows = [], 0
    if rows:
        yield _as_stored(waiting)


def _survey(
    claim: PendingUpload, parsed: formats.Parsed
) -> tuple[set[str | None], datetime | None]:
    """The machines that a file names, and a time in it that cannot be right, if there is one."""
    earliest, latest = _possible_times(claim, parsed)
    named: set[str | None] = set(parsed.jobs["machine"].unique() if parsed.job_count else ())
    impossible = None
    for batch in parsed.batches():
        named.update(batch["machine"].unique())
        for time in (batch["time"].min(), batch["time"].max()):
            if isinstance(time, datetime) and not earliest <= time <= latest:
                impossible = time
    return named, impossible


def read(
    claim: PendingUpload,
    content: bytes,
    recipes: Sequence[formats.Recipe],
    recording: JobRecording,
    has_dated_history: Callable[[str, int], bool],
) -> tuple[UploadOutcome, ReadUpload]:
    """Parse and check one upload."""
    hints = replace(claim.hints, machine=claim.hints.machine or claim.only_machine)
    parsed = formats.parse(content, hints, recipes)
    if zoned := recording.with_zone(hints, parsed):
        parsed = formats.parse(content, zoned, recipes)
    present = recording.present
    named, impossible = _survey(claim, parsed)
    # A collector's result is fresh, so the upload's time is near the truth. An old file's is not.
    reading = ReadUpload(claim, parsed, bool(impossible) and parsed.format == _COLLECTORS_FORMAT)
    warnings = []
    if impossible and reading.has_wrong_clock:
        warnings.append(
            f"the node's clock said {time_text(impossible)}, which cannot be right, so the time "
            "of upload is used; check the node's time service"
        )
    elif impossible:
        warnings.append(f"results are dated in the future, up to {time_text(impossible)}")
    if None in named:
        warnings.append(
            f'no machine is named, so results are under "{UNNAMED_MACHINE}"; '
            "add ?machine=NAME to the upload"
        )
    machines = sorted(
        {present.get(name, name) for name in (one or UNNAMED_MACHINE for one in named)}
    )
    if claim.only_machine:
        allowed = present.get(claim.only_machine, claim.only_machine)
        if others := [name for name in machines if name != allowed]:
            raise Refused(
                f"the file has results of {quoted(others[0])}, but the token is limited to "
                f"{quoted(allowed)}; send it with a token for that machine"
            )
    if not (claim.bulk or parsed.is_archive) and parsed.lacks("time", everywhere=True):
        fresh = all(has_dated_history(machine, claim.id) for machine in machines)
        reading = replace(reading, is_fresh=fresh)
    if parsed.job_count:
        jobs, left_out = recording.admitted(claim, parsed)
        reading, warnings = replace(reading, jobs=jobs), warnings + left_out
    warnings += parsed.warnings
    found = parsed.format, parsed.count, warnings
    return UploadOutcome(claim.id, "done", machines, *found, jobs=parsed.job_count), reading
