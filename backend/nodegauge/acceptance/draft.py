"""First terms from a machine's own results, for somebody to correct."""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from nodegauge.acceptance.sources import TrialSource
from nodegauge.acceptance.trials import Scope, Trials, by_part, classes, flow, read_trials
from nodegauge.analysis.numerics.robust import robust_sd
from nodegauge.analysis.observations.classes import FEWEST_PEERS
from nodegauge.model import hostlist
from nodegauge.model.acceptance import Draft
from nodegauge.model.catalogue import Series
from nodegauge.model.errors import Refused
from nodegauge.model.plurals import counted
from nodegauge.model.tags import as_number
from nodegauge.model.terms import MOST_CLAUSES
from nodegauge.model.times import time_text
from nodegauge.model.units import conversion, for_people, scale_for
from nodegauge.model.verdict import Policy

# Of a thousand healthy nodes with normal noise, none should fail by chance.
ROOM_SDS = 4
LEAST_ROOM = Policy().smallest_loss
# A metric with more series is a curve, of which a contract names a point and not all.
MOST_SERIES = 4
_DIGITS = 3


def _limit(value: float, unit: str, higher: bool) -> str:
    """Rounded towards the lenient side."""
    divisor, label = scale_for(value, unit)
    step = 10.0 ** (math.floor(math.log10(value / divisor)) + 1 - _DIGITS)
    number = (math.floor if higher else math.ceil)(value / divisor / step) * step
    if conversion(label or "1").base != unit:  # such as M/s, which only people can read
        number, label = number * divisor, unit
    return f"{number:.{_DIGITS + 3}g} {label.replace('µ', 'u')}".rstrip()


def _clauses(trials: Trials, siblings: Sequence[Series], scope: Scope) -> Iterator[str]:
    series, kinds = trials.series, classes(trials.of_node)
    groups = defaultdict[int, dict[str, list[float]]](dict)
    for node, own in trials.of_node.items():
        if latest := [runs[-1].value for runs in by_part(own).values() if runs[-1].value > 0]:
            groups[kinds[node]][node] = latest
    keys = sorted({key for one in siblings for key in one.tags})
    telling = [key for key in keys if len({one.tags.get(key) for one in siblings}) > 1]
    # A node that is alone in its class would be held to itself.
    large = [group for group in groups.values() if len(group) >= FEWEST_PEERS]
    everyone = {node: own for group in groups.values() for node, own in group.items()}
    for group in large if len(large) > 1 else filter(None, [everyone]):
        values = [value for own in group.values() for value in own]
        median, higher = statistics.median(values), series.better == "higher"
        room = max(1 / (1 - LEAST_ROOM), math.exp(ROOM_SDS * robust_sd(np.log(values))))
        limit = _limit(median / room if higher else median * room, series.unit, higher)
        fields = flow({"benchmark": series.benchmark, "metric": series.metric})[1:-1]
        if telling:
            fields += f", tags: {flow({key: series.tags.get(key, '') for key in telling})}"
        if len(large) > 1 or 2 * len(group) < len(scope.nodes or ()):
            fields += f", nodes: {json.dumps(hostlist.compress(group))}"
        shown = [for_people(one, series.unit) for one in (median, min(values), max(values))]
        figures = "median {}, from {} to {}".format(*shown)
        yield f"  # {counted(len(group), 'node')}: {' '.join(figures.split())}"
        limit = limit if re.fullmatch(r"[\w ./+]+", limit) else json.dumps(limit)
        yield f"  - {{{fields}, {'at_least' if higher else 'at_most'}: {limit}}}"


def _size(trials: Trials) -> tuple[int, list[float]]:
    tags = sorted(trials.series.tags.items())
    return len(trials.of_node), [as_number(key, value) or 0 for key, value in tags]


def draft(source: TrialSource, scope: Scope) -> Draft:
    """A floor or a ceiling for each speed, a little beyond the nodes' own scatter."""
    metrics = defaultdict(list)
    for one in source.series(scope.machine):
        is_speed = one.quantity == "speed" and one.better != "neither"
        if is_speed and one.tags.get("purpose") != "narrowing":
            metrics[one.benchmark, one.metric].append(one)
    lines: list[str] = []
    for _, siblings in sorted(metrics.items()):
        used = [t for one in siblings if (t := read_trials(source, scope, one, {})).of_node]
        # What a few nodes obtained, or ran by hand, must not set their own limit.
        widest = max((len(one.of_node) for one in used), default=0)
        wide = [t for t in used if len(t.of_node) >= min(widest, FEWEST_PEERS)]
        for trials in wide if len(wide) <= MOST_SERIES else [max(wide, key=_size)]:
            lines += _clauses(trials, [one.series for one in used], scope)
        if len(wide) > MOST_SERIES:
            lines.append(f"  # That is the largest of {len(wide):,} series; the rest is left out.")
    count = sum(line.startswith("  -") for line in lines)
    if not count:
        raise Refused(f"no node of {scope.machine} has a usable result to draft terms from")
    head = [
        "# A draft: it says what these nodes do, not what was promised. Put in the contract's",
        f"# figures. Each limit lies {LEAST_ROOM:.0%} beyond the median of the nodes' latest runs,",
        f"# or {ROOM_SDS} standard deviations if that is more.",
        *[f"# Terms take up to {MOST_CLAUSES} clauses; delete some."] * (count > MOST_CLAUSES),
        flow({"machine": scope.machine})[1:-1],
        f"nodes: {json.dumps(hostlist.compress(scope.nodes or ()))}",
        *([f"since: {time_text(scope.since)}"] if scope.since else []),
        "clauses:",
    ]
    return Draft("\n".join([*head, *lines, ""]))
