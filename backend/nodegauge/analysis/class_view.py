"""What a detector's `find` is shown of one series on one class of nodes."""

from dataclasses import dataclass

from nodegauge.analysis.detectors import detector
from nodegauge.analysis.detectors.slow_node.episodes import Episodes
from nodegauge.analysis.numerics.robust import Mask
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.signals import Signal
from nodegauge.model.kinds import KINDS


@dataclass(frozen=True, slots=True)
class ClassView:
    """Where nodes have parts there are two views: of the whole nodes, and of the parts."""

    series: JudgedSeries
    whole: Panel  # all results
    panel: Panel  # what is left without page conflicts, changes and splits
    judge: Episodes
    explained: Mask  # the rows of `panel` in which a node was slow
    has_conflicts: bool  # then `panel` holds only the results that page conflicts spared

    def signals(self) -> list[Signal]:
        """Those of every detector that has a `find`."""
        finds = (getattr(detector(kind), "find", None) for kind in KINDS)
        return [signal for find in finds if find for signal in find(self)]
