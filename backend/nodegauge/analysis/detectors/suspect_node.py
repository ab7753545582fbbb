"""Suspects: the latest occasion is outside the node's band, and nothing confirms it yet."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from nodegauge.analysis.class_view import ClassView
from nodegauge.analysis.detectors.slow_node.episodes import Episodes
from nodegauge.analysis.faults import Fault, Scene, joined, largest_first
from nodegauge.analysis.numerics.robust import MEDIAN_ERROR, Floats, Mask
from nodegauge.analysis.observations.panel import Panel
from nodegauge.analysis.observations.references import FEWEST_ALONE, FEWEST_EARLIER
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief, day

# One occasion is worth a second test if it is so many scatters, and this much, below the node's
# own level; or without a past, beyond its class's spread and this far behind.
SUSPECT_SDS, SUSPECT_DROP, SUSPECT_GAP = 5.0, 0.025, 0.05
# More suspects than this, and than this share of the nodes, have one reason between them.
MOST_SUSPECTS, MOST_SHARE = 20, 0.05
# A disturbed run rarely loses this much, in log speed. Such a suspect is not lost among the many.
GROSS = 0.29


@dataclass(frozen=True, slots=True)
class Bands:
    """Per unit: the level to expect, the least that is normal, and whether by its own past."""

    expected: Floats
    lowest: Floats
    from_past: Mask


def find_bands(judge: Episodes) -> Bands:
    panel, known = judge.panel, judge.references
    last = panel.bounds[1:] - 1
    sound = (panel.counts > FEWEST_EARLIER) & ~known.slow[last]
    from_past = ((known.support[last] > 0) | sound) & panel.dated
    # A level that has lasted without being a fault is the one to expect.
    stretch = np.searchsorted(panel.edges, last, "right") - 1
    lasted = np.where(known.slow[last], np.inf, panel.stretch_levels[stretch])
    own = np.minimum(known.level[last], lasted)
    sd = np.hypot(panel.unit_sd * np.sqrt(1 + MEDIAN_ERROR**2 / panel.counts), known.wander)
    by_past = own - np.maximum(SUSPECT_DROP + panel.rounding, SUSPECT_SDS * sd)
    centre = known.peers.centre if known.peers else np.nan
    by_class = centre - np.maximum(known.peer_limit(panel.sd, 1), SUSPECT_GAP + panel.rounding)
    # However much levels wander, a node must not fall out of its class unnoticed.
    fallen = own - np.maximum(SUSPECT_GAP + panel.rounding, SUSPECT_SDS * panel.unit_sd)
    by_past = np.fmax(by_past, np.minimum(by_class, fallen))
    return Bands(
        np.where(from_past, own, centre), np.where(from_past, by_past, by_class), from_past
    )


def find(view: ClassView) -> list[Signal]:
    panel, judge, bands = view.panel, view.judge, find_bands(view.judge)
    latest = panel.own[panel.bounds[1:] - 1] if panel.dated else panel.levels
    # Many undated results that are all a little low have had their second test.
    undecided = (panel.counts <= FEWEST_ALONE) | panel.dated
    signals = []
    for unit in np.flatnonzero((latest < bands.lowest) & undecided).tolist():
        low, end = int(panel.bounds[unit]), int(panel.bounds[unit + 1])
        start, expected = end - 1, float(bands.expected[unit])
        while start > low and panel.own[start - 1] < (expected + latest[unit]) / 2:
            start -= 1
        effect = float(latest[unit]) - expected
        signal = judge.signal(start, end, effect, expected, int(bands.from_past[unit]), 0)
        signals.append(replace(signal, kind="suspect-node", reference=None))
    return _unless_retested(signals, view.whole) if view.has_conflicts else signals


def _unless_retested(suspects: list[Signal], whole: Panel) -> list[Signal]:
    """Among fresh results a node's last may be weeks old. Keep those that are its latest of all."""
    names = whole.rows.runs.names.nodes
    times = whole.time[whole.bounds[1:] - 1].tolist()
    latest = {names[node]: time for node, time in zip(whole.nodes.tolist(), times, strict=True)}
    return [s for s in suspects if s.through is None or s.through >= latest[s.nodes[0]]]


def gather(scene: Scene) -> list[Fault]:
    accused = scene.accused("slow-node", "noisy-node")
    rebooting = scene.accused("page-conflicts")
    at = defaultdict(list)
    for one in largest_first(scene.of("suspect-node")):
        node = one.signal.nodes[0]
        if node not in accused and not (one.series.in_cache_mode and node in rebooting):
            at[node].append(one)
    most = max(MOST_SUSPECTS, MOST_SHARE * scene.fleet)
    apart = set(at)
    if len(at) > most:
        gross = {node for node, group in at.items() if group[0].signal.effect < -GROSS}
        apart = gross if len(gross) <= MOST_SUSPECTS else set()
    faults = [joined("suspect-node", group, [node]) for node, group in at.items() if node in apart]
    if rest := [node for node in at if node not in apart]:
        together = largest_first(one for node in rest for one in at[node])
        faults.append(joined("suspect-node", together, rest))
    return faults


def words(brief: Brief) -> tuple[str, str]:
    lead = brief.fault.lead
    if len(brief.nodes) > 1:
        return (
            f"The latest results of {brief.who} are up to {brief.size} too slow in {brief.where}.",
            "Test them again. So many at once suggests one disturbance, or an update under way.",
        )
    date = f", on {day(lead.through)}," if lead.through else ""
    what = "0" if lead.void else f"{brief.size} slower than {brief.against}"
    return (
        f"The latest result of {brief.who}{date} is {what} in {brief.where}, and is not confirmed"
        f"{brief.because(lead.before is not None)}.",
        "Test it again before acting: about one run in a hundred is simply disturbed.",
    )
