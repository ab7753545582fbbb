"""One kernel against one peer, taking turns so that both meet the same machine."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from nodegauge_collect import suites
from nodegauge_collect.measuring import measure
from nodegauge_collect.result import Measurement
from nodegauge_collect.settings import RunSettings
from nodegauge_collect.terminal import quantity

# A side runs once, and gives a value for each case that the run covers.
Side = Callable[[], dict[str, float]]

HEADING = (
    f"{'case':34}{'ours':>14}{'spread':>8}{'time':>7}  "
    f"{'peer':20}{'':>14}{'spread':>8}{'time':>7}{'ratio':>8}  target"
)


class NoPeer(Exception):
    """The peer is not installed, or cannot run here."""


@dataclass(frozen=True)
class Duel:
    ours: Side
    peer: Side
    peer_name: str
    unit: str  # of cases whose name does not say latency
    target: float
    must_agree: bool = False  # both time the same library or disk, so far above is wrong too
    or_within_spread: bool = False


def kernel_rows(kernel: str, settings: RunSettings | None = None, **options) -> list[Measurement]:
    result = measure(suites.choose(None, [kernel], options), settings or RunSettings())
    for run in result.runs:
        if run.status == "skipped":
            raise NoPeer(f"{kernel}: {run.reason}")
        if run.status != "ok":
            raise RuntimeError(f"{kernel}: {run.reason}")
    return [row for run in result.runs for row in run.measurements]


def best(rows: list[Measurement], metric: str, **tags: str) -> float:
    return max(r.value for r in rows if r.metric == metric and tags.items() <= r.tags.items())


def _spread(values: list[float]) -> float:
    return statistics.stdev(values) / statistics.mean(values)


def hold(duel: Duel, rounds: int) -> None:
    """Print a line for each case. The ratio is the median of the rounds' own ratios."""
    runs: dict[Side, list[dict[str, float]]] = {duel.ours: [], duel.peer: []}
    seconds = dict.fromkeys(runs, 0.0)
    for number in range(rounds):
        for side in list(runs)[:: -1 if number % 2 else 1]:
            start = time.monotonic()
            runs[side].append(side())
            seconds[side] += time.monotonic() - start
    cases = runs[duel.peer][0]
    for case in cases:
        ours, peers = ([run[case] for run in runs[side]] for side in runs)
        unit = "s" if "latency" in case else duel.unit
        ratios = [b / a if unit == "s" else a / b for a, b in zip(ours, peers, strict=True)]
        ratio = statistics.median(ratios)
        target = min(duel.target, 1 - _spread(peers)) if duel.or_within_spread else duel.target
        ceiling = 2 - target if duel.must_agree else math.inf
        verdict = "MISSED" if ratio < target else "met" if ratio <= ceiling else "ABOVE"
        wanted = f"{target:.2f} to {ceiling:.2f}" if duel.must_agree else f"{target:.2f} or more"
        columns = [
            f"{quantity(statistics.median(values), unit):>14}{_spread(values):8.1%}"
            f"{seconds[side] / rounds / len(cases):6.1f}s"
            for side, values in zip(runs, (ours, peers), strict=True)
        ]
        print(
            f"{case:34}{columns[0]}  {duel.peer_name:20}{columns[1]}{ratio:8.3f}  "
            f"{wanted}: {verdict}",
            flush=True,
        )
