"""Changes: a class, a group of its nodes, or a probe moves to a new level.

`fleet` follows the level that nodes share, `groups` finds those that stepped together, and
`probes` reads a series that is of no single node.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from nodegauge.analysis.detectors.change.groups import ROLLOUT
from nodegauge.analysis.faults import (
    Fault,
    Scene,
    Sighting,
    alike,
    joined,
    mostly_same_nodes,
    span,
)
from nodegauge.analysis.observations.results import DAY
from nodegauge.analysis.signals import Signal
from nodegauge.analysis.wording import Brief, day

# A change's date may be off by so many of the gaps between results, up to this time.
SLACK_GAPS, MOST_SLACK = 1.5, 3 * DAY
# A change that takes longer than this is a drift. A step within it is a change of its own if the
# drift takes so many times as long.
DRIFT, DRIFT_RATIO = 14 * DAY, 4
# A change is undone once later ones leave less than this share of it.
UNDONE = 0.3
# For the words: one that takes longer is gradual, and after a longer pause its day is not known.
GRADUAL, PAUSE = 1.5 * DAY, 7 * DAY


def _window(change: Signal) -> tuple[float, float]:
    since = change.since or 0
    before = change.before or since
    slack = max(min(SLACK_GAPS * (since - before), MOST_SLACK), change.doubt)
    return before - slack, (change.through or since) + slack


def _same(a: Signal, b: Signal) -> bool:
    if a.everywhere != b.everywhere or not (a.everywhere or mostly_same_nodes(a, b)):
        return False
    (a_start, a_end), (b_start, b_end) = _window(a), _window(b)
    keys = [{cause.key for cause in signal.causes} for signal in (a, b)]
    if all(keys) and keys[0].isdisjoint(keys[1]):
        return False
    if keys[0] and a.causes == b.causes:
        a_start, a_end = a_start - ROLLOUT, a_end + ROLLOUT
    shorter, longer = sorted([a_end - a_start, b_end - b_start])
    drifting = max((s.through or 0) - (s.since or 0) for s in (a, b)) > DRIFT
    return (
        a_start <= b_end and b_start <= a_end and not (drifting and longer > DRIFT_RATIO * shorter)
    )


def _undone(change: Signal, later: Sequence[Sighting]) -> float | None:
    """When later changes of the same nodes brought the old level back."""
    total = change.effect
    for signal in (one.signal for one in later):
        same = change.everywhere or mostly_same_nodes(change, signal)
        if signal.everywhere == change.everywhere and same:
            total += signal.effect
            if total / change.effect < UNDONE:
                return signal.since
    return None


def gather(scene: Scene) -> list[Fault]:
    of_series = defaultdict(list)
    for one in sorted(scene.of("change"), key=lambda one: span(one.signal)):
        of_series[one.series.key, one.signal.node_class].append(one)
    ended = [
        replace(one, signal=replace(one.signal, until=_undone(one.signal, history[at + 1 :])))
        for history in of_series.values()
        for at, one in enumerate(history)
    ]
    faults = []
    for group in alike(ended, _same):
        lead = group[0].signal
        nodes = {name for one in group for name in one.signal.nodes}
        fault = joined("change", group, list(nodes) if lead.everywhere else lead.nodes)
        faults.append(replace(fault, since=lead.since))
    return faults


def words(brief: Brief) -> tuple[str, str]:
    fault, lead = brief.fault, brief.fault.lead
    since, through = fault.since or 0, lead.through or 0
    when = f"on {day(since)}"
    if through - since > GRADUAL:
        when = f"gradually from {day(since)} to {day(through)}"
    elif lead.before and since - lead.before > PAUSE:
        when = f"between {day(lead.before)} and {day(since)}"
    summary = (
        f"{brief.who if brief.nodes else brief.machine} became {brief.size} "
        f"{'slower' if lead.effect < 0 else 'faster'} in {brief.where} {when}{brief.because(True)}."
    )
    if fault.until:
        return summary, f"Nothing: it was undone on {day(fault.until)}."
    if all(one.signal.effect > 0 for one in fault.sightings):
        return summary, "Nothing to repair. The new level is the baseline from here on."
    if brief.keys:
        return (
            summary,
            f"Undo the change of {brief.keys} on a few nodes and test them, to confirm it.",
        )
    return summary, "Ask what was changed then (software, firmware, cooling), and record the event."
