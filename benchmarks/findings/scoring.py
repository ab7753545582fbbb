"""Hold findings against what the simulator planted."""

from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from nodegauge import formats
from nodegauge.model.finding import Finding
from nodegauge.model.measurement import Hints
from nodegauge.simulator.machine import Planted, SimulatedMachine

# A date is right if it is within so many of the machine's usual gaps between results.
DATE_GAPS = 3


@dataclass
class Score:
    """A suspect that was not planted is a disturbed run, as it says, and counts neither way."""

    found: list[Planted] = field(default_factory=list)
    missed: list[Planted] = field(default_factory=list)
    false: list[Finding] = field(default_factory=list)


def table_of(machine: SimulatedMachine) -> pl.DataFrame:
    return formats.parse(machine.csv(), Hints()).table


def usual_gap(table: pl.DataFrame) -> timedelta:
    first = table.filter(benchmark=table["benchmark"][0], metric=table["metric"][0])
    probe = first["benchmark"][0] in ("canary", "mpi-io")
    times = first["time"].n_unique() / (1 if probe else first["node"].n_unique())
    rounds = first.select("node", "time").n_unique() / first["node"].n_unique()
    return (first["time"].max() - first["time"].min()) / (times if probe else rounds)


def _is_about(finding: Finding, planted: Planted) -> bool:
    if finding.kind != planted.kind:
        return False
    if planted.kind == "slow-switch":
        return finding.switch == planted.switch
    found, wanted = set(finding.nodes), set(planted.nodes)
    if planted.kind in ("page-conflicts", "suspect-node"):
        return len(found & wanted) >= 0.85 * len(wanted)
    return len(found & wanted) >= 0.85 * len(found | wanted)


def _is_right(finding: Finding, planted: Planted, slack: timedelta) -> bool:
    """Dated, ended and explained as planted."""
    if planted.since and planted.kind != "suspect-node":
        latest = planted.settled or planted.since
        if not planted.since - slack <= finding.since <= latest + slack:
            return False
    if planted.kind != "change" and (finding.until is None) != (planted.until is None):
        return False
    if planted.until and abs(finding.until - planted.until) > slack:
        return False
    causes = [cause.key for cause in finding.causes]
    return planted.cause is None or causes == [planted.cause]


def score(planted: list[Planted], findings: list[Finding], gap: timedelta) -> Score:
    result, unused = Score(), list(findings)
    for fault in planted:
        about = [finding for finding in findings if _is_about(finding, fault)]
        right = [finding for finding in about if _is_right(finding, fault, DATE_GAPS * gap)]
        (result.found if right else result.missed).append(fault)
        # A real fault that is dated wrongly is missed, and not also a false finding.
        if used := [finding for finding in right or about if finding in unused]:
            unused.remove(used[0])
    result.false = [finding for finding in unused if finding.kind != "suspect-node"]
    return result
