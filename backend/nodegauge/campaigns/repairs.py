"""A repair's life: what people may say of it, and how a test closes it or sends it back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from nodegauge.model.band import Band, RetestResult
from nodegauge.model.errors import Refused
from nodegauge.model.finding import Finding
from nodegauge.model.kinds import KINDS
from nodegauge.model.repair import REPAIR_STATES, UNDER_WAY, Marks, RepairState
from nodegauge.model.times import EARLIEST, time_text
from nodegauge.model.units import for_people
from nodegauge.model.verdict import Verdict

Entry = tuple[str, str | None]  # for the audit log: an action and its detail


@dataclass(frozen=True, slots=True)
class NodeTest:
    """A node's latest results in the series that showed its fault, against its bands."""

    time: datetime
    passed: bool
    text: str


@dataclass(frozen=True, slots=True)
class RepairedNode:
    """What is known of a node since its repair was done."""

    has_band: bool  # else only the end of its finding can show that it is well
    test: NodeTest | None
    accused: bool  # by another open finding of its own, or a verdict of drain
    untested_hardware: bool


def moved(marks: Marks, state: RepairState, measured_at: datetime | None, now: datetime) -> Marks:
    """`measured_at` is the latest result of the finding's nodes: only a later one is a test."""
    if state == marks.state:
        return marks
    if state == "closed":
        raise Refused("only a passed test closes a repair; set it to awaiting-test")
    if state in UNDER_WAY:
        # `acknowledged` stays as it is, since it makes a class's lower level its reference.
        return replace(marks, repair=state, repair_since=now, tested_until=measured_at)
    return replace(marks, acknowledged=state == "acknowledged", repair=None, repair_since=now)


def entries(before: Marks, after: Marks) -> Iterator[Entry]:
    """What the audit log is told of a change. A new note is told apart, since it may repeat."""
    if after.state != before.state:
        yield "reopened" if after.state == "open" else REPAIR_STATES[after.state], None
    elif after.acknowledged != before.acknowledged:
        yield "acknowledged" if after.acknowledged else "no longer acknowledged", None
    for name in ("owner", "ticket"):
        if (value := getattr(after, name)) != getattr(before, name):
            yield name if value else f"{name} removed", value
    if after.muted_until != before.muted_until:
        until = after.muted_until
        yield (
            ("muted", f"until {time_text(until.replace(microsecond=0))}")
            if until
            else (
                "unmuted",
                None,
            )
        )
    if before.note and not after.note:
        yield "note taken off", None


def follow(
    finding: Finding, holds: bool, marks: Marks, nodes: Mapping[str, RepairedNode], now: datetime
) -> tuple[Marks, Entry] | None:
    """What results make of a repair. A finding `holds` until it ends or is withdrawn."""
    if marks.repair == "closed" and holds:
        again = replace(marks, repair=None, acknowledged=False, repair_since=now)
        return again, ("reopened", f"The fault is back: {finding.anonymous().summary}")
    if marks.repair != "awaiting-test":
        return None
    tests = {name: node.test for name, node in nodes.items() if node.test}
    for name, test in tests.items():
        # An older one may have waited in a spool while the node was being repaired.
        if not test.passed and test.time > (marks.repair_since or EARLIEST):
            back = replace(marks, repair="in-repair", repair_since=now)
            return back, ("failed its test", f"{name}: {test.text}. It is in repair again.")
    if holds or not all(map(_is_well, nodes.values())):
        return None
    proof = "Later results no longer show the fault."
    if tests:
        name, test = max(tests.items(), key=lambda pair: pair[1].time)
        proof = f"{name}: {test.text}." + " The other nodes passed too." * (len(tests) > 1)
    return replace(marks, repair="closed", repair_since=now), (REPAIR_STATES["closed"], proof)


def _is_well(node: RepairedNode) -> bool:
    passed = node.test.passed if node.test else not node.has_band
    return passed and not node.accused and not node.untested_hardware


def against_bands(readings: Iterable[RetestResult], bands: Sequence[Band]) -> NodeTest | None:
    """The latest reading outside its band, or else the latest that has a band."""
    tests = []
    for reading in readings:
        names = reading.benchmark, reading.metric, reading.unit, reading.tags
        for band in bands:
            if names == (band.benchmark, band.metric, band.unit, band.tags):
                sign = 1 if band.better == "higher" else -1
                text = (
                    f"{for_people(reading.value, band.unit)} in {band.benchmark} {band.metric}, "
                    f"where {for_people(band.limit, band.unit)} passes"
                )
                tests.append(
                    NodeTest(reading.time, sign * reading.value >= sign * band.limit, text)
                )
    return max(tests, key=lambda test: (not test.passed, test.time), default=None)


def bands_to_pass(finding: Finding, bands: Iterable[Band]) -> list[Band]:
    """Those of the series that showed the fault."""
    shown_in = {(one.benchmark, one.metric) for one in finding.evidence}
    return [one for one in bands if (one.benchmark, one.metric) in shown_in]


def accused(verdicts: Mapping[str, Verdict], findings: Iterable[Finding]) -> set[str]:
    """By a verdict of drain, or by an open finding of the node's own."""
    own = {node for one in findings if KINDS[one.kind].of_one_node for node in one.nodes}
    return own | {name for name, one in verdicts.items() if one.verdict == "drain"}


def has_untested_hardware(verdict: Verdict | None, replaced_at: datetime | None) -> bool:
    measured_at = verdict.measured_at if verdict else None
    return (measured_at or EARLIEST) < (replaced_at or EARLIEST)
