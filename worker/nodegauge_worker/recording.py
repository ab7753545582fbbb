"""The batch jobs in an upload: which of them a machine's settings admit, and storing those."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl
from sqlalchemy import Connection

from nodegauge.formats import ZONE_KEY, Parsed
from nodegauge.model.batch_job import JobSettings
from nodegauge.model.errors import Refused, quoted
from nodegauge.model.measurement import UNNAMED_MACHINE, Hints
from nodegauge.model.tags import sort_keys
from nodegauge.store.incoming.backlog import PendingUpload
from nodegauge.store.inventory import names
from nodegauge.store.workload import batch_jobs


class NotRecorded(Refused):
    """The file holds only jobs that may not be kept, so it must not be kept either."""


@dataclass(frozen=True, slots=True)
class JobRecording:
    """`present` gives machines' present names for former ones."""

    settings: Mapping[str, JobSettings]
    present: Mapping[str, str]

    def _of(self, machine: str | None) -> JobSettings:
        machine = machine or UNNAMED_MACHINE
        return self.settings.get(self.present.get(machine, machine), JobSettings())

    def with_zone(self, hints: Hints, parsed: Parsed) -> Hints | None:
        """The hints to read a file again with, if its machine has a time zone and it has none."""
        if not parsed.job_count or parsed.count or ZONE_KEY in sort_keys(hints.keys)[0]:
            return None
        zones = {self._of(machine).time_zone for machine in parsed.jobs["machine"].unique()}
        zone = zones.pop()
        return replace(hints, keys={**hints.keys, ZONE_KEY: zone}) if zone and not zones else None

    def admitted(
        self, claim: PendingUpload, parsed: Parsed
    ) -> tuple[list[pl.DataFrame], list[str]]:
        """A table for each machine, and warnings of what is left out."""
        tables, warnings = [], []
        named = parsed.jobs.with_columns(pl.col("machine").fill_null(UNNAMED_MACHINE))
        for jobs in named.partition_by("machine"):
            machine, kept = jobs["machine"][0], jobs
            settings = self._of(machine)
            if not settings.recording:
                kept, why = jobs.clear(), "its recording is switched off"
            elif settings.keep:
                oldest = claim.received_at - timedelta(seconds=settings.keep)
                kept = jobs.filter(pl.col("end").fill_null(oldest) >= oldest)
                why = "they are older than its retention"
            if left := jobs.height - kept.height:
                warnings.append(
                    f"{left:,} of the jobs of {quoted(machine)} are left out, since {why}; "
                    "see `nodegauge job settings`"
                )
            tables += [kept] if kept.height else []
        if not tables and not parsed.count:
            raise NotRecorded(warnings[0])
        return tables, warnings


def store_jobs(connection: Connection, upload: int, tables: list[pl.DataFrame]) -> None:
    for jobs in tables:
        with connection.engine.begin() as aside:
            (machine_id,) = names.machine_ids(aside, [jobs["machine"][0]]).values()
        batch_jobs.import_jobs(connection, machine_id, jobs, upload)
