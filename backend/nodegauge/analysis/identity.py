"""Which of today's findings is which of yesterday's, so that a finding keeps its id and marks."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import timedelta

from nodegauge.model.finding import Finding
from nodegauge.model.kinds import KINDS
from nodegauge.model.times import EARLIEST, LATEST

# The date of a change may move by this much as more results come in.
CHANGE_SLACK = timedelta(days=10)
_OF_GROUPS = ("change", "split", "slow-group")


def match(old: Sequence[Finding], new: Sequence[Finding]) -> list[int | None]:
    """For each new finding, the index of the old one that it continues. Earlier ones win ties."""
    candidates = defaultdict(list)
    for index, finding in enumerate(old):
        candidates[_subject(finding)].append(index)
    pairs = sorted(
        (_distance(old[index], finding), index, at)
        for at, finding in enumerate(new)
        for index in candidates[_subject(finding)]
        if _continues(old[index], finding)
    )
    matches: list[int | None] = [None] * len(new)
    taken = set()
    for _, index, at in pairs:
        if matches[at] is None and index not in taken:
            matches[at] = index
            taken.add(index)
    return matches


def _subject(finding: Finding) -> Hashable:
    """A suspect that is confirmed stays the same finding, as does a group whose loss grows."""
    if finding.kind in ("slow-node", "suspect-node") and len(finding.nodes) == 1:
        return "slow-node", finding.nodes[0]
    if KINDS[finding.kind].of_one_node and len(finding.nodes) == 1:
        return finding.kind, finding.nodes[0]
    if finding.kind in _OF_GROUPS:
        return "group"
    return finding.kind, finding.kind != "slow-in-jobs" and finding.switch


def _continues(old: Finding, new: Finding) -> bool:
    old_since, new_since = old.since or EARLIEST, new.since or EARLIEST
    if old_since > (new.until or LATEST) or new_since > (old.until or LATEST):
        return False
    # Someone who muted last month's suspect has not muted next month's fault.
    if old.kind == "suspect-node" and len(old.nodes) == 1 and new_since > old_since:
        return False
    if new.kind == "suspect-node" and old.kind == "slow-node" and new_since > old_since:
        return False
    if new.kind in ("change", "contention"):
        old_series, new_series = (
            {(one.benchmark, one.metric, *sorted(one.tags.items())) for one in finding.evidence}
            for finding in (old, new)
        )
        if old_series.isdisjoint(new_series):
            return False
    if new.kind in ("odd-node", "slow-in-jobs"):
        return old.diagnosis == new.diagnosis and not set(old.nodes).isdisjoint(new.nodes)
    if new.kind == "change" and abs(old_since - new_since) > CHANGE_SLACK:
        return False
    if new.kind in _OF_GROUPS and old.nodes and new.nodes:
        related = {old.kind, new.kind} != {"change", "split"}
        return related and not set(old.nodes).isdisjoint(new.nodes)
    return new.kind not in _OF_GROUPS or old.kind == new.kind


def _distance(old: Finding, new: Finding) -> tuple[bool, timedelta]:
    return old != new, abs((old.since or EARLIEST) - (new.since or EARLIEST))
