"""One plot's results: found, named, and what they lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nodegauge.model.times import day_text
from nodegauge.papers import wording
from nodegauge.papers.curves import SweptCurve, grouped, pairs_in, sweeps_for
from nodegauge.papers.outline import Drawing
from nodegauge.papers.results import ResultSource, SelectableResult
from nodegauge.papers.selector import Selector

MOST_CURVES = 16  # as many as colours and dashes tell apart


@dataclass(frozen=True, slots=True)
class Drawn:
    """`sweeps` is empty if there are too few results."""

    drawing: Drawing
    x: str
    sweeps: list[SweptCurve]
    remarks: list[str]

    @property
    def rows(self) -> list[SelectableResult]:
        return [row for sweep in self.sweeps for row in sweep.rows]

    @property
    def pairs(self) -> list[tuple[SweptCurve, SweptCurve]]:
        return pairs_in(self.sweeps, self.drawing.compare or "")

    @property
    def shows(self) -> bool:
        return bool(self.pairs if self.drawing.relative == "compare" else self.sweeps)

    @property
    def varying(self) -> list[str]:
        """The keys in which the curves differ."""
        keys = dict.fromkeys(key for sweep in self.sweeps for key in sweep.keys)
        return [key for key in keys if len({sweep.keys.get(key) for sweep in self.sweeps}) > 1]

    @property
    def undrawn(self) -> list[Selector]:
        drawn = {sweep.keys.get("result", "") for sweep in self.sweeps}
        return [selector for selector in self.drawing.draw if selector.name not in drawn]

    def name(self, sweep: SweptCurve) -> str:
        keys = {key: sweep.keys[key] for key in self.varying if key in sweep.keys}
        return wording.settings(keys) or sweep.keys["hardware"]

    def gaps(self, rows: Sequence[SelectableResult]) -> Iterator[str]:
        """Why it is not whole."""
        for why, selectors in grouped(self.undrawn, lambda one: self._why_not(one, rows)).items():
            names = dict.fromkeys(f"{one.benchmark} {one.metrics[0]}" for one in selectors)
            yield why.format(wording.listing(list(names), "or"))
        if not self.sweeps or self.undrawn:
            return
        if self.drawing.reading == "sqrt" and all(len(one.cells) < 3 for one in self.sweeps):
            yield "there are too few points for a fit"
        for key in filter(None, [*self.drawing.several, self.drawing.compare]):
            found = {row.get(key) for row in self.rows}
            if len(found) == 1:
                only = found.pop()
                named = f"no result names its {wording.key_name(key)}"
                yield f"only {wording.setting(key, only)} was measured" if only else named
            elif key == self.drawing.compare and not self.pairs:
                yield f"no two results differ in {wording.key_name(key)} alone"

    def _why_not(self, selector: Selector, rows: Sequence[SelectableResult]) -> str:
        """With a place for the names of the results."""
        if not (own := [row for row in rows if selector.names(row)]):
            return "there is no result of {}"
        if any(map(selector.selects, own)):
            keys = wording.listing([wording.key_name(x) for x in self.drawing.x], "or")
            return f"the results of {{}} do not vary enough in {keys}"
        conditions = selector.conditions
        unmet = [one for one in conditions if not any(one.holds(row.get(one.key)) for row in own)]
        asked = wording.listing([str(one) for one in unmet or conditions])
        return f"no result of {{}} has {asked or 'the whole node as its scope'}"


def _with_boots(
    selector: Selector, rows: Sequence[SelectableResult], source: ResultSource
) -> tuple[list[SelectableResult], list[str]]:
    """Adds the key `boot`: before or after the last boot of the nodes of the latest result.

    A result of many nodes carries no uptime, so the boot comes from the nodes' other results.
    """
    marked, remarks = [], []
    for machine in dict.fromkeys(row.result.machine or "" for row in rows):
        own = [row for row in rows if row.result.machine == machine and selector.selects(row)]
        dated = [row for row in own if row.result.time and row.result.node]
        latest = max(dated, key=lambda row: row.moment).result if dated else None
        boot = latest and latest.time and source.booted(machine, latest.node or "", latest.time)
        if not boot:
            marked += own
            continue
        earlier = [row for row in dated if row.moment < boot.timestamp()]
        marked += [row.having(boot="before") for row in earlier]
        marked += [row.having(boot="after") for row in dated if row.moment >= boot.timestamp()]
        if earlier:
            when = f"{day_text(boot)} at {boot:%H:%M} UTC"
            remarks.append(f"By their uptime, these nodes of {machine} booted on {when}.")
    return marked, remarks


def draw(drawing: Drawing, rows: Sequence[SelectableResult], source: ResultSource) -> Drawn:
    remarks: list[str] = []
    if "boot" in drawing.by:
        rows, remarks = _with_boots(drawing.draw[0], rows, source)
    x, every = sweeps_for(drawing, rows)
    sweeps = [one for one in every if one.unit == every[0].unit][:MOST_CURVES]
    if len(sweeps) < len(every):
        remarks.append(f"{len(sweeps)} of {len(every)} curves fit into one plot.")
    if drawing.compare == "hardware":
        sweeps.reverse()  # this machine over the other
    return Drawn(drawing, x, sweeps, remarks)
