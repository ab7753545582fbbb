"""Events on a machine, and runs that are left out of the analysis."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from nodegauge.api.access import Admin, Caller, Operator, Reader
from nodegauge.api.filters import NodeName
from nodegauge.api.paging import Id
from nodegauge.api.service import Db, Wake
from nodegauge.model import hostlist, limits
from nodegauge.model.finding import Event, EventKind, Exclusion, RecordedEvent
from nodegauge.model.listing import Page
from nodegauge.model.tags import checked_text
from nodegauge.model.times import read_moment, read_time, time_text
from nodegauge.store.campaigning import audit
from nodegauge.store.judging import events
from nodegauge.store.judging.events import StoredEvent

router = APIRouter(tags=["findings"])


class NewEvent(BaseModel, extra="forbid"):
    machine: str
    time: str = Field(description="ISO 8601, or so long ago, as 2d")
    kind: EventKind = "maintenance"
    node: str | None = Field(None, description="A name or a hostlist; by default all")
    note: str = ""


class NewExclusion(BaseModel, extra="forbid"):
    machine: str
    node: NodeName | None = None
    time: str = Field(description="The run's exact time")
    reason: str = ""


def _recorded(stored: StoredEvent) -> RecordedEvent:
    event = stored.event
    return RecordedEvent(
        id=stored.id,
        machine=stored.machine,
        time=event.time,
        kind=event.kind,
        node=hostlist.compress(event.nodes) or None,
        note=event.note,
    )


def _log(db: Db, caller: Caller, action: str, what: RecordedEvent | Exclusion, note: str) -> None:
    machine_id, detail = events.machine_id(db, what.machine), time_text(what.time)
    detail += f": {note}" if note else ""
    audit.of_machine(db, machine_id, str(caller.name), action, what.node, detail)


@router.get("/events")
def list_events(caller: Reader, db: Db, machine: str | None = None) -> Page[RecordedEvent]:
    return Page(items=[_recorded(one) for one in events.list_events(db, caller.scope(machine))])


@router.post("/events", status_code=201)
def record_event(new: NewEvent, caller: Operator, db: Db, wake: Wake) -> RecordedEvent:
    """Findings that begin with an event offer it as a cause.

    A replacement also ends its nodes' findings and starts their history afresh.
    """
    nodes = hostlist.nodes_in(checked_text(new.node or "", "the node", limits.HOSTLIST_CHARACTERS))
    note = checked_text(new.note, "the note", limits.VALUE_CHARACTERS)
    event = Event(read_moment(new.time) or read_time(new.time), new.kind, nodes, note)
    wake("judge")
    recorded = _recorded(events.add_event(db, caller.scope(new.machine), event))
    _log(db, caller, new.kind, recorded, note)
    return recorded


@router.delete("/events/{id}", status_code=204)
def delete_event(id: Id, caller: Admin, db: Db, wake: Wake) -> None:
    found = [one for one in events.list_events(db, caller.machine) if one.id == id]
    if not events.remove_event(db, id, caller.machine):
        raise HTTPException(404, "there is no such event")
    for event in map(_recorded, found):
        _log(db, caller, f"{event.kind} deleted", event, event.note)
    wake("judge")


@router.get("/exclusions")
def list_exclusions(caller: Reader, db: Db, machine: str | None = None) -> Page[Exclusion]:
    return Page(items=events.list_exclusions(db, caller.scope(machine)))


@router.post("/exclusions", status_code=201)
def exclude_run(new: NewExclusion, caller: Operator, db: Db, wake: Wake) -> Exclusion:
    """Leave a run out of findings and statistics. Its measurements stay."""
    node = checked_text(new.node or "", "the node", limits.HOSTLIST_CHARACTERS)
    reason = checked_text(new.reason, "the reason", limits.VALUE_CHARACTERS)
    wake("judge")
    wake("summarize")
    exclusion = events.exclude(db, caller.scope(new.machine), node, read_time(new.time), reason)
    _log(db, caller, "run excluded", exclusion, reason)
    return exclusion


@router.delete("/exclusions/{id}", status_code=204)
def restore_run(id: Id, caller: Operator, db: Db, wake: Wake) -> None:
    found = [one for one in events.list_exclusions(db, caller.machine) if one.id == id]
    if not events.restore(db, id, caller.machine):
        raise HTTPException(404, "there is no such exclusion")
    for exclusion in found:
        _log(db, caller, "run restored", exclusion, "")
    wake("judge")
    wake("summarize")
