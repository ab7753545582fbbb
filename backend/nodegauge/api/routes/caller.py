"""Who the server takes the caller for."""

from fastapi import APIRouter

from nodegauge.api.access import Anyone
from nodegauge.model.access import Identity

router = APIRouter(tags=["access"])


@router.get("/caller")
async def get_caller(caller: Anyone) -> Identity:
    """The token's name, role and machine. `name` is null for the public, where reading is open."""
    return Identity(
        name=caller.name, role=caller.role, machine=caller.machine, tokens=list(caller.tokens)
    )
