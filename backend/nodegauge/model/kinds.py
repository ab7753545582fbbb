"""The kinds of finding: what each is called, how urgent it is, and what a campaign may do."""

from dataclasses import dataclass
from typing import Literal

from nodegauge.model.campaign import RemedyKind

Kind = Literal[
    "slow-node",
    "suspect-node",
    "noisy-node",
    "page-conflicts",
    "split",
    "slow-nic",
    "slow-switch",
    "change",
    "contention",
    "slow-group",
    "busy-node",
    "odd-node",
    "slow-in-jobs",
]


@dataclass(frozen=True, slots=True)
class KindOfFinding:
    """The effect and the number of nodes order findings of one `urgency`."""

    label: str
    urgency: int
    remedy: RemedyKind | None = None
    of_one_node: bool = False
    asks_attention: bool = True  # else only if its loss is large, or its hardware is at fault


# The order is that of precedence: a node that an earlier kind explains is left out of later ones.
KINDS: dict[Kind, KindOfFinding] = {
    "slow-switch": KindOfFinding("slow switch", 5),
    "slow-group": KindOfFinding("slow group", 5, "drain"),
    "slow-node": KindOfFinding("slow node", 4, "drain", of_one_node=True),
    "slow-nic": KindOfFinding("slow network card", 4, "drain", of_one_node=True),
    "page-conflicts": KindOfFinding("page conflicts", 3, "reboot"),
    "contention": KindOfFinding("contention", 3),
    "noisy-node": KindOfFinding("noisy node", 3, of_one_node=True),
    "busy-node": KindOfFinding("busy node", 3, of_one_node=True),
    "split": KindOfFinding("two groups", 2),
    "change": KindOfFinding("change", 2, asks_attention=False),
    "slow-in-jobs": KindOfFinding("slow in jobs", 3),
    "suspect-node": KindOfFinding("suspect node", 1, of_one_node=True, asks_attention=False),
    "odd-node": KindOfFinding("unlike its class", 2, asks_attention=False),
}
