"""From the examinations of a machine's series to its findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from nodegauge.analysis.case import Case, departure
from nodegauge.analysis.detectors import detector
from nodegauge.analysis.detectors.odd_node import find_odd
from nodegauge.analysis.detectors.slow_node.across_series import pooled, strays
from nodegauge.analysis.diagnoses import Diagnosed, diagnose
from nodegauge.analysis.diagnoses.configuration import settings
from nodegauge.analysis.examine import until_replaced
from nodegauge.analysis.faults import Fault, Scene, Sighting, span
from nodegauge.analysis.grouping import Told, grouped, places_in
from nodegauge.analysis.observations.clues import Gauge
from nodegauge.analysis.observations.references import NEEDED_STRENGTH
from nodegauge.analysis.observations.results import DAY
from nodegauge.analysis.observations.series import JudgedSeries
from nodegauge.analysis.observations.standings import STANDINGS
from nodegauge.analysis.observations.states import State, read_states
from nodegauge.analysis.sampling import OF_NO_NODE, most_telling, with_latest_clues
from nodegauge.analysis.signals import Call, Detections, Signal, Surroundings
from nodegauge.analysis.wording import Brief, instant, relative
from nodegauge.model.diagnosis import DIAGNOSES, OddKey, SensorReading
from nodegauge.model.finding import Cause, Event, Evidence, Finding, Standing
from nodegauge.model.hostlist import natural_order
from nodegauge.model.kinds import KINDS

# Raise it when stored examinations, or what they say, would differ. Servers then judge again.
METHOD = 6
# An event this close before a finding's last good result may still be what began it.
EVENT_REACH = DAY
MOST_EVIDENCE = 50
# A change that spares at most this share of the nodes is the whole machine's.
SPARED = 0.1
# A part is named if it lost this share of the finding's loss.
TELLING = 1 / 3
# A part that lags its siblings in a test of each is at fault from this lag on, and this share of
# what the whole node lost.
LEAST_LAG, OF_THE_LOSS = 0.05, 0.75
DIAGNOSED_SERIES = 5
# For ordering: a finding without nodes weighs as so many, and a gain as this share of a loss.
WHOLE_MACHINE, GAIN_WEIGHT = 100, 0.1
_UNCONFIRMED = ("suspect-node", "slow-in-jobs")


@dataclass(frozen=True, slots=True)
class Conclusion:
    """`findings` and their `faults` come with those that still hold first, then by importance.

    `standings` are those of all `series`, whose position is in the column `series`.
    """

    machine: str
    findings: list[Finding]
    faults: list[Fault]
    series: list[JudgedSeries]
    standings: pl.DataFrame
    drains: dict[str, tuple[JudgedSeries, Call]]
    probed: list[tuple[float, float]]
    states: dict[str, State]


def conclude(
    machine: str,
    reports: Sequence[tuple[JudgedSeries, Detections]],
    events: Sequence[Event],
    setting: Surroundings,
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
        scene = Scene(sightings, needed, judged["node"].n_unique(), setting.policy.occasions)
        for kind in KINDS:
            scene.faults += detector(kind).gather(scene)
        return scene

    sightings = [Sighting(series, s) for series, report in reports for s in report.signals]
    scene = gathered(sightings)
    named = {
        node
        for fault in scene.faults
        if fault.until is None and not fault.lead.everywhere and fault.kind not in _UNCONFIRMED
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
    states = read_states(standings, setting.contexts, setting.replaced)
    chosen = set(most_telling([one.signal for one in more]))
    more = [
        with_latest_clues(one, every, standings, setting) if id(one.signal) in chosen else one
        for one in more
    ]
    if more := more + list(find_odd(every, states)):
        scene = gathered(sightings + more)

    told = _without_known([(fault, _diagnosis(fault)) for fault in scene.faults])
    told = grouped(told, places_in(standings)) if told[1:] else told
    found = [(_finding(machine, one, every, standings, events, drains), one[0]) for one in told]
    found.sort(key=lambda pair: (pair[0].until is not None, -pair[0].importance, pair[0].summary))
    findings, faults = [pair[0] for pair in found], [pair[1] for pair in found]
    probed = [report.probed for _, report in reports if report.probed]
    return Conclusion(machine, findings, faults, every, standings, drains, probed, states)


def _diagnosis(fault: Fault) -> Diagnosed | None:
    if fault.kind == "odd-node":
        return diagnose([Case(fault.kind, fault.lead.clues)])
    if fault.kind in OF_NO_NODE or (fault.kind == "suspect-node" and fault.nodes[1:]):
        return None
    losses = [one for one in fault.sightings[:DIAGNOSED_SERIES] if one.signal.effect < 0]
    return diagnose(
        [
            Case(s.kind, s.clues, s.causes, one.series.resource, -math.expm1(s.effect))
            for one in losses * (fault.lead.effect < 0)
            for s in [one.signal]
        ]
    )


def _without_known(told: list[Told]) -> list[Told]:
    """A node is not odd as well, for what already explains why it is slow."""
    known = {
        (node, found.name)
        for fault, found in told
        if found and fault.until is None and fault.kind != "odd-node"
        for node in fault.nodes
    }
    return [
        (replace(fault, nodes=nodes), found)
        for fault, found in told
        for odd in [fault.kind == "odd-node"]
        for nodes in [[n for n in fault.nodes if not (odd and found and (n, found.name) in known)]]
        if nodes or not odd
    ]


def standing_drains(
    reports: Sequence[tuple[JudgedSeries, Detections]], setting: Surroundings
) -> dict[str, tuple[JudgedSeries, Call]]:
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


def _of_call(series: JudgedSeries, call: Call) -> Sighting:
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
    told: Told,
    every: Sequence[JudgedSeries],
    standings: pl.DataFrame,
    events: Sequence[Event],
    drains: Mapping[str, object],
) -> Finding:
    fault, found = told
    nodes, lead = sorted(fault.nodes, key=natural_order), fault.lead
    shown: dict[tuple[str, ...], Sighting] = {}
    for one in fault.sightings * (fault.kind != "odd-node"):
        shown.setdefault(one.series.key, one)
    if fault.kind == "change" and lead.everywhere:
        showing = [at for at, series in enumerate(every) if series.key in shown]
        measured = set(standings.filter("judged", pl.col("series").is_in(showing))["node"])
        nodes = [] if len(measured - set(nodes)) <= SPARED * len(measured) else nodes
    normal = []
    if fault.kind == "slow-node":
        tested = standings["series"].filter(standings["judged"] & (standings["node"] == nodes[0]))
        normal = [every[at] for at in tested if every[at].key not in shown]
    telling = (s.signal for s in fault.sightings if s.signal.effect <= TELLING * lead.effect)
    parts = sorted({signal.part for signal in telling} - {""}, key=natural_order)
    whole = not lead.part and lead.strength > 0 and lead.against == "peers"
    if nodes[1:] or whole or len(parts) >= max(2, *(s.signal.of_parts for s in fault.sightings)):
        parts = []
    if not parts and fault.kind in ("slow-node", "suspect-node") and not nodes[1:]:
        parts = _narrowed(fault, every, standings)
    causes = _causes(fault, events)
    clues = found.case.clues if found else lead.clues
    if found and found.name == "configuration":
        keys = {cause.key for cause in causes}
        named = (one for one in settings(found.case) if one.key not in keys)
        causes = [*(Cause(one.key, one.other or None, one.value) for one in named), *causes]
    brief = Brief(
        machine, fault, nodes, parts, causes, normal, len(nodes) == 1 and nodes[0] in drains
    )
    summary, advice = _words(brief, found)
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
        sensors=[SensorReading(*g.name, g.value, g.peers, g.past) for g in clues.gauges],
        diagnosis=found.name if found else None,
        proof=found.proof if found else [],
        checked=[*dict.fromkeys(g.name[1] for g in clues.gauges if _is_normal(g)), *clues.normal],
        differences=[OddKey(one.key, one.value, one.usual, one.past) for one in clues.facts],
        to_split=lead.members if fault.kind == "slow-in-jobs" else [],
    )


def _is_normal(gauge: Gauge) -> bool:
    return (gauge.peers is not None or gauge.past is not None) and not departure(gauge)


def _words(brief: Brief, found: Diagnosed | None) -> tuple[str, str]:
    fault, words = brief.fault, detector(brief.fault.kind).words
    # The detector's own words name a setting that differs, and say what to do about it.
    if not found or (found.name == "configuration" and fault.kind != "odd-node"):
        return words(brief)
    rest = [cause for cause in brief.causes if f"{cause.key} " not in " ".join(found.proof)]
    summary, advice = words(replace(brief, causes=rest))
    if fault.kind != "odd-node":
        summary += f" {DIAGNOSES[found.name].capitalize()}: {'; '.join(found.proof)}."
    if fault.kind in ("slow-node", "slow-nic"):
        return summary, brief.remedy(found.repair)
    if fault.until is not None:
        return summary, advice
    place = f"rack {fault.lead.rack}" if fault.lead.rack else ""
    first = f"Look at {place} as a whole, and " * bool(place)
    first = "Test it again, and " if fault.kind == "suspect-node" else first
    advice = f"{first}{found.repair}."
    return summary, advice[0].upper() + advice[1:]


def _narrowed(fault: Fault, every: Sequence[JudgedSeries], standings: pl.DataFrame) -> list[str]:
    """The part that a retest of each socket or device found behind its siblings."""
    resources = {one.series.resource for one in fault.sightings}
    lag = max(LEAST_LAG, -OF_THE_LOSS * fault.lead.effect)
    rows = standings.filter((standings["node"] == fault.nodes[0]) & (standings["weak_lag"] < -lag))
    since, until = span(fault)
    parts = {
        part
        for at, part, time in rows["series", "weak_part", "measured"].iter_rows()
        if every[at].resource in resources and since <= (time or since) < until
    }
    return list(parts) if len(parts) == 1 else []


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
