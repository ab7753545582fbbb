"""The questions that diagnoses ask of a fault's clues, and the phrases that answer them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from nodegauge.analysis.observations.clues import Clues, DifferingKey, Gauge, Sign
from nodegauge.analysis.observations.states import MOUNTING
from nodegauge.model.finding import Cause
from nodegauge.model.kinds import Kind
from nodegauge.model.traits import Resource

# A sensor is off if it moved so many run-to-run scatters from its past, beyond what its peers'
# did, or lies so many node-to-node spreads from theirs.
PAST_SDS, PEERS_SDS = 4.0, 3.0
# And at least so many degrees, or this share of a clock or a power.
LEAST_DEGREES, LEAST_SHARE = 4.0, 0.02
# A sign tells if it is in this share of the bad runs, and at most the second of sound ones.
MOSTLY, RARELY = 0.5, 0.25
_LONGEST_VALUE = 60


@dataclass(frozen=True, slots=True)
class Case:
    """A fault as one series shows it. Without a `resource` no result is slow: only state is odd."""

    kind: Kind
    clues: Clues
    causes: Sequence[Cause] = ()
    resource: Resource | None = None
    loss: float = 0.0

    def facts(self, *keys: str) -> list[DifferingKey]:
        return [one for one in self.clues.facts if one.key in keys and one.can_explain]

    def lacks(self, *keys: str) -> list[DifferingKey]:
        return [one for one in self.facts(*keys) if one.is_less]

    def exercises(self, resources: Collection[Resource]) -> bool:
        return self.resource in (*resources, "application", None)

    def gauges(self, unit: str) -> list[Gauge]:
        """A GPU's say nothing of a processor's result, nor a few readings of a tiny loss."""
        return [
            one
            for one in self.clues.gauges * (self.loss >= LEAST_SHARE)
            if one.name[2] == unit and (self.exercises(["gpu"]) or "gpu" not in one.name[1])
        ]

    def signs(self, *keys: str) -> list[Sign]:
        return [
            one
            for one in self.clues.signs
            if one.key in keys and one.seen >= MOSTLY * one.runs
            if max(one.peers_share, one.past_share) <= RARELY
        ]

    def errors(self, *keys: str) -> list[str]:
        mounting = [one for one in self.signs(*keys) if one.total >= MOUNTING]
        worst = max(mounting, key=lambda one: one.total, default=None)
        name = worst and worst.key.removeprefix("new_").replace("_", " ").replace("gpu", "GPU")
        name = name and name.replace("pcie", "PCIe")
        return [f"{worst.total:,.0f} more {name}"] if worst else []

    @property
    def hot(self) -> list[Gauge]:
        return [one for one in self.gauges("degC") if departure(one) > 0]

    def low(self, unit: str) -> list[Gauge]:
        return [one for one in self.gauges(unit) if departure(one) < 0]


def departure(gauge: Gauge) -> float:
    """How far a sensor is off, in its unit; 0 if that is within the ordinary."""
    usual = gauge.peers if gauge.past is None else gauge.past
    if usual is None:
        return 0.0
    least = LEAST_DEGREES if gauge.name[2] == "degC" else LEAST_SHARE * abs(usual)
    gap = 0.0 if gauge.peers is None else gauge.value - gauge.peers
    apart = abs(gap) >= max(least, PEERS_SDS * (gauge.spread or 0))
    if gauge.past is None:
        return gap * apart
    moved = shift = gauge.value - gauge.past
    if gauge.peers is not None and gauge.peers_past is not None:
        shift -= gauge.peers - gauge.peers_past
    scatter = gauge.peers_scatter or gauge.scatter or gauge.spread or 0
    if moved * shift > 0 and min(abs(moved), abs(shift)) >= max(least, PAST_SDS * scatter):
        return shift
    # What it read while it was sound is no cause. Most of a gap to its peers must be new.
    return gap if apart and shift / gap >= MOSTLY else 0.0


def figure(value: float, unit: str) -> str:
    if unit == "Hz":
        return f"{value / 1e9:.2f} GHz"
    return f"{value:,.0f} {unit.replace('degC', '°C')}"


def _against(usual: str | None, past: str | None) -> str:
    sides = [f"{usual} on its peers"] * bool(usual) + [f"{past} before"] * bool(past)
    if usual and usual == past:
        sides = [f"{usual} before and on its peers"]
    return f" against {' and '.join(sides)}" if sides else ""


def read(gauge: Gauge) -> str:
    _, metric, unit = gauge.name
    usual, past = (None if x is None else figure(x, unit) for x in (gauge.peers, gauge.past))
    return f"{metric} {figure(gauge.value, unit)}{_against(usual, past)}"


def told(fact: DifferingKey) -> str:
    unit = " W" * (fact.key.endswith("power_cap") and (fact.value or "")[-1:].isdigit())
    value, usual, past = (
        text and (text + unit if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "...")
        for text in (fact.value, fact.usual, fact.past if fact.is_new else None)
    )
    return f"{fact.key} {value or 'none'}{_against(usual if usual != value else None, past)}"


def how_often(sign: Sign) -> str:
    if sign.runs == 1:
        return "in its latest run"
    return "in every run" if sign.seen == sign.runs else f"in {sign.seen} of {sign.runs} runs"
