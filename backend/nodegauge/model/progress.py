"""How far the workers have come."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class WorkerProgress:
    now: datetime
    findings_until: datetime
    statistics_until: datetime
    workers_answer: bool
    # The machines whose verdicts have yet to take in an exclusion, an event or a deletion.
    revising: list[str]
