"""How each node stands in one series now, and what of its results was left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask, bounds_of
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.results import Names
from nodegauge.model.state import ERROR_COUNTERS

# A node stands at the median of its last so many occasions.
RECENT = 3

_FIGURES = (
    "deviation",  # from its class's healthy level, as a difference of log speeds
    "lasting",  # the same for the best of its recent occasions
    "tolerance",  # how far below that level is still normal
    "speed",  # its recent log speed itself
    "expected",  # with `limit`, values that bound its next result
    "limit",
    "occasions",
    "peers",
    "first",  # its first and last usable result, and the usual time between them
    "time",
    "pace",
    "measured",  # its last result of any kind
    "busy",  # the occasions since its last usable one with other work on it, and their loss
    "busy_loss",
    "busy_since",
)
_TEXTS = ("node", "node_class", "switch", "failed")
# `with_states` fills these in: of its latest result, its setup's age, and its counters' growth.
_OF_STATE = (
    dict.fromkeys(("rack", "weak_part"), pl.String())
    | dict.fromkeys(("run", "setup"), pl.Int64())
    | dict.fromkeys(("setup_since", "weak_lag", *ERROR_COUNTERS), pl.Float64())
)
STANDINGS = pl.Schema(
    {"judged": pl.Boolean()}
    | dict.fromkeys(_TEXTS, pl.String())
    | dict.fromkeys(_FIGURES, pl.Float64())
    | _OF_STATE
)


@dataclass(slots=True)
class Ledger:
    """The standings of a series while detectors fill them in, by the codes of its nodes."""

    names: Names
    nodes: Ints
    judged: Mask
    figures: dict[str, Floats]
    texts: dict[str, pl.Series]

    @classmethod
    def of(cls, names: Names, nodes: Ints) -> "Ledger":
        figures = {name: np.full(len(nodes), np.nan) for name in _FIGURES}
        texts = {"node": pl.Series([names.nodes[node] for node in nodes.tolist()], dtype=pl.String)}
        return cls(names, nodes, np.zeros(len(nodes), dtype=bool), figures, texts)

    def note(
        self, nodes: Ints, judged: Mask | bool | None = None, **figures: Floats | float
    ) -> None:
        at = np.searchsorted(self.nodes, nodes)
        if judged is not None:
            self.judged[at] = judged
        for name, values in figures.items():
            self.figures[name][at] = values

    def note_units(self, panel: Panel, judged: Mask, **figures: Floats) -> None:
        """Each node stands as its worst part, since its hardware was last replaced."""
        life, first, last = panel.life[panel.bounds[:-1]], panel.bounds[:-1], panel.bounds[1:] - 1
        order = np.lexsort((figures["deviation"], -life, panel.nodes))
        of_nodes = bounds_of(panel.nodes[order])[:-1]
        worst = order[of_nodes]
        counted = {"first": panel.began[first], "occasions": panel.counts.astype(np.float64)}
        chosen = {name: values[worst] for name, values in (figures | counted).items()}
        time = np.maximum.reduceat(panel.ended[last][order], of_nodes)
        self.note(panel.nodes[worst], judged[worst], time=time, pace=panel.pace, **chosen)

    def frame(self) -> pl.DataFrame:
        figures = {name: pl.Series(x, nan_to_null=True) for name, x in self.figures.items()}
        texts = {name: self.texts[name] for name in _TEXTS}
        frame = pl.DataFrame({"judged": self.judged, **texts, **figures})
        return frame.with_columns(pl.lit(None, kind).alias(n) for n, kind in _OF_STATE.items())


def recent_levels(panel: Panel, own: Floats) -> tuple[Floats, Floats]:
    """Each unit's median over its recent occasions, and their best if it has them all."""
    last = panel.bounds[1:] - 1
    recent = np.sort(own[np.maximum(last[:, None] - np.arange(RECENT), panel.bounds[:-1, None])])
    few = panel.counts < RECENT
    best = np.where(few, np.nan, recent[:, -1])
    if not panel.dated:
        return panel.corrected(own).levels, best
    return np.where(few, own[last], recent[:, RECENT // 2]), best
