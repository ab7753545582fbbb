"""How far the workers have come."""

from fastapi import APIRouter

from nodegauge.api.access import Reader
from nodegauge.api.service import Db
from nodegauge.model.progress import WorkerProgress
from nodegauge.store import health

router = APIRouter(tags=["monitoring"])


@router.get("/progress")
def get_progress(caller: Reader, db: Db, machine: str | None = None) -> WorkerProgress:
    """Findings and statistics take in all that was received before their `..._until`.

    To see your own uploads in them, note `now` and ask again until these times have reached it.
    """
    return health.progress(db, caller.scope(machine))
