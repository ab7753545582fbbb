"""A file that was sent, and how one would be read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from nodegauge.model.batch_job import BatchJob
from nodegauge.model.columns import Column
from nodegauge.model.measurement import Measurement

Status = Literal["pending", "done", "rejected"]


@dataclass(frozen=True, slots=True)
class Upload:
    id: int
    status: Status
    received_at: datetime
    name: str | None
    size: int
    machines: list[str]
    format: str | None
    measurements: int
    warnings: list[str]
    error: str | None
    jobs: int
    repeats: int | None  # the upload that has these results already
    labels: dict[str, Any]  # the parameters that it was sent with


@dataclass(frozen=True, slots=True)
class UploadReceipt:
    id: int
    status: Status


@dataclass(frozen=True, slots=True)
class Reprocessed:
    uploads: int


@dataclass(frozen=True, slots=True)
class Preview:
    format: str
    count: int
    measurements: list[Measurement]
    warnings: list[str]
    job_count: int
    jobs: list[BatchJob]
    columns: list[Column]
