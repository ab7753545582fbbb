"""The passive check: is this node as fast as the server expects it to be?

It runs between users' jobs, so it waits for the server only briefly, and whatever goes wrong with
the check itself gives `unknown` and never `fail`.
"""

import contextlib
import json
import threading
import time
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from nodegauge_collect.errors import Refused
from nodegauge_collect.measuring import Bench
from nodegauge_collect.result import SuiteResult, whole_file
from nodegauge_collect.server import Away, Denied, Server
from nodegauge_collect.spool import Spool
from nodegauge_collect.suites import Suite
from nodegauge_collect.terminal import quantity, say

SERVER_SECONDS = 3.0
# An older band may stem from before an upgrade that changed the whole machine.
BAND_SECONDS = 14 * 86400
MOST_SENT = 10

_Series = Tuple[str, str, str, str]  # benchmark, metric, unit and tags
_Subject = Tuple[_Series, str]  # with the socket, device or core, if it is of one
_PARTS = ("socket", "device", "core")


class CheckOutcome(NamedTuple):
    state: str  # pass, fail or unknown
    reason: str


def load(path: str) -> Dict[str, Any]:
    """A file of ours, or nothing if it is missing or damaged."""
    try:
        with open(path, encoding="utf-8") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}


def save(path: str, content: Dict[str, Any]) -> None:
    with whole_file(path) as file:
        file.write(json.dumps(dict(content, time=time.time())).encode())


def _briefly(work: Callable[[], object]) -> bool:
    """Whether it succeeded in time. A thread bounds name look-ups too, which no timeout does."""
    done = []

    def attempt() -> None:
        try:
            done.append(work())
        except (Away, Denied, OSError, KeyError, TypeError) as error:
            say(str(error))

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(SERVER_SECONDS)
    return bool(done)


def _series(benchmark: str, metric: str, unit: str, tags: Dict[str, str]) -> _Series:
    return benchmark, metric, unit, json.dumps(tags, sort_keys=True)


def _cached_bands(path: str) -> Dict[_Series, Dict[str, Any]]:
    cached = load(path)
    with contextlib.suppress(KeyError, TypeError):
        if abs(time.time() - cached["time"]) < BAND_SECONDS:
            keys = ("benchmark", "metric", "unit", "tags")
            return {_series(*(band[key] for key in keys)): band for band in cached["bands"]}
    return {}


def _compare(
    result: SuiteResult, bands: Dict[_Series, Dict[str, Any]]
) -> Dict[_Subject, Optional[str]]:
    """For all that has a band and was measured undisturbed: what is wrong, if anything."""
    compared: Dict[_Subject, Optional[str]] = {}
    for run in result.runs:
        for row in run.measurements:
            key = _series(run.name, row.metric, row.unit, {**result.identity.tags, **row.tags})
            band = bands.get(key)
            if not band or row.context.get("busy"):
                continue
            sign = 1 if band["better"] == "higher" else -1
            part = ", ".join(
                f"{name} {row.context[name]}" for name in _PARTS if name in row.context
            )
            compared.setdefault((key, part), None)
            if sign * row.value < sign * band["limit"]:
                got, usual = quantity(row.value, row.unit), quantity(band["expected"], row.unit)
                where = f" of {part}" if part else ""
                compared[key, part] = f"{run.name} {row.metric}{where} is {got}, not {usual}"
    return compared


def _why_unknown(result: SuiteResult, has_bands: bool) -> str:
    rows = [row for run in result.runs for row in run.measurements]
    if result.interrupted or not rows:
        reasons = [str(run.reason) for run in result.runs if run.status != "ok"]
        return f"nothing was measured to the end: {reasons[-1] if reasons else 'it was stopped'}"
    if not has_bands:
        return "there is no band for this node yet"
    busy = any(row.context.get("busy") for row in rows)
    return "other work ran on the node" if busy else "no band fits what was measured"


def _judge(
    bench: Bench, suite: Suite, bands: Dict[_Series, Any], kept: List[SuiteResult]
) -> CheckOutcome:
    first = bench.measure(suite)
    kept.append(first)
    compared = _compare(first, bands)
    if not compared or first.interrupted:
        return CheckOutcome("unknown", _why_unknown(first, bool(bands)))
    bad = [key for key, fault in compared.items() if fault]
    if not bad:
        broken = [run for run in first.runs if run.status in ("failed", "timeout")]
        if broken:
            return CheckOutcome(
                "unknown", f"{broken[0].name} {broken[0].status}: {broken[0].reason}"
            )
        return CheckOutcome(
            "pass", f"within the band in {len({key for key, _ in compared})} series"
        )
    # About one run in a hundred is simply disturbed, so a node fails only on the same fault twice.
    doubted = {key[0] for key, _ in bad}
    again = suite._replace(entries=[entry for entry in suite.entries if entry.kernel in doubted])
    kept.append(bench.measure(again))
    repeated = _compare(kept[-1], bands)
    faults = [str(repeated[key]) for key in bad if repeated.get(key)]
    if faults:
        return CheckOutcome(
            "fail", faults[0] + (f", and {len(faults) - 1} more" if faults[1:] else "")
        )
    if all(key in repeated for key in bad):
        return CheckOutcome("pass", "a bad result did not repeat")
    return CheckOutcome("unknown", _why_unknown(kept[-1], True))


def check(
    bench: Bench, suite: Suite, server: Optional[Server], spool: Spool, cache: str
) -> CheckOutcome:
    """Measure, judge by the band, and hand the results on. `cache` is the band's file."""
    who = {"machine": bench.identity.machine, "node": bench.identity.node}
    reached = server is not None and _briefly(
        lambda: save(cache, {"bands": server.request("GET", "/api/v1/bands", None, who)["items"]})
    )
    kept: List[SuiteResult] = []
    verdict = _judge(bench, suite, _cached_bands(cache), kept)
    try:
        fresh = [spool.add(result) for result in kept]
    except (OSError, Refused) as error:
        say(f"the result is not kept: {error}")
        return verdict
    if server and reached:
        older = [path for path in spool.waiting(bench.identity.node) if path not in fresh]
        _briefly(lambda: spool.send(server, (fresh + older)[:MOST_SENT]))
    return verdict
