"""From the examinations of a machine's series to its findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from nodegauge.analysis.detectors import detector
from nodegauge.analysis.detectors.slow_node.across_series import pooled, strays
from nodegauge.analysis.examine import until_replaced
from nodegauge.analysis.faults import Fault, Scene, Sighting
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.observations.results import DAY
from nodegauge.analysis.observations.series import Series
from nodegauge.analysis.observations.standings import STANDINGS
from nodegauge.analysis.signals import Call, Report, Setting, Signal
from nodegauge.analysis.wording import Brief, instant, relative
from nodegauge.model.finding import Cause, Event, Evidence, Finding, Standing
from nodegauge.model.hostlist import natural_order
from nodegauge.model.kinds import KINDS

# Raise it when stored examinations, or what they say, would differ. Servers then judge again.
METHOD = 2
# An event this close before a finding's last good result may still be what began it.
EVENT_REACH = DAY
MOST_EVIDENCE = 50
# A change that spares at most this share of the nodes is the whole machine's.
SPARED = 0.1
# A part is named if it lost this share of the finding's loss.
TELLING = 1 / 3
# For ordering: a finding without nodes weighs as so many, and a gain as this share of a loss.
WHOLE_MACHINE, GAIN_WEIGHT = 100, 0.1


@dataclass(frozen=True, slots=True)
class Conclusion:
    """`findings` and their `faults` come with those that still hold first, then by importance.

    `standings` are those of all `series`, whose position is in the column `series`.
    """

    machine: str
    findings: list[Finding]
    faults: list[Fault]
    series: list[Series]
    standings: pl.DataFrame
    drains: dict[str, tuple[Series, Call]]
    probed: list[tuple[float, float]]


def conclude(
    machine: str,
    reports: Sequence[tuple[Series, Report]],
    events: Sequence[Event],
    setting: Setting,
) -> Conclusion:
    reports = sorted(reports, key=lambda pair: pair[0].key)
    every = [series for series, _ in reports]
    frames = [report.standings for _, report in reports]
    index = pl.Series("series", range(len(every)), pl.Int64)
    heights = pl.Series([frame.height for frame in frames], dtype=pl.Int64)
    standings = pl.concat([STANDINGS.to_frame(), *frames], rechunk=True).with_columns(
        pl.select(pl.lit(index).repeat_by(heights).explode().drop_nulls()).to_series()
    )
    judged = standings.filter("judged")
    # Every further metric is a further chance of a false accusation.
    chances = len({every[at].key[:2] for at in judged["series"].unique()})
    needed = NEEDED_STRENGTH + math.log(max(chances, 1))
    drains = standing_drains(reports, setting)

    def gathered(sightings: list[Sighting]) -> Scene:
        scene = Scene(sightings, needed, judged["node"].n_unique())
        for kind in KINDS:
            scene.faults += detector(kind).gather(scene)
        return scene

    sightings = [Sighting(series, s) for series, report in reports for s in report.signals]
    scene = gathered(sightings)
    named = {
        node
        for fault in scene.faults
        if fault.until is None and not fault.lead.everywhere and fault.kind != "suspect-node"
        for node in fault.nodes
    }
    more = [
        *pooled(every, standings, needed, named),
        *strays(every, standings, setting.policy.spacing),
    ]
    more = [
        Sighting(one.series, kept)
        for one in more
        if (kept := until_replaced(one.signal, setting.replaced))
    ]
    accused = scene.accused("slow-node", "slow-nic")
    more += [_of_call(*drain) for node, drain in drains.items() if node not in accused]
    if more:
        scene = gathered(sightings + more)

    found = [(_finding(machine, f, every, judged, events, drains), f) for f in scene.faults]
    found.sort(key=lambda pair: (pair[0].until is not None, -pair[0].importance, pair[0].summary))
    findings, faults = [pair[0] for pair in found], [pair[1] for pair in found]
    probed = [report.probed for _, report in reports if report.probed]
    return Conclusion(machine, findings, faults, every, standings, drains, probed)


def standing_drains(
    reports: Sequence[tuple[Series, Report]], setting: Setting
) -> dict[str, tuple[Series, Call]]:
    """Each node's largest drain that no replacement, and no repair in any series, came after."""
    calls = [(series, call) for series, report in reports for call in report.calls]
    ends = {node: max(times) for node, times in setting.replaced.items()}
    for _, call in calls:
        if call.state == "repaired":
            ends[call.node] = max(ends.get(call.node, 0), call.time)
    return {
        call.node: (series, call)
        for series, call in sorted(calls, key=lambda pair: -pair[1].effect)
        if call.state == "drain" and call.time >= ends.get(call.node, 0)
    }


def _of_call(series: Series, call: Call) -> Sighting:
    """A drain always has a finding, also where hindsight sees only a part of something larger."""
    signal = Signal(
        "slow-nic" if call.paired else "slow-node",
        [call.node],
        call.effect,
        call.since,
        occasions=call.occasions,
        peers=call.peers,
    )
    return Sighting(series, signal)


def _finding(
    machine: str,
    fault: Fault,
    every: Sequence[Series],
    judged: pl.DataFrame,
    events: Sequence[Event],
    drains: Mapping[str, object],
) -> Finding:
    nodes, lead = sorted(fault.nodes, key=natural_order), fault.lead
    shown: dict[tuple[str, ...], Sighting] = {}
    for one in fault.sightings:
        shown.setdefault(one.series.key, one)
    if fault.kind == "change" and lead.everywhere:
        showing = [at for at, series in enumerate(every) if series.key in shown]
        measured = set(judged.filter(pl.col("series").is_in(showing))["node"])
        nodes = [] if len(measured - set(nodes)) <= SPARED * len(measured) else nodes
    normal = []
    if fault.kind == "slow-node":
        tested = judged["series"].filter(judged["node"] == nodes[0])
        normal = [every[at] for at in tested if every[at].key not in shown]
    telling = (s.signal for s in fault.sightings if s.signal.effect <= TELLING * lead.effect)
    parts = sorted({signal.part for signal in telling} - {""}, key=natural_order)
    whole = not lead.part and lead.strength > 0 and lead.against == "peers"
    if nodes[1:] or whole or len(parts) >= max(2, *(s.signal.of_parts for s in fault.sightings)):
        parts = []
    causes = _causes(fault, events)
    brief = Brief(
        machine, fault, nodes, parts, causes, normal, len(nodes) == 1 and nodes[0] in drains
    )
    summary, advice = detector(fault.kind).words(brief)
    weight = abs(lead.effect) * math.sqrt(len(nodes) or WHOLE_MACHINE)
    weight *= GAIN_WEIGHT if lead.effect > 0 else 1
    return Finding(
        kind=fault.kind,
        machine=machine,
        nodes=nodes,
        switch=lead.switch,
        since=instant(fault.since),
        until=instant(fault.until),
        effect=relative(lead.effect),
        summary=summary,
        advice=advice,
        causes=causes,
        evidence=[
            Evidence(s.benchmark, s.metric, s.tags, relative(one.signal.effect), s.unit)
            for one in list(shown.values())[:MOST_EVIDENCE]
            for s in [one.series]
        ],
        parts=parts,
        importance=round(KINDS[fault.kind].urgency + weight / (1 + weight), 4),
        origin=next((one.series.origin for one in fault.sightings if one.series.origin), None),
        rack=lead.rack,
        sensors=next((one.signal.sensors for one in fault.sightings if one.signal.sensors), []),
    )


def _causes(fault: Fault, events: Sequence[Event]) -> list[Cause]:
    # A weak signal is dated loosely, so its causes count only if the leading one has none.
    causes = next((one.signal.causes for one in fault.sightings if one.signal.causes), [])
    if fault.kind == "change" and not fault.lead.causes:
        near = [one.signal for one in fault.sightings if one.signal.since == fault.since]
        causes = next((signal.causes for signal in near if signal.causes), causes)
    if fault.since is None or fault.lead.before is None or fault.kind == "page-conflicts":
        return causes
    start, end = min(fault.lead.before, fault.since) - EVENT_REACH, fault.lead.since or fault.since
    return causes + [
        Cause("event", None, event.note or event.kind)
        for event in sorted(events, key=lambda event: (event.time, event.note))
        if start <= event.time.timestamp() <= end
        if not event.nodes or not set(event.nodes).isdisjoint(fault.nodes)
    ]


def worst_standings(conclusion: Conclusion) -> list[Standing]:
    """Worst for each series' tolerance, so that a noisy series does not colour every node."""
    judged = conclusion.standings.filter("judged").drop_nulls("deviation")
    worst = judged.sort(pl.col("deviation") / pl.col("tolerance"), "series")
    worst = worst.unique("node", keep="first").sort("node")
    return [
        Standing(node, s.benchmark, s.metric, s.unit, s.tags, relative(deviation), instant(time))
        for node, at, deviation, time in worst["node", "series", "deviation", "time"].iter_rows()
        for s in [conclusion.series[at]]
    ]
