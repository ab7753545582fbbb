"""python -m benchmarks.findings [PART...]: any of PARTS; by default all."""

import os
import sys
from pathlib import Path

from benchmarks.findings import cost, diagnoses, jobs, planted, real, simulated, verdicts

# The method was developed on seeds below 100.
SEEDS = range(1000, 1008)


def real_fleets() -> None:
    folder = Path(os.environ.get("NODEGAUGE_CORPUS", ""), "fleets")
    if folder.is_dir():
        real.scores(folder)
    else:
        print("\nreal fleets: skipped, since NODEGAUGE_CORPUS does not name the corpus folder")


PARTS = {
    "scores": lambda: simulated.scores(SEEDS),
    "delays": lambda: simulated.delays(SEEDS),
    "years": lambda: verdicts.years(SEEDS),
    "diagnoses": lambda: diagnoses.scores(range(1000, 1040)),
    "planted": planted.main,
    "jobs": lambda: jobs.scores(range(1000, 1100)),
    "real": real_fleets,
    "analyze": cost.of_analyze,
    "judge": cost.of_keeping_current,
}

for part in sys.argv[1:] or PARTS:
    PARTS[part]()
