"""A module for each diagnosis. `cores-lost` is in cores_lost.py, and has:

- `proof(case)`, the phrases that show it, or none if the evidence is missing;
- `REPAIR`, what to do about it.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, cast

from nodegauge.analysis.case import Case
from nodegauge.model.diagnosis import DIAGNOSES, Diagnosis


class _Module(Protocol):
    REPAIR: str

    def proof(self, case: Case) -> list[str]: ...


@dataclass(frozen=True, slots=True)
class Diagnosed:
    name: Diagnosis
    proof: list[str]
    repair: str
    case: Case


def diagnose(cases: Sequence[Case]) -> Diagnosed | None:
    """The first diagnosis that any of a fault's series proves."""
    for name in DIAGNOSES:
        module = cast(_Module, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
        for case in cases:
            if proof := module.proof(case):
                return Diagnosed(name, proof, module.REPAIR, case)
    return None
