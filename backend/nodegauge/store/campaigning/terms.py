"""Stored terms, and the results that terms are held against."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, delete, select
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.catalogue import Series
from nodegauge.model.measurement import Measurement
from nodegauge.model.selection import Selection
from nodegauge.model.terms import StoredTerms, Terms
from nodegauge.model.verdict import Verdict
from nodegauge.store.inventory import catalogue, names
from nodegauge.store.judging import events, verdicts
from nodegauge.store.results import measurements
from nodegauge.store.tables.campaigns import terms
from nodegauge.store.tables.measurements import machines

_PAGE = 10_000


def _found(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredTerms]:
    return [
        StoredTerms(id_, machine, name, Terms(machine=machine, name=name, **settings))
        for id_, machine, name, settings in connection.execute(query)
    ]


def _query() -> Select[*tuple[Any, ...]]:
    columns = terms.c.id, machines.c.name, terms.c.name, terms.c.settings
    return select(*columns).join_from(terms, machines).order_by(terms.c.id)


def listing(connection: Connection, machine_id: int | None = None) -> list[StoredTerms]:
    query = _query() if machine_id is None else _query().where(machines.c.id == machine_id)
    return _found(connection, query)


def get(connection: Connection, terms_id: int) -> StoredTerms | None:
    found = _found(connection, _query().where(terms.c.id == terms_id)) if terms_id < 2**31 else []
    return found[0] if found else None


def save(connection: Connection, machine_id: int, name: str, given: Terms) -> int:
    """In place of the machine's terms of that name."""
    settings = given.model_dump(exclude={"name", "machine"})
    statement = insert(terms).values(machine_id=machine_id, name=name, settings=settings)
    statement = statement.on_conflict_do_update(
        index_elements=["machine_id", "name"], set_={"settings": settings}
    )
    return int(connection.execute(statement.returning(terms.c.id)).scalar_one())


def remove(connection: Connection, terms_id: int) -> None:
    connection.execute(delete(terms).where(terms.c.id == terms_id))


class StoredSource:
    """The `Source` of `nodegauge.acceptance`, for one transaction."""

    def __init__(self, connection: Connection, now: datetime) -> None:
        self._connection, self._now = connection, now
        self._known = names.known_machines(connection)
        self.series = cache(self._series)
        self.excluded = cache(self._excluded)
        self.verdicts = cache(self._verdicts)

    def now(self, machine: str) -> datetime:
        return self._now

    def machine(self, name: str) -> str | None:
        present = self._known[name][1] if name in self._known else None
        return present if present and self.series(present) else None

    def nodes(self, machine: str) -> list[str]:
        return [one.node for one in self.verdicts(machine)]

    def _series(self, machine: str) -> Sequence[Series]:
        found = catalogue.find_series(self._connection, Selection(machine))
        return sorted(found, key=lambda one: sorted(one.tags.items()))

    def results(
        self, series: Series, since: datetime | None, until: datetime | None
    ) -> Iterator[Measurement]:
        selection, after = Selection(series=[series.id], since=since, until=until), None
        while page := measurements.page(self._connection, selection, after, _PAGE):
            yield from (measurement for _, measurement in page)
            after = page[-1][0]

    def _excluded(self, machine: str) -> set[tuple[str | None, datetime | None]]:
        return {(one.node, one.time) for one in events.list_exclusions(self._connection, machine)}

    def _verdicts(self, machine: str) -> Sequence[Verdict]:
        return verdicts.current(self._connection, self._known[machine][0], machine, self._now)
