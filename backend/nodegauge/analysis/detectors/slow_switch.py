"""Slow switches. They compete with cards for the same pairs, so `slow_nic.blame` finds both."""

from nodegauge.analysis.faults import Fault, Scene
from nodegauge.analysis.wording import Brief


def gather(scene: Scene) -> list[Fault]:
    return scene.confirmed("slow-switch")


def words(brief: Brief) -> tuple[str, str]:
    summary = (
        f"Traffic through the switch {brief.fault.lead.switch} {brief.verb} {brief.size} slower in "
        f"{brief.where}{brief.when}{brief.because(True)}."
    )
    search = "its uplinks, error counters and firmware"
    if brief.fault.until:
        return summary, brief.remedy(f"check {search}")
    return summary, f"Check {search}. The nodes behind it are not at fault."
