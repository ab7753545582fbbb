"""Memory is missing: a DIMM has dropped out, and its channel's bandwidth with it."""

from nodegauge.analysis.case import Case, told

REPAIR = "reseat or replace the DIMM that is missing; the firmware's event log names its slot"


def proof(case: Case) -> list[str]:
    facts = case.lacks("memory_size", "numa_memory", "dimms")
    return [told(fact) for fact in facts if fact.is_new or case.exercises(["memory"])]
