"""Each machine's settings for its batch jobs."""

from dataclasses import asdict

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.batch_job import JobSettings
from nodegauge.store.tables.batch_jobs import job_settings
from nodegauge.store.tables.measurements import machines

_COLUMNS = [job_settings.c[name] for name in JobSettings.__slots__]


def of_machine(connection: Connection, machine_id: int) -> JobSettings:
    row = connection.execute(select(*_COLUMNS).filter_by(machine_id=machine_id)).first()
    return JobSettings(*row) if row else JobSettings()


def by_name(connection: Connection) -> dict[str, JobSettings]:
    query = select(machines.c.name, *_COLUMNS).join_from(job_settings, machines)
    return {name: JobSettings(*rest) for name, *rest in connection.execute(query)}


def note(connection: Connection, machine_id: int, **values: object) -> None:
    statement = insert(job_settings).values(machine_id=machine_id, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["machine_id"], set_=values))


def save(connection: Connection, machine_id: int, settings: JobSettings) -> None:
    note(connection, machine_id, **asdict(settings))
