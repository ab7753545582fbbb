"""Each node's verdict, and the policy of its machine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, case, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.diagnosis import OddKey
from nodegauge.model.hostlist import natural_order
from nodegauge.model.times import EARLIEST
from nodegauge.model.verdict import NEVER_MEASURED, Policy, Verdict
from nodegauge.store.campaigning import agents
from nodegauge.store.database import among
from nodegauge.store.tables.findings import verdicts
from nodegauge.store.tables.measurements import changes, machines, nodes, series

_FIELDS = Verdict.__slots__[1:]
_NOT_YET = "Its results are still being judged."


def policy_of(connection: Connection, machine_id: int) -> Policy:
    stored = connection.scalar(select(machines.c.policy).where(machines.c.id == machine_id))
    return Policy(**(stored or {}))


def set_policy(connection: Connection, machine_id: int, policy: Policy) -> None:
    """Only what differs from the defaults is stored. The machine is judged again."""
    if policy == policy_of(connection, machine_id):
        return
    own = dict(asdict(policy).items() - asdict(Policy()).items())
    connection.execute(update(machines).where(machines.c.id == machine_id).values(policy=own))
    every = select(series.c.id, literal(EARLIEST), literal(EARLIEST), literal("findings"))
    columns = ["series_id", "since", "until", "reader"]
    connection.execute(insert(changes).from_select(columns, every.filter_by(machine_id=machine_id)))


def stored(
    connection: Connection, machine_id: int, machine: str, names: Sequence[str] | None = None
) -> dict[str, Verdict]:
    """As the last judgment left them."""
    query = select(*(verdicts.c[name] for name in _FIELDS)).filter_by(machine_id=machine_id)
    if names is not None:
        query = query.where(among(verdicts.c.node, names))
    return {row.node: _verdict(machine, row) for row in connection.execute(query)}


def _verdict(machine: str, row: Row[*tuple[Any, ...]]) -> Verdict:
    differences = [OddKey(**one) for one in row.differences]
    return replace(Verdict(machine, *row), differences=differences)


def pressing(connection: Connection, machine_id: int, machine: str) -> dict[str, Verdict]:
    """Those that a campaign acts on."""
    query = select(*(verdicts.c[name] for name in _FIELDS)).filter_by(machine_id=machine_id)
    query = query.where(verdicts.c.retest | (verdicts.c.verdict == "drain"))
    return {row.node: _verdict(machine, row) for row in connection.execute(query)}


def save(connection: Connection, machine_id: int, machine: str, new: Sequence[Verdict]) -> bool:
    """True if any has changed."""
    old = stored(connection, machine_id, machine)
    changed = [one for one in new if old.get(one.node) != one]
    gone = (old.keys() - {one.node for one in new}) | {one.node for one in changed}
    connection.execute(
        delete(verdicts).where(verdicts.c.machine_id == machine_id, among(verdicts.c.node, gone))
    )
    _insert(connection, machine_id, changed)
    return bool(gone)


def renew(connection: Connection, machine_id: int, new: Sequence[Verdict]) -> None:
    """Of some nodes only."""
    own = among(verdicts.c.node, [one.node for one in new])
    connection.execute(delete(verdicts).where(verdicts.c.machine_id == machine_id, own))
    _insert(connection, machine_id, new)


def _insert(connection: Connection, machine_id: int, new: Sequence[Verdict]) -> None:
    if rows := [{name: row[name] for name in _FIELDS} for row in map(asdict, new)]:
        connection.execute(insert(verdicts).values(machine_id=machine_id), rows)


def _lacking(connection: Connection, machine_id: int) -> dict[str, str]:
    """The nodes without a verdict, with the reason: not judged yet, or only seen by an agent."""
    judged = select(verdicts.c.node).filter_by(machine_id=machine_id)
    single = nodes.c.members.is_(None), nodes.c.name != "", nodes.c.machine_id == machine_id
    measured = connection.scalars(select(nodes.c.name).where(*single).except_(judged))
    lacking = dict.fromkeys(measured, _NOT_YET)
    if reported := {node.name for node in agents.nodes(connection, machine_id)}:
        lacking = (
            dict.fromkeys(reported - set(connection.scalars(judged)), NEVER_MEASURED) | lacking
        )
    return lacking


def current(
    connection: Connection,
    machine_id: int,
    machine: str,
    now: datetime,
    names: Sequence[str] | None = None,
) -> list[Verdict]:
    """Of every node that the machine is known to have, or of these, in the order of their names."""
    found = [one.at(now) for one in stored(connection, machine_id, machine, names).values()]
    wanted = None if names is None else set(names)
    found += [
        Verdict(machine, node, "unknown", None, reason)
        for node, reason in _lacking(connection, machine_id).items()
        if wanted is None or node in wanted
    ]
    return sorted(found, key=lambda one: natural_order(one.node))


def counts(connection: Connection, machine_id: int, now: datetime) -> Counter[str]:
    """How many of `current` have each verdict."""
    name = case((verdicts.c.good_until < now, "unknown"), else_=verdicts.c.verdict).label("name")
    query = select(name, func.count()).filter_by(machine_id=machine_id).group_by(name)
    found = Counter[str]({row[0]: row[1] for row in connection.execute(query)})
    return found + Counter(unknown=len(_lacking(connection, machine_id)))
