"""Machines."""

from fastapi import APIRouter
from pydantic import BaseModel

from nodegauge.api.access import Reader, SiteAdmin
from nodegauge.api.service import Db, Wake
from nodegauge.model.catalogue import Machine
from nodegauge.model.listing import Page
from nodegauge.store.inventory import machines

router = APIRouter(tags=["machines"])


class MachineChange(BaseModel, extra="forbid"):
    name: str


@router.get("/machines")
def list_machines(caller: Reader, db: Db) -> Page[Machine]:
    return Page(items=machines.listing(db, caller.machine))


@router.patch("/machines", status_code=204)
def rename_machine(machine: str, change: MachineChange, _: SiteAdmin, db: Db, wake: Wake) -> None:
    """Rename a machine. Results that arrive under its old name still reach it."""
    machines.rename(db, machine, change.name)
    wake("judge")
