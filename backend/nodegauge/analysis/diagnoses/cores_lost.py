"""Cores or devices are missing, or out of the reach of jobs."""

from nodegauge.analysis.case import Case, told
from nodegauge.model.state import compared

REPAIR = "bring the missing cores or devices back: check offline CPUs, the cpuset, and the PCIe bus"


def proof(case: Case) -> list[str]:
    facts = case.lacks("cores", "usable_cores")
    facts += case.lacks("gpus") * case.exercises(["gpu"])
    facts += case.lacks("adapters") * case.exercises(["network", "storage"])
    # A run that asks for all cores gets fewer threads without SMT too.
    fewer = [
        f"it ran with {cause.after} {cause.key[:-1]}{'s' * (cause.after != '1')} "
        f"against {cause.before}"
        for cause in case.causes
        if cause.key in ("threads", "ranks") and cause.before and cause.after
        if compared("cores", cause.after, cause.before) == "less" and not case.facts("smt")
    ]
    return [*map(told, facts), *fewer[:1]]
