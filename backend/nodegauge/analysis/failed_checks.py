"""A run that failed its own validation counts against its node until that test passes there."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from nodegauge.analysis.findings import Conclusion
from nodegauge.analysis.observations.results import DAY
from nodegauge.analysis.signals import Surroundings
from nodegauge.analysis.wording import day, instant

# After this long the test is taken to be out of use, and could never clear the node.
REMEMBERED = 180 * DAY


@dataclass(frozen=True, slots=True)
class FailedCheck:
    since: datetime | None
    reason: str


def standing_failures(
    conclusion: Conclusion, newest: float | None, setting: Surroundings
) -> dict[str, FailedCheck]:
    """Each node's latest that no result of a later occasion, nor new hardware, has answered."""
    checks = [at for at, series in enumerate(conclusion.series) if series.quantity == "check"]
    if not checks or not conclusion.standings.height:
        return {}
    benchmarks = pl.Series([series.benchmark for series in conclusion.series])
    is_check, measured = pl.col("series").is_in(checks), pl.col("measured")
    rows = conclusion.standings.with_columns(
        benchmark=benchmarks.gather(conclusion.standings["series"])
    ).with_columns(passed=measured.filter(~is_check).max().over("node", "benchmark"))
    failed = rows.filter(is_check & pl.col("failed").is_not_null()).sort("measured", "benchmark")
    standing = {}
    for node, benchmark, said, time, passed in failed.select(
        "node", "benchmark", "failed", "measured", "passed"
    ).iter_rows():
        answered = max([(passed or 0) - setting.policy.spacing, *setting.replaced.get(node, ())])
        if answered <= (time or 0) and not (time and newest and time < newest - REMEMBERED):
            when = f" on {day(time)}" if time else ""
            reason = f"Its run of {benchmark}{when} failed its check: {said.rstrip('.')}."
            standing[node] = FailedCheck(instant(time), reason)
    return standing
