"""A module for each kind of finding: its method, its thresholds and its sentences.

`slow-node` is in slow_node.py. Beside what finds its signals, each module has:

- `gather(scene)`, which makes faults of its kind from the signals of all series;
- `words(brief)`, which gives a fault's summary and advice.
"""

import importlib
from typing import Protocol, cast

from nodegauge.analysis.faults import Fault, Scene
from nodegauge.analysis.wording import Brief
from nodegauge.model.kinds import Kind


class Detector(Protocol):
    def gather(self, scene: Scene) -> list[Fault]: ...
    def words(self, brief: Brief) -> tuple[str, str]: ...


def detector(kind: Kind) -> Detector:
    return cast(Detector, importlib.import_module(f"{__name__}.{kind.replace('-', '_')}"))
