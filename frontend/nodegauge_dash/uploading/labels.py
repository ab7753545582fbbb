"""An upload's labels as the fields of a form hold them."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from nodegauge.model.errors import Refused
from nodegauge.model.measurement import as_parameters
from nodegauge.model.times import day_text, read_time
from nodegauge_dash import words

FIELDS = {
    "machine": "Machine",
    "node": "Node",
    "time": "Time (UTC)",
    "benchmark": "Benchmark",
    "tag": "Tags",
}
# Somebody east of Greenwich may type the time on their own clock.
_AHEAD = timedelta(days=1)


def pairs(text: str) -> list[str]:
    """`a=1, b=two words`, as pages print tags, or `a=1 b=2`."""
    found: list[str] = []
    for part in re.split(r",\s*(?=[^,=]+=)", text):
        key, equals, value = part.partition("=")
        first, *rest = re.split(r"\s+(?=[\w.-]+=)", value)
        found += [key + equals + first, *rest]
    return [pair.strip(" ,") for pair in found if pair.strip(" ,")]


def parameters(fields: Mapping[str, str | None], now: datetime) -> dict[str, Any]:
    given = {name: (text or "").strip() or None for name, text in fields.items()}
    if given.get("time") and (time := read_time(given["time"] or "")) > now + _AHEAD:
        raise Refused(f"{day_text(time)} is in the future; correct the time")
    return given | {name: pairs(given.get(name) or "") for name in ("tag", "column")}


def as_fields(labels: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: words.keys(value) if isinstance(value, Mapping) else value
        for name, value in as_parameters(labels).items()
    }
