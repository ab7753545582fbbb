"""Which context explains a finding."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from nodegauge.analysis.numerics.robust import Floats, Ints, Mask
from nodegauge.analysis.observations.results import PASSING_KEYS, PLACES
from nodegauge.model.finding import Cause
from nodegauge.model.state import LEGENDS

Context = Mapping[str, str]

# A key that changes more often per node than this, or has a value of its own in this share of the
# results, follows something else.
MOST_FLIPS, MOST_VALUES = 1.5, 0.8
# A key that is one run early or late costs about 1 per node in squared error. This much per node
# is forgiven, and for noise so many standard errors, up to the last figure per node.
SLACK, NOISE_SDS, MOST_NOISE = 0.3, 2.0, 0.5
# A value sets a node apart if this share of its peers has one other, and only this its own.
USUAL_SHARE, RARE_SHARE = 0.8, 0.15
# A key separates two groups if it misplaces at most this share of the smaller, with at least so
# many nodes for each of its values.
MISPLACED, NODES_PER_VALUE = 0.2, 3
LISTED_VALUES = 4
# Keys that only the peers have are looked for in so many of them.
SOME_PEERS = 3


def candidate_keys(contexts: Iterable[Context]) -> list[str]:
    return sorted(set[str]().union(*contexts) - {*PASSING_KEYS, *LEGENDS})


def column(contexts: Sequence[Context], key: str) -> tuple[list[str], Ints]:
    """A key's distinct values in order ("" for absent), and which one each context has."""
    texts = [context.get(key, "") for context in contexts]
    values = sorted(set(texts))
    codes = {value: code for code, value in enumerate(values)}
    return values, np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))


def commonest(texts: Iterable[str]) -> tuple[str, int]:
    return min(Counter(texts).items(), key=lambda item: (-item[1], item[0]), default=("", 0))


def causes_of_change(
    contexts: Sequence[Context], unit: Ints, progress: Floats, by_time: Floats
) -> list[Cause]:
    """The keys whose change, node by node, tells which results are at the new level.

    Rows are sorted by unit and time. `progress` is 0 at the old level and 1 at the new, with noise;
    `by_time` is the best guess of it from time alone, which a cause must match or beat.
    """
    follows = np.diff(unit, prepend=-1) == 0
    first = np.maximum.accumulate(np.where(follows, 0, np.arange(len(unit))))
    moved = len(np.unique(unit[by_time > 0]))
    candidates = []
    for key in candidate_keys(contexts):
        values, code = column(contexts, key)
        flips = follows & (np.diff(code, prepend=0) != 0)
        flipped = len(np.unique(unit[flips]))
        restless = flips.sum() > MOST_FLIPS * flipped or len(values) > max(
            MOST_VALUES * len(unit), 2
        )
        if flipped < moved / 2 or not flipped or restless:
            continue
        rows = np.flatnonzero(flips)
        # A node that was first seen after the change already has one of the new values.
        is_new = np.isin(code, np.setdiff1d(code[rows], code[rows - 1])) & (by_time[first] > 0)
        error = float(np.sum((progress - ((code != code[first]) | is_new)) ** 2))
        before, after = (commonest(values[c] for c in code[at])[0] for at in (rows - 1, rows))
        candidates.append((error, Cause(key, before or None, after or None)))
    best = min([float(np.sum((progress - by_time) ** 2)), *(error for error, _ in candidates)])
    noise = best / max(len(unit), 1)
    allowance = SLACK * moved + min(NOISE_SDS * np.sqrt(noise * moved), MOST_NOISE * moved)
    return [cause for error, cause in candidates if error <= best + allowance]


def causes_of_fault(
    before: Sequence[Context], during: Sequence[Context], peers: Sequence[Context]
) -> list[Cause]:
    """What changed when a node fell behind and did not on its peers, or else what sets it apart."""
    changed, different = [], []
    for key in candidate_keys([*before, *during, *peers[:SOME_PEERS]]):
        old, new = ({context.get(key, "") for context in side} for side in (before, during))
        if len(new) > 1:
            continue
        (now,) = new
        usual, count = commonest(context.get(key, "") for context in peers)
        sharing = sum(context.get(key, "") == now for context in peers)
        rare = sharing <= RARE_SHARE * len(peers)
        if len(old) == 1 and old != new:
            if len(before) + len(during) > 2 and sharing <= len(peers) / 2:
                changed.append(Cause(key, old.pop() or None, now or None))
        elif not before and 0 < USUAL_SHARE * len(peers) <= count and rare:
            different.append(Cause(key, usual or None, now or None))
    return changed or [cause for cause in different if cause.key not in PLACES]


def separating(
    contexts: Sequence[Context], inside: Mask, keys: Sequence[str] = ()
) -> list[tuple[Cause, Mask]]:
    """The keys whose values tell some nodes from the rest, each with the nodes that it picks."""
    found: dict[bool, list[tuple[Cause, Mask]]] = defaultdict(list)
    for key in keys or candidate_keys(contexts):
        values, code = column(contexts, key)
        if not 1 < len(values) <= max(len(contexts) / NODES_PER_VALUE, 2):
            continue
        picked = (np.bincount(code, weights=inside) > 0.5 * np.bincount(code))[code]
        if np.sum(picked != inside) <= MISPLACED * min(inside.sum(), (~inside).sum()):
            before, after = (_listed(values, code[side]) for side in (~picked, picked))
            found[key in PLACES].append((Cause(key, before, after), picked))
    # Hardware of one kind usually stands together, so a place is the cause only if nothing else is.
    return found[False] or found[True]


def _listed(values: list[str], code: Ints) -> str | None:
    names = [values[at] for at in np.unique(code).tolist() if values[at]]
    more = ["..."] if names[LISTED_VALUES:] else []
    return ", ".join(names[:LISTED_VALUES] + more) or None
