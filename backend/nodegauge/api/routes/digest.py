"""The digest of a machine's week, or of any other period."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter

from nodegauge.api.access import Reader
from nodegauge.api.filters import Time
from nodegauge.api.service import Db
from nodegauge.campaigns.digest import DRAIN_BEGINS, DRAIN_ENDS, digest
from nodegauge.model.digest import Digest
from nodegauge.model.errors import Refused
from nodegauge.model.times import read_moment
from nodegauge.store.campaigning import audit
from nodegauge.store.judging import events, findings, verdicts

router = APIRouter(tags=["campaigns"])


@router.get("/digest")
def get_digest(
    machine: str, caller: Reader, db: Db, since: Time = None, until: Time = None
) -> Digest:
    """What broke, what was repaired, and the node-hours lost; by default in the last seven days."""
    machine, now = caller.scope(machine), datetime.now(UTC)
    machine_id = events.machine_id(db, machine, suggest=not caller.machine)
    end = min(read_moment(until) or now, now)
    start = read_moment(since) or end - timedelta(weeks=1)
    if start >= end:
        raise Refused("since must be before until, and in the past")
    drains = audit.with_actions(db, machine_id, [DRAIN_BEGINS, *DRAIN_ENDS])
    counts = verdicts.counts(db, machine_id, now)
    return digest(machine, findings.standing(db, machine_id), drains, counts, start, end)
