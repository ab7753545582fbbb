"""The life of a repair, and the log of who did what."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

RepairState = Literal["open", "acknowledged", "in-repair", "awaiting-test", "closed"]
REPAIR_STATES: dict[RepairState, str] = {
    "open": "open",
    "acknowledged": "acknowledged",
    "in-repair": "in repair",
    "awaiting-test": "waiting for its test",
    "closed": "closed by a passed test",
}
# These keep a finding on the list of work, even once it has ended.
UNDER_WAY: tuple[RepairState, ...] = ("in-repair", "awaiting-test")


@dataclass(frozen=True, slots=True)
class Marks:
    """What people have said about a finding. `note` is the latest of its thread."""

    acknowledged: bool = False
    muted_until: datetime | None = None
    note: str | None = None
    repair: RepairState | None = None  # None until a repair begins
    owner: str | None = None
    ticket: str | None = None
    repair_since: datetime | None = None
    tested_until: datetime | None = None  # its nodes' latest result when the repair was done

    @property
    def state(self) -> RepairState:
        return self.repair or ("acknowledged" if self.acknowledged else "open")


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """`campaign` is empty for what no campaign had a part in. `node` may be a hostlist."""

    id: int
    time: datetime
    machine: str
    campaign: str
    actor: str
    action: str
    node: str | None
    detail: str | None
    finding: str | None = None
