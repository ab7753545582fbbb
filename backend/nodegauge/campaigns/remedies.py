"""Closing the loop: which nodes to drain, reboot and resume, given verdicts and findings.

These rules can take nodes out of service, so each doubt is settled by doing nothing.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from nodegauge.model.campaign import Remedy, RemedyKind, RemedyState, SchedulerNode
from nodegauge.model.campaign_spec import RemedySettings
from nodegauge.model.finding import Finding
from nodegauge.model.kinds import KINDS
from nodegauge.model.times import EARLIEST
from nodegauge.model.verdict import Policy, Verdict

_DOUBTS = ("suspect-node", *(kind for kind, its in KINDS.items() if its.remedy == "drain"))
_CALLED_OFF = "the {} is no longer called for"
_ACTIONS = {"releasing": "resume requested", "overridden": "{} let go", "closed": "{} closed"}
# A reboot that did not help for a day will not help the second time either.
REBOOT_PAUSE = timedelta(days=1)
# PBS keeps 79 characters of a node's comment.
_REASON_CHARACTERS = 79


@dataclass(frozen=True, slots=True)
class OpenFinding:
    id: str
    finding: Finding
    muted: bool = False


@dataclass(frozen=True, slots=True)
class Change:
    """A new state for a remedy, or with no `remedy` yet a new one. `note` tells the audit log."""

    remedy: Remedy | None
    node: str
    finding: str
    kind: RemedyKind
    reason: str
    state: RemedyState
    note: str

    @property
    def action(self) -> str:
        """In the audit log's words."""
        return _ACTIONS.get(self.state, f"{{}} {self.state}").format(self.kind)

    def applied_to(self, remedy: Remedy, now: datetime) -> Remedy:
        reason = self.reason or remedy.reason
        return replace(remedy, state=self.state, note=self.note, reason=reason, changed_at=now)


@dataclass(frozen=True, slots=True)
class MachineState:
    """What is known of a machine, whichever campaign is asking."""

    nodes: Mapping[str, SchedulerNode]
    findings: Sequence[OpenFinding]
    remedies: Sequence[Remedy]  # oldest first
    permitted: frozenset[str]  # the kinds of remedy that an agent's config allows
    passed_at: Mapping[str, datetime]  # a node's latest test, if it passed and has been judged
    verdicts: Mapping[str, Verdict]
    policy: Policy
    repaired: Sequence[Finding] = ()  # those whose repair waits for its test

    def calls_for(self, kind: RemedyKind, node: str) -> bool:
        """A finding is never enough for a drain."""
        return kind != "drain" or (node in self.verdicts and self.verdicts[node].verdict == "drain")


def reason_for(finding: Finding, now: datetime) -> str:
    """What `sinfo -R` will show. It holds nothing that a shell or a scheduler would act on."""
    worst = min(finding.evidence, key=lambda evidence: evidence.effect, default=None)
    head = f"nodegauge: {finding.diagnosis or finding.kind}, {abs(finding.effect):.0%} worse"
    test = f" in {worst.benchmark} {worst.metric}" if worst else ""
    tail = f", confirmed {now:%Y-%m-%d}"
    room = _REASON_CHARACTERS - len(head) - len(tail)
    return head + re.sub(r"[^A-Za-z0-9 _.-]", "_", test)[:room].rstrip() + tail


def _moved(remedy: Remedy, state: RemedyState, note: str) -> Change:
    return Change(remedy, remedy.node, remedy.finding, remedy.kind, remedy.reason, state, note)


def is_ours(remedy: Remedy, node: SchedulerNode | None) -> bool:
    return node is not None and node.state == "drained" and node.reason == remedy.reason


def _follow_drain(remedy: Remedy, machine: MachineState, doubted: set[str]) -> Change | None:
    node = machine.nodes.get(remedy.node)
    if node is None or node.state == "down":
        return None  # away for repair, perhaps; who holds it shows when it is back
    if remedy.state == "overridden":
        # An agent's report may have been older than the drain that another agent made.
        return _moved(remedy, "held", "it bears our reason") if is_ours(remedy, node) else None
    if not is_ours(remedy, node):
        deed = "changed its reason" if node.state == "drained" else "resumed it"
        return _moved(remedy, "overridden", f"somebody else {deed}; it is theirs now")
    passed = machine.passed_at.get(remedy.node, EARLIEST) > remedy.changed_at
    if passed and remedy.node not in doubted:
        return _moved(remedy, "releasing", "it passed a test, and its finding has ended")
    return None


def follow_up(
    campaign_id: int, settings: RemedySettings, machine: MachineState, now: datetime
) -> Iterator[Change]:
    """What becomes of the remedies that this campaign has begun."""
    doubted = {n for f in machine.findings if f.finding.kind in _DOUBTS for n in f.finding.nodes}
    accused = {(f.id, n) for f in machine.findings if not f.muted for n in f.finding.nodes}
    for remedy in machine.remedies:
        if remedy.campaign_id != campaign_id:
            continue
        holds = (remedy.finding, remedy.node) in accused
        allowed = getattr(settings, remedy.kind) and not settings.dry_run
        allowed = allowed and machine.calls_for(remedy.kind, remedy.node)
        node, recent = machine.nodes.get(remedy.node), now - remedy.changed_at < REBOOT_PAUSE
        forgotten = remedy.state == "overridden" and not recent and not is_ours(remedy, node)
        if remedy.state == "requested" and is_ours(remedy, node):
            yield _moved(remedy, "held", "it bears our reason")
        elif remedy.state == "requested" and not (holds and allowed):
            # Not "closed": an agent may be draining it this moment, and then we take it back on.
            yield _moved(remedy, "overridden", _CALLED_OFF.format(remedy.kind))
        elif (remedy.state == "withheld" or forgotten) and not holds:
            yield _moved(remedy, "closed", "its finding has ended")
        elif remedy.kind == "reboot":
            if remedy.state == "held" and not (holds and recent):
                outcome = "remain after a day" if holds else "are gone"
                yield _moved(remedy, "closed", f"its page conflicts {outcome}")
        elif remedy.state in ("held", "overridden") and (
            change := _follow_drain(remedy, machine, doubted)
        ):
            yield change


def while_paused(changes: Iterable[Change]) -> Iterator[Change]:
    """A paused campaign only keeps track."""
    return (change for change in changes if change.state != "releasing")


def awaiting_test(remedies: Iterable[Remedy], findings: Iterable[OpenFinding]) -> list[Remedy]:
    """The drains whose finding has ended, so that a passed test would end them too."""
    still_open = {found.id for found in findings}
    held = (one for one in remedies if one.kind == "drain" and one.state == "held")
    return [one for one in held if one.finding not in still_open]


def held_drained(campaign_id: int, remedies: Iterable[Remedy]) -> list[str]:
    own = (one for one in remedies if one.campaign_id == campaign_id)
    return [one.node for one in own if one.kind == "drain" and _counts(one)]


def _obstacle(
    kind: RemedyKind, node: SchedulerNode, settings: RemedySettings, machine: MachineState, out: int
) -> str | None:
    most = settings.most_nodes(len(machine.nodes))
    if not node.takes_jobs:
        return f"it is {node.state} already"
    if out >= most:
        return (
            f"max_share allows {most} of the machine's {len(machine.nodes)} nodes "
            "to be out at one time"
        )
    if settings.dry_run:
        return "dry run"
    if kind not in machine.permitted:
        return f"the agent's config does not allow a {kind}"
    return None


def _counts(remedy: Remedy) -> bool:
    return remedy.state in ("requested", "held", "releasing")


def begin(
    campaign_id: int,
    settings: RemedySettings,
    chosen: set[str],
    machine: MachineState,
    now: datetime,
) -> Iterator[Change]:
    """Remedies for the findings on the `chosen` nodes, the worst first."""
    # What another campaign withheld is its own affair; what a person overrode binds them all.
    latest = {
        (remedy.finding, remedy.node): remedy
        for remedy in machine.remedies
        if remedy.campaign_id == campaign_id or remedy.state == "overridden"
    }
    out = {remedy.node for remedy in machine.remedies if _counts(remedy)}
    rebooted = {
        remedy.node: remedy.changed_at
        for remedy in machine.remedies
        if remedy.kind == "reboot" and remedy.state == "closed"
    }
    for found in sorted(machine.findings, key=lambda found: found.finding.effect):
        kind = KINDS[found.finding.kind].remedy
        if found.muted or not kind or not getattr(settings, kind):
            continue
        for name in found.finding.nodes:
            earlier = latest.get((found.id, name))
            if name not in chosen or name not in machine.nodes or name in out:
                continue
            if not machine.calls_for(kind, name):
                continue
            if (
                earlier
                and earlier.state == "overridden"
                and earlier.note != _CALLED_OFF.format(kind)
            ):
                continue  # a person has decided, or the scheduler refused
            if kind == "reboot" and now - rebooted.get(name, EARLIEST) < REBOOT_PAUSE:
                continue
            waiting = earlier if earlier and earlier.state == "withheld" else None
            obstacle = _obstacle(kind, machine.nodes[name], settings, machine, len(out))
            if obstacle in (None, "dry run"):
                out.add(name)
            if not waiting or waiting.note != obstacle:
                state: RemedyState = "withheld" if obstacle else "requested"
                reason = reason_for(found.finding, now)
                note = obstacle or found.finding.summary
                yield Change(waiting, name, found.id, kind, reason, state, note)
