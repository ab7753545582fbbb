"""The weekly digest: what broke, what was repaired, and what slow nodes cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from nodegauge.model import hostlist
from nodegauge.model.campaign import Notice
from nodegauge.model.diagnosis import DIAGNOSES
from nodegauge.model.digest import Digest
from nodegauge.model.finding import Finding, MarkedFinding
from nodegauge.model.kinds import KINDS
from nodegauge.model.repair import REPAIR_STATES, AuditEntry
from nodegauge.model.times import EARLIEST, LATEST, time_text

# On Monday, before the first shift reads its mail.
_SENT_AT = time(7)
# Two lists of this length, their headings and the totals fit 24 lines.
_MOST_LISTED = 6
_LONGEST_NODES = 30
DRAIN_BEGINS = "drain done"
DRAIN_ENDS = ("resume done", "drain let go")

_Spell = tuple[datetime, datetime, float]  # since, until, and the share of the node that is lost


def last_week(zone: str, now: datetime) -> tuple[datetime, datetime]:
    """The latest whole week, from Monday morning to Monday morning on the zone's clocks."""
    local = now.astimezone(ZoneInfo(zone))
    until = datetime.combine(local.date() - timedelta(local.weekday()), _SENT_AT, local.tzinfo)
    if until > local:
        until -= timedelta(weeks=1)
    return (until - timedelta(weeks=1)).astimezone(now.tzinfo), until.astimezone(now.tzinfo)


def _drains(log: Iterable[AuditEntry]) -> dict[str, list[_Spell]]:
    spells: dict[str, list[_Spell]] = defaultdict(list)
    held: dict[str, datetime] = {}
    for entry in sorted(log, key=lambda entry: entry.id):
        if entry.node and entry.action == DRAIN_BEGINS:
            held.setdefault(entry.node, entry.time)
        elif entry.node in held and entry.action in DRAIN_ENDS:
            spells[entry.node].append((held.pop(entry.node), entry.time, 1))
    for node, since in held.items():
        spells[node].append((since, LATEST, 1))
    return spells


def _hours(spells: Sequence[_Spell], since: datetime, until: datetime) -> float:
    """Of one node. Where its spells overlap, the largest loss counts."""
    edges = {since, until, *(edge for one in spells for edge in one[:2] if since < edge < until)}
    return sum(
        (end - start)
        / timedelta(hours=1)
        * max((loss for first, last, loss in spells if first <= start < last), default=0)
        for start, end in pairwise(sorted(edges))
    )


def _slows_nodes(finding: Finding) -> bool:
    return KINDS[finding.kind].remedy == "drain" and finding.effect < 0


def _lost_hours(
    findings: Sequence[Finding], log: Iterable[AuditEntry], since: datetime, until: datetime
) -> tuple[float, float]:
    """To slow nodes in service, and to drains."""
    spells = _drains(log)
    drained = sum(_hours(own, since, until) for own in spells.values())
    for finding in filter(_slows_nodes, findings):
        for node in finding.nodes if finding.since else ():
            spells[node].append((finding.since or since, finding.until or LATEST, -finding.effect))
    return max(0, sum(_hours(own, since, until) for own in spells.values()) - drained), drained


def _line(finding: MarkedFinding) -> str:
    where = hostlist.compress(finding.nodes) or finding.switch or "the whole machine"
    if len(where) > _LONGEST_NODES and len(finding.nodes) > 1:
        where = f"{len(finding.nodes):,} nodes"
    state = "ended" if finding.until and finding.repair == "open" else None
    parts = [
        KINDS[finding.kind].label + f" {finding.effect:+.0%}" * bool(finding.effect),
        finding.diagnosis and DIAGNOSES[finding.diagnosis],
        state or REPAIR_STATES[finding.repair],
    ]
    return f"  {where}: {', '.join(filter(None, parts))}"


def _listed(title: str, findings: Sequence[MarkedFinding]) -> Iterator[str]:
    yield f"{title}: {len(findings):,}" if findings else f"{title}: nothing"
    yield from map(_line, findings[:_MOST_LISTED])
    if rest := findings[_MOST_LISTED:]:
        yield f"  and {len(rest):,} more"


def _is_fault(finding: Finding) -> bool:
    return finding.kind != "suspect-node" and finding.effect <= 0


def digest(
    machine: str,
    findings: Sequence[MarkedFinding],
    log: Iterable[AuditEntry],
    counts: Mapping[str, int],
    since: datetime,
    until: datetime,
) -> Digest:
    """`findings` are all that stand, and `counts` has the nodes with each verdict today."""

    def within(moment: datetime | None) -> bool:
        return since <= (moment or EARLIEST) < until

    faults = sorted(filter(_is_fault, findings), key=lambda one: -one.importance)
    broke = [one for one in faults if within(one.since)]
    repaired = [one for one in faults if one.repair == "closed" and within(one.repair_since)]
    ended = [one for one in faults if within(one.until) and one.repair in ("open", "acknowledged")]
    holding = [one for one in faults if not one.until]
    slow, drained = _lost_hours(faults, log, since, until)
    undated = sum(not one.since for one in filter(_slows_nodes, holding))
    verdicts = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()) if count)
    origins = sorted({one.origin for one in faults if one.origin})
    lines = [
        f"From {since:%Y-%m-%d %H:%M} to {until:%Y-%m-%d %H:%M} UTC.",
        *(f"These results are {origin}." for origin in origins),
        *_listed("Broke", broke),
        *_listed("Repaired", repaired),
        f"Ended without a recorded repair: {len(ended):,}",
        f"Lost to slow nodes: {slow:,.1f} node-hours (time x loss, as if always busy)",
        *[f"  not counting {undated:,} with undated results"] * bool(undated),
        f"Held drained by campaigns: {drained:,.1f} node-hours",
        f"Still open: {len(holding):,}; not taken up: "
        f"{sum(one.repair == 'open' and not one.muted for one in holding):,}",
        f"Nodes now: {verdicts or 'none is known'}",
    ]
    subject = f"Digest: {len(broke):,} broke, {len(repaired):,} repaired, {slow:,.1f} node-hours"
    ids = [one.id for one in broke], [one.id for one in repaired]
    text = "\n".join(lines)
    return Digest(machine, since, until, *ids, slow, drained, f"{subject} lost to slow nodes", text)


def key_of(until: datetime) -> str:
    return f"digest {time_text(until)}"


def as_notice(week: Digest) -> Notice:
    return Notice(key_of(week.until), week.subject, week.text, lasts=False)
