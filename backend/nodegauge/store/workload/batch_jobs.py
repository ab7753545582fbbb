"""Recording and forgetting batch jobs. `store.workload.job_search` reads them."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl
from sqlalchemy import Connection, any_, delete, func, insert, literal, select, text, update
from sqlalchemy.dialects.postgresql import JSONB

from nodegauge.model import hostlist
from nodegauge.model.batch_job import LONGEST_SILENCE
from nodegauge.model.jobs_table import JOBS_SCHEMA, believed_until, each_once
from nodegauge.model.times import EARLIEST, LATEST
from nodegauge.store.database import among, driver
from nodegauge.store.judging import events
from nodegauge.store.tables.batch_jobs import IS_LONG, batch_jobs, job_changes
from nodegauge.store.tables.batch_jobs import job_settings as settings_table
from nodegauge.store.tables.findings import findings
from nodegauge.store.tables.measurements import machines
from nodegauge.store.tables.uploads import upload_parts, uploads
from nodegauge.store.workload import job_settings

AGENT = 0
# An agent's running job is written again only when its `until` has aged by this much.
_RENEWAL = timedelta(days=1)
_OWN = [name for name in JOBS_SCHEMA if name != "machine"]
_LISTED = ", ".join(f'"{name}"' for name in (*_OWN, "until", "members"))
_KIND = """hashtextextended({0} || '|' || coalesce({1}, '') || '|' || {2}, 0)"""
_NAME, _USER = "coalesce(new.name, old.name)", 'coalesce(new."user", old."user")'
_SIZE = "greatest(new.size, old.size)"
# A job that is ending is listed with only the nodes that have yet to finish, so the longer list
# stays. An end that is known is never taken back.
_MERGE = f"""INSERT INTO batch_jobs AS old ({_LISTED}, machine_id, sources, kind)
    SELECT {_LISTED}, %s, ARRAY[%s::int8], {_KIND.format("name", '"user"', "size")}
    FROM arriving_jobs ORDER BY start, id
    ON CONFLICT (machine_id, start, id) DO UPDATE SET
        "end" = coalesce(new."end", old."end"),
        until = coalesce(new."end", old."end", greatest(new.until, old.until)),
        state = CASE WHEN new."end" IS NULL AND old."end" IS NOT NULL THEN old.state
            ELSE coalesce(new.state, old.state) END,
        nodes = CASE WHEN new.size > old.size THEN new.nodes ELSE old.nodes END,
        members = CASE WHEN new.size > old.size THEN new.members ELSE old.members END,
        size = {_SIZE}, name = {_NAME}, "user" = {_USER},
        kind = {_KIND.format(_NAME, _USER, _SIZE)},
        partition = coalesce(new.partition, old.partition), alias = coalesce(new.alias, old.alias),
        sources = array_remove(old.sources, new.sources[1]) || new.sources
    """.replace("new.", "excluded.")

# A task of an array is also listed under its plain number: by files without JobID, and by sacct in
# the moment of its start. Both are one run, which takes the id that its user knows.
_SAME_RUN = "old.machine_id = %(machine)s AND old.start = new.start"
_UNDER_ONE_ID = (
    """DELETE FROM arriving_jobs plain USING arriving_jobs new
    WHERE plain.id = new.alias AND plain.start = new.start AND plain.id <> new.id""",
    f"""UPDATE arriving_jobs new SET id = old.id FROM batch_jobs old
    WHERE {_SAME_RUN} AND old.alias = new.id AND NOT EXISTS (
        SELECT FROM arriving_jobs WHERE id = old.id AND start = old.start)""",
    f"""DELETE FROM batch_jobs old USING arriving_jobs new
    WHERE {_SAME_RUN} AND old.id = new.alias AND old.id <> new.id""",
)


def _lock(connection: Connection) -> None:
    """Two imports of overlapping files would take the same rows in different orders."""
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("job files"))))


def _merge(connection: Connection, machine_id: int, jobs: pl.DataFrame, source: int) -> None:
    """`jobs` have `until` beside the model's columns."""
    db = driver(connection)
    shape = f"SELECT {_LISTED} FROM batch_jobs WITH NO DATA"
    db.execute(f"CREATE TEMPORARY TABLE arriving_jobs AS {shape}".encode())
    nodes = _OWN.index("nodes")
    with db.cursor().copy(f"COPY arriving_jobs ({_LISTED}) FROM STDIN".encode()) as copy:
        for row in jobs.select(*_OWN, "until").iter_rows():
            copy.write_row((*row, hostlist.nodes_in(row[nodes])))
    db.execute("ANALYZE arriving_jobs (id, alias, start)")
    for statement in _UNDER_ONE_ID:
        db.execute(statement.encode(), {"machine": machine_id})
    db.execute(_MERGE.encode(), (machine_id, source))
    db.execute("DROP TABLE arriving_jobs")


def _changed(connection: Connection, machine_id: int) -> None:
    connection.execute(insert(job_changes).values(machine_id=machine_id))
    events.conclude_again(connection, machine_id)


def _announce(connection: Connection, machine_id: int, since: object, until: object) -> bool:
    """Have the judge look again if a spell of contention lies in this time."""
    spells = select(findings.c.id).filter_by(machine_id=machine_id, kind="contention")
    spells = spells.where(
        findings.c.since <= until, func.coalesce(findings.c.until, LATEST) >= since
    )
    if connection.scalar(spells.limit(1)) is None:
        return False
    _changed(connection, machine_id)
    return True


def take_change(connection: Connection, machine_id: int) -> bool:
    """Whether jobs that bear on a spell have changed."""
    return connection.execute(delete(job_changes).filter_by(machine_id=machine_id)).rowcount > 0


def import_jobs(connection: Connection, machine_id: int, jobs: pl.DataFrame, upload: int) -> None:
    _lock(connection)
    jobs = each_once(jobs).with_columns(until=believed_until())
    _merge(connection, machine_id, jobs, upload)
    # Not only where a spell is known: the judge may be finding the first one just now.
    _changed(connection, machine_id)


def report(
    connection: Connection, machine_id: int, jobs: pl.DataFrame, now: datetime, *, whole: bool
) -> bool:
    """What an agent sees. If it is the `whole` list, a job that it lacks has ended unseen.

    True if there is something to judge.
    """
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtext("jobs"), machine_id)))
    job = batch_jobs.c
    running = select(job.id, job.alias, job.start, job.state, job.until).where(
        job.machine_id == machine_id,
        text(IS_LONG),
        job.end.is_(None),
        job.sources.contains([AGENT]),
    )
    known = {(row.id, row.start): row for row in connection.execute(running)}
    jobs = each_once(jobs).with_columns(until=pl.col("end").fill_null(now + LONGEST_SILENCE))
    is_new = [
        not (old := known.pop((id_, start), None))
        or end is not None
        or old.state != state
        or until - old.until > _RENEWAL
        for id_, start, end, state, until in jobs["id", "start", "end", "state", "until"].rows()
    ]
    if (news := jobs.filter(pl.Series(is_new, dtype=pl.Boolean))).height:
        _merge(connection, machine_id, news, AGENT)
    starts = news["start"].to_list()
    if whole:
        last = connection.scalar(
            select(settings_table.c.reported_at).filter_by(machine_id=machine_id)
        )
        seen = set(jobs["id", "start"].rows())
        for (id_, start), old in known.items():
            if (old.alias, start) in seen:
                continue
            end = max(start, last or start)
            gone = update(batch_jobs).filter_by(machine_id=machine_id, start=start, id=id_)
            connection.execute(gone.values(end=end, until=end, state="UNKNOWN"))
            starts.append(start)
        job_settings.note(connection, machine_id, reported_at=now)
    return bool(starts) and _announce(connection, machine_id, min(starts), now)


def remove_uploads(connection: Connection, upload_ids: Sequence[int]) -> None:
    """Delete the jobs that only these uploads list."""
    _lock(connection)
    touched: set[int] = set()
    for upload in upload_ids:
        listed = batch_jobs.c.sources.contains([upload])
        of_it = select(batch_jobs.c.machine_id).where(listed).distinct()
        touched.update(connection.scalars(of_it))
        connection.execute(delete(batch_jobs).where(batch_jobs.c.sources == [upload]))
        fewer = func.array_remove(batch_jobs.c.sources, upload)
        connection.execute(update(batch_jobs).where(listed).values(sources=fewer))
    for machine_id in sorted(touched):
        _announce(connection, machine_id, EARLIEST, LATEST)


def forget(connection: Connection, machine_id: int, before: datetime, limit: int) -> int:
    """Delete so many jobs that ended before a time, and the files that may list such jobs."""
    old = """DELETE FROM batch_jobs WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM batch_jobs WHERE machine_id = %s AND start < %s AND until < %s LIMIT %s))
        RETURNING sources"""
    gone = driver(connection).execute(old, (machine_id, before, before, limit)).fetchall()
    name = select(machines.c.name).filter_by(id=machine_id).scalar_subquery()
    # A job that was too old to be recorded is in its file all the same.
    aged = (uploads.c.received_at < before) & (name == any_(uploads.c.machines))
    files = select(uploads.c.id).where(
        uploads.c.jobs > 0,
        uploads.c.status == "done",
        aged | among(uploads.c.id, {upload for (sources,) in gone for upload in sources}),
    )
    connection.execute(delete(upload_parts).where(upload_parts.c.upload_id.in_(files)))
    if gone:
        # The judge renews the suspects of findings that stand, but never looks at withdrawn ones.
        kept = update(findings).filter_by(machine_id=machine_id, kind="contention", withdrawn=True)
        nameless = literal({"suspects": [], "causes": []}, JSONB)
        connection.execute(kept.values(finding=findings.c.finding.concat(nameless)))
        _announce(connection, machine_id, EARLIEST, before)
    return len(gone)


def forget_expired(connection: Connection, now: datetime, limit: int) -> int:
    kept = select(settings_table.c.machine_id, settings_table.c.keep)
    return sum(
        forget(connection, machine_id, now - timedelta(seconds=keep or 0), limit)
        for machine_id, keep in connection.execute(kept.where(settings_table.c.keep > 0)).all()
    )
