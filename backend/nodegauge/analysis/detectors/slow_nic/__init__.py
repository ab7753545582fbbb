"""Slow network cards: a node is slow with every partner. `blame` finds them, and slow switches."""

from nodegauge.analysis.faults import Fault, Scene
from nodegauge.analysis.wording import Brief


def gather(scene: Scene) -> list[Fault]:
    return scene.confirmed("slow-nic")


def words(brief: Brief) -> tuple[str, str]:
    summary = (
        f"The link of {brief.who} {brief.verb} {brief.size} slower than the others in "
        f"{brief.where}{brief.when}, whoever it was paired with{brief.because(True)}."
    )
    search = "check its link width and speed, port error counters, cable and PCIe slot"
    return summary, brief.remedy(search)
