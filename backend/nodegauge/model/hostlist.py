"""Slurm-style hostlists: `nid[001-003,007],login1`."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from nodegauge.model import limits
from nodegauge.model.errors import Refused, quoted

_ITEM = re.compile(r"(?:\[[^\[\]]*+\]|[^,\s\[\]])++")
_NAME = re.compile(r"[^,\s\[\]]+")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_WITH_DOMAIN = re.compile(r"([\w-]*[^\W\d][\w-]*+)(?:\.[\w-]++)*\.[A-Za-z]{2,}\.?")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)", re.DOTALL)


def is_many(node: str) -> bool:
    """Whether a measurement's `node` is written as a list of nodes."""
    return "[" in node or "," in node


def short_name(host: str) -> str:
    """A host without its domain. `10.0.0.7` and `n1.rack2` have none: a domain ends in letters."""
    found = _WITH_DOMAIN.fullmatch(host) if "." in host else None
    return found[1] if found else host


def _ranges(inside: str, hostlist: str) -> list[tuple[range, int]]:
    ranges = []
    for part in inside.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise Refused(
                f"{quoted(part)} in the hostlist {quoted(hostlist)} is no range like 001-064"
            )
        ranges.append((range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])))
    return ranges


def _items(hostlist: str) -> Iterator[tuple[list[str], list[list[tuple[range, int]]], int]]:
    """Each item's pieces, the ranges in its brackets, and how many names it stands for."""
    if len(hostlist) > limits.HOSTLIST_CHARACTERS:
        raise Refused(f"a hostlist is over the limit of {limits.HOSTLIST_CHARACTERS:,} characters")
    if re.search(r"[\[\]]", _ITEM.sub("", hostlist)):
        raise Refused(f"the hostlist {quoted(hostlist)} has an unmatched bracket")
    total = 0
    for item in _ITEM.findall(hostlist):
        pieces = re.split(r"[\[\]]", item)
        brackets = [_ranges(inside, hostlist) for inside in pieces[1::2]]
        if sum(map(len, pieces[::2])) + len(brackets) > limits.NAME_CHARACTERS:
            raise Refused(
                f"the node {quoted(item)} is over the limit of {limits.NAME_CHARACTERS} characters"
            )
        count = math.prod(sum(len(numbers) for numbers, _ in ranges) for ranges in brackets)
        if (total := total + count) > limits.HOSTLIST_NODES:
            raise Refused(
                f"the hostlist {quoted(hostlist)} is over the limit of "
                f"{limits.HOSTLIST_NODES:,} nodes"
            )
        yield pieces, brackets, count


def written_count(hostlist: str) -> int:
    """Without expanding it. A name that is written twice counts twice."""
    return sum(count for _, _, count in _items(hostlist))


def expand(hostlist: str) -> list[str]:
    """Every name in a hostlist, once, in the order written."""
    names: list[str] = []
    for pieces, brackets, _ in _items(hostlist):
        choices = [[piece] for piece in pieces]
        choices[1::2] = [
            [f"{number:0{width}}" for numbers, width in ranges for number in numbers]
            for ranges in brackets
        ]
        names.extend(map("".join, itertools.product(*choices)))
    return list(dict.fromkeys(names))


def count(hostlist: str) -> int:
    """How many nodes a hostlist names."""
    is_plain = 0 < len(hostlist) <= limits.NAME_CHARACTERS and _NAME.fullmatch(hostlist)
    return 1 if is_plain else len(expand(hostlist))


def nodes_in(hostlist: str) -> list[str]:
    """The nodes of a hostlist by the names under which they are stored."""
    names = expand(hostlist)
    return list(dict.fromkeys(map(short_name, names))) if "." in hostlist else names


def natural_order(name: str) -> list[tuple[int, int, str]]:
    """A sort key that puts node2 before node10."""
    return [
        (1, int(part), part) if index % 2 else (0, 0, part)
        for index, part in enumerate(re.split(r"([0-9]{1,18})", name))
    ]


def compress(names: Iterable[str]) -> str:
    """A short hostlist of these names, the same in whatever order they come."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    items = []
    for name in set(names):
        if match := _NUMBERED.fullmatch(name):
            families[match[1], match[3]].append(match[2])
        else:
            items.append(name)
    for (prefix, suffix), numbers in families.items():
        spans: list[list[str]] = []
        for number in sorted(numbers, key=lambda digits: (len(digits), digits)):
            if spans and number == f"{int(spans[-1][1]) + 1:0{len(spans[-1][0])}}":
                spans[-1][1] = number
            else:
                spans.append([number, number])
        inside = ",".join(low if low == high else f"{low}-{high}" for low, high in spans)
        items.append(prefix + (inside if len(numbers) == 1 else f"[{inside}]") + suffix)
    return ",".join(sorted(items, key=natural_order))
