"""Corrections of what series are."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nodegauge.api.access import Admin, Reader
from nodegauge.api.service import Db, Wake
from nodegauge.formats.names import spell_benchmark, spell_metric
from nodegauge.model.listing import Page
from nodegauge.model.traits import Correction, Quantity, Resource
from nodegauge.model.units import Better
from nodegauge.store.inventory import traits
from nodegauge.store.judging import events

router = APIRouter(tags=["series"])


class NewCorrection(BaseModel, extra="forbid"):
    machine: str
    benchmark: str
    metric: str | None = Field(None, description="By default all of the benchmark's")
    better: Better | None = None
    resource: Resource | None = None
    quantity: Quantity | None = None


@router.get("/corrections")
def list_corrections(caller: Reader, db: Db, machine: str | None = None) -> Page[Correction]:
    return Page(items=traits.list_corrections(db, caller.scope(machine)))


@router.put("/corrections")
def correct_traits(new: NewCorrection, caller: Admin, db: Db, wake: Wake) -> Correction:
    """Say what these series are, with any tags, now and later. They are judged again.

    This replaces their earlier correction; one without any trait takes it back.
    """
    machine, metric = caller.scope(new.machine), spell_metric(new.metric) if new.metric else None
    said = new.better, new.resource, new.quantity
    correction = Correction(machine, spell_benchmark(new.benchmark), metric, *said)
    traits.correct(db, events.machine_id(db, machine, suggest=not caller.machine), correction)
    wake("judge")
    return correction
