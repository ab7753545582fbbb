"""Verdicts, the policy behind them, and its replay."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from nodegauge.api.access import Admin, Caller, Reader
from nodegauge.api.paging import Cursor, Limit, paged, read_cursor
from nodegauge.api.routes.findings import Nodes
from nodegauge.api.service import Db, Wake
from nodegauge.model import hostlist
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.listing import Page
from nodegauge.model.tags import checked_text
from nodegauge.model.verdict import VERDICTS, Policy, StoredReplay, Verdict
from nodegauge.store.inventory import names
from nodegauge.store.judging import events, replays, verdicts

router = APIRouter(tags=["verdicts"])


class PolicyChange(BaseModel, extra="forbid", allow_inf_nan=False):
    """Fields that are left out stay as they are; null restores a default."""

    smallest_loss: float | None = Field(None, description="As a share: 0.06")
    occasions: int | None = None
    spacing: float | None = Field(None, description="In seconds")


def _machine(db: Db, caller: Caller, machine: str) -> tuple[int, str]:
    """The id and the present name."""
    machine = caller.scope(machine)
    events.machine_id(db, machine, suggest=not caller.machine)
    return names.known_machines(db)[machine]


@router.get("/verdicts")
def list_verdicts(
    caller: Reader,
    db: Db,
    machine: str | None = None,
    verdict: Annotated[
        list[str] | None, Query(description="Several may be joined by commas")
    ] = None,
    node: Nodes = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[Verdict]:
    """One for every node that a machine is known to have, by machine and name."""
    wanted = {word.strip().lower() for text in verdict or () for word in text.split(",")} - {""}
    if unknown := sorted(wanted - set(VERDICTS)):
        raise Refused(f"{quoted(unknown[0])} is no verdict; choose from {', '.join(VERDICTS)}")
    known, machine = names.known_machines(db), caller.scope(machine)
    chosen = {known[name] for name in known if not machine or name == machine}
    after = read_cursor(cursor, tuple[str, str])
    nodes, now = hostlist.nodes_in(node) if node else None, datetime.now(UTC)
    found: list[Verdict] = []
    for machine_id, name in sorted(chosen, key=lambda one: one[1]):
        if len(found) > limit or (after and name < after[0]):
            continue
        last = hostlist.natural_order(after[1]) if after and name == after[0] else []
        found += [
            one
            for one in verdicts.current(db, machine_id, name, now, nodes)
            if (not wanted or one.verdict in wanted) and hostlist.natural_order(one.node) > last
        ]
    return paged(found, limit, lambda one: (one.machine, one.node))


@router.get("/policy")
def get_policy(machine: str, caller: Reader, db: Db) -> Policy:
    """When a node of this machine is to be drained."""
    return verdicts.policy_of(db, _machine(db, caller, machine)[0])


@router.patch("/policy")
def change_policy(machine: str, change: PolicyChange, caller: Admin, db: Db, wake: Wake) -> Policy:
    """The machine need not have results yet. One that has is judged again."""
    if not (machine := checked_text(caller.scope(machine), "the machine")):
        raise Refused("name the machine")
    machine_id = names.machine_ids(db, [machine])[machine]
    given = {
        name: getattr(Policy(), name) if value is None else value
        for name, value in change.model_dump(exclude_unset=True).items()
    }
    policy = replace(verdicts.policy_of(db, machine_id), **given)
    verdicts.set_policy(db, machine_id, policy)
    wake("judge")
    return policy


@router.get("/replay")
def get_replay(
    machine: str,
    caller: Reader,
    db: Db,
    wake: Wake,
    renew: Annotated[
        bool, Query(description="Have a new one made now, if it is not current")
    ] = False,
) -> StoredReplay:
    """The nodes that the machine's policy would have drained, as a worker last replayed it.

    The first request has one made, and from then on it is renewed now and then. Ask again until
    `made_at` is set.
    """
    machine_id, name = _machine(db, caller, machine)
    latest = replays.latest(db, machine_id, name)
    outdated = latest.policy != verdicts.policy_of(db, machine_id)
    if not latest.current and (renew or outdated or not latest.made_at):
        replays.want(db, machine_id)
        wake("replay")
    return latest
