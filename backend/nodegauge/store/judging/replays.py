"""Each machine's latest replay, and which are due."""

from dataclasses import asdict
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, extract, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert

from nodegauge.model.verdict import Policy, Replay, StoredReplay
from nodegauge.store.campaigning import campaigns
from nodegauge.store.judging import verdicts
from nodegauge.store.tables.findings import assessments, replays
from nodegauge.store.tables.measurements import machines

_REPLAY = TypeAdapter(Replay)
# Unless somebody asks, a replay is renewed no sooner than so many times the time that it took.
_PAUSE = 200


def want(connection: Connection, machine_id: int) -> None:
    statement = insert(replays).values(machine_id=machine_id, wanted=True)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["machine_id"], set_={"wanted": True})
    )


def due(connection: Connection) -> list[tuple[int, str, datetime]]:
    """The machines to replay, each with the time of its last judgment.

    A machine that nobody ever asked about is not replayed.
    """
    rested = extract("epoch", func.now() - replays.c.made_at) > _PAUSE * replays.c.seconds
    query = (
        select(machines.c.id, machines.c.name, assessments.c.judged_at)
        .join_from(machines, assessments)
        .join(replays)
        .where(replays.c.judged_at.is_distinct_from(assessments.c.judged_at))
        .where(or_(replays.c.wanted, rested))
        .order_by(replays.c.seconds.nulls_first())
    )
    return [(row[0], row[1], row[2]) for row in connection.execute(query)]


def save(
    connection: Connection,
    machine_id: int,
    judged_at: datetime,
    replay: Replay,
    policy: Policy,
    seconds: float,
) -> None:
    connection.execute(
        update(replays)
        .filter_by(machine_id=machine_id)
        .values(
            wanted=False,
            judged_at=judged_at,
            made_at=func.clock_timestamp(),
            seconds=seconds,
            replay=_REPLAY.dump_python(replay, mode="json"),
            policy=asdict(policy),
        )
    )


def latest(connection: Connection, machine_id: int, machine: str) -> StoredReplay:
    row = connection.execute(select(replays).filter_by(machine_id=machine_id)).first()
    judged_at = connection.scalar(select(assessments.c.judged_at).filter_by(machine_id=machine_id))
    is_judged = campaigns.is_judged(connection, machine_id)
    if not row or not row.replay:
        policy = verdicts.policy_of(connection, machine_id)
        return StoredReplay(machine, [], 0, policy, None, is_judged and judged_at is None)
    replay, current = _REPLAY.validate_python(row.replay), is_judged and row.judged_at == judged_at
    return StoredReplay(
        machine, replay.drains, replay.node_years, Policy(**row.policy), row.made_at, current
    )
