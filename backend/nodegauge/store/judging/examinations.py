"""What is waiting to be judged, and the examinations that findings are concluded from.

Their content belongs to the analysis; here it is JSON text.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from sqlalchemy import (
    JSON,
    Connection,
    Row,
    cast,
    delete,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import JSONB

from nodegauge.model.times import EARLIEST
from nodegauge.store.database import among
from nodegauge.store.tables.findings import assessments, examinations, failures, standings
from nodegauge.store.tables.measurements import (
    LATER,
    changes,
    machines,
    measurements,
    nodes,
    series,
)

_MINE = changes.c.reader.in_(["findings", LATER])
# A clock may be ahead by a time zone, but not by more.
_CLOCK_SLACK = timedelta(days=1)

Span = tuple[datetime, datetime]


def machines_behind(connection: Connection, method: int) -> list[int]:
    """Those with new results, a lost series or a new name, or judged by another method."""
    of_series = select(series.c.id).where(series.c.id == changes.c.series_id)
    orphans = (
        select(changes.c.id).where(_MINE, ~of_series.exists()).with_for_update(skip_locked=True)
    )
    connection.execute(delete(changes).where(changes.c.id.in_(orphans)))
    changed = select(series.c.machine_id).where(
        series.c.id.in_(select(changes.c.series_id).where(_MINE))
    )
    count = select(func.count()).where(series.c.machine_id == machines.c.id).scalar_subquery()
    outdated = (
        select(machines.c.id)
        .join(assessments)
        .where(
            or_(
                assessments.c.series != count,
                assessments.c.name != machines.c.name,
                assessments.c.method != method,
            )
        )
    )
    return sorted(connection.scalars(changed.union(outdated)))


def claim(connection: Connection, machine_id: int, task: str = "judge") -> str | None:
    """The machine's name, unless another worker is at this task for it; ours until the commit."""
    lock = func.pg_try_advisory_xact_lock(func.hashtext(task), machine_id)
    if not connection.scalar(select(lock)):
        return None
    name: str | None = connection.scalar(select(machines.c.name).where(machines.c.id == machine_id))
    return name


def take_changes(connection: Connection, machine_id: int) -> dict[int, Span]:
    """The span of time that changed in each series, however many uploads it took."""
    own = select(series.c.id).where(series.c.machine_id == machine_id)
    taken = delete(changes).where(_MINE, changes.c.series_id.in_(own)).returning(changes).cte()
    query = select(taken.c.series_id, func.min(taken.c.since), func.max(taken.c.until))
    return {
        row[0]: (row[1], row[2]) for row in connection.execute(query.group_by(taken.c.series_id))
    }


def series_of(
    connection: Connection, machine_id: int, ids: Collection[int] | None = None
) -> Sequence[Row[Any]]:
    query = select(series).where(series.c.machine_id == machine_id)
    if ids is not None:
        query = query.where(among(series.c.id, ids))
    return connection.execute(query.order_by(series.c.benchmark, series.c.id)).all()


def keep_series(connection: Connection, series_id: int) -> bool:
    """Keep a series from being deleted until the commit. False if it is gone already."""
    query = select(series.c.id).where(series.c.id == series_id)
    return connection.scalar(query.with_for_update(read=True, key_share=True)) is not None


def _own(table: Any, machine_id: int) -> Any:
    return table.c.series_id.in_(select(series.c.id).where(series.c.machine_id == machine_id))


def forget_other_method(connection: Connection, machine_id: int, method: int) -> bool:
    """Drop what another method stored, which this one cannot read. True if all is to be done."""
    if connection.scalar(select(assessments.c.method).filter_by(machine_id=machine_id)) == method:
        return False
    for table in (examinations, standings):
        connection.execute(delete(table).where(_own(table, machine_id)))
    return True


def nodes_of(connection: Connection, machine_id: int) -> tuple[int, set[str]]:
    """How many have a result of their own, and the names of all that any result names."""
    own = nodes.c.machine_id == machine_id
    single = set(connection.scalars(select(nodes.c.name).where(own, nodes.c.members.is_(None))))
    single.discard("")
    listed = connection.scalars(select(func.unnest(nodes.c.members)).where(own).distinct())
    return len(single), single.union(listed)


def newest(connection: Connection, machine_id: int, now: datetime) -> datetime:
    """The time of the machine's newest result, apart from those of a clock that is far ahead."""
    latest = select(func.max(measurements.c.time)).where(
        measurements.c.series_id == series.c.id, measurements.c.time < now + _CLOCK_SLACK
    )
    query = select(func.max(latest.scalar_subquery())).where(series.c.machine_id == machine_id)
    return connection.scalar(query) or EARLIEST


def with_failed_span(connection: Connection, series_id: int, span: Span) -> Span:
    """The span, widened by what an earlier failure left undone. That failure is forgotten."""
    row = connection.execute(delete(failures).filter_by(series_id=series_id).returning(failures))
    return next(((min(span[0], one.since), max(span[1], one.until)) for one in row), span)


def note_failure(connection: Connection, series_id: int, span: Span) -> None:
    connection.execute(insert(failures).values(series_id=series_id, since=span[0], until=span[1]))


def failed(connection: Connection, machine_id: int) -> list[int]:
    query = select(failures.c.series_id).where(_own(failures, machine_id))
    return sorted(connection.scalars(query))


def failure_counts(connection: Connection) -> dict[str, int]:
    """For each machine that has some, how many series could not be judged."""
    count = func.jsonb_array_length(assessments.c.coverage["failed_series"])
    query = select(machines.c.name, count).join(assessments).where(count > 0)
    return {row[0]: row[1] for row in connection.execute(query)}


def note_failed_machine(connection: Connection, machine_id: int) -> None:
    """Its last assessment stays, and says that it is not of everything."""
    mark = literal({"failed_series": ["the machine as a whole"]}, JSONB)
    own = update(assessments).where(assessments.c.machine_id == machine_id)
    connection.execute(own.values(coverage=assessments.c.coverage.op("||")(mark)))


def try_failed_again(connection: Connection, machine: str | None) -> None:
    rows = select(failures.c.series_id, failures.c.since, failures.c.until, literal("findings"))
    if machine:
        own = select(series.c.id).join(machines).where(machines.c.name == machine)
        rows = rows.where(failures.c.series_id.in_(own))
    connection.execute(insert(changes).from_select(["series_id", "since", "until", "reader"], rows))


def with_signals(connection: Connection, machine_id: int, since: float) -> list[int]:
    """The series that show a fault in a window that a change at this time reaches."""
    column = examinations.c
    reached = or_(column.end.is_(None), column.end >= since)
    query = select(column.series_id).where(_own(examinations, machine_id), reached)
    return list(connection.scalars(query.where(column.signals != "[]").distinct()))


def topologies(connection: Connection, machine_id: int) -> list[tuple[int, str]]:
    """The series with results of many nodes, and the digest of the topology that placed them."""
    digest = cast(standings.c.latest, JSON)["topology"].as_string()
    query = select(standings.c.series_id, digest).where(_own(standings, machine_id))
    return [(row[0], row[1]) for row in connection.execute(query.where(digest.is_not(None)))]


def reopen(connection: Connection, series_id: int, since: float) -> str | None:
    """Drop the windows that a change at this time reaches, and give the first one's carry."""
    column = examinations.c
    reached = or_(column.end.is_(None), column.end >= since)
    connection.execute(delete(standings).filter_by(series_id=series_id, dated=True))
    dropped = connection.execute(
        delete(examinations)
        .where(column.series_id == series_id, column.start >= 0, reached)
        .returning(column.start, column.carry)
    )
    return min(((row.start, row.carry) for row in dropped), default=(0, None))[1]


def drop_undated(connection: Connection, series_id: int) -> bool:
    """Whether there was an examination of results without a time. Its `start` is negative."""
    column = examinations.c
    statement = delete(examinations).where(column.series_id == series_id, column.start < 0)
    if had_one := connection.execute(statement).rowcount > 0:
        connection.execute(delete(standings).filter_by(series_id=series_id, dated=False))
    return had_one


def save(
    connection: Connection,
    series_id: int,
    start: float,
    end: float | None,
    carry: str,
    signals: str,
) -> None:
    values = {"start": start, "end": end, "carry": carry, "signals": signals}
    connection.execute(insert(examinations).values(series_id=series_id, **values))


def save_latest(
    connection: Connection, series_id: int, dated: bool, latest: str, frame: pl.DataFrame
) -> None:
    banded = frame.filter("judged", pl.col("limit").is_finite())
    connection.execute(
        insert(standings).values(
            series_id=series_id,
            dated=dated,
            latest=latest,
            frame=frame.write_ipc(None, compression="lz4").getvalue(),
            nodes=banded["node"].to_list(),
            expected=banded["expected"].to_list(),
            limit=banded["limit"].to_list(),
        )
    )


def signals_of(connection: Connection, machine_id: int) -> dict[int, list[str]]:
    """Per series, those of each window in order of time."""
    column = examinations.c
    query = select(column.series_id, column.signals).where(_own(examinations, machine_id))
    found = defaultdict(list)
    for row in connection.execute(query.where(column.signals != "[]").order_by(column.start)):
        found[row.series_id].append(row.signals)
    return found


def latest_of(connection: Connection, machine_id: int) -> dict[int, list[tuple[str, bytes]]]:
    """Per series, what `save_latest` stored: of undated results first."""
    query = select(*standings.c["series_id", "latest", "frame"]).where(_own(standings, machine_id))
    found = defaultdict(list)
    for row in connection.execute(query.order_by(standings.c.dated)):
        found[row.series_id].append((row.latest, row.frame))
    return found
