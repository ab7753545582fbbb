"""Slow groups: a large loss that many nodes share, whether it came as a change or as a split."""

from dataclasses import replace

from nodegauge.analysis.detectors import change, split
from nodegauge.analysis.faults import Fault, Scene, Sighting
from nodegauge.analysis.wording import Brief, day, percent

# No choice of parts or settings costs this much, in log speed: a quarter. For nodes that only
# share a rack or a switch nothing is expected to differ, and an eighth is enough.
LARGE, LARGE_IN_ONE_PLACE = 0.29, 0.125


def is_large(fault: Fault) -> bool:
    lead = fault.lead
    placed = bool(lead.rack or lead.switch)
    return not lead.everywhere and lead.effect < -(LARGE_IN_ONE_PLACE if placed else LARGE)


def gather(scene: Scene) -> list[Fault]:
    """It takes the sightings of the large ones off the scene."""
    large = [fault for fault in (*change.gather(scene), *split.gather(scene)) if is_large(fault)]

    def mark(one: Sighting) -> tuple[object, ...]:
        return one.series.key, one.signal.kind, one.signal.since, *one.signal.nodes

    taken = {mark(one) for fault in large for one in fault.sightings}
    scene.sightings = [one for one in scene.sightings if mark(one) not in taken]
    return [replace(fault, kind="slow-group") for fault in large]


def words(brief: Brief) -> tuple[str, str]:
    lead = brief.fault.lead
    place = f"rack {lead.rack}" if lead.rack else f"switch {lead.switch}" if lead.switch else ""
    size = " to ".join(dict.fromkeys(map(percent, lead.extremes or [lead.effect])))
    summary = (
        f"{brief.who}{f' of {place}' * bool(place)} {brief.verb} {size} slower than the "
        f"others in {brief.where}{brief.when}{brief.because(lead.before is not None)}."
    )
    if brief.fault.until is not None:
        return summary, f"Nothing: they have been like the others since {day(brief.fault.until)}."
    search = "a power event, a setting, a firmware or a batch of parts"
    if place:
        search = f"the cooling and power of {place}"
    elif brief.keys:
        search = f"their {brief.keys} first"
    return summary, f"Keep jobs off them, and look for one cause that they share: {search}."
