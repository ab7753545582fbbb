"""The cursors and limits by which a listing is cut into pages."""

import base64
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

import pydantic_core
from fastapi import Path, Query
from pydantic import TypeAdapter

from nodegauge.model.errors import Refused
from nodegauge.model.listing import Page

Item = TypeVar("Item")
Key = TypeVar("Key")

Limit = Annotated[int, Query(ge=1, le=10_000)]
Cursor = Annotated[str | None, Query(description="The `next` of the page before")]
Id = Annotated[int, Path(ge=0, lt=2**63)]


def cursor_text(key: object) -> str:
    return base64.urlsafe_b64encode(pydantic_core.to_json(key)).decode().rstrip("=")


def read_cursor(cursor: str | None, kind: type[Key]) -> Key | None:
    """What `cursor_text` was given."""
    if not cursor:
        return None
    try:
        return TypeAdapter(kind).validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise Refused("the cursor is not the `next` of a page; start again without it") from None


def paged(items: Sequence[Item], limit: int, key: Callable[[Item], object]) -> Page[Item]:
    """A page from up to `limit` + 1 items: the extra one tells that there are more."""
    more = len(items) > limit
    return Page(
        items=list(items[:limit]), next=cursor_text(key(items[limit - 1])) if more else None
    )
