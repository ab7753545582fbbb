"""A module for each kind of finding: its method, its thresholds and its sentences.

`slow-node` is in slow_node.py. Each module has:

- `gather(scene)`, which makes faults of its kind from the signals of all series;
- `words(brief)`, which gives a fault's summary and advice;
- perhaps `find(view)`, which gives its signals in a `ClassView` of one series. A detector without
  it shapes what later ones see, or reads other results; examine.py or fleets.py calls it in turn.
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
