"""Classes: nodes that should be alike. A node stays in the class that it came in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodegauge.analysis.numerics.robust import Ints, bounds_of, owners, stable_order
from nodegauge.analysis.observations.results import CLASS_KEYS, Replacements, Results, lives
from nodegauge.model.state import compared
from nodegauge.model.tags import size_in_bytes

FEWEST_PEERS = 3
# So many nodes are a population rather than so many faults: a number, and a share of the class.
# Either pair will do. It takes fewer when context sets them apart, or a rack or a switch.
CROWD = (8, 0.1), (5, 1 / 6)
EXPLAINED_CROWD = (12, 0.03), (3, 0.15)
PLACED_CROWD = 6
_MEMORY = CLASS_KEYS.index("memory_size")

Hardware = tuple[str, ...]  # a value for each of CLASS_KEYS; empty while it is not known
# The nodes that came in with each hardware, before the results at hand.
Members = Sequence[tuple[Hardware, list[str]]]


@dataclass(frozen=True, slots=True)
class Classes:
    """Each row's class: as far as it was known `then`, and by all that is known `now`."""

    then: Ints
    now: Ints
    hardware: list[Hardware]

    def label(self, code: int) -> str:
        return " / ".join(filter(None, self.hardware[code]))


def is_crowd(count: int, size: int, *, explained: bool = False, placed: bool = False) -> bool:
    enough = EXPLAINED_CROWD if explained else CROWD
    return (placed and count >= PLACED_CROWD) or any(
        count >= fewest and count >= share * size for fewest, share in enough
    )


def find_classes(rows: Results, known: Members, start: float, replaced: Replacements) -> Classes:
    """`rows` are in order of time, and `known` tells of the time before `start`."""
    names = rows.runs.names
    if len(names.hardware) == 1 and not known:
        same = np.zeros(len(rows), np.int64)
        return Classes(same, same, [("",) * len(CLASS_KEYS)])
    life = lives(rows.node, rows.time, names, replaced)
    order = stable_order(life)
    bounds = bounds_of(life[order])
    owner, node = owners(bounds), rows.node[order[bounds[:-1]]]
    unchanged = life[order[bounds[:-1]]] == lives(node, np.full(len(node), start), names, replaced)
    came_with = {name: hardware for hardware, members in known for name in members}
    texts = sorted({*names.hardware, *(text for hardware, _ in known for text in hardware)})
    number = {text: code for code, text in enumerate(texts)}
    renumbered = np.array([number[text] for text in names.hardware])
    earlier = [came_with.get(names.nodes[code]) for code in node.tolist()]

    columns, combined = [], np.zeros(len(rows), np.int64)
    for position, of_runs in enumerate(rows.runs.hardware):
        given = renumbered[of_runs[rows.at[order]]]
        if position == _MEMORY:
            kept_sizes = [number[hardware[position]] for hardware, _ in known]
            given = _alike_sizes(given, texts, kept_sizes)
        carried = unchanged * np.array([number[one[position]] if one else 0 for one in earlier])
        here = np.arange(len(given))
        first = np.minimum.reduceat(np.where(given > 0, here, len(given)), bounds[:-1])[owner]
        kept = np.where(here >= first, np.append(given, 0)[first], 0)
        kept = np.where(carried[owner] > 0, carried[owner], kept)
        # A list of nodes, or none, is no hardware that could stay the same.
        columns.append(np.where(names.single[node][owner], kept, given * (position == 0)))
        if columns[-1].any():
            combined = np.unique(combined * len(texts) + columns[-1], return_inverse=True)[1]
    examples = np.unique(combined, return_index=True)[1]
    hardware = [tuple(texts[column[row]] for column in columns) for row in examples]

    single = names.single[node]
    settled = _settled(combined[bounds[:-1]], combined[bounds[1:] - 1], hardware)
    classes = Classes(np.empty_like(combined), np.empty_like(combined), hardware)
    classes.then[order] = combined
    classes.now[order] = np.where(single[owner], settled[owner], combined)
    return classes


def _alike_sizes(given: Ints, texts: list[str], known: list[int]) -> Ints:
    """Sizes that differ by what firmware keeps for itself count as the first of them."""
    codes, first = np.unique(given, return_index=True)
    same, kept = np.arange(len(texts)), list(filter(None, known))
    for code in filter(None, codes[np.argsort(first)].tolist()):
        like = (one for one in kept if compared("memory_size", texts[code], texts[one]) == "same")
        same[code] = next(like, code)
        if same[code] == code and code not in kept:
            kept.append(code)
    return np.asarray(same[given])


def _settled(first: Ints, last: Ints, hardware: list[Hardware]) -> Ints:
    """Each node's class. Learning more of it, or lacking memory, must not cost it its peers."""
    final = np.where(np.bincount(last)[last] < FEWEST_PEERS, first, last)
    sizes = np.bincount(final, minlength=len(hardware))

    def memory(code: int) -> int:
        return size_in_bytes(hardware[code][_MEMORY]) or 0

    def rest(code: int) -> Hardware:
        return hardware[code][:_MEMORY] + hardware[code][_MEMORY + 1 :]

    large = np.flatnonzero(sizes >= FEWEST_PEERS).tolist()
    for code in np.flatnonzero((sizes > 0) & (sizes < FEWEST_PEERS)).tolist():
        if whole := [c for c in large if rest(c) == rest(code) and 0 < memory(code) < memory(c)]:
            final[final == code] = min(whole, key=memory)
    return final


def members_after(rows: Results, classes: Classes, count: int, known: Members) -> Members:
    """What is known of the nodes after the first `count` rows."""
    names = rows.runs.names
    latest = np.full(len(names.nodes), -1)
    latest[rows.node[:count]] = classes.then[:count]
    of_node = {name: hardware for hardware, members in known for name in members}
    for code in np.flatnonzero((latest >= 0) & names.single).tolist():
        of_node[names.nodes[code]] = classes.hardware[latest[code]]
    members = defaultdict(list)
    for name, hardware in sorted(of_node.items()):
        members[hardware].append(name)
    return [(hardware, nodes) for hardware, nodes in members.items() if any(hardware)]


def beyond_suspects(repeated: int, members: int) -> bool:
    """Whether so many cannot all have been retested as suspects. Half of a class may be broken."""
    return 2 * repeated > members or (members < FEWEST_PEERS and 2 * repeated == members)
