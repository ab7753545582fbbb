"""Slow nodes: behind their class or their own past, for longer than a disturbance lasts.

`episodes` finds them in one series, and `cores` among a node's many cores. `across_series` finds
what no series shows alone.
"""

from nodegauge.analysis.faults import Fault, Scene
from nodegauge.analysis.wording import Brief


def gather(scene: Scene) -> list[Fault]:
    return scene.confirmed("slow-node")


def words(brief: Brief) -> tuple[str, str]:
    lead = brief.fault.lead
    if lead.void:
        gives = "gave" if brief.fault.until else "gives"
        return (
            f"{brief.who} {gives} 0 in {brief.where}{brief.when}, where its peers do not.",
            brief.remedy("read that test's output: either it fails there, or the part is dead"),
        )
    summary = (
        f"{brief.who} {brief.verb} {brief.size} slower than {brief.against} in {brief.where}"
        f"{brief.when}{brief.because(lead.before is not None)}."
    )
    return summary, brief.remedy(_search(brief))


def _search(brief: Brief) -> str:
    """Which resources are down, and which are not, narrows the search."""
    down = {one.series.resource for one in brief.fault.sightings}
    normal = {series.resource for series in brief.normal}
    if brief.keys:
        return f"compare its {brief.keys} with a healthy node's"
    if brief.parts and brief.parts[0].startswith("device"):
        return "check that device's cooling, power cap and PCIe link, or swap it with another"
    where = f" of {brief.parts[0]}" if brief.parts else ""
    if "processor" in down and "memory" not in down:
        spared = " (memory is normal)" if "memory" in normal else ""
        return f"check the cooling, power caps and frequency limits{where}{spared}"
    if "memory" in down and "processor" not in down:
        spared = " (the processor is normal)" if "processor" in normal else ""
        return f"check the DIMMs{where} for errors, missing channels or a lower speed{spared}"
    if down <= {"network", "storage"}:
        return "check its network link and file-system client"
    return "look for stray processes and throttling, then power-cycle it and test it again"
