"""Batch systems behind one interface. A new one is a file here and a line in this table."""

from typing import Callable, Dict

from nodegauge_collect.schedulers.interface import Scheduler, Submission
from nodegauge_collect.schedulers.local import Local
from nodegauge_collect.schedulers.pbs import Pbs
from nodegauge_collect.schedulers.slurm import Slurm

SCHEDULERS: Dict[str, Callable[[Submission, str], Scheduler]] = {
    "slurm": Slurm,
    "pbs": Pbs,
    "local": Local,
}
