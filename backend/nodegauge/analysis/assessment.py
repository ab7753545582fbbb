"""Whether a machine is well, from its nodes' verdicts, its open findings and the marks on them."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from nodegauge.analysis.detectors.suspect_node import GROSS
from nodegauge.model.finding import Assessment, Coverage, Finding, MarkedFinding
from nodegauge.model.kinds import KINDS
from nodegauge.model.plurals import counted
from nodegauge.model.verdict import VERDICTS, Policy

# A few nodes always wait for a second test. More than this share, and one, need attention.
MOST_WATCHED = 0.1


def _asks_attention(finding: Finding, policy: Policy) -> bool:
    if KINDS[finding.kind].asks_attention:
        return True
    large = -math.expm1(-GROSS) if finding.kind == "suspect-node" else policy.smallest_loss
    acknowledged = isinstance(finding, MarkedFinding) and finding.acknowledged
    hardware = finding.diagnosis not in (None, "configuration") and finding.kind != "suspect-node"
    return (finding.effect <= -large or hardware) and not acknowledged


def assess(
    machine: str,
    findings: Sequence[Finding],
    counts: Mapping[str, int],
    coverage: Coverage,
    policy: Policy,
    now: datetime | None,
) -> Assessment:
    """`findings` are the open ones, and `counts` has the number of nodes with each verdict."""
    muted = [one for one in findings if isinstance(one, MarkedFinding) and one.muted]
    heard = [one for one in findings if not (isinstance(one, MarkedFinding) and one.muted)]
    tally: dict[str, int] = {name: counts.get(name, 0) for name in VERDICTS}
    total, good = sum(tally.values()), tally["good"]
    troubled = tally["watch"] + tally["drain"] - len({n for one in muted for n in one.nodes})
    said = {"good": "good", "watch": "to watch", "drain": "to drain", "unknown": "unknown"}
    listed = ", ".join(f"{n:,} {said[name]}" for name, n in tally.items() if n or name == "unknown")
    rest = f" Of {counted(total, 'node')}: {listed}." if total else ""
    rest += f" {counted(len(muted), 'finding')} muted." if muted else ""
    if failed := coverage.failed_series:
        rest += f" {len(failed):,} series could not be judged; the worker's log says why."
    for key in coverage.lone_tags[:3]:
        rest += (
            f" Results with the tag {key} are left out, since it has another value in every run; "
            f"send it as context.{key}."
        )
    probed = coverage.probed_until is not None and (now is None or now <= coverage.probed_until)

    state: Literal["attention", "healthy", "too-little-data"]
    if pressing := sum(_asks_attention(one, policy) for one in heard):
        needs = "needs" if pressing == 1 else "need"
        state, summary = (
            "attention",
            f"{counted(pressing, 'finding')} on {machine} {needs} attention.",
        )
    elif troubled > max(1, MOST_WATCHED * total):
        state, summary = (
            "attention",
            f"Nothing is confirmed on {machine}, but many nodes are in doubt.",
        )
    elif failed:
        state, summary = "attention", f"Not everything on {machine} could be judged."
    elif good and 2 * tally["unknown"] <= total:
        fault = "confirmed fault" if tally["watch"] and heard else "fault"
        state, summary = "healthy", f"No {fault} on {machine}{' that is not muted' * bool(muted)}."
    elif probed and not total:
        state, summary = "healthy", f"No fault in the probes of {machine}."
    elif coverage.nodes_judged or coverage.probed_until:
        state, summary = "too-little-data", f"Too little recent data to judge {machine}."
    else:
        state = "too-little-data"
        summary = (
            f"Too little data to judge {machine}: a series needs results of three nodes, four "
            "occasions of one node, or eleven dated results of a probe."
        )
    return Assessment(
        machine,
        state,
        summary + rest,
        coverage.nodes_seen,
        coverage.nodes_judged,
        len(heard),
        len(muted),
        tally,
        coverage.failed_series,
    )
