"""A machine's week on one screen."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Digest:
    """`broke` and `repaired` are ids of findings. `subject` and `text` are the message."""

    machine: str
    since: datetime
    until: datetime
    broke: list[str]
    repaired: list[str]
    slow_node_hours: float
    drained_node_hours: float
    subject: str
    text: str
