"""The kinds of finding: what each is called, how urgent it is, and what a campaign may do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from nodegauge.model.campaign import RemedyKind
from nodegauge.model.vocabularies import meanings


@dataclass(frozen=True, slots=True)
class KindOfFinding:
    """The effect and the number of nodes order findings of one `urgency`."""

    label: str
    urgency: int
    remedy: RemedyKind | None = None
    of_one_node: bool = False
    asks_attention: bool = True  # else only if its loss is large, or its hardware is at fault


# The order is that of precedence: a node that an earlier kind explains is left out of later ones.
_Kinds = (
    Annotated[Literal["slow-switch"], KindOfFinding("slow switch", 5)]
    | Annotated[Literal["slow-group"], KindOfFinding("slow group", 5, "drain")]
    | Annotated[Literal["slow-node"], KindOfFinding("slow node", 4, "drain", of_one_node=True)]
    | Annotated[
        Literal["slow-nic"], KindOfFinding("slow network card", 4, "drain", of_one_node=True)
    ]
    | Annotated[Literal["page-conflicts"], KindOfFinding("page conflicts", 3, "reboot")]
    | Annotated[Literal["contention"], KindOfFinding("contention", 3)]
    | Annotated[Literal["noisy-node"], KindOfFinding("noisy node", 3, of_one_node=True)]
    | Annotated[Literal["busy-node"], KindOfFinding("busy node", 3, of_one_node=True)]
    | Annotated[Literal["split"], KindOfFinding("two groups", 2)]
    | Annotated[Literal["change"], KindOfFinding("change", 2, asks_attention=False)]
    | Annotated[Literal["slow-in-jobs"], KindOfFinding("slow in jobs", 3)]
    | Annotated[
        Literal["suspect-node"],
        KindOfFinding("suspect node", 1, of_one_node=True, asks_attention=False),
    ]
    | Annotated[Literal["odd-node"], KindOfFinding("unlike its class", 2, asks_attention=False)]
)
KINDS: "dict[Kind, KindOfFinding]" = meanings(_Kinds)

if TYPE_CHECKING:
    Kind = _Kinds
else:
    Kind = Literal[*KINDS]  # one enum in OpenAPI
