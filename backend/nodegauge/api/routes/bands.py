"""What a node's passive check compares its results with."""

from fastapi import APIRouter

from nodegauge.api.access import Anyone
from nodegauge.api.filters import NodeName
from nodegauge.api.service import Db
from nodegauge.model.band import Band
from nodegauge.model.listing import Page
from nodegauge.store.inventory import names
from nodegauge.store.judging import standings

router = APIRouter(tags=["campaigns"])


@router.get("/bands")
def list_bands(machine: str, node: NodeName, caller: Anyone, db: Db) -> Page[Band]:
    """For each series, what is expected of this node and the limit beyond which it is suspect.

    Nodes hold tokens that can only upload, so any token may read this.
    """
    known = names.known_machines(db).get(caller.scope(machine))
    return Page(items=standings.bands(db, known[0], node) if known else [])
