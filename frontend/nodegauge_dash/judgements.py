"""How a finding is named, coloured and listed."""

from collections.abc import Mapping, Sequence

from dash import dcc, html

from nodegauge.model import hostlist
from nodegauge.model.diagnosis import DIAGNOSES
from nodegauge.model.finding import Assessment, Cause, MarkedFinding
from nodegauge.model.kinds import KINDS
from nodegauge.model.plurals import counted
from nodegauge.model.repair import REPAIR_STATES
from nodegauge_dash import blocks, diagnoses, words
from nodegauge_dash.blocks import Tone
from nodegauge_dash.figures.chart import CACHE, TAIL, WORSE
from nodegauge_dash.figures.timelines import Spell
from nodegauge_dash.page import Block
from nodegauge_dash.visit import Visit

_TONES: dict[int, Tone] = {5: "bad", 4: "bad", 3: "warn", 2: "warn", 1: "plain"}  # by urgency
# The kinds that accuse single nodes.
OF_NODES = tuple(kind for kind, its in KINDS.items() if its.of_one_node)
VERDICT_TONES: dict[str, Tone] = {
    "drain": "bad",
    "watch": "warn",
    "unknown": "plain",
    "good": "good",
}
VERDICT_WORDS = {"drain": "to drain", "watch": "to watch", "unknown": "unknown", "good": "good"}


def kind_name(finding: MarkedFinding) -> str:
    return KINDS[finding.kind].label


def tone(finding: MarkedFinding) -> Tone:
    if finding.until or finding.muted or finding.withdrawn:
        return "plain"
    gain = finding.kind == "change" and finding.effect > 0
    return "info" if gain else _TONES[KINDS[finding.kind].urgency]


def tally(counts: Mapping[str, int]) -> str:
    """`2 to drain, 380 good`."""
    return ", ".join(f"{counts[k]:,} {word}" for k, word in VERDICT_WORDS.items() if counts.get(k))


def subject(finding: MarkedFinding) -> str:
    if finding.switch and finding.kind == "slow-switch":
        return finding.switch
    if len(finding.nodes) > 3:
        return counted(len(finding.nodes), "node") + f" in rack {finding.rack}" * bool(finding.rack)
    return hostlist.compress(finding.nodes) or "whole machine"


def period(finding: MarkedFinding) -> str:
    if finding.since and finding.until:
        length = words.span((finding.until - finding.since).total_seconds())
        return f"{words.moment(finding.since)}, for {length}"
    return f"since {words.day(finding.since)}" if finding.since else "undated"


def assessment(visit: Visit, machine: str) -> Assessment:
    found = visit.items(Assessment, "/assessments", machine=machine)
    return found[0] if found else Assessment(machine, "too-little-data", "", 0, 0, 0)


def spells(findings: Sequence[MarkedFinding]) -> list[Spell]:
    colours = {"contention": TAIL, "change": TAIL, "page-conflicts": CACHE}
    return [
        Spell(f.since, f.until, colours.get(f.kind, WORSE), kind_name(f))
        for f in findings
        if f.since
    ]


def cause_text(cause: Cause) -> str:
    if cause.before is None:
        return f"{cause.key}: {cause.after}"
    return f"{cause.key} {cause.before} → {cause.after or 'none'}"


def kind_badge(finding: MarkedFinding) -> Block:
    return blocks.badge(kind_name(finding), tone(finding))


def states(finding: MarkedFinding) -> list[Block]:
    ended = "withdrawn" if finding.withdrawn else "ended" * bool(finding.until)
    step = REPAIR_STATES[finding.repair] * (finding.repair != "open")
    step_tone: Tone = "good" if finding.repair == "closed" else "info"
    plain = [blocks.badge(name) for name in (ended, "muted" * finding.muted) if name]
    return [*plain, *[blocks.badge(step, step_tone)] * bool(step)]


def listed(
    visit: Visit,
    findings: Sequence[MarkedFinding],
    chosen: MarkedFinding | None = None,
    by_diagnosis: bool = False,
) -> Block:
    """Each finding as a link to its evidence. The findings page keeps its filters."""
    several = len({finding.machine for finding in findings}) > 1

    def entry(finding: MarkedFinding) -> Block:
        head = blocks.row(
            kind_badge(finding),
            None if by_diagnosis else diagnoses.badge(finding.diagnosis),
            html.Strong(words.shortened(subject(finding), 60)),
            blocks.muted(finding.machine) if several else None,
            *states(finding),
            html.Span(words.signed(finding.effect), className="effect") if finding.effect else None,
        )
        address = visit.here(id=finding.id) if chosen else visit.to("/findings", id=finding.id)
        return dcc.Link(
            [head, blocks.muted(words.shortened(finding.summary, 260))],
            href=address,
            className="finding chosen" if chosen and chosen.id == finding.id else "finding",
        )

    entries = [entry(finding) for finding in findings]
    if by_diagnosis and any(finding.diagnosis for finding in findings):
        entries = []
        names = dict.fromkeys(finding.diagnosis for finding in findings)
        for name in sorted(names, key=lambda name: name is None):
            own = [finding for finding in findings if finding.diagnosis == name]
            title = DIAGNOSES[name].capitalize() if name else "No diagnosis"
            entries += [html.H3(title), *map(entry, own)]
    return html.Div(entries, className="findings")
