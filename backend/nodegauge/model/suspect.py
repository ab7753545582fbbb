"""The jobs that ran during a spell of contention."""

from dataclasses import dataclass

from nodegauge.model.batch_job import BatchJob


@dataclass(frozen=True, slots=True)
class Suspect:
    """`fit` is 1 if the probe was slow exactly while the job ran. It is no proof: `named` is."""

    job: BatchJob
    fit: float
    shares_switch: bool | None  # with the probe's nodes; None if their switches are not known
    named: bool = False  # it, or its application, accounts for spells beyond chance
