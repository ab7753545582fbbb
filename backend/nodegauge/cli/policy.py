"""The flags that set when a node is drained."""

from dataclasses import replace
from typing import Annotated

import typer

from nodegauge.model.errors import Refused, quoted
from nodegauge.model.times import read_duration
from nodegauge.model.verdict import Policy

SmallestLoss = Annotated[
    str | None, typer.Option(help="The least loss that drains a node, as 6% or 0.06.")
]
Occasions = Annotated[int | None, typer.Option(help="How many occasions must show it.")]
Spacing = Annotated[
    str | None, typer.Option(help="Results closer than this are one occasion, as 1h.")
]


def changes(loss: str | None, occasions: int | None, spacing: str | None) -> dict[str, float]:
    """The settings that the flags give."""
    given: dict[str, float] = {} if occasions is None else {"occasions": occasions}
    if loss:
        try:
            given["smallest_loss"] = float(loss.removesuffix("%")) / (100 if "%" in loss else 1)
        except ValueError:
            raise Refused(f"{quoted(loss)} is no loss; write it like 6%") from None
    if spacing:
        given["spacing"] = read_duration(spacing).total_seconds()
    return given


def policy_of(loss: str | None, occasions: int | None, spacing: str | None) -> Policy:
    return replace(Policy(), **changes(loss, occasions, spacing))  # type: ignore[arg-type]
