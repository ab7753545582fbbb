"""What campaign files and terms are built from: sections that know each of their fields."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from nodegauge.model import hostlist
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.tags import checked_text


def hint(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def as_text(value: object) -> object:
    """YAML makes a number of `name: 2026` and of `every: 7`."""
    return str(value) if type(value) is int else value


def _name(text: str) -> str:
    text = checked_text(text, "the name")
    if not text or not text.isprintable():
        raise Refused(f"{quoted(text)} is no name; give one line of text")
    return text


def _hostlist(nodes: object) -> object:
    if isinstance(nodes, list) and all(isinstance(item, str) for item in nodes):
        nodes = ",".join(nodes)
    if isinstance(nodes, str) and not hostlist.expand(checked_text(nodes, "it", 10**6)):
        raise Refused("it names no node; write it like nid[001-064], or leave it out for all")
    return nodes


Name = Annotated[str, BeforeValidator(as_text), AfterValidator(_name)]
Hostlist = Annotated[str, BeforeValidator(_hostlist)]


# The context in which a client reads an answer: a newer server may have added fields.
ANSWER = {"answer": True}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _knows_every_field(cls, written: Any, info: ValidationInfo) -> Any:
        if not isinstance(written, Mapping):
            return written
        if info.context == ANSWER:
            written = {key: value for key, value in written.items() if key in cls.model_fields}
        for key in written:
            if key not in cls.model_fields:
                advice = hint(str(key), list(cls.model_fields))
                raise Refused(f"there is no field {quoted(str(key))}; {advice}")
        return {key: value for key, value in written.items() if value is not None}
