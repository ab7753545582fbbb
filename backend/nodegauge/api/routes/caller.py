"""Who the server takes the caller for."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nodegauge.api.access import Anyone
from nodegauge.model.access import Role

router = APIRouter(tags=["access"])


class Identity(BaseModel):
    name: str | None
    role: Role
    machine: str | None
    tokens: list[int] = Field(description="The ids of its token, and of its session")


@router.get("/caller")
async def get_caller(caller: Anyone) -> Identity:
    """The token's name, role and machine. `name` is null for the public, where reading is open."""
    return Identity(
        name=caller.name, role=caller.role, machine=caller.machine, tokens=list(caller.tokens)
    )
