"""Busy nodes: other work is on them at test after test, and slows them."""

from nodegauge.analysis.faults import Fault, Scene
from nodegauge.analysis.observations.left_out import Gap
from nodegauge.analysis.wording import Brief
from nodegauge.model.plurals import counted

# Other work that costs less than this is only told of in the node's verdict.
SMALLEST_LOSS = 0.05
# Users' jobs linger, so a few busy tests in a row are less rare than chance would have it.
FEWEST_OCCASIONS = 4


def is_fault(gap: Gap) -> bool:
    return gap.occasions >= FEWEST_OCCASIONS and gap.effect < -SMALLEST_LOSS


def gather(scene: Scene) -> list[Fault]:
    return scene.confirmed("busy-node")


def words(brief: Brief) -> tuple[str, str]:
    summary = (
        f"{brief.who} {brief.verb} {brief.size} slower in {brief.where}{brief.when}, with other "
        f"work on it in {counted(brief.fault.lead.occasions, 'test')} in a row."
    )
    if brief.fault.until is not None:
        return summary, "Nothing: it has been tested without other work since."
    return summary, "Look for a process that outlived its job, end it, and test the node again."
