"""A PCIe or fabric link is narrower or slower than it should be, is down, or counts errors."""

from nodegauge.analysis.case import Case, told
from nodegauge.analysis.observations.clues import DifferingKey

REPAIR = "reseat the card or its cable, and replace it if the link does not come back in full"


def proof(case: Case) -> list[str]:
    if not case.exercises(["gpu", "network", "storage"]):
        return []
    facts = case.lacks("pcie_width", "pcie_speed", "link_rate", "link_width")
    facts += case.lacks("gpu_pcie_speed")
    facts += [one for one in case.facts("link_state") if _active(one.value) < _active(one.other)]
    phrases = [told(fact) + _devices(case, fact) for fact in facts]
    return phrases + case.errors("link_errors", "new_link_errors") + case.errors("pcie_errors")


def _active(states: str | None) -> int:
    return (states or "").split(",").count("active")


def _devices(case: Case, fact: DifferingKey) -> str:
    legend = "pcie_devices" if fact.key.startswith("pcie") else "link_ports"
    lists = [(text or "").split(",") for text in (case.clues.state.get(legend), fact.value)]
    lists.append(fact.other.split(","))
    if len({*map(len, lists)}) > 1:
        return ""
    names = [name for name, own, usual in zip(*lists, strict=True) if name and own != usual]
    return f" ({', '.join(names)})" if names else ""
