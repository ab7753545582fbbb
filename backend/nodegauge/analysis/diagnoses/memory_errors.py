"""Corrected memory errors are mounting. Each costs time, and they foretell uncorrected ones."""

from nodegauge.analysis.case import Case

REPAIR = "replace the DIMM or the GPU that counts them; EDAC or the firmware's event log names it"


def proof(case: Case) -> list[str]:
    of_gpu = case.errors("gpu_errors") * case.exercises(["gpu"])
    return case.errors("memory_errors", "new_memory_errors") + of_gpu
