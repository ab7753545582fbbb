"""Odd nodes: unlike their class in inventory, setting or link, or with errors that are mounting.

No result need show it yet. Nodes that differ in the same way are one finding.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from nodegauge.analysis.case import Case, told
from nodegauge.analysis.diagnoses import diagnose
from nodegauge.analysis.faults import Fault, Scene, Sighting, joined
from nodegauge.analysis.observations.clues import Clues, DifferingKey, Sign
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.states import State
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief
from nodegauge.model.finding import Cause
from nodegauge.model.state import STATE_KEYS, compared


def find_odd(every: Sequence[JudgedSeries], states: Mapping[str, State]) -> Iterator[Sighting]:
    for node, state in sorted(states.items()):
        facts = [
            DifferingKey(one.key, one.value, one.usual, None)
            for one in state.differences
            if STATE_KEYS[one.key].group == "fact"
            if compared(one.key, one.value or "", one.usual or "") != "more"
        ]
        signs = [Sign(key, 1, 1, total, "", 0, 0) for key, total in state.errors.items()]
        if facts or signs:
            causes = [Cause(fact.key, fact.usual, fact.value) for fact in facts]
            clues = Clues(facts=facts, signs=signs, state=dict(state.keys))
            signal = Signal("odd-node", [node], 0.0, state.since, causes=causes, clues=clues)
            yield Sighting(every[state.series], signal)


def gather(scene: Scene) -> list[Fault]:
    alike = defaultdict(list)
    for one in scene.of("odd-node"):
        clues = one.signal.clues
        alike[*clues.facts, *(one.signal.nodes * bool(clues.signs))].append(one)
    return [joined("odd-node", own, [s.signal.nodes[0] for s in own]) for own in alike.values()]


def words(brief: Brief) -> tuple[str, str]:
    clues = brief.fault.lead.clues
    case = Case("odd-node", clues)
    phrases = [*map(told, clues.facts), *(p for s in clues.signs for p in case.errors(s.key))]
    if found := diagnose([case]):
        rest = [p for p in phrases if not any(said.startswith(p) for said in found.proof)]
        phrases = found.proof + rest
    verb = "differ from their" if brief.nodes[1:] else "differs from its"
    return f"{brief.who} {verb} class: {'; '.join(phrases)}.", "Compare it with a sound node."
