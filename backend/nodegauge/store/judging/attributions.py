"""What the jobs say of a machine's spells. It is kept because it is dear to find."""

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from nodegauge.store.tables.batch_jobs import attributions


def resting_on(connection: Connection, machine_id: int, grounds: str) -> str | None:
    query = select(attributions.c.found).filter_by(machine_id=machine_id, grounds=grounds)
    found: str | None = connection.scalar(query)
    return found


def save(connection: Connection, machine_id: int, grounds: str, found: str) -> None:
    values = {"grounds": grounds, "found": found}
    statement = insert(attributions).values(machine_id=machine_id, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["machine_id"], set_=values))
